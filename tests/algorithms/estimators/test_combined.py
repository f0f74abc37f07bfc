"""The combined estimator against its plain form, and on sound that follows both of its models."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import revcomp
from revcomp import estimate
from tests.algorithms.fields import SMALL, draw, field, gaussian

OTHER_CONSTANTS = {
    "leak": 0.1, "reflections": 0.2, "unseen": 1, "inertia": 0.3, "stretch": 0.8, "steering_doubt": 3,
    "gain_doubt": 0.2, "noise_doubt": 3, "memory_s": 0.2, "loading": 0.1, "late_onset_s": 0.048,
}  # fmt: skip
IDEAL = {"leak": 0, "reflections": 0, "stretch": 1}  # `room` has no early reflections, and decays as told


def room(frames=600, mics=6, drr_db=8.0, phi_v=1e-3):
    """Bursts of a plane wave and their exponential, diffuse tail: the spectrum, the model and the late power."""
    rng = np.random.default_rng(3)
    model = replace(field(mics=mics, frames=1, phi_v=phi_v).model, t60=0.4, drr_db=drr_db)
    phi_x = 10 ** rng.uniform(-3, 1, (33, frames // 6)).repeat(6, axis=1)
    source = np.sqrt(phi_x) * gaussian(rng, 33, frames)
    decay = 10 ** (-6 * SMALL.hop_s / model.t60)
    tail = np.append(0, (1 - decay) * decay ** np.arange(50)) / 10 ** (drr_db / 10)
    phi_d = np.array([np.convolve(np.abs(x) ** 2, tail)[:frames] for x in source])
    late = np.sqrt(phi_d) * draw(rng, model.coherence, frames)
    spectrum = model.steering.T[:, :, None] * source + late + draw(rng, model.noise, frames)
    return spectrum, model, np.mean(np.abs(late) ** 2, axis=0)


def rms_db(psd, oracle):
    """Once the learning has settled, and where the array has some resolution."""
    return np.sqrt(np.mean((10 * np.log10(np.maximum(psd, 1e-4)[8:, 300:] / oracle[8:, 300:])) ** 2))


@pytest.mark.parametrize(
    ("setting", "options"),
    [
        ({"mics": 8}, {}),
        ({"mics": 1}, {}),
        ({"mics": 2}, {"predict_only": True, "gain_doubt": 0}),
        ({"mics": 5, "general": True}, {}),
        ({"mics": 3, "general": True}, OTHER_CONSTANTS),
    ],
    ids=str,
)
def test_equals_the_plain_form(setting, options):
    spectrum, model, _ = field(frames=37, **setting)
    slow = estimate("combined", spectrum, model, backend="numpy", **options)
    assert slow[:, 4:].all()
    assert_allclose(estimate("combined", spectrum, model, **options), slow, rtol=1e-5)


def test_equals_the_plain_form_at_another_hop_with_a_room_that_varies_over_frequency():
    spectrum, model, _ = field(mics=3, frames=20, general=True)
    model = replace(model, t60=np.linspace(0.7, 0.1, 33), drr_db=np.linspace(-20, 20, 33), stft=replace(SMALL, hop=8))
    assert_allclose(
        estimate("combined", spectrum, model), estimate("combined", spectrum, model, backend="numpy"), rtol=1e-5
    )


def test_beats_either_model_alone_at_any_smoothing():
    spectrum, model, oracle = room()
    alone = [
        rms_db(estimate(name, spectrum, model, beta=beta), oracle)
        for name in ("lrsv", "blocking_ml_root")
        for beta in (0, 0.3, 0.73)
    ]
    assert rms_db(estimate("combined", spectrum, model), oracle) < min(alone)
    assert rms_db(estimate("combined", spectrum, model, **IDEAL), oracle) < 0.7 * min(alone)


@pytest.mark.parametrize("error_db", [-8, 8])
def test_learns_that_the_drr_is_wrong(error_db):
    spectrum, model, oracle = room()
    wrong = replace(model, drr_db=model.drr_db + error_db)
    learnt, fixed = (rms_db(estimate("combined", spectrum, wrong, gain_doubt=g, **IDEAL), oracle) for g in (1, 0))
    assert learnt < 0.7 * fixed


@pytest.mark.parametrize("error_db", [-6, 6])
def test_does_not_take_an_error_in_the_noise_for_one_in_the_drr(error_db):
    spectrum, model, oracle = room(phi_v=0.3)
    wrong = replace(model, noise=model.noise * 10 ** (error_db / 10))
    wary = rms_db(estimate("combined", spectrum, wrong, **IDEAL), oracle)
    trusting = rms_db(estimate("combined", spectrum, wrong, noise_doubt=0, **IDEAL), oracle)
    assert wary < 0.8 * trusting


def test_learns_that_the_steering_is_wrong():
    spectrum, model, oracle = room(drr_db=15)
    wrong = replace(model, steering=revcomp.plane_wave(revcomp.circular_array(6, 0.4), SMALL.freqs, 35))
    learnt, fixed = (rms_db(estimate("combined", spectrum, wrong, steering_doubt=doubt), oracle) for doubt in (1, 0))
    assert learnt < 0.7 * fixed


@pytest.mark.parametrize("noise_share", [0, 1])
def test_recovers_after_a_long_digital_silence(noise_share):
    spectrum, model, oracle = room()
    model = replace(model, noise=noise_share * model.noise)
    psd = estimate("combined", np.concatenate([spectrum, np.zeros((6, 33, 5000)), spectrum], axis=2), model)
    assert psd[:, 5500].max() < 1e-4
    assert rms_db(psd[:, -600:], oracle) == pytest.approx(rms_db(psd[:, :600], oracle), rel=0.1)


def test_the_order_of_the_microphones_does_not_matter_in_a_symmetric_array():
    spectrum, model, _ = field(mics=8)
    model = replace(model, noise=0.1 * revcomp.psd_matrix(gaussian(np.random.default_rng(0), 8, 33, 50)))
    order = [3, 0, 7, 1, 5, 2, 6, 4]
    assert_allclose(estimate("combined", spectrum[order], model.select(order)), estimate("combined", spectrum, model))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    mics=st.integers(1, 5),
    phi_v=st.sampled_from([0, 1e-9, 1, 1e3]),
    t60=st.floats(1e-3, 100),
    drr_db=st.floats(-60, 60),
    loading=st.sampled_from([0, 0.01]),
)
@example(mics=5, phi_v=0, t60=100, drr_db=60, loading=1e-5)
@example(mics=3, phi_v=0, t60=0.1, drr_db=0, loading=1e-3)
def test_stays_finite_and_bounded_whatever_it_is_told(mics, phi_v, t60, drr_db, loading):
    spectrum, model, _ = field(mics=mics, frames=400)
    model = replace(model, noise=phi_v * model.noise, t60=t60, drr_db=drr_db)
    psd = estimate("combined", spectrum, model, loading=loading)
    assert psd.min() >= 0
    assert psd.max() < 100 * np.max(np.abs(spectrum) ** 2)


@pytest.mark.parametrize("option", [{"leak": -1}, {"inertia": 1.5}, {"memory_s": 0}, {"unseen": np.nan}], ids=str)
def test_refuses_constants_out_of_range(option):
    spectrum, model, _ = field()
    with pytest.raises(ValueError, match=next(iter(option))):
        estimate("combined", spectrum, model, **option)
