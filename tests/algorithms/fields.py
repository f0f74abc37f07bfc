"""Small spectra drawn from the model of Eq. (1), for the tests of the estimators and the Wiener filter."""

from typing import NamedTuple

import numpy as np

import revcomp

SMALL = revcomp.Stft(rate=2000, window=64, hop=32, fft_size=64)  # the paper's hop of 16 ms with only 33 bins


class Field(NamedTuple):
    spectrum: np.ndarray
    model: revcomp.Model
    direct: np.ndarray


def gaussian(rng, *shape):
    return rng.standard_normal((*shape, 2)) @ [1, 1j] / np.sqrt(2)


def draw(rng, matrices, frames):
    """(mic, freq, frame) with the given PSD matrices."""
    values, vectors = np.linalg.eigh(matrices)
    return ((vectors * np.sqrt(np.abs(values))[:, None]) @ gaussian(rng, *values.shape, frames)).swapaxes(0, 1)


def field(mics=4, frames=53, *, seed=0, phi_x=2.0, phi_d=1.0, phi_v=0.1, general=False, radius_m=0.4):
    """A plane wave in a diffuse field; or, if `general`, any steering, a complex Γ, correlated noise, varying PSDs."""
    rng = np.random.default_rng(seed)
    positions, bins = revcomp.circular_array(mics, radius_m), len(SMALL.freqs)
    steering = revcomp.plane_wave(positions, SMALL.freqs, 30)
    coherence = revcomp.diffuse_coherence(positions, SMALL.freqs)
    noise = phi_v * np.tile(np.eye(mics), (bins, 1, 1))
    if general:
        steering = steering * rng.uniform(0.3, 2, steering.shape)
        coherence = 3 * revcomp.psd_matrix(gaussian(rng, mics, bins, 2 * mics))
        noise = phi_v * revcomp.psd_matrix(gaussian(rng, mics, bins, 2 * mics))
        phi_x, phi_d = (phi * 10 ** rng.uniform(-3, 1, (bins, frames // 9 + 1)) for phi in (phi_x, phi_d))
        phi_x, phi_d = (phi.repeat(9, axis=1)[:, :frames] for phi in (phi_x, phi_d))
    direct = steering.T[:, :, None] * np.sqrt(phi_x) * gaussian(rng, bins, frames)
    spectrum = direct + np.sqrt(phi_d) * draw(rng, coherence, frames) + draw(rng, noise, frames)
    return Field(spectrum, revcomp.Model(steering, coherence, noise, t60=0.15, drr_db=3.0, stft=SMALL), direct)
