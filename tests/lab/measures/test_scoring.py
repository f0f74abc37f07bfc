import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

import revcomp
from revcomp.lab.audio import read_audio, resample
from revcomp.lab.corpus import embedded_speech, fetch
from revcomp.lab.measures import alignment
from revcomp.lab.measures.alignment import find_delay

RATE = 16000
SPEECH, OTHER = (utterance.signal[:48000] for utterance in embedded_speech()[:2])


def delayed(signal, delay):
    return np.pad(signal, (max(delay, 0), 0))[max(-delay, 0) :]


@given(st.integers(-20000, 40000).filter(lambda delay: abs(delay) > alignment.TOLERANCE), st.sampled_from([-0.01, 300]))
def test_the_delay_of_a_copy_is_found_at_any_level_and_polarity(delay, gain):
    assert find_delay(SPEECH, gain * delayed(SPEECH, delay), RATE) == delay


@pytest.mark.parametrize(("reflection", "delay"), [(0.9, 0), (1.2, 0), (1.8, 0), (0.9, 140), (1.2, 140)])
def test_the_direct_sound_wins_over_a_strong_reflection(reflection, delay):
    response = 0.08 * np.random.default_rng(0).standard_normal(8000) * np.exp(-np.arange(8000) / 1400)
    response[[0, 200]] = 1, reflection
    assert find_delay(SPEECH, delayed(fftconvolve(SPEECH, response), delay), RATE) == delay


def test_aligned_pairs_in_measured_rooms_stay_unshifted(data_dir):
    for path in fetch("reverb"):
        response = read_audio(path)[0][0]
        onset = np.argmax(abs(response) > abs(response).max() / 2)
        onset += np.argmax(abs(response[onset : onset + 8]))
        assert find_delay(SPEECH, fftconvolve(SPEECH, response)[onset:], RATE) == 0, path.name


def test_a_long_signal_is_aligned_where_it_has_speech(monkeypatch):
    monkeypatch.setattr(alignment, "EXCERPT_S", 4.0)
    clean = np.pad(np.tile(SPEECH, 3), (10 * RATE, 0))
    assert find_delay(clean, delayed(clean, 140), RATE) == 140


def test_a_wrong_reference_is_pointed_out():
    assert "right reference" in str(revcomp.score(OTHER, RATE, reference=SPEECH, names=["cd"]).notes)


def test_arrays_are_scored_like_files():
    scores = revcomp.score(delayed(SPEECH, -500), RATE, reference=SPEECH, names=["srmr", "cd"])
    assert list(scores) == ["srmr", "cd"] and scores["cd"] == 0 and not scores.reasons
    assert scores["srmr"] == revcomp.score(delayed(SPEECH, -500), RATE)["srmr"]
    assert "early by 500 samples" in str(scores.notes)


def test_a_channel_is_scored_against_the_same_channel_of_the_reference():
    pair = np.stack([SPEECH, OTHER])
    assert revcomp.score(pair, RATE, reference=pair, channel=1, names="cd") == {"cd": 0}
    assert revcomp.score(pair, RATE, reference=OTHER, channel=1, names="cd") == {"cd": 0}


def test_a_channel_that_only_hisses_is_passed_over():
    pair = np.stack([0.1 + np.random.default_rng(0).integers(-1, 2, len(SPEECH)) / 32768, SPEECH])
    assert revcomp.score(pair, RATE, reference=SPEECH, names="cd") == {"cd": 0}


def test_a_narrow_band_reference_sets_the_band():
    scores = revcomp.score(SPEECH, RATE, reference=resample(SPEECH, RATE, 8000), reference_rate=8000, names="llr")
    assert scores["llr"] == pytest.approx(0, abs=1e-6) and "scored at 8000 Hz" in str(scores.notes)


@pytest.mark.parametrize(
    ("signal", "options", "message"),
    [
        (np.ones((16000, 2)), {}, r"degraded signal must have the layout \(mic, sample\)"),
        (SPEECH, {"reference": [0, np.nan]}, "reference signal holds nan"),
        (SPEECH, {"reference": SPEECH, "reference_rate": 48}, "reference: the rate must be"),
        (SPEECH, {"channel": 1}, "no channel 1"),
        (SPEECH, {"names": ["snr"]}, "unknown measure"),
    ],
)
def test_bad_arguments_are_named(signal, options, message):
    with pytest.raises(ValueError, match=message):
        revcomp.score(signal, RATE, **options)


@pytest.mark.parametrize("distance", [1, 11.025, 16])
def test_the_alignments_peaks_are_scipys(distance):
    values = np.random.default_rng(0).random(1600)
    expected = scipy.signal.find_peaks(values, height=0.7, distance=distance)[0]
    assert sorted(alignment._peaks(values, 0.7, distance)) == list(expected)
