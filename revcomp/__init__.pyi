from .algorithms.bias import compensate_bias, fit_bias
from .algorithms.estimators import ESTIMATORS, estimate, estimate_joint
from .algorithms.field import circular_array, diffuse_coherence, plane_wave, psd_matrix
from .algorithms.ml_bench import MlBench, ml_bench
from .algorithms.model import Model
from .algorithms.online import OnlineMwf
from .algorithms.transform import Stft, istft, stft
from .algorithms.wiener import mwf, mwf_components
from .enhancement import Settings, enhance, fit_model
from .enhancement.live import Stream
from .lab.measures.scoring import score

__version__: str

__all__ = [
    "ESTIMATORS",
    "MlBench",
    "Model",
    "OnlineMwf",
    "Settings",
    "Stft",
    "Stream",
    "circular_array",
    "compensate_bias",
    "diffuse_coherence",
    "enhance",
    "estimate",
    "estimate_joint",
    "fit_bias",
    "fit_model",
    "istft",
    "ml_bench",
    "mwf",
    "mwf_components",
    "plane_wave",
    "psd_matrix",
    "score",
    "stft",
]
