"""What an application needs of a stream: a fixed delay, a suppression limit, mutes, and an output that is in range."""

import sys
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import revcomp
from revcomp import Stream
from revcomp.enhancement.live import StreamSettings, stream
from revcomp.lab import corpus
from tests.enhancement.live.test_stream import hiss, nearness_db
from tests.enhancement.test_blind import RATE, scene
from tests.test_docs import ROOT, python_blocks

BIT = 2.0**-15


def run(signal, rate=RATE, latency_s=0.016, **options):
    live = Stream(len(signal), rate, latency_s, **options)
    return np.concatenate([live.process(signal), live.flush()])


@settings(max_examples=6)
@given(
    rate=st.sampled_from([8000, 44100]),
    latency_s=st.floats(0.008, 0.064),
    sizes=st.lists(st.integers(0, 700), max_size=12),
)
@example(rate=8000, latency_s=0.016, sizes=[0, *300 * [1], 0, 500])
def test_a_fixed_delay_returns_each_block_at_its_length(rate, latency_s, sizes):
    signal, live = hiss(2, rate // 4), Stream(2, rate, latency_s, fixed_delay=True)
    blocks = np.split(signal, np.cumsum(sizes, dtype=int), axis=1)
    pieces, rest = [live.process(block) for block in blocks], live.flush()
    assert [len(piece) for piece in pieces] == [block.shape[1] for block in blocks]
    assert len(rest) == live.latency and len(live.flush()) == 0
    assert_array_equal(np.concatenate([*pieces, rest]), np.pad(stream(signal, rate, latency_s), (live.latency, 0)))


def test_the_callback_in_the_docs_fills_a_sound_card(monkeypatch):
    heard, played = 0.1 * hiss(9000, 2).astype(np.float32), np.full((9000, 1), np.nan, np.float32)

    @contextmanager
    def card(samplerate, channels, callback, latency):
        assert (samplerate, channels) == (48000, (2, 1))
        for indata, outdata in zip(*(np.split(both, [1, 442, 954, 5000]) for both in (heard, played)), strict=True):
            callback(indata, outdata, len(indata), None, None)
        yield

    monkeypatch.setitem(sys.modules, "sounddevice", SimpleNamespace(Stream=card))
    (source,) = (source for _, source in python_blocks(ROOT / "docs/streaming.md") if "sounddevice" in source)
    exec(source, {"input": lambda prompt: ""})
    assert_allclose(played[:, 0], run(heard.T, 48000, fixed_delay=True)[:9000], atol=1e-7)


@pytest.mark.parametrize(("rate", "latency_s"), [(8000, 0.008), (16000, 0.016), (22050, 0.0123), (44100, 0.064)])
def test_a_limit_of_zero_returns_the_first_working_microphone(rate, latency_s):
    signal = hiss(2, rate // 4) + 0.3
    assert_array_equal(run(signal, rate, latency_s, max_suppression_db=0), signal[0])
    signal = hiss(3, rate // 4) * [[0], [1], [1]]
    assert_array_equal(run(signal, rate, latency_s, max_suppression_db=0), signal[1])


def test_the_limit_mixes_the_input_back_in_once():
    signal = scene().signal[:2, :RATE]
    unlimited, no_beam = run(signal, max_suppression_db=np.inf), StreamSettings(beam_share=0)
    for options, kept in (({}, 0.01), ({"max_suppression_db": 12}, 10**-0.6)):
        assert nearness_db((1 - kept) * unlimited + kept * signal[0], run(signal, settings=no_beam, **options)) > 45
    whole = revcomp.enhance(signal, RATE, "stream", max_suppression_db=np.inf)
    assert nearness_db(unlimited, whole) > nearness_db(stream(signal, RATE), whole)


def test_an_offset_is_not_mixed_back_in():
    assert abs(run(hiss(1, RATE) + 10, max_suppression_db=6)[RATE // 2 :].mean()) < 0.2


@pytest.mark.parametrize("limit", [-1, np.nan, "12", None])
def test_a_bad_limit_gets_the_message_of_enhance(limit):
    with pytest.raises(ValueError, match="suppression limit") as offline:
        revcomp.enhance(hiss(RATE), RATE, max_suppression_db=limit)
    with pytest.raises(ValueError) as live:
        Stream(1, RATE, max_suppression_db=limit)
    assert str(live.value) == str(offline.value)


def test_fixed_delay_is_a_switch():
    with pytest.raises(ValueError, match="fixed_delay must be True or False"):
        Stream(1, RATE, fixed_delay=0.016)


MUTES = {  # in bits
    "zeros": lambda rng, shape: np.zeros(shape),
    "last bit": lambda rng, shape: rng.integers(-1, 2, shape),
    "last bit and offset": lambda rng, shape: rng.integers(-1, 2, shape) + 40,
    "a rare bit": lambda rng, shape: rng.random(shape) < 0.003,
    "dither": lambda rng, shape: rng.standard_normal(shape),
}


@cache
def noise_after_db(mute, place, scale=BIT):
    """The level of the output in the noise that follows a mute."""
    rng, length = np.random.default_rng(0), RATE // 8 if place == "short" else 9 * RATE // 4
    mics = 3 if place == "two of three" else 1 if place == "start" else 2
    before, during, after = (150 * rng.standard_normal((mics, size)) for size in (RATE, length, RATE // 2))
    during[:2] = MUTES[mute](rng, during[:2].shape)
    before += scene().signal[:mics, :RATE] / BIT
    if place == "two of three":
        after = during
    output = stream(scale * np.hstack([during, after] if place == "start" else [before, during, after]), RATE)
    return 20 * np.log10(output[-RATE // 2 :].std() / scale)


@pytest.mark.parametrize("place", ["start", "short", "long", "two of three"])
@pytest.mark.parametrize("mute", list(MUTES)[1:])
def test_after_any_mute_it_goes_on_as_after_zeros(mute, place):
    assert noise_after_db(mute, place) == pytest.approx(noise_after_db("zeros", place), abs=1)


@pytest.mark.parametrize("scale", [1e-4 * BIT, 1])
@pytest.mark.parametrize("mute", ["last bit", "dither"])
def test_a_mute_is_found_at_any_level(mute, scale):
    assert noise_after_db(mute, "short", scale) == pytest.approx(noise_after_db("zeros", "short"), abs=1)


def dry(speaker=0, seconds=2):
    speech = corpus.embedded_speech()[speaker].signal[None, : seconds * RATE]
    return speech / np.abs(speech).max()


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("before", ["loud noise", "loud speech", "speech"])
def test_faint_speech_after_a_very_quiet_pause_is_kept(before, rounded):
    speech = 1000 * dry()  # in bits
    first = {"loud noise": 5000 * hiss(1, RATE), "loud speech": 30 * speech, "speech": speech}[before]
    signal = np.hstack([first, np.zeros((1, 2 * RATE)), speech])
    signal += 0.3 * hiss(*signal.shape)[:, ::-1]
    output = stream(signal.round() if rounded else signal, RATE)[-2 * RATE : -RATE]
    assert nearness_db(speech[0, :RATE], output) > 8 and output.std() > 0.6 * speech[0, :RATE].std()


def test_a_gain_that_is_turned_down_for_good_is_no_mute():
    noisy = dry(seconds=4) + 0.02 * hiss(1, 4 * RATE)
    output = stream(np.hstack([100 * noisy[:, : 2 * RATE], noisy]), RATE)[-2 * RATE :]
    assert nearness_db(stream(noisy, RATE)[-2 * RATE :], output) > 10 and output.std() > 0.6 * noisy.std()


def test_a_square_wave_is_no_mute():
    assert run(np.sign(np.sin(np.arange(4000) / 12.3))[None], max_suppression_db=np.inf).std() > 0.01


@pytest.mark.parametrize("scale", [1, BIT])
def test_clipped_input_stays_in_range_whatever_the_blocks(scale):
    signal = scale * np.clip(8 * dry(4) / BIT, -32768, 32767).astype(np.int16)
    live = Stream(1, RATE)
    output = np.concatenate([*map(live.process, np.array_split(signal, 77, axis=1)), live.flush()])
    assert output.min() >= -32768 * scale and output.max() <= 32767 * scale
    assert nearness_db(signal[0].astype(float), output) > 6
    assert_array_equal(output, stream(signal, RATE))
