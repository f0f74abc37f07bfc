"""What Schmid et al. (2012) claim in Sec. 4, as rules on the dataset of notebook 06.

Differences are paired by speaker. The DSB's gain in SD is left out, since our SD was calibrated on it.
"""

from revcomp.compendium.labelled import part

PAPER = "schmid2012"

REVERBERANT, DSB, ML = "Reverberant", "Ideal DSB", "ML-BENCH"
PAPERS_T60 = [0.2, 0.4, 0.6, 0.8, 1.0]
MEASURES = {"SD": "sd_db", "CD": "cd_lpc"}
TOLERANCE_DB = 0.5  # around a gain that the paper quotes: half of its margin between the two methods


def gain(measure, method, over):
    """How far the distance of `method` lies below that of `over`, for each T60 and speaker."""
    return lambda r: r[MEASURES[measure]].sel(signal=over) - r[MEASURES[measure]].sel(signal=method)


def mean_gain(measure, method):
    return lambda r: gain(measure, method, REVERBERANT)(r.sel(t60=PAPERS_T60)).mean("t60", skipna=False)


def rules(check, results):
    ours = results[list(MEASURES.values())]
    readings = {"the plain SD": ours.assign(sd_db=results.plain_sd_db)}
    if "no_anchor_sd_db" in results:
        readings["no anchor"] = ours.where(ours.signal != ML, part(results, "no_anchor_"))
    check.use(ours, readings)

    for measure, name, shown in (("SD", "spectral", "Table 1"), ("CD", "cepstral", "Fig. 3")):
        check(
            f"bench-beats-dsb-{measure.lower()}",
            f"ML-BENCH improves significantly on the ideal DSB in {name} distance, at every T60 (Sec. 4).",
            f"{measure} of the DSB minus that of ML-BENCH",
            gain(measure, ML, DSB),
            above=0,
            every="t60",
            group="bench-beats-dsb",
        )
        check(
            f"dsb-beats-input-{measure.lower()}",
            f"The ideal DSB lowers the {name} distance at every T60 ({shown}).",
            f"{measure} of the reverberant signal minus that of the DSB",
            gain(measure, DSB, REVERBERANT),
            above=0,
            every="t60",
            group="dsb-beats-input",
        )
    for key, method, measure, quoted in (("bench", ML, "SD", 3.1), ("bench", ML, "CD", 1.6), ("dsb", DSB, "CD", 0.7)):
        check(
            f"{key}-gain-{measure.lower()}",
            f"{method} gains {quoted} dB in {measure} over the reverberant signal, on average (Sec. 4).",
            f"mean fall of {measure} over the five T60s",
            mean_gain(measure, method),
            above=quoted - TOLERANCE_DB,
            below=quoted + TOLERANCE_DB,
            group="quoted-gains",
        )
