import numpy as np
import pystoi
import pytest
from hypothesis import given
from hypothesis import strategies as st

import revcomp
from revcomp.lab import measures
from revcomp.lab.corpus import embedded_speech

RATE = 16000
SPEECH = embedded_speech()[0].signal[:32000]
NOISE = SPEECH.std() * np.random.default_rng(0).standard_normal(len(SPEECH))


@pytest.mark.parametrize("rate", [8000, 10000, 16000])
def test_stoi_and_estoi_are_pystois_though_they_share_their_resampling(rate):
    for degraded in (SPEECH + NOISE, SPEECH + 0.1 * NOISE):
        expected = {name: pystoi.stoi(SPEECH, degraded, rate, extended=name == "estoi") for name in ("stoi", "estoi")}
        assert revcomp.score(degraded, rate, reference=SPEECH, names=expected) == pytest.approx(expected, abs=1e-12)


def test_estoi_of_digital_silence_repeats_and_scores_nothing():
    gated = SPEECH * (np.arange(len(SPEECH)) < 16000)
    assert 0.3 < measures.estoi(SPEECH, gated, RATE) == measures.estoi(SPEECH, gated, RATE) < 0.7


@given(st.floats(-40, 60), st.sampled_from([1e-4, -1, 3e4]))
def test_si_sdr_is_the_ratio_of_the_speech_to_what_is_orthogonal_to_it(ratio_db, gain):
    orthogonal = NOISE - (NOISE @ SPEECH) / (SPEECH @ SPEECH) * SPEECH
    degraded = SPEECH + orthogonal * np.linalg.norm(SPEECH) / np.linalg.norm(orthogonal) * 10 ** (-ratio_db / 20)
    assert measures.si_sdr(SPEECH, gain * degraded, RATE) == pytest.approx(ratio_db, abs=1e-6)


@pytest.mark.parametrize("delay", [0, 1, 2, 140])
def test_a_delayed_copy_has_the_highest_si_sdr(delay):
    assert revcomp.score(np.pad(SPEECH, (delay, 0)), RATE, reference=SPEECH, names="si_sdr") == {"si_sdr": 100}
