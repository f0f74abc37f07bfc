"""Choices that Braun et al. (2018) leave open, each as a change to the settings that we report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..algorithms.estimators import INFO
from .methods import ORACLES, Method
from .responses import Room
from .scenes import Scene, SpeechScene

OURS = "ours"
_PAPERS = (*(name for name, info in INFO.items() if info.in_paper), *ORACLES)
_LOADING = INFO["ml_newton"].options["loading"]
_INVERTING = ("blocking_ml_root", "blocking_ml_newton", "ml_newton", "em_estimated", "em_diffuse")


@dataclass(frozen=True)
class Choice:
    """Another way to fill a gap. It affects the estimators named in `only`, or else all of the paper's.

    `options` go to the estimator, `room` changes the responses, and `known` gives other values to the model.
    """

    name: str
    instead_of: str = ""
    only: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    room: Callable[[Room], Room] | None = None
    known: Callable[[Room], dict[str, Any]] | None = None

    def apply(self, scene: Scene, methods: Sequence[Method]) -> Iterator[tuple[Scene, Method, dict[str, Any]]]:
        """The scene, estimator and model fields for each of `methods` that this choice affects."""
        known = {}
        if isinstance(scene, SpeechScene):
            known = self.known(scene.room) if self.known else {}
            scene = replace(scene, room=self.room(scene.room)) if self.room else scene
        for method in methods:
            if self.name == OURS or method.name in (self.only or _PAPERS):
                yield scene, method.using(**self.options), known


FIELD_CHOICES = (  # those that matter without a room
    Choice(OURS),
    Choice("converged Newton", "the paper's ten steps", ["blocking_ml_newton", "ml_newton"], {"iterations": None}),
    Choice("CDR via diffuseness", "averaging the pairs' CDRs, Eq. (53)", ["cdr"], {"average": "diffuseness"}),
    Choice("CDR with noise left in", "subtracting Φv before taking the coherence", ["cdr"], {"subtract_noise": False}),
    Choice("loading 0.01", f"raising the diagonal of Γ by {_LOADING:g} to invert it", _INVERTING, {"loading": 0.01}),
)
CHOICES = (
    *FIELD_CHOICES,
    Choice("κ = 1/DRR", "κ as Habets et al. derive it from DRR and T60", ["lrsv"], {"kappa": "inverse_drr"}),
    Choice("measured T60", "the T60 that the paper quotes", ["lrsv", "ctf"], known=lambda r: {"t60": r.measured_t60}),
    Choice("direct window ±1 ms", "±2.5 ms around the peak", room=lambda room: room.with_direct_window(0.001)),
    Choice("gains as recorded", "gains that equalise the direct sound", room=Room.as_recorded),
)


def one_angle(rooms: Sequence[Room]) -> list[Room]:
    """One condition for each room and distance: a smaller experiment to vary the choices on."""
    return list({(room.group, room.distance): room for room in rooms}.values())
