"""A dataset that version 0.1.0 published still opens. Never write it anew."""

import shlex
from pathlib import Path

import xarray as xr

from revcomp.cli import app
from revcomp.compendium import results
from revcomp.compendium.reproduce import runner
from revcomp.compendium.widgets import SweepBrowser

STORED = Path(__file__).with_name("07_speed.nc")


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
