"""The learnt post-filter: its arithmetic, and what it adds to the Wiener gain."""

import os

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

import revcomp
from revcomp.enhancement.live import learnt as live
from revcomp.enhancement.live import stream
from revcomp.enhancement.offline import learnt, network
from revcomp.enhancement.offline.beamformer import Beam
from revcomp.enhancement.offline.spectra import transform_for
from revcomp.lab import corpus, measures, rooms
from revcomp.lab.audio import resample
from revcomp.lab.experiments import voices
from tests.enhancement.test_blind import RATE, scene


def literal_layer(name, x, width, *, bands=0, frames=0, relu=False):
    weights = learnt.load_weights(learnt.WEIGHTS)
    taps, y = weights[name], np.zeros((*x.shape[:2], width))
    for frame, band in np.ndindex(x.shape[:2]):
        y[frame, band] = weights[f"{name}.bias"][band]
        for step, tap in enumerate(taps, -(len(taps) // 2)):
            if 0 <= frame + step * frames < x.shape[0] and 0 <= band + step * bands < x.shape[1]:
                y[frame, band] += x[frame + step * frames, band + step * bands] @ tap
    return np.maximum(y, 0) if relu else y


@pytest.mark.parametrize("frames", [1, 5, 40])
def test_the_network_equals_its_literal_form(frames):
    features = np.random.default_rng(0).normal(0, 0.5, (frames, network.BINS, learnt.FEATURES)).astype(np.float32)
    slow = network.network(features, learnt.OUTPUTS, literal_layer)
    assert_allclose(
        network.evaluate(features, learnt.OUTPUTS, learnt.load_weights(learnt.WEIGHTS)), slow, rtol=1e-3, atol=1e-3
    )


def test_the_weights_are_small():
    assert os.path.getsize(learnt.WEIGHTS) + os.path.getsize(live.WEIGHTS) < 1e6


def test_the_neighbours_of_a_steady_tone_and_of_a_click_are_multiples_of_the_beam():
    config, time = transform_for(RATE), np.arange(RATE)
    tone, click = np.cos(2 * np.pi * 41.2 * time / config.window), 1.0 * (time == 20 * config.hop + 50)
    for sound, rows, angle in ((tone, [3, 4], np.pi * 0.2), (click, [5, 6], 2 * np.pi * 50 / config.window)):
        output = revcomp.stft(sound, config).astype(np.complex64)
        beam = Beam(output, None, None, output, 0 * output, None, None, 1)
        parts = learnt.candidates(beam, *learnt.neighbouring_frames(output[: network.BINS]))[:, 41, 20]
        assert_allclose(parts[rows] / parts[0], [np.cos(angle), np.sin(angle)], atol=0.01)


@pytest.mark.parametrize("method", ["auto", "stream"])
def test_a_higher_limit_removes_the_mix_back(method):
    """The last second holds only noise."""
    signal = np.concatenate([scene(1).signal[0], scene(1).noise[0, : 2 * RATE]])
    default, listener = (revcomp.enhance(signal, RATE, method, max_suppression_db=limit) for limit in (40, 60))
    noise = signal[-RATE:].std()
    assert 0.08 * noise < default[-RATE:].std() < 0.6 * noise
    assert listener[-RATE:].std() < 0.35 * default[-RATE:].std()


@pytest.mark.parametrize("system", [revcomp.enhance, stream])
def test_a_held_vowel_keeps_its_level_beside_speech(system):
    room, vowel = rooms.simulated_room(0.3, 1.0, np.zeros((1, 3))), voices.synthetic_vowel(3.0, pitch_hz=330)
    speech = corpus.embedded_speech()[0].signal
    recording = voices.between_speech(room, speech, vowel.signal, np.random.default_rng(0))
    assert abs(recording.level_difference_db(system(recording.signal, RATE))) < 3


def test_it_also_works_without_wpe():
    direct, settings = scene(1).direct[0], revcomp.Settings(wpe=False)
    ours, classic = (revcomp.enhance(scene(1).signal, RATE, name, settings=settings) for name in ("auto", "classic"))
    assert measures.stoi(direct, ours, RATE) > measures.stoi(direct, classic, RATE) + 0.01


@pytest.mark.parametrize(("mics", "rate"), [(1, 8000), (1, 16000), (2, 44100), (8, 16000)])
def test_it_comes_nearer_to_the_direct_sound_than_the_wiener_gain(mics, rate):
    signal, direct = resample(scene(mics).signal, RATE, rate), resample(scene(mics).direct[0], RATE, rate)
    ours, classic = (measures.stoi(direct, revcomp.enhance(signal, rate, name), rate) for name in ("auto", "classic"))
    assert ours > classic + 0.003


def test_key_clicks_stand_out_less_than_before():
    signal = np.concatenate([scene(1).signal[0], scene(1).noise[0, : 2 * RATE]])
    click = 0.1 * np.random.default_rng(0).standard_normal(400) * np.exp(-np.arange(400) / 80)
    starts = np.arange(2000, len(signal) - 400, 5000)
    signal[starts[:, None] + np.arange(400)] += click
    before, classic, ours = (
        sound[-RATE:].std() / sound.std()  # the last second holds no speech
        for sound in (signal, revcomp.enhance(signal, RATE, "classic"), revcomp.enhance(signal, RATE))
    )
    assert ours < min(before, classic) / 2


@pytest.mark.parametrize("seconds", [1, 2, 5])
def test_dry_speech_comes_back_nearly_as_it_was(seconds):
    for voice in corpus.embedded_speech():
        speech = voice.signal[RATE // 2 :][: seconds * RATE]
        assert (revcomp.enhance(speech, RATE) - speech).std() < 0.1 * speech.std()


def test_what_lies_above_the_network_is_kept_and_cleaned():
    """The voice's octave from 4 kHz up is repeated 8 kHz higher."""

    def above(hertz, sound):
        return scipy.signal.sosfilt(scipy.signal.butter(8, hertz, "high", fs=48000, output="sos"), sound)

    sounds = resample(np.vstack([scene(1).signal, scene(1).direct]), RATE, 48000)
    signal, direct = sounds + above(10000, above(4000, sounds) * np.cos(np.pi / 3 * np.arange(sounds.shape[1])))
    before, after, direct = above(10000, [signal, revcomp.enhance(signal, 48000), direct])
    assert after.std() > 0.7 * direct.std()
    assert np.corrcoef(after, direct)[0, 1] > np.corrcoef(before, direct)[0, 1] + 0.05
