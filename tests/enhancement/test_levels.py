"""A talker keeps one level, and pauses stay quiet, however the channels change from block to block."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import fftconvolve

from revcomp.enhancement import Settings
from tests.enhancement.test_tracks import RATE, clean, hiss, room, voice

TURN = 3 * RATE  # the talker repeats one phrase of this length, so that all turns should be equally loud
TIME = np.arange(6 * TURN) / RATE
BLOCKS = Settings(block_s=7.0)  # three of them, with seams at 6.2 s and 11.8 s


@cache
def array(speaker=0):
    """(4, sample) a distant talker who never stops."""
    phrases = np.tile(voice(speaker)[:TURN], 7)
    heard = fftconvolve(phrases[None], room(0.6, 2.0).response, axes=1)[:, TURN : 7 * TURN]
    return 0.03 * heard / heard[0].std()


def unit_response():
    return room().response[0] / np.linalg.norm(room().response[0])


def during(start_s, stop_s):
    return (start_s <= TIME) & (stop_s > TIME)


def turns_db(output):
    return 20 * np.log10(output.reshape(-1, TURN).std(axis=1))


def failed(signal, mic, start_s, stop_s, kind):
    sounds = {
        "noise": hiss(len(TIME), level=0.5)[::-1],
        "hiss": hiss(len(TIME), level=0.01)[::-1],
        "gusts": hiss(len(TIME), level=0.3)[::-1] * (1.2 + np.sin(7 * TIME) * np.sin(2 * TIME)),
        "hum": 0.2 * np.sin(2 * np.pi * 50 * TIME) + 0.05 * np.sin(2 * np.pi * 150 * TIME),
        "silence": 0 * TIME,
    }
    signal = signal.copy()
    signal[mic] = np.where(during(start_s, stop_s), sounds[kind], signal[mic])
    return signal


@pytest.mark.parametrize(("loud_turn", "order"), [(0, 1), (2, 1), (3, -1), (5, 1)])
def test_a_safety_track_takes_over_at_the_level_of_the_clipped_one(loud_turn, order):
    swell = np.where(during(3 * loud_turn, 3 * loud_turn + 3), 3, 1)
    speech = 0.9 * swell * array()[0] / np.abs(array()[0]).max() + hiss(len(TIME), level=1e-3)
    output, said = clean([np.clip(speech, -1, 1), speech / 10][::order], settings=BLOCKS)
    assert "clips and was left out" in said
    assert np.abs(turns_db(output) - turns_db(clean(speech, settings=BLOCKS)[0])).max() < 1


@pytest.mark.parametrize("keep_channels", [False, True])
def test_a_guest_does_not_change_the_level_of_the_host(keep_channels):
    host = 0.06 * np.tanh(array()[0] / 0.06) * ~during(6, 9)  # with low peaks, which limit the gain of the output
    guest = 0.3 * np.resize(voice(2), len(TIME)) * during(6.8, 9)
    output, said = clean([host, guest] + hiss(2, len(TIME)), keep_channels=keep_channels, settings=BLOCKS)
    assert "separate tracks" in said
    change = turns_db(np.atleast_2d(output)[0]) - turns_db(clean(host + hiss(len(TIME)), settings=BLOCKS)[0])
    assert np.ptp(np.delete(change, 2)) < 0.5


@pytest.mark.parametrize("keep_channels", [False, True])
@pytest.mark.parametrize("pause_first", [False, True])
@pytest.mark.parametrize("second", ["copy", "guest"])
def test_noise_in_a_pause_falls_as_much_as_in_mono(second, pause_first, keep_channels):
    call, pause = (during(12.5, 18), during(0, 11)) if pause_first else (during(0, 5.5), during(7, 18))
    knocks = hiss(len(TIME), level=0.02)[::-1] * np.exp(-(TIME % 0.7) / 0.04)
    mono = array()[0] * call + knocks * pause + hiss(len(TIME), level=1e-3)
    other = mono if second == "copy" else np.resize(voice(2), len(TIME)) * call + hiss(2, len(TIME))[1]
    output = np.atleast_2d(clean([mono, other], keep_channels=keep_channels, settings=BLOCKS)[0])
    wanted = clean(mono, settings=BLOCKS)[0][pause].std() / mono[pause].std()
    assert wanted < 0.5
    for before, after in zip([mono, other], output, strict=False):
        assert after[pause].std() / before[pause].std() < 1.19 * wanted  # 1.5 dB


@pytest.mark.parametrize("kind", ["noise", "hiss", "gusts", "hum", "silence"])
@pytest.mark.parametrize(
    ("mics", "mic", "gain", "start_s", "stop_s"), [(4, 2, 1, 3, 6), (4, 0, 4, 0, 2), (2, 0, 1, 2, 3), (2, 1, 0.3, 1, 6)]
)
def test_a_microphone_that_fails_inside_a_block_is_left_out(mics, mic, gain, start_s, stop_s, kind):
    signal = failed(array()[:mics] + hiss(mics, len(TIME)), mic, start_s, stop_s, kind)[:, : 2 * TURN]
    signal[mic] *= gain
    output, said = clean(signal)
    assert said == f"channel {mic} drops out and was left out"
    assert_allclose(output, clean(np.delete(signal, mic, axis=0))[0])


@pytest.mark.parametrize(
    ("method", "gains", "start_s", "stop_s", "kind"),
    [
        ("auto", [1, 0.2], 8, 18, "noise"),
        ("auto", [1, 4, 1, 1], 0, 9, "silence"),
        ("classic", [1, 0.3, 1], 8, 10, "hum"),
        ("lrsv", [1, 3], 3, 18, "hiss"),
        ("stream", [1, 0.3], 8, 18, "silence"),
        ("ml_bench", [1, 3], 8, 18, "silence"),
    ],
)
@pytest.mark.parametrize("keep_channels", [False, True])
def test_the_level_survives_the_failure_of_the_reference(keep_channels, method, gains, start_s, stop_s, kind):
    signal = failed(array()[: len(gains)] + hiss(len(gains), len(TIME)), 0, start_s, stop_s, kind) * np.c_[gains]
    output, _ = clean(signal, method=method, keep_channels=keep_channels, settings=BLOCKS)
    levels = turns_db(output[1] if keep_channels else output)
    assert np.ptp(levels[1:] if method in ("stream", "ml_bench") else levels) < 2  # these two need time to converge


def test_the_level_survives_a_jump_in_the_gain_of_the_reference():
    signal = array()[:2] + hiss(2, len(TIME))
    signal[0, during(8, 18)] /= 10
    assert np.ptp(turns_db(clean(signal, settings=BLOCKS)[0])) < 2


@pytest.mark.parametrize("bleed", [np.copy, lambda speech: fftconvolve(speech, unit_response())[: len(TIME)]])
@pytest.mark.parametrize("quieter", [1, 0.3])
def test_a_second_talker_on_their_own_microphone_is_not_taken_for_the_first(quieter, bleed):
    first, second = (np.tile(voice(speaker)[:TURN], 6) for speaker in (1, 2))
    her, him = first * (during(0, 6) | during(15, 18)), quieter * second * during(6.7, 15)
    output, _ = clean([her + 0.2 * bleed(him), him + 0.2 * bleed(her)] + hiss(2, len(TIME)), settings=BLOCKS)
    assert np.abs(turns_db(output) - turns_db(her + him)).max() < 1.5
