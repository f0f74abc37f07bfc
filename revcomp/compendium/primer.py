"""What the primer needs besides its experiments: listings of source, and small curves that are saved, then drawn."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from IPython.display import display
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ..algorithms.estimators import INFO
from .display import plots, tables
from .run import Run

_BOX = "margin: 0; padding: 0.7em; white-space: pre-wrap; background: #fbf9f3; color: #1c2430"
_LONG_DOCSTRING = re.compile(r'    """[^\n"]*\n.*?"""\n', re.DOTALL)  # the notebook's text says the same
_MOST_MARKERS = 12


def show_source(*functions: Callable[..., Any]) -> None:
    """List functions with their syntax coloured. The colours are inline, so the listing needs no style sheet."""
    source = "\n\n".join(_LONG_DOCSTRING.sub("", inspect.getsource(function)) for function in functions)
    formatter = HtmlFormatter(style="friendly", noclasses=True, nobackground=True, prestyles=_BOX)
    markup = tables.plain_html(highlight(source, PythonLexer(), formatter))
    display({"text/plain": source, "text/html": markup}, raw=True)


class Curves:
    """A notebook's dataset, which grows by one experiment at a time.

    It holds `x` and `y` over (curve, point), padded with NaN. Each curve has its `label`, and the names `experiment`
    for y and `along` for x. A variable for each experiment would make the many saves slow.
    """

    def __init__(self, run: Run) -> None:
        self._run, self._dataset = run, xr.Dataset()
        self._experiments: dict[str, list[tuple[Any, ...]]] = {}

    def add(self, experiment: str, along: str, x: ArrayLike, curves: Mapping[str, ArrayLike]) -> None:
        """Save labelled curves over `x`, in place of any earlier ones of that experiment."""
        self._experiments[experiment] = [(experiment, along, label, x, y) for label, y in curves.items()]
        experiments, alongs, labels, xs, ys = map(list, zip(*chain(*self._experiments.values()), strict=True))
        dataset = xr.Dataset(
            {
                "x": (("curve", "point"), _padded(xs), {"units": "the suffix of `along`, or 1"}),
                "y": (("curve", "point"), _padded(ys), {"units": "the suffix of `experiment`, or 1"}),
            },
            {"experiment": ("curve", experiments), "along": ("curve", alongs), "label": ("curve", labels)},
        )
        self._dataset = self._run.save(dataset)

    def __getitem__(self, experiment: str) -> pd.DataFrame:
        """An experiment as read back from the disk, with a column for each curve."""
        part = self._dataset.isel(curve=self._dataset.experiment == experiment).dropna("point", subset=["x"])
        return pd.DataFrame(part.y.values.T, part.x.values[0], part.label.values)


def _padded(rows: Sequence[Any]) -> np.ndarray:
    return np.array(list(zip_longest(*rows, fillvalue=np.nan)), float).T


def draw(
    ax: Axes,
    curves: pd.DataFrame,
    xlabel: str,
    ylabel: str,
    *,
    log: bool = False,
    legend: bool = True,
    bottom: float | None = None,
) -> Axes:
    """A line for each column. "name" or "name, variant" has that estimator's look; further variants are dashed."""
    few, seen = len(curves) <= _MOST_MARKERS, set()
    for column, values in curves.items():
        name, comma, variant = str(column).partition(", ")
        style = plots.look(name) if name in INFO else {"marker": "o" if few else ""}
        if name in seen:
            style |= {"ls": "--", "mfc": "white"}
        seen.add(name)
        ax.plot(values, label=plots.label(name) + comma + variant, **style)
    ax.set(xlabel=xlabel, ylabel=ylabel, xscale="log" if log else "linear")
    ax.set_ylim(bottom=bottom)
    if few:
        ax.set_xticks(curves.index, [f"{x:g}".replace("-", "−") for x in curves.index])
        ax.minorticks_off()
        ax.axhline(0, color="0.35", lw=0.8, zorder=1)
    if legend:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax
