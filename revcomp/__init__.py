"""Speech dereverberation after Braun et al. (2018) and Schmid et al. (2012).

Signals are (mic, sample), spectra (mic, freq, frame) and PSDs (freq, frame).
"""

from .algorithms.field import circular_array, diffuse_coherence, plane_wave, psd_matrix
from .algorithms.ml_bench import MlBench, ml_bench
from .algorithms.model import Model
from .algorithms.transform import Stft, istft, stft

__version__ = "0.1.0"

__all__ = [
    "MlBench",
    "Model",
    "Stft",
    "circular_array",
    "diffuse_coherence",
    "istft",
    "ml_bench",
    "plane_wave",
    "psd_matrix",
    "stft",
]
