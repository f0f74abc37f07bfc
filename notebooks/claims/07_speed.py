"""What Braun et al. (2018) say about cost in Sec. VI, as rules on the dataset of notebook 07.

All of it says one thing, that the closed forms are the cheap methods, and so it counts once. The thresholds are ours.
"""

from functools import partial

import numpy as np
import scipy.stats
import xarray as xr

from revcomp.algorithms.estimators import INFO
from revcomp.compendium.study import PAPERS_ELEVEN

PAPER = "braun2018"

CLOSED = [name for name in PAPERS_ELEVEN if "closed-form" in INFO[name].processing]
OTHERS = [name for name in PAPERS_ELEVEN if name not in CLOSED]
MATLAB = "It is about the timings of the authors' MATLAB code, which we do not have."


def as_in_paper(r, names):
    """Real-time factors, with the paper's ten steps of Newton's method."""
    return r.rtf.sel(job=[f"{name}_ten" if "newton" in name else name for name in names])


def typical(r, names):
    return np.exp(np.log(as_in_paper(r, names)).mean("job"))


def rank_agreement(r):
    printed = r.paper_rtf.sel(estimator=list(PAPERS_ELEVEN))
    return xr.DataArray([scipy.stats.spearmanr(row, printed)[0] for row in as_in_paper(r, PAPERS_ELEVEN)], dims="trial")


def rules(check, results):
    check.use(results, printed=results)  # our deviations change no method from a closed form to another kind
    check = partial(check, unit="", group="cost")
    check(
        "closed-forms-are-cheap",
        "It is mainly the methods without a closed form that are rather complex (VI).",
        "geometric mean of their times over that of the closed forms",
        lambda r: typical(r, OTHERS) / typical(r, CLOSED),
        above=2,
    )
    check(
        "closed-forms-real-time",
        "The closed forms run in real time (VI, Table I).",
        "their real-time factors",
        lambda r: as_in_paper(r, CLOSED),
        below=1,
    )
    check(
        "optimised-real-time",
        "The other methods can run in real time once they are strongly optimised (VI).",
        "their real-time factors",
        lambda r: as_in_paper(r, OTHERS),
        below=1,
    )
    check(
        "ctf-cost-and-length",
        "The complexity of CTF depends on the filter length L (VI).",
        "its time over that with half the taps",
        lambda r: r.rtf.sel(job="ctf") / r.rtf.sel(job="ctf_half"),
        above=1.25,
    )
    check(
        "table-order",
        "The real-time factors of Table I indicate the methods' complexity (VI).",
        "rank correlation of our times with Table I",
        rank_agreement,
        above=0.7,
        untestable=MATLAB,
    )
    check(
        "em-same-cost",
        "ML-EM costs the same with estimated and with diffuse coherence (Table I).",
        "time with estimated over time with diffuse coherence",
        lambda r: r.rtf.sel(job="em_estimated") / r.rtf.sel(job="em_diffuse"),
        above=0.8,
        below=1.25,
        untestable=MATLAB,
    )
