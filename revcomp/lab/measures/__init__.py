"""Measures of PSD estimates and of speech. Signals are (sample,) and aligned in time; the reference comes first.

A single measure raises `Unmeasurable`, a ValueError, where it is undefined. `quality` returns NaN there instead.
`METRICS` lists every metric with its heading and unit. `scoring` and `folders` score recordings that are not aligned.
"""

from .loss import speech_loss
from .metrics import METRICS, Metric
from .modulation import srmr, srmr_norm
from .perceptual import estoi, pesq, pesq_available, pesq_band, stoi
from .prediction import cd_lpc, llr
from .psd_error import ErrorStatistics, error_statistics, log_error_db
from .segmental import ACTIVE_RANGE_DB, interference_reduction, speech_distortion, voice_activity
from .signals import Unmeasurable
from .spectral import cd, fwsegsnr
from .suite import QUALITY, quality, quality_with_reasons
from .timbre import colouration
from .waveform import si_sdr

__all__ = [
    "ACTIVE_RANGE_DB",
    "METRICS",
    "QUALITY",
    "ErrorStatistics",
    "Metric",
    "Unmeasurable",
    "cd",
    "cd_lpc",
    "colouration",
    "error_statistics",
    "estoi",
    "fwsegsnr",
    "interference_reduction",
    "llr",
    "log_error_db",
    "pesq",
    "pesq_available",
    "pesq_band",
    "quality",
    "quality_with_reasons",
    "si_sdr",
    "speech_distortion",
    "speech_loss",
    "srmr",
    "srmr_norm",
    "stoi",
    "voice_activity",
]
