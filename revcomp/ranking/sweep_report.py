"""A sweep's report: each point against the first, estimator by estimator, in `sweep.html` and the folder `sweep`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib.style
import xarray as xr

from ..compendium.batch import records
from ..compendium.display import media, plots
from ..compendium.display.pages import TEMPLATES
from ..compendium.display.tables import Table
from ..lab.files import atomic_path
from . import comparison

METHODS = ("estimator", "signal", "sound", "system")  # what the notebooks call the things that they compare
ITEMS = ("condition", "trial", "item")
MAX_SHOWN = 10  # points besides the first; the CSV files hold all
FILES = ("means.csv", "means.tex", "differences.csv", "differences.tex", "differences.png", "differences.pdf")


def write_report(folder: Path, title: str, outcomes: Mapping[str, xr.Dataset | str]) -> None:
    """`outcomes` has each point's dataset or error. The page is `index.html` too, unless that is another's."""
    done = {point: each for point, each in outcomes.items() if not isinstance(each, str)}
    failed = {point: each for point, each in outcomes.items() if isinstance(each, str)}
    profile = "quick" if any(dataset.attrs["profile"] == "quick" for dataset in done.values()) else "paper"
    for name in FILES:
        (folder / "sweep" / name).unlink(missing_ok=True)
    scores, notes = paired_scores(done)
    parts = {} if scores is None else _compare(scores, folder / "sweep", profile)
    page = TEMPLATES.get_template("sweep.html").render(
        title=title, count=len(outcomes), failed=failed, notes=notes, parts=parts, preview=profile == "quick"
    )
    records.write_text(folder / "sweep.html", page)
    if not (index := folder / "index.html").exists() or records.is_sweeps(index):
        records.write_text(index, page)


def paired_scores(datasets: Mapping[str, xr.Dataset]) -> tuple[xr.Dataset | None, list[str]]:
    """The measures over (point, method, item), or None if there is nothing to compare, and how they were found."""
    notes: dict[str, None] = {}
    parts = [_measures(dataset, notes) for dataset in datasets.values()]
    if len(parts) < 2 or not all(part.data_vars for part in parts):
        return None, []
    for dim, word in {"condition": "conditions", "trial": "speakers or trials", "item": "items"}.items():
        if all(dim in part.dims for part in parts):
            labels = [set(part[dim].values.tolist()) for part in parts]
            if not (shared := set.intersection(*labels)):
                parts = [part.mean(dim, skipna=False) for part in parts]
                notes[f"The points share no {word}, so each is averaged over its own, which are taken as given."] = None
            elif shared != set.union(*labels):
                parts = [part.isel({dim: part[dim].isin(list(shared))}) for part in parts]
                notes[f"Only the {word} that all points share are compared: {len(shared)}."] = None
    methods = list(dict.fromkeys(name for part in parts for name in part.method.values))
    joined = xr.concat(parts, "point", data_vars="all", coords="minimal", compat="override", join="outer")
    joined = joined.assign_coords(point=list(datasets)).sel({"method": methods})
    if {"condition", "trial"} <= set(joined.dims):
        joined = comparison.by_item(joined)
    elif "item" not in joined.dims:
        lone = [dim for dim in ITEMS if dim in joined.dims]
        joined = (
            joined.drop_vars(lone, errors="ignore").rename_dims({lone[0]: "item"})
            if lone
            else joined.expand_dims("item")
        )
    return (joined if comparison.taken(joined) else None), list(notes)


def _measures(dataset: xr.Dataset, notes: dict[str, None]) -> xr.Dataset:
    """One point's measures over `method` and its ITEMS. Axes of numbers are averaged; of names, one is taken."""
    if "item" in dataset.dims and "reference" in dataset:  # the benchmark's real recording has no such scores
        dataset = dataset.isel(item=dataset["reference"].values)
    found = dataset[[name for name in comparison.MEASURES if name in dataset.data_vars]]
    method = next((dim for dim in METHODS if dim in found.dims), None)
    for dim in [str(dim) for dim in found.dims if dim not in (method, *ITEMS)]:
        if found[dim].dtype.kind in "iuf":
            if found.sizes[dim] > 1:
                notes[f"Scores are averaged over {dim}."] = None
            found = found.mean(dim, skipna=False)
        else:
            value = "common" if "common" in found[dim].values else found[dim].values[0]
            found = found.sel({dim: value}, drop=True)
            notes[f"Scores are those of the {dim} “{value}”."] = None
    found = found.rename({method: "method"}) if method else found.expand_dims(method=["result"])
    return found.drop_vars([name for name in found.coords if name not in ("method", "room", "speaker", *ITEMS)])


def _compare(scores: xr.Dataset, folder: Path, profile: str) -> dict[str, Any]:
    """Write the tables and the figure, and return what the page shows."""
    points, methods = list(scores.point.values), [plots.label(str(name)) for name in scores.method.values]
    first, shown = points[0], points[: MAX_SHOWN + 1]
    rows = {(method, point): f"{method} at {point}" for method in methods for point in points}
    scores = scores.stack(row=["method", "point"], create_index=False).drop_vars(["method", "point"])
    scores = scores.assign_coords(row=list(rows.values()))
    visible = [row for (_, point), row in rows.items() if point in shown]
    found = comparison.differences(scores, {row: rows[m, first] for (m, point), row in rows.items() if point != first})
    part = found[found.index.isin(visible, level="row")]

    frame = comparison.means(scores).rename_axis("method and point")
    blocks = (scores.sel(row=[rows[method, point] for point in shown]) for method in methods)
    bold = [cell for block in blocks for cell in comparison.bold_cells(block, visible)]
    means = Table(
        frame.loc[visible], "Means; each method's points are compared.", comparison.FORMATS, bold, comparison.BOLD_KEY
    )
    gaps, all_gaps = (
        comparison.differences_table(each, "row", f"the same method at {first}") for each in (part, found)
    )
    for name, table, whole in (("means", means, frame), ("differences", gaps, all_gaps.frame)):
        table.save(folder, name, profile, label=f"tab:sweep-{name}", data=whole, compact=True)

    series = {point: {method: rows[method, point] for method in methods} for point in shown[1:]}
    with matplotlib.style.context(plots.STYLE):
        stamp = media.stamp_for(profile)
        pictures = media.render(
            comparison.differences_figure(found, series, first), stamp, exact_width=False, stamp_pdf=True
        )
    for suffix, content in zip(("png", "pdf"), pictures, strict=True):
        with atomic_path(folder / f"differences.{suffix}") as temporary:
            temporary.write_bytes(content)
    sentences = {measure: list(said) for measure, said in part.sentence.groupby(level="measure", sort=False)}
    return {
        "baseline": first,
        "hidden": len(points) - len(shown),
        "means": means,
        "differences": gaps,
        "sentences": sentences,
    }
