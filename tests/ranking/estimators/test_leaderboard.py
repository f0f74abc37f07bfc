"""The leaderboard's rows, statistics and tables, and the advice that follows from them."""

import shutil
import subprocess
from itertools import product

import matplotlib
import numpy as np
import pytest
import xarray as xr

from revcomp import estimate
from revcomp.compendium.display import tables
from revcomp.compendium.labelled import collect, prefixed
from revcomp.compendium.run import Run
from revcomp.compendium.setup import Setup
from revcomp.compendium.study import Study
from revcomp.lab import statistics
from revcomp.lab.evaluation import CONTROLS
from revcomp.lab.experiments.tuning import rms_errors, tuned
from revcomp.lab.methods import Method, own_method, paper_method
from revcomp.ranking import comparison
from revcomp.ranking.estimators import choice, leaderboard, retuning, wrong_inputs

SPEAKERS = np.array([0, 3, 6, 9.0])  # so that the intervals of the means overlap
WOBBLE = np.array([0.1, -0.1, 0.05, -0.05])
ROOMS = ["a", "b", "c"]


def scores(errors, **others):
    """`errors` maps each name to values that broadcast to (room, speaker)."""
    values = np.array([np.broadcast_to(each, (3, len(SPEAKERS))) for each in errors.values()], float)
    coords = {"estimator": list(errors), "condition": ROOMS, "trial": list("wxyz")}
    rms = xr.DataArray(values, coords).assign_coords(room=("condition", ROOMS))
    constant = {"sdi": 0.1, "delta_pesq": np.nan, "delta_stoi": 0.1} | others
    return xr.Dataset({"rms_db": rms, "ir_db": rms} | {name: 0 * rms + value for name, value in constant.items()})


def board_of(plain, tuned, causal=1, cost=1.0):
    names = plain.estimator.values
    tuned = prefixed(tuned, "tuned_").assign(tuned_beta=0.5 + 0 * tuned.rms_db.mean(["condition", "trial"]))
    controls = prefixed(scores(dict(zip(CONTROLS, [20, 0], strict=True))), "control_").rename(estimator="control")
    costs = {"causal": causal, "real_time_factor": cost}
    costs = {name: ("estimator", np.broadcast_to(value, len(names))) for name, value in costs.items()}
    return leaderboard.entries(
        xr.merge([plain, tuned.reindex(estimator=names), controls], compat="equals").assign(costs)
    )


@pytest.fixture
def board():
    plain = scores({"lrsv": SPEAKERS + 2, "my_%": SPEAKERS + 1.01 + WOBBLE})
    return board_of(plain, scores({"lrsv": SPEAKERS + 1}), causal=[1, 0])


def test_comparisons_are_paired_ties_are_named_and_a_control_cannot_win(board):
    table = leaderboard.leaderboard(board, "")
    assert table.frame[["rank", "estimator", "error tied with", "causal"]].values.tolist() == [
        ["", "oracle", "", ""],
        ["1", "tuned LRSV", "my_%", "yes"],
        ["1", "my_%", "tuned LRSV", "no"],
        ["3", "LRSV", "", "yes"],
        ["", "no estimator", "", ""],
    ]
    assert [row for row, heading in table.bold if heading == "RMS error (dB)"] == [1, 2]
    assert set(table.frame["ΔPESQ (WB)"]) == {"not measured"}
    assert leaderboard.winners(board).best.tolist()[:2] == ["tuned LRSV", "LRSV"]
    assert leaderboard.strongest_baseline(board, ["my_%"]) == "lrsv+tuned"
    assert leaderboard.numbers(board).rms_db_ci95["lrsv"] == pytest.approx(3.182 * SPEAKERS.std(ddof=1) / 2, rel=1e-3)


def test_one_speaker_gives_no_ties(board):
    table = leaderboard.leaderboard(board.isel(trial=[0]), "")
    assert table.frame["rank"].tolist() == ["", "1", "2", "3", ""] and not table.frame["error tied with"].any()
    assert [row for row, heading in table.bold if heading == "RMS error (dB)"] == [1]


def test_a_lead_in_one_room_holds_in_these_rooms_but_not_in_general():
    lucky = SPEAKERS + WOBBLE - np.array([[3], [0], [0]])
    board = board_of(scores({"lrsv": SPEAKERS, "mine": lucky}), scores({"lrsv": SPEAKERS}))
    found = leaderboard.differences(board, "lrsv").loc["RMS error (dB)"]
    row = found.loc["mine"]
    assert row.difference == pytest.approx(-1) and row.high > 0 and row.p_these_rooms < 0.05 < row.p_holm
    assert "between mine and LRSV" in row.sentence and "3 rooms and 4 speakers" in row.sentence
    np.testing.assert_allclose(found.p_holm, statistics.holm(found.p))


def test_the_tables_compile(board, tmp_path):
    gaps = comparison.differences_table(leaderboard.differences(board, "lrsv"), "estimator", "LRSV")
    parts = [leaderboard.leaderboard(board, ""), leaderboard.for_a_paper(board, ""), gaps]
    texts = [tables.to_latex(*t.text, t.caption, label=f"t{i}", bold=t.bold, compact=True) for i, t in enumerate(parts)]
    assert all(r"\bfseries" in text for text in texts) and r"my\_\%{*}" in texts[1]
    start = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text("\n".join([start, *texts, r"\end{document}"]), "utf-8")
    if shutil.which("pdflatex"):  # CI has none, and allows no skipped test
        subprocess.run(["pdflatex", "-interaction=batchmode", "a.tex"], cwd=tmp_path, check=True)


@pytest.fixture
def study(tmp_path):
    setup = Setup(
        out_dir=str(tmp_path), jobs=1, t60=0.3, distance_m=1.0, n_mics=2, estimators=["lrsv"], profile="quick", seed=0
    )
    with matplotlib.rc_context():
        yield Study(setup, Run("toy", setup))


def test_a_retuned_lrsv_ties_with_the_tuned_row(study):
    def novel(spectrum, model):
        return 10**-0.1 * estimate("lrsv", spectrum, model, beta=0.15)

    rooms, methods = study.rooms(), [*study.methods(), Method("novel", function=novel)]
    settings = retuning.best_settings(study, methods, rooms[0], 15).sel(target="instantaneous")
    baselines = dict(
        zip(
            ["lrsv", "novel", "lrsv+tuned", "novel+tuned"],
            methods + retuning.with_settings(methods, settings),
            strict=True,
        )
    )
    rows = [
        {"row": name, "condition": room.name, "trial": speaker.speaker}
        | {"rms_db": rms_errors(study.scene(room, speaker, 15), method)["instantaneous"]}
        for (name, method), room, speaker in product(baselines.items(), rooms, study.speech())
    ]
    items = comparison.by_item(collect([rows], ["row", "condition", "trial"]))
    gaps = comparison.differences(items, {"lrsv": "novel", "lrsv+tuned": "novel"}).loc["RMS error (dB)"]
    assert gaps.low["lrsv"] > 0.5
    assert gaps.p["lrsv+tuned"] > 0.05 and abs(gaps.difference["lrsv+tuned"]) < 0.05


def test_a_case_is_run_once_only_if_it_can_matter_and_again_only_for_a_users_estimator(study, monkeypatch):
    calls = []

    def counted(method, spectrum, model):
        calls.append(method.name)
        return abs(spectrum[0]) ** 2

    monkeypatch.setattr(Method, "__call__", counted)
    (study.run.dir / "mine.py").write_text("def mine(spectrum, model): ...")
    methods = [paper_method("ctf"), Method("evd"), own_method(f"{study.run.dir / 'mine.py'}:mine")]
    groups = {"plain": methods, "tuned": [tuned(method, 0.5, -3) for method in methods]}
    for expected in ([10, 8, 15], [0, 0, 15]):
        calls.clear()
        found = wrong_inputs.robustness(study, study.rooms(), study.speech(), groups, rsnr_db=15)
        assert (found["tuned"].robustness_rms_db > 0).all() and not found["tuned"].equals(found["plain"])
        assert [calls.count(method.name) for method in methods] == expected


def test_the_advice_weighs_filter_accuracy_cost_and_what_is_known():
    cases = wrong_inputs.mismatches(8)
    baselines = {  # error, as a function of the wrong inputs; ΔSTOI; cost; causal
        "combined": (lambda m: 2 + abs(m.doa_deg) / 5 + abs(m.t60_percent) / 100, 0.1, 5, 1),
        "lrsv": (lambda m: 3 + abs(m.t60_percent) / 100, 0.1, 1, 1),
        "ml_newton": (lambda m: 3.9 + abs(m.doa_deg) / 100, 0.1, 9, 1),
        "psd_ls": (lambda m: 4 + abs(m.doa_deg) / 100, 0.1, 1, 1),
        "em_estimated": (lambda m: 3.5 + abs(m.doa_deg) / 100, 0.1, 50, 0),
        "em_diffuse": (lambda m: 1 + abs(m.doa_deg) / 100, 0.05, 1, 1),  # the most accurate, but a poor filter
        "evd": (lambda m: 5, 0.1, 9, 1),
    }
    errors, stoi, cost, causal = zip(*baselines.values(), strict=True)
    plain = scores(dict.fromkeys(baselines, 0), delta_stoi=xr.DataArray(list(stoi), dims="estimator"))
    wrong = xr.DataArray([[error(m) for m in cases.values()] for error in errors], dims=["estimator", "mismatch"])
    labels = {"mismatch": [f"{v} = {a:g}" for v, a in cases], "varied": ("mismatch", [varied for varied, _ in cases])}
    plain = plain.assign(robustness_rms_db=wrong.expand_dims(condition=ROOMS)).assign_coords(labels)
    table = choice.choice_table(board_of(plain, plain.sel(estimator=["evd"]), causal, cost)).frame.set_index("if")
    assert list(table.loc["all is known", ["choose", "prior knowledge", "best of Table I"]]) == [
        "Combined", "direction, T60", "LRSV: 3.0 dB",
    ]  # fmt: skip
    assert table.choose["only the filter's output and its cost matter"] == "LRSV"
    assert table.choose["the direction is rough (20°)"] == "LRSV"
    assert table.choose["T60 and DRR are unknown"] == "PSD LS"
    assert table.choose["the same, offline and at any cost"] == "ML-EM est. coh. (not causal)"
    assert list(table.loc["T60, DRR and direction are unknown", ["choose", "best of Table I"]]) == ["EVD", "none"]
