import json

import numpy as np
import pytest
import xarray as xr

from revcomp.compendium import results
from revcomp.compendium.batch.parameters import declared
from revcomp.compendium.sweep import grid

PARAMETERS = declared("t60: list[float] = [1.0]\nseed: int = 0\nsize: list[float] = [1.0]\nnoisy: bool = True")


def point(values, names=("z", "a"), **variables):
    t60 = values.get("t60", [1.0])
    data = xr.Dataset(
        {"error": (("estimator", "t60"), np.ones((len(names), 1)) * t60 + values.get("seed", 0), {"units": "dB"})},
        {"estimator": list(names), "t60": ("t60", t60, {"units": "s"})},
        results.provenance("toy", {"profile": "quick", "seed": 0, **values}, {}),
    )
    return data.assign(variables)


def merged(tmp_path, axes, outcome):
    results.save(grid.merge("toy", axes, [outcome(values) for values in grid.points(axes)]), tmp_path / "sweep.nc")
    return results.load(tmp_path / "sweep.nc")


def test_commas_separate_points_and_brackets_keep_lists():
    axes = grid.parse({"t60": "0.2,0.6", "size": "[7,5],[6,4]", "noisy": "true,false"}, PARAMETERS)
    assert axes == {"t60": [[0.2], [0.6]], "size": [[7, 5], [6, 4]], "noisy": [True, False]}


def test_a_huge_grid_and_a_repeated_value_are_refused():
    many = ",".join(map(str, range(1, 1001)))
    with pytest.raises(ValueError, match="1000000000 points"):
        grid.parse({"t60": many, "seed": many, "size": many}, PARAMETERS)
    with pytest.raises(ValueError, match="0.50 twice"):
        grid.parse({"t60": "0.5,0.50"}, PARAMETERS)


def test_an_existing_dimension_is_concatenated_and_a_failed_point_is_marked(tmp_path):
    def outcome(values):
        fails = values == {"t60": [0.2], "seed": 5}
        return (
            "it broke"
            if fails
            else point(values, worst=((), max(values["t60"]), {"units": "s"}), fine=True, room="hall")
        )

    sweep = merged(tmp_path, {"t60": [[0.6, 0.9], [0.2]], "seed": [5, 1]}, outcome)
    assert sweep.error.dims == ("t60", "seed", "estimator")
    np.testing.assert_array_equal(sweep.error.sel(estimator="a"), [[5.6, 1.6], [5.9, 1.9], [np.nan, 1.2]])
    np.testing.assert_array_equal(sweep.worst.sel(seed=1), [0.9, 0.9, 0.2])
    assert sweep.sweep_error.values.tolist() == [["", ""], ["", ""], ["it broke", ""]]
    assert sweep.room.sel(t60=0.2).values.tolist() == ["", "hall"]
    assert (sweep.t60.units, sweep.error.units) == ("s", "dB")
    assert json.loads(sweep.attrs["parameters"]) == {"profile": "quick"}


def test_points_may_differ_in_their_coordinates_and_lengths(tmp_path):
    def outcome(values):
        size = 2 + values["noisy"]
        mics = {"level": ("mic", np.ones(size), {"units": "dB"}), "noisy": "a variable of that name"}
        return point(values, names=("z", "m", "a")[-size:], **mics)

    sweep = merged(tmp_path, {"noisy": [True, False], "size": [[7.0, 5.0]]}, outcome)
    assert sweep.estimator.values.tolist() == ["z", "m", "a"]
    assert sweep.level.count("mic").values.tolist() == [[3], [2]]
    assert sweep["size"].values.tolist() == ["[7.0, 5.0]"]
    assert "noisy_in_notebook" in sweep


def test_a_sweep_of_failures_is_still_a_dataset(tmp_path):
    sweep = merged(tmp_path, {"t60": [[0.2], [0.6]]}, lambda values: f"no {values['t60']}")
    assert sweep.sweep_error.sel(t60=0.6) == "no [0.6]"


def test_files_are_labelled_by_as_little_of_their_paths_as_tells_them_apart():
    assert grid.labels("array", ["/home/a/ring.csv", None]) == ["ring.csv", "None"]
    assert grid.labels("array", ["/home/a/ring.csv", "/home/b/ring.csv"]) == ["a/ring.csv", "b/ring.csv"]
