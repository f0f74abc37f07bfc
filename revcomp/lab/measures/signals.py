"""What the measures ask of their signals, and the framing that they share."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ...algorithms.arrays import Real, as_signal

MIN_RATE = 4000
MAX_RATE = 384000

T = TypeVar("T")
_KEPT = 2**19  # samples of the longest reference whose analysis stays in memory


class Unmeasurable(ValueError):
    """The input is valid, but the measure has no value for it. The message says why."""


def check_rate(rate: int) -> int:
    """Return `rate` as an integer, if it can be the sampling rate of speech."""
    if not (MIN_RATE <= rate <= MAX_RATE and rate == int(rate)):
        raise ValueError(f"rate must be a whole number from {MIN_RATE} to {MAX_RATE} Hz, got {rate}")
    return int(rate)


def as_mono(signal: ArrayLike, role: str) -> Real:
    """Return one channel as finite doubles of shape (sample,); `role` names it in errors."""
    try:
        channels = as_signal(signal)
    except ValueError as error:
        raise ValueError(f"{role} {error}") from None
    if len(channels) > 1:
        raise ValueError(f"{role} signal must be one channel of shape (sample,), got shape {channels.shape}")
    return np.ascontiguousarray(channels[0])


def equally_long(**signals: ArrayLike) -> list[Real]:
    """`as_mono` of each signal, named by its keyword. All must have one length."""
    checked = {role: as_mono(signal, role) for role, signal in signals.items()}
    lengths = {role: len(signal) for role, signal in checked.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the signals must be equally long, got {lengths} samples")
    return list(checked.values())


def require_sound(signal: Real, role: str, rate: int, samples: int) -> None:
    """Raise `Unmeasurable` if `signal` has fewer than `samples` samples or never changes."""
    if len(signal) < samples:
        raise Unmeasurable(f"too short: {len(signal) / rate:.3g} s, and it needs {samples / rate:.3g} s")
    if signal.min() == signal.max():
        raise Unmeasurable(f"the {role} signal is silent")


def as_pair(reference: ArrayLike, degraded: ArrayLike, rate: int, samples: int) -> tuple[Real, Real]:
    """Both signals cut to the shorter length, which must be at least `samples`. Neither may be silent."""
    clean, test = as_mono(reference, "reference"), as_mono(degraded, "degraded")
    clean, test = clean[: len(test)], test[: len(clean)]
    require_sound(clean, "reference", rate, samples)
    require_sound(test, "degraded", rate, samples)
    return clean, test


def once_per_reference(analyse: Callable[[Real, int], T]) -> Callable[[Real, int], T]:
    """`analyse(signal, rate)` with a memory of the last signal: an experiment scores many outputs against one."""
    remembered = lru_cache(1)(lambda samples, rate: analyse(np.frombuffer(samples).copy(), rate))
    return lambda signal, rate: analyse(signal, rate) if len(signal) > _KEPT else remembered(signal.tobytes(), rate)


def reverb_framing(rate: int) -> tuple[int, int]:
    """Frame length and hop of the REVERB challenge's measures, 25 and 10 ms, in samples."""
    rate = check_rate(rate)
    return rate // 40, rate // 100


def frames(signal: Real, size: int, hop: int) -> Real:
    """A (frame, sample) view of every whole frame."""
    return sliding_window_view(signal, size)[::hop]


def hann(size: int) -> Real:
    """The Hann window without zero ends, as in the measures' original programs."""
    return np.hanning(size + 2)[1:-1]
