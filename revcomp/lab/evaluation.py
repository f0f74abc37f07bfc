"""The scores of one estimator on one scene, Braun et al. (2018), Sec. VIII-C."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..algorithms.arrays import Real
from ..algorithms.bias import bias_db, estimated_ddr_db
from ..algorithms.estimators import INFO
from ..algorithms.model import Model
from ..algorithms.notation import diag
from ..algorithms.transform import istft, stft
from ..algorithms.wiener import mwf_components
from . import measures
from .methods import ORACLES, Method, TunedMethod, smoothed
from .own_code import FileFunction
from .scenes import Scene

RULES = ("positive", "common")
FIELD_RULES = (*RULES, "high floor")  # for the stationary field
SILENT_DB = 60.0  # under its mean at that frequency, the oracle counts as silent
RATIO_BINS_DB = np.arange(-30.0, 31.0, 5.0)  # centres of the groups of Figs. 1 and 8
PERCEPTUAL = ("cd", "cd_lpc", "pesq", "stoi", "srmr_norm")
CONTROLS = ("no estimator", "oracle")  # an estimate of zero, and Eq. (63) itself
SLOW = ("ctf", "em_estimated")  # together slower than all others, and so worth storing on the disk
KEPT_BYTES = 2**26  # of estimates, in each scene


def estimate_in(scene: Scene, method: Method, **known: Any) -> Real:
    """(freq, frame) a method's estimate, which is computed once. `known` replaces fields of the scene's model."""
    if method.name in ORACLES:
        return scene.oracle
    if method.name == "no estimator":
        return np.zeros_like(scene.oracle)
    if isinstance(method, TunedMethod):
        return method.finish(estimate_in(scene, method.start, **known))
    if method.name == "ctf" and (beta := method.options.get("beta")):  # it averages last, so one run serves every beta
        return smoothed(estimate_in(scene, method.using(beta=0.0), **known), beta)
    if known or not isinstance(method.function, FileFunction | None):  # a notebook's function can change under its name
        return method(scene.spectrum, _model(scene, known))
    key = f"{method.name} {method.options} {method.function}"
    if (psd := scene.estimates.get(key)) is None:
        if method.name in SLOW:
            psd = (method.store or compact_estimate)(scene, method).astype(float)
        else:
            psd = method(scene.spectrum, scene.model)
        if psd.nbytes * len(scene.estimates) < KEPT_BYTES:
            scene.estimates[key] = psd
    return psd


def compact_estimate(scene: Scene, method: Method) -> NDArray[np.float32]:
    """The estimate in single precision. One that is not stored is rounded too, so that storing changes no score."""
    return method(scene.spectrum, scene.model).astype(np.float32)


def log_errors(scene: Scene, psd: Real, rule: str, oracle: Real | None = None) -> Real:
    """(freq, frame) error of Eq. (65) in dB, and NaN in the bins that the scoring rule leaves out.

    "positive" leaves out bins where the estimate is zero or the oracle is silent, so its bins depend on the estimator.
    "common" keeps the bins whose oracle exceeds the scene's floor and raises the estimate to that floor, so all
    estimators are scored on the same bins; "high floor" does so with ten times the floor. None counts 0 Hz or
    Nyquist, where the spectrum is real. `oracle` replaces the scene's.
    """
    oracle = scene.oracle if oracle is None else oracle
    if rule in ("common", "high floor"):
        errors = measures.log_error_db(psd, oracle, floor=scene.floor * (1 if rule == "common" else 10))
    elif rule == "positive":
        errors = measures.log_error_db(psd, oracle)
        errors[oracle < oracle.mean(axis=1, keepdims=True) * 10 ** (-SILENT_DB / 10)] = np.nan
    else:
        raise ValueError(f"rule must be one of {', '.join(FIELD_RULES)}, got {rule!r}")
    errors[[0, -1]] = np.nan
    return errors


def error_summary(errors: Real) -> dict[str, float]:
    """Mean, semi-deviations (66) and RMS of log errors in dB, and the share of the bins that count."""
    kept = np.compress(~np.isnan(errors).ravel(), errors)
    mean, lower, upper = measures.error_statistics(kept)
    rms = float(np.sqrt(kept @ kept / len(kept))) if len(kept) else np.nan
    return {"mean_db": mean, "lower_db": lower, "upper_db": upper, "rms_db": rms, "kept": len(kept) / errors.size}


def psd_errors(scene: Scene, method: Method, rules: Sequence[str] = RULES, **known: Any) -> list[dict[str, Any]]:
    """A row of `error_summary` for each rule. `known` replaces fields of the scene's model."""
    psd = estimate_in(scene, method, **known)
    return [{"rule": rule, **error_summary(log_errors(scene, psd, rule))} for rule in rules]


def speech_errors(scene: Scene, method: Method, **known: Any) -> list[dict[str, Any]]:
    """`psd_errors`, and how the error depends on the local DRR and on time.

    `drr_sum_db` and `drr_count` are its sum and the number of bins in each group of RATIO_BINS_DB. `start_db` is its
    mean in the first second of speech, and `settled_db` from the third on.
    """
    psd, groups = estimate_in(scene, method, **known), _groups(scene.local_drr_db)
    power = scene.oracle.sum(axis=0)
    seconds = (np.arange(len(power)) - np.argmax(power > power.mean() / 10)) * scene.stft.hop_s
    periods = (seconds >= 0) & (seconds < 1), seconds >= 2
    rows = []
    for rule in RULES:
        errors = log_errors(scene, psd, rule)
        total, count = _grouped(errors, groups)
        start, settled = (measures.error_statistics(errors[:, part]).mean for part in periods)
        rows.append(
            {"rule": rule, **error_summary(errors)}
            | {"drr_sum_db": total, "drr_count": count, "start_db": start, "settled_db": settled}
        )
    return rows


def errors_by_ddr(scene: Scene, method: Method) -> list[dict[str, Any]]:
    """For Fig. 1: the sum of the error and the number of bins in each group of the DDR.

    The DDR is that of Sec. VII with the "estimated" φd or with the "oracle", or else the "true" one of the bin.
    """
    psd = estimate_in(scene, method)
    ratios = {
        "estimated": estimated_ddr_db(scene.spectrum, psd, scene.model),
        "oracle": estimated_ddr_db(scene.spectrum, scene.oracle, scene.model),
        "true": scene.local_drr_db,
    }
    rows = []
    for rule in RULES:
        errors = log_errors(scene, psd, rule)
        for ratio, values_db in ratios.items():
            total, count = _grouped(errors, _groups(values_db))
            rows.append({"rule": rule, "ratio": ratio, "ddr_sum_db": total, "ddr_count": count})
    return rows


def unmodelled_noise_db(scene: Scene, method: Method) -> float:
    """The estimate over the noise PSD in dB, when the model has a hundredth of Φv: 0 if it counts all the rest.

    It is the median over the bins in which the direct and the late sound together have under a tenth of the noise PSD.
    """
    psd = method(scene.spectrum, _model(scene, {"noise": scene.noise_matrix / 100}))
    noise = diag(scene.noise_matrix).mean(axis=1, keepdims=True)
    pause = np.abs(stft(scene.direct[0], scene.stft)) ** 2 + scene.oracle < noise / 10
    return float(10 * np.log10(max(np.median((psd / noise)[pause]), 1e-6))) if pause.any() else np.nan


untold_noise_db = unmodelled_noise_db  # its name in version 0.1.0, which copies of the notebooks call


def scene_ratios(scene: Scene) -> dict[str, float]:
    """The DRR of a scene's speech in dB, and the span of its RSNR over the octaves from 125 Hz to 4 kHz."""
    octaves = np.abs(np.log2(np.maximum(scene.stft.freqs, 1) / (125 * 2.0 ** np.arange(6)[:, None]))) < 0.5
    speech, noise = ((np.abs(stft(part[0], scene.stft)) ** 2).sum(axis=1) for part in (scene.reverberant, scene.noise))
    octaves = octaves[octaves.any(axis=1)]
    return {
        "speech_drr_db": 10 * np.log10(np.sum(scene.direct**2) / np.sum(scene.late**2)),
        "rsnr_span_db": np.ptp(10 * np.log10((octaves @ speech) / (octaves @ noise))),
    }


def filter_scores(
    scene: Scene,
    method: Method,
    *,
    bias: tuple[float, float] | None = None,
    oracle_axis: bool = False,
    perceptual: bool = True,
    filter_options: Mapping[str, float] | None = None,
    learnt_coherence: bool = False,
    **known: Any,
) -> dict[str, float]:
    """IR (67), SDI (68) and the PERCEPTUAL measures of the MWF's output. `bias` is the (a, b) of Eq. (59), if any.

    `oracle_axis` reads that curve at the DDR that the oracle gives. `filter_options` go to `mwf`.
    `learnt_coherence` is for `em_estimated`, and gives the filter the Γ of Eq. (45).
    """
    model = _model(scene, known | ({"coherence": scene.oracle_coherence} if method.name == "oracle_coherence" else {}))
    if learnt_coherence:
        psd, _, coherence = INFO["em_estimated"].run(scene.spectrum, model, "numba", dict(method.options), speech=True)
        model = replace(model, coherence=coherence)
    else:
        psd = estimate_in(scene, method, **known)
    if bias is not None:
        ddr_db = estimated_ddr_db(scene.spectrum, scene.oracle if oracle_axis else psd, model)
        psd = psd * 10 ** (-bias_db(ddr_db, *bias) / 10)
    return _filtered(scene, psd, model, perceptual, **filter_options or {})


def trade_off(scene: Scene, method: Method, scales_db: Sequence[float]) -> list[dict[str, float]]:
    """A row of IR and SDI for each of `scales_db`, by which the estimate is raised on its way into the MWF."""
    psd = estimate_in(scene, method)
    return [{"scale_db": db, **_filtered(scene, psd * 10 ** (db / 10), scene.model, False)} for db in scales_db]


def _filtered(scene: Scene, psd: Real, model: Model, perceptual: bool, **options: Any) -> dict[str, float]:
    output, parts = mwf_components(scene.spectrum, psd, model, scene.components, **options)
    desired, rate = scene.direct[0], scene.stft.rate
    speech, direct, interference = (istft(part, scene.stft, length=len(desired)) for part in (output, *parts))
    scores = {
        "ir_db": measures.interference_reduction(scene.late[0] + scene.noise[0], interference, desired, rate),
        "sdi": measures.speech_distortion(desired, direct, rate),
    }
    return scores | (measures.quality(desired, speech, rate, PERCEPTUAL) if perceptual else {})


def input_scores(scene: Scene) -> dict[str, float]:
    """The PERCEPTUAL measures of the unprocessed reference microphone."""
    return measures.quality(scene.direct[0], scene.signal[0], scene.stft.rate, PERCEPTUAL)


def improvements(scores: dict[str, float], unprocessed: dict[str, float]) -> dict[str, float]:
    """`filter_scores` with each perceptual measure as a gain over the input, so that higher is better throughout."""
    changes = {name: scores[name] - unprocessed[name] for name in PERCEPTUAL if name in scores}
    signed = {f"delta_{name}": measures.METRICS[name].better * change for name, change in changes.items()}
    return {"ir_db": scores["ir_db"], "sdi": scores["sdi"], **signed}


def _model(scene: Scene, known: dict[str, Any]) -> Model:
    return replace(scene.model, **known) if known else scene.model


def _groups(ratio_db: Real) -> NDArray[np.intp]:
    """For each bin, 1 + the index of the nearest of RATIO_BINS_DB. Ratios further out get 0 or the next index."""
    position = (ratio_db - RATIO_BINS_DB[0]) / (RATIO_BINS_DB[1] - RATIO_BINS_DB[0]) + 1.5
    return np.fmin(np.fmax(position, 0), len(RATIO_BINS_DB) + 1).astype(np.intp)


def _grouped(errors: Real, groups: NDArray[np.intp]) -> tuple[Real, Real]:
    """Sum and count of the errors that are not NaN in each of RATIO_BINS_DB."""
    counted, size = (groups * ~np.isnan(errors)).ravel(), len(RATIO_BINS_DB) + 2
    sums, counts = np.bincount(counted, errors.ravel(), size), np.bincount(counted, minlength=size)
    return sums[1:-1].astype(float), counts[1:-1].astype(float)
