"""One look for all figures, one colour and marker for each estimator, and the kinds of plot that recur."""

import textwrap
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from ...algorithms.estimators import INFO
from ...algorithms.transform import Stft
from ...lab.measures import METRICS, pesq_available

STYLE = Path(__file__).with_name("revcomp.mplstyle")
COLUMN_WIDTH_IN = 3.5
TUNED = "+tuned"  # ends the name of an estimator whose smoothing and scale have been tuned
# The panels of Braun's Fig. 10.
GAINS = {name: METRICS[name].heading for name in ("delta_cd_lpc", "delta_pesq", "delta_srmr_norm")}

# Paul Tol's and Okabe and Ito's colours, a hue for each family. No two entries share a marker, so grey prints work.
_LOOKS = {
    "blocking_ls": ("#332288", "o"),
    "blocking_ml_root": ("#0072B2", "s"),
    "blocking_ml_newton": ("#56B4E9", "D"),
    "lcmv": ("#44AA99", "p"),
    "ml_newton": ("#117733", "^"),
    "em_estimated": ("#999933", ">"),
    "em_diffuse": ("#E69F00", "<"),
    "psd_ls": ("#D55E00", "v"),
    "cdr": ("#CC6677", "h"),
    "lrsv": ("#AA4499", "P"),
    "ctf": ("#661100", "X"),
    "evd": ("#777777", "d"),
    "combined": ("#000000", "*"),
    "no estimator": ("#555555", "x"),
    "oracle": ("#555555", "+"),
    "oracle_coherence": ("#000000", "x"),
}
_LABELS = {"oracle": "Oracle PSD, diffuse coh.", "oracle_coherence": "Oracle PSD, oracle coh."}
_OWN_COLOURS = ("#EE3377", "#0077BB", "#009988", "#EE7733")


def use_style() -> None:
    """Make the compendium's style matplotlib's default; for a notebook's own process."""
    plt.style.use(STYLE)


def label(name: str) -> str:
    """What readers see for an estimator: Table I's wording, or a user's name as it is."""
    if name.endswith(TUNED):
        return f"tuned {label(name.removesuffix(TUNED))}"
    return INFO[name].label if name in INFO else _LABELS.get(name, name)


def plain(text: str) -> str:
    """A user's text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def look(name: str) -> dict[str, Any]:
    """Keywords for `plot`: the estimator's colour and marker. A user's gets an open star that follows from its name."""
    if name.endswith(TUNED):  # as the estimator itself, with the other filling
        untuned = look(name.removesuffix(TUNED))
        return untuned | {"mfc": untuned["color"] if "mfc" in untuned else "white"}
    if name in _LOOKS:
        colour, marker = _LOOKS[name]
        return {
            "color": colour,
            "marker": marker,
            "markersize": {"*": 9, "P": 6, "X": 6, "+": 8, "x": 6}.get(marker, 5),
        }
    key = zlib.crc32(name.encode())
    return {"color": _OWN_COLOURS[key % 4], "marker": (4 + key // 4 % 5, 1, 0), "markersize": 9, "mfc": "white"}


def legend(fig: Figure, names: Sequence[str], *, extra: Sequence[Line2D] = (), **options: Any) -> None:
    """One legend of these estimators for the whole figure, by default on its right."""
    handles = [Line2D([], [], ls="", label=plain(label(name)), **look(name)) for name in names] + list(extra)
    options = {"loc": "outside right upper", "handletextpad": 0.2, **options}
    fig.legend(handles, [str(handle.get_label()) for handle in handles], **options)


def _names(data: xr.DataArray | xr.Dataset) -> list[str]:
    return [str(name) for name in data.estimator.values]


def _ticks(values: np.ndarray) -> list[str]:
    return [plain(value) if isinstance(value, str) else f"{value:g}".replace("-", "−") for value in values.tolist()]


def trend(errors_db: xr.DataArray, along: str, unit: str = " dB") -> str:
    """For a caption: the median of `errors_db` (estimator, along) at both ends of the axis."""
    ends = errors_db.sortby(along).median("estimator").dropna(along)
    if not ends.size:
        return ""
    places = dict.fromkeys(f"{float(end):+.1f} dB at {float(end[along]):g}{unit}" for end in ends[[0, -1]])
    return f"The median of these estimators is {' and '.join(places)}.".replace("-", "−")


def error_whiskers(ax: Axes, errors: xr.Dataset, along: str, xlabel: str = "") -> Axes:
    """The paper's error plot: a marker at `mean_db`, whiskers of `lower_db` and `upper_db`, over (estimator, along).

    The estimators stand side by side within a band for each value of `along`, so that none hides another.
    """
    names, count = _names(errors), errors.sizes[along]
    for band in range(1, count, 2):
        ax.axvspan(band - 0.5, band + 0.5, color="0.955", lw=0, zorder=0)
    ax.axhline(0, color="0.35", lw=0.8)
    for rank, name in enumerate(names):
        row = errors.sel(estimator=name)
        x = np.arange(count) + 0.84 * ((rank + 0.5) / len(names) - 0.5)
        ax.errorbar(x, row.mean_db, [row.lower_db, row.upper_db], ls="", elinewidth=0.8, **look(name))
    ticks = _ticks(errors[along].values)
    ax.set_xticks(range(count), ticks)
    if count * max(map(len, "\n".join(ticks).splitlines())) > 100:  # long names, such as those of a user's files
        plt.setp(ax.get_xticklabels(), rotation=20, ha="right", rotation_mode="anchor", size="small")
    uneven = errors[along].dtype.kind in "iuf" and len(set(np.diff(errors[along]).round(9))) > 1
    ax.set(xlim=(-0.5, count - 0.5), xlabel=xlabel + ", in uneven steps" * uneven, ylabel="log error (dB)")
    ax.grid(False, axis="x")
    return ax


def curves(ax: Axes, values: xr.DataArray, along: str, **options: Any) -> Axes:
    """A line for each estimator through `values` (estimator, along)."""
    for name in _names(values):
        ax.plot(values[along], values.sel(estimator=name), **{"lw": 1, **look(name), **options})
    return ax


def points(ax: Axes, x: xr.DataArray, y: xr.DataArray, **options: Any) -> Axes:
    """A marker for each estimator at (x, y), both over (estimator,)."""
    for name in _names(x):
        style = look(name)
        style["markersize"] *= 1.4
        ax.plot(x.sel(estimator=name), y.sel(estimator=name), ls="", **{**style, **options})
    return ax


def rows(ax: Axes, values: xr.DataArray, margin: xr.DataArray | None = None, shift: float = 0, **options: Any) -> Axes:
    """A labelled row for each estimator, with a marker at `values` (estimator,) and a bar of ± `margin`.

    A `margin` over (side, estimator) gives the bar's two lengths, below and above.
    """
    names = _names(values)
    for row, name in enumerate(names):
        bar = None if margin is None else margin.sel(estimator=[name]).values
        ax.errorbar(float(values.sel(estimator=name)), row + shift, xerr=bar, elinewidth=1, **{**look(name), **options})
    ax.set_yticks(range(len(names)), [plain(label(name)) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def gain_rows(ax: Axes, gains: xr.DataArray, margin: xr.DataArray, shift: float = 0, **options: Any) -> Axes:
    """`rows` for one of the GAINS. A panel that is empty for want of the PESQ package says so."""
    rows(ax, gains, margin, shift, **options).set_xlabel(GAINS[str(gains.name)])
    ax.locator_params(axis="x", nbins=4)
    if gains.name == "delta_pesq" and gains.isnull().all() and not pesq_available():
        unavailable(ax, "not measured: PESQ needs\nthe extra “pesq”")
    return ax


def changes(ax: Axes, first: pd.Series, shifts: pd.DataFrame, limit: float, formats: tuple[str, str]) -> Axes:
    """A table with a row for each estimator: a plain column `first`, then `shifts`, coloured up to ± `limit`."""
    cells = pd.concat([first, shifts], axis=1)
    ax.imshow(np.insert(shifts.values, 0, np.nan, axis=1), cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    for (row, column), value in np.ndenumerate(cells):
        if np.isfinite(value):
            colour = "white" if column and abs(value) > 0.6 * limit else "black"
            text = format(value, formats[column > 0]).replace("-", "−")
            ax.text(column, row, text, ha="center", va="center", color=colour)
    titles = [
        textwrap.fill(name.replace(" ms", "\N{NO-BREAK SPACE}ms"), 10, break_long_words=False) for name in cells.columns
    ]
    ax.set_xticks(range(len(titles)), titles, size="small")
    ax.set_yticks(range(len(cells)), [plain(label(name)) for name in cells.index])
    ax.axvline(0.5, color="black", lw=0.8)
    ax.grid(False)
    return ax


def unavailable(ax: Axes, reason: str) -> None:
    """Say in an empty panel why it is empty."""
    ax.text(0.5, 0.5, reason, transform=ax.transAxes, ha="center", va="center", color="0.35")
    ax.set_xticks([])


def time_frequency(ax: Axes, level_db: Any, duration_s: float, top_hz: float, **options: Any) -> AxesImage:
    """An image of levels (freq, frame) over seconds and kilohertz."""
    image = ax.imshow(level_db, origin="lower", aspect="auto", extent=(0, duration_s, 0, top_hz / 1000), **options)
    ax.grid(False)
    return image


def spectrograms(fig: FigureBase, powers: Mapping[str, Any], config: Stft) -> None:
    """A titled panel for each of `powers` (freq, frame), on one scale that ends at the strongest bin."""
    axes = fig.subplots(1, len(powers), sharey=True)
    top = max(power.max() for power in powers.values())
    for ax, (title, power) in zip(axes, powers.items(), strict=True):
        level_db, duration_s = 10 * np.log10(power / top + 1e-12), power.shape[1] * config.hop_s
        image = time_frequency(ax, level_db, duration_s, config.rate / 2, vmin=-65, vmax=0)
        ax.set(title=title, xlabel="time (s)")
    axes[0].set_ylabel("frequency (kHz)")
    fig.colorbar(image, ax=axes, label="level (dB)", pad=0.01)
