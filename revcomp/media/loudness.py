"""Integrated loudness (ITU-R BS.1770) by FFmpeg's meter and limiter, a piece (channel, sample) at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from ..algorithms.arrays import Real
from .filters import as_piece, filtered

TARGETS_LUFS = (-60.0, -5.0)
GATE_LUFS = -70.0  # what the meter reads for silence, and for less than its window of 0.4 s
CEILING_DB = -1.0  # for the true peak, as in EBU R 128
TOLERANCE_LU = 0.1
MAX_LIMITING_DB = 20.0
_MARGIN_DB = 0.3  # of the limiter, which sees only the samples, below the ceiling
_ATTEMPTS = 6


class Reading(NamedTuple):
    lufs: float
    true_peak_db: float


@dataclass(frozen=True)
class Level:
    """A gain for a signal whose peak is 1, and the limit to which peaks are then held."""

    gain_db: float
    limit_db: float = CEILING_DB - _MARGIN_DB

    @property
    def limiting_db(self) -> float:
        """By how much the highest peak is lowered."""
        return max(self.gain_db - self.limit_db, 0.0)

    def apply(self, pieces: Iterable[Real], rate: int, layout: str) -> Iterator[Real]:
        """The limiter looks 5 ms ahead, adds no delay, and gives all channels one gain."""
        driven = (piece * 10 ** ((self.gain_db - self.limit_db) / 20) for piece in pieces)
        for frame in filtered(driven, rate, layout, "alimiter", "limit=1:attack=5:release=50:level=0:latency=1"):
            yield as_piece(frame) * 10 ** (self.limit_db / 20)


def check_loudness(lufs: float | None) -> None:
    low, high = TARGETS_LUFS
    if lufs is not None and not low <= lufs <= high:
        raise ValueError(f"the loudness must be from {low:g} to {high:g} LUFS, such as -16 or -23, got {lufs:g}")


def measure(pieces: Iterable[Real], rate: int, layout: str, *, true_peak: bool = True) -> Reading:
    """The true peak takes most of the time, and reads very low if it is not asked for."""
    length = 0

    def padded() -> Iterator[Real]:
        """The meter reports only after each full 0.1 s, and would miss a peak at the very end."""
        nonlocal length
        for piece in pieces:
            length += piece.shape[1]
            yield piece
        yield np.zeros((len(piece), rate // 5))

    lufs, peak, position = GATE_LUFS, 1e-9, 0
    for frame in filtered(padded(), rate, layout, "ebur128", f"metadata=1:peak={'true' if true_peak else 'none'}"):
        report, position = frame.metadata, position + frame.samples
        peak = max(peak, float(report.get("lavfi.r128.true_peak", 0)))
        if position <= length:
            lufs = float(report.get("lavfi.r128.I", lufs))
    return Reading(lufs, 20 * math.log10(peak))


def settle(level: Level, target: float, attempt: Callable[[Level], Reading]) -> tuple[Level, Reading]:
    """Correct a level until its `attempt` reads `target` LUFS with no peak over the ceiling. Returns the last one.

    A limiter takes loudness away and an encoder adds peaks, by amounts that only a trial shows. If both aims cannot be
    met, the loudness gives way.
    """
    slope, reading = 1.0, attempt(level)  # LU gained for each dB
    for attempts in count(1):
        excess, shortfall = reading.true_peak_db - CEILING_DB, target - reading.lufs
        step = min(shortfall / slope, MAX_LIMITING_DB - level.limiting_db)
        if excess <= 0 and (attempts >= _ATTEMPTS or min(abs(shortfall), abs(step)) <= TOLERANCE_LU):
            break
        if excess > 0:
            level = replace(level, limit_db=min(level.limit_db, level.gain_db) - excess - _MARGIN_DB)
        step = step if attempts < _ATTEMPTS else -excess
        level = replace(level, gain_db=min(level.gain_db + step, level.limit_db + MAX_LIMITING_DB))
        before, reading = reading, attempt(level)
        if excess <= 0:
            slope = min(max((reading.lufs - before.lufs) / step, 0.2), 1.0)
    return level, reading
