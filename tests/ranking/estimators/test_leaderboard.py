"""The leaderboard's rows, statistics and tables, and the advice that follows from them."""

import io
from itertools import product

import matplotlib
import numpy as np
import pytest
import xarray as xr
from rich.console import Console

from revcomp import estimate
from revcomp.cli.reproduce import _print_leaderboard
from revcomp.compendium.labelled import collect, prefixed
from revcomp.compendium.run import Run
from revcomp.compendium.setup import Setup
from revcomp.compendium.study import Study
from revcomp.lab.evaluation import CONTROLS
from revcomp.lab.experiments.tuning import rms_errors, tuned
from revcomp.lab.methods import Method, own_method, paper_method
from revcomp.ranking import comparison, tables
from revcomp.ranking.estimators import choice, leaderboard, retuning, wrong_inputs
from revcomp.ranking.estimators.prior_knowledge import KNOWLEDGE, prior_knowledge
from tests.latex import assert_fit, needs_latex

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


def board_of(plain, tuned, causal=1, cost=1.0, known=None):
    """`known` has the letters of each estimator's prior knowledge."""
    names = plain.estimator.values
    tuned = prefixed(tuned, "tuned_").assign(tuned_beta=0.5 + 0 * tuned.rms_db.mean(["condition", "trial"]))
    controls = prefixed(scores(dict(zip(CONTROLS, [20, 0], strict=True))), "control_").rename(estimator="control")
    costs = {"causal": causal, "real_time_factor": cost}
    costs = {name: ("estimator", np.broadcast_to(value, len(names))) for name, value in costs.items()}
    used = [[float(letter in each) for letter, _ in KNOWLEDGE.values()] for each in known or ["NTD"] * len(names)]
    costs["prior_knowledge"] = xr.DataArray(used, {"estimator": names, "knowledge": list(KNOWLEDGE)})
    return leaderboard.entries(
        xr.merge([plain, tuned.reindex(estimator=names), controls], compat="equals").assign(costs)
    )


@pytest.fixture
def board():
    plain = scores({"lrsv": SPEAKERS + 2, "my_%": SPEAKERS + 1.01 + WOBBLE})
    return board_of(plain, scores({"lrsv": SPEAKERS + 1}), causal=[1, 0], known=["NTD", ""])


def test_the_leaderboard_ranks_marks_and_names_the_prior_knowledge(board):
    assert leaderboard.strongest_baseline(board, ["my_%"]) == "lrsv+tuned"
    table = leaderboard.leaderboard(board, leaderboard.compared(board, "lrsv+tuned", ["my_%"]), "")
    assert table.frame[["rank", "estimator", "prior knowledge"]].values.tolist() == [
        ["", "oracle", "true PSD"],
        ["1", "tuned LRSV", "NTD"],
        ["2", "my_%*", "none"],
        ["3", "LRSV", "NTD"],
        ["", "no estimator", "none"],
    ]
    assert table.bold == [(1, "RMS error (dB) ↓"), (3, "IR (dB) ↑")] and table.marked == [2]
    assert table.summary.startswith("my_% ranks 2 of 3 in RMS error. Compared with tuned LRSV, my_% does not differ")
    assert list(table.data.causal[1:4]) == ["yes", "no", "yes"]
    assert leaderboard.numbers(board).rms_db_ci95["lrsv"] == pytest.approx(3.182 * SPEAKERS.std(ddof=1) / 2, rel=1e-3)


def test_a_margin_in_one_room_holds_in_these_rooms_but_not_in_general():
    lucky = SPEAKERS + WOBBLE - np.array([[3], [0], [0]])
    board = board_of(scores({"lrsv": SPEAKERS, "mine": lucky}), scores({"lrsv": SPEAKERS}))
    general, fixed = (
        leaderboard.compared(board, "lrsv", ["mine"], fixed_rooms=fixed).differences.loc["rms_db", "mine"]
        for fixed in (False, True)
    )
    assert general.difference == pytest.approx(-1) and (general.result, fixed.result) == ("not significant", "better")
    assert "between mine and LRSV" in general.sentence and "3 rooms and 4 speakers" in general.sentence


@pytest.fixture
def long_named():
    name = "my_very_long_estimator(delay=3, floor_db=-20, window=hann)"
    plain = scores({"blocking_ml_newton": SPEAKERS + 10, name: SPEAKERS + WOBBLE}, delta_pesq=-0.5, delta_stoi=-0.1)
    board = board_of(plain, plain, known=["SCN", "SCNTD"])
    return board, leaderboard.compared(board, "blocking_ml_newton", [name])


@pytest.mark.parametrize("terminal", [False, True])
def test_the_leaderboard_is_one_table_of_80_columns(long_named, terminal):
    table = leaderboard.leaderboard(*long_named, "")
    columns, rows = table.text
    content = vars(table) | {"columns": columns, "rows": rows}
    console = Console(file=io.StringIO(), width=80, force_terminal=terminal, color_system=None, soft_wrap=True)
    _print_leaderboard(console, content)
    lines = console.file.getvalue().splitlines()
    assert max(map(len, lines)) <= 80 and sum("estimator" in line and "knowledge" in line for line in lines) == 1
    assert sum("▸" in line and "-0.100" in line and "SCNTD" in line for line in lines) == 2


@needs_latex
def test_the_tables_fit_an_article(long_named, tmp_path):
    parts = [leaderboard.leaderboard(*long_named, ""), leaderboard.for_a_paper(*long_named, "")]
    for number, table in enumerate([*parts, tables.differences_table(long_named[1])]):
        table.save(tmp_path, f"table{number}", "quick")
    assert_fit([path.read_text("utf-8") for path in tmp_path.glob("table*.tex")], tmp_path)


@pytest.fixture
def study(tmp_path):
    setup = Setup(
        out_dir=str(tmp_path), jobs=1, t60=0.3, distance_m=1.0, n_mics=2, estimators=["lrsv"], profile="quick", seed=0
    )
    with matplotlib.rc_context():
        yield Study(setup, Run("toy", setup))


def test_prior_knowledge_is_found_by_trial(study):
    def steered(spectrum, model):
        return abs(np.einsum("km,mkn->kn", model.steering.conj(), spectrum)) ** 2

    scene = study.scene(study.rooms()[0], study.speech()[0], 15)
    methods = paper_method("lrsv"), Method("steered", function=steered)
    found = [list(np.compress(prior_knowledge(scene, method), list(KNOWLEDGE))) for method in methods]
    assert found == [["noise", "t60", "drr_db"], ["steering"]]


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
        {"method": name, "condition": room.name, "trial": speaker.speaker}
        | {"rms_db": rms_errors(study.scene(room, speaker, 15), method)["instantaneous"]}
        for (name, method), room, speaker in product(baselines.items(), rooms, study.speech())
    ]
    items = comparison.by_item(collect([rows], ["method", "condition", "trial"]))
    gaps = comparison.compare(items, "novel", methods=["lrsv", "lrsv+tuned"]).differences.loc["rms_db"]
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
    board = board_of(plain, plain.sel(estimator=["evd"]), causal, cost, ["ST", "T", "S", "S", "S", "S", ""])
    table = choice.choice_table(board).frame.set_index("if")
    assert list(table.loc["all inputs are exact", ["choose", "prior knowledge", "best of Table I"]]) == [
        "Combined", "direction, T60", "LRSV: 3.0 dB",
    ]  # fmt: skip
    assert table.choose["only the filter's output and its cost matter"] == "LRSV"
    assert table.choose["the direction is off by 20°"] == "LRSV"
    assert table.choose["T60 and DRR are unknown"] == "PSD LS"
    assert table.choose["the same, offline and at any cost"] == "ML-EM est. coh. (not causal)"
    assert list(table.loc["T60, DRR and direction are unknown", ["choose", "best of Table I"]]) == ["EVD", "none"]
