"""Finding the channels that are dead or copies of another, exactly or as real equipment makes them. This is ours.

Such channels contradict the model: left in, they pull a likelihood to φd = 0 and let direct sound past a blocking
matrix. So the estimators and the filter run on the others, and start anew whenever that set changes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._fast.faults import Evidence, working
from .arrays import Complex, Real
from .checks import beta_from_time_constant, read_only
from .constants import DEAD, FAINT, TINY
from .model import Model
from .notation import diag

PROBED_BINS = 16
MEMORIES_S = (0.25, 5.0)  # time constants of the recent and the long-term levels
DROPOUT_S = 0.064  # a channel that is silent for no longer than this stays in, and no average restarts


class Stretch(NamedTuple):
    """Consecutive frames in which the same microphones work."""

    frames: slice
    mics: tuple[int, ...]

    def of(self, spectrum: Complex) -> Complex:
        """That part of a checked spectrum (mic, freq, frame)."""
        part = spectrum[:, :, self.frames]
        return read_only(np.ascontiguousarray(part if len(self.mics) == len(part) else part[list(self.mics)]))

    def select(self, model: Model) -> Model:
        """The model of those microphones."""
        return model if len(self.mics) == model.n_mics else model.select(self.mics)


def stretches(spectrum: Complex, model: Model, evidence: Evidence | None = None) -> list[Stretch]:
    """Split a checked spectrum (mic, freq, frame) where a microphone fails or recovers. No later frame is used.

    A channel is dead if it is silent, or far fainter than the others and the model imply. The decision rests on a
    few bins, crowded towards the low end where speech is, but clear of an offset at 0 Hz. `evidence` is that of
    earlier frames, and is updated.
    """
    bins = _probed_bins(spectrum.shape[1] - 1)
    # A channel is not faint if either its steering or its diagonal of Γ allows for that.
    direct, late = (np.abs(model.steering[bins]) ** 2).sum(axis=0), diag(model.coherence[bins]).sum(axis=0)
    gains = np.maximum(np.minimum(direct / max(direct.max(), TINY), late / max(late.max(), TINY)), DEAD)
    betas = np.array([beta_from_time_constant(seconds, model.stft.hop_s) for seconds in MEMORIES_S])
    patience, evidence = DROPOUT_S / model.stft.hop_s, evidence or Evidence.none(model.n_mics)
    works = working(spectrum, bins, diag(model.noise[bins]), gains, betas, patience, evidence)
    starts = [0, *(np.flatnonzero((works[1:] != works[:-1]).any(axis=1)) + 1).tolist()]
    return [
        Stretch(slice(start, stop), tuple(np.flatnonzero(works[start]).tolist()))
        for start, stop in zip(starts, [*starts[1:], len(works)], strict=True)
    ]


@cache
def _probed_bins(last: int) -> NDArray[np.intp]:
    return np.unique(np.geomspace(max(last / 64, 1), max(0.9 * last, 1), PROBED_BINS).astype(np.intp).clip(max=last))


def throughout(spectrum: Complex, model: Model) -> Stretch:
    """All frames, with the set of microphones that works in most frames with sound: for batch methods."""
    parts = stretches(spectrum, model)
    lengths = dict.fromkeys((part.mics for part in parts), 0)
    for part in parts:
        lengths[part.mics] += int(spectrum[:, spectrum.shape[1] // 4, part.frames].any(axis=0).sum())
    return Stretch(slice(0, spectrum.shape[2]), max(lengths, key=lengths.__getitem__))


def joined(parts: list[NDArray]) -> NDArray:
    """The results (..., frame) of consecutive stretches as one array."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def faint(power: Real) -> NDArray[np.bool_]:
    """(mic,) which of the powers (mic,) lie far under their median, or under the larger of the middle two."""
    return power < FAINT * np.sort(power)[len(power) // 2]


def distinct_mics(spectrum: Complex | Real, energy: Real) -> list[int]:
    """The channels that are neither silent nor equal to an earlier one; all of them in total silence."""
    kept: list[int] = []
    for mic in np.flatnonzero(energy > DEAD * energy.max()):
        twins = (other for other in kept if abs(energy[other] - energy[mic]) <= 1e-9 * energy[mic])
        if not any(np.array_equal(spectrum[other], spectrum[mic]) for other in twins):
            kept.append(int(mic))
    return kept or list(range(len(spectrum)))
