import numpy as np
import scipy.signal
from numpy.testing import assert_array_equal

from revcomp.lab.benchmark.rivals import nara_wpe


def test_nara_wpe_removes_echoes_in_place_and_copes_with_copied_and_dead_channels():
    rng = np.random.default_rng(0)
    dry = rng.standard_normal(30001) * rng.random(30001 // 800 + 1).repeat(800)[:30001] ** 4
    wet = scipy.signal.lfilter([1], np.r_[1, np.zeros(639), -0.7], dry)
    output = nara_wpe([wet, 0 * wet, wet])
    assert np.std(output[0] - dry) < 0.5 * np.std(wet - dry)
    assert_array_equal(output[1:], [0 * wet, output[0]])
