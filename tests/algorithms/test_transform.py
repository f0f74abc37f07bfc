import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import revcomp
from revcomp import Stft


def test_frames_are_windowed_dfts_that_end_on_a_hop():
    signal = np.random.default_rng(0).standard_normal((2, 3000))
    window = np.sqrt(0.5 - 0.5 * np.cos(2 * np.pi * np.arange(512) / 512))
    spectrum = revcomp.stft(signal)
    assert spectrum.shape[:2] == (2, 513)
    np.testing.assert_allclose(spectrum[1, :, 4], np.fft.rfft(window * signal[1, 768:1280], 1024), atol=1e-11)


@given(st.integers(4, 200), st.floats(0.05, 0.5), st.integers(0, 100), st.integers(2, 900))
def test_any_settings_reconstruct_any_length(window, share, padding, length):
    config = Stft(8000, window, max(int(window * share), 1), window + padding)
    signal = np.random.default_rng(length).standard_normal((2, length))
    np.testing.assert_allclose(revcomp.istft(revcomp.stft(signal, config), config, length=length), signal, atol=1e-12)


def test_settings_in_seconds_follow_the_rate():
    assert Stft.from_seconds() == Stft()
    assert Stft.from_seconds(48000, 0.008) == Stft(48000, 384, 192, 768)


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        (np.zeros((16000, 2)), r"layout \(mic, sample\)"),
        (np.zeros((2, 0)), "too short"),
        ([[0, 1, np.nan]], "nan at sample 2"),
        (np.zeros(9, complex), "real numbers"),
    ],
)
def test_bad_signals_are_named(signal, cause):
    with pytest.raises(ValueError, match=cause):
        revcomp.stft(signal)


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match="at most half the window"):
        Stft(hop=300)
    with pytest.raises(ValueError, match="513 bins"):
        revcomp.istft(np.zeros((257, 4)))
    with pytest.raises(ValueError, match="config must be a revcomp.Stft"):
        revcomp.stft(np.zeros(999), 16000)
    with pytest.raises(ValueError, match="length must be an integer"):
        revcomp.istft(np.zeros((513, 4)), length=99.0)
    with pytest.raises(ValueError, match=r"layout \(mic, freq, frame\)"):
        revcomp.psd_matrix(np.zeros((513, 4)))


def test_what_would_exhaust_memory_is_refused():
    with pytest.raises(ValueError, match=r"hop of 1 would take 65\.7 GB, and the limit is 16"):
        revcomp.stft(np.zeros((8, 10**6)), Stft(hop=1))
    with pytest.raises(ValueError, match="fft_size must be at most"):
        Stft.from_seconds(16000, window_s=1e6)
