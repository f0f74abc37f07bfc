"""The folder that `revcomp bench rank` writes: a page, the dataset, tables and figures."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import matplotlib.style
import xarray as xr

from ...compendium import results as datasets
from ...compendium.display import media, plots, tables
from ...compendium.display.pages import TEMPLATES
from ...lab.files import atomic_path
from . import analysis
from . import tables as shown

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
    preview = f" {tables.PREVIEW}" * (results.profile == "quick")
    parts = {
        "systems": shown.systems_table(results),
        "all_metrics": shown.systems_table(results, headline=False),
        "microphones": shown.microphones_table(results),
        "differences": shown.differences_table(results, baseline),
        "ranks": shown.ranks_table(results),
        "disagreements": shown.Table(analysis.disagreements(analysis.mixed(results)), "", {}),
        **{f"by_{by}": shown.split_table(results, by) for by in ("noise", "distance", "room")},
        **({} if results.reference.all() else {"real": shown.real_table(results)}),
    }
    for name, table in parts.items():
        caption = " ".join(filter(None, [table.caption, table.key, f"Data: {title}.{preview}"]))
        latex = tables.to_latex(*table.text, caption, label=f"tab:{name}", bold=table.bold)
        _write(folder / "tables" / f"{name}.tex", f"{_compact(latex)}\n")
        _write(folder / "tables" / f"{name}.csv", tables.to_csv(tables.flatten(table.frame), results.profile))
    _write(folder / "tables" / "systems.csv", _plain_numbers(results))
    _write(folder / "tables" / "document.tex", DOCUMENT)
    with matplotlib.style.context(plots.STYLE):
        figures = {"differences": shown.differences_figure(results, baseline), "splits": shown.splits_figure(results)}
        for name, figure in figures.items():
            png, pdf = media.render(figure, title + ": a preview" * bool(preview), exact_width=False, stamp_pdf=True)
            _write(folder / "figures" / f"{name}.png", png)
            _write(folder / "figures" / f"{name}.pdf", pdf)
    page = TEMPLATES.get_template("ranking.html").render(
        title=title,
        preview=preview,
        baseline=baseline,
        tables={name: table._repr_html_() for name, table in parts.items()},
        trained=shown.TRAINED * ("GTCRN" in results.system),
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


def _plain_numbers(results: xr.Dataset) -> str:
    """For programs: the metrics go by their names."""
    results = shown.in_order(results)
    frame = analysis.means(analysis.mixed(results))
    frame = frame.reindex(columns=dict.fromkeys(["pesq", "stoi", *frame.columns]))
    frame = frame.assign(group=results.group.values, faults=(results.fault != "").sum("item").values)
    return tables.to_csv(frame.reset_index(), results.profile)


def _compact(latex: str) -> str:
    """In small type, with each metric's heading on two lines, so that the table fits a page."""
    latex = re.sub(r"(?<=& )([A-Za-z]+) ([^&\n]*?arrow\$)", r"\\shortstack[r]{\1\\\\\2}", latex)
    return latex.replace("\\begin{tabular}", "\\smallskip\\footnotesize\\setlength{\\tabcolsep}{3pt}\n\\begin{tabular}")


def _write(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
