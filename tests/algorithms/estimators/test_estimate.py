"""What holds for every estimator: causality, invariances, awkward input, and the checks of `estimate`."""

import doctest
import inspect
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from revcomp import ESTIMATORS, Model, Stft, circular_array, diffuse_coherence, estimate, estimate_joint, mwf
from revcomp.algorithms.checks import as_spectrum
from revcomp.algorithms.estimators import INFO, options_of
from revcomp.algorithms.faults import stretches
from tests.algorithms.fields import draw, field, gaussian

every_estimator = pytest.mark.parametrize("name", INFO)
SPATIAL = [name for name in INFO if INFO[name].min_mics > 1]


def working(spectrum, model):
    (part,) = stretches(as_spectrum(spectrum, model), model)
    return part.mics


def assert_is_psd(psd, spectrum):
    assert psd.shape == spectrum.shape[1:] and psd.dtype == np.float64
    assert np.isfinite(psd).all() and psd.min() >= 0


@every_estimator
def test_only_the_batch_estimator_looks_ahead(name):
    spectrum, model, _ = field(general=True)
    changed = spectrum.copy()
    changed[:, :, 21:] *= 300 * gaussian(np.random.default_rng(0), 4, 33, 32)
    before = estimate(name, spectrum, model)[:, :21]
    for other in (changed, spectrum[:, :, :21]):
        assert np.allclose(estimate(name, other, model)[:, :21], before, rtol=1e-12, atol=0) == INFO[name].causal


@every_estimator
@pytest.mark.parametrize("gain", [1e-4, 3e4, 1e-20])
def test_level_does_not_matter(name, gain):
    spectrum, model, _ = field()
    scaled = estimate(name, gain * spectrum, replace(model, noise=gain**2 * model.noise))
    assert_allclose(scaled / gain**2, estimate(name, spectrum, model), rtol=1e-5, atol=1e-9)


@every_estimator
def test_phi_d_scales_the_coherence_as_given_whatever_the_steering_length(name):
    spectrum, model, _ = field(general=True)
    other = replace(model, coherence=40 * model.coherence, steering=0.02j * model.steering)
    assert_allclose(40 * estimate(name, spectrum, other), estimate(name, spectrum, model), rtol=1e-5, atol=1e-9)
    if INFO[name].gives_speech:
        speech = estimate_joint(name, spectrum, model)[1]
        assert_allclose(0.02**2 * estimate_joint(name, spectrum, other)[1], speech, rtol=1e-5, atol=1e-9)


@every_estimator
@pytest.mark.parametrize("phi_v", [0.0, 0.1])
def test_silence(name, phi_v):
    spectrum, model, _ = field(mics=3, frames=1400, phi_v=phi_v)
    assert estimate(name, 0 * spectrum[:, :, :20], model).max() < 1e-12
    spectrum[:, :, :20] = spectrum[:, :, 60:-40] = 0
    psd = estimate(name, spectrum, model)
    assert_is_psd(psd, spectrum)
    assert psd[:, -50].max() < 1e-12
    assert 1e-3 < psd[9:, -10:].mean() < 3


@every_estimator
@pytest.mark.parametrize(("fault", "kept"), [("dead", [1, 2, 3]), ("copy", [0, 1, 2])])
def test_dead_and_duplicated_microphones_are_left_out(name, fault, kept):
    spectrum, model, _ = field()
    expected = estimate(name, spectrum[kept], model.select(kept))
    if fault == "dead":
        spectrum[0] = 0
    else:
        spectrum[3] = spectrum[1]
    assert_array_equal(estimate(name, spectrum, model), expected)


@pytest.mark.parametrize("told", [True, False], ids=["Φv measured", "Φv nominal"])
@pytest.mark.parametrize(("gain", "hiss", "offset"), [(0, 1e-3, 0), (0, 0, 50), (0.5, 0, 0), (-1, 1e-3, 0)], ids=str)
def test_so_are_those_that_hiss_or_are_scaled(gain, hiss, offset, told):
    spectrum, model, _ = field(mics=4)
    expected = estimate("ml_newton", spectrum[[0, 1, 3]], model.select([0, 1, 3]))
    spectrum[2] = gain * spectrum[0] + hiss * np.random.default_rng(0).standard_normal(spectrum.shape[1:])
    spectrum[2, 0] += offset
    mixing = np.eye(4)
    mixing[2] = gain * mixing[0]
    model = replace(model, noise=mixing @ model.noise @ mixing.T) if told else model
    assert_allclose(estimate("ml_newton", spectrum, model), expected)


@pytest.mark.parametrize(("hiss", "within"), [(0, 4), (1e-3, 125)])
def test_a_microphone_that_fails_is_left_out_until_it_recovers(hiss, within):
    spectrum, model, _ = field(frames=500)
    spectrum[1, :, 100:400] *= hiss
    before, during, after = stretches(as_spectrum(spectrum, model), model)
    assert (before.mics, during.mics, after.mics) == ((0, 1, 2, 3), (0, 2, 3), (0, 1, 2, 3))
    assert 100 <= during.frames.start <= 100 + within and during.frames.stop == 400
    assert estimate("ml_newton", spectrum, model)[9:, 240:400].mean() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("mics", [2, 4])
@pytest.mark.parametrize("frames", [slice(100, None), slice(100, 120)], ids=["lasting", "burst"])
def test_loud_broken_microphones_do_not_displace_the_good_ones(mics, frames):
    spectrum, model, _ = field(mics=mics, frames=400)
    spectrum[mics // 2 :, :, frames] += 500 * gaussian(np.random.default_rng(0), mics // 2, 33, 400)[:, :, frames]
    assert working(spectrum, model) == tuple(range(mics))


def test_one_of_two_microphones_that_only_hisses_is_left_out():
    spectrum, model, _ = field(mics=2)
    spectrum[0] *= 1e-3
    assert working(spectrum, model) == (1,)


def test_a_lost_packet_restarts_nothing():
    spectrum, model, _ = field()
    spectrum[2, :, 20:23] = 0
    assert working(spectrum, model) == (0, 1, 2, 3)


def test_a_knock_on_one_microphone_or_a_pause_changes_no_decision():
    spectrum, model, _ = field(mics=2, frames=600)
    spectrum[0, :, 300:303] *= 200
    assert working(spectrum, model) == (0, 1)
    spectrum, model, _ = field(frames=400)
    spectrum[:, :, 100:] *= 0.01
    spectrum[2] = 1e-3 * gaussian(np.random.default_rng(0), 33, 400)
    assert working(spectrum, model) == (0, 1, 3)


def test_a_call_with_a_frame_or_two_is_warned_of():
    spectrum, model, _ = field(frames=2)
    with pytest.warns(UserWarning, match="estimate keeps no state.*OnlineMwf") as caught:
        psd = estimate("psd_ls", spectrum, model)
    with pytest.warns(UserWarning, match="mwf keeps no state.*OnlineMwf") as also:
        mwf(spectrum, psd, model)
    assert caught[0].filename == also[0].filename == __file__


@every_estimator
def test_the_help_has_the_formula_and_the_options_and_its_example_runs(name):
    function = ESTIMATORS[name]
    text = inspect.getdoc(function)
    assert "φd" in text and ("Eqs. (" in text or name == "evd")
    assert list(inspect.signature(function).parameters) == ["spectrum", "model", "backend", *function.options]
    assert all(f"\n{option} : " in text for option in function.options)
    assert inspect.getsource(function).startswith(f"def {name}(")
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, None, 0))
    assert result.attempted and not result.failed


def test_microphones_that_the_model_explains_are_kept():
    spectrum, model, _ = field(mics=4)
    gains = np.array([1, 1e-3, 1, 1])
    matrices = {name: getattr(model, name) * np.outer(gains, gains) for name in ("coherence", "noise")}
    assert (
        len(working(spectrum * gains[:, None, None], replace(model, steering=model.steering * gains, **matrices))) == 4
    )

    broadside = replace(model, steering=np.ones((33, 4)), noise=np.tile(2e-6 * np.eye(4), (33, 1, 1)))
    assert len(working(spectrum[[0]] + 1e-3 * gaussian(np.random.default_rng(0), 4, 33, 53), broadside)) == 4


def test_a_close_pair_in_diffuse_noise_is_no_copy():
    rng, pair, freqs = np.random.default_rng(0), circular_array(2, 0.005), Stft().freqs
    coherence = diffuse_coherence(pair, freqs)
    model = Model(np.ones((513, 2)), coherence, 1e-3 * coherence)
    assert len(working(gaussian(rng, 1, 513, 40) + draw(rng, model.noise, 40), model)) == 2


@pytest.mark.parametrize("name", SPATIAL)
def test_one_microphone(name):
    spectrum, model, _ = field(mics=2)
    with pytest.raises(ValueError, match=f"{name} needs at least 2 microphones, got 1"):
        estimate(name, spectrum[:1], model.select([0]))
    with pytest.warns(UserWarning, match="dead or copies"):
        assert not estimate(name, spectrum[[0, 0]], model).any()
    if INFO[name].gives_speech:
        with pytest.warns(UserWarning, match="dead or copies"):
            assert estimate_joint(name, spectrum[[0, 0]], model)[1][:, 10:].mean() == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("name", SPATIAL)
@pytest.mark.parametrize("rank", [0, 1, 3])
def test_singular_noise(name, rank):
    spectrum, model, _ = field(phi_v=0.0, frames=100)
    rng = np.random.default_rng(3)
    mixing = 0.2 * gaussian(rng, 33, 4, rank)
    spectrum = spectrum + (mixing @ gaussian(rng, 33, rank, 100)).swapaxes(0, 1)
    psd = estimate(name, spectrum, replace(model, noise=mixing @ mixing.conj().swapaxes(1, 2)))
    assert_is_psd(psd, spectrum)
    assert 0.4 < psd[9:, 10:].mean() < 1.3


@pytest.mark.parametrize("name", SPATIAL)
def test_zeros_in_the_steering_vector(name):
    spectrum, model, direct = field(mics=2, frames=100, phi_x=0.5)
    spectrum[1] -= direct[1]
    steering = model.steering * [1, 0]
    steering[5] = 0
    psd = estimate(name, spectrum, replace(model, steering=steering))
    assert_is_psd(psd, spectrum)
    assert 0.4 < psd[9:, 10:].mean() < 1.5


@pytest.mark.parametrize("name", SPATIAL)
def test_unloaded_single_precision_coherence(name):
    spectrum, model, _ = field(mics=8, radius_m=0.1)
    model = replace(model, coherence=model.coherence.astype(np.complex64))
    options = {"loading": 0} if "loading" in options_of(name) else {}
    assert_is_psd(estimate(name, spectrum.astype(np.complex64), model, **options), spectrum)


@every_estimator
@given(
    mics=st.integers(2, 6),
    frames=st.integers(1, 35),
    seed=st.integers(0, 999),
    levels=st.tuples(*[st.sampled_from([0.0, 1e-12, 1.0, 1e9])] * 3),
    general=st.booleans(),
)
@pytest.mark.filterwarnings("ignore:all microphones but one", "ignore:.*keeps no state", "error::RuntimeWarning")
def test_any_field_gives_a_psd_and_a_finite_output(name, mics, frames, seed, levels, general):
    phi_x, phi_d, phi_v = levels
    spectrum, model, _ = field(mics, frames, seed=seed, phi_x=phi_x, phi_d=phi_d, phi_v=phi_v, general=general)
    for psd in estimate_joint(name, spectrum, model) if INFO[name].gives_speech else [estimate(name, spectrum, model)]:
        assert_is_psd(psd, spectrum)
        assert np.isfinite(mwf(spectrum, psd, model)).all()


@pytest.mark.parametrize("name", ["blocking_ml_root", "ml_newton", "em_estimated", "psd_ls", "cdr", "lrsv", "evd"])
@given(order=st.permutations(range(4)))
def test_the_order_of_microphones_does_not_matter(name, order):
    spectrum, model, _ = field(general=True, frames=20)
    shuffled = estimate(name, spectrum[order], model.select(order))
    assert_allclose(shuffled, estimate(name, spectrum, model), rtol=1e-5, atol=1e-9)


def test_smoothing_follows_the_hop():
    spectrum, model, _ = field()
    model = replace(model, stft=Stft(rate=2000, window=64, hop=16, fft_size=64))
    assert_allclose(estimate("lcmv", spectrum, model), estimate("lcmv", spectrum, model, beta=0.73**0.5))
    by_time = estimate("lcmv", spectrum, model, time_constant_s=0.1)
    assert_allclose(by_time, estimate("lcmv", spectrum, model, beta=np.exp(-0.08)))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("psdls", {}, "no estimator 'psdls'; did you mean 'psd_ls'"),
        (3, {}, "a name or a function"),
        ("psd_ls", {"betta": 0.5}, "psd_ls has no option 'betta'; did you mean 'beta'"),
        ("psd_ls", {"beta": 1}, "beta must be below 1"),
        ("psd_ls", {"beta": "0.5"}, "beta must be a finite number"),
        ("psd_ls", {"beta": 0.5, "time_constant_s": 0.1}, "give one of them"),
        ("evd", {"loading": -1}, "loading must be at least 0"),
        ("ml_newton", {"iterations": 0}, "iterations must be a whole number"),
        ("em_diffuse", {"iterations": 2.5}, "iterations must be a whole number"),
        ("cdr", {"average": "median"}, "average must be"),
        ("cdr", {"subtract_noise": "no"}, "subtract_noise must be"),
        ("em_estimated", {"rescale": "no"}, "rescale must be True or False"),
        ("combined", {"predict_only": "no"}, "predict_only must be True or False"),
        ("psd_ls", {"backend": "plain"}, "backend must be 'numba' or 'numpy'"),
        ("em_diffuse", {"iterations": None}, "iterations must be a whole number"),
        ("lrsv", {"kappa": "drr"}, "kappa must be"),
        ("lrsv", {"late_onset_s": np.nan}, "late_onset_s must be a finite number"),
        ("ctf", {"taps": 10**6}, "taps must be a whole number from 1 to 512"),
    ],
)
def test_wrong_names_and_options(name, options, message):
    spectrum, model, _ = field()
    with pytest.raises(ValueError, match=message):
        estimate(name, spectrum, model, **options)


def test_wrong_spectra_and_models():
    spectrum, model, _ = field()
    broken = spectrum.copy()
    broken[2, 5, 7] = np.nan
    for name, values, given_model, message in [
        ("psd_ls", spectrum.T, model, r"layout \(mic, freq, frame\)"),
        ("psd_ls", spectrum[:, :, :0], model, "at least one frame"),
        ("psd_ls", broken, model, "channel 2, bin 5, frame 7"),
        ("psd_ls", np.abs(spectrum), model, "holds magnitudes or powers"),
        ("psd_ls", spectrum, None, "model must be a revcomp.Model"),
        ("lrsv", spectrum, replace(model, t60=None), "t60 is missing"),
        ("lrsv", spectrum, replace(model, drr_db=None), "drr_db is missing"),
        ("ctf", spectrum, replace(model, t60=600.0), "at most 512 taps"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimate(name, values, given_model)
    with pytest.raises(ValueError, match="cdr does not estimate the speech PSD"):
        estimate_joint("cdr", spectrum, model)


def test_a_users_function_gets_options_and_a_copy_and_is_floored(monkeypatch):
    def mine(spectrum, model, offset=0.0):
        spectrum *= 2
        return spectrum[0].real + offset

    spectrum, model, _ = field()
    original = spectrum.copy()
    monkeypatch.setitem(ESTIMATORS, "mine", mine)
    for estimator in (mine, "mine"):
        assert_array_equal(estimate(estimator, spectrum, model, offset=1), np.maximum(2 * original[0].real + 1, 0))
    assert_array_equal(spectrum, original)
    assert options_of(mine) == {"offset"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda y: y[0].real.T, r"shape \(freq, frame\) = \(33, 53\), got \(53, 33\)"),
        (lambda y: y[0], "real numbers"),
        (lambda y: y[0].real * np.nan, "NaN"),
        (lambda y: None, "must return an array"),
        (lambda y: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_users_mistake_is_reported_under_the_functions_name(body, message):
    def faulty(spectrum, model):
        return body(spectrum)

    with pytest.raises(ValueError, match=f"faulty.*{message}"):
        estimate(faulty, *field()[:2])


@pytest.mark.parametrize("name", ["blocking_ml_root", "evd"])
def test_a_model_that_was_used_with_another_loading_gives_what_a_new_one_gives(name):
    spectrum, model, _ = field()
    for loading in (0.1, None, 0.0, 0.1):
        used, new = (estimate(name, spectrum, each, loading=loading) for each in (model, replace(model)))
        assert np.array_equal(used, new)
