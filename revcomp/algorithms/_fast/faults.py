"""The decision, frame by frame, on which microphones work. `faults.stretches` describes it."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Complex, Real
from ..constants import COPY, DEAD, FAINT, TINY
from .jit import kernel
from .lanes import WIDTH, inlined, lane_sum, load, splat

HYSTERESIS = 2.0  # a channel that is out must pass a threshold by this factor to return
ONLY_NOISE = 4.0  # a power within this factor of the model's noise may be no more than that


class Evidence(NamedTuple):
    """Recursive averages over the frames with sound, and the last decision."""

    weight: Real  # (2,) the recent and the long-term average of 1, by which the others are divided
    power: Real  # (2, mic) recent and long-term power
    gram: Real  # (mic, mic) lower triangle of the recent Re y yᴴ, with all bins weighted alike
    noise: Real  # (mic,) the model's noise under the same weights
    silent: Real  # (mic,) the number of last frames in which only other channels had sound
    alive: NDArray[np.bool_]  # (mic,) not dead
    works: NDArray[np.bool_]  # (mic,) neither dead nor a copy

    @classmethod
    def none(cls, mics: int) -> Self:
        """Before the first frame."""
        every = np.ones(mics, bool)
        return cls(
            np.zeros(2),
            np.zeros((2, mics)),
            np.zeros((mics, mics)),
            np.zeros(mics),
            np.zeros(mics),
            every,
            every.copy(),
        )


@kernel(error_model="numpy")
def working(
    spectrum: Complex,
    bins: NDArray[np.intp],
    noise: Real,
    gains: Real,
    betas: Real,
    patience: float,
    evidence: Evidence,
) -> NDArray[np.bool_]:
    """(frame, mic) whether a microphone works, judged in `bins`, whose noise is (bin, mic).

    A channel may be silent for `patience` frames, as after a lost packet. Silence on all channels decides nothing.
    """
    mics, _, frames = spectrum.shape
    result = np.empty((frames, mics), np.bool_)
    y, weighted = np.empty((mics, 2 * len(bins))), np.empty((mics, 2 * len(bins)))
    now, floor, sound = np.empty(mics), np.zeros(mics), np.empty(mics)
    for b in range(len(bins)):
        for m in range(mics):
            floor[m] += noise[b, m]
    weight, power, gram, weighted_noise, silent, alive, works = evidence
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
            loudest = 0.0
            for m in range(mics):
                loudest = max(loudest, power[0, m])
            for m in range(mics):
                least = 0.0
                if not alive[m] or power[0, m] < FAINT * loudest:  # mostly not, and no medians are needed
                    # If half the channels are far louder than the rest, either half may be broken: the noise tells.
                    recent, lasting = power[0, m] / weight[0], power[1, m] / weight[1]
                    suspect = floor[m] == 0 or lasting < ONLY_NOISE * floor[m] or ONLY_NOISE * recent < floor[m]
                    rank = mics // 2 if suspect else (mics - 1) // 2
                    # A burst on other microphones, or a pause, must not change the decision.
                    least = _expected(m, 1, rank, floor, gains, weight, power, sound)
                    if alive[m]:
                        least = min(least, _expected(m, 0, rank, floor, gains, weight, power, sound))
                    else:
                        least *= HYSTERESIS
                silent[m] = 0.0 if now[m] > DEAD * strongest else silent[m] + 1
                heard = power[0, m] >= max(FAINT * least * weight[0], DEAD * strongest)
                alive[m] = now[m] == strongest or (heard and silent[m] <= patience and (alive[m] or silent[m] == 0))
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
def _expected(
    mic: int, span: int, rank: int, floor: Real, gains: Real, weight: Real, power: Real, sound: Real
) -> float:
    """The median power above the noise `floor`, or less if the model's gains imply less at that microphone."""
    for m in range(len(sound)):
        sound[m] = power[span, m] / weight[span] - floor[m]
    as_heard = _ranked(sound, rank)
    for m in range(len(sound)):
        sound[m] /= gains[m]
    return min(as_heard, gains[mic] * _ranked(sound, rank))


@inlined
def _ranked(values: Real, rank: int) -> float:
    """The value that sorting would put at that index."""
    found = -np.inf
    for value in values:
        below = 0
        for other in values:
            below += other < value
        found = max(found, value if below <= rank else found)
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
