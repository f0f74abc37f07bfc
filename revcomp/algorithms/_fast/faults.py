"""The decision, frame by frame, on which microphones work. `faults.stretches` describes it."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Complex, Real
from ..constants import COPY, DEAD, FAINT, TINY
from .jit import kernel
from .lanes import WIDTH, inlined, lane_sum, load, splat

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
    weight, power, gram, weighted_noise, alive, works = evidence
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
            _observe(y, weighted, now, noise, betas, weight, power, gram, weighted_noise)
            recent = lasting = (0.0, 0.0)
            if _in_doubt(power, alive):
                recent = _expected(0, floor, gains, weight, power, sound)
                lasting = _expected(1, floor, gains, weight, power, sound)
            for m in range(mics):
                least = min(lasting[0], gains[m] * lasting[1])
                # A burst on other microphones, or a pause, must not change the decision.
                least = min(least, recent[0], gains[m] * recent[1]) if alive[m] else HYSTERESIS * least
                heard = power[0, m] >= FAINT * least * weight[0]
                alive[m] = now[m] == strongest or (heard and now[m] > DEAD * strongest)
                works[m] = alive[m] and not _is_copy(m, gram, weighted_noise, works)
        for m in range(mics):
            result[n, m] = works[m]
    return result


@inlined
def _observe(
    y: Real,
    weighted: Real,
    now: Real,
    noise: Real,
    betas: Real,
    weight: Real,
    power: Real,
    gram: Real,
    weighted_noise: Real,
) -> None:
    """Advance the averages by a frame y (mic, real and imaginary part of each bin) of the power `now` (mic,)."""
    mics, beta = len(y), betas[0]
    for span in range(2):
        weight[span] = betas[span] * weight[span] + 1.0
        for m in range(mics):
            power[span, m] = betas[span] * power[span, m] + now[m]
    for m in range(mics):
        weighted_noise[m] *= beta
    for b in range(len(noise)):
        total = 0.0
        for m in range(mics):
            total += y[m, 2 * b] ** 2 + y[m, 2 * b + 1] ** 2
        share = 1 / total if total > 1e-150 else 0.0  # so that the coherent low bins do not decide alone
        for m in range(mics):
            weighted[m, 2 * b], weighted[m, 2 * b + 1] = share * y[m, 2 * b], share * y[m, 2 * b + 1]
            weighted_noise[m] += share * noise[b, m]
    for i in range(mics):
        for j in range(i + 1):
            product = splat(0.0)
            for b in range(0, y.shape[1], WIDTH):
                product += load(weighted, (i, b)) * load(y, (j, b))
            gram[i, j] = beta * gram[i, j] + lane_sum(product)


@inlined
def _in_doubt(power: Real, alive: NDArray[np.bool_]) -> bool:
    """Whether any channel can be faint. Mostly none can, and no medians are needed."""
    least, most = np.inf, 0.0
    for m in range(len(alive)):
        least, most = min(least, power[0, m] if alive[m] else 0.0), max(most, power[0, m])
    return least < FAINT * most


@inlined
def _expected(span: int, floor: Real, gains: Real, weight: Real, power: Real, sound: Real) -> tuple[float, float]:
    """The median power above the noise `floor`: as it is, and with the model's gains divided out."""
    for m in range(len(sound)):
        sound[m] = power[span, m] / weight[span] - floor[m]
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
def _is_copy(m: int, gram: Real, noise: Real, works: NDArray[np.bool_]) -> bool:
    """Whether an earlier working channel explains channel m.

    Microphones that face a strong source alike still differ by some of their noise; a copy shares all of it.
    """
    own = gram[m, m]
    for other in range(m):
        if gram[m, other] ** 2 < (1 - HYSTERESIS * COPY) * own * gram[other, other]:
            continue
        scale = gram[m, other] / max(gram[other, other], TINY)
        limit = min(max(0.01 * (noise[m] + scale**2 * noise[other]), DEAD * own), COPY * own)
        if works[other] and own - scale * gram[m, other] < limit * (1 if works[m] else HYSTERESIS):
            return True
    return False
