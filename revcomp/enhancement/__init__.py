"""Blind enhancement: everything that the filters need is estimated from the recording itself.

enhancer : `enhance`, which processes a recording in overlapping blocks
methods : the methods that `enhance` offers, each as a filter for one block
gains : the output level, decided for the whole recording
output : applies those gains to the filtered blocks
suppression, limiter : `max_suppression_db`, and the limiter that keeps the output in the range of the input
removals : where loud sound was removed
findings : the summary of a recording: channels used, T60 and SNR
offset : removal of a DC offset
fitting/ : `fit_model`, which gives the model of the method `psd_ls` to the user
tracks/ : which channels form an array, which are separate tracks, and how tracks are mixed
live/ : `Stream`, the causal form of the chain
offline/ : the chain for one block: WPE, beamformer and post-filter

The files here may import all folders but `fitting`, which builds on them.
`tracks` and `live` import `offline`, which imports neither. `live` also imports `suppression` and `limiter`.
"""

from .enhancer import Enhancer, check_settings, enhance, later_stages
from .findings import Findings
from .fitting import fit_model
from .offline.settings import Settings
from .suppression import MAX_SUPPRESSION_DB

__all__ = [
    "MAX_SUPPRESSION_DB",
    "Enhancer",
    "Findings",
    "Settings",
    "check_settings",
    "enhance",
    "fit_model",
    "later_stages",
]
