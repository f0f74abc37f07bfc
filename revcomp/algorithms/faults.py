"""Finding the channels that are dead or copies of another, exactly or as real equipment makes them."""

import numpy as np
from numpy.typing import NDArray

from .arrays import Complex, Real
from .field import psd_matrix
from .model import Model

DEAD = 1e-14  # a channel with less than this share of the strongest one's energy carries nothing
FAINT = 1e-3  # a channel with less than this share of the power that it should have holds only its own hiss
COPY = 1e-3  # share of a channel's power that its original leaves unexplained
PROBED_BINS = 16


def faint(power: Real) -> NDArray[np.bool_]:
    """(mic,) which of the powers (mic,) lie far under the typical one."""
    return power < FAINT * _typical(power)


def _typical(values: Real) -> float:
    """The median, or the larger of the middle two."""
    return float(np.sort(values)[len(values) // 2])


def distinct_mics(spectrum: Complex | Real, energy: Real) -> list[int]:
    """The channels that are neither silent nor equal to an earlier one; all of them in total silence."""
    kept: list[int] = []
    for mic in np.flatnonzero(energy > DEAD * energy.max()):
        twins = (other for other in kept if abs(energy[other] - energy[mic]) <= 1e-9 * energy[mic])
        if not any(np.array_equal(spectrum[other], spectrum[mic]) for other in twins):
            kept.append(int(mic))
    return kept or list(range(len(spectrum)))


def working_mics(spectrum: Complex, energy: Real, model: Model) -> list[int]:
    """`distinct_mics` of (mic, freq, frame), less those far fainter than the model says, and less scaled copies.

    It judges by a few bins, crowded towards the low end where speech is, but clear of an offset at 0 Hz.
    """
    mics, last = distinct_mics(spectrum, energy), spectrum.shape[1] - 1
    bins = np.unique(np.geomspace(max(last / 64, 1), max(0.9 * last, 1), PROBED_BINS).astype(int).clip(max=last))
    observed = psd_matrix(spectrum[:, bins][mics]).real
    power, noise, late = (
        np.einsum("kmm->km", matrix).real for matrix in (observed, model.noise[bins], model.coherence[bins])
    )
    noise = noise[:, mics]
    # A channel is not faint if either its steering or its diagonal of Γ allows for that.
    gains = [part[:, mics].sum(axis=0) for part in (np.abs(model.steering[bins]) ** 2, late)]
    gain = np.maximum(np.minimum(*(part / max(part.max(), 1e-300) for part in gains)), DEAD)
    sound = (power - noise).sum(axis=0)
    alive = power.sum(axis=0) >= FAINT * np.minimum(_typical(sound), gain * _typical(sound / gain))

    weights = 1 / np.maximum(power.sum(axis=1), 1e-300)  # so that the coherent low bins do not decide alone
    weights[power.sum(axis=1) == 0] = 0
    gram, noise = np.tensordot(weights, observed, 1), weights @ noise
    own = gram.diagonal()
    scale = gram / np.maximum(own, 1e-300)  # of the column's channel, to best match the row's
    left = own[:, None] - scale * gram
    # Microphones that face a strong source alike differ by some of their noise; a copy shares all of it.
    copies = left < np.clip(0.01 * (noise[:, None] + scale**2 * noise), DEAD * own[:, None], COPY * own[:, None])
    kept: list[int] = []
    for index in np.flatnonzero(alive):
        if not copies[index, kept].any():
            kept.append(int(index))
    return [mics[index] for index in kept]
