"""The report of a sweep, from made-up points."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from revcomp.compendium.batch import records
from revcomp.ranking.sweep_report import paired_scores, write_report
from tests.latex import assert_fit, needs_latex


def point(offset, conditions=("a", "b", "c"), trials=("x", "y", "z")):
    coords = {"estimator": ["lrsv", "cdr"], "condition": list(conditions), "trial": list(trials)}
    shape = [len(labels) for labels in coords.values()]
    errors = np.arange(shape[2]) + np.random.default_rng(len(str(offset))).normal(0, 0.01, shape)
    errors[0] += offset
    return xr.Dataset({"rms_db": xr.DataArray(errors, coords)}, attrs={"profile": "quick"})


def test_each_point_is_paired_with_the_first_and_a_users_text_stays_text(tmp_path):
    write_report(tmp_path, "<i>", {"array=ring": point(0), "array=<b>$_$": point(1.0), "array=bad": "it <broke>"})
    found = pd.read_csv(tmp_path / "sweep" / "differences.csv", index_col="row")
    assert found.difference.tolist() == pytest.approx([1, 0], abs=0.02)
    assert (found["p, Holm"] < 0.05).tolist() == [True, False]
    page = (tmp_path / "index.html").read_text("utf-8")
    assert "was higher with LRSV at array=&lt;b&gt;$_$ than with LRSV at array=ring" in page
    assert "it &lt;broke&gt;" in page and "<i>" not in page
    assert (tmp_path / "sweep" / "means.tex").read_text("utf-8").count(r"\bfseries") == 2

    write_report(tmp_path, "", {"array=ring": point(0)})
    assert "nothing to compare" in (tmp_path / "index.html").read_text("utf-8")
    assert not list((tmp_path / "sweep").iterdir())


@needs_latex
def test_a_users_estimator_opens_the_page_and_is_the_family(tmp_path):
    points = {f"beta={n}, array=a_long_name_of_a_file.csv": point(n) for n in range(13)}
    write_report(tmp_path, "", {name: each.assign_coords(estimator=["mine", "cdr"]) for name, each in points.items()})
    found = pd.read_csv(tmp_path / "sweep" / "differences.csv")
    assert len(found) == 12 and found.row.str.startswith("mine at").all()
    assert '<p class="summary">Compared with mine at beta=0' in (tmp_path / "index.html").read_text("utf-8")
    assert len(pd.read_csv(tmp_path / "sweep" / "means.csv")) == 26
    assert_fit([path.read_text("utf-8") for path in tmp_path.glob("sweep/*.tex")], tmp_path)


def test_another_index_is_kept_and_a_sweeps_does_not_keep_reproduce_out(tmp_path):
    write_report(tmp_path, "", {})
    records.refuse_foreign_files(tmp_path, "01_toy")
    (tmp_path / "index.html").write_text("of reproduce")
    write_report(tmp_path, "second", {})
    assert (tmp_path / "index.html").read_text("utf-8") == "of reproduce"
    assert "second" in (tmp_path / "sweep.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("other", "items", "note"),
    [
        ({"conditions": "ab"}, 6, "Only the conditions that all points share are compared: 2."),
        ({"conditions": "de"}, 3, "share no conditions"),
        ({"trials": "uv"}, 3, "share no speakers"),
        ({"conditions": "d", "trials": "u"}, 1, "share no conditions"),
    ],
)
def test_points_are_paired_on_what_they_share(other, items, note):
    scores, notes = paired_scores({"first": point(0), "second": point(1, **other)})
    assert scores.sizes["item"] == items and scores.rms_db.notnull().all()
    assert note in notes[0]


def test_errors_are_compared_on_common_bins():
    ruled = xr.concat([point(9), point(0)], pd.Index(["positive", "common"], name="rule"))
    scores, notes = paired_scores({"first": ruled, "second": ruled})
    assert scores.rms_db.max() < 3 and notes == ["Scores are those of the rule “common”."]
