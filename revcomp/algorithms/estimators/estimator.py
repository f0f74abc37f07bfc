"""What all estimators share: the checks, the loop over frequencies, the choice of backend, and the help text."""

import inspect
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._fast.state import State, Step, trace_of_product
from ..arrays import Complex, Real
from ..checks import Backend, as_spectrum, forgetting_factor, is_compiled, suggestion, warn_if_few_frames
from ..decay import filter_length
from ..faults import joined, stretches, throughout
from ..loading import invertible, loaded_coherence
from ..model import Model, all_bins, room_by_bin
from ..notation import Observed, reciprocal, recursive_average, times, tr
from .options import OPTIONS

_WITH_ONE = "lrsv, ctf and combined work with one"
_HELP = """{summary}

Parameters
----------
spectrum : (mic, freq, frame)
model : Model
backend : "numba" or "numpy"
    "numpy" runs the printed equations, `{function}` in revcomp/algorithms/estimators/{file}.py.
{options}

Returns
-------
psd : (freq, frame)
    φd, or 0 where the formula is not positive.

References
----------
Braun et al. (2018), doi:10.1109/TASLP.2018.2804172.

Examples
--------
>>> import numpy as np
>>> import revcomp
>>> from revcomp.lab.scenes import stationary_scene
>>> rng = np.random.default_rng(0)
>>> scene = stationary_scene(revcomp.circular_array(4), ddr_db=0, rsnr_db=20, duration_s=0.5, rng=rng)
>>> revcomp.estimate("{function}", scene.spectrum, scene.model).shape
(513, 33)
"""


def differs_from_direct_sound(model: Model) -> NDArray[np.bool_]:
    """(freq,) False where Γ ∝ a aᴴ, as at 0 Hz, or where there is no steering vector."""
    a, total = model.steering, tr(model.coherence)
    length = np.vecdot(a, a).real
    along = np.vecdot(a, np.einsum("kij,kj->ki", model.coherence, a)).real
    return total * length - along > 1e-12 * total * length


def has_rank_above_one(model: Model) -> NDArray[np.bool_]:
    """(freq,) False where Γ is that of a single source, as at 0 Hz."""
    return trace_of_product(model.coherence, model.coherence) < (1 - 1e-12) * tr(model.coherence) ** 2


@dataclass(frozen=True)
class Estimator:
    """A method with its row of Table I in Braun et al. (2018). Call it as (spectrum, model, **options) -> φd.

    Attributes
    ----------
    equations : the plain form, (observed, model, **options) -> φd or a tuple (φd, φx, ...), at one frequency
    compiled : its twin in `_fast`
    shared : the options that are applied before the equations, with their defaults
    processing : Table I's "processing / solution"
    separable : for a spatial method, the bins in which it can tell reverberation from direct sound
    causal : whether a frame's estimate is independent of later frames
    across_bins : whether `equations` takes all frequencies at once
    """

    equations: Callable[..., Any]
    compiled: Callable[..., Step]
    label: str
    family: Literal["blocking", "joint", "indirect", "temporal", "later"]
    processing: str
    shared: dict[str, Any] = field(hash=False)
    _: KW_ONLY
    separable: Callable[[Model], NDArray[np.bool_]] | None = differs_from_direct_sound
    gives_speech: bool = False
    causal: bool = True
    across_bins: bool = False

    def __post_init__(self) -> None:
        """Give `?` and `help` this estimator's formula and options, and `??` its equations."""
        parameter = inspect.Parameter
        inputs = [parameter(name, parameter.POSITIONAL_OR_KEYWORD) for name in ("spectrum", "model")]
        defaults = {"backend": "numba", **self.options}
        options = [parameter(name, parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
        meanings = (
            f"{name} : default {default!r}\n" + textwrap.indent(textwrap.fill(OPTIONS[name].meaning, 110), "    ")
            for name, default in self.options.items()
        )
        file, summary = self.equations.__module__.rpartition(".")[2], inspect.getdoc(self.equations)
        text = _HELP.format(summary=summary, function=self.name, file=file, options="\n".join(meanings))
        signature = inspect.Signature([*inputs, *options])
        vars(self).update(__doc__=text, __signature__=signature, __wrapped__=self.equations, __name__=self.name)

    def __repr__(self) -> str:
        return f"<estimator {self.name}: {self.label}>"

    @property
    def name(self) -> str:
        """Its key in `ESTIMATORS`."""
        return self.equations.__name__

    @property
    def in_paper(self) -> bool:
        """Whether Table I lists it."""
        return self.family != "later"

    @property
    def min_mics(self) -> int:
        """The number of microphones that it needs."""
        return 2 if self.separable else 1

    @cached_property
    def options(self) -> dict[str, Any]:
        """The keyword options with their defaults."""
        parameters = inspect.signature(self.equations).parameters.values()
        return self.shared | {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    def __call__(self, spectrum: ArrayLike, model: Model, *, backend: Backend = "numba", **options: Any) -> Real:
        return self.run(spectrum, model, backend, options, speech=False)[0]

    def run(
        self, spectrum: ArrayLike, model: Model, backend: Backend, options: dict[str, Any], *, speech: bool
    ) -> list[NDArray]:
        """φd (freq, frame) of a whole spectrum; with `speech` also φx, and from `em_estimated` the learnt Γ."""
        values, compiled = as_spectrum(spectrum, model), is_compiled(backend)
        settings = self.settings(model, options)
        warn_if_few_frames("estimate", values, stacklevel=4)
        parts = stretches(values, model) if self.causal else [throughout(values, model)]
        alone = sum(part.frames.stop - part.frames.start for part in parts if len(part.mics) < self.min_mics)
        if alone > 2:  # a frame or two may be no more than the start of a sound
            self.warn_of_one_microphone(stacklevel=4)
        results = [
            self.prepare(part.select(model), settings, compiled, speech=speech)(part.of(values), State())
            for part in parts
        ]
        return [joined(list(each)) for each in zip(*results, strict=False)]

    def settings(self, model: Model, options: dict[str, Any]) -> dict[str, Any]:
        """All options, checked against the model, with β in place of its two forms."""
        for option in options.keys() - self.options.keys():
            raise ValueError(f"{self.name} has no option {option!r}{suggestion(option, self.options)}")
        if model.n_mics < self.min_mics:
            raise ValueError(f"{self.name} needs at least 2 microphones, got {model.n_mics}; {_WITH_ONE}")
        settings = dict(self.options)
        for name, value in options.items():
            optional = name == "loading" or self.options[name] is None
            settings[name] = None if value is None and optional else OPTIONS[name].check(name, value)
        if "beta" in settings:
            settings["beta"] = forgetting_factor(model, settings["beta"], settings.pop("time_constant_s"))
        if "late_onset_s" in settings and model.t60 is None and settings.get("taps") is None:
            raise ValueError("t60 is missing from the model, and the temporal estimators need it")
        if isinstance(settings.get("kappa"), str) and model.drr_db is None:
            raise ValueError("drr_db is missing from the model: give it, or pass kappa=1 for the model that needs none")
        if "taps" in settings:
            filter_length(room_by_bin(model)[0], model.stft, settings["taps"])
        return settings

    def warn_of_one_microphone(self, stacklevel: int) -> None:
        """Say why a spatial method returns zeros."""
        message = f"all microphones but one are dead or copies of it, so {self.name} finds no reverberation"
        warnings.warn(f"{message}; {_WITH_ONE}", stacklevel=stacklevel + 1)

    def prepare(self, model: Model, settings: dict[str, Any], compiled: bool, *, speech: bool = False) -> Step:
        """The set-up for one model, as a function from a checked spectrum and a `State` to [φd] or [φd, φx, ...].

        A whole signal is one call with an empty state. Where the method is blind, φd is 0 and all is direct sound.
        """
        blind = ~self.separable(model) if self.separable else np.zeros(len(model.steering), bool)
        if blind.all():
            method: Step = lambda spectrum, _: tuple(np.zeros((2, *spectrum.shape[1:])))  # noqa: E731
        elif compiled:
            method = self.compiled(model, **settings, **{"speech": speech} if self.gives_speech else {})
        else:
            method = partial(self._plain, model, settings, blind)

        def step(spectrum: Complex, state: State) -> list[NDArray]:
            result = method(spectrum, state)
            results = list(result[: None if speech else 1]) if isinstance(result, tuple) else [result]
            results[0][blind] = 0
            if speech and blind.any():
                results[1][blind] = _all_direct(spectrum[:, blind], model, blind, settings["beta"])
            if compiled and state.continued and "beta" in settings and "taps" not in settings:  # CTF needs no Φ̂y
                state.advance(spectrum, settings["beta"])
            return results

        return step

    def _plain(
        self, model: Model, settings: dict[str, Any], blind: NDArray[np.bool_], spectrum: Complex, state: State
    ) -> tuple[NDArray, ...]:
        """Run the printed equations at each frequency."""
        y, beta = spectrum.transpose(2, 1, 0), settings.get("beta", 0.0)  # y is (frame, freq, mic)
        options = {name: value for name, value in settings.items() if name not in self.shared}
        gamma = loaded_coherence(model, settings.get("loading", 0.0))
        # The equations invert Φv, so noise far under the signal stands in for none.
        peak = np.abs(y).max(axis=(0, 2)) ** 2
        level = np.where((tr(model.noise) == 0) & (peak > 0), 1e-14 * peak, np.where(tr(model.noise) > 0, 1.0, 1e-60))
        inverts = self.shared.get("loading", 0.0) is None
        bins = all_bins(model, invertible(gamma) if inverts else gamma, times(level, invertible(model.noise)))
        if self.across_bins:
            return (np.ascontiguousarray(self.equations(Observed(y, beta, state.past), bins, **options).T),)
        psds, gamma = np.zeros((2, *spectrum.shape[1:])), np.array(model.coherence)
        for k in range(len(blind)):
            observed = Observed(y[:, k], beta, state.past.setdefault(f"bin {k}", {}))
            if blind[k]:
                observed.phi_y  # noqa: B018 - the average goes on, for a later model
                continue
            with np.errstate(divide="ignore", invalid="ignore"):  # in steps that are computed, but not taken
                result = self.equations(observed, bins.at(k), **options)
            for target, values in zip((*psds, gamma), result if isinstance(result, tuple) else [result], strict=False):
                target[k] = values
        return (*np.maximum(psds, 0), *([] if self.causal else [gamma]))


def _all_direct(spectrum: Complex, model: Model, bins: NDArray[np.bool_], beta: float) -> Real:
    """(bin, frame) φx if there is no reverberation: the power of a delay-and-sum beamformer, less its noise."""
    a = model.steering[bins]
    w = a * reciprocal(np.vecdot(a, a).real)[:, None]
    power = recursive_average(np.abs(np.einsum("km,mkn->nk", w.conj(), spectrum)) ** 2, beta)
    return np.maximum(power - np.einsum("ki,kij,kj->k", w.conj(), model.noise[bins], w).real, 0).T
