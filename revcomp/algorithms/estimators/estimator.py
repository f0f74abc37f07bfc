"""What every entry of the register shares: its properties, and the checks around its method."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._fast.averages import mean_power
from ..arrays import Complex, Real
from ..basis import diagonal, reciprocal
from ..checks import forgetting_factor, suggestion, usable
from ..model import Model


@dataclass(frozen=True)
class Estimator:
    """A method with its row of Table I in Braun et al. (2018). Call it as (spectrum, model, **options) -> φd.

    Attributes
    ----------
    method : (checked spectrum, model, **options) -> φd, or a tuple (φd, φx, ...) if `gives_speech`
    speech : (checked spectrum, model, φd, **options) -> φx, for a method that finds φx in a step of its own
    processing : Table I's "processing / solution"
    causal : whether a frame's estimate is independent of later frames
    """

    name: str
    label: str
    family: Literal["blocking", "joint", "indirect", "temporal", "later"]
    processing: str
    method: Callable[..., Any]
    _: KW_ONLY
    gives_speech: bool = False
    speech: Callable[..., Real] | None = None
    causal: bool = True
    min_mics: int = 2

    @property
    def in_paper(self) -> bool:
        """Whether Table I lists it."""
        return self.family != "later"

    @property
    def options(self) -> dict[str, Any]:
        """The keyword options with their defaults."""
        parameters = inspect.signature(self.method).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    def __call__(self, spectrum: ArrayLike, model: Model, **options: Any) -> Real:
        """φd (freq, frame) of a spectrum (mic, freq, frame)."""
        values, model = self._prepare(spectrum, model, options)
        if model.n_mics < self.min_mics:
            return np.zeros(values.shape[1:])
        result = self.method(values, model, **options)
        return result[0] if isinstance(result, tuple) else result

    def joint(self, spectrum: ArrayLike, model: Model, **options: Any) -> tuple[Real, Real]:
        """φd and φx, both (freq, frame), if the estimator `gives_speech`."""
        values, model = self._prepare(spectrum, model, options)
        if model.n_mics < self.min_mics:
            beta = forgetting_factor(model, options.get("beta"), options.get("time_constant_s"))
            excess = mean_power(values, np.ones(model.steering.shape), beta) - diagonal(model.noise)
            return np.zeros(excess.shape), np.maximum(excess, 0) * reciprocal(np.abs(model.steering) ** 2)
        result = self.method(values, model, **options)
        return result[:2] if self.speech is None else (result, self.speech(values, model, result, **options))

    def _prepare(self, spectrum: ArrayLike, model: Model, options: dict[str, Any]) -> tuple[Complex, Model]:
        for option in options.keys() - self.options.keys():
            raise ValueError(f"{self.name} has no option {option!r}{suggestion(option, self.options)}")
        values, active, _ = usable(spectrum, model)
        if model.n_mics < self.min_mics:
            raise ValueError(
                f"{self.name} needs at least {self.min_mics} microphones, got {model.n_mics}; "
                "lrsv, ctf and combined work with one"
            )
        if active.n_mics < self.min_mics:
            warnings.warn(
                f"all microphones but one are dead or copies of it, so {self.name} finds no reverberation; "
                "lrsv, ctf and combined work with one",
                stacklevel=4,
            )
        return values, active
