"""The decision, frame by frame, on which microphones work. `faults.stretches` describes it."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Complex, Real
from ..constants import COPY, DEAD, FAINT, TINY
from .jit import kernel
from .lanes import inlined

HYSTERESIS = 2.0  # a channel that is out must pass a threshold by this factor to return


class Evidence(NamedTuple):
    """Recursive averages over the frames with sound, and the last decision."""

    weight: Real  # (2,) the recent and the long-term average of 1, by which the others are divided
    power: Real  # (2, mic) recent and long-term power
    gram: Real  # (mic, mic) lower triangle of the recent Re y yᴴ, with all bins weighted alike
    noise: Real  # (mic,) the model's noise under the same weights
    alive: NDArray[np.bool_]  # (mic,) not dead
    works: NDArray[np.bool_]  # (mic,) neither dead nor a copy

    @classmethod
    def none(cls, mics: int) -> Self:
        """Before the first frame."""
        every = np.ones(mics, bool)
        return cls(np.zeros(2), np.zeros((2, mics)), np.zeros((mics, mics)), np.zeros(mics), every, every.copy())


@kernel(error_model="numpy")
def working(
    spectrum: Complex, bins: NDArray[np.intp], noise: Real, gains: Real, betas: Real, evidence: Evidence
) -> NDArray[np.bool_]:
    """(frame, mic) whether a microphone works, judged in `bins`, whose noise is (bin, mic). Silence decides nothing."""
    mics, _, frames = spectrum.shape
    result = np.empty((frames, mics), np.bool_)
    y, weighted = np.empty((mics, 2 * len(bins))), np.empty((mics, 2 * len(bins)))
    now, floor, sound = np.empty(mics), np.zeros(mics), np.empty(mics)
    for b in range(len(bins)):
        for m in range(mics):
            floor[m] += noise[b, m]
    for n in range(frames):
        strongest = 0.0
        for m in range(mics):
            now[m] = 0.0
            for b in range(len(bins)):
                value = spectrum[m, bins[b], n]
                y[m, 2 * b], y[m, 2 * b + 1] = value.real, value.imag
                now[m] += value.real**2 + value.imag**2
            strongest = max(strongest, now[m])
        if strongest > 0:
            _observe(y, weighted, now, noise, betas, evidence)
            recent, lasting = _expected(0, floor, gains, evidence, sound), _expected(1, floor, gains, evidence, sound)
            for m in range(mics):
                least = min(lasting[0], gains[m] * lasting[1])
                # A burst on other microphones, or a pause, must not change the decision.
                least = min(least, recent[0], gains[m] * recent[1]) if evidence.alive[m] else HYSTERESIS * least
                heard = evidence.power[0, m] >= FAINT * least * evidence.weight[0]
                evidence.alive[m] = now[m] == strongest or (heard and now[m] > DEAD * strongest)
                evidence.works[m] = evidence.alive[m] and not _is_copy(m, evidence)
        for m in range(mics):
            result[n, m] = evidence.works[m]
    return result


@inlined
def _observe(y: Real, weighted: Real, now: Real, noise: Real, betas: Real, evidence: Evidence) -> None:
    """Advance the averages by a frame y (mic, real and imaginary part of each bin) of the power `now` (mic,)."""
    mics, beta = len(y), betas[0]
    for span in range(2):
        evidence.weight[span] = betas[span] * evidence.weight[span] + 1.0
        for m in range(mics):
            evidence.power[span, m] = betas[span] * evidence.power[span, m] + now[m]
    for m in range(mics):
        evidence.noise[m] *= beta
    for b in range(len(noise)):
        total = 0.0
        for m in range(mics):
            total += y[m, 2 * b] ** 2 + y[m, 2 * b + 1] ** 2
        weight = 1 / total if total > 1e-150 else 0.0  # so that the coherent low bins do not decide alone
        for m in range(mics):
            weighted[m, 2 * b], weighted[m, 2 * b + 1] = weight * y[m, 2 * b], weight * y[m, 2 * b + 1]
            evidence.noise[m] += weight * noise[b, m]
    for i in range(mics):
        for j in range(i + 1):
            even = odd = 0.0
            for b in range(len(noise)):
                even += weighted[i, 2 * b] * y[j, 2 * b]
                odd += weighted[i, 2 * b + 1] * y[j, 2 * b + 1]
            evidence.gram[i, j] = beta * evidence.gram[i, j] + even + odd


@inlined
def _expected(span: int, floor: Real, gains: Real, evidence: Evidence, sound: Real) -> tuple[float, float]:
    """The median power above the noise `floor`: as it is, and with the model's gains divided out."""
    for m in range(len(sound)):
        sound[m] = evidence.power[span, m] / evidence.weight[span] - floor[m]
    as_heard = _median(sound)
    for m in range(len(sound)):
        sound[m] /= gains[m]
    return as_heard, _median(sound)


@inlined
def _median(values: Real) -> float:
    """The median, or the larger of the middle two."""
    found = -np.inf
    for value in values:
        below = 0
        for other in values:
            below += other < value
        found = max(found, value if below <= len(values) // 2 else found)
    return found


@inlined
def _is_copy(m: int, evidence: Evidence) -> bool:
    """Whether an earlier working channel explains channel m.

    Microphones that face a strong source alike still differ by some of their noise; a copy shares all of it.
    """
    gram, noise, own = evidence.gram, evidence.noise, evidence.gram[m, m]
    for other in range(m):
        scale = gram[m, other] / max(gram[other, other], TINY)
        limit = min(max(0.01 * (noise[m] + scale**2 * noise[other]), DEAD * own), COPY * own)
        if evidence.works[other] and own - scale * gram[m, other] < limit * (1 if evidence.works[m] else HYSTERESIS):
            return True
    return False
