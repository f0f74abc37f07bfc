"""The output stays within the range of the input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from revcomp.enhancement.limiter import Limiter
from tests.enhancement.test_tracks import RATE, clean, hiss, scene


def limited(output, *allowed):
    limiter, result = Limiter(RATE), np.array(output, float, ndmin=2)
    limiter.allow(np.array([allowed], float))
    limiter.apply(result)
    return result


@given(st.sampled_from([np.int8, np.int16, np.int32]), st.floats(1, 3), st.booleans())
def test_the_output_fits_the_integers_of_the_input(kind, excess, reaches_top):
    least, most = np.iinfo(kind).min, np.iinfo(kind).max
    output = limited(hiss(2, 500, level=excess * most), least, most if reaches_top else 0)
    assert least <= output.min() and output.max() <= most


def test_a_signal_in_range_is_unchanged():
    signal = hiss(2, 500)
    assert_array_equal(limited(signal, np.abs(signal).max()), signal)


def test_it_lowers_all_channels_alike_without_flat_tops_and_recovers():
    tone = np.sin(2 * np.pi * 200 * np.arange(RATE) / RATE) * np.where(np.arange(RATE) < RATE / 2, 1.2, 0.5)
    output = limited([tone, tone / 2], 1)
    assert_allclose(output[1], output[0] / 2)
    assert_allclose(output[0, 400:7000], tone[400:7000] / 1.2, atol=0.04)  # clipping would be wrong by 0.17
    assert_array_equal(output[0, 9000:], tone[9000:])


@pytest.mark.parametrize("options", [{}, {"method": "classic", "keep_channels": True}])
def test_enhance_keeps_clipped_input_in_range(options):
    signal = scene().signal[:, : 3 * RATE]
    output, _ = clean(np.clip(16000 * signal / signal.std(), -32768, 32767).astype(np.int16), **options)
    assert output.min() >= -32768 and output.max() <= 32767 and output.std() > 6000
