"""A sweep's report: each point against the first, estimator by estimator, in `sweep.html` and the folder `sweep`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import xarray as xr

from ..algorithms.estimators import ESTIMATORS
from ..compendium.batch import records
from ..compendium.display import media, plots
from ..compendium.display.pages import TEMPLATES
from ..lab.methods import ORACLES
from . import tables
from .comparison import Comparison, by_item, measured
from .report import Report

COMPARED = (
    "rms_db",
    "ir_db",
    "sdi",
    "delta_pesq",
    "delta_stoi",
    "by_ddr_rms_db",
    "by_rsnr_rms_db",
    "sd_db",
    "pesq",
    "stoi",
)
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
    context = {"title": title, "count": len(outcomes), "failed": failed, "notes": notes, "preview": profile == "quick"}
    if scores is None:
        page = TEMPLATES.get_template("sweep.html").render(comparison=None, **context)
    else:
        report = Report(folder, profile, media.stamp_for(profile), "sweep", "sweep", label="tab:sweep-")
        names = [name for dataset in done.values() if "estimator" in dataset.dims for name in dataset.estimator.values]
        page = _page(report, scores, {str(name) for name in names} - {*ESTIMATORS, *ORACLES}, context)
    records.write_text(folder / "sweep.html", page)
    if not (index := folder / "index.html").exists() or records.is_sweeps(index):
        records.write_text(index, page)


def paired_scores(datasets: Mapping[str, xr.Dataset]) -> tuple[xr.Dataset | None, list[str]]:
    """The metrics over (point, method, item), or None if there is nothing to compare, and how they were found."""
    notes: dict[str, None] = {}
    parts = [_metrics(dataset, notes) for dataset in datasets.values()]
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
        joined = by_item(joined)
    elif "item" not in joined.dims:
        lone = [dim for dim in ITEMS if dim in joined.dims]
        joined = (
            joined.drop_vars(lone, errors="ignore").rename_dims({lone[0]: "item"})
            if lone
            else joined.expand_dims("item")
        )
    return (joined if measured(joined) else None), list(notes)


def _metrics(dataset: xr.Dataset, notes: dict[str, None]) -> xr.Dataset:
    """One point's metrics over `method` and its ITEMS. Axes of numbers are averaged; of names, one is taken."""
    if "item" in dataset.dims and "reference" in dataset:  # the benchmark's real recording has no such scores
        dataset = dataset.isel(item=dataset["reference"].values)
    found = dataset[[name for name in COMPARED if name in dataset.data_vars]]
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


def _page(report: Report, scores: xr.Dataset, own: set[str], context: Mapping[str, object]) -> str:
    """Each method at each point is one row. Those of the user's estimators or, without any, all rows are tested."""
    points, methods = list(map(str, scores.point.values)), list(map(str, scores.method.values))
    first, shown = points[0], points[: MAX_SHOWN + 1]
    rows = {(method, point): f"{plots.label(method)} at {point}" for method in methods for point in points}
    scores = scores.rename(method="name").stack(method=["name", "point"], create_index=False)
    scores = scores.drop_vars(["name", "point"]).assign_coords({"method": list(rows.values())})
    tested = [method for method in methods if method in own] or methods
    family = {rows[method, point]: rows[method, first] for method in tested for point in points[1:]}
    marked = [row for (method, _), row in rows.items() if method in own]
    comparison = Comparison(scores, measured(scores), family, f"the same method at {first}", marked, noun="row")

    order = dict.fromkeys([*tested, *methods])
    blocks = {method: comparison.part([rows[method, point] for point in shown]) for method in order}
    means = tables.means_table(blocks, "Means of each method at each point.")
    everything = comparison.means.set_axis([metric.heading for metric in comparison.metrics], axis=1)
    return report.page(
        "sweep.html",
        comparison,
        {"means": replace(means, data=everything.rename_axis("method and point"))},
        {point: {plots.label(method): rows[method, point] for method in tested} for point in shown[1:]},
        summary=comparison.summary(),
        hidden=len(points) - len(shown),
        **context,
    )
