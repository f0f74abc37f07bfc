"""The committed results: that they are whole, and bear out the causes and tables that the docs give."""

import json
import re
from pathlib import Path

import pytest

from revcomp.compendium import results
from revcomp.compendium.labelled import extent, mean_by, part, spread
from revcomp.compendium.study import COHERENCE_BASED, PAPERS_ELEVEN, STATIONARY
from scripts import publish

ROOT = Path(__file__).parents[1]
CLAIMS = json.loads((ROOT / "data/results/claims.json").read_text("utf-8"))


def dataset(number):
    (path,) = ROOT.glob(f"data/results/{number}_*.nc")
    return results.load(path)


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_each_notebook_has_its_dataset_and_figures(notebook):
    assert dataset(notebook.stem[:2]).attrs["profile"] == "paper"
    figures = re.findall(r'"Figure ([\w-]+)"', notebook.read_text("utf-8"))
    assert figures or '"output_type"' not in notebook.read_text("utf-8")  # an edited notebook has no outputs
    assert all((ROOT / "figures" / f"{name}.png").exists() for name in figures)


def test_the_page_of_claims_is_that_of_the_committed_claims():
    assert publish.claims_page(CLAIMS) == (ROOT / "docs/claims.md").read_text("utf-8")


def test_the_causes_given_in_the_stationary_field():
    newton = spread(part(dataset("01"), "newton_")).mean("trial")
    excess = (newton - newton.sel(variant="Blocking ML root")).max("rule")
    assert list(excess.variant[excess > 0.2].values) == ["start ε = 1"]
    em = dataset("01").by_kind_mean_db.sel(rule="positive", estimator="em_estimated", kind=["steady", "swinging"])
    assert (em.sel(choice="ours") < -2).all() and (abs(em.sel(choice="learnt Γ rescaled")) < 2).all()


def test_the_control_of_the_error_at_a_high_ddr():
    errors = dataset("01").control_mean_db.sel(rule="positive").mean("trial")
    noisy = errors.sel(choice="ours", dnr_db=-15, estimator=STATIONARY)
    rise = (noisy.sel(control_ddr_db=30) - noisy.sel(control_ddr_db=0)).to_series().sort_values()
    assert set(rise.index[rise < 0.5]) == {"blocking_ls", "blocking_ml_root", "blocking_ml_newton", "lcmv"}
    assert set(rise.index[-2:]) == {"em_diffuse", "cdr"} and rise.iloc[4] > 2
    newton = errors.sel(dnr_db=15, control_ddr_db=30, estimator="ml_newton")
    assert newton.sel(choice="ours") > 20 and newton.sel(choice="converged Newton") < 3


def test_the_causes_given_in_rooms():
    errors = dataset("03").sel(rule="positive")
    by_drr = (errors.drr_sum_db.sum(["trial", "drr_room"]) / errors.drr_count.sum(["trial", "drr_room"])).sel(
        local_drr_db=[0, 10, 20]
    )
    five = by_drr.sel(estimator=["blocking_ls", "blocking_ml_root", "blocking_ml_newton", "ml_newton", "psd_ls"])
    assert (extent(five) < 1).all() and (by_drr.sel(estimator="cdr") < five).all()
    assert (by_drr.sel(estimator=["lcmv", "em_diffuse", "em_estimated"]) > five.max("estimator")).all()
    quiet = errors.sel(rsnr_axis_db=30, estimator=COHERENCE_BASED).mean("trial")
    assert extent(quiet.by_rsnr_mean_db.drop_sel(estimator=["cdr", "em_estimated"])) < 1
    rescaled = quiet.probe_by_rsnr_mean_db.sel(choice="learnt Γ rescaled", estimator="em_estimated")
    assert rescaled > quiet.probe_by_rsnr_mean_db.sel(choice="ours", estimator="em_diffuse")
    assert extent(errors.stationary_mean_db.sel(estimator=STATIONARY).mean("trial")) < 1
    lrsv = mean_by(dataset("03").mean_db.sel(estimator="lrsv"), "room").sel(room="room 1").mean("trial")
    assert lrsv.sel(rule="common") < -1 and lrsv.sel(rule="positive") > 1
    gap = (dataset("03").start_db - dataset("03").settled_db).sel(estimator=[*STATIONARY, "lrsv"])
    by_speaker = gap.sel(rule="positive").mean("condition")
    assert (by_speaker.min("trial") < -3).all() and (by_speaker.max("trial") > 0).all()
    assert (abs(mean_by(gap.sel(rule="common"), "room").mean("trial")) < 1.5).all()
    assert (errors.gain_direct_moves_db > 4 * errors.gain_late_moves_db).all()


def test_the_causes_given_in_the_filter():
    scores = dataset("04").mean("trial")
    by_room = mean_by(scores[["ir_db", "sdi", "delta_cd_lpc", "delta_pesq", "delta_srmr_norm"]], "room")
    of = {name: by_room.sel(estimator=name, drop=True) for name in by_room.estimator.values}
    assert (of["blocking_ml_newton"].ir_db < of["blocking_ml_root"].ir_db).all()
    assert (of["oracle"] - of["lrsv"]).ir_db.sel(room="room 1") > 2
    assert ((of["blocking_ml_root"] - of["em_diffuse"]).mean("room").to_dataarray() > 0).all()
    lowest = by_room.mean("room").sel(estimator=PAPERS_ELEVEN).to_dataarray().idxmin("estimator").to_series()
    assert list(lowest.index[lowest != "em_estimated"]) == ["delta_pesq"]
    cheap = part(scores, "cheap_").mean("condition")
    plain, cured, blocked = (cheap.sel(variant=v) for v in ("PSD LS", "PSD LS without cross terms", "Blocking PSD LS"))
    assert plain.missed > 20 * cured.missed
    assert abs(cured.delta_pesq - blocked.delta_pesq) < (blocked.delta_pesq - plain.delta_pesq) / 10


def test_the_causes_given_at_a_low_and_a_high_rsnr():
    gains = part(dataset("04"), "by_rsnr_").sel(estimator=PAPERS_ELEVEN).mean(["condition", "trial"])
    widening = extent(gains.sel(rsnr_axis_db=30)) - extent(gains.sel(rsnr_axis_db=0))
    assert widening.delta_cd_lpc > 0.1 and widening.delta_srmr_norm > 0.05 and abs(widening.delta_pesq) < 0.02
    high = gains.sel(rsnr_axis_db=30).to_pandas()
    assert set(high.delta_cd_lpc.nlargest(2).index) == {"em_diffuse", "em_estimated"}
    assert high.delta_pesq.idxmin() == "psd_ls"


def test_the_causes_given_for_the_compensation():
    scores = dataset("05")
    slope = scores.b.sel(rule="positive")
    assert slope.sel(ratio="estimated") < 0 < slope.sel(ratio="oracle")
    assert scores.placebo_b.sel(rule="positive") > slope.sel(ratio="oracle")
    assert (scores.curve_over_constant.sel(ratio="estimated") > 0).all()
    loss = scores.probe_delta_pesq.sel(compensation="none") - scores.probe_delta_pesq.sel(compensation="paper's fit")
    loss = loss.mean(["estimator", "condition", "trial"])
    assert loss.sel(choice="prior weight 0.98") < loss.sel(choice="ours") / 2


def test_each_claim_has_a_verdict_and_each_failure_a_cause():
    assert [claim["id"] for claim in CLAIMS if claim["verdict"] == "inconclusive"] == []
    failed = [
        claim for claim in CLAIMS if claim["verdict"] in ("partly reproduced", "not reproduced", "too close to call")
    ]
    assert failed and [claim["id"] for claim in failed if not claim["cause"]] == []


def test_ml_bench():
    scores = dataset("06")
    margin = (scores.sd_db.sel(signal="Ideal DSB") - scores.sd_db.sel(signal="ML-BENCH")).mean()
    measured = scores.room_sd_margin_db.sel(room=scores.room.str.startswith("measured"))
    assert measured.sizes["room_trial"] == 10
    page = (ROOT / "docs/ml-bench.md").read_text("utf-8")
    at_600_ms = scores.sel(study_t60_s=0.6, taps=512).mean("study_trial")
    rows = {
        "The paper's room": margin,
        "with the index τ − 1 taken literally": (scores.sd_db.sel(signal="Ideal DSB") - scores.literal_sd_db).mean(),
        "Measured rooms of the REVERB challenge": measured.mean(),
        "T60 = 0.6 s, five speakers": at_600_ms.taps_sd_margin_db,
        "with the true 512 taps": at_600_ms.true_sd_margin_db,
    }
    for label, value in rows.items():
        assert f"{label} | {value:+.2f} |".replace("| -", "| −") in page


def test_the_causes_given_for_ml_bench():
    scores = dataset("06")
    for room in scores.scaled_sd_margin_db.mean("study_trial"):
        early = room.sel(reflections="early").dropna("gain_db")
        late = room.sel(reflections="late").dropna("gain_db")
        assert (early.diff("gain_db") > 0).all()
        assert ((late - early.sel(gain_db=0, drop=True)) * late.gain_db < 0).all()
    (claim,) = [claim for claim in CLAIMS if claim["id"] == "bench-beats-dsb"]
    assert claim["as_printed"] == claim["readings"]["index τ − 1 taken literally"] == "not reproduced"
    assert claim["verdict"] == claim["readings"]["the plain SD"] == claim["readings"]["no phase anchor"] == "reproduced"


def test_what_limits_the_filter():
    scores, page = part(dataset("08"), "filter_"), (ROOT / "docs/filter.md").read_text("utf-8")
    changes = scores - scores.sel(filter="paper's filter")
    pesq, mean = changes.pesq.groupby("scene_corpus").mean(), changes.mean("scene")
    for name in ["oracle φd", "oracle φx", "decision-directed, tuned", "cepstral, gain floor −20 dB", "cepstral"]:
        reverb, mardy = pesq.sel(filter=name, scene_corpus=["REVERB", "MARDY"]).values
        row = mean.sel(filter=name)
        cells = f"{reverb:+.2f} | {mardy:+.2f} | {row.stoi:+.3f} | {row.bass_db:+.1f}".replace("-", "−")
        assert f"| {name} | {cells} |" in page
    assert (pesq.idxmax("filter") == "oracle φx").all()
    assert (pesq.sel(filter="cepstral") > pesq.sel(filter="oracle φd")).all()
    curves = part(dataset("08"), "curve_").sel(curve=["combined", "combined, cepstral"], scale_db=0).mean("condition")
    trade_off = "from {:.1f} to {:.1f} dB and the SDI from {:.3f} to {:.3f}"
    assert trade_off.format(*curves.ir_db.values, *curves.sdi.values) in " ".join(page.split())


def test_the_fitted_model_and_the_tracker():
    found = dataset("14")
    assert (found.fit_pesq.sel(model="fitted") > found.fit_pesq.sel(model="true") - 0.1).all()
    fixed, tracked, true = found.walk_pesq.sel(direction=["fixed", "tracked", "true"]).mean("talker")
    assert fixed < found.walk_pesq.sel(direction="unprocessed").mean() < tracked < true < tracked + 0.1
    sounds = re.findall(r'"Sound: ([^:]+):', (ROOT / "notebooks/14_online.ipynb").read_text("utf-8"))
    assert set(sounds) == {"Moving talker"}  # the real recording may not be redistributed
