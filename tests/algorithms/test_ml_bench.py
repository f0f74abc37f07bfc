from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate, resample_poly

from revcomp import MlBench, ml_bench
from revcomp.algorithms.ml_bench import Choices
from revcomp.lab import corpus, measures
from revcomp.lab.experiments import schmid
from revcomp.lab.measures.spectral_distance import spectral_distance
from tests.literal import ml_bench as literal

RATE = 16000
TINY_RATE = 1000  # gives frames of 64 samples


def toy_signal(n_mics=3, length=700, seed=0):
    rng = np.random.default_rng(seed)
    source = rng.standard_normal(length)
    channels = rng.standard_normal((n_mics, 12)) * 0.7 ** np.arange(12)
    return np.array([np.convolve(source, h)[:length] for h in channels]) + 0.03 * rng.standard_normal((n_mics, length))


@pytest.fixture(scope="module")
def speech():
    return np.concatenate([one.signal / one.signal.std() for one in corpus.embedded_speech()[:2]])


@pytest.fixture(scope="module")
def scene(speech):
    return schmid.paper_scene(speech, 0.4, rng=np.random.default_rng(0))


def distance(scene, output):
    return spectral_distance(scene.clean, output, RATE)


def lag(output, reference):
    return correlate(output, reference).argmax() - len(reference) + 1


@pytest.mark.parametrize(
    ("filter_s", "a", "reference", "anchor"),
    [(0.032, 0.9997, 0, True), (0.064, 0.9, 2, True), (0.013, 1, 1, True), (0.032, 0.99, 0, False)],
)
@pytest.mark.parametrize("backend", ["numba", "numpy"])
def test_equals_the_papers_full_matrices(filter_s, a, reference, anchor, backend):
    signal = toy_signal()
    signal[:, 300:400] = 0
    choices = Choices(match_level=False, anchor="sparse" if anchor else "none")
    stream = MlBench(
        3, TINY_RATE, reference=reference, transition=a, filter_s=filter_s, choices=choices, backend=backend
    )
    output = np.concatenate([stream.process(signal), stream.flush()])
    expected, channels, variance = literal.ml_bench(
        signal, TINY_RATE, stream.hop, stream.taps, a=a, reference=reference, anchor=anchor
    )
    assert_allclose(output, expected, atol=1e-8)
    assert_allclose(stream.channels, channels[:, : len(stream.freqs)], atol=1e-8)
    assert_allclose(stream.variance, variance[:, : len(stream.freqs)], atol=1e-8)


@pytest.mark.parametrize("change", [{"process_noise": "own"}, {"noise_error": "prior"}, {"normalisation": "none"}])
def test_both_backends_agree_under_other_choices(change):
    plain, compiled = (
        ml_bench(toy_signal(), TINY_RATE, choices=Choices(**change), backend=b) for b in ("numpy", "numba")
    )
    assert_allclose(plain, compiled, atol=1e-8)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.integers(0, 150), min_size=1, max_size=12), st.sampled_from([0.008, 0.032, 0.1]))
def test_blocks_of_any_size_give_the_whole_signals_output_within_the_latency(sizes, filter_s):
    signal = toy_signal(length=sum(sizes) + 3)
    stream, pieces, fed = MlBench(3, TINY_RATE, filter_s=filter_s), [], 0
    for block in np.split(signal, np.cumsum(sizes), axis=1):
        pieces.append(stream.process(block))
        fed += block.shape[1]
        assert 0 <= fed - sum(map(len, pieces)) <= stream.latency
    output = np.concatenate([*pieces, stream.flush()])
    assert len(output) == fed
    assert_allclose(output, ml_bench(signal, TINY_RATE, filter_s=filter_s), atol=1e-12)


def test_the_stated_latency_is_reached_and_is_61_ms():
    stream = MlBench(3)
    ready = np.cumsum([len(stream.process(column[:, None])) for column in toy_signal(length=2100).T])
    assert (np.arange(1, 2101) - ready).max() == stream.latency == 975


def test_defaults_are_the_papers():
    stream = MlBench(10)
    assert (stream.size, stream.hop, stream.taps, stream.transition) == (1024, 512, 512, 0.9997)
    assert stream.responses.shape == (10, 512)


def test_beats_the_ideal_beamformer_with_the_references_timing_and_level(scene):
    output = ml_bench(scene.signal)
    assert distance(scene, output) < distance(scene, scene.beamformed) - 0.8
    assert measures.cd_lpc(scene.clean, output, RATE) < measures.cd_lpc(scene.clean, scene.beamformed, RATE) - 0.55
    assert abs(lag(np.diff(output), np.diff(scene.clean))) <= 1
    assert output.std() == pytest.approx(scene.signal[0].std(), rel=0.15)


def test_the_reference_may_be_the_farthest_microphone(scene):
    output = ml_bench(scene.signal, reference=9)
    later = round(schmid.PAPER.delays[9] - schmid.PAPER.delays[0])
    assert abs(lag(np.diff(output), np.diff(scene.clean)) - later) <= 1
    assert distance(scene, np.roll(output, -later)) < distance(scene, scene.beamformed) - 0.5


def test_the_anchor_stops_the_decay_on_long_input(speech):
    scene = schmid.paper_scene(speech, 0.2, n_mics=6, rng=np.random.default_rng(0))
    change = {}
    for anchor in ("sparse", "none"):  # a low A makes the phase drift sooner
        output = ml_bench(np.tile(scene.signal, 6), transition=0.997, choices=Choices(anchor=anchor)).reshape(6, -1)
        change[anchor] = measures.stoi(scene.clean, output[-1], RATE) - measures.stoi(scene.clean, output[0], RATE)
    assert change["sparse"] > -0.003
    assert change["none"] < -0.03


@pytest.mark.parametrize("rate", [8000, 44100, 96000])
def test_other_rates(scene, rate):
    signal = resample_poly(scene.signal[:4, : 5 * RATE], rate, RATE, axis=1)
    output = ml_bench(signal, rate)
    assert output.shape == signal[0].shape
    clean = resample_poly(scene.clean[: 5 * RATE], rate, RATE)
    assert measures.stoi(clean, output, rate) > measures.stoi(clean, signal[0], rate) + 0.03


@pytest.mark.parametrize("gain", [1e-60, 1e-4, 3e4, 1e60])
def test_the_level_only_scales_the_output(gain):
    signal = toy_signal()
    assert_allclose(ml_bench(gain * signal, TINY_RATE) / gain, ml_bench(signal, TINY_RATE), atol=1e-8)


def test_leading_silence_changes_nothing():
    signal = toy_signal()
    output = ml_bench(np.pad(signal, ((0, 0), (320, 0))), TINY_RATE)
    assert_allclose(output[320:], ml_bench(signal, TINY_RATE), atol=1e-10)
    assert_array_equal(ml_bench(np.zeros((2, 3000))), np.zeros(3000))


@pytest.mark.parametrize("fault", ["noise first", "dead reference", "reference dies", "dead other", "duplicate"])
def test_awkward_input_still_beats_the_beamformer(scene, fault):
    signal = scene.signal.copy()
    if fault == "noise first":
        signal = np.hstack([0.03 * signal.std() * np.random.default_rng(1).standard_normal((10, 5 * RATE)), signal])
    elif fault == "duplicate":
        signal[1] = signal[0]
    else:
        signal[4 if fault == "dead other" else 0, 3 * RATE if fault == "reference dies" else 0 :] = 0
    output = ml_bench(signal)[-len(scene.clean) :]
    assert distance(scene, output) < distance(scene, scene.beamformed)
    assert output.std() == pytest.approx(scene.signal[0].std(), rel=0.3)


def test_a_microphone_that_comes_alive_is_learnt():
    signal = toy_signal(length=40000)
    signal[2, :20000] = 0
    stream = MlBench(3, TINY_RATE)
    stream.process(signal[:, :20000])
    assert np.mean(abs(stream.channels[2]) ** 2) < 1e-6
    stream.process(signal[:, 20000:])
    assert np.mean(abs(stream.channels[2]) ** 2) > 0.05


@pytest.mark.parametrize("wave", [np.ones(8000), np.sin(np.arange(8000) * np.pi / 8), np.eye(1, 8000, 4000)[0]])
def test_degenerate_signals_stay_bounded(wave):
    assert 0.1 < abs(ml_bench(np.stack([wave, wave]))).max() < 3


ALTERNATIVES = [
    ("start", "all"),
    ("start_variance", 10),
    ("lead_s", 0),
    ("input_frame", "padded"),
    ("speech_frame", "previous"),
    ("constrain_equaliser", False),
    ("constrain_update", False),
    ("process_noise", "own"),
    ("noise_error", "prior"),
    ("noise_smoothing", 0.9),
    ("normalisation", "overall"),
    ("normalisation", "none"),
    ("anchor", "reference"),
    ("anchor", "none"),
    ("skip_silence", False),
    ("match_level", False),
]


def test_every_choice_has_an_effect():
    assert {name for name, _ in ALTERNATIVES} == {field.name for field in fields(Choices)}
    signal = toy_signal()
    signal[:, 300:400] = 0
    ours = ml_bench(signal, TINY_RATE)
    for name, value in ALTERNATIVES:
        output = ml_bench(signal, TINY_RATE, choices=replace(Choices(), **{name: value}))
        assert 1e-6 < abs(output - ours).max() < 100, name


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ml_bench(np.ones(4000)), "at least 2 microphones"),
        (lambda: ml_bench(np.ones((4000, 2))), r"\(mic, sample\)"),
        (lambda: ml_bench(np.full((2, 4000), 1e200)), "must lie within"),
        (lambda: MlBench(2, 16), "rate"),
        (lambda: MlBench(2, reference=2), "reference"),
        (lambda: MlBench(2, transition=1.1), "transition"),
        (lambda: MlBench(2, filter_s=512), "filter_s"),
        (lambda: MlBench(2).process(np.ones((100, 2))), "2 rows"),
        (lambda: MlBench(2).process(np.ones((2, 9), complex)), "real numbers"),
        (lambda: Choices(anchor="spares"), "anchor must be one of"),
        (lambda: Choices(noise_smoothing=1), "noise_smoothing"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_refused_block_leaves_the_stream_usable_and_a_flush_ends_it():
    signal, stream = toy_signal(), MlBench(3, TINY_RATE)
    first = stream.process(signal[:, :100])
    with pytest.raises(ValueError, match="holds nan"):
        stream.process(np.full((3, 100), np.nan))
    output = np.concatenate([first, stream.process(signal[:, 100:]), stream.flush(), stream.flush()])
    assert_allclose(output, ml_bench(signal, TINY_RATE), atol=1e-12)
    with pytest.raises(ValueError, match="flushed"):
        stream.process(signal)
