"""The controls of the panels, all of one width."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import ipywidgets as widgets
import traitlets


def lined_up(label: str, hint: str = "") -> dict[str, Any]:
    """Keywords that line a control up with the others. `hint` appears under the pointer."""
    return {
        "description": label,
        "tooltip": hint or label,
        "style": {"description_width": "112px"},
        "layout": {"width": "auto"},
    }


def slider(label: str, value: float, low: float, high: float, step: float, hint: str, *, live: bool = False) -> Any:
    """A slider, of whole numbers if `step` is an int. A `live` one reports while it is dragged, others on release."""
    kind = widgets.IntSlider if isinstance(step, int) else widgets.FloatSlider
    return kind(value=value, min=low, max=high, step=step, continuous_update=live, **lined_up(label, hint))


def t60_slider(value: float) -> Any:
    """From the first step that the panels' rooms can have: fully absorbing walls give 0.13 and 0.14 s."""
    return slider("T60 (s)", value, 0.15, 1.0, 0.05, "Reverberation time by Sabine's formula")


def menu(label: str, options: Iterable[Any], hint: str = "", **more: Any) -> widgets.Dropdown:
    return widgets.Dropdown(options=list(options), **lined_up(label, hint), **more)


class Checklist(widgets.GridBox, widgets.ValueWidget):
    """Two columns of tick boxes. `value` holds the names of the ticked ones."""

    value = traitlets.Tuple()

    def __init__(self, labels: Mapping[str, str], ticked: Sequence[str]) -> None:
        self.boxes = {
            name: widgets.Checkbox(description=label, indent=False, tooltip=name, layout={"width": "auto"})
            for name, label in labels.items()
        }
        self._ticking = False
        super().__init__(list(self.boxes.values()), layout={"grid_template_columns": "1fr 1fr"})
        self.value = tuple(ticked)
        for box in self.boxes.values():
            box.observe(self._read_boxes, "value")

    @traitlets.validate("value")
    def _in_order(self, proposal: dict[str, Any]) -> tuple[str, ...]:
        if not set(proposal["value"]) <= self.boxes.keys():
            raise traitlets.TraitError("unknown name")
        return tuple(name for name in self.boxes if name in proposal["value"])

    @traitlets.observe("value")
    def _tick_boxes(self, change: dict[str, Any]) -> None:
        self._ticking = True
        for name, box in self.boxes.items():
            box.value = name in change["new"]
        self._ticking = False

    def _read_boxes(self, _: Any) -> None:
        if not self._ticking:
            self.value = tuple(name for name, box in self.boxes.items() if box.value)


def assign(name: str, control: Any, value: Any) -> None:
    """Set a control, but refuse a value that it does not offer; a slider would move to its end in silence."""
    if hasattr(control, "max"):
        whole = isinstance(control, widgets.IntSlider)
        if not (isinstance(value, int | float) and control.min <= value <= control.max) or (whole and value % 1):
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"{name} must be {kind} from {control.min:g} to {control.max:g}, got {value!r}")
    try:
        control.value = value
    except traitlets.TraitError:
        offered = getattr(control, "boxes", None) or getattr(control, "options", ())
        choices = ", ".join(str(each[1] if isinstance(each, tuple) else each) for each in offered)
        raise ValueError(f"{name} cannot be {value!r}" + (f"; choose from {choices}" if choices else "")) from None
