"""The files that version 0.1.0 published still open, and today's rules still judge them. Never write them anew."""

import json
import shlex
from pathlib import Path

import pytest
import xarray as xr

from revcomp.cli import app
from revcomp.compendium import results
from revcomp.compendium.batch.records import Record
from revcomp.compendium.claims import judge
from revcomp.compendium.display.findings import findings
from revcomp.compendium.display.report import write_report
from revcomp.compendium.reproduce import runner
from revcomp.compendium.widgets import SweepBrowser

STORED = Path(__file__).with_name("07_speed.nc")
CLAIMS = json.loads(STORED.with_name("claims.json").read_text("utf-8"))


def test_it_loads_whole():
    dataset = results.load(STORED)
    xr.testing.assert_identical(dataset, xr.load_dataset(STORED, decode_timedelta=False))
    assert len(dataset.data_vars) == 6 and results.parameters_of(dataset)["length_s"] == [20, 60, 200]


def test_the_browser_draws_it_and_offers_a_command_that_is_still_valid(tmp_path):
    browser = SweepBrowser(STORED)
    assert browser.error == "" and browser.figure.axes[0].lines
    given = app.parse_args(shlex.split(browser.view.command)[1:], exit_on_error=False)[1].arguments
    (job,) = runner.plan(given["notebook"], profile=given["profile"], pairs=given["parameter"], out=tmp_path)
    assert (job.notebook.name, job.values["length_s"]) == ("07_speed", [20, 60, 200])


@pytest.mark.parametrize("papers_conditions", [True, False])
@pytest.mark.parametrize("path", sorted(STORED.parent.glob("0[1-5]_*.nc")), ids=lambda path: path.stem)
def test_a_copy_of_a_released_notebook_still_gets_its_claims_measured(path, papers_conditions):
    """The copy calls `judge` by name, with a dataset that lacks the variables of later experiments."""
    claims = judge(path.stem, results.load(path), papers_conditions)
    released = {claim["id"] for claim in CLAIMS if claim["notebook"] == path.stem}
    assert {claim.id for claim in claims if claim.cases} == released
    assert any(claim.verdict == "reproduced" for claim in claims) == papers_conditions


def test_the_released_claims_make_a_report_with_one_count(tmp_path):
    found = findings(CLAIMS)
    assert list(found["counts"]) == ["with our deviations"] and "4 are reproduced" in found["summary"][0]
    Record("01_stationary_diffuse", "paper", claims=CLAIMS).write(tmp_path)
    assert found["summary"][0] in write_report(tmp_path).read_text("utf-8")
