"""Comparing estimators and whole systems on equal terms."""
