"""What Braun et al. say of the stationary field. “Close to 0” is within 2 dB, and “large” more than 3 dB."""

from revcomp.compendium.labelled import ours_and_alternatives, part, spread
from revcomp.compendium.study import COHERENCE_BASED, STATIONARY, TEMPORAL

PAPER = "braun2018"
LOW = 0  # dB; the paper puts no number on a low RSNR
ML = ["blocking_ml_root", "blocking_ml_newton", "ml_newton"]
STEADY = ["em_diffuse", "cdr"]


def fig2(r, rsnr, names=STATIONARY):
    return part(r, "by_rsnr_").sel(rsnr_db=rsnr, estimator=names)


def fig3(r, ddr, names=STATIONARY):
    return part(r, "by_ddr_").sel(ddr_db=ddr, estimator=names)


def extra_spread(r, rsnr, names):
    others = [name for name in STATIONARY if name not in names]
    return spread(fig2(r, rsnr, names)) - spread(fig2(r, rsnr, others)).mean("estimator")


def rules(check, results):
    ours, readings = ours_and_alternatives(results)
    swapped = [{LOW: -10, -10: LOW}.get(rsnr, rsnr) for rsnr in ours.rsnr_db.values]
    check.use(ours, readings | {"low RSNR = −10 dB": ours.assign_coords(rsnr_db=swapped)})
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
        "We cannot tell what the authors' code did.",
    )
    check(
        "ml-low-rsnr-mean",
        "At a low RSNR, the mean error of the root-finding and Newton estimators stays close to 0 dB (VIII-D).",
        "their mean error at RSNR 0 dB",
        lambda r: fig2(r, LOW, ML).mean_db,
        above=-2,
        below=2,
        group="ml-low-rsnr",
    )
    check(
        "ml-low-rsnr-variance",
        "At a low RSNR, the variance of the root-finding and Newton estimators grows (VIII-D).",
        "their mean semi-deviation at RSNR 0 dB minus that at 30 dB",
        lambda r: spread(fig2(r, LOW, ML)) - spread(fig2(r, 30, ML)),
        above=0,
        group="ml-low-rsnr",
    )
    check(
        "em-cdr-low-rsnr-variance",
        "At a low RSNR, ML-EM and CDR keep a small variance (VIII-D).",
        "their mean semi-deviation minus the others' at RSNR 0 dB",
        lambda r: extra_spread(r, LOW, STEADY),
        below=0,
        group="em-cdr-low-rsnr",
    )
    check(
        "em-cdr-low-rsnr-bias",
        "At a low RSNR, ML-EM and CDR become biased upwards (VIII-D).",
        "their mean error at RSNR 0 dB",
        lambda r: fig2(r, LOW, STEADY).mean_db,
        above=2,
        group="em-cdr-low-rsnr",
    )
    check(
        "low-rsnr-overestimation",
        "All coherence-based estimators overestimate at a low RSNR (IX).",
        "mean error at RSNR 0 dB",
        lambda r: fig2(r, LOW, COHERENCE_BASED).mean_db,
        above=0,
        every="estimator",
    )
    check(
        "high-ddr-error",
        "All coherence-based estimators overestimate greatly at a high DDR (VII, VIII-D, IX).",
        "mean error at DDR 30 dB",
        lambda r: fig3(r, 30, COHERENCE_BASED).mean_db,
        above=3,
        every="estimator",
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
        "their largest absolute mean error over DDR −10, 0 and 10 dB, when told T60 0.6 s and DRR 0 dB",
        lambda r: abs(fig3(r, [-10, 0, 10], TEMPORAL).mean_db).max("ddr_db"),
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
        cause="As printed, Eqs. (45) and (46) let ML-EM move power from φd into the Γ that it learns, so it reads too "
        "low, in a steady field too. Rescaling Γ cures that.",
    )
    check(
        "em-needs-seconds",
        "ML-EM needs several seconds of data (VI).",
        "RMS error of both forms on 0.5 s minus that on the whole signal, at DDR 0 dB and RSNR 30 dB",
        lambda r: r.by_kind_rms_db.sel(kind=["steady", "short"], estimator=["em_estimated", "em_diffuse"]).diff("kind"),
        above=1,
        untestable="The paper means that a batch method must wait for its data, and names no error.",
    )
