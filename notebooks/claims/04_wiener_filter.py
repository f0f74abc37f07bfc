"""What Braun et al. say of the Wiener filter.

Gains in CD, PESQ and SRMR are put on one scale, in steps of 0.3 dB, 0.2 and 0.3: results within one step are “rather
close”. Distances in Fig. 9 are measured after dividing each axis by its standard deviation over the eleven estimators.
"""

import xarray as xr

from revcomp.compendium.display import plots
from revcomp.compendium.labelled import by_choice, extent, mean_by, part
from revcomp.compendium.study import COHERENCE_BASED, PAPERS_ELEVEN, TEMPORAL
from revcomp.lab.methods import ORACLES

PAPER = "braun2018"
STEPS = xr.DataArray([0.3, 0.2, 0.3], {"measure": list(plots.GAINS)})
BETTER, WORSE = ["psd_ls", "em_diffuse", "ml_newton", "blocking_ml_root"], ["blocking_ls", "lcmv", "cdr"]
CHEAP = ["blocking_ls", "lcmv", "psd_ls", "cdr"]  # real-time factors under 1 in Table I
NEWTON_IR = (
    "In every room it removes less than Blocking ML root, which solves the same problem exactly. In room 2, PSD LS and "
    "ML-EM with estimated coherence remove less still, and pull the average under it."
)


def per_room(r, variable):
    if variable == "steps":
        return mean_by(r[list(plots.GAINS)].to_dataarray("measure") / STEPS, "room")
    return mean_by(r[variable], "room")


def lead(values, names, rivals):
    """Each of `names` minus each other one of `rivals`."""
    others = values.sel(estimator=[rival for rival in rivals if rival not in names]).rename(estimator="rival")
    return values.sel(estimator=names) - others


def fig9(r):
    plane = mean_by(r[["ir_db", "sdi"]], "room")
    return plane / plane.sel(estimator=PAPERS_ELEVEN).mean("trial").std("estimator")


def distance(r):
    offset = fig9(r) - fig9(r).sel(estimator="oracle", drop=True)
    return (offset.ir_db**2 + offset.sdi**2) ** 0.5


def against_coherence(r, variable, names):
    return lead(per_room(r, variable), names, COHERENCE_BASED).mean("rival", skipna=False)


def rules(check, results):
    reverb_cd = {"the REVERB form of CD": results.assign(delta_cd_lpc=results.delta_cd)}
    check.use(results, reverb_cd | by_choice(part(results, "probe_")))
    check(
        "oracle-coherence-advantage",
        "With the oracle PSD, the oracle coherence has a clear advantage over the diffuse one (VIII-F).",
        "difference in IR",
        lambda r: lead(per_room(r, "ir_db"), ["oracle_coherence"], ORACLES),
        above=0.5,
        group="oracle-coherence",
    )
    check(
        "temporal-closest-to-oracle",
        "In Fig. 9, LRSV and CTF are closest to the oracle PSD (VIII-F).",
        "the distance of each from the oracle minus that of each coherence-based estimator",
        lambda r: lead(distance(r), TEMPORAL, COHERENCE_BASED),
        below=0,
        unit="",
        cause="In the driest room LRSV reads too low (notebook 03) and removes far less than the oracle. Elsewhere "
        "both are near it, but some coherence-based estimators are as near.",
    )
    check(
        "better-coherence-group",
        "PSD LS, ML-EM diff. coh., ML Newton and Blocking ML root are a little better than Blocking PSD LS, LCMV "
        "and CDR (VIII-F).",
        "mean distance from the oracle in Fig. 9, first group minus second",
        lambda r: lead(distance(r), BETTER, WORSE).mean(["estimator", "rival"], skipna=False),
        below=0,
        unit="",
        cause="In room 2, Blocking ML root and ML Newton remove the most, and so lie further from the oracle than "
        "the second group. Our rule counts that against them.",
    )
    for variable, unit, word in [("sdi", "", "distorts less"), ("ir_db", "dB", "reduces less interference")]:
        measure_name = variable.removesuffix("_db").upper()
        check(
            f"blocking-newton-{measure_name.lower()}",
            f"Blocking ML Newton {word} than the other coherence-based estimators (VIII-F).",
            f"its {measure_name} minus their average",
            lambda r, variable=variable: against_coherence(r, variable, ["blocking_ml_newton"]),
            below=0,
            unit=unit,
            group="blocking-newton",
            cause=NEWTON_IR if variable == "ir_db" else "",
        )
        check(
            f"temporal-{measure_name.lower()}",
            f"A temporal estimator mostly {word} than the coherence-based ones (IX).",
            f"the {measure_name} of each minus the average of the coherence-based ones",
            lambda r, variable=variable: against_coherence(r, variable, TEMPORAL),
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
        "its lead over each estimator in each measure",
        lambda r: lead(per_room(r, "steps"), ["oracle_coherence"], [*PAPERS_ELEVEN, "oracle"]),
        above=0,
        unit="steps",
        group="oracle-coherence",
        cause="It is best in PESQ, and ties with the other oracle in CD. SRMR has no reference and rewards "
        "suppression, so estimators that read too high beat both oracles; notebook 05 shows that lowering an "
        "estimate lowers SRMR.",
    )
    check(
        "perceptual-close",
        "Apart from ML-EM with estimated coherence, the estimators are rather close in CD, PESQ and SRMR (VIII-F, IX).",
        "best minus worst in each measure",
        lambda r: extent(per_room(r, "steps").sel(estimator=PAPERS_ELEVEN).drop_sel(estimator="em_estimated")),
        below=1,
        unit="steps",
    )
    check(
        "em-estimated-worse",
        "ML-EM with estimated coherence is clearly worse in CD, PESQ and SRMR (VIII-F).",
        "its gain minus the average of the other ten, in each measure",
        lambda r: lead(per_room(r, "steps"), ["em_estimated"], PAPERS_ELEVEN).mean("rival", skipna=False),
        below=-0.5,
        unit="steps",
        group="em-estimated",
        cause="It is the last of the eleven in CD and SRMR, but not in PESQ, and often by less than our margin. It "
        "reads low (notebook 03), so it removes the least and also distorts the least.",
    )
    check(
        "em-diffuse-best",
        "ML-EM with diffuse coherence is the best estimator in CD, PESQ and SRMR (VIII-F).",
        "its lead over each other estimator in each measure",
        lambda r: lead(per_room(r, "steps"), ["em_diffuse"], PAPERS_ELEVEN),
        above=0,
        unit="steps",
        cause="This ranks near-ties: all are rather close, as the paper also says. Blocking ML root is ahead of it "
        "in each measure, on average over the rooms.",
    )
    check(
        "psd-ls-best-cheap",
        "PSD LS is the best coherence-based estimator of low complexity (VIII-F).",
        "its lead over Blocking PSD LS, LCMV and CDR, averaged over CD, PESQ and SRMR",
        lambda r: lead(per_room(r, "steps"), ["psd_ls"], CHEAP).mean("measure", skipna=False),
        above=0,
        unit="steps",
        cause="Its fit includes the products of the direct sound with the rest, which often drive the estimate to "
        "zero where reverberation is audible. Without those terms it scores as Blocking PSD LS does, and no better.",
    )
    check(
        "oracle-coherence-nearest-corner",
        "In Fig. 9, the oracle PSD with the oracle coherence performs best (VIII-F).",
        "its lead over each estimator and the other oracle towards the lower right, IR minus SDI",
        lambda r: lead(fig9(r).ir_db - fig9(r).sdi, ["oracle_coherence"], [*PAPERS_ELEVEN, "oracle"]),
        above=0,
        unit="",
        group="oracle-coherence",
    )
