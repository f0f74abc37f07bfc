"""`fit_model`: the prior knowledge that Braun et al. (2018) assume, estimated from a recording. All of it is ours.

fit : the function itself, which passes on what `methods.blind_models` finds
excerpts : the part of a long recording that is analysed
microphones : which channels are analysed, and what the model says about the others
conversion : the same model for another STFT
direction : `FittedModel`, and the direction that belongs to a steering vector
"""

from .direction import FittedModel
from .fit import fit_model

__all__ = ["FittedModel", "fit_model"]
