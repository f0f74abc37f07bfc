"""A still picture of a panel, controls included, for places that have no kernel: GitHub and the report."""

import base64
import io
import re
import textwrap
from pathlib import Path
from typing import Any

import ipywidgets as widgets
from IPython.display import display
from matplotlib.figure import Figure
from matplotlib.layout_engine import PlaceHolderLayoutEngine
from matplotlib.patches import FancyBboxPatch
from PIL import Image

from ..display import media
from ..run import Run
from .controls import Checklist
from .panel import DPI, WIDTH_IN, Panel, View, styled

# Lengths are in inches from the top left corner.
_COLUMN, _GAP, _ROW, _LINE = 3.1, 0.15, 0.3, 0.16
_FIELD = 1.2  # where a control begins, after its label
_BLUE, _GREY, _PALE = "#0072B2", "0.72", "0.94"
_OPTION = re.compile(r"-p \S+ |--\w+ ")  # stays on one line with its value


def show(panel: Panel, run: Run, name: str, caption: str) -> None:
    """Save the panel's picture as a figure of the run, and display the panel.

    Both go into one output, of which JupyterLab shows the live panel, and a viewer without a kernel the picture.
    """
    with styled():
        run.figure(picture(panel), name, caption, show=False)
    png = base64.b64encode(media.shrink((run.dir / "figures" / f"{name}.png").read_bytes())).decode()
    display({**panel._repr_mimebundle_(), "image/png": png, "text/plain": f"Figure {name}"}, raw=True)


def picture(panel: Panel) -> Figure:
    """The panel as it stands. One that shows an error raises it."""
    if panel.view is None:
        raise ValueError(panel.error)
    sketch = _Sketch()
    left = _COLUMN + _GAP
    height = max(sketch.controls(panel), sketch.view(panel.view, left, panel.height_in)) + 0.05
    sketch.ax.imshow(Image.open(io.BytesIO(panel.image.value)), extent=(left, left + WIDTH_IN, panel.height_in, 0))
    sketch.ax.set(xlim=(0, left + WIDTH_IN), ylim=(height, 0))
    sketch.figure.set_size_inches(left + WIDTH_IN, height)
    return sketch.figure


def _unbroken(match: re.Match[str]) -> str:
    return match[0].replace(" ", "\N{NO-BREAK SPACE}")


class _Sketch:
    def __init__(self) -> None:
        # With layout="none", saving would bring back the style's constrained layout.
        self.figure = Figure(dpi=DPI, layout=PlaceHolderLayoutEngine(adjust_compatible=True, colorbar_gridspec=True))
        self.ax = self.figure.add_axes((0, 0, 1, 1))
        self.ax.set_axis_off()

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        self.ax.text(x, y, text, parse_math=False, **{"va": "center", "size": 9, **style})

    def box(self, x: float, y: float, width: float, height: float, face: str = _PALE, edge: str = "none") -> None:
        corners = "round,pad=0,rounding_size=0.035"
        self.ax.add_patch(FancyBboxPatch((x, y), width, height, corners, fc=face, ec=edge, lw=0.7, clip_on=False))

    def controls(self, panel: Panel) -> float:
        """Draw the column of controls, and return its height."""
        self.text(0.12, 0.24, panel.title, weight="bold", size=10.5)
        y = 0.6
        for name, control in panel.controls.items():
            if isinstance(control, Checklist):
                for index, box in enumerate(control.boxes.values()):
                    self.tick_box(0.12 + index % 2 * 1.47, y + index // 2 * 0.23, box, size=8)
                y += -(-len(control.boxes) // 2) * 0.23
                continue
            if name == "found":  # what else lies on this disk is no part of the results
                continue
            if isinstance(control, widgets.Checkbox):
                self.tick_box(0.12, y, control, size=9)
            else:
                self.text(0.12, y, control.description)
                (self.field if isinstance(control, widgets.Dropdown | widgets.Text) else self.slider)(y, control)
            y += _ROW
        self.box(0, 0.02, _COLUMN, y - 0.05, "none", _GREY)
        return y

    def slider(self, y: float, control: Any) -> None:
        if isinstance(control, widgets.SelectionSlider):
            share, text = control.index / (len(control.options) - 1), control.label
        else:
            share, text = (control.value - control.min) / (control.max - control.min), f"{control.value:g}"
        start, length = _FIELD + 0.06, 1.15
        self.box(start, y - 0.022, length, 0.044, _GREY)
        self.ax.plot(start + share * length, y, "o", markersize=9, color=_BLUE)
        self.text(_COLUMN - 0.33, y, text, ha="center")

    def field(self, y: float, control: Any) -> None:
        self.box(_FIELD, y - 0.115, _COLUMN - _FIELD - 0.1, 0.23, "white", _GREY)
        if isinstance(control, widgets.Dropdown):
            self.ax.plot(_COLUMN - 0.22, y, "v", markersize=4, color="0.3")
        text = control.label if isinstance(control, widgets.Dropdown) else Path(control.value).name
        self.text(_FIELD + 0.06, y, text[:22])

    def tick_box(self, x: float, y: float, box: widgets.Checkbox, size: float) -> None:
        self.box(x, y - 0.065, 0.13, 0.13, _BLUE if box.value else "white", _BLUE if box.value else "0.5")
        self.text(x + 0.065, y + 0.005, "✓" * box.value, ha="center", color="white", size=8)
        self.text(x + 0.18, y, box.description, size=size)

    def view(self, view: View, left: float, y: float) -> float:
        """Draw what stands under the figure, from `y` down, and return where it ends."""
        y += 0.05
        lengths = [max(len(label), len(text)) + 3 for label, text in view.scores.items()]
        x = left
        for (label, text), length in zip(view.scores.items(), lengths, strict=True):
            width = (WIDTH_IN + 0.06) * length / sum(lengths)
            self.box(x, y, width - 0.06, 0.42)
            self.text(x + 0.06, y + 0.12, label, size=7.5)
            self.text(x + 0.06, y + 0.3, text, size=8.5, weight="bold")
            x += width
        y += 0.5 * bool(view.scores)
        for index, label in enumerate(view.sounds):
            width = (WIDTH_IN + 0.06) / len(view.sounds)
            self.box(left + index * width, y, width - 0.06, 0.26)
            self.text(left + index * width + 0.08, y + 0.135, f"▶  {label}", size=8.5)
        y += 0.34 * bool(view.sounds)
        for text in filter(None, (view.notice, view.command)):
            lines = textwrap.wrap(_OPTION.sub(_unbroken, text), 104, break_on_hyphens=False, max_lines=6)
            self.box(left, y, WIDTH_IN, len(lines) * _LINE + 0.1)
            for index, line in enumerate(lines):
                self.text(left + 0.08, y + 0.05 + (index + 0.5) * _LINE, line, family="monospace", size=7.5)
            y += len(lines) * _LINE + 0.16
        return y
