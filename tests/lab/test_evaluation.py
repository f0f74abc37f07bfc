"""The scores, on estimates whose errors are known."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import revcomp
from revcomp.algorithms.bias import estimated_ddr_db
from revcomp.compendium.batch.cache import Cached, fingerprint
from revcomp.compendium.labelled import as_printed, by_choice
from revcomp.lab import evaluation
from revcomp.lab.methods import Method, paper_method
from revcomp.lab.scenes import stationary_scene

SCENE = stationary_scene(revcomp.circular_array(3), ddr_db=10, rsnr_db=20, rng=np.random.default_rng(0), duration_s=1)


def giving(psd):
    return Method("given", function=lambda spectrum, model: psd)


def test_errors_are_grouped_by_the_nearest_ddr():
    error_db = np.random.default_rng(0).uniform(0, 6, SCENE.oracle.shape)
    psd = SCENE.oracle * 10 ** (error_db / 10)
    ratios = {"true": SCENE.local_drr_db, "estimated": estimated_ddr_db(SCENE.spectrum, psd, SCENE.model)}
    ratios["oracle"] = estimated_ddr_db(SCENE.spectrum, SCENE.oracle, SCENE.model)
    rows = evaluation.errors_by_ddr(SCENE, giving(psd))
    assert {(row["rule"], row["ratio"]) for row in rows} == {(r, name) for r in evaluation.RULES for name in ratios}
    for row in rows:
        counted = ~np.isnan(evaluation.log_errors(SCENE, psd, row["rule"]))
        groups = [counted & (abs(ratios[row["ratio"]] - centre) < 2.5) for centre in evaluation.RATIO_BINS_DB]
        assert list(row["ddr_count"]) == [group.sum() for group in groups]
        assert_allclose(row["ddr_sum_db"], [error_db[group].sum() for group in groups])
        assert row["ddr_count"].sum() > counted.sum() / 2


@pytest.mark.parametrize(("rule", "times"), [("common", 1), ("high floor", 10)])
def test_an_estimate_of_zero_is_raised_to_the_floor(rule, times):
    floor = times * SCENE.floor
    expected = np.where(SCENE.oracle > floor, 10 * np.log10(floor / SCENE.oracle), np.nan)
    expected[[0, -1]] = np.nan
    assert_allclose(evaluation.log_errors(SCENE, 0 * SCENE.oracle, rule), expected)


def test_an_estimate_of_zero_is_left_out_by_the_rule_positive():
    assert np.isnan(evaluation.log_errors(SCENE, 0 * SCENE.oracle, "positive")).all()


def test_the_scores_compensate_as_the_library_does_unless_the_axis_is_the_oracles():
    def scores(psd, **options):
        return evaluation.filter_scores(SCENE, giving(psd), perceptual=False, **options)

    psd, bias = 3 * SCENE.oracle, (2.0, 0.1)
    compensated = revcomp.compensate_bias(SCENE.spectrum, psd, SCENE.model, *bias)
    assert scores(psd, bias=bias) == pytest.approx(scores(compensated))
    by_oracle = 3 * revcomp.compensate_bias(SCENE.spectrum, SCENE.oracle, SCENE.model, *bias)
    assert scores(psd, bias=bias, oracle_axis=True) == pytest.approx(scores(by_oracle))
    assert scores(by_oracle) != pytest.approx(scores(compensated))


def test_interference_reduction_counts_the_noise_with_the_reverberation():
    scene = SCENE.at_rsnr(0)  # the noise is ten times as strong as the reverberation
    _, (_, residual) = revcomp.mwf_components(scene.spectrum, scene.oracle, scene.model, scene.components)
    after = revcomp.istft(residual, scene.stft, length=scene.signal.shape[1])
    before = scene.signal[0] - scene.direct[0]
    found = evaluation.filter_scores(scene, Method("oracle"), perceptual=False)["ir_db"]
    assert found == pytest.approx(10 * np.log10(np.sum(before**2) / np.sum(after**2)), abs=0.5)


def test_the_start_is_the_first_second_of_speech_and_the_error_has_settled_from_the_third():
    scene = stationary_scene(
        revcomp.circular_array(2), ddr_db=0, rsnr_db=40, rng=np.random.default_rng(0), duration_s=4
    )
    silent = 30  # frames before the speech
    oracle = np.ones_like(scene.oracle) * scene.oracle.mean()
    oracle[:, :silent] /= 20
    vars(scene)["oracle"] = oracle
    seconds = (np.arange(oracle.shape[1]) - silent) * scene.stft.hop_s
    last = seconds[-1]
    for row in evaluation.speech_errors(scene, giving(oracle * 10 ** (seconds / 10))):  # the error is 1 dB a second
        assert (row["start_db"], row["settled_db"]) == pytest.approx((0.5, (2 + last) / 2), abs=scene.stft.hop_s)


def test_unmodelled_noise_leaves_a_hundredth_of_the_noise_in_the_model():
    scene = SCENE.at_rsnr(-30)
    modelled = Method("modelled", function=lambda spectrum, model: model.noise[:, :1, 0].real + 0 * scene.oracle)
    assert evaluation.unmodelled_noise_db(scene, modelled) == pytest.approx(-20, abs=0.3)


def test_a_scene_remembers_an_estimate_by_its_options_and_not_under_another_model():
    method = Method("psd_ls")
    psd = evaluation.estimate_in(SCENE, method)
    assert evaluation.estimate_in(SCENE, Method("psd_ls")) is psd
    assert not np.allclose(evaluation.estimate_in(SCENE, method.using(beta=0.5)), psd)
    assert not np.allclose(evaluation.estimate_in(SCENE, method, noise=9 * SCENE.noise_matrix), psd)


def test_a_stored_estimate_is_not_computed_again_and_changes_nothing(tmp_path, monkeypatch):
    plain = paper_method("em_estimated")
    assert plain.options["rescale"] is False  # Eqs. (45) and (46) as printed
    storing = replace(plain, store=Cached(evaluation.compact_estimate, tmp_path))
    expected = evaluation.psd_errors(replace(SCENE), plain)
    assert evaluation.psd_errors(replace(SCENE), storing) == expected
    monkeypatch.setattr(Method, "__call__", None)
    assert evaluation.psd_errors(replace(SCENE), storing) == expected
    assert fingerprint(storing) == fingerprint(plain)


def test_gains_are_signed_so_that_higher_is_better():
    before, after = {"cd": 5, "cd_lpc": 6, "stoi": 0.5}, {"cd": 4, "cd_lpc": 3, "stoi": 0.75, "ir_db": 9, "sdi": 0.1}
    gains = {"delta_cd": 1, "delta_cd_lpc": 3, "delta_stoi": 0.25, "ir_db": 9, "sdi": 0.1}
    assert evaluation.improvements(after, before) == gains


def test_a_choice_keeps_our_result_for_estimators_that_it_does_not_affect():
    error = [[[1, np.nan], [2, np.nan]], [[5, np.nan], [np.nan, np.nan]]]
    coords = {"choice": ["ours", "other"], "estimator": ["affected", "not"], "condition": ["probed", "not"]}
    results = by_choice(xr.DataArray(error, coords).to_dataset(name="error"))
    assert list(results) == ["other"]
    changed, ours = results["other"]
    assert changed.error.values.tolist() == [[5], [2]]
    assert ours.error.values.tolist() == [[1], [2]]


def test_the_printed_results_replace_ours_only_where_we_deviate():
    results = xr.Dataset({"error": ("estimator", [1.0, 2.0, 3.0])}, {"estimator": ["cdr", "psd_ls", "lrsv"]})
    assert as_printed(results) is None
    printed = as_printed(results.assign(printed_error=("estimator", [-1.0, np.nan, np.nan])))
    np.testing.assert_array_equal(printed.error, [-1, 2, np.nan])  # a missing score is not replaced by ours
