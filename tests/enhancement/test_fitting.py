"""`fit_model`: what it finds, the filter on it, broken channels, long recordings and bad input."""

import copy
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import revcomp
from revcomp.algorithms.notation import diag
from revcomp.enhancement.fitting import FittedModel
from revcomp.lab import corpus, moving, rooms, scenes
from revcomp.lab.audio import resample

RATE, ARRAY = 16000, revcomp.circular_array(6)
SPEECH = corpus.embedded_speech()[0].signal[: 4 * RATE]


def room(azimuth_deg):
    return rooms.simulated_room(0.3, 1.2, ARRAY, azimuth_deg=azimuth_deg)


@pytest.fixture(scope="module")
def scene():
    return scenes.speech_scene(room(70), SPEECH, rsnr_db=20, rng=np.random.default_rng(0))


@pytest.fixture(scope="module")
def model(scene):
    return revcomp.fit_model(scene.signal, RATE, ARRAY)


def filtered(signal, model, estimator="psd_ls"):
    spectrum = revcomp.stft(np.atleast_2d(signal), model.stft)
    output = revcomp.mwf(spectrum, revcomp.estimate(estimator, spectrum, model), model)
    return revcomp.istft(output, model.stft, length=signal.shape[-1])


def ratio_db(desired, output):
    return 10 * np.log10(np.sum(desired**2) / np.sum((output - desired) ** 2))


def noise_error_db(model, noise):
    """(freq,) from 100 Hz to 3.5 kHz."""
    true = revcomp.psd_matrix(revcomp.stft(noise, model.stft))
    errors = 10 * np.log10(diag(model.noise).sum(axis=1) / diag(true).sum(axis=1))
    return errors[(model.stft.freqs > 100) & (model.stft.freqs < 3500)]


def test_it_finds_the_direction_and_the_room_and_filters_as_the_true_model_does(scene, model):
    assert isinstance(model, revcomp.Model) and model.stft == revcomp.Stft()
    assert model.azimuth_deg == pytest.approx(70, abs=2) and 0 <= model.elevation_deg < 20
    assert 0.2 < model.t60 < 0.7  # in a short recording, the voice's own decay makes a dry room seem longer
    true = ratio_db(scene.direct[0], filtered(scene.signal, scene.model))
    for fitted in (model, revcomp.fit_model(scene.signal, RATE)):
        assert ratio_db(scene.direct[0], filtered(scene.signal, fitted)) > true - 0.5


def test_the_fundamental_of_the_voice_does_not_count_as_noise(scene, model):
    assert noise_error_db(model, scene.noise).max() < 5


@pytest.mark.parametrize(
    ("rate", "config"),
    [
        (8000, None),
        (44100, None),
        (RATE, revcomp.Stft(RATE, 128, 32, 129)),
        (RATE, revcomp.Stft(RATE, 2048, 512, 2048)),
    ],
)
def test_the_model_is_in_the_units_of_its_transform(scene, rate, config):
    signal, noise, desired = (3e4 * resample(x, RATE, rate) for x in (scene.signal, scene.noise, scene.direct[0]))
    model = revcomp.fit_model(signal, rate, ARRAY, stft=config)
    assert model.stft == (config or revcomp.Stft.from_seconds(rate))
    assert model.azimuth_deg == pytest.approx(70, abs=2)
    assert abs(np.median(noise_error_db(model, noise))) < 1.2
    assert ratio_db(desired, filtered(signal, model)) > ratio_db(desired, signal[0]) + 2


def test_the_level_changes_only_the_noise(scene, model):
    quiet = revcomp.fit_model(1e-9 * scene.signal, RATE, ARRAY)
    np.testing.assert_allclose(quiet.steering, model.steering, atol=1e-3)
    np.testing.assert_allclose(diag(quiet.noise), 1e-18 * diag(model.noise), rtol=1e-3)


def test_an_offset_counts_as_noise(scene):
    shifted = scene.signal + np.abs(scene.signal).max() * np.linspace(-1, 1, 6)[:, None]
    model = revcomp.fit_model(shifted, RATE, ARRAY)
    assert ratio_db(scene.direct[0], filtered(shifted, model)) > ratio_db(scene.direct[0], scene.signal[0])


FAULTS = {
    "dead": lambda signal, mic, hiss: 0,
    "stuck": lambda signal, mic, hiss: 1e-4,
    "faint hiss": lambda signal, mic, hiss: 1e-3 * hiss,
    "loud hiss": lambda signal, mic, hiss: 3 * hiss,
    "copy": lambda signal, mic, hiss: signal[4],
    "inverted copy": lambda signal, mic, hiss: -0.5 * signal[4],
    "inverted": lambda signal, mic, hiss: -signal[mic],
    "dies": lambda signal, mic, hiss: signal[mic] * (np.arange(len(hiss)) < 2.5 * RATE),
}


@pytest.mark.parametrize("mic", [0, 2])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_microphone_costs_little(scene, model, fault, mic):
    signal = scene.signal.copy()
    signal[mic] = FAULTS[fault](signal, mic, signal.std() * np.random.default_rng(1).standard_normal(len(SPEECH)))
    references = {"copy": scene.direct[4], "inverted copy": -0.5 * scene.direct[4], "inverted": -scene.direct[0]}
    desired = scene.direct[0] if mic or fault == "dies" else references.get(fault, scene.direct[1])
    fitted = revcomp.fit_model(signal, RATE, ARRAY)
    assert fitted.azimuth_deg == pytest.approx(70, abs=3)
    assert ratio_db(desired, filtered(signal, fitted)) > ratio_db(scene.direct[0], filtered(scene.signal, model)) - 2


def test_one_microphone(scene):
    model = revcomp.fit_model(scene.signal[0], RATE, ARRAY[:1])
    assert model.azimuth_deg is None and (model.steering == 1).all()
    assert ratio_db(scene.direct[0], filtered(scene.signal[0], model, "lrsv")) > ratio_db(
        scene.direct[0], scene.signal[0]
    )


@pytest.mark.parametrize("level", [0, 0.25])
def test_silence_gives_a_model_without_a_direction(level):
    model = revcomp.fit_model(np.full((6, 4000), level), RATE, ARRAY)
    assert model.azimuth_deg is None and model.elevation_deg is None and not model.noise.any()
    assert not filtered(np.zeros((6, 4000)), model, "combined").any()


def test_steady_noise_alone_is_found_as_noise(scene):
    assert abs(np.median(noise_error_db(revcomp.fit_model(scene.noise, RATE), scene.noise))) < 1


def test_of_two_positions_the_one_with_more_speech_is_taken(scene):
    path = [room(-60), scene.room, scene.room, scene.room]
    walk = moving.walk(path, np.tile(SPEECH, 2), rsnr_db=20, rng=np.random.default_rng(0))
    assert revcomp.fit_model(walk.signal, RATE, ARRAY).azimuth_deg == pytest.approx(70, abs=2)


def test_the_speech_in_a_long_recording_is_found_in_bounded_memory(scene):
    mics = [0, 2, 4]
    signal = np.tile(scene.noise[mics].astype(np.float32), 200)
    signal[:, : 60 * RATE] = 0
    signal[:, 600 * RATE : 612 * RATE] += np.tile(scene.reverberant[mics], 3)
    tracemalloc.start()
    model = revcomp.fit_model(signal, RATE, ARRAY[mics])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.azimuth_deg == pytest.approx(70, abs=3) and peak < signal.nbytes
    signal[1, -1] = np.nan
    with pytest.raises(ValueError, match=f"nan at sample {signal.shape[1] - 1} of channel 1"):
        revcomp.fit_model(signal, RATE)


def test_the_direction_follows_the_model(model):
    for same in (copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model)), replace(model, t60=1.0)):
        assert same.azimuth_deg == model.azimuth_deg and not same.positions.flags.writeable
    turned = replace(model, steering=revcomp.plane_wave(ARRAY, model.stft.freqs, -100, 30))
    for each in (turned, turned.select([5, 1, 3])):
        assert (each.azimuth_deg, each.elevation_deg) == pytest.approx((-100, 30))
    assert ARRAY.flags.writeable


def steered(positions, azimuth_deg, elevation_deg):
    config = revcomp.Stft(RATE, 128, 64, 128)
    coherence = revcomp.diffuse_coherence(positions, config.freqs)
    steering = revcomp.plane_wave(positions, config.freqs, azimuth_deg, elevation_deg)
    return FittedModel(steering, coherence, coherence, stft=config, positions=positions)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(-180, 180), st.floats(-90, 90), st.integers(1, 3), st.integers(0, 100))
def test_the_reported_direction_gives_the_steering_vector_back(azimuth_deg, elevation_deg, axes, seed):
    rotation = np.linalg.qr(np.random.default_rng(seed).standard_normal((3, 3)))[0]
    model = steered(0.1 * np.vstack([np.zeros(3), rotation[:axes]]), azimuth_deg, elevation_deg)
    again = steered(model.positions, model.azimuth_deg, model.elevation_deg)
    np.testing.assert_allclose(again.steering, model.steering, atol=1e-5)


@pytest.mark.parametrize(
    ("axis", "true", "reported"),
    [([1, 0, 0], (-60, 0), (60, 0)), ([-1, 0, 0], (0, 60), (60, 0)), ([0, 1, 0], (150, 0), (30, 0))],
)
def test_a_line_array_reports_the_documented_side(axis, true, reported):
    model = steered(np.outer([0, 0.05, 0.1], axis), *true)
    assert (model.azimuth_deg, model.elevation_deg) == pytest.approx(reported, abs=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"signal": np.ones((8000, 2))}, "transpose"),
        ({"signal": np.ones((2, 100))}, "too short"),
        ({"signal": np.ones((33, 8000))}, "limit of 32"),
        ({"signal": np.ones((2, 513, 20), complex)}, "real numbers"),
        ({"signal": np.full((2, 8000), np.inf)}, "holds inf"),
        ({"signal": np.full((2, 8000), 1e200)}, "below 1e"),
        ({"positions": 1000 * ARRAY[:2]}, "in metres"),
        ({"rate": 16}, "sampling rate"),
        ({"rate": revcomp.Stft()}, "sampling rate"),
        ({"positions": ARRAY}, "for 6 microphones, but there are 2"),
        ({"positions": np.ones((2, 2))}, r"\(mic, 3\)"),
        ({"stft": 512}, "revcomp.Stft"),
        ({"stft": revcomp.Stft(8000)}, "8000 Hz, but the signal's rate is 16000"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        revcomp.fit_model(**{"signal": np.ones((2, 8000)), "rate": RATE} | changes)
