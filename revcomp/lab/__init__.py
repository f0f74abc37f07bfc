"""Scenes with their oracle signals, data sets, audio and geometry files, and measures."""
