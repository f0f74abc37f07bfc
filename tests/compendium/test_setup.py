"""`Setup`, what `Study` builds from it, and that our notebooks declare their parameters as both expect."""

import matplotlib
import nbformat
import numpy as np
import pytest
import soundfile
import xarray as xr
from papermill import inspect_notebook

from revcomp.compendium import published, results
from revcomp.compendium.reproduce import execution, notebooks, runner
from revcomp.compendium.run import Run
from revcomp.compendium.setup import OrProfile, Setup
from revcomp.compendium.study import STATIONARY, Study, versions_of
from tests.ranking.systems.small import response
from tests.toys import write_notebook

MEASURED = {"profile": "paper", "responses": None}


@pytest.mark.parametrize("notebook", notebooks.choose([]), ids=lambda notebook: notebook.name)
def test_a_notebook_has_the_committed_defaults_lists_them_all_and_ends_its_run(notebook):
    defaults = {name: parameter.default for name, parameter in notebook.parameters.items()}
    assert published.declaration(notebook.name).changed(Setup(**defaults)) == {}, "run scripts/publish.py --defaults"
    assert list(inspect_notebook(str(notebook.path))) == list(defaults)
    assert "jobs" in defaults
    assert "t60" not in defaults or {"n_mics", "azimuth_deg"} <= defaults.keys()
    assert notebook.code[-1].endswith("run.finish()")


@pytest.mark.parametrize("notebook", notebooks.choose([]), ids=lambda notebook: notebook.name)
def test_each_cell_after_the_parameters_fits_on_a_screen(notebook):
    assert [cell.splitlines()[0] for cell in notebook.code[1:] if len(cell.splitlines()) > 30] == []


def test_publishing_keeps_what_a_notebook_declares():
    notebook = nbformat.v4.new_notebook(metadata={"revcomp": {"interactive": True}, "papermill": {}})
    assert execution.tidy(notebook).metadata.keys() == {"kernelspec", "language_info", "revcomp"}


def test_it_is_frozen_and_fills_in_the_profile():
    setup = Setup(profile="paper", trials=OrProfile(None, 1, 4), t60=OrProfile(np.float32(0.5), [1], [2]), mine=(1, 2))
    assert setup.used == {"profile": "paper", "trials": 4, "t60": [0.5], "mine": [1, 2]}
    assert setup.given["trials"] is None
    with pytest.raises(ValueError, match="frozen"):
        setup.trials = 2


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"duration_s": 1e6}, "duration_s: .*600"),
        ({"duration_s": 600, "n_mics": 64}, "product must be at most"),
        ({"trials": 10**6}, "trials: .*1000"),
        ({"hop_ms": 0.01}, "hop_ms: .*0.25"),
        ({"n_mics": [2, 1000]}, "n_mics: .*64, got 1000"),
        ({"seed": 2**70}, "seed: "),
        ({"seed": True}, "seed: .*integer"),
        ({"rsnr_db": float("nan")}, "rsnr_db: .*finite"),
        ({"t60": []}, "t60: .*at least 1"),
        ({"t60": [0.3, 0.02]}, "t60: .*0.02"),
        ({"estimators": "[a,b]"}, "estimators: .*list"),  # as papermill's -p passes it
        ({"robustness": "false"}, "robustness: .*boolean"),
        ({"profile": "full"}, "'quick' or 'paper'"),
        ({"n_mics": 4, "reference": 4}, "numbered 0 to 3"),
        ({"responses": ".", "t60": 0.3}, "t60 is for simulated rooms"),
        ({"responses": ".", "azimuth_deg": 0}, "azimuth_deg is for simulated rooms"),
        (MEASURED | {"azimuth_deg": 0}, "cannot move the talker"),
        (MEASURED | {"n_mics": 3}, "circles of 2, 4 or 8"),
    ],
)
def test_a_bad_value_is_named_with_its_cause(values, message):
    with pytest.raises(ValueError, match=message) as refusal:
        Setup(**values)
    assert "\n" not in str(refusal.value)


def test_fewer_microphones_are_a_smaller_circle_or_the_users_first():
    assert Setup(**MEASURED, n_mics=4, reference=1).mics(8) == [2, 0, 4, 6]
    assert Setup(responses=".", n_mics=3, reference=1).mics(6) == [1, 0, 2]


def test_limits_of_one_notebook_and_of_the_users_files_are_checked_before_the_run(tmp_path):
    soundfile.write(tmp_path / "room.wav", response(0).T, 16000)
    with pytest.raises(ValueError, match="numbered 0 to 1"):
        runner.plan(["03"], pairs=[("responses", str(tmp_path)), ("reference", "2")])
    with pytest.raises(ValueError, match="n_mics must be from 2 to 10"):
        runner.plan(["06"], pairs=[("n_mics", "11")])


def test_a_parameter_that_does_not_reach_the_setup_is_refused(tmp_path):
    cell = "setup = Setup(profile=profile, seed=seed, out_dir=out_dir)"
    with pytest.raises(ValueError, match="add gain=gain"):
        notebooks.read(write_notebook(tmp_path / "mine.ipynb", "gain: float = 1", cell))


@pytest.mark.parametrize(("azimuth_deg", "nearest"), [(0, 0), (180, 2)])
def test_the_array_and_the_azimuth_reach_the_room(tmp_path, azimuth_deg, nearest):
    setup = Setup(out_dir=str(tmp_path), jobs=1, t60=0.15, distance_m=1, n_mics=4, azimuth_deg=azimuth_deg)
    with matplotlib.rc_context():
        (room,) = Study(setup, Run("toy", setup)).rooms()
    assert (len(room.response), room.arrivals.argmin()) == (4, nearest)


@pytest.mark.parametrize("asked", [["lrsv", "ctf"], ["psd_ls", "combined"], ["cdr", "lrsv"], ["cdr"]])
def test_each_estimator_that_is_asked_for_is_in_a_figure(asked):
    attrs = results.provenance("toy", {"profile": "quick", "seed": 0, "estimators": asked}, {})
    figures = dict(versions_of("fig", xr.Dataset(coords={"estimator": asked}, attrs=attrs), STATIONARY))
    assert all(figures.values())
    assert {name for shown in figures.values() for name in shown} == set(asked)
