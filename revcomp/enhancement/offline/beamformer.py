"""The MVDR beamformer of Braun et al. (2018), Eq. (8), steered at whoever is speaking.

`mwf` has the same beamformer for one fixed talker. It would have to run once for each position, at one and a half times
the cost each, and it does not tell the reverberation in its output from the noise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Complex
from .spectra import Power, Spectra
from .talkers import Talkers


@dataclass(frozen=True)
class Beam:
    """The beamformer's output, and what a post-filter may know about it. All but `mics` are (freq, frame).

    Attributes
    ----------
    reverberation, noise : the PSDs that the model expects in the output
    summed, removed : delay-and-sum beams of what WPE left, and of what it removed
    power, observed_power : after and before WPE, as means over the microphones
    """

    output: Spectra
    reverberation: Power
    noise: Power
    summed: Spectra
    removed: Spectra
    power: Power
    observed_power: Power
    mics: int


def mvdr(
    spectra: Spectra, talkers: Talkers, coherence: Complex, noise: Complex, late: Power
) -> tuple[Spectra, Power, Power]:
    """Beamform (freq, mic, frame) against φd Γ + Φv, with φd = `late` (freq, frame) and a positive definite Φv.

    Returns the output and the PSDs of the reverberation and of the noise left in it, all (freq, frame). In a basis
    where Φv is the identity and Γ is diagonal, no frame needs a matrix inverse.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    spread, vectors = np.linalg.eigh(whitening @ coherence @ whitening.conj().swapaxes(1, 2))
    basis = vectors.conj().swapaxes(1, 2) @ whitening
    steering = basis @ talkers.steering.transpose(1, 2, 0)
    turns = np.flatnonzero(np.diff(talkers.active, prepend=-1, append=-1))
    steering = steering[:, :, talkers.active[turns[:-1]]].astype(np.complex64, order="C")
    basis, spread, late = basis.astype(np.complex64), np.maximum(spread, 0).astype(np.float32), late.astype(np.float32)
    sums = np.zeros((len(late), 5, late.shape[1]), np.float32)
    for k in range(len(spectra)):
        _diagonal_mvdr(basis[k] @ spectra[k], steering[k], turns, spread[k], late[k], sums[k])
    real, imag, response, noise_gain, late_gain = sums.swapaxes(0, 1)
    output = np.empty(late.shape, np.complex64)
    output.real, output.imag = real / response, imag / response
    return output, late_gain / response / response, noise_gain / response / response


def fixed_mvdr(spectra: Spectra, talkers: Talkers, interference: Complex) -> Spectra:
    """(freq, frame) output of the beamformer against an `interference` (freq, mic, mic) that does not change."""
    return _steered(
        spectra, talkers, np.linalg.solve(interference, talkers.steering.transpose(1, 2, 0)).astype(complex)
    )


def delay_and_sum(spectra: Spectra, talkers: Talkers) -> Spectra:
    """(freq, frame) output of the beamformer against noise that is the same, and independent, at each microphone."""
    return _steered(spectra, talkers, talkers.steering.transpose(1, 2, 0))


def _steered(spectra: Spectra, talkers: Talkers, weights: Complex) -> Spectra:
    """Apply `weights` (freq, mic, position), scaled to pass each talker unchanged."""
    weights = weights / np.sum(talkers.steering.transpose(1, 2, 0).conj() * weights, axis=1, keepdims=True)
    beams = weights.conj().swapaxes(1, 2).astype(np.complex64) @ spectra
    return beams[:, 0] if beams.shape[1] == 1 else beams[:, talkers.active, np.arange(spectra.shape[2])].copy()


@kernel(fastmath=True, error_model="numpy")
def _diagonal_mvdr(
    spectra: Spectra, steering: Spectra, turns: NDArray[np.int_], spread: Power, late: Power, sums: Power
) -> None:
    """Add up one bin's `sums` (5, frame) over the microphones, before the weights are scaled to pass the talker.

    `steering` is (mic, turn), and a turn lasts from one frame in `turns` to the next.
    """
    for turn in range(len(turns) - 1):
        start, stop = np.uint64(turns[turn]), np.uint64(turns[turn + 1])  # unsigned, or the loop would not vectorise
        for m in range(len(spectra)):
            a, gamma = steering[m, turn].conjugate(), spread[m]
            for n in range(start, stop):
                inverse = np.float32(1) / (late[n] * gamma + np.float32(1))
                share = (a.real * a.real + a.imag * a.imag) * inverse
                term = a * spectra[m, n]
                sums[0, n] += term.real * inverse
                sums[1, n] += term.imag * inverse
                sums[2, n] += share
                sums[3, n] += share * inverse
                sums[4, n] += share * inverse * gamma * late[n]
