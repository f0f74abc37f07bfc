"""Comparing two waveforms sample by sample."""

import numpy as np
from numpy.typing import ArrayLike

from .signals import as_pair, check_rate

SI_SDR_LIMIT_DB = 100.0  # ours: an exact copy would score infinity, which no mean or JSON file can hold
_SHORTEST_S = 0.025


def si_sdr(reference: ArrayLike, degraded: ArrayLike, rate: int) -> float:
    """Scale-invariant signal-to-distortion ratio in dB (Le Roux et al., 2019), from -100 to 100. Higher is better.

    Any change of phase counts as distortion. The reference of a recording in a room must therefore be the direct
    sound at the microphone, not the dry speech, and the two signals must be aligned to the sample.
    """
    clean, test = as_pair(reference, degraded, rate, round(_SHORTEST_S * check_rate(rate)))
    target = (test @ clean) / (clean @ clean) * clean
    with np.errstate(divide="ignore"):
        ratio_db = 20 * np.log10(np.linalg.norm(target) / np.linalg.norm(test - target))
    return float(np.clip(ratio_db, -SI_SDR_LIMIT_DB, SI_SDR_LIMIT_DB))
