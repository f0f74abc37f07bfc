"""Panel (d), on files that the sweep's own merging makes."""

import itertools
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from matplotlib.legend import Legend
from matplotlib.text import Text

from revcomp.algorithms.estimators import INFO
from revcomp.compendium import results
from revcomp.compendium.labelled import with_units
from revcomp.compendium.sweep import grid
from revcomp.compendium.widgets import SweepBrowser
from revcomp.compendium.widgets.browser import MEAN, NONE

NOTEBOOK = "01_stationary_diffuse"


def point(values):
    """mean_db is n_mics + trial for the first estimator, and its negative for the second."""
    errors = np.outer([1, -1], values.get("n_mics", 0) + np.arange(3.0))
    coordinates = {"estimator": ["psd_ls", "mine($x^$)"], "trial": range(3)}
    data = xr.Dataset({"mean_db": (list(coordinates), errors), "latency_ms": 32.0, "remark": "text"}, coordinates)
    return with_units(data).assign_attrs(results.provenance(NOTEBOOK, {"profile": "quick", "seed": 0, **values}, {}))


def write_sweep(axes, folder="runs/quick", fails=lambda values: None):
    path = Path(folder, "sweep.nc")
    results.save(grid.merge(NOTEBOOK, axes, [fails(values) or point(values) for values in grid.points(axes)]), path)
    return path


def write_dataset(data, **parameters):
    provenance = results.provenance(NOTEBOOK, {"profile": "quick", "seed": 0, **parameters}, {})
    results.save(with_units(data).assign_attrs(provenance), Path("data.nc"))
    return "data.nc"


def curves(browser):
    return [line.get_xydata().tolist() for line in browser.figure.axes[0].lines]


def test_it_finds_a_sweep_and_draws_the_mean_over_trials():
    write_sweep({"n_mics": [8, 2, 4], "beta": [0.5, 0.9]})
    browser = SweepBrowser()
    assert browser.settings.items() >= {"variable": "mean_db", "x": "n_mics", "lines": "estimator"}.items()
    assert curves(browser) == [[[2, 3], [4, 5], [8, 9]], [[2, -3], [4, -5], [8, -9]]]
    browser.controls["trial"].value = "2"
    assert curves(browser)[0] == [[2, 4], [4, 6], [8, 10]]
    browser.set(x="beta")
    browser.set(n_mics="4")
    assert curves(browser)[0] == [[0.5, 6], [0.9, 6]]
    browser.set(variable="latency_ms")
    assert "trial" not in browser.controls and (browser.results.latency_ms == 32).all()


def test_text_and_numbers_serve_as_axis_and_as_lines():
    browser = SweepBrowser(write_sweep({"noise": ["pink", "$a^$"], "quiet": [True, False], "n_mics": [2, 4]}))
    pairs = [("noise", "quiet"), ("estimator", "n_mics"), ("quiet", NONE), ("n_mics", "noise")]
    for x, lines in pairs:
        browser.set(x=x)
        browser.set(lines=lines)
        assert set(browser.results.dims) == {x, lines} - {NONE}
        assert np.isfinite(curves(browser)).all()


def test_failed_points_leave_gaps_and_show_their_errors_as_text():
    path = write_sweep({"n_mics": [2, 4, 8]}, fails=lambda values: values["n_mics"] == 8 and "no <b>memory</b>")
    browser = SweepBrowser(path)
    assert browser.view.notice == "1 of 3 points failed.\nn_mics = 8: no <b>memory</b>"
    assert "no &lt;b&gt;memory" in browser.message.value
    np.testing.assert_equal(curves(browser)[0], [[2, 3], [4, 5], [8, np.nan]])
    assert browser.figure.axes[0].get_xlim()[1] > 8
    browser.set(x="trial")
    browser.set(n_mics=MEAN)
    assert browser.results.mean_db.isnull().all()  # a mean never hides a failure


def test_a_sweep_in_which_everything_failed_shows_why():
    browser = SweepBrowser(write_sweep({"n_mics": [2, 3, 4, 5, 6]}, fails=lambda _: "broken"))
    assert "5 of 5 points failed" in browser.error and "and 2 more: broken" in browser.error


@pytest.mark.parametrize(
    "data",
    [
        xr.Dataset({"v": 1.0}),
        xr.Dataset({"v": ("bare", [1.0, np.inf, 2.0])}),
        xr.Dataset({"v": (("x", "file", "lines", "variable"), np.ones((2, 2, 2, 2), bool))}),
        xr.Dataset({"v": (("a", "b", "c"), np.ones((3, 2, 2)))}, {"a": [1, 1, np.nan], "c": [MEAN, "other"]}),
        xr.Dataset({"v": (("a", "b"), np.ones((300, 40)))}, {"b": [f"room {'x' * 50} {i}" for i in range(40)]}),
    ],
    ids=["scalar", "no coordinates", "names of controls", "repeated labels", "large"],
)
def test_odd_datasets_are_drawn(data):
    browser = SweepBrowser(write_dataset(data))
    assert curves(browser), browser.error
    browser.set(lines=browser.controls["lines"].options[0])
    browser.set(x=browser.controls["x"].options[-1])
    assert browser.error == "" and curves(browser)


def test_title_legend_and_labels_stay_apart_and_whole_on_a_sweep_of_notebook_02():
    labels = {
        "choice": ["mean CDR, noise left in", "ours"],
        "rule": ["high floor", "common"],
        "estimator": list(INFO),
        "ddr_db": [25.0, 0.0],
        "doa_offset_deg": [0, 10],
        "trial": [0, 1],
        "radius_m": [0.05, 0.1],
        "n_mics": [4, 8],
    }
    data = xr.Dataset({"mean_db": (list(labels), np.ones([*map(len, labels.values())]))}, labels)
    browser = SweepBrowser(write_dataset(data))
    for x, lines in [("doa_offset_deg", "estimator"), ("estimator", "choice")]:
        browser.set(x=x)
        browser.set(lines=lines)
        [ax] = browser.figure.axes
        [legend] = browser.figure.findobj(Legend)
        [title] = [text for text in browser.figure.findobj(Text) if "radius_m" in text.get_text()]
        boxes = [each.get_window_extent() for each in (title, legend, ax)]
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
        assert all(browser.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert not any("…" in text.get_text() for text in browser.figure.findobj(Text))


def test_missing_and_foreign_files_are_messages_and_reload_finds_a_new_sweep():
    browser = SweepBrowser()
    assert "no sweep.nc here" in browser.message.value
    Path("notes.nc").write_text("words")
    for file, cause in {"gone.nc": "gone.nc: there is no such file", "notes.nc": "not a netCDF"}.items():
        browser.set(file=file)
        assert cause in browser.message.value

    path = write_sweep({"n_mics": [2, 4]})
    browser.button.click()
    browser.controls["found"].value = str(path)
    assert browser.settings["file"] == str(path) and len(curves(browser)[0]) == 2
    write_sweep({"n_mics": [2, 4, 6]})
    browser.button.click()
    assert len(curves(browser)[0]) == 3


def test_the_command_plans_the_same_sweep_into_the_same_folder(planned):
    axes = {"n_mics": [2, 4], "rsnr_db": [[-10.0, 0.5], [5.0]], "beta": [None, 0.1 + 0.2]}
    path = write_sweep(axes, "it's $(mine); too")
    sweep = planned(SweepBrowser(path.parent).view.command)
    assert (sweep.notebook.name, sweep.grid, sweep.folder) == (NOTEBOOK, axes, path.parent.resolve())


def test_the_command_of_a_dataset_holds_what_differs_from_the_defaults(planned):
    file = write_dataset(xr.Dataset({"v": 1.0}), profile="paper", n_mics=3, radius_m=0.1, rsnr_db=[-5.0, 5.0])
    assert planned(SweepBrowser(file).view.command).values == {"profile": "paper", "n_mics": 3, "rsnr_db": [-5, 5]}


def test_own_estimators_stay_one_word():
    spec = "my file.py:f,names=['a b']"
    sweep = results.load(write_sweep({"n_mics": [2]}))
    results.save(sweep.assign_attrs(parameters=json.dumps({"own_estimators": [spec]})), Path("own.nc"))
    words = shlex.split(SweepBrowser("own.nc").view.command)
    assert words[words.index("--estimator") + 1] == spec


def test_a_line_without_a_finite_value_is_named():
    errors = (("estimator", "n_mics"), [[1, 2], [np.nan, -np.inf]])
    browser = SweepBrowser(
        write_dataset(xr.Dataset({"mean_db": errors}, {"estimator": ["cdr", "evd"], "n_mics": [2, 4]}))
    )
    assert curves(browser)[0] == [[2, 1], [4, 2]] and browser.view.notice == "No finite value here for: EVD."
