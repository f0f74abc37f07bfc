"""The page of a comparison, with its tables and figures as files beside it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from ..compendium.display import media, plots
from ..compendium.display.pages import TEMPLATES
from ..compendium.display.tables import Table
from ..lab.files import atomic_path
from . import figures, tables
from .comparison import Comparison


@dataclass(frozen=True)
class Report:
    """Writes into `folder`: tables to its subfolder `table_dir`, and figures to `figure_dir`.

    Attributes
    ----------
    stamp : the small print under each figure
    note : a sentence that follows each caption in LaTeX
    label : what LaTeX's keys begin with
    """

    folder: Path
    profile: str
    stamp: str
    table_dir: str = "tables"
    figure_dir: str = "figures"
    note: str = ""
    label: str = "tab:"

    def page(
        self,
        template: str,
        comparison: Comparison,
        parts: Mapping[str, Table],
        series: Mapping[str, Mapping[str, str]] | None = None,
        **context: Any,
    ) -> str:
        """Save the tables in `parts`, and the differences as a table and a figure. Return the page that shows them.

        `template` extends comparison.html. `series` is as for `differences_figure`, and limits the page to its methods.
        """
        shown = [name for methods in series.values() for name in methods.values()] if series else [*comparison.family]
        parts = {**parts, "differences": tables.differences_table(comparison, shown)}
        for name, table in parts.items():
            table.save(self.folder / self.table_dir, name, self.profile, note=self.note, label=self.label + name)
        with matplotlib.style.context(plots.STYLE):
            self.figure("differences", figures.differences_figure(comparison, series))
        return TEMPLATES.get_template(template).render(
            report=self,
            comparison=comparison,
            tables={name: table._repr_html_() for name, table in parts.items()},
            caption=figures.differences_caption(comparison),
            sentences={name: tables.sentences(comparison, [name]) for name in comparison.family if name in shown},
            **{"players": {}} | context,
        )

    def figure(self, name: str, figure: Figure) -> None:
        """Save a figure as PNG and PDF."""
        draft = self.profile == "quick"
        png, pdf = media.render(figure, self.stamp, exact_width=False, stamp_pdf=True, draft=draft)
        self.write(f"{self.figure_dir}/{name}.png", png)
        self.write(f"{self.figure_dir}/{name}.pdf", pdf)

    def write(self, relative: str, content: str | bytes) -> None:
        with atomic_path(self.folder / relative) as temporary:
            temporary.write_bytes(content.encode() if isinstance(content, str) else content)
