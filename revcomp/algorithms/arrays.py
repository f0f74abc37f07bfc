"""Array types, the limit on their size, and the check that every multichannel signal passes on its way in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Real = NDArray[np.float64]
Complex = NDArray[np.complex128]

MAX_MICS = 256
MAX_ARRAY_GB = 16.0  # 5 minutes of 32 microphones at 48 kHz have a spectrum of 14.8 GB


def require_fit(what: str, size_bytes: float, limit_gb: float = MAX_ARRAY_GB) -> None:
    """Refuse an array before it is made, rather than run out of memory while it is filled."""
    if not size_bytes <= limit_gb * 1e9:
        raise ValueError(f"{what} would take {size_bytes / 1e9:.3g} GB, and the limit is {limit_gb:g} GB")


def as_signal(signal: ArrayLike) -> Real:
    """Return `signal` as finite doubles of shape (mic, sample); a (sample,) array is one microphone."""
    values = np.asarray(signal)
    if values.dtype.kind not in "fiu":
        raise ValueError(f"signal must hold real numbers, got {values.dtype}")
    if values.ndim not in (1, 2):
        raise ValueError(f"signal must have the layout (mic, sample), got shape {values.shape}")
    values = np.atleast_2d(values).astype(np.float64, copy=False)
    if values.size == 0:
        raise ValueError(f"signal is too short: shape {values.shape} holds no samples")
    if len(values) > min(values.shape[1], MAX_MICS):
        raise ValueError(f"signal must have the layout (mic, sample), got shape {values.shape}; pass its transpose")
    if not np.isfinite(values).all():
        mic, sample = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"signal holds {values[mic, sample]} at sample {sample} of channel {mic}")
    return values
