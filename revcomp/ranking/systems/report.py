"""The folder that `revcomp bench rank` writes: a page, the dataset, tables and figures."""

import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import matplotlib.style
import pandas as pd
import xarray as xr

from ...compendium import results as datasets
from ...compendium.display import plots
from ...compendium.display.tables import PREVIEW
from ...lab.files import atomic_path
from ..comparison import Comparison, enumerated
from ..report import Report
from . import analysis, figures, tables
from .benchmark import Benchmark
from .players import write_players

DOCUMENT = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{booktabs}
\pagestyle{empty}
\begin{document}
\input{systems}
\end{document}
"""


def check_folder(folder: Path) -> None:
    """Refuse, before any work, a folder whose index.html is not a ranking's."""
    if folder.is_file() or ((folder / "index.html").exists() and not (folder / "data" / "systems.nc").exists()):
        raise ValueError(f"{folder}: holds something else than a ranking; name another folder with --out")
    with atomic_path(folder / "data" / ".writable"):
        pass
    (folder / "data" / ".writable").unlink()


def write_report(results: xr.Dataset, comparison: Comparison, benchmark: Benchmark, folder: Path) -> None:
    """`comparison` is that of the items of `results` that have a reference."""
    datasets.save(results, folder / "data" / "systems.nc")
    title = benchmark.testset.title
    preview = PREVIEW if results.profile == "quick" else ""
    report = Report(folder, results.profile, f"{title}: a preview" if preview else title, note=f"Data: {title}.")
    parts = {
        "systems": replace(tables.systems_table(comparison), data=_plain_numbers(results, comparison)),
        "microphones": tables.microphones_table(comparison),
        "all_metrics": tables.pooled_table(comparison),
        "ranks": tables.ranks_table(comparison),
        **{f"by_{by}": tables.split_table(comparison, by) for by in ("noise", "distance", "room")},
        **({} if results.reference.all() else {"real": tables.real_table(results)}),
    }
    report.write("tables/document.tex", DOCUMENT)
    with matplotlib.style.context(plots.STYLE):
        report.figure("splits", figures.splits_figure(comparison))
    page = report.page(
        "ranking.html",
        comparison,
        parts,
        title=title,
        summary=summary(comparison),
        preview=preview,
        players=write_players(benchmark, comparison, folder),
        trained=tables.TRAINED if "GTCRN" in results.system else "",
        faults=analysis.faults(results),
        remarks=analysis.omissions(results) + analysis.corrections(results),
    )
    report.write("index.html", page)


def summary(comparison: Comparison) -> str:
    """A few sentences on each of the user's systems or, without any, on `enhance`: its test, and its ranks."""
    first, blocks, sentences = comparison.headline[0], analysis.by_microphones(comparison), []
    ranks = {count: block.ranks(first).dropna() for count, block in blocks.items()}
    for name in comparison.own or ["enhance"]:
        if name in comparison.family:
            sentences.append(comparison.summary([name]))
        places = [
            f"{each[name]:.0f} of {len(each)} with {analysis.microphones(count)}"
            for count, each in ranks.items()
            if name in each
        ]
        if places:
            sentences.append(f"In {first.label}, {name} ranks {enumerated(places)}.")
    return " ".join(sentences) or comparison.summary()


def compile_table(folder: Path) -> str:
    """Make tables/systems.pdf. Returns why that was not possible, or ""."""
    target = folder / "tables" / "systems.pdf"
    target.unlink(missing_ok=True)
    if not shutil.which("pdflatex"):
        return "pdflatex is not installed"
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("document.tex", "systems.tex"):
            shutil.copy(target.with_name(name), scratch)
        command = ["pdflatex", "-interaction=batchmode", "-no-shell-escape", "document.tex"]
        if subprocess.run(command, cwd=scratch, capture_output=True).returncode:
            return "pdflatex failed on tables/document.tex"
        with atomic_path(target) as temporary:
            shutil.copyfile(Path(scratch, "document.pdf"), temporary)
    return ""


def _plain_numbers(results: xr.Dataset, comparison: Comparison) -> pd.DataFrame:
    """For programs: a row for each system with its means over all items, under the metrics' names."""
    frame = comparison.means.reindex(columns=dict.fromkeys(["pesq", "stoi", *comparison.means.columns]))
    return frame.assign(group=results.group.to_series(), faults=(results.fault != "").sum("item").to_series())
