"""Setting the integrated loudness (ITU-R BS.1770) with FFmpeg's limiter, a piece (channel, sample) at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy

from ..algorithms.arrays import Real
from ..lab.audio.filters import as_piece, filtered
from ..lab.audio.meter import GATE_LUFS, metered

TARGETS_LUFS = (-60.0, -5.0)
CEILING_DB = -1.0  # for the true peak, as in EBU R 128
TOLERANCE_LU = 0.1
MAX_LIMITING_DB = 20.0
_MARGIN_DB = 0.3  # of the limiter, which sees only the samples, below the ceiling
_ATTEMPTS = 6
_BLOCK_S = 0.02  # the time resolution of peaks and dips
_TRUE_PEAK_RATE = 192_000  # as in FFmpeg's meter


class Measurement(NamedTuple):
    lufs: float
    peaks_db: Real  # (block,), the true peak in each block of `_BLOCK_S`

    @property
    def true_peak_db(self) -> float:
        return float(self.peaks_db.max())


@dataclass(frozen=True)
class Level:
    """A gain for a signal whose peak is 1, the limit to which peaks are then held, and local dips (block,)."""

    gain_db: float
    limit_db: float = CEILING_DB - _MARGIN_DB
    dips_db: Real = field(default_factory=lambda: np.zeros(1))

    @property
    def limiting_db(self) -> float:
        """By how much the limiter lowers the highest peak."""
        return max(self.gain_db - self.limit_db, 0.0)

    def largest_reduction_db(self, peaks_db: Real) -> float:
        """By the limiter and the dips together, for a signal with these peaks (block,)."""
        limited = np.maximum(np.minimum(peaks_db, 0) + self.gain_db - self.limit_db, 0)
        return float(np.max(limited + self._dips_at(np.arange(len(peaks_db), dtype=float))))

    def with_dips(self, excess_db: Real) -> "Level":
        """Also attenuate each block in which `excess_db` (block,) is positive, and its neighbours."""
        needed = scipy.ndimage.maximum_filter1d(np.where(excess_db > 0, excess_db + _MARGIN_DB, 0), 3)
        return replace(self, dips_db=needed + self._dips_at(np.arange(len(needed), dtype=float)))

    def apply(self, pieces: Iterable[Real], rate: int, layout: str) -> Iterator[Real]:
        """The limiter looks 5 ms ahead, adds no delay, and gives all channels one gain."""
        driven, position = (piece * 10 ** ((self.gain_db - self.limit_db) / 20) for piece in pieces), 0
        for frame in filtered(driven, rate, layout, "alimiter", "limit=1:attack=5:release=50:level=0:latency=1"):
            blocks = (position + np.arange(frame.samples)) / (rate * _BLOCK_S) - 0.5
            position += frame.samples
            yield as_piece(frame) * 10 ** ((self.limit_db - self._dips_at(blocks)) / 20)

    def _dips_at(self, blocks: Real) -> Real:
        """Interpolated between the centres of the blocks."""
        return np.interp(blocks, np.arange(len(self.dips_db)), self.dips_db)


def check_loudness(lufs: float | None) -> None:
    low, high = TARGETS_LUFS
    if lufs is not None and not low <= lufs <= high:
        raise ValueError(f"the loudness must be from {low:g} to {high:g} LUFS, such as -16 or -23, got {lufs:g}")


def measure(pieces: Iterable[Real], rate: int, layout: str) -> Measurement:
    """The loudness and the true peaks, in one pass."""
    lufs = GATE_LUFS

    def passing() -> Iterator[Real]:
        nonlocal lufs
        for piece, lufs in metered(pieces, rate, layout):  # noqa: B007
            yield piece
        yield np.zeros((len(piece), rate // 10))  # completes the last block

    block, peaks, rest = round(_TRUE_PEAK_RATE * _BLOCK_S), [], np.zeros(0)
    for frame in filtered(passing(), rate, layout, "aresample", f"{_TRUE_PEAK_RATE}:osf=dbl"):
        magnitudes = np.concatenate([rest, np.abs(as_piece(frame)).max(axis=0)])
        whole, rest = np.split(magnitudes, [len(magnitudes) // block * block])
        peaks.extend(whole.reshape(-1, block).max(axis=1))
    return Measurement(lufs, 20 * np.log10(np.maximum(peaks, 1e-9)))


def find_level(
    level: Level, target: float, predict: Callable[[Level], float], store: Callable[[Level], Measurement]
) -> tuple[Level, Measurement]:
    """Correct a level until the stored file has `target` LUFS and no peak above the ceiling. Returns the last one.

    `predict` gives the loudness before the encoder, and `store` writes and measures the file. An encoder adds high
    peaks in a few places, and only those are attenuated: each decibel off the limit would cost several of limiting.
    The limit falls only if new peaks keep appearing. If both aims cannot be met, the loudness stays below the target.
    """
    encoder_lu = 0.0  # what the encoder adds to the loudness
    for attempt in count(1):
        level, predicted = _with_loudness(level, target - encoder_lu, predict)
        measured = store(level)
        encoder_lu = measured.lufs - predicted
        out_of_reach = measured.lufs < target and level.limiting_db > MAX_LIMITING_DB - TOLERANCE_LU
        if measured.true_peak_db > CEILING_DB:
            level = level.with_dips(measured.peaks_db - CEILING_DB)
            if attempt >= _ATTEMPTS:
                limit_db = min(level.limit_db, level.gain_db) - (attempt - _ATTEMPTS + 1) * _MARGIN_DB / 2
                level = replace(level, gain_db=min(level.gain_db, limit_db + MAX_LIMITING_DB), limit_db=limit_db)
        elif abs(measured.lufs - target) <= TOLERANCE_LU or out_of_reach or attempt >= _ATTEMPTS:
            break
    return level, measured


def _with_loudness(level: Level, target: float, predict: Callable[[Level], float]) -> tuple[Level, float]:
    """The level with the gain that gives `target` LUFS after the limiter, by the secant method, and its loudness."""
    slope, lufs = 1.0, predict(level)  # LU for each dB
    for _ in range(_ATTEMPTS):
        step = min((target - lufs) / slope, MAX_LIMITING_DB - level.limiting_db)
        if min(abs(target - lufs), abs(step)) <= TOLERANCE_LU / 2:
            break
        level = replace(level, gain_db=level.gain_db + step)
        before, lufs = lufs, predict(level)
        slope = min(max((lufs - before) / step, 0.2), 1.0)
    return level, lufs
