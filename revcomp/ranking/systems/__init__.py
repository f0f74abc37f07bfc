"""Whole systems on equal terms."""
