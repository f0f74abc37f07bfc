"""What the temporal estimators derive from T60 and the DRR, Braun et al. (2018), Sec. V."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Real
from .checks import number
from .field import decay_per_hop
from .notation import reciprocal
from .transform import Stft

LATE_ONSET_S = 0.016  # Sec. VIII-B
MAX_TAPS = 512


def onset_frames(config: Stft, late_onset_s: float | None = None) -> int:
    """N_D, the whole hops from the direct sound to the late reverberation: at least one. The oracle shares it."""
    seconds = LATE_ONSET_S if late_onset_s is None else number("late_onset_s", late_onset_s, 0, 60)
    return max(1, round(seconds / config.hop_s))


def decay_model(t60: ArrayLike, drr_db: ArrayLike, config: Stft, kappa: str | float) -> tuple[Real, Real]:
    """The energy decay per hop r = exp(-2αR), and κ of Eq. (55), both of the shape of `t60`.

    "habets" is κ = (1 - r) / (r DRR), after Habets et al. (2009). "inverse_drr" is κ = 1 / DRR, as Braun et al. word
    it. Both are limited to 1.
    """
    r = decay_per_hop(t60, config.hop_s)
    if not isinstance(kappa, str):
        return r, np.full(np.shape(r), kappa)
    inverse_drr = 10 ** (-np.clip(drr_db, -300, 300) / 10)
    return r, np.minimum(inverse_drr * ((1 - r) / r if kappa == "habets" else 1), 1)


def filter_length(t60: ArrayLike, config: Stft, taps: int | None) -> NDArray[np.intp]:
    """L of Eq. (57), of the shape of `t60`: `taps`, or else the frames in T60."""
    lengths = np.maximum(np.ceil(np.divide(t60, config.hop_s) - 1e-9), 1)
    if taps is None and lengths.max() > MAX_TAPS:
        raise ValueError(f"t60 spans {lengths.max():g} frames, and ctf has at most {MAX_TAPS} taps: set taps")
    return np.full(np.shape(t60), taps or lengths, np.intp)


def mic_weights(levels: Real) -> Real:
    """(..., mic) weights of the mean over microphones, Eq. (56), with Γ's diagonal `levels` divided out (ours)."""
    weights = reciprocal(levels)
    return weights / np.maximum((weights > 0).sum(axis=-1, keepdims=True), 1)
