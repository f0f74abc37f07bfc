"""The estimators in both backends, and against their likelihoods and their own models."""

import csv
from dataclasses import replace

import numba
import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

from revcomp import ESTIMATORS, Model, Stft, estimate, estimate_joint
from revcomp.algorithms._fast import indirect as fast_indirect
from revcomp.algorithms._fast import lanes
from revcomp.algorithms.estimators import INFO, blocking, indirect
from revcomp.algorithms.estimators.likelihood import log_likelihood
from revcomp.algorithms.loading import loaded
from revcomp.algorithms.model import all_bins
from revcomp.algorithms.notation import Observed, outer, recursive_average, times, tr
from revcomp.lab.experiments.probes import few_bins
from tests.algorithms.fields import field, gaussian

BINS = [3, 9, 20, 32]
TEN = {"iterations": 10}
PER_BIN = [name for name in INFO if name != "combined"]
CASES = [(name, {}) for name in PER_BIN] + [
    ("blocking_ml_newton", TEN),
    ("ml_newton", TEN),
    ("lrsv", {"clip_excess": False}),
    ("psd_ls", {"loading": None}),
    ("blocking_ls", {"loading": 0.1, "beta": 0.0}),
    ("blocking_ml_root", {"loading": 0.1, "beta": 0.3}),
    ("blocking_ml_newton", {"iterations": 3, "epsilon": 0.2}),
    ("lcmv", {"loading": 0.1}),
    ("ml_newton", {"iterations": 3, "epsilon": 0.2, "beta": 0.9}),
    ("em_estimated", {"iterations": 2, "epsilon_x": 0.3, "epsilon_d": 0.2}),
    ("em_diffuse", {"iterations": 25, "beta": 0.2}),
    ("psd_ls", {"loading": 0.1}),
    ("em_estimated", {"rescale": False}),
    ("cdr", {"average": "cdr"}),
    ("cdr", {"subtract_noise": False, "loading": 0.1}),
    ("lrsv", {"kappa": "inverse_drr", "late_onset_s": 0.048}),
    ("lrsv", {"kappa": 1, "beta": 0.3}),
    ("ctf", {"late_onset_s": 0.048, "beta": 0.5}),
    ("ctf", {"taps": 2}),
    ("evd", {"beta": 0.4, "loading": 0.1}),
]


def model_bin(model, k, loading=0.0):
    return all_bins(model, loaded(model.coherence, loading), model.noise).at(k)


def blocked(spectrum, model, k, beta):
    return blocking.blocked(Observed(spectrum[:, k].T, beta, {}), model_bin(model, k))


def assert_backends_agree(name, spectrum, model, bins=BINS, atol=1e-7, **options):
    function, few = estimate_joint if INFO[name].gives_speech else estimate, few_bins(spectrum, model, bins)
    plain, compiled = (np.array(function(name, *few, backend=backend, **options)) for backend in ("numpy", "numba"))
    assert plain.any()
    assert_allclose(compiled, plain, rtol=1e-3 if name == "ctf" else 1e-5, atol=atol)


@pytest.mark.parametrize("setting", [{"mics": 8}, {"mics": 2}, {"mics": 5, "general": True}], ids=str)
@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_both_backends_agree(name, options, setting):
    assert_backends_agree(name, *field(**setting)[:2], bins=[0, *BINS], **options)


@pytest.mark.parametrize("case", ["no noise", "singular noise", "silence", "zeros in the steering", "faint", "dead"])
@pytest.mark.parametrize("name", INFO)
@pytest.mark.filterwarnings("error")
def test_both_backends_agree_on_awkward_input(name, case):
    spectrum, model, _ = field(frames=30)
    level = 1e-12 if case == "faint" else 1
    spectrum, noise, steering = level * spectrum, level**2 * model.noise, model.steering.copy()
    if case == "silence":
        spectrum[:, :, :5] = spectrum[:, :, 15:20] = 0
    elif case == "dead":
        spectrum[1, :, 12:] = 0
    elif case == "zeros in the steering":
        steering[:, -1] = steering[9] = 0
    elif "noise" in case:
        noise = (case == "singular noise") * 0.1 * outer(gaussian(np.random.default_rng(1), 33, 4))
    assert_backends_agree(
        name, spectrum, replace(model, noise=noise, steering=steering), [0, 9, 20, 32], 1e-4 * level**2
    )


def test_lrsv_as_printed_is_lower_where_noise_exceeds_the_signal():
    spectrum, model, _ = field(phi_v=10.0)
    clipped, printed = (estimate("lrsv", spectrum, model, clip_excess=clip) for clip in (True, False))
    assert (printed <= clipped + 1e-12).all() and printed.mean() < 0.95 * clipped.mean()


def test_evd_of_the_largest_array_has_no_underflow():
    mics, config = 256, Stft(rate=250, window=4, hop=2, fft_size=4)
    identity = np.tile(np.eye(mics), (3, 1, 1))
    spectrum = gaussian(np.random.default_rng(0), mics, 3, 150)
    model = Model(np.ones((3, mics)), identity, 0.12 * identity, stft=config)  # the trace passes the largest eigenvalue
    slow = estimate("evd", spectrum, model, beta=0.999, loading=0, backend="numpy")
    assert slow.min() == 0 < slow.max()
    assert_allclose(estimate("evd", spectrum, model, beta=0.999, loading=0), slow, atol=1e-9)


@pytest.mark.parametrize("name", ["lrsv", "ctf"])
def test_room_parameters_may_vary_with_frequency(name):
    spectrum, model, _ = field(mics=1, frames=100)
    model = replace(model, t60=np.linspace(0.7, 0.1, 33), drr_db=np.linspace(-10, 10, 33))
    assert_allclose(estimate(name, spectrum, model), estimate(name, spectrum, model, backend="numpy"), rtol=1e-3)


def test_evd_of_many_microphones():
    spectrum, model, _ = field(mics=32, frames=20, general=True)
    assert_backends_agree("evd", spectrum, model)


def blocked_likelihoods(spectrum, model, k, candidates, beta):
    """(candidate, frame) for candidates (candidate, frame or 1)."""
    phi_u, gamma, phi_v = blocked(spectrum, model, k, beta)
    return log_likelihood(candidates[..., None, None] * gamma + phi_v, phi_u)


def test_root_finding_takes_the_highest_of_several_maxima():
    _, model, _ = field(mics=4, radius_m=0.1, phi_v=1.0)
    rng = np.random.default_rng(1)  # data that ignores the model gives its likelihood several peaks
    spectrum = gaussian(rng, 4, 33, 200) * 10 ** rng.uniform(-0.5, 1, 200)
    psd = estimate("blocking_ml_root", spectrum, model, loading=0, beta=0)
    grid = np.append(0, np.geomspace(1e-3, 1e9, 400))[:, None]
    several = 0
    for k in (2, 4, 8):
        curve = blocked_likelihoods(spectrum, model, k, grid, 0)
        assert (blocked_likelihoods(spectrum, model, k, psd[k], 0) >= curve.max(axis=0) - 1e-7).all()
        rising = np.diff(curve, axis=0, prepend=-np.inf) > 0
        assert_allclose(
            estimate("blocking_ml_root", *few_bins(spectrum, model, [0, 0, k]), loading=0, beta=0, backend="numpy")[2],
            psd[k],
            rtol=1e-5,
        )
        several += np.sum((rising[:-1] & ~rising[1:]).sum(axis=0) > 1)
    assert several > 10


@pytest.mark.parametrize("phi_v", [1e-6, 0.1, 5.0])
def test_blocking_newton_converges_to_the_brute_force_maximum(phi_v):
    spectrum, model, _ = field(phi_v=phi_v)
    psd = estimate("blocking_ml_newton", spectrum, model, loading=0)
    grid = np.append(0, np.geomspace(1e-3, 1e2, 500))[:, None]
    for k in BINS[1:]:
        best = blocked_likelihoods(spectrum, model, k, grid, 0.73).max(axis=0)
        assert (blocked_likelihoods(spectrum, model, k, psd[k], 0.73) >= best - 1e-9).all()
    assert_allclose(psd[9:], estimate("blocking_ml_root", spectrum, model, loading=0)[9:], rtol=1e-8)


@pytest.mark.parametrize("setting", [{"phi_v": 1e-4}, {"phi_x": 0.0}, {"phi_v": 5.0}, {"general": True}], ids=str)
def test_joint_newton_converges_to_the_brute_force_maximum(setting):
    spectrum, model, _ = field(**setting)
    found = np.array(estimate_joint("ml_newton", spectrum, model, loading=0))[:, 20]
    at = model_bin(model, 20)
    observed = recursive_average(outer(spectrum[:, 20].T), 0.73)
    axis = np.append(0, np.geomspace(1e-3, 1e2, 30))
    grid = np.reshape(np.meshgrid(axis, axis), (2, -1))

    def cost(p, n):
        covariance = np.multiply.outer(p[0], at.gamma) + np.multiply.outer(p[1], outer(at.a)) + at.phi_v
        return -log_likelihood(covariance, observed[n])

    for n in range(0, 53, 4):
        best = scipy.optimize.minimize(cost, grid[:, cost(grid, n).argmin()], args=(n,), bounds=[(0, None)] * 2)
        assert cost(found[:, n], n) <= best.fun + 1e-9


def test_joint_newton_ends_on_a_maximum_where_plain_steps_jump_to_and_fro():
    spectrum, model, _ = field(frames=400, radius_m=0.02, phi_v=1.0)  # at 31 Hz, φd and φx nearly stand for each other
    phi_d, phi_x = np.array(estimate_joint("ml_newton", spectrum, model, loading=1e-4))[:, 1]
    at, observed = model_bin(model, 1, 1e-4), recursive_average(outer(spectrum[:, 1].T), 0.73)
    speech = times(phi_x, outer(at.a)) + at.phi_v
    here, *beside = (log_likelihood(times(factor * phi_d, at.gamma) + speech, observed) for factor in (1, 0.99, 1.01))
    assert (here >= np.max(beside, axis=0) - 1e-9).all()


@pytest.mark.parametrize("name", ["blocking_ml_newton", "ml_newton"])
def test_ten_plain_steps_fall_short_in_little_noise_and_more_converge(name):
    spectrum, model, _ = field(phi_v=1e-4)
    converged, ten, many = (estimate(name, spectrum, model, iterations=steps)[9:, 10:] for steps in (None, 10, 60))
    assert np.median(ten / converged) < 0.95
    assert np.mean(np.isclose(many, converged, rtol=1e-8)) > 0.95


@pytest.mark.parametrize("name", ["blocking_ml_root", "blocking_ml_newton", "ml_newton"])
def test_without_noise_ml_has_the_closed_form(name):
    spectrum, model, _ = field(phi_v=0.0, general=True)
    psd = estimate(name, spectrum, model, loading=0)
    speech = estimate_joint("ml_newton", spectrum, model, loading=0)[1]
    for k in BINS:
        phi_u, gamma, _ = blocked(spectrum, model, k, 0.73)
        inside = speech[k] > 0  # the closed form ignores the bound on φx
        assert_allclose(psd[k, inside], tr(np.linalg.solve(gamma, phi_u))[inside] / 3, rtol=1e-6)


@pytest.mark.parametrize("name", ["blocking_ml_root", "blocking_ml_newton", "ml_newton"])
def test_the_lower_bound_is_exactly_zero(name):
    spectrum, model, _ = field(phi_d=0.0)
    for options in [{}] if "root" in name else [{}, TEN]:
        psd = estimate(name, spectrum, model, **options)[1:]
        assert np.mean(psd == 0) > 0.2
        assert not ((psd > 0) & (psd < 1e-9)).any()


@pytest.mark.parametrize("name", [name for name in PER_BIN if INFO[name].family != "temporal"])
def test_recovers_the_psds_of_its_model(name):
    spectrum, model, _ = field(mics=6, frames=1500)
    options = {} if name.startswith("em") else {"beta": 0.995}
    tolerance = 0.25 if name.startswith("em") or name == "cdr" else 0.03
    assert estimate(name, spectrum, model, **options)[12:, 1000:].mean() == pytest.approx(1, rel=tolerance)
    if INFO[name].gives_speech:
        speech = estimate_joint(name, spectrum, model, **options)[1]
        assert speech[12:, 1000:].mean() == pytest.approx(2, rel=tolerance)


def test_lrsv_settles_at_the_inverse_drr():
    _, model, _ = field(mics=1, phi_v=0.0)
    model = replace(model, t60=0.6)
    reverberant = estimate("lrsv", np.ones((33, 400)), model)[:, -1]
    assert_allclose(reverberant / (1 - reverberant), 10 ** (-model.drr_db / 10))


def test_ctf_learns_a_convolutive_tail_and_survives_a_long_silence():
    _, model, _ = field(mics=1, phi_v=1e-4)
    rng = np.random.default_rng(2)
    speech = gaussian(rng, 33, 3000) * (rng.random((33, 3000)) < 0.3)
    speech[:, 1000:2500] = 0
    taps = 0.5 * np.exp(2j * np.pi * rng.random((33, 10))) * 0.4 ** np.arange(10)  # a stable inverse exists
    late = np.array([np.convolve(x, np.append(0, h))[:3000] for x, h in zip(speech, taps, strict=True)])
    psd = estimate("ctf", speech + late, model, beta=0)
    for part in (slice(500, 1000), slice(2600, 3000)):
        estimated, true = psd[:, part].ravel(), np.abs(late[:, part].ravel()) ** 2
        assert 0.5 < estimated.sum() / true.sum() < 1.5
        assert np.corrcoef(estimated, true)[0, 1] > 0.7
    assert psd[:, 2400].max() < 1e-12


@numba.njit
def compiled_ratio(observed, diffuse, phase):
    above, below = fast_indirect.pair_ratio(lanes.splat(observed), diffuse, phase)
    return lanes.lane_sum(above / below) / lanes.WIDTH


def test_pair_cdr_equals_the_original_program(golden_dir):
    with open(golden_dir / "cdr.csv", encoding="utf-8") as file:
        rows = [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]
    assert rows
    for row in rows:
        observed, diffuse = complex(row["gx_real"], row["gx_imag"]), complex(row["gn"])
        phase = np.exp(1j * row["theta"])
        fast = fast_indirect.pair_factor(np.array([diffuse]), np.array([phase]))[0] * compiled_ratio(
            observed, diffuse, phase
        )
        expected = pytest.approx(row["cdr"], rel=1e-5 if row["cdr"] > 1e9 else 1e-6, abs=1e-6)
        assert fast == expected
        assert indirect.pair_cdr(observed, diffuse, row["theta"]) == expected


def test_register_follows_table_one():
    assert list(ESTIMATORS)[:11] == [name for name in INFO if INFO[name].in_paper]
    assert sum(entry.in_paper for entry in INFO.values()) == 11
