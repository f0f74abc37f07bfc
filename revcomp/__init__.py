"""Speech dereverberation after Braun et al. (2018) and Schmid et al. (2012).

Signals are (mic, sample), spectra (mic, freq, frame) and PSDs (freq, frame).
"""

from typing import TYPE_CHECKING, Any

from .algorithms.bias import compensate_bias
from .algorithms.blind import Settings, enhance
from .algorithms.estimators import ESTIMATORS, estimate, estimate_joint
from .algorithms.field import circular_array, diffuse_coherence, plane_wave, psd_matrix
from .algorithms.ml_bench import MlBench, ml_bench
from .algorithms.model import Model
from .algorithms.transform import Stft, istft, stft
from .algorithms.wiener import mwf, mwf_components

if TYPE_CHECKING:
    from .lab.measures.scoring import score

__version__ = "0.1.0"

__all__ = [
    "ESTIMATORS",
    "MlBench",
    "Model",
    "Settings",
    "Stft",
    "circular_array",
    "compensate_bias",
    "diffuse_coherence",
    "enhance",
    "estimate",
    "estimate_joint",
    "istft",
    "ml_bench",
    "mwf",
    "mwf_components",
    "plane_wave",
    "psd_matrix",
    "score",
    "stft",
]


def __getattr__(name: str) -> Any:
    """Import the measures, and the audio libraries behind them, only for those who ask for `score`."""
    if name == "score":
        from .lab.measures.scoring import score

        return score
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
