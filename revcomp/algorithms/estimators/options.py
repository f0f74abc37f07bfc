"""Every option of the estimators: its check, and its meaning as the help shows it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..checks import count, flag, number, one_of
from ..decay import MAX_TAPS

MAX_ITERATIONS = 10_000

# The options that are applied before an estimator's equations, with their defaults.
SMOOTHED: dict[str, Any] = {"beta": None, "time_constant_s": None}
UNLOADED = SMOOTHED | {"loading": 0.0}
LOADED = SMOOTHED | {"loading": None}  # for the methods that invert Γ


class Option(NamedTuple):
    """`check(name, value)` returns the value as the equations take it, or raises."""

    check: Callable[[str, Any], Any]
    meaning: str


def _between(low: float, high: float = float("inf")) -> Callable[[str, Any], float]:
    return partial(number, low=low, high=high)


def _kappa(name: str, value: Any) -> str | float:
    if isinstance(value, str) and value not in ("habets", "inverse_drr"):
        raise ValueError(f"{name} must be 'habets', 'inverse_drr' or a number up to 1, got {value!r}")
    return value if isinstance(value, str) else number(name, value, 1e-12, 1)


OPTIONS = {
    "beta": Option(_between(0, 1), "The forgetting factor β of the averages. None is the paper's 0.73 for each 16 ms."),
    "time_constant_s": Option(_between(0, 3600), "The same as a time τ in seconds: β = exp(-hop / τ)."),
    "loading": Option(
        _between(0), "The share by which the diagonal of Γ is raised (ours). None derives it from Γ: at most 0.01."
    ),
    "iterations": Option(
        partial(count, low=1, high=MAX_ITERATIONS),
        "The number of steps; the paper takes 10. For Newton's method, None (ours) takes steps that are safeguarded "
        "by bisection until they reach a local maximum.",
    ),
    "epsilon": Option(_between(1e-12, 1), "The start ε, as a share of the observed power."),
    "epsilon_x": Option(_between(1e-12, 1), "The start of φx, as a share of the observed power."),
    "epsilon_d": Option(_between(1e-12, 1), "The start of φd, as a share of the observed power."),
    "rescale": Option(
        flag,
        "True (ours) gives the learnt Γ the trace of the model's, so that φd stays a power at the microphones. "
        "False is Eqs. (45) and (46) as printed, which determine only the product φd Γ.",
    ),
    "average": Option(
        lambda name, value: one_of(name, value, "cdr", "diffuseness"),
        '"diffuseness" (ours) averages 1 / (1 + CDR) over the pairs. "cdr" is Eq. (53) as printed, in which one pair '
        "with a huge ratio outweighs all others.",
    ),
    "subtract_noise": Option(flag, "Whether Φv is subtracted from Φy before the pairs' coherence is computed."),
    "late_onset_s": Option(
        _between(0, 60), "The start of the late reverberation, rounded to whole hops and at least one. None is 16 ms."
    ),
    "kappa": Option(
        _kappa,
        '"habets" (ours) is κ = (1 - r) / (r DRR). "inverse_drr" is 1 / DRR, as the paper words it. Both are at most '
        "1. A number needs no `drr_db` in the model.",
    ),
    "clip_excess": Option(flag, "True (ours) raises a negative φy - φv to 0. False is Eq. (55) as printed."),
    "taps": Option(partial(count, low=1, high=MAX_TAPS), "The filter length L. None is the frames in T60."),
    "leak": Option(_between(0, 10), "Early sound that misses the steering vector, over the direct sound."),
    "reflections": Option(_between(0, 10), "Adds this multiple of κ to `leak`."),
    "unseen": Option(
        _between(0, 10), "The weight of the late power that a frame leaves uncertain. 1 gives the posterior mean."
    ),
    "inertia": Option(_between(0, 1), "The weight of the prediction in what is carried on, for each 16 ms."),
    "stretch": Option(_between(0.1, 10), "A factor on the T60 with which the carried power decays."),
    "steering_doubt": Option(
        _between(0, 100), "The prior variance of the steering vector, in units of the stray early sound; 0 learns none."
    ),
    "gain_doubt": Option(_between(0, 100), "The prior variance of the natural logarithm of the DRR; 0 learns none."),
    "noise_doubt": Option(
        _between(0, 1e6), "How little a channel that is mostly noise counts in learning the DRR; 0 trusts Φv fully."
    ),
    "memory_s": Option(_between(0.01, 3600), "The time constant with which what was learnt is forgotten."),
    "predict_only": Option(flag, "Return the prediction, which does not depend on the current frame."),
}
