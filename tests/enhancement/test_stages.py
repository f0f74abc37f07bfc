"""Each stage of the blind chain earns its place, and each estimate is near the truth."""

from functools import cache

import numpy as np
import pytest

import revcomp
from revcomp.enhancement import Settings
from revcomp.enhancement.offline.beamformer import Beam
from revcomp.enhancement.offline.chain import late_level, survey
from revcomp.enhancement.offline.observation import Observation
from revcomp.enhancement.offline.postfilter import wiener_gain
from revcomp.enhancement.offline.spectra import mean_power, transform_for
from revcomp.lab import corpus
from revcomp.lab.rooms import simulated_room
from revcomp.lab.scenes import speech_scene
from tests.algorithms.fields import gaussian

RATE = 16000


@cache
def scene(t60=0.6, rsnr_db=25):
    room = simulated_room(t60, 1.5, revcomp.circular_array(4), size=(6, 5, 3))
    speech = np.concatenate([one.signal[: 4 * RATE] / one.signal.std() for one in corpus.embedded_speech()[:2]])
    return speech_scene(room, speech, rsnr_db=rsnr_db, rng=np.random.default_rng(0))


@cache
def observed(*conditions):
    return Observation(scene(*conditions).signal, RATE, Settings())


@cache
def error_db(**switches):
    """Of the output's compressed magnitudes against the direct sound's, at the best scale."""
    output = revcomp.enhance(scene().signal, RATE, settings=Settings(**{"learnt": False, **switches}))
    ours, wanted = (np.abs(revcomp.stft(signal)).ravel() ** 0.5 for signal in (output, scene().direct[0]))
    return 10 * np.log10(1 - (ours @ wanted) ** 2 / (ours @ ours) / (wanted @ wanted))


@pytest.mark.parametrize("stage", ["wpe", "beamformer", "late_psd", "post_filter"])
def test_the_output_is_worse_without(stage):
    assert error_db(**{stage: False}) > error_db() + 0.2


def test_dry_speech_is_spared():
    speech = corpus.embedded_speech()[0].signal
    spared, not_spared = (
        (revcomp.enhance(speech, RATE, settings=Settings(spare_dry_speech=switch, learnt=False)) - speech).std()
        for switch in (True, False)
    )
    assert spared < not_spared / 2


def test_the_first_two_stages_can_be_switched_off():
    signal = scene().signal[:2, : 2 * RATE]
    settings = Settings(remove_offset=False, find_tracks=False)
    assert revcomp.enhance(signal[[0, 0]] + 100, RATE, settings=settings).mean() > 1  # and no warning of a copy


@pytest.mark.parametrize("t60", [0.4, 0.6])
def test_t60(t60):
    assert observed(t60).measured_t60 == pytest.approx(scene(t60).room.measured_t60, rel=0.25)


@pytest.mark.parametrize("rsnr_db", [5, 15])
def test_noise_psd(rsnr_db):
    observation = observed(0.4, rsnr_db)
    truth = mean_power(observation.transform(scene(0.4, rsnr_db).noise)).mean(axis=1)
    assert np.median(10 * np.log10(observation.noise[:, 0] / truth)) == pytest.approx(0, abs=1)


def test_late_psd():
    observation = observed()
    estimate = late_level(observation, observation.power) * observation.tail
    truth = mean_power(observation.transform(scene().late))
    assert np.median(10 * np.log10(estimate.mean(axis=1) / truth.mean(axis=1))[8:128]) == pytest.approx(0, abs=3)
    assert np.corrcoef(np.log(estimate[8:128, 20:].sum(axis=0)), np.log(truth[8:128, 20:].sum(axis=0)))[0, 1] > 0.8


def test_steering_and_coherence():
    field, room, freqs = survey(observed()), scene().room, transform_for(RATE).freqs
    truth = np.exp(-2j * np.pi * np.outer(freqs, room.arrivals - room.arrivals[0]) / RATE)
    assert np.abs(np.angle(field.talkers.steering[0] / truth))[:128].max() < 0.4
    assert np.abs(field.coherence - revcomp.diffuse_coherence(room.positions, freqs))[4:].mean() < 0.12


def test_the_post_filter_passes_speech_and_floors_noise():
    output = gaussian(np.random.default_rng(0), 257, 200).astype(np.complex64)
    output /= output.std()
    output[:, 80:120] *= 30
    half = np.full(output.shape, 0.5)
    gain = wiener_gain(Beam(output, half, half, *[None] * 5), transform_for(RATE), Settings())
    assert np.median(gain[:, 85:115]) > 0.97
    assert np.median(gain[:, :70]) < 0.15 and gain.min() == pytest.approx(0.1)
