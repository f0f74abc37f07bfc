"""What Braun et al. say of the stationary field.

The thresholds are ours: “close to 0 dB” is within 2 dB, and a “large” error is above 3 dB. The paper gives no number
for a low RSNR, so we take every point of Fig. 2 from 0 dB down.
"""

from revcomp.compendium.claims import on_lrsv
from revcomp.compendium.labelled import as_printed, ours_and_alternatives, part, spread
from revcomp.compendium.study import COHERENCE_BASED, STATIONARY
from revcomp.lab.experiments.readings import OURS

PAPER = "braun2018"
LOW = None  # for `fig2`: every RSNR of 0 dB or less
ML = ["blocking_ml_root", "blocking_ml_newton", "ml_newton"]
STEADY = ["em_diffuse", "cdr"]


def fig2(r, rsnr, names=STATIONARY):
    return part(r, "by_rsnr_").sel(rsnr_db=r.rsnr_db <= 0 if rsnr is LOW else rsnr, estimator=names)


def fig3(r, ddr, names=STATIONARY):
    return part(r, "by_ddr_").sel(ddr_db=ddr, estimator=names)


def extra_spread(r, rsnr, names):
    others = [name for name in STATIONARY if name not in names]
    return spread(fig2(r, rsnr, names)) - spread(fig2(r, rsnr, others)).mean("estimator")


def control(r, dnr, ddr):
    return r.control_mean_db.sel(dnr_db=dnr, control_ddr_db=ddr, estimator=COHERENCE_BASED)


def rules(check, results):
    ours, readings = ours_and_alternatives(results)
    readings["low RSNR means 0 dB only"] = ours.sel(rsnr_db=ours.rsnr_db >= 0)
    check.use(ours, readings, as_printed(results, rule="positive", choice=OURS))
    common = results.sel(rule="common", choice=OURS)
    at_fixed_noise = {
        "the same diffuse sound and noise, at DDR 0 dB": lambda r: control(r, -15, 0),
        "DDR 30 dB in weak noise": lambda r: control(r, 15, 30),
    }
    check(
        "high-rsnr-mean",
        "At a high RSNR, the mean error of all estimators is close to 0 dB (VIII-D).",
        "mean error at RSNR 30 dB",
        lambda r: fig2(r, 30).mean_db,
        above=-2,
        below=2,
        every="estimator",
        group="high-rsnr",
    )
    check(
        "high-rsnr-variance",
        "At a high RSNR, all estimators have a small variance (VIII-D).",
        "mean semi-deviation at RSNR 30 dB",
        lambda r: spread(fig2(r, 30)),
        below=3,
        every="estimator",
        group="high-rsnr",
    )
    check(
        "blocking-newton-variance",
        "At a medium RSNR, Blocking ML Newton varies a little more than the others (VIII-D).",
        "its mean semi-deviation minus the others' at RSNR 10 dB",
        lambda r: extra_spread(r, 10, ["blocking_ml_newton"]),
        above=0,
        cause="In this noise it converges within its ten steps, and so equals Blocking ML root. Fewer steps, no upper "
        "bound, no loading and starts from ε = 0.001 to 0.3 do not widen its spread; only a start at ε = 1 does. "
        "We do not know how the authors' code differs.",
    )
    check(
        "ml-low-rsnr-mean",
        "At a low RSNR, the mean error of the root-finding and Newton estimators stays close to 0 dB (VIII-D).",
        "their mean error at RSNRs of −10 to 0 dB",
        lambda r: fig2(r, LOW, ML).mean_db,
        above=-2,
        below=2,
        group="ml-low-rsnr",
        cause="The diffuse sound then lies far under the noise, and many estimates are zero. Omitting them gives a "
        "positive mean error, and raising them to a floor gives a negative one.",
        controls={
            "at RSNR −10 dB": lambda r: fig2(r, -10, ML).mean_db,
            "CDR at RSNR −10 dB": lambda r: fig2(r, -10, ["cdr"]).mean_db,
        },
    )
    check(
        "ml-low-rsnr-variance",
        "At a low RSNR, the variance of the root-finding and Newton estimators grows (VIII-D).",
        "their mean semi-deviation at RSNRs of −10 to 0 dB minus that at 30 dB",
        lambda r: spread(fig2(r, LOW, ML)) - spread(fig2(r, 30, ML)),
        above=0,
        group="ml-low-rsnr",
    )
    check(
        "em-cdr-low-rsnr-variance",
        "At a low RSNR, ML-EM and CDR keep a small variance (VIII-D).",
        "their mean semi-deviation minus the others' at RSNRs of −10 to 0 dB",
        lambda r: extra_spread(r, LOW, STEADY),
        below=0,
        group="em-cdr-low-rsnr",
    )
    check(
        "em-cdr-low-rsnr-bias",
        "At a low RSNR, ML-EM and CDR become biased upwards (VIII-D).",
        "their mean error at RSNRs of −10 to 0 dB",
        lambda r: fig2(r, LOW, STEADY).mean_db,
        above=2,
        group="em-cdr-low-rsnr",
    )
    check(
        "low-rsnr-overestimation",
        "All coherence-based estimators overestimate at a low RSNR (IX).",
        "mean error at RSNRs of −10 to 0 dB",
        lambda r: fig2(r, LOW, COHERENCE_BASED).mean_db,
        above=0,
        every="estimator",
        controls={"scoring rule common": lambda _: fig2(common, LOW, COHERENCE_BASED).mean_db},
    )
    check(
        "high-ddr-error",
        "All coherence-based estimators overestimate greatly at a high DDR (VII, VIII-D, IX).",
        "mean error at DDR 30 dB",
        lambda r: fig3(r, 30, COHERENCE_BASED).mean_db,
        above=3,
        every="estimator",
        controls={"scoring rule common": lambda _: fig3(common, 30, COHERENCE_BASED).mean_db}
        | (at_fixed_noise if "control_mean_db" in results else {}),
    )
    check(
        "high-ddr-cause",
        "The large error at a high DDR arises because the direct sound dominates the diffuse sound (VIII-D).",
        "rise of the mean error from DDR 0 to 30 dB, with the diffuse sound fixed 15 dB under the noise as in Fig. 3",
        lambda r: control(r, -15, 30) - control(r, -15, 0),
        above=3,
        every="estimator",
        needs="control_mean_db",
        cause="At a fixed RSNR, a high DDR also puts the diffuse sound under the noise. That causes nearly all of the "
        "error of the four blocking estimators. The direct sound does add to the error of the others.",
        controls={"in weak noise": lambda r: control(r, 15, 30) - control(r, 15, 0)},
    )
    check(
        "low-ddr-works",
        "The coherence-based estimators work well at a low DDR (VIII-D).",
        "mean error at DDR −10 and 0 dB",
        lambda r: fig3(r, [-10, 0]).mean_db,
        above=-2,
        below=2,
    )
    check(
        "temporal-not-for-diffuse-noise",
        "The temporal estimators cannot measure a diffuse field that is not reverberation (VI).",
        "the largest absolute mean error of LRSV over DDR −10, 0 and 10 dB, given T60 0.6 s and DRR 0 dB",
        **on_lrsv(lambda name, r: abs(fig3(r, [-10, 0, 10], name).mean_db).max("ddr_db")),
        above=3,
    )
    check(
        "coherence-follows-changes",
        "The coherence-based estimators also suit diffuse sound that is not stationary (VI).",
        "their mean error when the diffuse level swings, at DDR 0 dB and RSNR 30 dB",
        lambda r: r.by_kind_mean_db.sel(kind="swinging", estimator=COHERENCE_BASED),
        above=-2,
        below=2,
        every="estimator",
        cause="As printed, Eqs. (45) and (46) let ML-EM move power from φd into the Γ that it learns, so it "
        "underestimates, also in a steady field. Rescaling Γ removes this error.",
    )
    check(
        "em-needs-seconds",
        "ML-EM needs several seconds of data (VI).",
        "RMS error of both forms on 0.5 s minus that on the whole signal, at DDR 0 dB and RSNR 30 dB",
        lambda r: r.by_kind_rms_db.sel(kind=["steady", "short"], estimator=["em_estimated", "em_diffuse"]).diff("kind"),
        above=1,
        untestable="The paper means that a batch method must wait for its data, and names no error.",
    )
