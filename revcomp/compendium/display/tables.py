"""Tables as HTML, LaTeX and CSV, in each of which a user's text stays text."""

import html
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

PREVIEW = "Preview from the quick profile: not for publication."

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
    **{character: f"${character}$" for character in "<>|"},
    **{"−": "$-$", "±": r"$\pm$", "×": r"$\times$", "≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$"},
    **{"↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\to$", "–": "--", "°": r"$^\circ$", "∞": r"$\infty$"},
}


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
    return " ".join(filter(None, [cell_text(claim.get("value")), interval, unit]))


def to_html(columns: Sequence[str], rows: Sequence[Sequence[str]], caption: str = "") -> str:
    sides = [{"l": "left", "r": "right"}[side] for side in alignment(columns, rows)]

    def line(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(cells, sides, strict=True)
        return "".join(f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>' for cell, side in pairs)

    body = "\n".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    table = f"<table>\n<thead><tr>{line('th', columns)}</tr></thead>\n<tbody>\n{body}\n</tbody>\n</table>"
    return plain_html(table + (f"\n<p><em>{html.escape(caption)}</em></p>" if caption else ""))


def claims_to_html(claims: Sequence[Mapping[str, Any]]) -> str:
    marks = {"reproduced": "✓", "not reproduced": "✗", "inconclusive": "?"}
    rows = []
    for claim in claims:
        text = {key: html.escape(str(claim.get(key) or "")) for key in ("id", "statement", "rule", "detail", "verdict")}
        cells = [
            text["id"],
            f"{text['statement']}<br><small><em>Rule:</em> {text['rule']}<br>{text['detail']}</small>",
            html.escape(claim_value(claim)),
            f"<b>{marks[claim['verdict']]} {text['verdict']}</b>".replace(" ", "&nbsp;"),
        ]
        rows.append("<tr>" + "".join(f'<td style="text-align:left">{cell}</td>' for cell in cells) + "</tr>")
    head = "".join(f'<th style="text-align:left">{h}</th>' for h in ("", "claim", "value [interval]", "verdict"))
    return plain_html("\n".join([f"<table>\n<thead><tr>{head}</tr></thead>\n<tbody>", *rows, "</tbody>\n</table>"]))


def plain_html(content: str) -> str:
    """Keep Jupyter from reading the text between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{content}\n</div>'


def to_latex(columns: Sequence[str], rows: Sequence[Sequence[str]], caption: str = "") -> str:
    head, *body = (" & ".join(map(_latex, cells)) + r" \\" for cells in (columns, *rows))
    lines = [r"% Needs \usepackage{booktabs}.", r"\begin{table}", r"\centering"]
    lines += [rf"\caption{{{_latex(caption)}}}"] if caption else []
    lines += [rf"\begin{{tabular}}{{{alignment(columns, rows)}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}"])


def to_csv(frame: pd.DataFrame, profile: str) -> str:
    """Numbers at full precision, and a last column that says which profile made them."""
    frame = frame.map(_spreadsheet_text).rename(columns=_spreadsheet_text)
    frame["profile"] = "quick (preview)" if profile == "quick" else profile
    return frame.to_csv(index=False, lineterminator="\n")


def alignment(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """For each column, "r" if it holds numbers and "l" otherwise."""
    numeric = (
        all(re.match(r"[-+−]?(\d[^a-zA-Z]*(e[-+]\d+)?|inf)$|–?$", row[i]) for row in rows) for i in range(len(columns))
    )
    return "".join("r" if right else "l" for right in numeric)


def _latex(text: str) -> str:
    def escape(character: str) -> str:
        greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
        if greek and character in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ":
            letter = greek[2].lower().replace("lamda", "lambda")
            return f"$\\{letter if greek[1] == 'SMALL' else letter.title()}$"
        return _LATEX.get(character, character)

    return "".join(map(escape, re.sub(r"(?<![\w-])-(?=\d)", "−", text)))


def _spreadsheet_text(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    formula = isinstance(value, str) and re.match(r"[=@\t\r]|[-+](?![\d.]+$)", value)
    return f"'{value}" if formula else value
