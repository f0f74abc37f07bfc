"""Gaussian noise with a chosen colour and spatial coherence."""

import numpy as np
import scipy.fft

from ..algorithms.arrays import Complex, Real

PINK_CORNER_HZ = 20.0  # flat below, so that infrasound does not take a share that grows with the length


def pink_noise(shape: tuple[int, int], rate: int, rng: np.random.Generator) -> Real:
    """(mic, sample) independent channels whose power falls by 3 dB an octave, at unit mean power."""
    size = scipy.fft.next_fast_len(shape[1], real=True)
    slope = np.maximum(scipy.fft.rfftfreq(size, 1 / rate), PINK_CORNER_HZ) ** -0.5
    white = rng.standard_normal((shape[0], 2 * len(slope))).view(np.complex128)
    noise = scipy.fft.irfft(white * slope, size)[:, : shape[1]]
    return noise / np.sqrt(np.mean(noise**2))


def impose_coherence(noise: Real, coherence: Complex | Real) -> Real:
    """Mix independent channels (mic, sample) so that they have `coherence` (freq, mic, mic), from 0 Hz to Nyquist.

    The mixing matrix is the Hermitian square root of Γ. It is smooth over frequency, so its filters are short and the
    coherence holds between the bins too. The convolution is circular, which keeps the ends stationary.
    """
    values, vectors = np.linalg.eigh(coherence)
    root = (vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.conj().swapaxes(1, 2)
    filters = scipy.fft.fftshift(scipy.fft.irfft(root, axis=0), axes=0)  # (tap, mic, mic)
    taps = len(filters)
    size = 4 * taps
    wrapped = np.pad(noise, ((0, 0), (taps, size)), mode="wrap")
    blocks = np.lib.stride_tricks.sliding_window_view(wrapped, size, axis=1)[:, :: size - taps]  # overlap-save
    mixed = scipy.fft.rfft(filters, size, axis=0) @ scipy.fft.rfft(blocks).transpose(2, 0, 1)  # (freq, mic, block)
    return scipy.fft.irfft(mixed.transpose(1, 2, 0))[..., taps:].reshape(len(noise), -1)[:, : noise.shape[1]]
