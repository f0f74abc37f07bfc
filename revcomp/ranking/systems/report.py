"""The folder that `revcomp bench rank` writes: a page, the dataset, tables and figures."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import matplotlib.style
import pandas as pd
import xarray as xr

from ...compendium import results as datasets
from ...compendium.display import media, plots
from ...compendium.display.pages import TEMPLATES
from ...compendium.display.tables import PREVIEW, Table
from ...lab.files import atomic_path
from . import analysis, figures, tables

DOCUMENT = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{booktabs}
\usepackage[landscape,margin=2cm]{geometry}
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


def write_report(results: xr.Dataset, baseline: str, title: str, folder: Path) -> None:
    datasets.save(results, folder / "data" / "systems.nc")
    preview = PREVIEW if results.profile == "quick" else ""
    parts = {
        "systems": tables.systems_table(results),
        "all_metrics": tables.systems_table(results, headline=False),
        "microphones": tables.microphones_table(results),
        "differences": tables.differences_table(results, baseline),
        "ranks": tables.ranks_table(results),
        "disagreements": Table(analysis.disagreements(analysis.mixed(results)), "", {}),
        **{f"by_{by}": tables.split_table(results, by) for by in ("noise", "distance", "room")},
        **({} if results.reference.all() else {"real": tables.real_table(results)}),
    }
    for name, table in parts.items():
        data = _plain_numbers(results) if name == "systems" else None
        note = f"Data: {title}."
        table.save(folder / "tables", name, results.profile, note=note, data=data, compact=True, two_line_headings=True)
    _write(folder / "tables" / "document.tex", DOCUMENT)
    stamp = f"{title}: a preview" if preview else title
    with matplotlib.style.context(plots.STYLE):
        drawn = {"differences": figures.differences_figure(results, baseline), "splits": figures.splits_figure(results)}
        for name, figure in drawn.items():
            png, pdf = media.render(figure, stamp, exact_width=False, stamp_pdf=True)
            _write(folder / "figures" / f"{name}.png", png)
            _write(folder / "figures" / f"{name}.pdf", pdf)
    page = TEMPLATES.get_template("ranking.html").render(
        title=title,
        preview=preview,
        baseline=baseline,
        tables={name: table._repr_html_() for name, table in parts.items()},
        trained=tables.TRAINED if "GTCRN" in results.system else "",
        sentences=sentences(results, baseline),
        faults=analysis.faults(results),
        remarks=analysis.omissions(results) + analysis.corrections(results),
    )
    _write(folder / "index.html", page)


def sentences(results: xr.Dataset, baseline: str) -> list[str]:
    """What each headline metric says of the user's systems or, without any, of `enhance`."""
    said = analysis.differences(analysis.mixed(results), baseline).sentence
    names = results.system.values[results.own.values] if results.own.any() else ["enhance"]
    metrics = analysis.metrics_of(results, headline=True)
    return [said[metric, name] for name in names for metric in metrics if (metric, name) in said]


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
        _write(target, Path(scratch, "document.pdf").read_bytes())
    return ""


def _plain_numbers(results: xr.Dataset) -> pd.DataFrame:
    """For programs: the metrics go by their names."""
    results = tables.in_order(results)
    frame = analysis.means(analysis.mixed(results))
    frame = frame.reindex(columns=dict.fromkeys(["pesq", "stoi", *frame.columns]))
    return frame.assign(group=results.group.values, faults=(results.fault != "").sum("item").values)


def _write(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
