"""What Braun et al. say of the errors in rooms.

The thresholds are ours: “the same” is within 0.5 dB, “no significant differences” within 1 dB, and “similar” within
3 dB.
"""

from functools import partial

import numpy as np
import scipy.stats
import xarray as xr

from revcomp.compendium.claims import on_lrsv
from revcomp.compendium.labelled import as_printed, by_choice, extent, mean_by, part, spread
from revcomp.compendium.study import COHERENCE_BASED, PAPERS_ELEVEN, STATIONARY, TEMPORAL

PAPER = "braun2018"
WHISKERS = ["mean_db", "lower_db", "upper_db"]
OUR_CTF = "Our CTF is a reconstruction, so this measures our version alone."


def fig6(r, rsnr, names=COHERENCE_BASED):
    return part(r, "by_rsnr_").sel(rsnr_axis_db=rsnr, estimator=names)


def fig7(r, names=COHERENCE_BASED, by="room"):
    return mean_by(r[[*WHISKERS, "start_db", "settled_db"]].sel(estimator=names), by)


def fig8(r, drr, names=COHERENCE_BASED):
    return (r.drr_sum_db / r.drr_count).sel(local_drr_db=drr, estimator=names).rename(drr_room="room")


def near_minus_far(values):
    near, far = (mean_by(values.sel(condition=values.distance == distance), "room") for distance in ("near", "far"))
    return near - far


def ctf_against_third_best(r):
    shift = abs(fig6(r, 0, PAPERS_ELEVEN).mean_db - fig6(r, 30, PAPERS_ELEVEN).mean_db)
    others = shift.drop_sel(estimator="ctf")
    return shift.sel(estimator="ctf") - others.isel(estimator=np.argsort(others.mean("trial").values)[2])


def em_difference(values):
    return values.sel(estimator="em_estimated") - values.sel(estimator="em_diffuse")


def rise_in_noise(r, names=COHERENCE_BASED):
    return fig6(r, 0, names).mean_db - fig6(r, 30, names).mean_db


def fall_with_distance(r, names=COHERENCE_BASED):
    return -near_minus_far(r.mean_db.sel(estimator=names))


def minus_coherence_based(value_of):
    """From `value_of(results, estimators)`, one estimator's value minus the average of the coherence-based ones."""
    return lambda name, r: value_of(r, name) - value_of(r, COHERENCE_BASED).mean("estimator")


def counted(r):
    return r.counted_db.isel(choice=0, missing_dims="ignore")  # notebooks of version 0.1.0 store it over `choice`


def rank_agreement(r):
    pair = fig7(r, STATIONARY).mean_db, r.stationary_mean_db.sel(estimator=STATIONARY)
    return xr.apply_ufunc(
        lambda x, y: scipy.stats.spearmanr(x, y)[0], *pair, input_core_dims=[["estimator"]] * 2, vectorize=True
    )


def rules(check, results):
    ours, common = results.sel(rule="positive"), results.sel(rule="common")
    printed = as_printed(results, rule="positive")
    check.use(ours, {"scoring rule common": common, **by_choice(part(ours, "probe_"))}, printed)

    def with_controls(quantity):
        """A trend that the temporal estimators share, or that the other scoring rule lacks, has another cause."""
        controls = {"LRSV": partial(quantity, names="lrsv"), "CTF": partial(quantity, names="ctf")}
        return {"quantity": quantity, "controls": controls | {"scoring rule common": lambda _: quantity(common)}}

    def temporal(value_of):
        difference = minus_coherence_based(value_of)
        controls = {
            f"{name.upper()} under the rule common": lambda _, n=name: difference(n, common) for name in TEMPORAL
        }
        return on_lrsv(difference, **controls)

    check(
        "rooms-rsnr-trend",
        "As in the stationary field, the coherence-based estimators' error grows at a low RSNR (VIII-E).",
        "mean error at RSNR 0 dB minus that at 30 dB, in the room of Fig. 6",
        **with_controls(rise_in_noise),
        above=0,
    )
    check(
        "rooms-variance",
        "The variances are much larger than in the stationary field (VIII-E).",
        "mean semi-deviation over that in the stationary field at DDR 10 dB",
        lambda r: spread(fig7(r, STATIONARY)) / r.stationary_spread_db.sel(estimator=STATIONARY),
        above=1.5,
        unit="times",
    )
    check(
        "rooms-positive-bias",
        "The coherence-based estimators have a positive bias (VIII-E).",
        "their mean error",
        lambda r: fig7(r).mean_db,
        above=0,
        controls={"scoring rule common": lambda _: fig7(common).mean_db},
    )
    check(
        "temporal-lower-mean",
        "The temporal estimators have a lower mean error than the coherence-based ones (VIII-E).",
        "the mean error of LRSV minus the average of the coherence-based ones",
        **temporal(lambda r, names: fig7(r, names).mean_db),
        below=0,
    )
    check(
        "temporal-underestimation",
        "The temporal estimators underestimate more than the coherence-based ones (VIII-E).",
        "the end of the lower whisker of LRSV minus the average of the coherence-based ones",
        **temporal(lambda r, names: fig7(r, names).mean_db - fig7(r, names).lower_db),
        below=0,
    )
    check(
        "ctf-robust",
        "CTF is among the most robust estimators at a low RSNR (VIII-E).",
        "the change of its mean error from RSNR 30 to 0 dB, minus the third smallest change of the others",
        ctf_against_third_best,
        below=0,
        untestable=OUR_CTF,
    )
    check(
        "em-same-variance",
        "Both forms of ML-EM have the same variance (VIII-E).",
        "difference of their mean semi-deviations at RSNR 0 and 30 dB",
        lambda r: em_difference(spread(fig6(r, [0, 30]))),
        above=-0.5,
        below=0.5,
        group="em-forms",
        cause="In weak noise, the form that learns Γ scatters slightly more. The difference falls under our threshold "
        "when Γ is rescaled, or when the bins far under the noise are omitted.",
    )
    check(
        "em-diffuse-closer",
        "ML-EM has a mean error closer to 0 dB with the diffuse than with the estimated coherence (VIII-E).",
        "absolute mean error with the estimated minus that with the diffuse coherence, at RSNR 0 and 30 dB",
        lambda r: em_difference(abs(fig6(r, [0, 30]).mean_db)),
        above=0,
        group="em-forms",
        cause="As printed, the learnt Γ absorbs part of the level. In weak noise that lowers the estimate, which "
        "happens to cancel some of the overestimation. With Γ rescaled, the paper's order holds there.",
    )
    check(
        "error-falls-with-t60",
        "The error decreases towards longer reverberation times (VIII-E).",
        "mean error of the coherence-based estimators in room 3 minus that in room 1",
        lambda r: fig7(r).mean_db.sel(room="room 3") - fig7(r).mean_db.sel(room="room 1"),
        below=0,
    )
    check(
        "error-falls-with-distance",
        "The error decreases towards larger distances (VIII-E).",
        "mean error of the coherence-based estimators with a far minus that with a near talker",
        **with_controls(fall_with_distance),
        below=0,
    )
    check(
        "local-drr-similar",
        "All coherence-based estimators behave similarly over the local DRR (VIII-E).",
        "largest minus smallest mean error at local DRRs of −10, 0, 10 and 20 dB",
        lambda r: extent(fig8(r, [-10, 0, 10, 20])),
        below=3,
        cause="All rise, and the five that fit by least squares or maximise a likelihood directly agree within 1 dB. "
        "CDR lies under them. BF LCMV lies above because it uses a single beam, and ML-EM because it stays near its "
        "initial value in noise. Notebook 12 shows both effects.",
    )
    check(
        "local-drr-temporal",
        "At a high DRR, the temporal estimators overestimate less (VIII-E, IX).",
        "the mean error of LRSV minus the average of the coherence-based ones, at a local DRR of 20 dB",
        **temporal(lambda r, names: fig8(r, 20, names)),
        below=0,
    )
    check(
        "high-rsnr-no-difference",
        "At higher RSNRs the coherence-based estimators do not differ significantly (VIII-F, IX).",
        "largest minus smallest mean error at RSNR 30 dB",
        lambda r: extent(fig6(r, 30).mean_db),
        below=1,
        cause="Seven of the nine do agree within 1 dB. CDR is lower, and so is ML-EM with estimated coherence, "
        "whose Γ absorbs part of the level.",
    )
    check(
        "ctf-converges",
        "CTF needs 1 to 2 s to converge (VI).",
        "its lag behind LRSV in the first second of speech: the change of its mean error until the third, minus LRSV's",
        lambda r: (fig7(r, TEMPORAL).settled_db - fig7(r, TEMPORAL).start_db).diff("estimator"),
        above=3,
        untestable=OUR_CTF,
    )
    check(
        "others-need-no-convergence",
        "LRSV and the coherence-based estimators, apart from ML-EM, are useful at once (VI).",
        "their mean error in the first second of speech minus that from the third on",
        lambda r: (
            fig7(r, [*STATIONARY, "lrsv"])
            .drop_sel(estimator="em_diffuse")
            .pipe(lambda errors: errors.start_db - errors.settled_db)
        ),
        above=-3,
        below=3,
        cause="The difference depends on what is said in the first second, and its sign changes with the speaker. It "
        "nearly vanishes when the bins far under the noise are omitted.",
    )
    check(
        "temporal-less-overestimation",
        "The temporal estimators overestimate less than the coherence-based ones (VIII-E).",
        "the end of the upper whisker of LRSV minus the average of the coherence-based ones",
        **temporal(lambda r, names: fig7(r, names).mean_db + fig7(r, names).upper_db),
        below=0,
    )
    check(
        "rooms-same-order",
        "The estimators behave relative to each other as in the stationary field (VIII-E).",
        "rank correlation of their mean errors with those in that field at DDR 10 dB",
        rank_agreement,
        above=0.7,
        unit="",
        tie=(lambda r: extent(r.stationary_mean_db.sel(estimator=STATIONARY)), 1),
        cause="In the stationary field, all eight mean errors lie within 1 dB of each other.",
    )

    check.use(results, printed=results)  # no estimator takes part
    check(
        "drr-and-distance",
        "The DRR is high where the talker is near (VIII-D).",
        "DRR of the speech with a near minus that with a far talker",
        lambda r: near_minus_far(r.speech_drr_db),
        above=0,
    )
    check(
        "drr-and-t60",
        "The DRR is high where T60 is short (VIII-D).",
        "DRR of the speech in room 1 minus that in room 3",
        lambda r: mean_by(r.speech_drr_db, "room").pipe(lambda drr: drr.sel(room="room 1") - drr.sel(room="room 3")),
        above=0,
    )
    check(
        "pink-noise-even-rsnr",
        "With pink noise, the RSNR is about the same in each frequency band (VIII-B).",
        "largest minus smallest RSNR of the octaves from 125 Hz to 4 kHz",
        lambda r: mean_by(r.rsnr_span_db, "room"),
        below=6,
        untestable="This is the reason for a choice, and depends on speech that we do not have.",
    )

    check.use(ours, printed=printed)
    check(
        "coherence-counts-diffuse-noise",
        "The coherence-based estimators cannot distinguish reverberation from other diffuse sound (VI).",
        "their estimate in speech pauses over the PSD of an unmodelled diffuse noise",
        lambda r: counted(r).sel(estimator=COHERENCE_BASED),
        above=-3,
    )
    check(
        "temporal-ignore-diffuse-noise",
        "The temporal estimators can distinguish reverberation from other diffuse sound (VI).",
        "the estimate of LRSV in speech pauses over the PSD of an unmodelled diffuse noise",
        **on_lrsv(lambda name, r: counted(r).sel(estimator=name)),
        below=-3,
    )
