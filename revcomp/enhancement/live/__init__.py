"""The blind chain for live sound: its filters are learnt from the past on a slow clock, and applied frame by frame.

stream : `Stream`; start here
settings : `StreamSettings`, the switches and tuned constants
windows : the low-delay analysis and synthesis windows
mutes : detection of a mute, also of one that leaves dither
channels : which microphones work
chain, wpe, beamformer : the recursive filters and the PSD estimates that they need
learnt : the causal form of the neural post-filter; its weights are in `learnt.npz`
"""

from .settings import StreamSettings
from .stream import Stream, stream

__all__ = ["Stream", "StreamSettings", "stream"]
