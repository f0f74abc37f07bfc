"""What Braun et al. say of a wrong direction, tested with an offset of 10° against none.

The thresholds are ours: “minor” is under 3 dB, and “very prominent” is over 6 dB.
"""

from revcomp.compendium.labelled import as_printed, ours_and_alternatives, spread
from revcomp.compendium.study import STATIONARY
from revcomp.lab.experiments.readings import OURS

PAPER = "braun2018"


def change(values, ddr):
    chosen = values.sel(estimator=STATIONARY, ddr_db=ddr)
    return chosen.sel(doa_offset_deg=10) - chosen.sel(doa_offset_deg=0)


def rules(check, results):
    check.use(*ours_and_alternatives(results), as_printed(results, rule="positive", choice=OURS))
    check(
        "doa-overestimation",
        "A DOA offset shifts the mean error upwards (VIII-D).",
        "rise of the mean error at DDR 25 and 0 dB",
        lambda r: change(r.mean_db, [25, 0]),
        above=0,
    )
    check(
        "doa-variance",
        "A DOA offset increases the variance (VIII-D).",
        "rise of the mean semi-deviation at DDR 25 and 0 dB",
        lambda r: change(spread(r), [25, 0]),
        above=0,
        cause="At a DDR of 0 dB it rises for all. At 25 dB the diffuse sound lies under the noise, so the estimates "
        "scatter widely without any offset, and a steady leakage of direct sound can reduce that scatter.",
    )
    check(
        "doa-high-ddr",
        "At a high DDR, the effect of a DOA offset is very prominent (VIII-D).",
        "rise of the mean error at DDR 25 dB",
        lambda r: change(r.mean_db, 25),
        above=6,
    )
    check(
        "doa-low-ddr",
        "At a DDR of 0 dB and lower, the effect of a DOA offset is minor (VIII-D).",
        "change of the mean error at DDR 0 and −10 dB",
        lambda r: change(r.mean_db, [0, -10]),
        above=-3,
        below=3,
    )
