"""The blind chain for live sound: its filters are learnt from the past on a slow clock, and applied frame by frame."""

from .settings import StreamSettings
from .stream import Stream, stream

__all__ = ["Stream", "StreamSettings", "stream"]
