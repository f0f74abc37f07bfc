"""Choices that Braun et al. (2018) leave open, each as a change to the settings that we report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...algorithms import wiener
from ...algorithms._fast.averages import mean_power
from ...algorithms.arrays import Complex, Real
from ...algorithms.basis import LOADING, diagonal
from ...algorithms.checks import as_spectrum
from ...algorithms.estimators import INFO
from ...algorithms.model import Model
from ..methods import ORACLES, Method
from ..responses import Room
from ..scenes import Scene, SpeechScene

OURS = "ours"
_PAPERS = (*(name for name, info in INFO.items() if info.in_paper), *ORACLES)
_INVERTING = ("blocking_ml_root", "blocking_ml_newton", "ml_newton", "em_estimated", "em_diffuse")
_NEWTON = ("blocking_ml_newton", "ml_newton")


class _Bounded(Method):
    """An estimator held under the φd that would explain the whole input, as Newton's plain steps are."""

    def __call__(self, spectrum: Complex, model: Model) -> Real:
        weights = np.ones(model.n_mics) / diagonal(model.coherence).sum(axis=1, keepdims=True)
        bound = mean_power(as_spectrum(spectrum, model)[0], weights, self.options["beta"])
        return np.minimum(super().__call__(spectrum, model), bound)


@dataclass(frozen=True)
class Choice:
    """Another way to fill a gap. It affects the estimators named in `only`, or else all of the paper's.

    `options` go to the estimator, `bounded` holds its result under the input's power, `room` changes the responses,
    and `known` gives keywords to the scoring function: other values for the model, or settings of the filter.
    """

    name: str
    instead_of: str = ""
    only: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    bounded: bool = False
    room: Callable[[Room], Room] | None = None
    known: Callable[[Room], dict[str, Any]] | None = None

    def apply(self, scene: Scene, methods: Sequence[Method]) -> Iterator[tuple[Scene, Method, dict[str, Any]]]:
        """The scene, estimator and keywords for each of `methods` that this choice affects."""
        known = {}
        if isinstance(scene, SpeechScene):
            known = self.known(scene.room) if self.known else {}
            scene = replace(scene, room=self.room(scene.room)) if self.room else scene
        for method in methods:
            if self.name == OURS or method.name in (self.only or _PAPERS):
                changed = method.using(**self.options)
                yield scene, _Bounded(changed.name, changed.options) if self.bounded else changed, known


FIELD_CHOICES = (  # those that matter without a room
    Choice(OURS),
    Choice(
        "converged Newton", "the paper's ten steps, which we bound by the input's power", _NEWTON, {"iterations": None}
    ),
    Choice("mean CDR as printed", "averaging the pairs' diffuseness", ["cdr"], {"average": "cdr"}),
    Choice(
        "mean CDR, noise left in",
        "subtracting Φv, and averaging the diffuseness",
        ["cdr"],
        {"average": "cdr", "subtract_noise": False},
    ),
    Choice("loading 0.001", f"raising the diagonal of Γ by up to {LOADING:g}", _INVERTING, {"loading": 0.001}),
)
CHOICES = (
    *FIELD_CHOICES[:2],
    Choice("converged, but bounded", "the paper's ten steps", _NEWTON, {"iterations": None}, bounded=True),
    *FIELD_CHOICES[2:],
    Choice("κ = 1/DRR", "κ as Habets et al. derive it from DRR and T60", ["lrsv"], {"kappa": "inverse_drr"}),
    Choice("measured T60", "the T60 that the paper quotes", ["lrsv", "ctf"], known=lambda r: {"t60": r.measured_t60}),
    Choice("direct window ±1 ms", "±2.5 ms around the peak", room=lambda room: replace(room, direct_window_s=0.001)),
    Choice("gains as recorded", "gains that equalise the late tails", room=Room.as_recorded),
)
FILTER_CHOICES = (  # those that concern the Wiener filter alone
    Choice("filter loading 0.001", f"a loading of {wiener.LOADING:g}", known=lambda _: {"filter_loading": 0.001}),
    Choice("learnt Γ in the filter", "the diffuse Γ", ["em_estimated"], known=lambda _: {"learnt_coherence": True}),
)


def one_angle(rooms: Sequence[Room]) -> list[Room]:
    """One condition for each room and distance: a smaller experiment to vary the choices on."""
    return list({(room.group, room.distance): room for room in rooms}.values())
