"""Panel (d): curves through any saved sweep, or through a notebook's own dataset."""

import json
import os
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import matplotlib
import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from .. import results
from ..display import plots
from ..reproduce import notebooks
from .command import command
from .controls import lined_up, menu
from .panel import Panel, View

MEAN = "(mean)"
NONE = "(none)"
MAX_LEGEND = 16
MAX_TICKS = 24
_FIXED = ("found", "file", "variable", "x", "lines")


class SweepBrowser(Panel):
    """One variable against one dimension, with a line for each value of another.

    Every other dimension gets a control, which picks one value or the mean. Keywords set the controls.
    """

    title = "Sweep browser"
    height_in = 4.4

    def __init__(self, file: str | Path | None = None, **settings: Any) -> None:
        self._data, self._version = xr.Dataset(), ("", 0, 0)
        self._pickers: dict[str, Any] = {}
        controls = {
            "found": menu("Sweeps here", [], "Each sweep.nc in this folder and up to three levels below, newest first"),
            "file": widgets.Text(placeholder="runs/quick/sweep.nc", continuous_update=False, **lined_up("File")),
            "variable": menu("Variable", []),
            "x": menu("Along", []),
            "lines": menu("A line for each", []),
        }
        self._listed: str | None = None  # the menu's last value, to tell whether it or the text was changed
        self._opened = ""
        super().__init__(controls, {"file": str(file or next(iter(find_sweeps()), ""))})
        self.button.description, self.button.icon = "Reload", "refresh"
        for name, value in settings.items():  # one by one, since each decides what the next can be
            self.set(**{name: value})

    def reset(self) -> None:
        """Look for sweeps, and read the file again if it has changed."""
        self.refresh()

    def compute(self, settings: dict[str, Any]) -> View:
        path = self._open(settings)
        notice = failures(self._data)
        variables = [
            str(name) for name, data in self._data.data_vars.items() if data.dtype.kind in "biuf" and data.size
        ]
        if not variables:
            raise ValueError(f"{path.name} holds no numbers to draw.\n{notice}".strip())
        variables.sort(key=lambda name: (not name.endswith("mean_db"), -self._data[name].ndim))
        data = self._data[self._offer("variable", sorted(variables), variables[0])]
        dims = self._dimensions(data)
        x = self._offer("x", dims or [NONE], (dims or [NONE])[0])
        others = [dim for dim in dims if dim != x]
        several = [dim for dim in others if 1 < data.sizes[dim] <= MAX_LEGEND and dim != "trial"]
        lines = self._offer("lines", [*others, NONE], "estimator" if "estimator" in several else [*several, NONE][0])
        pickers = {dim: self._picker(dim) for dim in others if dim != lines and data.sizes[dim] > 1}
        self.controls = {name: self.controls[name] for name in _FIXED}
        self.controls |= {f"{dim}_" if dim in _FIXED else dim: picker for dim, picker in pickers.items()}
        self.arrange()

        shown = data.astype(float)
        for dim in set(others) - {lines}:
            index = pickers[dim].index if dim in pickers else 0
            whole = index == data.sizes[dim]
            shown = shown.mean(dim, skipna=False, keep_attrs=True) if whole else shown.isel({dim: index})
        where = [f"mean over {dim}" if p.value == MEAN else f"{dim} = {p.value}" for dim, p in pickers.items()]
        self.figure.clear()
        self.figure.set_layout_engine("constrained")
        _draw(self.figure.subplots(), shown, x, lines, where)
        notice = "\n".join(filter(None, [notice, _empty_lines(shown, lines)]))
        return View(shown.to_dataset(), rerun_command(self._data, path), notice=notice)

    def _open(self, settings: dict[str, Any]) -> Path:
        """Bring the list of sweeps, the file's name and the data into step."""
        text = settings["found"] if settings["found"] != self._listed else settings["file"].strip()
        found = find_sweeps()
        self.controls["found"].options = found
        self.controls["found"].value = self._listed = text if text in found else None
        self.controls["found"].disabled = not found
        self.controls["file"].value = text
        if not text:
            raise ValueError("There is no sweep.nc here. Type a file's name, or run `revcomp sweep` and press Reload.")
        path = Path(text).expanduser()
        path = path / "sweep.nc" if path.is_dir() else path
        stat = path.stat() if path.is_file() else None
        version = (str(path), stat.st_mtime_ns, stat.st_size) if stat else ("", 0, 0)
        if stat is None or version != self._version:
            self.say("Reading the file…")
            self._data, self._version = results.load(path), version
            self._pickers = {}
        if text != self._opened:  # another file starts from its own defaults
            for name in ("variable", "x", "lines"):
                self.controls[name].options = []
            self._opened = text
        return path

    def _dimensions(self, data: xr.DataArray) -> list[str]:
        """Best first as a horizontal axis: with several values, numeric, swept, and not mere repeats."""
        swept = json.loads(self._data.attrs.get("sweep", "{}"))
        return sorted(
            map(str, data.dims),
            key=lambda dim: (data.sizes[dim] == 1, dim == "trial", dim not in swept, data[dim].dtype.kind not in "iuf"),
        )

    def _offer(self, name: str, options: list[str], default: str) -> str:
        """Fill a menu, keep its choice if that is still on offer, and return the choice."""
        control = self.controls[name]
        choice = control.value if control.value in options else default
        control.options = options
        control.value = choice
        return choice

    def _picker(self, dim: str) -> Any:
        if dim not in self._pickers:
            options = [*_labels(self._data[dim]), MEAN]
            value = MEAN if dim in ("trial", "speaker") else options[0]
            if self._data[dim].dtype.kind in "iuf":
                picker = widgets.SelectionSlider(
                    options=options, value=value, **lined_up(dim, _titled(self._data[dim]))
                )
            else:
                picker = menu(dim, options, value=value)
            picker.observe(self.refresh, "value")
            self._pickers[dim] = picker
        return self._pickers[dim]


def find_sweeps() -> list[str]:
    """The sweeps in the working folder and up to three levels below it, newest first."""
    paths = [path for depth in range(4) for path in Path().glob("[!.]*/" * depth + "sweep.nc") if path.is_file()]
    return [str(path) for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns)]


def failures(sweep: xr.Dataset) -> str:
    """The failed points, grouped by their error; "" if there are none."""
    if "sweep_error" not in sweep:
        return ""
    errors, points = sweep.sweep_error, defaultdict(list)
    labels = {dim: _labels(errors[dim]) for dim in errors.dims}
    for index in np.argwhere(errors.values != ""):
        label = ", ".join(f"{dim} = {labels[dim][i]}" for dim, i in zip(errors.dims, index, strict=True))
        points[errors.values[tuple(index)]].append(label)
    lines = [
        f"{'; '.join(where[:3])}{f' and {len(where) - 3} more' if len(where) > 3 else ''}: {error}"
        for error, where in points.items()
    ]
    return "\n".join([f"{sum(map(len, points.values()))} of {errors.size} points failed.", *lines]) if lines else ""


def rerun_command(dataset: xr.Dataset, path: Path) -> str:
    """The command that made a dataset. A dataset records input files without their folders, and so does this."""
    name, profile = str(dataset.attrs["notebook"]), dataset.attrs.get("profile")
    parameters, swept = results.parameters_of(dataset), json.loads(dataset.attrs.get("sweep", "{}"))
    options = ["--profile", "paper"] if profile == "paper" and "profile" not in swept else []
    options += [word for spec in parameters.pop("own_estimators", None) or () for word in ("--estimator", spec)]
    if swept:
        folder = os.path.relpath(path.parent) if path.resolve().is_relative_to(Path.cwd()) else str(path.parent)
        return command("sweep", name, swept, *options, out=f"./{folder}" if folder.startswith("-") else folder)
    try:
        defaults = {key: parameter.default for key, parameter in notebooks.find(name).parameters.items()}
    except ValueError:  # a notebook of the user's
        defaults = {}
    changed = {key: value for key, value in parameters.items() if key != "profile" and value != defaults.get(key)}
    return command("reproduce", name, changed, *options)


def _draw(ax: Axes, values: xr.DataArray, x: str, lines: str, where: list[str]) -> None:
    """Draw `values` (x, lines), where either may be NONE. Lines join numbers only, and break at a failed point."""
    values = values.expand_dims([NONE] if x == NONE else [])
    numeric = x != NONE and values[x].dtype.kind in "iuf"
    values = values.sortby(x) if numeric and x in values.coords else values
    table = values.transpose(..., x).values.reshape(-1, values.sizes[x])
    names = [""] if lines == NONE else _labels(values[lines])
    places = values[x].values if numeric else np.arange(values.sizes[x])
    for rank, (name, row) in enumerate(zip(names, table, strict=True)):
        style: dict[str, Any] = {"marker": "osD^v"[rank % 5], "label": name}
        if lines == "estimator":
            style = {**plots.look(name), "label": plots.label(name)}
        elif len(names) > 7:
            style["color"] = matplotlib.colormaps["viridis"](0.9 * rank / len(names))
        shift = 0 if numeric else 0.6 * ((rank + 0.5) / len(names) - 0.5)
        ax.plot(
            places + shift,
            row,
            ls="-" if numeric else "",
            markevery=-(-len(row) // MAX_TICKS) if numeric else 1,
            **style,
        )
    ax.update_datalim([(place, 0) for place in places[np.isfinite(places)]], updatey=False)  # failed ends stay in view
    ax.autoscale_view()
    if not numeric:
        step = -(-len(places) // MAX_TICKS)
        ticks = [""] if x == NONE else [_short(plots.label(t) if x == "estimator" else t) for t in _labels(values[x])]
        ax.set_xticks(places[::step], ticks[::step])
        if len("".join(ticks)) > 50:
            for tick in ax.get_xticklabels():
                tick.set(rotation=30, ha="right", rotation_mode="anchor")
        ax.set_xlim(-0.5, len(places) - 0.5)
    elif len(places) <= 8 and (np.diff(places) > np.ptp(places) / 15).all():
        ax.set_xticks(places)
    if not np.isfinite(table).any():
        plots.unavailable(ax, "No values here: these points failed, or were not measured.")
    if lines != NONE:
        listed = ax.lines[:: -(-len(names) // MAX_LEGEND)]
        texts = [_short(str(line.get_label())) for line in listed]
        ax.legend(listed, texts, loc="upper left", bbox_to_anchor=(1, 1), title=_short(_titled(values[lines])))
    phrases = ", ".join(_short(phrase).replace(" ", "\N{NO-BREAK SPACE}") for phrase in where)
    ax.set_title(textwrap.fill(phrases, 60, break_on_hyphens=False))
    ax.set(xlabel="" if x == NONE else plots.plain(_titled(values[x])), ylabel=plots.plain(_titled(values)))


def _empty_lines(values: xr.DataArray, lines: str) -> str:
    """A sentence that names the lines without a finite value, which the legend lists but the figure lacks."""
    if lines == NONE:
        return ""
    drawn = np.isfinite(values.transpose(lines, ...).values).reshape(values.sizes[lines], -1).any(axis=1)
    names = [name for name, has_values in zip(_labels(values[lines]), drawn, strict=True) if not has_values]
    names = [plots.label(name) if lines == "estimator" else f"{lines} = {name}" for name in names]
    return f"No finite value here for: {'; '.join(names)}." if names else ""


def _labels(coordinate: xr.DataArray) -> list[str]:
    """A text for each value, no two alike."""
    texts = [f"{value:g}" if isinstance(value, float) else str(value) for value in coordinate.values.tolist()]
    distinct = len({*texts, MEAN}) > len(texts)
    return texts if distinct else [f"{text} [{index}]" for index, text in enumerate(texts)]


def _titled(data: xr.DataArray) -> str:
    units = data.attrs.get("units", "1")
    return str(data.name) if units == "1" else f"{data.name} ({units})"


def _short(text: str, length: int = 44) -> str:
    return plots.plain(text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}")
