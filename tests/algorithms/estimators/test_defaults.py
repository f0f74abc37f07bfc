"""Without any option, the estimators are right on any array and at any hop."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import revcomp
from revcomp import Model, Stft, circular_array, estimate
from revcomp.algorithms.loading import default_loading
from revcomp.algorithms.notation import outer
from revcomp.lab import evaluation, rooms, scenes
from tests.algorithms.fields import field

LOADED = ["blocking_ml_root", "blocking_ml_newton", "ml_newton", "em_diffuse", "em_estimated", "evd"]
COARSE = Stft(rate=16000, window=80, hop=40, fft_size=80)  # bin 1 is at 200 Hz


def free_field(positions, config=COARSE, azimuth_deg=90):
    """Unit reverberation, with noise 70 dB under it."""
    steering = revcomp.plane_wave(positions, config.freqs, azimuth_deg)
    coherence = revcomp.diffuse_coherence(positions, config.freqs)
    return Model(steering, coherence, 1e-7 * np.ones_like(coherence) * np.eye(len(positions)), stft=config)


def exact_bias_db(name, model, phi_x=1.0, **options):
    """(freq,) error for φd = 1, on frames whose mean y yᴴ is exactly Eq. (2) and which all have the same power."""
    mics = model.n_mics
    values, vectors = np.linalg.eigh(phi_x * outer(model.steering) + model.coherence + model.noise)
    phases = np.exp(2j * np.pi * np.outer(np.arange(mics), np.arange(600 * mics)) / mics)
    spectrum = ((vectors * np.sqrt(np.abs(values))[:, None]) @ phases).swapaxes(0, 1)
    psd = estimate(name, spectrum, model, beta=1 - 0.015 / mics, **options)
    return 10 * np.log10(psd[model.stft.freqs >= 200, -mics:].mean(axis=1))


@pytest.mark.parametrize("name", LOADED)
@pytest.mark.parametrize(
    ("positions", "config"),
    [
        (circular_array(2, 0.006), COARSE),
        (circular_array(2, 0.002), Stft(48000, 240, 120, 240)),
        (circular_array(2, 0.5), Stft(8000, 40, 20, 40)),
        (circular_array(3, 0.007), COARSE),
    ],
    ids=["12 mm pair", "4 mm pair", "1 m pair", "12 mm triangle"],
)
def test_loading_hardly_biases_a_small_array(name, positions, config):
    model = free_field(positions, config)
    reference = exact_bias_db(name, model, loading=0) if name.startswith("em") else 0  # EM works on single frames
    assert np.abs(exact_bias_db(name, model) - reference).max() < 1.5


@pytest.mark.parametrize(
    ("positions", "quiet_db", "noisy_db"),
    [
        (circular_array(), [-5, -1], -2),
        (np.outer(range(4), [0.04, 0, 0]), [-5, -2], -1),
        (circular_array(32, 0.05), [-11, -8], -2),
    ],
    ids=["paper", "line", "dense"],
)
def test_the_bias_of_redundant_microphones_is_as_documented(positions, quiet_db, noisy_db):
    model = free_field(positions, Stft(2000, 10, 5, 10))  # bins at 0, 200, ... 1000 Hz
    for name in ("evd", "blocking_ml_root"):
        assert_allclose(exact_bias_db(name, model)[[0, -1]], quiet_db, atol=0.5)
    noisy = replace(model, noise=1e5 * model.noise)
    assert exact_bias_db("blocking_ml_root", noisy)[0] == pytest.approx(noisy_db, abs=0.5)
    assert exact_bias_db("evd", noisy)[0] == pytest.approx(quiet_db[0], abs=0.6)


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_the_papers_array_is_loaded_by_a_hundredth(rate):
    assert_allclose(default_loading(free_field(circular_array(), Stft.from_seconds(rate))), 0.01)


@pytest.mark.parametrize("name", [*LOADED, "combined"])
def test_every_estimator_that_loads_takes_the_arrays_own_loading(name):
    spectrum, model, _ = field(mics=3, radius_m=0.01)
    low = (1 - abs(model.coherence[7, 0, 1])) / 4  # all pairs are alike, and bin 7 is the first above 200 Hz
    assert default_loading(model)[:8] == pytest.approx(low)
    assert low < 0.001
    assert_allclose(estimate(name, spectrum, model)[1], estimate(name, spectrum, model, loading=low)[1], rtol=0.02)


@pytest.mark.parametrize("rsnr_db", [0, 15])
def test_cdr_does_not_underestimate_in_noise(rsnr_db):
    rng = np.random.default_rng(0)
    scene = scenes.stationary_scene(circular_array(), ddr_db=10, rsnr_db=rsnr_db, duration_s=1, rng=rng)
    errors = evaluation.log_errors(scene, estimate("cdr", scene.spectrum, scene.model), "positive")
    assert -2 < np.nanmean(errors) < 4


@pytest.mark.parametrize("phi_x", [0.3, 10])
def test_cdr_is_unbiased_with_unequal_steering_magnitudes(phi_x):
    model = free_field(circular_array(3), azimuth_deg=20)
    model = replace(model, steering=model.steering * [1, 0.3, 2])
    assert np.abs(exact_bias_db("cdr", model, phi_x)).max() < 0.3


@pytest.mark.parametrize(("hop_s", "onset_s"), [(0.004, 0.016), (0.01, 0.02), (0.016, 0.016), (0.032, 0.032)])
def test_the_oracle_and_the_temporal_estimators_share_the_late_onset(hop_s, onset_s):
    config = Stft.from_seconds(16000, 2 * hop_s)
    room = rooms.simulated_room(0.2, 1.0, circular_array(2))
    scene = scenes.speech_scene(room, np.eye(1, 2000)[0], rng=np.random.default_rng(0), config=config)
    assert np.argmax(np.abs(scene.late[0]) > 1e-12) == np.ceil(room.arrivals[0] + onset_s * 16000)
    for name in ("lrsv", "ctf", "combined"):
        told = estimate(name, scene.spectrum, scene.model, late_onset_s=onset_s)
        assert_allclose(estimate(name, scene.spectrum, scene.model), told)
