"""Writing audio and video files, and enhancing one file into another."""
