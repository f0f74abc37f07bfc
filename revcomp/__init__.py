"""Speech dereverberation after Braun et al. (2018) and Schmid et al. (2012).

Signals are (mic, sample), spectra (mic, freq, frame) and PSDs (freq, frame).
"""

from .algorithms.field import circular_array, diffuse_coherence, plane_wave, psd_matrix
from .algorithms.model import Model
from .algorithms.transform import Stft, istft, stft

__version__ = "0.1.0"

__all__ = [
    "Model",
    "Stft",
    "circular_array",
    "diffuse_coherence",
    "istft",
    "plane_wave",
    "psd_matrix",
    "stft",
]
