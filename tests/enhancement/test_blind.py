"""Blind enhancement of arrays."""

import warnings
from functools import cache

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import revcomp
from revcomp import enhance
from revcomp.enhancement import Enhancer, Settings, later_stages
from revcomp.enhancement.offline import beamformer, wpe
from revcomp.enhancement.offline.talkers import Talkers
from revcomp.enhancement.tracks.channels import find_tracks
from revcomp.lab import corpus, measures
from revcomp.lab.audio import resample
from revcomp.lab.rooms import simulated_room
from revcomp.lab.scenes import speech_scene
from tests.algorithms.fields import gaussian
from tests.literal import blind as literal

RATE = 16000


@cache
def scene(mics=4, azimuth_deg=45, speaker=0, seconds=4):
    room = simulated_room(0.4, 1.5, revcomp.circular_array(mics), azimuth_deg=azimuth_deg, size=(6, 5, 3))
    speech = corpus.embedded_speech()[speaker].signal[: seconds * RATE]
    return speech_scene(room, speech / speech.std() / 30, rsnr_db=20, rng=np.random.default_rng(speaker))


def stoi_gain(direct, before, after):
    return measures.stoi(direct, after, RATE) - measures.stoi(direct, before, RATE)


def lag(output, direct):
    return scipy.signal.correlate(output, direct).argmax() - len(direct) + 1


def test_wpe_equals_its_literal_form():
    rng = np.random.default_rng(0)
    spectra, past = gaussian(rng, 2, 4, 3, 120).astype(np.complex64)
    variance, taps = rng.uniform(0.1, 2, (4, 120)), np.array([1, 2, 5, 3])
    slow = literal.predicted_reverberation(spectra, past, variance, taps, wpe.LOADING)
    assert_allclose(wpe.predict_reverberation(spectra, past, variance, taps), slow, atol=1e-4)


def test_the_beamformer_equals_its_literal_form():
    rng = np.random.default_rng(1)
    spectra, late = gaussian(rng, 5, 3, 30).astype(np.complex64), rng.uniform(0, 2, (5, 30))
    coherence, noise = (revcomp.psd_matrix(gaussian(rng, 3, 5, 8)) for _ in range(2))
    talkers = Talkers(gaussian(rng, 2, 5, 3), np.repeat([1, 0, 1], 10))
    slow = literal.mvdr(spectra, talkers.steering, talkers.active, coherence, noise, late)
    assert_allclose(beamformer.mvdr(spectra, talkers, coherence, noise, late), slow, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("mics", "least"), [(1, 0.01), (2, 0.04), (8, 0.12), (32, 0.12)])
def test_it_helps_and_keeps_timing_and_level(mics, least):
    signal, direct = scene(mics).signal, scene(mics).direct[0]
    output = enhance(signal, RATE)
    assert output.shape == direct.shape
    assert stoi_gain(direct, signal[0], output) > least
    assert lag(output, direct) == 0
    assert 0.5 < output.std() / signal[0].std() <= 1


@pytest.mark.parametrize("method", ["ml_bench", *revcomp.ESTIMATORS])
def test_every_method_helps(method):
    signal, direct = scene().signal, scene().direct[0]
    assert stoi_gain(direct, signal[0], enhance(signal, RATE, method)) > 0.01


def test_a_geometry_may_be_given():
    signal, direct = scene().signal, scene().direct[0]
    assert stoi_gain(direct, signal[0], enhance(signal, RATE, positions=revcomp.circular_array(4))) > 0.08


def test_the_later_stages_take_another_dereverberator():
    signal, direct = scene().signal, scene().direct[0]
    without, ideal = (later_stages(signal, drier, RATE) for drier in (signal, signal - scene().late))
    assert stoi_gain(direct, without, ideal) > 0.02


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 192000])
def test_other_rates(rate):
    signal, direct = resample(scene().signal, RATE, rate), scene().direct[0]
    output = enhance(signal, rate)
    assert len(output) == signal.shape[1]
    assert stoi_gain(direct, scene().signal[0], resample(output, rate, RATE)[: len(direct)]) > 0.08


def test_the_top_of_a_wide_band_is_kept_and_dereverberated():
    """Played three times as fast, the scene fills a band of 24 kHz, though not with a voice."""
    signal, direct = scene(seconds=6).signal, scene(seconds=6).direct[0]
    above_10_khz = scipy.signal.butter(8, 10000, "high", fs=48000, output="sos")
    before, after, direct = scipy.signal.sosfilt(above_10_khz, [signal[0], enhance(signal, 48000, "classic"), direct])
    assert after.std() > 0.3 * direct.std()
    assert np.corrcoef(after, direct)[0, 1] > np.corrcoef(before, direct)[0, 1] + 0.1


def test_talkers_who_take_turns_gain_nearly_as_much_as_each_alone():
    turns = [scene(), scene(azimuth_deg=200, speaker=1), scene(azimuth_deg=300, speaker=2)]
    output = enhance(np.hstack([turn.signal for turn in turns]), RATE).reshape(3, -1)
    for turn, part in zip(turns, output, strict=True):
        assert stoi_gain(turn.direct[0], turn.signal[0], part) > 0.05
        assert stoi_gain(turn.direct[0], enhance(turn.signal, RATE), part) > -0.04
        assert lag(part, turn.direct[0]) == 0


@pytest.mark.parametrize("speaker", range(6))
def test_dry_speech_is_unharmed(speaker):
    speech = corpus.embedded_speech()[speaker].signal
    assert measures.stoi(speech, enhance(speech, RATE), RATE) >= 0.98


def test_the_suppression_can_be_limited():
    signal = np.hstack([scene().signal, scene().noise[:, :RATE]])
    assert_allclose(enhance(signal, RATE, max_suppression_db=0), signal[0])
    limited, free = (enhance(signal, RATE, max_suppression_db=db)[-8000:].std() for db in (6, 40))
    assert limited > 0.49 * signal[0, -8000:].std() > 2 * free


@pytest.mark.parametrize("method", ["auto", "ml_bench"])
def test_blocks_leave_no_seam(method):
    """Around each cross-fade, the error against the direct sound is no larger than without blocks."""
    signal, direct = np.tile(scene().signal, 3), np.tile(scene().direct[0], 3)
    whole = enhance(signal, RATE, method)
    blocks = enhance(signal, RATE, method, settings=Settings(block_s=7.0))
    seam = slice(round(5.5 * RATE), round(6.5 * RATE))
    errors = [(output * (direct @ output) / (output @ output) - direct)[seam] for output in (whole, blocks)]
    assert errors[1].std() < 1.12 * errors[0].std()  # 1 dB
    assert np.abs(np.diff(errors[1])).max() < 1.3 * np.abs(np.diff(errors[0])).max()


def test_no_block_grows_with_the_recording():
    sizes = []

    def read(start, stop):
        sizes.append(stop - start)
        return np.zeros((1, stop - start))

    assert sum(map(len, Enhancer(1, 600 * RATE + 7, RATE).run(read))) == 600 * RATE + 7
    assert max(sizes) <= Settings().block_s * RATE


@pytest.mark.parametrize("gain", [1e-4, 3e4])
def test_the_level_only_scales_the_output(gain):
    output = enhance(scene().signal, RATE)
    assert_allclose(enhance(gain * scene().signal, RATE) / gain, output, atol=2e-3 * output.std())


@pytest.mark.parametrize(
    ("factors", "remark"),
    [([1, 1], "channel 1 is a copy of channel 0"), ([1, -0.5], "channel 1 is a copy"), ([0, 1], "channel 0 is silent")],
)
def test_a_useless_channel_is_named_and_left_out(factors, remark):
    mono = scene().signal[0]
    with pytest.warns(UserWarning, match=remark):
        assert_allclose(enhance(np.outer(factors, mono), RATE), enhance(mono, RATE))


@pytest.mark.parametrize("mics", [2, 4])
@pytest.mark.parametrize(
    ("start_s", "hiss", "remark"),
    [(2, 0, "drops out"), (2, 3e-5, "drops out"), (2, 1e-3, "drops out"), (0, 2e-3, "holds no speech")],
)
def test_the_speech_survives_the_death_of_the_reference(mics, start_s, hiss, remark):
    signal = scene().signal[:mics].copy()
    signal[0, start_s * RATE :] = hiss * np.random.default_rng(0).standard_normal((4 - start_s) * RATE)
    signal[1:, :2000] = 0  # no channel is flawless
    with pytest.warns(UserWarning, match=f"channel 0 {remark}"):
        assert_allclose(enhance(signal, RATE), enhance(signal[1:], RATE))


def test_knocks_on_one_microphone_do_not_count_against_the_others():
    signal = scene().signal.copy()
    signal[2, ::5000] += 3
    assert find_tracks(signal, RATE, range(4), Settings()).faults == {}


def test_digital_silence_stays_silent_and_spoils_nothing():
    signal, direct = (
        np.pad(np.tile(np.pad(x, ((0, 0), (2 * RATE, 0))), 2), ((0, 0), (0, RATE)))
        for x in (scene().signal, scene().direct)
    )
    output = enhance(signal, RATE)
    assert not output[:RATE].any() and not output[7 * RATE : 7 * RATE + 8000].any()
    assert stoi_gain(direct[0], signal[0], output) > 0.08
    assert output.std() <= signal[0].std()


@given(
    mics=st.sampled_from([1, 2, 5]),
    length=st.integers(4000, 9000),
    kind=st.sampled_from(["noise", "zeros", "click", "offset", "tone", "square"]),
    method=st.sampled_from(["auto", "auto", "lrsv", "combined"]),
)
def test_any_signal_from_a_quarter_of_a_second_on_gives_finite_output_that_is_no_louder(mics, length, kind, method):
    phase = 0.3 * np.arange(length) + np.arange(mics)[:, None]
    signal = {
        "noise": np.random.default_rng(length).standard_normal((mics, length)),
        "zeros": 0 * phase,
        "click": np.eye(mics, length, length // 2),
        "offset": 0 * phase + 0.5,
        "tone": np.sin(phase),
        "square": np.sign(np.sin(phase)),
    }[kind]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        output = enhance(signal, RATE, method)
    assert output.shape == (length,)
    assert output @ output <= (1 + 1e-9) * signal[0] @ signal[0]


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        ((16000, 2), {}, r"\(mic, sample\)"),
        ((2, 100), {}, "too short"),
        ((33, 8000), {}, "limit of 32"),
        ((2, 8000), {"fs": 4000}, "sampling rate"),
        ((2, 8000), {"method": "psd-ls"}, "did you mean 'psd_ls'"),
        ((1, 8000), {"method": "ml_bench"}, "needs 2 channels"),
        ((2, 8000), {"max_suppression_db": -3}, "0 dB or more"),
        ((2, 8000), {"positions": np.eye(3)}, "3 microphones"),
    ],
)
def test_bad_input_is_named(shape, arguments, message):
    with pytest.raises(ValueError, match=message):
        enhance(np.ones(shape), **{"fs": RATE, **arguments})
