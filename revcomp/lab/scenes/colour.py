"""Random filters, which make a small set of recordings sound like many."""

import numpy as np
import scipy.fft

from ...algorithms.arrays import Real

RATE = 16000
FREQS = np.linspace(0, RATE / 2, 257)


def random_colour(rng: np.random.Generator, spread_db: float) -> Real:
    """(freq,) a smooth gain with that standard deviation."""
    return 10 ** (np.interp(np.sqrt(FREQS), np.linspace(0, 90, 7), rng.normal(0, spread_db, 7)) / 20)


def filtered(signal: Real, gain: Real) -> Real:
    """(..., sample) through a zero-phase filter with that gain at FREQS."""
    size = scipy.fft.next_fast_len(signal.shape[-1] + 512, real=True)
    fine = np.interp(scipy.fft.rfftfreq(size, 1 / RATE), FREQS, gain).astype(np.float32)
    return scipy.fft.irfft(scipy.fft.rfft(signal.astype(np.float32), size) * fine, size)[..., : signal.shape[-1]]
