"""The equations of Braun et al. (2018) as printed, and other interpretations, as changes to what we report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...algorithms.estimators import INFO
from ..methods import ORACLES, Method
from ..responses import Room
from ..scenes import Scene, SpeechScene

OURS = "ours"
DEVIATING = ("cdr", "lrsv")  # the estimators in which we deviate from a printed equation
Rows = list[dict[str, Any]]
_PAPERS = (*(name for name, info in INFO.items() if info.in_paper), *ORACLES)
_NEWTON = ("blocking_ml_newton", "ml_newton")
_INVERTING = ("blocking_ml_root", *_NEWTON, "em_estimated", "em_diffuse")


@dataclass(frozen=True)
class Choice:
    """One deviation undone, or another choice where the paper gives no detail. It affects the estimators in `only`.

    `options` go to the estimator, `room` changes the responses, and `known` gives keywords to the scoring function:
    other values for the model, or settings of the filter.
    """

    name: str
    instead_of: str = ""
    only: Sequence[str] = _PAPERS
    options: Mapping[str, Any] = field(default_factory=dict)
    room: Callable[[Room], Room] | None = None
    known: Callable[[Room], dict[str, Any]] | None = None


FIELD_CHOICES = (  # those that matter without a room
    Choice(OURS),
    Choice("converged Newton", "the paper's ten steps", _NEWTON, {"iterations": None}),
    Choice("mean CDR as printed", "averaging the pairs' diffuseness", ["cdr"], {"average": "cdr"}),
    Choice("mean CDR, noise left in", "subtracting Φv", ["cdr"], {"average": "cdr", "subtract_noise": False}),
    Choice("learnt Γ rescaled", "Eqs. (45) and (46) as printed", ["em_estimated"], {"rescale": True}),
    Choice("loading 0.001", "raising the diagonal of Γ by 0.01", _INVERTING, {"loading": 0.001}),
)
CHOICES = (
    *FIELD_CHOICES,
    Choice("κ = 1/DRR", "κ as Habets et al. derive it from DRR and T60", ["lrsv"], {"kappa": "inverse_drr"}),
    Choice("Eq. (55) not clipped", "clipping φy − φv at zero", ["lrsv"], {"clip_excess": False}),
    Choice("measured T60", "the T60 that the paper quotes", ["lrsv"], known=lambda r: {"t60": r.measured_t60}),
    Choice("gains as recorded", "gains that equalise the late tails", room=Room.as_recorded),
    Choice("gains from the direct sound", "gains that equalise the late tails", room=Room.equalised),
)
FILTER_CHOICES = (  # those that concern the Wiener filter alone
    Choice("prior weight 0.98", "a weight of 0.9", known=lambda _: {"filter_options": {"prior_weight": 0.98}}),
    Choice("learnt Γ in the filter", "the diffuse Γ", ["em_estimated"], known=lambda _: {"learnt_coherence": True}),
)


def printed_methods(methods: Sequence[Method]) -> list[Method]:
    """Those of `methods` in which we deviate from the paper, with Eqs. (53) and (55) and κ as printed."""
    options = {"average": "cdr", "kappa": "inverse_drr", "clip_excess": False}
    return [method.using(**options) for method in methods if method.name in DEVIATING]


def varied(score: Callable[..., Rows], choices: Sequence[Choice], scene: Scene, methods: Sequence[Method]) -> Rows:
    """The rows of `score(scene, method)` under each choice, for those of `methods` that it affects."""
    rows = []
    for choice in choices:
        variant, known = scene, {}
        if isinstance(scene, SpeechScene):
            known = choice.known(scene.room) if choice.known else {}
            variant = replace(scene, room=choice.room(scene.room)) if choice.room else scene
        for method in methods:
            if choice.name == OURS or method.name in choice.only:
                labels = {"choice": choice.name, "estimator": method.name}
                rows += [labels | row for row in score(variant, method.using(**choice.options), **known)]
    return rows


def one_angle(rooms: Sequence[Room]) -> list[Room]:
    """One condition for each room and distance: a smaller experiment to vary the choices on."""
    return list({(room.group, room.distance): room for room in rooms}.values())
