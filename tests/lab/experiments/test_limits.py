from functools import cache

import numpy as np
import pytest
import scipy.fft

from revcomp import circular_array, istft, mwf, stft
from revcomp.lab.experiments import limits
from revcomp.lab.scenes import stationary_scene


@cache
def scene():
    return stationary_scene(circular_array(4), ddr_db=-5, rsnr_db=20, duration_s=1, rng=np.random.default_rng(0))


def test_bass_sees_a_shelf_but_neither_the_level_nor_added_noise():
    desired, noise = np.random.default_rng(0).standard_normal((2, 160000))
    shelved = scipy.fft.irfft(scipy.fft.rfft(desired) * np.where(np.arange(80001) < 3000, 0.5, 1))
    assert limits.bass_db(desired, 7 * shelved, 16000) == pytest.approx(-6.02, abs=0.01)
    assert limits.bass_db(desired, shelved + 0.5 * noise, 16000) == pytest.approx(-6.02, abs=0.5)


def test_the_oracles_change_the_gain_only_and_the_true_speech_psd_lowers_the_error():
    y, psd, model = scene().spectrum, scene().oracle, scene().model
    outputs, beam = limits.with_post_filter_oracles(scene(), psd), mwf(y, psd, model, gain_floor=1)
    for output in outputs.values():
        gain = output / beam
        assert np.allclose(gain.imag, 0) and gain.real.min() > 0.0999 and gain.real.max() <= 1 + 1e-9
    outputs["paper"] = mwf(y, psd, model)
    error = {name: np.linalg.norm(istft(each, length=16000) - scene().direct[0]) for name, each in outputs.items()}
    assert error["oracle φx"] < error["oracle φx, smoothed in time"] < error["paper"]


def test_a_perfect_output_has_perfect_scores_and_a_silent_one_has_none():
    perfect = limits.output_scores(scene(), stft(scene().direct[0]), ["stoi", "colouration", "bass_db"])
    assert perfect == pytest.approx({"stoi": 1, "colouration": 0, "bass_db": 0}, abs=1e-6)
    assert np.isnan(limits.output_scores(scene(), 0 * scene().spectrum[0], ["pesq"])["pesq"])
