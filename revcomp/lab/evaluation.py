"""The scores of one estimator on one scene, Braun et al. (2018), Sec. VIII-C."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..algorithms.arrays import Real
from ..algorithms.bias import compensate_bias, estimated_ddr_db
from ..algorithms.model import Model
from ..algorithms.transform import istft
from ..algorithms.wiener import mwf_components
from . import measures
from .methods import ORACLES, Method
from .scenes import Scene

RULES = ("positive", "common")
SILENT_DB = 60.0  # under its mean at that frequency, the oracle counts as silent
RATIO_BINS_DB = np.arange(-30.0, 31.0, 5.0)  # centres of the groups of Figs. 1 and 8
PERCEPTUAL = ("cd", "cd_lpc", "pesq", "stoi", "srmr_norm")


def log_errors(scene: Scene, psd: Real, rule: str) -> Real:
    """(freq, frame) error of Eq. (65) in dB, and NaN in the bins that the scoring rule leaves out.

    "positive" leaves out bins where the estimate is zero or the oracle is silent, so its bins depend on the estimator.
    "common" keeps the bins whose oracle exceeds the scene's floor and raises the estimate to that floor, so all
    estimators are scored on the same bins. Neither counts 0 Hz or Nyquist, where the spectrum is real.
    """
    if rule == "common":
        errors = measures.log_error_db(psd, scene.oracle, floor=scene.floor)
    elif rule == "positive":
        errors = measures.log_error_db(psd, scene.oracle)
        errors[scene.oracle < scene.oracle.mean(axis=1, keepdims=True) * 10 ** (-SILENT_DB / 10)] = np.nan
    else:
        raise ValueError(f"rule must be one of {', '.join(RULES)}, got {rule!r}")
    errors[[0, -1]] = np.nan
    return errors


def error_summary(errors: Real) -> dict[str, float]:
    """Mean, semi-deviations (66) and RMS of log errors in dB, and the share of the bins that count."""
    kept = errors[~np.isnan(errors)]
    mean, lower, upper = measures.error_statistics(kept)
    rms = float(np.sqrt(kept @ kept / len(kept))) if len(kept) else np.nan
    return {"mean_db": mean, "lower_db": lower, "upper_db": upper, "rms_db": rms, "kept": len(kept) / errors.size}


def psd_errors(scene: Scene, method: Method, **known: Any) -> list[dict[str, Any]]:
    """A row of `error_summary` for each rule. `known` replaces fields of the scene's model."""
    psd = method(scene.spectrum, _model(scene, known))
    return [{"rule": rule, **error_summary(log_errors(scene, psd, rule))} for rule in RULES]


def speech_errors(scene: Scene, method: Method, **known: Any) -> list[dict[str, Any]]:
    """`psd_errors`, and how the error depends on the local DRR and on time.

    `drr_sum_db` and `drr_count` are its sum and the number of bins in each group of RATIO_BINS_DB. `start_db` is its
    mean in the first second of speech, and `settled_db` from the third on.
    """
    psd = method(scene.spectrum, _model(scene, known))
    power = scene.oracle.sum(axis=0)
    seconds = (np.arange(len(power)) - np.argmax(power > power.mean() / 10)) * scene.stft.hop_s
    rows = []
    for rule in RULES:
        errors = log_errors(scene, psd, rule)
        total, count = _grouped(errors, scene.local_drr_db)
        start, settled = (_mean(errors[:, part]) for part in ((seconds >= 0) & (seconds < 1), seconds >= 2))
        rows.append(
            {"rule": rule, **error_summary(errors)}
            | {"drr_sum_db": total, "drr_count": count, "start_db": start, "settled_db": settled}
        )
    return rows


def errors_by_ddr(scene: Scene, method: Method) -> list[dict[str, Any]]:
    """For Fig. 1: the sum of the error and the number of bins in each group of the estimated and of the true DDR."""
    psd = method(scene.spectrum, scene.model)
    ratios = {"estimated": estimated_ddr_db(scene.spectrum, psd, scene.model), "true": scene.local_drr_db}
    rows = []
    for rule in RULES:
        errors = log_errors(scene, psd, rule)
        for ratio, values_db in ratios.items():
            total, count = _grouped(errors, values_db)
            rows.append({"rule": rule, "ratio": ratio, "ddr_sum_db": total, "ddr_count": count})
    return rows


def filter_scores(
    scene: Scene, method: Method, *, bias: tuple[float, float] | None = None, perceptual: bool = True, **known: Any
) -> dict[str, float]:
    """IR (67), SDI (68) and the PERCEPTUAL measures of the MWF's output. `bias` is the (a, b) of Eq. (59), if any."""
    model = _model(scene, known | ({"coherence": scene.oracle_coherence} if method.name == "oracle_coherence" else {}))
    psd = scene.oracle if method.name in ORACLES else method(scene.spectrum, model)
    if bias is not None:
        psd = compensate_bias(scene.spectrum, psd, model, a=bias[0], b=bias[1])
    return _filtered(scene, psd, model, perceptual)


def trade_off(scene: Scene, method: Method, scales_db: Sequence[float]) -> list[dict[str, float]]:
    """A row of IR and SDI for each of `scales_db`, by which the estimate is raised on its way into the MWF."""
    psd = scene.oracle if method.name in ORACLES else method(scene.spectrum, scene.model)
    return [{"scale_db": db, **_filtered(scene, psd * 10 ** (db / 10), scene.model, False)} for db in scales_db]


def _filtered(scene: Scene, psd: Real, model: Model, perceptual: bool) -> dict[str, float]:
    output, parts = mwf_components(scene.spectrum, psd, model, scene.components)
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
    gains = {f"delta_{name}": scores[name] - unprocessed[name] for name in PERCEPTUAL if name in scores}
    signed = {name: -gain if name.startswith("delta_cd") else gain for name, gain in gains.items()}
    return {"ir_db": scores["ir_db"], "sdi": scores["sdi"], **signed}


def _model(scene: Scene, known: dict[str, Any]) -> Model:
    return replace(scene.model, **known) if known else scene.model


def _mean(errors: Real) -> float:
    kept = errors[~np.isnan(errors)]
    return float(kept.mean()) if len(kept) else np.nan


def _grouped(errors: Real, ratio_db: Real) -> tuple[Real, Real]:
    """Sum and count of the errors whose ratio is nearest to each of RATIO_BINS_DB; ratios further out are dropped."""
    size = len(RATIO_BINS_DB)
    position = (ratio_db - RATIO_BINS_DB[0]) / (RATIO_BINS_DB[1] - RATIO_BINS_DB[0]) + 0.5
    inside = (position >= 0) & (position < size) & ~np.isnan(errors)
    group = position[inside].astype(np.intp)
    return np.bincount(group, errors[inside], size).astype(float), np.bincount(group, minlength=size).astype(float)
