"""`--loudness`, against a literal form of ITU-R BS.1770."""

import numpy as np
import pytest
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter, resample_poly

from revcomp.cli import main
from revcomp.lab.audio import read_audio
from revcomp.lab.audio.recordings import Recording
from revcomp.media.enhance_file import enhance_file
from revcomp.media.loudness import Level, measure
from tests.lab.audio.test_audio import encode, snr_db, speech


def lufs(signal):
    """Of mono or stereo at 48 kHz, with the standard's two filters and two gates."""
    shelved = lfilter([1.53512486, -2.69169619, 1.19839281], [1, -1.69065929, 0.73248077], signal)
    weighted = lfilter([1, -2, 1], [1, -1.99004745, 0.99007225], shelved)
    power = sliding_window_view((weighted**2).sum(0), 19200)[::4800].mean(1) * 10**-0.0691
    power = power[power > 1e-7]
    return 10 * np.log10(power[power > power.mean() / 10].mean())


@pytest.fixture
def enhance(tmp_path, capsys):
    def run(signal, suffix, *options):
        soundfile.write(tmp_path / "in.wav", signal.T, 48000, "FLOAT")
        assert main(["enhance", str(tmp_path / "in.wav"), "-o", str(tmp_path / f"out.{suffix}"), *options]) == 0
        return read_audio(tmp_path / f"out.{suffix}")[0], capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("suffix", "scale", "target"),
    [("flac", 1e-4, -30), ("wav", 3e4, -23), *[(suffix, 1, -12) for suffix in ("flac", "mp3", "m4a", "opus")]],
)
def test_the_loudness_is_reached_without_clipping(enhance, suffix, scale, target):
    output, printed = enhance(scale * speech(48000), suffix, "--loudness", str(target))
    assert lufs(output) == pytest.approx(target, abs=0.2)
    assert np.abs(resample_poly(output, 4, 1, axis=1)).max() < 10 ** (-0.9 / 20)
    assert output.shape[1] == 96000 and ("a limiter lowered" in printed) == (target == -12)


def test_a_loudness_out_of_reach_is_reported(enhance):
    clicks = np.tile(np.eye(1, 24000, 9000), 4) + 1e-3 * speech(48000)
    output, printed = enhance(clicks, "flac", "--loudness", "-5", "--max-suppression", "0")
    assert "-5 LUFS could not be reached" in printed and np.abs(output).max() < 0.9


@pytest.mark.parametrize("signal", [np.zeros((1, 48000)), speech(48000)[:, 30000:45000]], ids=["silent", "short"])
def test_what_has_no_loudness_keeps_its_level(enhance, signal):
    output, printed = enhance(signal, "wav", "--loudness", "-16", "--max-suppression", "0")
    np.testing.assert_allclose(output, signal, atol=1e-6)
    assert "the loudness was not set" in printed


def test_the_limiter_adds_no_delay_and_keeps_the_balance():
    signal = speech(16000) * [[2], [0.5]]
    output = np.hstack(list(Level(0, -2).apply(np.array_split(signal, 7, axis=1), 16000, "stereo")))
    assert np.abs(output).max() == pytest.approx(10 ** (-2 / 20), rel=1e-3) and snr_db(output, signal) > 15
    np.testing.assert_allclose(output[0], 4 * output[1])


def test_peaks_that_an_encoder_adds_do_not_clip(enhance):
    output, printed = enhance(np.clip(20 * speech(48000), -1, 1), "m4a", "--max-suppression", "0")
    assert np.abs(output).max() <= 1 and "the encoded peaks would clip" in printed


def test_aac_is_limited_little_more_than_pcm(tmp_path):
    encode(tmp_path / "in.m4a", speech(48000), 48000, "aac", bit_rate=48000)
    pcm, aac = (
        enhance_file(Recording([tmp_path / "in.m4a"]), tmp_path / name, max_suppression_db=0, loudness=-11)
        for name in ("out.wav", "out.m4a")
    )
    assert aac.loudness.lufs == pytest.approx(-11, abs=0.15) and aac.loudness.true_peak_db <= -1
    assert pcm.limiting_db > 3 and aac.limiting_db < pcm.limiting_db + 2


def test_a_peak_between_the_last_samples_is_measured():
    signal = np.zeros((1, 16321))
    signal[0, -2:] = 0.5
    expected = np.abs(resample_poly(np.pad(signal[0], 50), 12, 1)).max()
    assert measure([signal], 16000, "mono").true_peak_db == pytest.approx(20 * np.log10(expected), abs=0.2)
