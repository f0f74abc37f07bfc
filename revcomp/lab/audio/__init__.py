"""Audio files in and out."""

from .reading import audio_files, read_audio, resample

__all__ = ["audio_files", "read_audio", "resample"]
