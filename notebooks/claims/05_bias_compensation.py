"""What Braun et al. say of the bias compensation. The claims about the filter use the paper's a and b."""

import numpy as np
import xarray as xr

from revcomp.algorithms.bias import bias_db, fit_bias
from revcomp.compendium.labelled import by_choice, mean_by, part
from revcomp.compendium.study import TEMPORAL

PAPER = "braun2018"
SELECTED = ["blocking_ls", "ml_newton", "psd_ls"]
AXIS = (
    "The axis. An estimate that is too high lowers its own DDR, so the largest errors land on the left. "
    "With the oracle in the DDR the curve rises like the paper's, so we infer that the authors used it. "
    "On the axis that a user can compute, their curve does no better than lowering every estimate by a constant."
)
DRY_ROOM = (
    "In the driest room the coherence-based estimators read the highest and LRSV the lowest (notebook 03). The curve "
    "takes off a like share of the distortion in every room, so a gap remains."
)


def error_at(r, ddr):
    return (r.ddr_sum_db / r.ddr_count).sel(ddr_db=ddr).rename(fit_speaker="trial")


def curve_gap(r):
    error, ddr = error_at(r, r.ddr_db).mean("fit_estimator"), r.ddr_db.sel(ddr_db=[-10, 0, 10, 20])
    a, b = xr.apply_ufunc(
        fit_bias, r.ddr_db, error, input_core_dims=[["ddr_db"]] * 2, output_core_dims=[[], []], vectorize=True
    )
    return a * np.exp(b * ddr) - bias_db(ddr)


def effect(r, variable, compensation="paper's fit"):
    return mean_by(r[variable].sel(estimator=SELECTED, compensation=compensation), "room")


def change(r, variable):
    return effect(r, variable) - effect(r, variable, "none")


def against_temporal(r, variable):
    return effect(r, variable) - mean_by(r[variable].sel(estimator=TEMPORAL, compensation="none"), "room").mean(
        "estimator"
    )


def rules(check, results):
    curve = results[["ddr_sum_db", "ddr_count"]]
    readings = {
        "scoring rule common": curve.sel(ratio="estimated", rule="common"),
        "the oracle on the axis of Fig. 1": curve.sel(ratio="oracle", rule="positive"),
    }
    check.use(curve.sel(ratio="estimated", rule="positive"), readings)
    check(
        "bias-grows-with-estimated-ddr",
        "The error grows with the estimated DDR (VII).",
        "mean error at an estimated DDR of 15 dB minus that at −15 dB",
        lambda r: error_at(r, 15) - error_at(r, -15),
        above=0,
        group="bias-curve",
        cause=AXIS,
    )
    check(
        "bias-constants",
        "The fit gives a = 2.735 and b = 0.0928 (VII).",
        "our curve minus the paper's at −10, 0, 10 and 20 dB, fitted for each speaker",
        curve_gap,
        above=-2,
        below=2,
        group="bias-curve",
        cause=AXIS,
    )

    swapped = {"paper's fit": "our fit", "our fit": "paper's fit"}
    readings = {
        "our bias constants": results.assign_coords(
            compensation=[swapped.get(n, n) for n in results.compensation.values]
        ),
        "the REVERB form of CD": results.assign(delta_cd_lpc=results.delta_cd),
    }
    check.use(results, readings | by_choice(part(results, "probe_")))
    check(
        "compensation-sdi",
        "Bias compensation reduces the speech distortion significantly (VIII-G, IX).",
        "change of SDI",
        lambda r: 100 * change(r, "sdi") / effect(r, "sdi", "none"),
        below=-10,
        unit="%",
    )
    check(
        "compensation-ir",
        "Bias compensation sacrifices only a small amount of interference reduction (VIII-G).",
        "change of IR",
        lambda r: change(r, "ir_db"),
        above=-1,
        cause="The loss is just over our limit for “small”, 1 dB. It follows the filter's constants, "
        "which the paper omits: a higher gain floor lowers it.",
    )
    check(
        "compensation-cd",
        "Bias compensation improves CD (VIII-G).",
        "change of ΔCD",
        lambda r: change(r, "delta_cd_lpc"),
        above=0,
        cause="The LPC form of CD, which the paper cites, hardly moves. The REVERB challenge's form does improve.",
        group="compensation-perceptual",
    )
    check(
        "compensation-pesq",
        "Bias compensation improves PESQ (VIII-G).",
        "change of ΔPESQ",
        lambda r: change(r, "delta_pesq"),
        above=0,
        cause="A lower estimate leaves more reverberation, and with our filter that costs more PESQ than the lower "
        "distortion gains. Most of the loss goes with a filter that distorts more (a prior weight of 0.98); the paper "
        "gives no constants.",
        unit="",
        group="compensation-perceptual",
    )
    check(
        "compensation-srmr",
        "SRMR suffers slightly from bias compensation (VIII-G).",
        "change of ΔSRMR",
        lambda r: change(r, "delta_srmr_norm"),
        above=-0.3,
        below=0,
        unit="",
        group="compensation-perceptual",
    )
    for variable, margin, unit in [("sdi", 0.02, ""), ("ir_db", 1, "dB")]:
        measure_name = variable.removesuffix("_db").upper()
        check(
            f"compensated-like-temporal-{measure_name.lower()}",
            f"Compensated coherence-based estimators are similar to the temporal ones in {measure_name} (IX).",
            f"their {measure_name} minus the average of LRSV and CTF",
            lambda r, variable=variable: against_temporal(r, variable),
            above=-margin,
            below=margin,
            unit=unit,
            cause=DRY_ROOM if variable == "sdi" else "",
        )
