"""Panels (a) to (c) in this process: their numbers, commands and messages."""

import io
from dataclasses import replace

import matplotlib
import nbformat
import numpy as np
import pytest
import soundfile

from revcomp.algorithms.bias import PAPER_A, PAPER_B
from revcomp.algorithms.estimators import INFO
from revcomp.compendium import results
from revcomp.compendium.batch.records import write_text
from revcomp.compendium.reproduce import notebooks, runner
from revcomp.compendium.run import seeded_rng
from revcomp.compendium.widgets import BenchPanel, RoomPanel, StationaryPanel, bench, room, show, stationary
from revcomp.lab import corpus
from revcomp.lab.evaluation import filter_scores, input_scores
from revcomp.lab.measures import METRICS
from revcomp.lab.methods import paper_method
from revcomp.lab.rooms import simulated_room
from revcomp.lab.scenes import speech_scene


def small_field(**settings):
    return StationaryPanel(**{"n_mics": 3, "estimators": ["psd_ls"]} | settings)


def changes_of(widget, name="value"):
    seen = []
    widget.observe(lambda change: seen.append(change.new), name)
    return seen


def test_each_control_of_the_field_changes_the_numbers_and_the_figure():
    panel = small_field()
    moves = {"ddr_db": 25, "rsnr_db": 5, "doa_offset_deg": 20, "n_mics": 4, "radius_m": 0.03, "beta": 0.5}
    for name, value in (moves | {"rule": "common"}).items():
        image, mean = panel.image.value, panel.results.mean_db.item()
        panel.controls[name].value = value
        assert panel.results.mean_db.item() != mean, name
        assert panel.image.value != image, name


def test_the_batch_of_the_field_gives_the_numbers_on_show(planned):
    moved = {"ddr_db": -5, "rsnr_db": 7, "doa_offset_deg": -10, "radius_m": 0.1 + 0.2 - 0.23, "beta": 0.6}
    panel = small_field(seed=4, estimators=["psd_ls", "lcmv"], **moved)
    job = planned(panel.view.command)
    assert "-p radius_m 0.07 " in panel.view.command
    assert job.folder.name == "explore"  # and so leaves runs/quick alone

    assert runner.run_all([job], 1, print, lambda *_: None)[0].error is None
    batch = results.load(job.folder / "data" / "01_stationary_diffuse.nc").sel(rule="positive", choice="ours")
    for name in ("mean_db", "lower_db", "upper_db"):
        np.testing.assert_allclose(batch[f"by_ddr_{name}"].squeeze(), panel.results[name], atol=1e-4)


def test_the_field_draws_the_ticked_estimators_alone():
    panel = small_field(estimators=list(INFO))
    panel.set(estimators=["psd_ls"])
    assert panel.image.value == small_field().image.value


def test_every_estimator_can_be_ticked(planned):
    panel = small_field()
    boxes = panel.controls["estimators"].boxes
    boxes["cdr"].value = True
    assert list(panel.results.estimator.values) == ["psd_ls", "cdr"]
    panel.set(estimators=list(INFO))
    assert all(box.value for box in boxes.values())
    assert np.isfinite(panel.results.mean_db).all()
    assert planned(panel.view.command).values["estimators"] == list(INFO)


@pytest.mark.parametrize("end", ["min", "max"])
@pytest.mark.parametrize("kind", [StationaryPanel, RoomPanel, BenchPanel])
def test_the_ends_of_the_sliders_work_and_are_valid_in_a_batch(kind, end, planned):
    panel = kind(**{} if kind is StationaryPanel else {"t60": 0.15})
    ends = {name: getattr(control, end) for name, control in panel.controls.items() if hasattr(control, end)}
    panel.set(**ends)
    assert np.isfinite(panel.results["sd_db" if kind is BenchPanel else "mean_db"]).all()
    values = planned(panel.view.command).values
    assert {name: np.ravel(values[name]).item() for name in ends} == ends


def test_the_batch_of_the_room_gives_the_numbers_on_show(planned):
    panel = RoomPanel(seed=3, t60=0.15, rsnr_db=5, estimator="cdr")
    job = planned(panel.view.command)
    assert runner.run_all([job], 1, print, lambda *_: None)[0].error is None
    batch = results.load(job.folder / "data" / "04_wiener_filter.nc").sel(estimator="cdr")
    for name in ("ir_db", "sdi"):
        assert batch[name].item() == pytest.approx(panel.results[name].item(), rel=1e-4)
    names = {metric.heading: name for name, metric in METRICS.items()}
    shown = {names[label[:-2]]: text for label, text in panel.view.scores.items() if label[-1] in "↑↓"}
    assert {"delta_cd_lpc", "delta_pesq", "delta_srmr_norm"} <= shown.keys()  # the panels of Fig. 10
    for name, text in shown.items():  # a label means the same in both
        value = float(text.replace("−", "-").replace("n/a", "nan"))
        assert value == pytest.approx(batch[name].item(), abs=0.051 if name == "ir_db" else 0.0051, nan_ok=True)


def test_the_batch_of_ml_bench_plays_and_scores_the_scene_on_show(planned, tmp_path):
    panel = BenchPanel(seed=2, t60=0.15, n_mics=3, transition=0.99)
    job = planned(panel.view.command)
    first_part = nbformat.reads(job.notebook.text, 4)
    end = next(i for i, cell in enumerate(first_part.cells) if cell.source.startswith("## 2."))
    first_part.cells[end:] = first_part.cells[-1:]
    write_text(tmp_path / job.notebook.path.name, nbformat.writes(first_part))
    job = replace(job, notebook=notebooks.read(tmp_path / job.notebook.path.name))

    [record] = runner.run_all([job], 1, print, lambda *_: None)
    assert record.error is None
    assert list(record.audio.values()) == [f"{label}, T60 = 0.15 s" for label in panel.players]
    batch = results.load(job.folder / "data" / "06_ml_bench.nc")
    for name in ("sd_db", "stoi"):
        np.testing.assert_allclose(batch[f"example_{name}"], panel.results[name], rtol=1e-6)


def test_an_estimate_of_zero_leaves_the_other_curves_and_a_note(planned):
    panel = small_field(estimators=["psd_ls", "evd"], beta=0)
    assert list(np.isfinite(panel.results.mean_db.values)) == [True, False]
    assert "EVD has no log error" in panel.message.value
    assert runner.run_all([planned(panel.view.command)], 1, print, lambda *_: None)[0].error is None
    panel.set(estimators=["evd"])
    assert panel.view and "EVD has no log error" in panel.message.value
    panel.set(beta=0.5)
    assert panel.message.value == ""


def refuse(*_, **__):
    raise np.linalg.LinAlgError("Singular matrix")


@pytest.mark.parametrize(
    ("estimate", "note"),
    [
        (refuse, "PSD LS failed at these settings: Singular matrix"),
        (lambda case, _: room._scene(case).oracle * np.nan, "PSD LS failed at these settings"),
        (lambda case, _: room._scene(case).oracle * 0, "PSD LS has no log error"),
    ],
)
def test_the_room_outlives_its_estimator(estimate, note, monkeypatch):
    monkeypatch.setattr(room, "_estimate", estimate)
    panel = RoomPanel(t60=0.15)
    assert note in panel.view.notice and panel.view.scores["Error (dB)"] == "n/a"
    assert panel.players["Before"].value and bool(panel.players["After"].value) == ("failed" not in note)


@pytest.mark.parametrize("method", [refuse, lambda signal, *_, **__: signal[0] * np.nan])
def test_the_beamformer_outlives_ml_bench(method, monkeypatch):
    panel = BenchPanel(t60=0.15, n_mics=2)
    monkeypatch.setattr(bench, "ml_bench", method)
    panel.refresh()
    assert "ML-BENCH failed" in panel.view.notice and list(np.isfinite(panel.results.sd_db)) == [True, True, False]
    assert panel.players["ML-BENCH"].layout.visibility == "hidden"


def test_set_redraws_once_and_reset_returns():
    panel = small_field()
    first, images = panel.image.value, changes_of(panel.image)
    panel.set(ddr_db=30, rsnr_db=0, estimators=["cdr", "lcmv"])
    assert len(images) == 1
    panel.button.click()
    assert images[1:] == [first]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"DDR_db": 3}, "did you mean 'ddr_db'"),
        ({"n_mics": 99}, "n_mics must be a whole number from 2 to 12, got 99"),
        ({"n_mics": 2.5}, "whole number"),
        ({"beta": "high"}, "beta must be a number"),
        ({"rule": "all"}, "choose from positive, common"),
        ({"estimators": ["psdls"]}, "choose from blocking_ls"),
    ],
)
def test_a_wrong_setting_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        small_field(**settings)


def test_failures_show_as_text_and_pass(monkeypatch):
    panel = small_field(estimators=[])
    assert "Tick at least one" in panel.message.value
    with pytest.raises(ValueError, match="Tick at least one"):
        show(panel, None, "name", "")
    with monkeypatch.context() as patch:
        patch.setattr(stationary, "_errors", lambda *_: {}["<b>"])
        panel.set(estimators=["cdr"])
    assert "CDR failed at these settings: KeyError" in panel.message.value and "<b>" not in panel.message.value
    panel.refresh()
    assert panel.message.value == "" and panel.view


def test_a_panel_leaves_the_users_plot_style_alone():
    with matplotlib.rc_context({"font.size": 21}):
        small_field()
        assert matplotlib.rcParams["font.size"] == 21


def test_the_room_scores_as_the_notebooks_do(planned):
    panel = RoomPanel(t60=0.2, distance_m=0.8, rsnr_db=10, noise="diffuse", speaker="italian", estimator="lcmv")
    speech = next(one for one in corpus.embedded_speech() if one.speaker == "italian").signal[:48000]
    rng = seeded_rng(0, "room, 0.8 m", "italian")
    scene = speech_scene(simulated_room(0.2, 0.8), speech, rsnr_db=10, noise="diffuse", rng=rng)
    assert panel.results.input_stoi == pytest.approx(input_scores(scene)["stoi"])
    errors = []
    for bias, notebook in ((None, "04_wiener_filter"), ((PAPER_A, PAPER_B), "05_bias_compensation")):
        panel.set(compensate=bias is not None)
        for name, value in filter_scores(scene, paper_method("lcmv"), bias=bias).items():
            assert panel.results[name].item() == pytest.approx(value, nan_ok=True)
        errors.append(panel.results.mean_db.item())
        job = planned(panel.view.command)
        expected = {"t60": 0.2, "distance_m": [0.8], "rsnr_db": 10, "noise": "diffuse", "estimators": ["lcmv"]}
        expected["n_speakers"] = panel.controls["speaker"].index + 1
        assert (job.notebook.name, job.values) == (notebook, {"profile": "quick", "seed": 0, **expected})
    assert errors[1] < errors[0]

    panel.set(estimator="lrsv")  # notebook 05 does not compensate it either
    assert panel.controls["compensate"].disabled
    assert planned(panel.view.command).notebook.name == "04_wiener_filter"


def test_the_room_is_simulated_once_and_the_players_follow():
    panel = RoomPanel(t60=0.2)
    assert [name for _, name in panel.controls["estimator"].options] == list(INFO)
    simulations, sounds = room._room.cache_info().misses, {key: each.value for key, each in panel.players.items()}
    panel.set(estimator="cdr")
    assert panel.players["Before"].value == sounds["Before"] and panel.players["After"].value != sounds["After"]
    panel.set(rsnr_db=0)
    assert panel.players["Before"].value != sounds["Before"]
    assert room._room.cache_info().misses == simulations
    assert soundfile.info(io.BytesIO(panel.players["After"].value)).duration == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("kind", [RoomPanel, BenchPanel])
def test_the_work_is_announced(kind):
    panel = kind(t60=0.15)
    assert panel.view, panel.error
    said, classes = changes_of(panel.status), changes_of(panel.widget, "_dom_classes")
    panel.controls["t60"].value = 0.25
    assert panel.message.value == "" and panel.view.sounds
    assert any("Simulating the room" in text for text in said) and said[-1] == ""
    assert ["revcomp-busy" in each for each in classes] == [True, False]


def test_ml_bench_converges_and_follows_its_controls(planned):
    panel = BenchPanel(t60=0.2, n_mics=4)
    first = panel.results
    fall = first.running_sd_db.sel(signal="microphone") - first.running_sd_db.sel(signal="ml_bench")
    assert fall[-5:].mean() > fall[0] > 0

    panel.set(transition=0.9)
    assert list((panel.results.sd_db != first.sd_db).values) == [False, False, True]
    job = planned(panel.view.command)
    assert job.notebook.name == "06_ml_bench"
    assert job.values == {"profile": "quick", "t60": [0.2], "n_mics": 4, "transition": 0.9, "seed": 0}
