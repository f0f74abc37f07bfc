"""The live chain's fast parts against their literal forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from revcomp.enhancement.live import StreamSettings
from revcomp.enhancement.live.windows import windows_for
from revcomp.enhancement.live.wpe import OnlineWpe
from revcomp.enhancement.offline.wpe import LOADING
from tests.algorithms.fields import gaussian


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
@pytest.mark.parametrize("latency_s", [0.008, 0.0123, 0.016, 0.02, 0.064])
def test_the_windows_add_up_to_one(rate, latency_s):
    windows = windows_for(rate, latency_s)
    both = windows.analysis[-len(windows.synthesis) :] * windows.synthesis
    assert_allclose(np.bincount(np.arange(len(both)) % windows.config.hop, both), 1)


def test_wpe_solves_the_faded_normal_equations():
    rng, config, settings = np.random.default_rng(0), windows_for(8000, 0.016).config, StreamSettings()
    mics, k, turns, lags = 2, 32, 80, 3 + 2 * np.arange(12)  # bin 32 is 1 kHz, and has its turn in frames 32, 112, ...
    spectra, variance = gaussian(rng, 200, mics, 129).astype(np.complex64), rng.uniform(0.5, 2, (200, 129))
    wpe = OnlineWpe(mics, config, settings)
    for spectrum, power in zip(spectra, variance, strict=True):
        predicted = wpe.predict(spectrum)
        wpe.learn(power)

    y = np.vstack([spectra[..., k], np.zeros((lags[-1], mics))])  # negative frames are zero
    covariance = cross = 0
    for n in range(k + 2 * turns + 1):
        p = y[n - lags].ravel()
        weight = (
            0.5 / variance[n, k] * np.exp(-settings.round_s / settings.wpe_memory_s * ((k + 2 * turns - n) // turns))
        )
        covariance, cross = covariance + weight * np.outer(p, p.conj()), cross + weight * np.outer(p, y[n].conj())
    ridge = settings.ridge * (mics + 1) * np.repeat(settings.ridge_growth ** np.arange(len(lags)), mics)
    filters = np.linalg.solve(covariance + np.diag(ridge + LOADING * np.diag(covariance)), cross)
    assert_allclose(predicted[:, k], filters.conj().T @ y[199 - lags].ravel(), rtol=1e-3)
