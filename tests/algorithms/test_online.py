"""OnlineMwf against the batch calls, and with a model that changes."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import revcomp
from revcomp import OnlineMwf, estimate, mwf
from revcomp.algorithms.estimators import INFO
from revcomp.lab.experiments.probes import few_bins
from tests.algorithms.fields import SMALL, field

every_causal = pytest.mark.parametrize("name", [name for name in INFO if INFO[name].causal])


def in_pieces(online, spectrum, cuts):
    """Output, PSD, weights and gain, each joined over the calls."""
    parts = [
        (online.process(each), online.psd, online.weights, online.gain) for each in np.split(spectrum, cuts, axis=2)
    ]
    return [np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)]


@every_causal
@settings(max_examples=8)
@given(
    cuts=st.lists(st.integers(0, 53), max_size=8).map(sorted), fault=st.sampled_from([None, "dead", "fails", "silence"])
)
def test_any_cut_gives_the_batch_result(name, cuts, fault):
    spectrum, model, _ = field(general=True)
    spectrum[:, :, 30:] *= 30
    if fault:
        spectrum[{"dead": np.s_[1], "fails": np.s_[0, :, 11:40], "silence": np.s_[:, :, np.r_[:7, 20:29]]}[fault]] = 0
    output, psd, weights, gain = in_pieces(OnlineMwf(name, model), spectrum, cuts)
    whole = estimate(name, spectrum, model)
    assert_allclose(psd, whole, rtol=1e-6, atol=1e-8)
    assert_allclose(output, mwf(spectrum, whole, model), rtol=1e-6, atol=1e-8)
    assert_allclose(gain * (weights.conj() * spectrum).sum(axis=0), output, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "options", "filters"),
    [
        ("ml_newton", {"iterations": 3, "beta": 0.5}, {"gain_floor": 0.3, "prior_weight": 0.5}),
        ("blocking_ml_newton", {"iterations": 3, "loading": 0.1}, {"loading": 0.1}),
        ("lrsv", {"late_onset_s": 0.048, "clip_excess": False}, {"loading": 0.2}),
        ("ctf", {"late_onset_s": 0.032, "taps": 2}, {}),
        ("combined", {"late_onset_s": 0.048}, {}),
    ],
)
def test_options_reach_the_estimator_and_the_filter(name, options, filters):
    spectrum, model, _ = field()
    online = OnlineMwf(name, model, **options | filters)
    output = np.transpose([online.process(frame) for frame in spectrum.transpose(2, 0, 1)])
    assert online.psd.shape == online.gain.shape == (33,) and online.weights.shape == (4, 33)
    assert_allclose(output, mwf(spectrum, estimate(name, spectrum, model, **options), model, **filters), atol=1e-8)


def test_the_filter_may_have_a_loading_of_its_own():
    spectrum, model, _ = field()
    output = OnlineMwf("evd", model, loading=0.3, filter_loading=0).process(spectrum)
    assert_allclose(output, mwf(spectrum, estimate("evd", spectrum, model, loading=0.3), model, loading=0), atol=1e-8)


def turned(model, azimuth_deg):
    return replace(model, steering=revcomp.plane_wave(revcomp.circular_array(4, 0.4), SMALL.freqs, azimuth_deg))


@every_causal
def test_both_backends_agree_while_the_model_changes(name):
    spectrum, model, _ = field(frames=24)
    noisier = replace(turned(model, 50), noise=field(general=True).model.noise)
    models = [
        few_bins(spectrum, each, [5, 9, 20])[1] for each in (model, turned(model, 50), noisier, turned(noisier, 30))
    ]
    pieces, results = np.split(spectrum[:, [5, 9, 20]], [7, 8, 17], axis=2), []
    for backend in ("numpy", "numba"):
        online = OnlineMwf(name, models[0], backend=backend)
        results.append(np.hstack([online.process(*pair) for pair in zip(pieces, models, strict=True)]))
    assert_allclose(*results, rtol=1e-3 if name == "ctf" else 1e-5, atol=1e-7)


def test_both_backends_of_lrsv_agree_when_the_room_changes():
    spectrum, model, _ = field(frames=20)
    onlines = [OnlineMwf("lrsv", model, backend=backend, late_onset_s=0.048) for backend in ("numpy", "numba")]
    for online in onlines:
        online.process(spectrum[:, :, :10])
        online.process(spectrum[:, :, 10:], replace(model, t60=0.8, coherence=2 * model.coherence))
    assert_allclose(onlines[0].psd, onlines[1].psd, rtol=1e-6)


@pytest.mark.parametrize("name", ["blocking_ls", "blocking_ml_root", "ml_newton", "em_diffuse", "psd_ls", "cdr", "evd"])
def test_the_averages_carry_over_to_a_new_model(name):
    spectrum, model, _ = field()
    online = OnlineMwf(name, replace(turned(model, 170), noise=9 * model.noise))
    online.process(spectrum[:, :, :20])
    online.process(spectrum[:, :, 20:21], model)
    online.process(spectrum[:, :, 21:])
    assert online.model is model
    assert_allclose(online.psd, estimate(name, spectrum, model)[:, 21:], rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", ["psd_ls", "ctf", "combined"])
def test_bad_input_leaves_the_state_as_it_was(name):
    spectrum, model, _ = field()
    online = OnlineMwf(name, model)
    online.process(spectrum[:, :, :10])
    twins = copy.deepcopy(online), pickle.loads(pickle.dumps(online))
    broken, good = spectrum[:, :, 10:13].copy(), spectrum[:, :, 10:]
    broken[1, 2, 2] = np.nan
    mistakes = [
        (broken, turned(model, 0), "finite"),
        (good[:3], None, "layout"),
        (good, model.select([0, 1]), "keep the 4"),
    ]
    if name != "psd_ls":
        mistakes.append((good, replace(model, t60=None), "t60 is missing"))
    for frames, other, cause in mistakes:
        with pytest.raises(ValueError, match=cause):
            online.process(frames, other)
    output = online.process(good)
    for twin in twins:
        assert_allclose(twin.process(good), output, atol=1e-9)


@every_causal
def test_the_state_does_not_grow(name):
    spectrum, model, _ = field(frames=200)
    online, sizes = OnlineMwf(name, model), []
    for n in range(200):
        online.process(spectrum[:, :, n], turned(model, n) if n % 20 == 0 else None)
        if n in (41, 199):
            sizes.append(len(pickle.dumps(online)))
    assert sizes[0] == sizes[1]


def test_the_only_working_microphone_is_passed_on_with_a_warning():
    spectrum, model, _ = field(mics=2)
    spectrum[0] = 0
    online = OnlineMwf("psd_ls", model)
    with pytest.warns(UserWarning, match="dead or copies"):
        assert np.abs(online.process(spectrum)).mean() > 0.5
    assert_array_equal(online.weights[0], 0)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("em_estimated", {}, "learns the coherence from all frames"),
        (lambda spectrum, model: None, {}, "built-in estimators only"),
        ("psd_ls", {"gain_flor": 0}, "did you mean 'gain_floor'"),
        ("psd_ls", {"beta": 2}, "beta must lie between"),
        ("psd_ls", {"gain_floor": 2}, "gain_floor must lie between"),
    ],
)
def test_what_cannot_run_is_refused_at_once(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        OnlineMwf(name, field().model, **options)
