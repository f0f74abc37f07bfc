import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from revcomp.lab import corpus
from revcomp.lab.measures import colouration
from revcomp.lab.noise import pink_noise

NOISE = pink_noise((1, 32000), 16000, np.random.default_rng(0))[0]


@given(st.floats(-4, 4), st.floats(-80, 80))
def test_a_tilt_gives_the_deviation_of_its_gains_at_any_level(db_an_octave, gain_db):
    octaves = np.log2(np.maximum(fft.rfftfreq(len(NOISE), 1 / 16000), 20) / 1000)
    tilted = fft.irfft(fft.rfft(NOISE) * 10 ** ((db_an_octave * octaves + gain_db) / 20))
    expected = np.std(db_an_octave * np.arange(19) / 3)
    assert colouration(NOISE, tilted, 16000) == pytest.approx(expected, rel=0.03, abs=1e-6)


def test_noise_is_not_taken_for_colouration():
    speech = corpus.embedded_speech()[1].signal[: len(NOISE)]
    assert colouration(speech, speech + 0.1 * speech.std() * NOISE, 16000) < 0.5
