"""The live chain: its contract with the caller, what it achieves, and what it survives."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import revcomp
from revcomp import Stream
from revcomp.enhancement.live import StreamSettings, stream
from revcomp.lab import measures
from revcomp.lab.audio import resample
from tests.enhancement.test_blind import RATE, lag, scene, stoi_gain


def hiss(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def nearness_db(direct, output):
    wanted = direct * (direct @ output) / (direct @ direct)
    return 20 * np.log10(wanted.std() / (output - wanted).std())


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    mics=st.sampled_from([1, 2, 3, 16]),
    rate=st.sampled_from([8000, 11025, 16000, 44100, 48000]),
    latency_s=st.floats(0.008, 0.064),
    sizes=st.lists(st.integers(0, 700), max_size=12),
)
def test_blocks_of_any_size_give_the_same_output_in_time(mics, rate, latency_s, sizes):
    signal, live = hiss(mics, rate // 4), Stream(mics, rate, latency_s)
    assert latency_s * rate - live.hop - 2 < live.latency < latency_s * rate
    pieces, given = [], 0
    for block in np.split(signal, np.cumsum(sizes, dtype=int), axis=1):
        pieces.append(live.process(block))
        given += block.shape[1]
        assert 0 <= given - sum(map(len, pieces)) <= live.latency
    assert_array_equal(np.concatenate([*pieces, live.flush()]), stream(signal, rate, latency_s))


@pytest.mark.parametrize("latency_s", [0.008, 0.016, 0.064])
def test_future_samples_leave_earlier_output_untouched(latency_s):
    signal, change = scene().signal[:, :RATE], 12799
    other = np.hstack([signal[:, :change], hiss(4, RATE - change)])
    first = np.flatnonzero(stream(signal, RATE, latency_s) != stream(other, RATE, latency_s))[0]
    assert change - latency_s * RATE < first < change


@pytest.mark.parametrize(
    "block", [np.full((4, 9), np.nan), np.zeros((160, 4)), np.zeros(160), 1j * hiss(4, 9), [["a"]]]
)
def test_a_bad_block_raises_and_leaves_the_stream_usable(block):
    signal, live = scene().signal[:, :4000], Stream(4, RATE)
    before = live.process(signal[:, :2000])
    with pytest.raises(ValueError, match="block must|holds nan"):
        live.process(block)
    assert_array_equal(np.concatenate([before, live.process(signal[:, 2000:]), live.flush()]), stream(signal, RATE))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((0, RATE), "n_mics"), ((17, RATE), "n_mics"), ((2, 96000), "rate"), ((2, RATE, 16), "latency_s")],
)
def test_limits_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Stream(*arguments)


@pytest.mark.parametrize("scale", [1e-4, 3e4])
def test_the_level_does_not_matter(scale):
    signal = scene().signal[:, :RATE]
    output = stream(signal, RATE)
    assert_allclose(stream(scale * signal, RATE) / scale, output, atol=0.01 * output.std())


@pytest.mark.parametrize(
    ("mics", "rate", "latency_s", "least"),
    [(1, 16000, 0.016, 0.01), (4, 8000, 0.008, 0.05), (4, 16000, 0.016, 0.08), (4, 44100, 0.064, 0.08)],
)
def test_it_helps_from_the_first_sample_and_keeps_timing_and_bass(mics, rate, latency_s, least):
    signal, direct = scene().signal[:mics], scene().direct[0]
    output = resample(stream(resample(signal, RATE, rate), rate, latency_s), rate, RATE)[: len(direct)]
    assert stoi_gain(direct, signal[0], output) > least
    assert lag(output, direct) == 0
    wanted, kept = (np.abs(revcomp.stft(sound)[6:19]).std() for sound in (direct, output))  # 100 to 300 Hz
    assert 0.7 < kept / wanted < 2


@pytest.mark.parametrize("stage", ["wpe", "learnt"])
def test_each_stage_counts(stage):
    signal, direct = scene().signal, scene().direct[0]
    without = stream(signal, RATE, settings=StreamSettings(**{stage: False}))
    assert stoi_gain(direct, without, stream(signal, RATE)) > 0.008


def test_it_follows_a_talker_who_moves():
    here, there = scene(), scene(azimuth_deg=200)
    direct, fresh = there.direct[0, 2 * RATE :], stream(there.signal, RATE)[2 * RATE :]
    moved = stream(np.hstack([here.signal, there.signal]), RATE)[-len(direct) :]
    assert nearness_db(direct, moved) > nearness_db(direct, fresh) - 1.5
    assert nearness_db(direct, moved) > nearness_db(direct, there.signal[0, 2 * RATE :]) + 5


HISTORIES = {
    "digital silence": lambda signal: 0 * signal[:, :RATE],
    "dither": lambda signal: 1e-6 * hiss(4, RATE),
    "a mute": lambda signal: np.hstack([signal[:, :RATE], 0 * signal[:, :RATE]]),
    "40 dB louder": lambda signal: 100 * signal[:, : 2 * RATE],
    "40 dB fainter": lambda signal: signal[:, : 2 * RATE] / 100,
    "a muted channel": lambda signal: signal[:, :RATE] * [[0], [1], [1], [1]],
}


@pytest.mark.parametrize("history", HISTORIES)
def test_it_recovers_within_two_seconds(history):
    signal, direct = scene().signal, scene().direct[0, 2 * RATE :]
    output = stream(np.hstack([HISTORIES[history](signal), signal]), RATE)[-len(direct) :]
    assert stoi_gain(direct, signal[0, 2 * RATE :], output) > 0.07
    assert 0.6 < output.std() / direct.std() < 1.7


FAULTS = {
    "muted midway": lambda channel: channel * (np.arange(len(channel)) < RATE),
    "hiss": lambda channel: 0.1 * channel.std() * hiss(len(channel)),
    "stuck": lambda channel: 0 * channel + 0.3,
    "inverted": lambda channel: -channel,
    "offset": lambda channel: channel + 0.3,
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("mic", [0, 2])
def test_one_faulty_channel_does_little_harm(fault, mic):
    signal = scene().signal.copy()
    signal[mic] = FAULTS[fault](signal[mic])
    assert stoi_gain(scene().direct[0], scene().signal[0], stream(signal, RATE)) > 0.06


def test_one_working_microphone_among_dead_ones_is_found():
    signal, direct = scene().signal[0], scene().direct[0, 2 * RATE :]
    output = stream([*1e-5 * hiss(3, len(signal)), signal], RATE)[2 * RATE :]
    assert stoi_gain(direct, signal[2 * RATE :], output) > 0 and output.std() > 0.6 * direct.std()


def test_a_knock_on_one_microphone_does_not_drop_the_other():
    signal, live = scene().signal[:2, : 2 * RATE].copy(), Stream(2, RATE)
    signal[1, RATE : RATE + 80] += 30 * hiss(80)
    live.process(signal)
    assert live.channels == [0, 1]


def test_silence_stays_silent_and_copies_are_harmless():
    assert not stream(np.zeros((3, 4000)), RATE).any()
    signal, direct = scene().signal[0], scene().direct[0]
    assert stoi_gain(direct, signal, stream([signal, signal], RATE)) > 0


def test_both_parties_of_a_call_are_heard():
    her, him = scene().direct[0, : 2 * RATE], scene(speaker=1).direct[0, : 2 * RATE]
    call = np.array([np.r_[her, 0 * him], np.r_[0 * her, him]]) + 1e-5 * hiss(2, 4 * RATE)
    for wanted, heard in zip((her, him), stream(call, RATE).reshape(2, -1), strict=True):
        assert measures.stoi(wanted, heard, RATE) > 0.9 and 0.7 < heard.std() / wanted.std() < 1.2


def test_its_state_does_not_grow():
    live, sizes = Stream(2, RATE, 0.064), []
    for _ in range(2):
        live.process(scene().signal[:2, : 2 * RATE + 128])
        sizes.append(len(pickle.dumps(live)))
    assert sizes[1] < 1.002 * sizes[0]


def test_enhance_runs_one_stream_through_its_blocks():
    signal = scene().signal
    output = revcomp.enhance(signal, RATE, "stream", settings=revcomp.Settings(block_s=2.5))
    assert nearness_db(stream(signal, RATE), output) > 20
    with pytest.raises(ValueError, match="up to 16 channels and 48000 Hz"):
        revcomp.enhance(signal, 96000, "stream")
