"""The three statements of Schmid et al. (2012), Sec. 4, as rules on the dataset of notebook 06.

Differences are paired by speaker.
"""

from functools import partial

import xarray as xr

from revcomp.compendium.labelled import part

PAPER = "schmid2012"

REVERBERANT, DSB, ML = "Reverberant", "Ideal DSB", "ML-BENCH"
PAPERS_T60 = [0.2, 0.4, 0.6, 0.8, 1.0]
METRICS = {"sd_db": "spectral distance", "cd_lpc": "cepstral distance"}
QUOTED_DB = xr.DataArray([[2.1, 0.7], [3.1, 1.6]], {"signal": [DSB, ML], "metric": list(METRICS.values())})
TOLERANCE_DB = 0.5  # around a gain that the paper quotes: half of its margin between the two methods
PRINTED = "every equation as printed"
# Other versions of ML-BENCH, by the prefix of their variables in the dataset.
VERSIONS = {"no_anchor_": "no phase anchor", "literal_": "index τ − 1 taken literally", "printed_": PRINTED}


def gain(results, method, over):
    """How far the distance of `method` lies below that of `over`, for each metric, T60 and speaker."""
    distances = results.rename(METRICS).to_dataarray("metric")
    return distances.sel(signal=over, drop=True) - distances.sel(signal=method)


def margin(metric, results):
    return gain(results, ML, DSB).sel(metric=metric).mean("t60", skipna=False)


def beyond_quoted(results):
    """Our mean gain minus the paper's, for each method, metric and speaker."""
    return gain(results.sel(t60=PAPERS_T60), [DSB, ML], REVERBERANT).mean("t60", skipna=False) - QUOTED_DB


def one_beyond_quoted(method, metric, results):
    return beyond_quoted(results).sel(signal=method, metric=metric)


def furthest_from_quoted(results):
    """`beyond_quoted` for the one gain that differs most. In a median of the four, opposite signs would cancel."""
    differences = beyond_quoted(results)
    size = abs(differences.mean("trial", skipna=False)).fillna(float("inf"))
    return differences.isel(size.argmax(["signal", "metric"]), drop=True)


def rules(check, results):
    ours = results[list(METRICS)]
    others = {"the plain SD": ours.assign(sd_db=results.plain_sd_db)}
    for prefix, name in VERSIONS.items():
        if f"{prefix}sd_db" in results:
            others[name] = ours.where(ours.signal != ML, part(results, prefix))
    printed = others.pop(PRINTED, None)
    check.use(ours, others, printed)

    check(
        "bench-beats-dsb",
        "ML-BENCH improves significantly on the ideal DSB, in both distances and at every T60 (Sec. 4).",
        "distance of the DSB minus that of ML-BENCH",
        lambda r: gain(r, ML, DSB),
        above=0,
        every="t60",
        controls={f"mean margin in {name}": partial(margin, name) for name in METRICS.values()},
    )
    check(
        "dsb-beats-input",
        "The ideal DSB lowers both distances at every T60 (Table 1, Fig. 3).",
        "distance of the reverberant signal minus that of the DSB",
        lambda r: gain(r, DSB, REVERBERANT),
        above=0,
        every="t60",
    )
    check(
        "quoted-gains",
        "The mean gains in SD and CD are 2.1 and 0.7 dB for the DSB, and 3.1 and 1.6 dB for ML-BENCH (Sec. 4).",
        "our mean gain minus the paper's, for the one of the four that differs most",
        furthest_from_quoted,
        above=-TOLERANCE_DB,
        below=TOLERANCE_DB,
        controls={
            f"{method} in {metric}": partial(one_beyond_quoted, method, metric)
            for method in (DSB, ML)
            for metric in METRICS.values()
        },
        cause="Our reverberant signals have a lower spectral distance than the paper's, so both methods gain less in "
        "it (Table 1 in notebook 06). The speakers, the image method and the definition of that distance are ours.",
    )
