"""The tables of a comparison: means, differences, and sentences for a paper."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ..compendium.display.tables import Table
from ..lab import statistics
from ..lab.measures import Metric
from .comparison import NOT_TESTED, Comparison


def heading(metric: Metric) -> str:
    """As in "CD (dB) ↓"."""
    return f"{metric.heading} {metric.arrow}".strip()


def means_table(
    blocks: Comparison | Mapping[str, Comparison],
    caption: str,
    *,
    by: str = "",
    metrics: Sequence[Metric] | None = None,
) -> Table:
    """A row for each method, with the user's marked. Bold is the best mean, in each block if there are several.

    `blocks` are parts of one comparison; `by` heads a column of their names. `metrics` default to the headline ones.
    """
    blocks = {"": blocks} if isinstance(blocks, Comparison) else blocks
    metrics = metrics or next(iter(blocks.values())).headline
    start, starts = 0, []
    bold: list[tuple[int, str]] = []
    marked: list[int] = []
    for block in blocks.values():
        rows = {name: start + row for row, name in enumerate(block.methods)}
        bold += [(rows[name], heading(metric)) for metric in metrics for name in block.best(metric)]
        marked += [row for name, row in rows.items() if name in block.own]
        starts.append(start)
        start += len(rows)
    means = pd.concat({name: block.means for name, block in blocks.items()}, names=[by])
    means = (means if by else means.droplevel(0))[[metric.name for metric in metrics]]
    key = "Bold marks the best mean" + (" in each block" if len(blocks) > 1 else "")
    controlled = any(name in block.controls for block in blocks.values() for name in block.methods)
    key += ", controls apart." if controlled else "."
    if means.isna().any(axis=None):
        key += " A dash means that a score is missing."
    return Table(
        means.set_axis([heading(metric) for metric in metrics], axis=1),
        caption,
        {heading(metric): f".{metric.digits}f" for metric in metrics},
        bold,
        key,
        marked=marked,
        rules=starts[1:],
        data=means.set_axis([metric.heading for metric in metrics], axis=1),
    )


def differences_table(comparison: Comparison, methods: Sequence[str] | None = None) -> Table:
    """The family of comparisons or, for a short page, the rows of some `methods`. Its CSV file always has all."""
    found = comparison.differences.rename({metric.name: metric.heading for metric in comparison.metrics}, level=0)
    shown = found if methods is None else found[found.index.isin(methods, level=1)]
    rows = [
        (*((None,) * 4 if row.result == NOT_TESTED else statistics.printed(row)), row.result)
        for _, row in shown.iterrows()
    ]
    columns = {"difference": "difference", "low_holm": "low", "high_holm": "high", "p": "p", "p_holm": "p, Holm"}
    return Table(
        pd.DataFrame(rows, shown.index, ["difference", "low", "high", "p, Holm", "result"]),
        f"Mean differences from {comparison.baseline}, with 95 % intervals from low to high. {comparison.test}",
        data=found[[*columns, "result"]].rename(columns=columns),
    )


def sentences(comparison: Comparison, methods: Sequence[str]) -> list[str]:
    """For each of these methods of the family, a sentence on each headline metric."""
    said = comparison.differences.sentence
    return [said[metric.name, name] for name in methods if name in comparison.family for metric in comparison.headline]
