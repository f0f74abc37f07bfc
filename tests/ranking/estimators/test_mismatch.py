"""Wrong inputs, and tuning."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import revcomp
from revcomp.algorithms.estimators import ESTIMATORS, INFO
from revcomp.algorithms.field import arrival_delays
from revcomp.lab.evaluation import estimate_in, psd_errors, trade_off
from revcomp.lab.experiments.tuning import BETAS, SCALES_DB, rms_errors, tuned, tuning_errors
from revcomp.lab.methods import Method, paper_method, smoothed
from revcomp.lab.rooms import simulated_room
from revcomp.ranking.estimators.mismatch import Mismatch, mismatched_error, turning_delays
from tests.enhancement.test_blind import scene

LINE = np.outer(np.arange(4), [0.05, 0, 0])


@pytest.mark.parametrize("positions", [revcomp.circular_array(4), LINE], ids=["circle", "line"])
def test_turning_gives_the_delays_of_a_talker_that_far_round(positions):
    delays = arrival_delays(positions, 70)
    room = replace(scene().room, positions=positions, arrivals=100 + 16000 * delays)
    turned = delays + turning_delays(room, 20, revcomp.Stft())
    assert any(np.allclose(turned, arrival_delays(positions, angle), atol=1e-9) for angle in (50, 90))


@pytest.mark.parametrize("positions", [revcomp.circular_array(), LINE], ids=["circle", "line"])
def test_turning_needs_no_geometry(positions):
    room = simulated_room(0.3, 1.5, positions, azimuth_deg=90)
    known, found = (turning_delays(r, 20, revcomp.Stft()) for r in (room, replace(room, positions=None)))
    assert np.std(found) == pytest.approx(np.std(known), rel=0.2)


def test_each_error_reaches_the_estimator():
    right = scene().model
    misreported = Mismatch(t60_percent=-50, drr_db=6, noise_db=-10, gains_db=3).apply(scene())
    spectrum, model = misreported.spectrum, misreported.model
    gains = np.abs(spectrum[:, 9, 9] / scene().spectrum[:, 9, 9])
    assert_allclose(np.diff(np.sort(20 * np.log10(gains))), 2)
    assert np.mean(gains**2) == pytest.approx(1)
    assert_allclose(model.noise, right.noise * np.outer(gains, gains) / 10)
    assert (model.t60, model.drr_db) == (right.t60 / 2, right.drr_db + 6)
    assert_allclose(Mismatch(mics=2).scene(scene()).room.positions, scene().room.positions[[0, 2]])
    assert Mismatch(noise="pink").scene(scene()) is scene()
    assert Mismatch(noise="diffuse").scene(scene()).noise_source == "diffuse"


def test_all_three_ways_to_the_common_error_agree():
    method = paper_method("psd_ls")
    expected = psd_errors(scene(), method)[1]["rms_db"]
    assert mismatched_error(Mismatch().apply(scene()), method) == pytest.approx(expected)
    assert rms_errors(scene(), method)["instantaneous"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["psd_ls", "combined"])
def test_the_tuning_grid_holds_the_errors_of_the_tuned_methods(name):
    method = paper_method(name)
    error = tuning_errors(scene(), method)[0, BETAS.index(0.5), list(SCALES_DB).index(-3)]
    assert error == pytest.approx(psd_errors(scene(), tuned(method, 0.5, -3))[1]["rms_db"])


def test_a_users_beta_is_tuned_inside_only_if_it_can_be_a_forgetting_factor():
    inside, after = (tuned(Method("mine", {"beta": beta}, print), 0.3) for beta in (0.7, 2))
    assert inside == Method("mine", {"beta": 0.3}, print)
    assert (after.options, after.beta_after) == ({"beta": 2}, 0.3)


@pytest.mark.parametrize("name", ["ctf", "lrsv"])
def test_tuning_equals_the_estimators_own_smoothing(name):
    short = replace(scene(), speech=scene().speech[4000:12000])
    for beta in (0.15, 0.5):
        expected = 10 * paper_method(name).using(beta=beta)(short.spectrum, short.model)
        found = estimate_in(short, tuned(paper_method(name), beta, 10))
        assert_allclose(found, expected, rtol=1e-5, atol=1e-9 * expected.mean())


def test_versions_of_one_estimator_are_told_apart_in_one_scene():
    method, short = paper_method("em_diffuse"), replace(scene(), speech=scene().speech[4000:12000])
    (raised,), (scaled,) = trade_off(short, method, [6]), trade_off(short, tuned(method, 0, 6), [0])
    assert scaled["ir_db"] == pytest.approx(raised["ir_db"])


def test_an_estimator_without_a_beta_is_smoothed_afterwards():
    oracle = Method("truth", function=lambda spectrum, model: scene().oracle)
    assert rms_errors(scene(), tuned(oracle, 0.73))["smoothed"] == pytest.approx(0, abs=1e-9)
    assert_allclose(smoothed(np.ones((1, 3)), 0.5), [[0.5, 0.75, 0.875]])


def test_a_larger_estimate_trades_distortion_for_reduction():
    low, high = trade_off(scene(), Method("lrsv"), [-5, 5])
    assert high["ir_db"] > low["ir_db"] and high["sdi"] > low["sdi"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_error_is_skipped_only_if_the_estimator_ignores_it(name):
    method, short = paper_method(name), replace(scene(), speech=scene().speech[4000:12000])
    right = method(short.spectrum, short.model)
    for mismatch in (Mismatch(doa_deg=20), Mismatch(t60_percent=-50), Mismatch(drr_db=6)):
        same = np.allclose(
            method(short.spectrum, mismatch.apply(short).model), right, rtol=1e-6, atol=1e-9 * right.mean()
        )
        assert same or mismatch.relevant_to(method) == mismatch
        assert mismatch.relevant_to(Method("mine", function=method)) == mismatch


def test_a_new_or_replaced_estimator_is_given_every_error(monkeypatch):
    mismatch = Mismatch(doa_deg=20, t60_percent=-50, drr_db=6)
    assert mismatch.relevant_to(Method("psd_ls")) == Mismatch(doa_deg=20)
    monkeypatch.setitem(INFO, "lrsv_copy", INFO["lrsv"])
    for name in ("lrsv_copy", "psd_ls"):
        monkeypatch.setitem(ESTIMATORS, name, INFO["lrsv"])
        assert mismatch.relevant_to(Method(name)) == mismatch
    assert mismatch.relevant_to(Method("cdr", function=INFO["lrsv"])) == mismatch
