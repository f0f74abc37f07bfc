"""What all panels share: controls beside a figure, scores, players, the batch command, and messages."""

import base64
import html
import io
import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import matplotlib.style
import xarray as xr
from IPython.display import display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..batch.parameters import require_known
from ..display import plots
from ..run import Run
from .controls import assign

DPI = 150
WIDTH_IN = 7.2

_CSS = Path(__file__).with_name("panel.css").read_text("utf-8")
# JupyterLab runs callbacks in another thread than cells, and matplotlib's style is one for the whole process.
_DRAWING = threading.RLock()


@dataclass(frozen=True)
class View:
    """What a panel shows besides its figure.

    Attributes
    ----------
    results : the numbers behind the figure and the scores
    command : reruns the settings as a batch
    scores, sounds : text and MP3 files, by label; an empty file hides its player
    notice : a problem that leaves the figure valid
    remark : where the batch shows these results, or how it differs
    """

    results: xr.Dataset
    command: str
    scores: Mapping[str, str] = field(default_factory=dict)
    sounds: Mapping[str, bytes] = field(default_factory=dict)
    notice: str = ""
    remark: str = ""


class Panel:
    """Controls, and a view that follows them. A subclass gives `build`, for the figure's fixed parts, and `compute`.

    Attributes
    ----------
    controls : the input widgets, by the name of their setting
    view : what is shown, or None while there is an `error`
    image : the figure, whose `value` is a PNG file
    widget : the whole panel
    """

    title = ""
    height_in = 3.7

    def __init__(self, controls: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        self.controls = dict(controls)
        self.view: View | None = None
        self.error = ""
        self._held = False
        self._lay_out()
        with _styled():
            self.figure = Figure((WIDTH_IN, self.height_in), DPI)
            self.figure.set_layout_engine("none")
            self._canvas = FigureCanvasAgg(self.figure)
            self.build()
        for control in controls.values():
            control.observe(self.refresh, "value")
        self.set(**settings)
        self._first = self.settings

    def build(self) -> None:
        """Add to `figure` what every redraw reuses; making axes costs more than drawing them."""

    def compute(self, settings: dict[str, Any]) -> View:
        """Do the work, and put its results into `figure`."""
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, Any]:
        """The controls' values, without the rounding errors of a slider's steps."""
        values = {name: control.value for name, control in self.controls.items()}
        return {name: round(value, 8) if isinstance(value, float) else value for name, value in values.items()}

    @property
    def results(self) -> xr.Dataset:
        """The numbers on show."""
        if self.view is None:
            raise ValueError(self.error)
        return self.view.results

    def set(self, **settings: Any) -> None:
        """Move several controls, and redraw once."""
        try:
            with self._holding():
                for name, value in settings.items():
                    require_known(name, self.controls, "this panel")
                    assign(name, self.controls[name], value)
        finally:
            self.refresh()

    def reset(self) -> None:
        """Return to the settings that the panel began with."""
        self.set(**self._first)

    def refresh(self, _: Any = None) -> None:
        """Recompute and redraw. A failure is shown in the panel, since a callback's traceback reaches nobody."""
        with _DRAWING:
            if self._held:
                return
            self.say("Computing…")
            self.widget.add_class("revcomp-busy")
            try:
                with self._holding(), _styled():
                    view = self.compute(self.settings)
                    png = io.BytesIO()
                    self._canvas.print_png(png, pil_kwargs={"compress_level": 1})
                    self.image.value = png.getvalue()
                self._present(view, "")
            except Exception as error:
                self._present(None, _reason(error))
            finally:
                self.widget.remove_class("revcomp-busy")
                self.status.value = ""

    def say(self, work: str) -> None:
        """Name the work in hand. It appears over the figure if it lasts."""
        self.status.value = f'<span role="status">{html.escape(work)}</span>'

    def arrange(self) -> None:
        """Show `controls`, after some were added or removed."""
        self._column.children = [self._heading, *self.controls.values(), self.button]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**self.widget._repr_mimebundle_(**options), "text/plain": f"Panel: {self.title}"}

    @contextmanager
    def _holding(self) -> Iterator[None]:
        """Changes of the controls start no redraw meanwhile."""
        with _DRAWING:
            before, self._held = self._held, True
            try:
                yield
            finally:
                self._held = before

    def _lay_out(self) -> None:
        self._heading = widgets.HTML(f"<style>{_CSS}</style><h4>{html.escape(self.title)}</h4>")
        self.button = widgets.Button(description="Reset", icon="undo", layout={"width": "auto", "margin": "6px 2px 0"})
        self.button.on_click(lambda _: self.reset())
        self._column = widgets.VBox().add_class("revcomp-controls")
        self.arrange()
        self.status = widgets.HTML().add_class("revcomp-status")
        self.message = widgets.HTML()
        self.image = widgets.Image(format="png").add_class("revcomp-figure")
        self.players: dict[str, widgets.Audio] = {}
        self._scores, self._command = widgets.HTML(), widgets.HTML().add_class("revcomp-command")
        self._player_row = widgets.Box().add_class("revcomp-players")
        self._shown = widgets.VBox([self.image, self._scores, self._player_row, self._command])
        results = widgets.VBox([self.status, self.message, self._shown.add_class("revcomp-view")])
        self.widget = widgets.Box([self._column, results.add_class("revcomp-results")]).add_class("revcomp-panel")

    def _present(self, view: View | None, error: str) -> None:
        self.view, self.error = view, error
        kind, text = ("notice", view.notice) if view else ("error", error)
        self.message.value = text and f'<div class="revcomp-{kind}" role="alert">{html.escape(text)}</div>'
        self._shown.layout.display = None if view else "none"  # an old figure would pass for that of these settings
        if view is None:
            return
        tiles = (f"<div><small>{html.escape(k)}</small><b>{html.escape(v)}</b></div>" for k, v in view.scores.items())
        self._scores.value = f'<div class="revcomp-scores">{"".join(tiles)}</div>'
        remark = html.escape(f"As a batch (a click selects it). {view.remark}".strip())
        self._command.value = f"<small>{remark}</small><code>{html.escape(view.command)}</code>"
        for label, sound in view.sounds.items():
            if label not in self.players:
                self.players[label] = widgets.Audio(value=sound, format="mpeg", autoplay=False, loop=False)
                caption = widgets.HTML(f"<small>{html.escape(label)}</small>")
                self._player_row.children += (widgets.VBox([caption, self.players[label]]),)
            self.players[label].value = sound
            self.players[label].layout.visibility = None if sound else "hidden"


def show(panel: Panel, run: Run, name: str, caption: str) -> None:
    """Save the panel's figure as a figure of the run, and display the panel. One that shows an error raises it.

    Both go into one output, of which JupyterLab shows the live panel, and a viewer without a kernel the figure.
    """
    if panel.view is None:
        raise ValueError(panel.error)
    with _styled():
        run.figure(panel.figure, name, caption, show=False)
    png = base64.b64encode((run.dir / "figures" / f"{name}.png").read_bytes()).decode()
    display({**panel._repr_mimebundle_(), "image/png": png, "text/plain": f"Figure {name}"}, raw=True)


@contextmanager
def noting_failure(label: str, notes: list[str]) -> Iterator[None]:
    """If the block fails, add a sentence about `label` to `notes`, so that the panel can still show all else."""
    try:
        yield
    except Exception as error:
        notes.append(f"{label} failed at these settings: {_reason(error)}")


def no_error_note(label: str) -> str:
    """For an estimator whose log error is undefined in every bin."""
    return f"{label} has no log error at these settings: its estimate is zero in every bin that is scored."


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"


@contextmanager
def _styled() -> Iterator[None]:
    """Draw in the compendium's style, and leave the user's own as it is."""
    with _DRAWING, matplotlib.style.context(plots.STYLE):
        yield


def score_text(*values: float, digits: int = 2, sign: str = "") -> str:
    """A score, or scores before and after, for readers. A `sign` of "+" marks positive values too."""
    texts = (f"{value:{sign}.{digits}f}".replace("-", "−") if math.isfinite(value) else "n/a" for value in values)
    return " → ".join(texts)
