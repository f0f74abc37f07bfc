"""Finding the stretches in which loud sound, such as music or applause, was removed.

Such a stretch is about as loud as the speech, and its output is far lower. It also lies well above the noise under the
speech, which tells it from a pause in a noisy recording. All thresholds are our choices.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing, binary_dilation, find_objects, label

from ..algorithms.arrays import Real
from .offline.spectra import Mask

SEGMENT_S, PARTS = 0.25, 4  # a part is short enough to fall between two syllables
WINDOW = 4  # segments over which input and output are compared, so that a syllable outweighs its reverberation
MIN_SEGMENTS, MIN_SHARE = 8, 0.3  # of a stretch that are loud and lowered
MAX_GAP = 8  # segments between two stretches that are merged
LOWERED = 0.1  # the output has less than this share of the input's power
LOUD = 0.1  # the input has more than this share of the speech's power,
ABOVE_NOISE = 4.0  # and this many times the power of the noise under the speech
NOISE_QUANTILE = 0.1  # of the faintest parts of the segments with speech
GENTLE_DB = 12  # up to this suppression limit, a sound is lowered but not removed
MAX_LISTED = 8


def profile(samples: Real, rate: int) -> Real:
    """(segment, PARTS) the mean power of (sample,) in equal parts, with segments of about `SEGMENT_S`."""
    parts = PARTS * max(round(len(samples) / rate / SEGMENT_S), 1)
    edges = np.arange(parts + 1) * len(samples) // parts
    return (np.add.reduceat(samples**2, edges[:-1]) / np.diff(edges)).reshape(-1, PARTS)


@dataclass(frozen=True)
class _Powers:
    """(segment,) each, of one source: the input, its faintest part, and the output."""

    before: Real
    least: Real
    after: Real

    def speech(self) -> Mask:
        """Where the output is loud and has kept much of the input."""
        return self.after > LOWERED * np.maximum(self.before, np.quantile(self.after, 0.99))

    def loud_power(self) -> float | None:
        """The power above which a sound counts as loud; None if the source holds no speech."""
        speech = self.speech()
        if speech.sum() < WINDOW:
            return None
        noise = np.quantile(self.least[speech], NOISE_QUANTILE)
        return float(max(LOUD * self.before[speech].mean(), ABOVE_NOISE * noise))

    def removed(self, loud_power: float) -> Mask:
        """The loud segments that were lowered, and lie in a window that was lowered as a whole."""
        before, after = (np.convolve(power, np.ones(WINDOW))[: len(power)] for power in (self.before, self.after))
        ends = (after < LOWERED * before) & (np.arange(len(before)) >= WINDOW - 1)
        covered = binary_dilation(ends, np.arange(2 * WINDOW - 1) < WINDOW)
        return covered & (self.before > loud_power) & (self.after < LOWERED * self.before)


class Removals:
    """Collects three powers for each segment and source, since the speech's level is known only at the end."""

    def __init__(self) -> None:
        self._edges_s = [np.zeros(1)]
        self._segments = 0
        self._sources: dict[int, list[tuple[int, Real]]] = defaultdict(list)

    def add(self, duration_s: float, profiles: list[tuple[int, Real, Real]]) -> None:
        """Record the next piece: for each source that it holds, the number and the `profile` of input and output."""
        count = len(profiles[0][1]) if profiles else max(round(duration_s / SEGMENT_S), 1)
        for source, before, after in profiles:
            powers = np.array([before.mean(axis=1), before.min(axis=1), after.mean(axis=1)])
            self._sources[source].append((self._segments, powers))
        self._edges_s.append(self._edges_s[-1][-1] + np.linspace(0, duration_s, count + 1)[1:])
        self._segments += count

    def stretches(self) -> list[tuple[float, float]]:
        """The start and end of each stretch, in seconds."""
        if not self._sources:
            return []
        own = {source: self._powers(source).loud_power() for source in self._sources}
        of_speech = [power for power in own.values() if power is not None]
        usual = max(of_speech or [LOUD * self._powers(source).before.max() for source in own])
        removed = np.any([self._powers(source).removed(power or usual) for source, power in own.items()], axis=0)
        merged = binary_closing(np.pad(removed, MAX_GAP), np.ones(MAX_GAP + 1))[MAX_GAP:-MAX_GAP]
        edges_s = np.concatenate(self._edges_s).tolist()
        return [
            (edges_s[span.start], edges_s[span.stop])
            for (span,) in find_objects(label(merged)[0])
            if removed[span].sum() >= max(MIN_SEGMENTS, MIN_SHARE * (span.stop - span.start))
        ]

    def _powers(self, source: int) -> _Powers:
        joined = np.zeros((3, self._segments))
        for start, powers in self._sources[source]:
            joined[:, start : start + powers.shape[1]] += powers
        return _Powers(*joined)


def describe(stretches: list[tuple[float, float]], *, network: bool) -> str:
    """The remark on those stretches. Of many, it lists the longest. `network` says whether the method has one."""
    longest = sorted(sorted(stretches, key=lambda span: span[0] - span[1])[:MAX_LISTED])
    places = ", ".join(f"from {_clock(start)} to {_clock(end)}" for start, end in longest)
    if len(stretches) > MAX_LISTED:
        places += f", and in {len(stretches) - MAX_LISTED} more of {len(stretches)} places"
    advice = f"--max-suppression {GENTLE_DB} (max_suppression_db in Python) keeps more of it"
    if network:
        advice += ", and --method classic removes steady noise only"
    return f"loud sound that was not taken for speech, such as music or applause, was removed {places}; {advice}"


def _clock(time_s: float) -> str:
    """As a player shows it: 0:07, or 1:02:07."""
    minutes, seconds = divmod(round(time_s), 60)
    if minutes < 60:
        return f"{minutes}:{seconds:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
