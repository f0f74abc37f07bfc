"""Tables as HTML, LaTeX and CSV, in each of which a user's text stays text."""

import html
import math
import re
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.formats.style import Styler

from ...lab.files import atomic_path
from . import latex

PREVIEW = "Preview from the quick profile: not for publication."
MARKS = {
    "reproduced": "✓",
    "partly reproduced": "◐",
    "not reproduced": "✗",
    "too close to call": "≈",
    "not testable": "–",
    "inconclusive": "?",
}

Rows = Sequence[Sequence[str]]
Cells = Collection[tuple[int, str]]  # each as the number of its row and the heading of its column


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table of results, which can be shown in a notebook and saved as CSV and LaTeX.

    Attributes
    ----------
    formats : a float format such as ".1f", or one for each column
    bold : cells, each as the number of its row and the heading of its column
    key : a sentence that says what bold means; it follows the caption
    marked : the rows of the user's own methods
    rules : the rows that begin a block
    data : the content of the CSV file, if that is not what the table shows
    summary : what the table shows of the user's own method; a report opens with it
    """

    frame: pd.DataFrame
    caption: str = ""
    formats: str | Mapping[str, str] | None = None
    bold: Cells = ()
    key: str = ""
    marked: Collection[int] = ()
    rules: Collection[int] = ()
    data: pd.DataFrame | None = None
    summary: str = ""

    @property
    def text(self) -> tuple[list[str], list[list[str]]]:
        """The headings and the rows."""
        frame = flatten(self.frame)
        return list(frame.columns), as_text(frame, self.formats)

    def full_caption(self, profile: str = "", note: str = "") -> str:
        """The caption, the key and a note. The results of the `quick` profile are marked as a preview."""
        return " ".join(filter(None, [self.caption, self.key, note, PREVIEW if profile == "quick" else ""]))

    def save(self, folder: Path, name: str, profile: str, *, note: str = "", label: str | None = None) -> None:
        """Write NAME.csv and NAME.tex, both marked with the profile.

        `note` is a further sentence for the caption, and `label` is LaTeX's key, by default `tab:NAME`.
        """
        caption, label = self.full_caption(profile, note), label or f"tab:{name}"
        tex = to_latex(*self.text, caption, label=label, bold=self.bold, marked=self.marked, rules=self.rules)
        csv = to_csv(flatten(self.frame if self.data is None else self.data), profile)
        for suffix, content in (("csv", csv), ("tex", f"{tex}\n")):
            with atomic_path(folder / f"{name}.{suffix}") as temporary:
                temporary.write_bytes(content.encode())

    def _repr_html_(self) -> str:
        return to_html(*self.text, self.full_caption(), bold=self.bold, marked=self.marked, rules=self.rules)

    def __repr__(self) -> str:
        columns, rows = self.text
        return pd.DataFrame(rows, columns=columns).to_string(index=False)


def flatten(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with one row of headings, and with its index as columns unless that only counts the rows."""
    frame = frame.copy()
    frame.columns = pd.Index([" ".join(map(str, c)).strip() if isinstance(c, tuple) else str(c) for c in frame.columns])
    if frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index):
        return frame.reset_index(drop=True)
    return frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)


def as_text(frame: pd.DataFrame, formats: str | Mapping[str, str] | None = None) -> list[list[str]]:
    """The rows of a flat table as text. `formats` is a format such as ".2f" for all floats, or one for each column."""
    specs = [formats.get(column) if isinstance(formats, Mapping) else formats for column in frame.columns]
    return [list(map(cell_text, row, specs)) for row in frame.itertuples(index=False, name=None)]


def cell_text(value: Any, spec: str | None = None) -> str:
    """Floats get two decimals by default, more when small and none when large. A missing value is a dash."""
    value = value.item() if hasattr(value, "item") else value
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format(value, spec or (".0f" if abs(value) >= 100 else ".2g" if 0 < abs(value) < 0.1 else ".2f"))
    return str(value)


def claim_value(claim: Mapping[str, Any]) -> str:
    """A claim's value with its interval and unit, as in `1.20 [0.90, 1.50] dB`."""
    ends = claim.get("interval") or ()
    interval = f"[{', '.join(map(cell_text, ends))}]" if any(end is not None for end in ends) else ""
    unit = "" if claim.get("unit") in (None, "1") else claim["unit"]
    return " ".join(filter(None, [cell_text(claim.get("value")), interval, unit])).replace("-", "−")


def to_html(
    columns: Sequence[str],
    rows: Rows,
    caption: str = "",
    *,
    bold: Cells = (),
    marked: Collection[int] = (),
    rules: Collection[int] = (),
) -> str:
    """A table with its caption. The keywords are as for `Table`."""
    sides = alignment(columns, rows)
    styles = {f"td.row{row}": "border-top: 2px solid #8a94a1" for row in rules}
    for row in marked:
        styles[f".row{row}"] = "background: #e3effa; color: #1c2430"
        styles[f".row{row}.col{name_column(sides)}::after"] = 'content: " ◂ yours"; color: #0b62a4'
    table = _html(_styler(columns, rows, html.escape, bold), sides, styles)
    return plain_html(table + (f"<p><em>{html.escape(caption)}</em></p>" if caption else ""))


def claim_cases(claim: Mapping[str, Any]) -> str:
    """As in `7 of 9 cases`, or nothing for a claim that was not measured."""
    if not claim.get("cases"):
        return ""
    return f"{claim['passed']} of {claim['cases']} {'case' if claim['cases'] == 1 else 'cases'}"


def claim_remarks(claim: Mapping[str, Any]) -> str:
    """A claim's exceptions, the cause of its failure, its controls, and what would change its verdict."""
    remarks = [claim.get("detail"), claim.get("cause")]
    if controls := claim.get("controls"):
        values = (f"{name}, {claim_value({'value': value, 'unit': claim['unit']})}" for name, value in controls.items())
        remarks.append(f"For comparison: {'; '.join(values)}.")
    if claim.get("as_printed") not in (None, claim["verdict"]):
        remarks.append(f"With every equation as printed, it is {claim['as_printed']}.")
    others: dict[str, list[str]] = {}
    for reading, verdict in claim.get("readings", {}).items():
        if verdict != claim["verdict"]:
            others.setdefault(verdict, []).append(reading)
    if others:
        changes = " or ".join(f"{verdict} ({'; '.join(readings)})" for verdict, readings in others.items())
        remarks.append(f"With one choice changed, it is {changes}.")
    elif claim.get("cause") and claim.get("readings"):
        remarks.append("No other interpretation that we tried changes the verdict.")
    return " ".join(filter(None, remarks))


def claims_to_html(claims: Sequence[Mapping[str, Any]], published: Sequence[Mapping[str, Any]] = ()) -> str:
    """Two columns, the verdict first, so that a phone shows all of it. A preview shows its `published` verdict."""
    verdicts = {(claim["paper"], claim["id"]): claim["verdict"] for claim in published}
    verdict = "<b>{mark}&nbsp;{verdict}</b><br><small>{cases}<br>{value}</small>"
    statement = "{statement}<br><small><em>Rule:</em> {rule}<br>{remarks} <code>{id}</code></small>"
    rows = []
    for claim in claims:
        text = {key: str(claim.get(key) or "") for key in ("id", "statement", "rule", "verdict")}
        text |= {"mark": MARKS[claim["verdict"]], "value": claim_value(claim), "cases": claim_cases(claim)}
        if claim["verdict"] == "inconclusive" and (known := verdicts.get((claim.get("paper"), claim["id"]))):
            text |= {"mark": MARKS[known], "verdict": f"{known} (published)", "cases": f"this run: {text['cases']}"}
        text = {key: html.escape(part) for key, part in (text | {"remarks": claim_remarks(claim)}).items()}
        rows.append([verdict.format(**text), statement.format(**text)])
    return plain_html(_html(_styler(["verdict, median [95 % interval]", "claim"], rows, str), "ll"))


def plain_html(content: str) -> str:
    """Keep Jupyter from reading the text between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{content}\n</div>'


def to_latex(
    columns: Sequence[str],
    rows: Rows,
    caption: str = "",
    *,
    label: str = "",
    bold: Cells = (),
    marked: Collection[int] = (),
    rules: Collection[int] = (),
) -> str:
    """A table that fits an article. `label` is its key for `\\ref`; signs that a key cannot hold become hyphens."""
    sides, cells = alignment(columns, rows), {(row, columns.index(heading)) for row, heading in bold}
    layout = latex.Layout(columns, with_marks(rows, sides, marked), sides, cells, rules)
    floats = layout.floats(caption, re.sub(r"[^A-Za-z0-9_:.-]", "-", label))
    return "% Needs \\usepackage{booktabs} and \\usepackage[T1]{fontenc}.\n" + floats


def name_column(sides: str) -> int:
    """The column that names the rows: the first with text."""
    return max(sides.find("l"), 0)


def with_marks(rows: Rows, sides: str, marked: Collection[int]) -> Rows:
    """The rows, with a sign before the name of each that is `marked`."""
    signed = [list(row) for row in rows]
    for row in marked:
        signed[row][name_column(sides)] = f"{latex.MARK} {rows[row][name_column(sides)]}"
    return signed


def to_csv(frame: pd.DataFrame, profile: str | None = None) -> str:
    """Numbers at full precision, and a last column that says which `profile` made them."""
    frame = frame.map(_spreadsheet_text).rename(columns=_spreadsheet_text)
    if profile:
        frame["profile"] = "quick (preview)" if profile == "quick" else profile
    return frame.to_csv(index=False, lineterminator="\n")


def alignment(columns: Sequence[str], rows: Rows) -> str:
    """For each column, "r" if it holds numbers and "l" otherwise."""
    numeric = (
        all(re.match(r"(< )?[-+−]?(\d[^a-zA-Z]*(e[-+]\d+)?|inf)$|–?$", row[i]) for row in rows)
        for i in range(len(columns))
    )
    return "".join("r" if right else "l" for right in numeric)


def _styler(columns: Sequence[str], rows: Rows, escape: Callable[[str], str], bold: Cells = ()) -> Styler:
    """Its columns go by their numbers, since headings may repeat. Equal tables get equal ids."""
    frame = pd.DataFrame(list(rows), columns=range(len(columns)))
    styler = Styler(frame, uuid=f"{zlib.crc32(repr((columns, rows)).encode()):x}", cell_ids=False)
    for row, heading in bold:
        styler.set_properties((row, columns.index(heading)), **{"font-weight": "bold"})
    return styler.hide().format(escape).format_index(lambda column: escape(columns[column]), axis="columns")


def _html(styler: Styler, sides: str, more: Mapping[str, str] | None = None) -> str:
    """`more` maps further CSS selectors to their properties."""
    aligned = {f".col{i}": f"text-align: {'right' if side == 'r' else 'left'}" for i, side in enumerate(sides)}
    styles: Any = [{"selector": selector, "props": props} for selector, props in {**aligned, **(more or {})}.items()]
    return styler.set_table_styles(styles).to_html()


def _spreadsheet_text(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    formula = isinstance(value, str) and re.match(r"[=@\t\r]|[-+](?![\d.]+$)", value)
    return f"'{value}" if formula else value
