"""The Wiener filter with speech_psd="cepstral"."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from revcomp import Model, OnlineMwf, Stft, estimate, istft, mwf, mwf_components, stft
from revcomp.lab import corpus, measures, rooms, scenes
from revcomp.lab.audio import resample
from tests.algorithms.fields import SMALL, field

CEPSTRAL = {"speech_psd": "cepstral"}
both_backends = pytest.mark.parametrize("backend", ["numba", "numpy"])


def in_white_noise(speech, config, level=0.02):
    """One microphone: its spectrum, a φd of zero, and its model."""
    noisy = speech + level * np.random.default_rng(0).standard_normal(len(speech))
    spectrum, ones = stft(noisy[None], config), np.ones((len(config.freqs), 1, 1))
    model = Model(ones[:, 0], ones, ones * level**2 * config.window / 2, stft=config)
    return spectrum, np.zeros(spectrum.shape[1:]), model


@cache
def voice(rate=16000):
    return corpus.embedded_speech(rate)[0].signal[: round(1.2 * rate)]


@settings(max_examples=15)
@given(
    rate=st.sampled_from([8000, 16000, 44100]),
    window_s=st.sampled_from([0.002, 0.008, 0.032, 0.05]),
    overlap=st.sampled_from([2, 3]),
    padding=st.sampled_from([0, 1, 300]),
)
def test_both_backends_agree_for_any_transform(rate, window_s, overlap, padding):
    window = round(window_s * rate)
    config = Stft(rate, window, window // overlap, window + padding)
    inputs = in_white_noise(voice(rate)[rate // 4 :][: 70 * config.hop], config)
    assert_allclose(mwf(*inputs, **CEPSTRAL), mwf(*inputs, **CEPSTRAL, backend="numpy"), rtol=1e-7, atol=1e-10)


@both_backends
@settings(max_examples=6)
@given(cuts=st.lists(st.integers(0, 70), max_size=8).map(sorted))
def test_any_cut_gives_the_batch_result(backend, cuts):
    spectrum, _, model = in_white_noise(voice(2000), SMALL)
    model = replace(model, t60=0.3, drr_db=5.0)
    online = OnlineMwf("lrsv", model, backend=backend, **CEPSTRAL)
    output = np.hstack([online.process(part) for part in np.split(spectrum, cuts, axis=2)])
    assert_allclose(output, mwf(spectrum, estimate("lrsv", spectrum, model), model, **CEPSTRAL), rtol=1e-7, atol=1e-10)


def test_components_pass_through_the_same_filter_and_the_floor_holds():
    spectrum, model, direct = field(general=True)
    psd = estimate("psd_ls", spectrum, model)
    output, parts = mwf_components(spectrum, psd, model, [direct, spectrum - direct], gain_floor=0.3, **CEPSTRAL)
    assert_allclose(sum(parts), output, atol=1e-9)
    assert_allclose(output, mwf(spectrum, psd, model, gain_floor=0.3, **CEPSTRAL))
    gain = abs(output / mwf(spectrum, psd, model, gain_floor=1))
    assert gain.min() == pytest.approx(0.3) and 0.5 < gain.max() <= 1


@both_backends
@pytest.mark.parametrize("level", [1e-4, 3e4])
def test_is_independent_of_level_even_around_silence(level, backend):
    spectrum, model, _ = field(general=True)
    spectrum[:, :, :9] = spectrum[:, :, 30:35] = 0
    psd, options = estimate("psd_ls", spectrum, model), {"backend": backend, **CEPSTRAL}
    scaled = mwf(level * spectrum, level**2 * psd, replace(model, noise=level**2 * model.noise), **options)
    assert_allclose(scaled / level, mwf(spectrum, psd, model, **options), rtol=1e-6, atol=1e-9, equal_nan=False)


@both_backends
@pytest.mark.filterwarnings("error")
def test_speech_without_interference_passes_straight_after_silence(backend):
    spectrum, psd, model = in_white_noise(np.r_[np.zeros(4000), voice()[4000:12000]], Stft(), level=0)
    output = mwf(spectrum, psd, model, backend=backend, **CEPSTRAL)
    assert not output[:, :15].any()
    assert_allclose(output, spectrum[0], rtol=0.01)


def test_the_harmonics_of_a_new_pitch_pass_at_once_and_the_gaps_do_not():
    time = np.arange(8000) / 16000
    tone = 0.01 * np.cos(2 * np.pi * 250 * np.arange(1, 13)[:, None] * time).sum(axis=0) * (time > 0.3)
    spectrum, psd, model = in_white_noise(tone, Stft())
    gain = abs(mwf(spectrum, psd, model, **CEPSTRAL) / spectrum[0])[:, 21]
    assert np.median(gain[16:193:16]) > 0.7 and np.median(gain[24:193:16]) < 0.2


@pytest.mark.parametrize(("rate", "hop_s", "tolerance"), [(48000, 0.016, 0.01), (16000, 0.004, 0.03)])
def test_the_output_is_much_the_same_at_another_rate_or_hop(rate, hop_s, tolerance):
    noisy = istft(in_white_noise(voice(), Stft())[0][0], length=len(voice()))
    outputs = []
    for config in (Stft(), Stft.from_seconds(rate, 0.032, hop_s)):
        signal = resample(noisy, 16000, config.rate)
        _, psd, model = in_white_noise(signal, config, level=0.02 * np.sqrt(config.rate / 16000))
        output = istft(mwf(stft(signal[None], config), psd, model, **CEPSTRAL), config, length=len(signal))
        outputs.append(resample(output, config.rate, 16000))
    assert np.linalg.norm(outputs[1] - outputs[0]) < tolerance * np.linalg.norm(outputs[0])


@pytest.mark.skipif(not measures.pesq_available(), reason="needs the pesq extra")
def test_it_raises_pesq_over_the_papers_filter_at_about_the_same_stoi():
    speech = corpus.embedded_speech()[0].signal[:48000]
    scene = scenes.speech_scene(rooms.simulated_room(0.3, 1.0), speech, rng=np.random.default_rng(0))
    psd = estimate("psd_ls", scene.spectrum, scene.model)
    outputs = (istft(mwf(scene.spectrum, psd, scene.model, **options), length=48000) for options in ({}, CEPSTRAL))
    paper, ours = (measures.quality(scene.direct[0], output, 16000, ["pesq", "stoi"]) for output in outputs)
    assert ours["pesq"] > paper["pesq"] + 0.03 and ours["stoi"] > paper["stoi"] - 0.01


def test_wrong_options():
    spectrum, model, _ = field()
    with pytest.raises(ValueError, match="speech_psd must be 'decision-directed' or 'cepstral', got 'cepstrum'"):
        mwf(spectrum, np.ones((33, 53)), model, speech_psd="cepstrum")
    with pytest.raises(ValueError, match="prior_weight belongs to the decision-directed"):
        OnlineMwf("psd_ls", model, prior_weight=0.5, **CEPSTRAL)
