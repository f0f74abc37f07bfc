"""The MVDR beamformer of Braun et al. (2018), Eq. (8), steered at whoever is speaking.

`mwf` has the same beamformer for one fixed talker. It would have to run once for each place, at one and a half times
the cost each, and it does not tell the reverberation in its output from the noise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._fast.jit import kernel
from ..arrays import Complex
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
    return _diagonal_mvdr(
        spectra,
        basis.astype(np.complex64),
        steering[:, :, talkers.active[turns[:-1]]].astype(np.complex64, order="C"),
        turns,
        np.maximum(spread, 0).astype(np.float32),
        late.astype(np.float32),
    )


def fixed_mvdr(spectra: Spectra, talkers: Talkers, interference: Complex) -> Spectra:
    """(freq, frame) output of the beamformer against an `interference` (freq, mic, mic) that does not change."""
    return _steered(
        spectra, talkers, np.linalg.solve(interference, talkers.steering.transpose(1, 2, 0)).astype(complex)
    )


def delay_and_sum(spectra: Spectra, talkers: Talkers) -> Spectra:
    """(freq, frame) output of the beamformer against noise that is the same, and independent, at each microphone."""
    return _steered(spectra, talkers, talkers.steering.transpose(1, 2, 0))


def _steered(spectra: Spectra, talkers: Talkers, weights: Complex) -> Spectra:
    """Apply `weights` (freq, mic, place), scaled to pass each talker unchanged."""
    weights = weights / np.sum(talkers.steering.transpose(1, 2, 0).conj() * weights, axis=1, keepdims=True)
    beams = weights.conj().swapaxes(1, 2).astype(np.complex64) @ spectra
    return beams[:, 0] if beams.shape[1] == 1 else beams[:, talkers.active, np.arange(spectra.shape[2])].copy()


@kernel(fastmath=True, error_model="numpy")
def _diagonal_mvdr(
    spectra: Spectra, basis: Spectra, steering: Spectra, turns: NDArray[np.int_], spread: Power, late: Power
) -> tuple[Spectra, Power, Power]:
    """`steering` is (freq, mic, turn), and a turn lasts from one frame in `turns` to the next."""
    bins, mics, frames = spectra.shape
    output = np.empty((bins, frames), np.complex64)
    reverberation, noise = np.empty((bins, frames), np.float32), np.empty((bins, frames), np.float32)
    for k in range(bins):
        rotated = basis[k] @ spectra[k]
        for turn in range(len(turns) - 1):
            start, stop = turns[turn], turns[turn + 1]
            psd = late[k, start:stop]
            real, imag, response, noise_gain, late_gain = np.zeros((5, stop - start), np.float32)
            for m in range(mics):
                a, gamma, values = steering[k, m, turn].conjugate(), spread[k, m], rotated[m, start:stop]
                for n in range(stop - start):
                    inverse = np.float32(1) / (psd[n] * gamma + np.float32(1))
                    share = (a.real * a.real + a.imag * a.imag) * inverse
                    term = a * values[n]
                    real[n] += term.real * inverse
                    imag[n] += term.imag * inverse
                    response[n] += share
                    noise_gain[n] += share * inverse
                    late_gain[n] += share * inverse * gamma * psd[n]
            for n in range(stop - start):
                scale = np.float32(1) / response[n]
                output[k, start + n] = complex(real[n] * scale, imag[n] * scale)
                reverberation[k, start + n] = late_gain[n] * scale * scale
                noise[k, start + n] = noise_gain[n] * scale * scale
    return output, reverberation, noise
