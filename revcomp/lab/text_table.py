"""Splitting a small table of numbers, as people type it or programs save it, into rows and cells."""

import csv
import json
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

MAX_BYTES = 200_000
METRES_PER_UNIT = {
    **dict.fromkeys(["m", "meter", "meters", "metre", "metres"], 1.0),
    **dict.fromkeys(["cm", "centimeter", "centimeters", "centimetre", "centimetres"], 0.01),
    **dict.fromkeys(["mm", "millimeter", "millimeters", "millimetre", "millimetres"], 0.001),
    **dict.fromkeys(["in", "inch", "inches"], 0.0254),
    **dict.fromkeys(["ft", "feet"], 0.3048),
}
UNIT = "|".join(METRES_PER_UNIT)
NUMBER = re.compile(rf"(?P<value>[-+]?(?:(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:e[-+]?\d+)?|nan|inf)) ?(?P<unit>{UNIT})?", re.I)

# A # opens a comment, unless it heads a column of row numbers or is a spreadsheet's error value.
_COMMENT_MARK = r'(?:#(?![,;\t"]|N/A|[A-Z/0]+[!?])|%|//)'
_COMMENT_LINE = re.compile(rf'\s*"?{_COMMENT_MARK}+')
_COMMENT_TAIL = re.compile(rf'\s{_COMMENT_MARK}(?!\d)[^"]*$')
_LATEX = re.compile(r"\\(?:begin|end)\{.*|\\(?:hline|\w+rule)|\\\\|\$")
_LIST = re.compile(r"[\[({]\s*[-+.\d][-+.\de]*+[,;\s]++[-+.\d]|[\d.][,;\s]++[-+.\de]++[;\s]*+[\])}]")
_INDENTED_LIST = re.compile(r"\[(?:\r?\n *+[-+.\de]++,?){2,3}\s*\]")  # JSON with a number on each line
_NAME = re.compile(r'^\s*+([^,;\t|&:="]++[:=]|\d+\))\s+(?=[-+.\d])')  # `Mic 1: `, `left = `, `2) `
_VALUE = rf"\s*[=:]\s*([-+.,\de]*\d(?: ?(?:{UNIT})\b)?)"
_KEYED = re.compile(rf"\bx{_VALUE}[,;\s]+y{_VALUE}(?:[,;\s]+z{_VALUE})?", re.I)  # `x=0.1 y=0`
# A quoted cell or a word, with the unit that may follow it: `x (mm)`, `x / mm`, `x in mm`, `12 mm`.
_WORD = re.compile(rf'"(?:[^"]|"")*"|\S+(?:\s+(?:/\s*|in\s+)?[(\[]?(?:{UNIT})[)\]]?(?!\S))?', re.I)
# Quotation marks and primes that stand for units, as in `0.75"` and `x (")`. CSV doubles the mark in a quoted cell.
UNIT_MARKS = {"in": "\"\"?|''|[″”“]|[′’]{2}", "ft": "['′’]"}


@dataclass(frozen=True)
class Row:
    """A row that is not empty: the number and text of its line, its cells, and whether it is a comment."""

    line: int
    text: str
    cells: list[str]
    comment: bool

    @property
    def is_data(self) -> bool:
        """Whether two numbers stand side by side, as they do not in a title or a header."""
        pairs = pairwise(filter(None, self.cells))
        return not self.comment and any(NUMBER.fullmatch(a) and NUMBER.fullmatch(b) for a, b in pairs)

    def error(self, cause: str) -> ValueError:
        """The error that refuses this row."""
        return ValueError(f"line {self.line}: {self.text[:80]!r} {cause}")


def read_rows(path: Path) -> list[Row]:
    """The rows of a text file, split at the separator that yields the most rows of numbers."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(str(error.strerror).lower()) from error
    if len(content) > MAX_BYTES:
        raise ValueError(f"too large for a table of positions: the limit is {MAX_BYTES // 1000} kB")
    # Numbers and separators are ASCII in every 8-bit encoding, so a name's undecodable letters do no harm.
    text = content.decode(json.detect_encoding(content), errors="replace")
    if "\0" in text or content.startswith(b"PK\3\4"):
        raise ValueError("not a text file; save the table as CSV")
    text = _INDENTED_LIST.sub(lambda row: "".join(row[0].split()) + "\n" * row[0].count("\n"), text)
    text = text.translate({0x2212: "-", 0x2013: "-", 0xA0: " ", 0xFEFF: None})
    for unit, mark in UNIT_MARKS.items():
        text = re.sub(rf"(?<=[(\[])(?:{mark})(?=[)\]])", unit, text)
        text = re.sub(rf"(?<=\d) (?=(?:{mark})(?![^\s,;|&]))", "", text)  # else a mark would open a quoted cell
    lines = text.splitlines()
    if any(len(line) > 10_000 for line in lines):
        raise ValueError("a line has over 10000 characters, so this is not a table of positions")
    # Of equally good separators the first wins: a comma may be a decimal mark, and a space part of a name.
    tables = [_split(lines, separator) for separator in ";\t|&, "]
    return max(tables, key=lambda rows: sum(row.is_data and not _has_joined_numbers(row) for row in rows))


def _split(lines: list[str], separator: str) -> list[Row]:
    rows = []
    for number, line in enumerate(lines, 1):
        comment = _COMMENT_LINE.match(line)
        for text in [line[comment.end() :]] if comment else _unwrap(_COMMENT_TAIL.sub("", line)):
            cells = _cells(text, separator)
            if any(cell.strip(",;|-=:[](){} ") for cell in cells):
                rows.append(Row(number, line.strip(), cells, bool(comment)))
    return rows


def _unwrap(line: str) -> list[str]:
    """The rows in a line, without the markup of LaTeX or the brackets of a list in Python, JSON or MATLAB."""
    line = _LATEX.sub("", line)
    if not _LIST.search(line):
        return [line]
    rows = re.split(r"[\])}]\s*,|[\])}]\s*(?=[\[({])" + ("|;" if re.search(r"[\[\]]", line) else ""), line)
    # What stands before the opening brackets is the row's name.
    parts = [re.split(r"[\[({]", row) for row in rows]
    names = [re.sub(r'[-:=",]', " ", " ".join(part[:-1])).strip() for part in parts]
    numbers = [part[-1].rstrip("])}, \t").strip() for part in parts]
    return [f"{name}: {row}" if name else row for name, row in zip(names, numbers, strict=True)]


def _cells(text: str, separator: str) -> list[str]:
    text = text if separator == ";" else text.rstrip("; ")
    text = _KEYED.sub(lambda keyed: separator.join(f'"{value}"' for value in keyed.groups() if value), text)
    text = _NAME.sub(lambda name: f'"{name[1]}"{separator}', text)
    if separator == " ":
        cells = [re.sub(r'^"(.*)"$', r"\1", word) for word in _WORD.findall(text)]
    else:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return [_plain(cell.strip()) for cell in cells]


def _plain(cell: str) -> str:
    """A cell without enclosing quotes, and with the name of a unit in place of its mark."""
    cell = re.sub(r"""^(["'])\s*(?=[^"'])(.*?)\s*\1?$""", r"\2", cell)
    for unit, mark in UNIT_MARKS.items():
        cell = re.sub(rf"(?<=[\d.])(?:{mark})$", f" {unit}", cell)
    return cell


def _has_joined_numbers(row: Row) -> bool:
    """Whether a cell holds two numbers, as in `0,1 0,2` split at the commas."""
    return any(len(words := cell.split()) > 1 and all(map(NUMBER.fullmatch, words)) for cell in row.cells)
