"""What Braun et al. say of the Wiener filter.

Improvements of CD, PESQ and SRMR are put on one scale, in steps of 0.3 dB, 0.2 and 0.3. The thresholds are ours:
results within one step are “rather close”, and within half a step “almost indistinguishable”. Distances in Fig. 9 are
measured after dividing each axis by its standard deviation over the eleven estimators.
"""

import xarray as xr

from revcomp.compendium.claims import on_lrsv
from revcomp.compendium.display import plots
from revcomp.compendium.labelled import as_printed, by_choice, extent, mean_by, part
from revcomp.compendium.study import COHERENCE_BASED, PAPERS_ELEVEN
from revcomp.lab.methods import ORACLES

PAPER = "braun2018"
STEPS = xr.DataArray([0.3, 0.2, 0.3], {"metric": list(plots.GAINS)})
BETTER, WORSE = ["psd_ls", "em_diffuse", "ml_newton", "blocking_ml_root"], ["blocking_ls", "lcmv", "cdr"]
CHEAP = ["blocking_ls", "lcmv", "psd_ls", "cdr"]  # real-time factors under 1 in Table I
NEWTON_IR = (
    "In every room its IR is below that of Blocking ML root, which solves the same problem exactly. In room 2, PSD LS "
    "and ML-EM with estimated coherence have a still lower IR, which lowers the average."
)


def per_room(r, variable):
    if variable == "steps":
        return mean_by(r[list(plots.GAINS)].to_dataarray("metric") / STEPS, "room")
    return mean_by(r[variable], "room")


def margin(values, names, baselines):
    """Each of `names` minus each other one of `baselines`."""
    others = values.sel(estimator=[baseline for baseline in baselines if baseline not in names]).rename(
        estimator="baseline"
    )
    return values.sel(estimator=names) - others


def fig9(r):
    plane = mean_by(r[["ir_db", "sdi"]], "room")
    return plane / plane.sel(estimator=PAPERS_ELEVEN).mean("trial").std("estimator")


def distance(r):
    offset = fig9(r) - fig9(r).sel(estimator="oracle", drop=True)
    return (offset.ir_db**2 + offset.sdi**2) ** 0.5


def against_coherence(r, variable, names):
    return margin(per_room(r, variable), names, COHERENCE_BASED).mean("baseline", skipna=False)


def range_at(r, rsnr, names):
    gains = part(r, "by_rsnr_").sel(rsnr_axis_db=rsnr, estimator=names).dropna("condition", how="all")
    return extent(per_room(gains, "steps"))


def rules(check, results):
    reverb_cd = {"the REVERB form of CD": results.assign(delta_cd_lpc=results.delta_cd)}
    check.use(results, reverb_cd | by_choice(part(results, "probe_")), as_printed(results))
    check(
        "oracle-coherence-advantage",
        "With the oracle PSD, the oracle coherence has a clear advantage over the diffuse one (VIII-F).",
        "difference in IR",
        lambda r: margin(per_room(r, "ir_db"), ["oracle_coherence"], ORACLES),
        above=0.5,
        cause="The advantage varies widely between speakers.",
        group="oracle-coherence",
    )
    check(
        "temporal-closest-to-oracle",
        "In Fig. 9, LRSV and CTF are closest to the oracle PSD (VIII-F).",
        "the distance of LRSV from the oracle minus that of each coherence-based estimator",
        **on_lrsv(lambda name, r: margin(distance(r), [name], COHERENCE_BASED)),
        below=0,
        unit="",
        cause="In the driest room, LRSV has a much lower IR than the oracle. There it underestimates the reverberation "
        "that is not far under the noise (notebook 03, scoring rule common).",
    )
    check(
        "better-coherence-group",
        "PSD LS, ML-EM diff. coh., ML Newton and Blocking ML root are a little better than Blocking PSD LS, LCMV "
        "and CDR (VIII-F).",
        "mean distance from the oracle in Fig. 9, first group minus second",
        lambda r: margin(distance(r), BETTER, WORSE).mean(["estimator", "baseline"], skipna=False),
        below=0,
        unit="",
        cause="In room 2, Blocking ML root and ML Newton have the highest IR, and so lie further from the oracle "
        "than the second group. Our rule counts that against them.",
    )
    for variable, unit, word in [("sdi", "", "distorts less"), ("ir_db", "dB", "reduces less interference")]:
        metric = variable.removesuffix("_db").upper()
        check(
            f"blocking-newton-{metric.lower()}",
            f"Blocking ML Newton {word} than the other coherence-based estimators (VIII-F).",
            f"its {metric} minus their average",
            lambda r, variable=variable: against_coherence(r, variable, ["blocking_ml_newton"]),
            below=0,
            unit=unit,
            group="blocking-newton",
            cause=NEWTON_IR if variable == "ir_db" else "",
        )
        check(
            f"temporal-{metric.lower()}",
            f"A temporal estimator mostly {word} than the coherence-based ones (IX).",
            f"the {metric} of LRSV minus the average of the coherence-based ones",
            **on_lrsv(lambda name, r, variable=variable: against_coherence(r, variable, [name])),
            below=0,
            unit=unit,
        )
    check(
        "em-estimated-low-ir",
        "ML-EM with estimated coherence has a low IR (VIII-F).",
        "its IR minus the average of the other coherence-based estimators",
        lambda r: against_coherence(r, "ir_db", ["em_estimated"]),
        below=0,
        group="em-estimated",
    )
    check(
        "oracle-coherence-best",
        "The oracle PSD with the oracle coherence is best in CD, PESQ and SRMR (VIII-F).",
        "its margin over each estimator in each metric",
        lambda r: margin(per_room(r, "steps"), ["oracle_coherence"], [*PAPERS_ELEVEN, "oracle"]),
        above=0,
        unit="steps",
        group="oracle-coherence",
        cause="It is best in PESQ, and ties with the other oracle in CD. SRMR has no reference and rewards "
        "suppression, so estimators that overestimate exceed both oracles. Notebook 05 shows that lowering an "
        "estimate lowers SRMR.",
    )
    check(
        "perceptual-close",
        "Apart from ML-EM with estimated coherence, the estimators are rather close in CD, PESQ and SRMR (VIII-F, IX).",
        "best minus worst in each metric",
        lambda r: extent(per_room(r, "steps").sel(estimator=PAPERS_ELEVEN).drop_sel(estimator="em_estimated")),
        below=1,
        unit="steps",
    )
    check(
        "em-estimated-worse",
        "ML-EM with estimated coherence is clearly worse in CD, PESQ and SRMR (VIII-F).",
        "its improvement minus the average of the other ten, in each metric",
        lambda r: margin(per_room(r, "steps"), ["em_estimated"], PAPERS_ELEVEN).mean("baseline", skipna=False),
        below=-0.5,
        unit="steps",
        group="em-estimated",
        cause="It is the last of the eleven in CD and SRMR, but not in PESQ, and often by less than our threshold. "
        "Its estimate is low (notebook 03, scoring rule common), so it has the lowest IR and also the lowest SDI.",
    )
    check(
        "em-diffuse-best",
        "ML-EM with diffuse coherence is the best estimator in CD, PESQ and SRMR (VIII-F).",
        "its margin over each other estimator in each metric",
        lambda r: margin(per_room(r, "steps"), ["em_diffuse"], PAPERS_ELEVEN),
        above=0,
        unit="steps",
        cause="The estimators are nearly tied, and ML-EM lies in their middle. On average over the rooms, Blocking ML "
        "root is slightly ahead of it in each metric.",
    )
    check(
        "psd-ls-best-cheap",
        "PSD LS is the best coherence-based estimator of low complexity (VIII-F).",
        "its margin over Blocking PSD LS, LCMV and CDR, averaged over CD, PESQ and SRMR",
        lambda r: margin(per_room(r, "steps"), ["psd_ls"], CHEAP).mean("metric", skipna=False),
        above=0,
        unit="steps",
        cause="Its fit includes the products of the direct sound with the rest, which often drive the estimate to "
        "zero where reverberation is audible. Without those terms it scores as Blocking PSD LS does, and no better.",
    )
    check(
        "oracle-coherence-nearest-corner",
        "In Fig. 9, the oracle PSD with the oracle coherence performs best (VIII-F).",
        "its margin over each estimator and the other oracle towards the lower right, IR minus SDI",
        lambda r: margin(fig9(r).ir_db - fig9(r).sdi, ["oracle_coherence"], [*PAPERS_ELEVEN, "oracle"]),
        above=0,
        unit="",
        group="oracle-coherence",
    )

    check.use(results, printed=as_printed(results))
    check(
        "differences-at-low-rsnr",
        "Perceptual differences between the estimators are more prominent at lower RSNRs (VIII-F).",
        "best minus worst in each of CD, PESQ and SRMR at RSNR 0 dB, minus the same range at 30 dB",
        lambda r: range_at(r, 0, PAPERS_ELEVEN) - range_at(r, 30, PAPERS_ELEVEN),
        above=0,
        unit="steps",
        group="differences-and-rsnr",
        needs="by_rsnr_sdi",
        cause="On average over the rooms, the range of CD and SRMR is wider at 30 dB than at 0 dB, and that of PESQ is "
        "about the same. The paper's statement rests on listening, which these metrics do not replace.",
    )
    check(
        "no-differences-at-high-rsnr",
        "Above an RSNR of 25 dB, the coherence-based estimators are perceptually almost indistinguishable (VIII-F).",
        "best minus worst in each of CD, PESQ and SRMR at RSNR 30 dB",
        lambda r: range_at(r, 30, COHERENCE_BASED),
        below=0.5,
        unit="steps",
        group="differences-and-rsnr",
        needs="by_rsnr_sdi",
        cause="At 30 dB, the two forms of ML-EM are ahead of the others in CD, and PSD LS is behind in PESQ.",
    )
