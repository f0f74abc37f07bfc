"""The REVERB challenge's cepstral distance and frequency-weighted segmental SNR (Kinoshita et al., 2016)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import rfft

from ...algorithms.arrays import Real
from .signals import Unmeasurable, as_pair, frames, hann, once_per_reference, reverb_framing

CEPSTRAL_ORDER = 24
MAX_DISTANCE_DB = 10.0
POWER_FLOOR = 1e-10  # relative to the signal's largest bin
MEL_BANDS = 23
SNR_LIMITS_DB = (-10.0, 35.0)

_BLOCK_FRAMES = 64  # small enough to stay in the processor's cache


def cd(reference: ArrayLike, degraded: ArrayLike, rate: int) -> float:
    """Cepstral distance in dB, from 0 to 10, with each signal's mean cepstrum removed. Lower is better."""
    size, hop = reverb_framing(rate)
    clean, test = as_pair(reference, degraded, rate, size + hop)  # one frame would equal its own mean
    difference = _reference_cepstra(clean, rate) - _cepstra(test, rate)
    difference -= difference.mean(axis=0)
    distance = 10 / np.log(10) * np.sqrt(2 * np.sum(difference**2, axis=1) - difference[:, 0] ** 2)
    return float(np.minimum(distance, MAX_DISTANCE_DB).mean())


def fwsegsnr(reference: ArrayLike, degraded: ArrayLike, rate: int) -> float:
    """Frequency-weighted segmental SNR in dB, from -10 to 35, between signals of equal energy. Higher is better.

    The original is undefined where the reference is digitally silent; we leave those frames out.
    """
    size, hop = reverb_framing(rate)
    triangles = _mel_triangles(_fft_size(size), rate)
    clean, test = (
        np.concatenate([np.sqrt(power) @ triangles for power in _power_spectra(signal, size, hop)])
        / np.linalg.norm(signal)
        for signal in as_pair(reference, degraded, rate, size)
    )
    sounding = clean.all(axis=1)
    if not sounding.any():
        raise Unmeasurable("the reference signal is silent in every frame")
    clean, test = clean[sounding], test[sounding]
    with np.errstate(divide="ignore"):  # a band without error has an infinite SNR, which the limit catches
        snr_db = 20 * np.log10(clean / np.abs(clean - test))
    return float(np.clip(np.average(snr_db, axis=1, weights=clean**0.2), *SNR_LIMITS_DB).mean())


def _fft_size(size: int) -> int:
    return 1 << (size - 1).bit_length()


def _power_spectra(signal: Real, size: int, hop: int) -> Iterator[Real]:
    """Successive (frame, freq) blocks of the power spectrogram."""
    framed, window = frames(signal, size, hop), hann(size)
    for start in range(0, len(framed), _BLOCK_FRAMES):
        spectrum = rfft(framed[start : start + _BLOCK_FRAMES] * window, _fft_size(size))
        yield spectrum.real**2 + spectrum.imag**2


def _cepstra(signal: Real, rate: int) -> Real:
    """The real cepstrum, (frame, quefrency). So few coefficients are cheaper by a matrix than by an inverse FFT."""
    size, hop = reverb_framing(rate)
    fft_size = _fft_size(size)
    inverse = np.cos(2 * np.pi / fft_size * np.outer(np.arange(fft_size // 2 + 1), np.arange(CEPSTRAL_ORDER + 1)))
    inverse[[0, -1]] /= 2  # the other bins stand for two, which makes up for taking the logarithm of a square
    blocks = list(_power_spectra(signal, size, hop))
    floor = POWER_FLOOR * max(block.max() for block in blocks)
    if floor == 0:
        raise Unmeasurable("a signal is silent in every frame")
    return np.concatenate([np.log(np.maximum(block, floor)) @ inverse for block in blocks]) / fft_size


_reference_cepstra = once_per_reference(_cepstra)


def _mel_triangles(fft_size: int, rate: int) -> Real:
    """Weights of shape (freq, band): triangles of height one whose corners are evenly spaced in mel."""
    corners = np.geomspace(700, 700 + rate / 2, MEL_BANDS + 2) - 700
    freqs = np.fft.rfftfreq(fft_size, 1 / rate)
    return np.stack([np.interp(freqs, corners[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)], axis=1)
