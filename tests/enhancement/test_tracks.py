"""Channels that are no matched array: every talker stays in the output, and none comes out worse."""

import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import fftconvolve

import revcomp
from revcomp.enhancement import Enhancer, Settings
from revcomp.lab import corpus, measures
from revcomp.lab.rooms import simulated_room
from revcomp.lab.scenes import speech_scene

RATE, LENGTH = 16000, 96000
FIRST = np.arange(LENGTH) // 24000 % 2 == 0  # whose turn it is
TIME = np.arange(LENGTH) / RATE


def voice(speaker):
    speech = np.resize(corpus.embedded_speech()[speaker].signal, LENGTH)
    return 0.03 * speech / speech.std()


def hiss(*shape, level=1e-4):
    return level * np.random.default_rng(0).standard_normal(shape)


@cache
def room(t60=0.4, distance=1.5):
    return simulated_room(t60, distance, revcomp.circular_array(4), size=(6, 5, 3))


@cache
def scene(rsnr_db=30):
    return speech_scene(room(), voice(0), rsnr_db=rsnr_db, rng=np.random.default_rng(1))


def distant(speech, *where):
    heard = fftconvolve(speech, room(*where).response[0])[:LENGTH]
    return heard * speech.std() / heard.std()


def clean(signal, **options):
    """The output, and all that was said about it."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        output = revcomp.enhance(signal, RATE, **options)
    return output, "; ".join(str(warning.message) for warning in caught)


def change_db(output, speech):
    active = speech != 0
    return 20 * np.log10(output[active].std() / speech[active].std())


def error_db(output, speech):
    return 20 * np.log10((output - speech).std() / speech.std())


@pytest.mark.parametrize(("bleed", "gain"), [(0, 1), (0, 0.02), (0.1, 1), (0.2, 1), (0.4, 1), (0.2, 0.3)])
def test_talkers_on_tracks_of_their_own_keep_their_levels(bleed, gain):
    her, him = voice(1) * FIRST, voice(2) * ~FIRST
    tracks = np.stack([her + bleed * distant(him), gain * (him + bleed * distant(her))])
    output, said = clean(tracks + hiss(2, LENGTH, level=1e-4 * gain))
    assert "separate tracks (0 | 1)" in said
    assert abs(change_db(output, her) - change_db(output, gain * him)) < 1.5
    if gain == 1:
        assert error_db(output, her + him) < (-12 if bleed else -20)
    if gain == 1 and bleed:  # the bleed is kept out, which a plain sum does not do
        assert error_db(output, her + him) < error_db(tracks.sum(axis=0), her + him) - 4


def test_a_reverberant_party_keeps_its_level_beside_a_dry_one():
    her, him = voice(1) * FIRST, distant(voice(2) * ~FIRST, 0.6, 2.0)
    output, _ = clean(np.stack([her, him]) + hiss(2, LENGTH))
    assert abs(change_db(output, her) - change_db(output, him * ~FIRST)) < 1.5


def test_parties_who_speak_at_once_both_stay():
    output, _ = clean(np.stack([voice(1), voice(2)]) + hiss(2, LENGTH))
    assert error_db(output, voice(1) + voice(2)) < -20


def test_one_word_of_the_other_party_stays():
    word = voice(2) * (np.abs(TIME - TIME[np.abs(voice(2)).argmax()]) < 0.2)
    output, _ = clean(np.stack([voice(1), word]) + hiss(2, LENGTH))
    assert output @ word / (word @ word) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("bleed", [0, 0.2])
def test_a_talker_who_has_a_block_to_themselves_keeps_their_level(bleed):
    her, him = np.concatenate([voice(1), 0 * TIME]), np.concatenate([0 * TIME, voice(2)])
    output, _ = clean(
        np.stack([her + bleed * him, him + bleed * her]) + hiss(2, 2 * LENGTH), settings=Settings(block_s=5.0)
    )
    assert abs(change_db(output, her) - change_db(output, him)) < 1.5


def test_an_array_stays_one_beside_a_remote_party():
    local, remote = scene().signal * FIRST, voice(2) * ~FIRST
    _, said = clean(np.vstack([local, remote]) + hiss(5, LENGTH))
    assert "separate tracks (0, 1, 2, 3 | 4)" in said


@pytest.mark.parametrize("speaker", [0, 1, 3])
@pytest.mark.parametrize("where", [(0.3, 1.0), (0.6, 2.0)])
@pytest.mark.parametrize("close", [0, 1])
def test_a_close_microphone_is_preferred_to_the_room(speaker, where, close):
    signal = np.roll([voice(speaker), distant(voice(speaker), *where)], close, axis=0) + hiss(2, LENGTH)
    output, said = clean(signal)
    assert f"more reverberant than channel {close}" in said
    assert error_db(output, voice(speaker)) < -25


@pytest.mark.parametrize("signs", [[1, -1], [1, 1, -1, -1], [-1, 1, 1, 1]])
def test_polarity_does_not_matter(signs):
    signal = scene().signal[: len(signs)]
    output, said = clean(signal * np.array(signs)[:, None])
    assert "opposite polarity" in said
    assert error_db(signs[0] * output, clean(signal)[0]) < -40


@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize(
    "other",
    [
        np.repeat(np.sign(hiss(LENGTH // 4)), 4),
        np.repeat(np.sign(hiss(LENGTH // 4)), 4) * (TIME > 2),
        np.sin(2 * np.pi * 50 * TIME) + np.sin(2 * np.pi * 150 * TIME),
        np.sin(2 * np.pi * 1000 * TIME) * (TIME % 1 < 0.3),
        hiss(LENGTH, level=1) * (TIME % 1 < 0.4),
        10.0 * (np.arange(LENGTH) % 8000 == 0),
    ],
    ids=["time code", "late time code", "hum", "beeps", "bursts", "click track"],
)
def test_a_loud_channel_without_speech_is_left_out(other, position):
    speech = scene().signal[0]
    output, said = clean(np.insert([speech], position, 100 * speech.std() * other, axis=0))
    assert f"channel {position} holds no speech" in said
    assert_allclose(output, clean(speech)[0])


@pytest.mark.parametrize(("lag_ms", "side"), [(-200, "ahead of"), (200, "behind"), (30, "behind"), (900, "behind")])
def test_a_channel_out_of_step_is_named_and_the_first_sets_the_time(lag_ms, side):
    signal = scene().signal
    output, said = clean([signal[0], np.roll(signal[2], 16 * lag_ms)])
    assert f"ms {side} channel 0 and was left out" in said
    assert_allclose(output, clean(signal[0])[0])


@pytest.mark.parametrize(("at", "seconds"), [(0, 1), (0, 5), (LENGTH // 2, 1), (LENGTH, 1)])
def test_dither_does_not_pass_for_the_noise_floor(at, seconds):
    noisy = scene(10)
    signal, added = noisy.signal[:2], np.arange(at, at + seconds * RATE)
    output, _ = clean(np.hstack([signal[:, :at], hiss(2, len(added), level=3e-5), signal[:, at:]]))
    stoi, without = (measures.stoi(noisy.direct[0], x, RATE) for x in (np.delete(output, added), clean(signal)[0]))
    pauses = [np.quantile(x.reshape(-1, 800).std(axis=1), 0.1) for x in (np.delete(output, added), clean(signal)[0])]
    assert stoi > without - 0.01
    assert pauses[0] < 1.3 * pauses[1]


@pytest.mark.parametrize("offset", [0.2, np.array([[0.2], [-0.1]]), 0.2 + 0.002 * TIME])
def test_an_offset_changes_nothing(offset):
    def run(signal):
        job = Enhancer(*signal.shape, RATE)
        return np.concatenate(list(job.run(lambda start, stop: signal[:, start:stop]))), job.findings.snr_db

    (output, snr_db), (wanted, wanted_db) = run(scene().signal[:2] + offset), run(scene().signal[:2])
    assert snr_db == pytest.approx(wanted_db, abs=0.5)
    assert error_db(output, wanted) < -25 and abs(output.mean()) < 1e-4


@pytest.mark.parametrize("mics", [2, 4])
@pytest.mark.parametrize("rsnr_db", [0, 40])
def test_an_array_with_unequal_gains_is_left_whole(mics, rsnr_db):
    assert clean(scene(rsnr_db).signal[:mics] * np.array([[1], [3], [0.5], [1]])[:mics])[1] == ""


def test_remarks_call_the_channels_by_their_labels():
    signal = scene().signal[[0, 0]]
    job = Enhancer(*signal.shape, RATE, labels=[4, 2])
    list(job.run(lambda start, stop: signal[:, start:stop]))
    assert job.findings.channels == {4}
    assert job.findings.remarks == ["channel 2 is a copy of channel 4 and was left out"]


def place(stereo):
    """The right channel's level in dB and its delay in samples, against the left."""
    cross = np.fft.rfft(stereo[1]) * np.fft.rfft(stereo[0]).conj()
    delay = np.fft.fftshift(np.fft.irfft(cross / np.abs(cross))).argmax() - stereo.shape[1] // 2
    return 20 * np.log10(stereo[1].std() / stereo[0].std()), delay


@pytest.mark.parametrize("method", ["auto", "classic", "ml_bench", "lrsv"])
@pytest.mark.parametrize(("gain", "delay"), [(0.7, 0), (0.7, 6), (1, 9), (0.3, 3)])
def test_kept_channels_keep_each_talker_in_their_place(gain, delay, method):
    her, him = distant(voice(1) * FIRST), distant(voice(2) * ~FIRST)
    stereo = np.stack([her + gain * np.roll(him, delay), him + gain * np.roll(her, delay)]) + hiss(
        2, LENGTH, level=1e-3
    )
    output, _ = clean(stereo, keep_channels=True, method=method)
    assert output.shape == stereo.shape
    for turn, side in ((FIRST, 1), (~FIRST, -1)):
        assert place(output[:, turn]) == pytest.approx((side * 20 * np.log10(gain), side * delay), abs=0.9)


def test_kept_channels_are_each_cleaned_across_blocks():
    signal, direct = np.tile(scene().signal, 2), np.tile(scene().direct, 2)
    output, said = clean(signal * [[1], [-1], [1], [1]], keep_channels=True, settings=Settings(block_s=7.0))
    assert said == ""
    for before, after, wanted in zip(signal, output * [[1], [-1], [1], [1]], direct, strict=True):
        assert measures.stoi(wanted, after, RATE) > measures.stoi(wanted, before, RATE) + 0.05
        assert after @ wanted > 0 and 0.6 < after.std() / before.std() < 1.1


def test_kept_channels_stay_separate_and_none_is_lost():
    her, him, time_code = voice(1) * FIRST, voice(2) * ~FIRST, 0.1 * np.repeat(np.sign(hiss(LENGTH // 4)), 4)
    signal = np.vstack([[her, him] + hiss(2, LENGTH), time_code, 0 * TIME])
    output, said = clean(np.vstack([signal, 0.5 * signal[0]]), keep_channels=True)
    assert "channel 2 holds no speech and was left as it is" in said
    for channel, wanted in zip(output, [her, him, time_code], strict=False):
        assert error_db(channel, wanted) < -20
    assert not output[3].any() and error_db(2 * output[4], output[0]) < -40


def test_a_kept_channel_without_speech_keeps_its_level():
    signal = np.vstack([scene().signal[:2], hiss(LENGTH, level=1e-3)])
    output, said = clean(signal, keep_channels=True)
    assert "channel 2 holds no speech and was left as it is" in said
    assert error_db(output[2], signal[2]) < -60 and 0.7 < output[0].std() / signal[0].std() < 1.1
