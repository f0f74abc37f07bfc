import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

from revcomp.algorithms.estimators import INFO
from revcomp.compendium.display import plots
from revcomp.lab.methods import ORACLES


@pytest.mark.parametrize("names", [[*INFO, *ORACLES, "mine($x^$)"], ["combined"]])
def test_each_kind_of_plot_draws_every_estimator(names):
    values = xr.DataArray(np.ones((len(names), 2)), {"estimator": names, "rsnr_db": [0, 10]})
    errors, first = xr.Dataset(dict.fromkeys(("mean_db", "lower_db", "upper_db"), values)), values.isel(rsnr_db=0)
    figure = Figure()
    axes = figure.subplots(4)
    plots.error_whiskers(axes[0], errors, "rsnr_db")
    plots.curves(axes[1], values, "rsnr_db")
    plots.points(axes[2], first, first)
    plots.rows(axes[3], first, first)
    plots.legend(figure, names)
    figure.draw_without_rendering()
    for ax in axes:
        assert len({(line.get_color(), line.get_marker()) for line in ax.lines if line.get_marker() != "None"}) == len(
            names
        )


@pytest.mark.parametrize("installed", [True, False])
def test_an_empty_pesq_panel_blames_the_extra_only_if_that_is_missing(installed, monkeypatch):
    monkeypatch.setattr(plots, "pesq_available", lambda: installed)
    gains = xr.DataArray([np.nan], {"estimator": ["ctf"]}, name="delta_pesq")
    ax = plots.gain_rows(Figure().subplots(), gains, gains)
    assert any("extra" in text.get_text() for text in ax.texts) != installed
