"""An estimator with its options, under the name that it has in datasets: one of ours, or a user's function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import scipy

from ..algorithms.arrays import Complex, Real
from ..algorithms.checks import BETA, at_hop, suggestion
from ..algorithms.decay import LATE_ONSET_S
from ..algorithms.estimators import ESTIMATORS, INFO, estimate, options_of
from ..algorithms.model import Model
from ..algorithms.transform import BRAUN_STFT, Stft
from .own_code import load_function, split_name

ORACLES = ("oracle", "oracle_coherence")  # Eq. (63) as the estimate, with the model's coherence or with Eq. (64)
PAPER_BETA = BETA
PAPER_ITERATIONS = 10


@dataclass(frozen=True)
class Method:
    """Called as `method(spectrum, model)`. Without a `function`, `name` is in ESTIMATORS or ORACLES.

    `store` is `evaluation.compact_estimate` behind a cache, if other experiments will need the same estimates.
    """

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    function: Callable[..., Any] | None = None
    store: Callable[..., Any] | None = field(default=None, compare=False)

    @property
    def own(self) -> bool:
        """Whether this is a user's function."""
        return self.function is not None

    def __call__(self, spectrum: Complex, model: Model) -> Real:
        return estimate(self.function or self.name, spectrum, model, **self.options)

    def using(self, **options: Any) -> Self:
        """With those of `options` that this estimator has. A user's function keeps its own."""
        known = set() if self.own or self.name in ORACLES else options_of(self.name)
        merged = {**self.options, **{key: value for key, value in options.items() if key in known}}
        return replace(self, options=dict(sorted(merged.items())))


@dataclass(frozen=True)
class TunedMethod(Method):
    """A method whose output is smoothed by `beta_after` and raised by `scale_db`."""

    beta_after: float = 0.0
    scale_db: float = 0.0

    def __call__(self, spectrum: Complex, model: Model) -> Real:
        return self.finish(super().__call__(spectrum, model))

    @property
    def start(self) -> Method:
        """The method without those two steps."""
        return Method(self.name, self.options, self.function, self.store)

    def finish(self, psd: Real) -> Real:
        """Those two steps, on the output (freq, frame) of `start`."""
        return smoothed(psd, self.beta_after) * 10 ** (self.scale_db / 10)


def smoothed(psd: Real, beta: float) -> Real:
    """The recursive average of (freq, frame) along its frames."""
    return scipy.signal.lfilter([1 - beta], [1, -beta], psd) if beta else psd


def paper_method(name: str, config: Stft = BRAUN_STFT) -> Method:
    """An estimator as Sec. VIII-A sets it. At another hop, the smoothing and the late onset keep their durations."""
    if name not in ESTIMATORS and name not in ORACLES:
        raise ValueError(f"there is no estimator {name!r}{suggestion(name, [*ESTIMATORS, *ORACLES])}")
    method = Method(name).using(iterations=PAPER_ITERATIONS, late_onset_s=max(LATE_ONSET_S, config.hop_s))
    method = method.using(rescale=False)  # Eqs. (45) and (46) as printed
    return method if name == "combined" else method.using(beta=at_hop(BETA, config.hop_s))


def own_method(spec: str) -> Method:
    """A user's estimator, from "[NAME=]FILE.py:FUNCTION,key=value,...". By default the function names it."""
    given, source = split_name(spec)
    if _is_taken(given):
        raise ValueError(f"the name {given!r} is taken by a row of the leaderboard; give your estimator another")
    function, options = load_function(source, "spectrum", "model")
    name = function.__name__
    if options:
        name += f"({', '.join(f'{key}={value}' for key, value in options.items())})"
    if _is_taken(name):
        name = f"{function.path.stem}.{name}"
    return Method(given or name, options, function)


def _is_taken(name: str) -> bool:
    """Whether datasets or tables have this name for a built-in estimator, a control or a tuned version."""
    taken = {*ESTIMATORS, *ORACLES, "no estimator", *(info.label for info in INFO.values())}
    return name.removeprefix("tuned ") in taken or name.endswith("+tuned")
