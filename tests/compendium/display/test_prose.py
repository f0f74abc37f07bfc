import numpy as np
import xarray as xr

from revcomp.compendium.display.prose import ABSENT, ends, span

VALUES = xr.DataArray([1.26, -0.5, np.nan], {"estimator": ["cdr", "psd_ls", "lrsv"]})


def test_a_range_covers_the_estimators_that_the_run_has():
    assert span(VALUES) == span(VALUES, ["psd_ls", "cdr", "ctf"]) == "−0.5 to +1.3 dB"
    assert span(VALUES, ["cdr"]) == "+1.3 dB"
    assert span(VALUES, ["lrsv", "ctf"]) == ends(VALUES, ["ctf"]) == ABSENT


def test_the_ends_name_their_estimators():
    assert ends(VALUES) == "from −0.50 for PSD LS to 1.26 for CDR"
    assert ends(VALUES, ["cdr"]) == "1.26 for CDR"
