import numpy as np
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal

from revcomp.ranking.systems import baselines
from revcomp.ranking.systems.baselines import nara_wpe


def test_nara_wpe_removes_echoes_in_place_and_copes_with_copied_and_dead_channels():
    rng = np.random.default_rng(0)
    dry = rng.standard_normal(30001) * rng.random(30001 // 800 + 1).repeat(800)[:30001] ** 4
    wet = scipy.signal.lfilter([1], np.r_[1, np.zeros(639), -0.7], dry)
    output = nara_wpe([wet, 0 * wet, wet])
    assert np.std(output[0] - dry) < 0.5 * np.std(wet - dry)
    assert_array_equal(output[1:], [0 * wet, output[0]])


def test_online_wpe_in_bands_equals_that_on_all_bins(monkeypatch):
    signal = np.random.default_rng(0).standard_normal((2, 2000))
    in_bands = baselines.online_wpe(signal, 16000)
    monkeypatch.setattr(baselines, "ONLINE_BANDS", 1)
    assert_allclose(in_bands, baselines.online_wpe(signal, 16000), atol=1e-12)
    assert not np.allclose(in_bands, signal[0], atol=1e-3)
