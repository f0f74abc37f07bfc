"""What Braun et al. say of the bias compensation. The claims about the filter use the paper's a and b."""

from functools import partial

import numpy as np
import xarray as xr

from revcomp.algorithms.bias import bias_db, fit_bias
from revcomp.compendium.claims import on_lrsv
from revcomp.compendium.labelled import as_printed, by_choice, mean_by, part

PAPER = "braun2018"
SELECTED = ["blocking_ls", "ml_newton", "psd_ls"]
AXIS = (
    "The cause is the horizontal axis, which depends on the estimate: an estimate that is too high lowers its own DDR. "
    "With the oracle in the DDR, the error rises like the paper's curve. But so does the error of a placebo, a fixed "
    "share of the input power, so this rise is no evidence of a bias that can be corrected."
)
DRY_ROOM = (
    "In the driest room, the coherence-based estimators overestimate the most, and LRSV lies far under them "
    "(notebook 03). The curve removes a similar share of the distortion in every room, so a difference remains there."
)


def error_at(r, ddr):
    return (r.ddr_sum_db / r.ddr_count).sel(ddr_db=ddr).rename(fit_speaker="trial")


def rise(r):
    return error_at(r, 15) - error_at(r, -15)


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


def against_temporal(variable, name, r):
    return effect(r, variable) - mean_by(r[variable].sel(estimator=name, compensation="none", drop=True), "room")


def rules(check, results):
    curve = results[["ddr_sum_db", "ddr_count"]]
    readings = {
        "scoring rule common": curve.sel(ratio="estimated", rule="common"),
        "the oracle on the axis of Fig. 1": curve.sel(ratio="oracle", rule="positive"),
    }
    ours = curve.sel(ratio="estimated", rule="positive")
    check.use(ours, readings, printed=ours)  # we do not deviate in these three estimators
    controls = {"with the oracle in the DDR": lambda _: rise(curve.sel(ratio="oracle", rule="positive"))}
    if placebo := part(results, "placebo_"):
        controls["the placebo with the oracle in the DDR"] = lambda _: rise(placebo.sel(rule="positive"))
    check(
        "bias-grows-with-estimated-ddr",
        "The error grows with the estimated DDR (VII).",
        "mean error at an estimated DDR of 15 dB minus that at −15 dB",
        rise,
        above=0,
        controls=controls,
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
        cause="On the printed axis our measured error falls with the DDR, while the paper's curve rises.",
    )

    swapped = {"paper's fit": "our fit", "our fit": "paper's fit"}
    readings = {
        "our bias constants": results.assign_coords(
            compensation=[swapped.get(n, n) for n in results.compensation.values]
        ),
        "the REVERB form of CD": results.assign(delta_cd_lpc=results.delta_cd),
    }
    check.use(results, readings | by_choice(part(results, "probe_")), as_printed(results))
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
        cause="The loss depends on the filter's constants, which the paper omits. A higher gain floor lowers it.",
    )
    check(
        "compensation-cd",
        "Bias compensation improves CD (VIII-G).",
        "change of ΔCD",
        lambda r: change(r, "delta_cd_lpc"),
        above=0,
        cause="The LPC form of CD, which the paper cites, hardly changes. The REVERB challenge's form does improve.",
        group="compensation-perceptual",
    )
    check(
        "compensation-pesq",
        "Bias compensation improves PESQ (VIII-G).",
        "change of ΔPESQ",
        lambda r: change(r, "delta_pesq"),
        above=0,
        cause="A lower estimate leaves more reverberation, and with our filter that costs more PESQ than the lower "
        "distortion gains. Most of the loss vanishes with a filter that distorts more (a prior weight of 0.98). The "
        "paper gives no constants.",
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
        metric = variable.removesuffix("_db").upper()
        check(
            f"compensated-like-temporal-{metric.lower()}",
            f"Compensated coherence-based estimators are similar to the temporal ones in {metric} (IX).",
            f"their {metric} minus that of LRSV",
            **on_lrsv(partial(against_temporal, variable)),
            above=-margin,
            below=margin,
            unit=unit,
            cause=DRY_ROOM,
        )
