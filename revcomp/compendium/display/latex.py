"""Tables as LaTeX that fits the page of a plain `article`, and needs no package but booktabs.

LaTeX cannot scale or break a table without further packages. So the layout is made here, from the widths of Computer
Modern's characters: first smaller type, then wrapped text, then parts that repeat the first columns or the headings.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

PAGE_WIDTH_PT, PAGE_HEIGHT_PT = 345.0, 550.0
MARK = "▸"  # begins a marked row
_LONG_WORD_EM = 12.0  # a longer word may be broken anywhere
_NARROW_EM = 7.0  # a column of text is not wrapped to less
_BOLD = 1.17  # the width of bold type over that of regular type

_COMMANDS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "*": "{*}",
    **dict.fromkeys("\n\r\t\N{NO-BREAK SPACE}", " "),
    **{character: f"${character}$" for character in "<>|"},
    **{"−": "$-$", "±": r"$\pm$", "×": r"$\times$", "≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$"},
    **{"²": "$^2$", "·": r"$\cdot$", "µ": r"$\mu$", MARK: r"$\triangleright$"},
    **{"↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\to$", "–": "--", "°": r"$^\circ$", "∞": r"$\infty$"},
}
_COMMANDS |= {
    letter: f"$\\{name.title() if letter.isupper() else name}$"
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
_TYPEABLE = re.compile("[ -~À-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-ž‘’“”—…]")
# Upper bounds, in em. Any other character that LaTeX has takes up to 1.2.
_WIDTHS_EM = {
    character: width
    for width, characters in {
        0.28: "il,.:;!'‘’[]|·",
        0.34: " -fj",
        0.40: "()Irst",
        0.45: "cez",
        0.50: f"0123456789ago/*$?–↑↓°²{MARK}",
        0.56: "JSbdhknpquvxy",
        0.70: "EFLPZ",
        0.79: "ABCDGHKNOQRTUVXYw&+<=>_−±×≤≥≈αβγδεζηθικλμνξπρστυφχψωµ",
        0.92: "Mm%#ΓΔΘΛΞΠΣΦΨΩ",
    }.items()
    for character in characters
}


@dataclass(frozen=True)
class _Type:
    """A size of type: its commands, and in points its em, the space between two columns and the height of a line."""

    commands: str
    em: float
    gap: float
    line: float


_NORMAL = _Type("", 10.0, 12.0, 12.0)
_SMALL = _Type(r"\smallskip\footnotesize\setlength{\tabcolsep}{2.5pt}", 8.5, 5.0, 9.5)


@dataclass(frozen=True)
class Layout:
    """A table of text, to be set on a page.

    Attributes
    ----------
    sides : "l" or "r" for each column
    bold : cells, as (row, column)
    rules : the rows that begin a block
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    sides: str
    bold: Collection[tuple[int, int]] = ()
    rules: Collection[int] = ()

    def floats(self, caption: str, label: str) -> str:
        """One `table` environment or, for a table that is longer than a page, several."""
        room = PAGE_HEIGHT_PT - 30 - _NORMAL.line * len(_wrapped(f"Table 99: {caption}", PAGE_WIDTH_PT / _NORMAL.em))
        pages: list[list[str]] = [[]]
        used = 0.0
        for tabular, height in (each for part in self._parts() for each in self._tabulars(part, room)):
            if pages[-1] and used + height > room:
                pages.append([])
                used = 0.0
            pages[-1].append(tabular)
            used += height
        first = [f"\\caption{{{_breakable(caption, 2 * _LONG_WORD_EM)}}}" if caption else ""]
        first.append(f"\\label{{{label}}}" if label else "")
        later = [r"\addtocounter{table}{-1}\caption[]{Continued.}" if caption else ""]
        floats = [
            [r"\begin{table}", r"\centering", *(later if number else first), self._type.commands]
            + ["\n\\par\\medskip\n".join(page), r"\end{table}"]
            for number, page in enumerate(pages)
        ]
        return "\n".join(line for lines in floats for line in lines if line)

    @cached_property
    def _cells(self) -> NDArray[np.float64]:
        """(row, column) the width of each cell on one line, in em."""
        widths = np.array([[_width(cell) for cell in row] for row in self.rows]).reshape(-1, len(self.columns))
        for cell in set(self.bold):
            widths[cell] *= _BOLD
        return widths

    @cached_property
    def _unwrapped(self) -> NDArray[np.float64]:
        """(column,) the width that needs no wrapping, in em."""
        return np.maximum(self._cells.max(axis=0, initial=0), [_width(heading) for heading in self.columns])

    @cached_property
    def _narrowest(self) -> NDArray[np.float64]:
        """(column,) the least width that reads well, in em."""
        widths = []
        for index, (heading, side) in enumerate(zip(self.columns, self.sides, strict=True)):
            words = " ".join([heading, *(row[index] for row in self.rows)]).split()
            cell = self._cells[:, index].max(initial=0)
            widest = max([min(cell, _NARROW_EM) if side == "l" else cell, *map(_width, words)])
            widths.append(min(widest, _LONG_WORD_EM))
        return np.array(widths)

    @cached_property
    def _type(self) -> _Type:
        wide = _NORMAL.em * self._unwrapped.sum() + _NORMAL.gap * len(self.columns) > PAGE_WIDTH_PT
        return _SMALL if wide or _NORMAL.line * len(self.rows) > PAGE_HEIGHT_PT / 2 else _NORMAL

    def _spare(self, widths: NDArray[np.float64]) -> float:
        """The width of the page that columns of these widths leave, in em."""
        return float((PAGE_WIDTH_PT - 1 - self._type.gap * len(widths)) / self._type.em - widths.sum())

    def _parts(self) -> list[list[int]]:
        """The columns of each part: as few parts as fit, and of like widths. All repeat the columns that name a row."""
        names = list(range(2 if self.sides.startswith("rl") else 1))
        others = np.arange(len(names), len(self.columns))
        for count in range(1, max(len(others), 1) + 1):
            parts = [[*names, *part] for part in np.array_split(others, count)]
            if all(self._spare(self._narrowest[part]) >= 0 for part in parts):
                break
        return parts

    def _tabulars(self, part: list[int], room: float) -> Iterator[tuple[str, float]]:
        """These columns as `tabular` environments that are no higher than `room`, each with its height in points."""
        widths = self._narrowest[part]
        for wanted in (self._cells.max(axis=0, initial=0), self._unwrapped):  # the cells come before the headings
            lacking = np.maximum(wanted[part] - widths, 0)
            widths = widths + lacking * min(max(self._spare(widths), 0) / (lacking.sum() or 1), 1)
        headings = [_wrapped(self.columns[column], width) for column, width in zip(part, widths, strict=True)]
        stacked = [_stacked(lines, self.sides[column]) for lines, column in zip(headings, part, strict=True)]
        head = [f"\\begin{{tabular}}{{{''.join(self.sides[column] for column in part)}}}", r"\toprule"]
        head += [" & ".join(stacked) + r" \\", r"\midrule"]
        head_height, foot = 22 + 1.2 * self._type.line * max(map(len, headings)), [r"\bottomrule", r"\end{tabular}"]
        body: list[str] = []
        height = head_height
        for row in range(len(self.rows)):
            cells, lines = zip(*(self._cell(row, *each) for each in zip(part, widths, strict=True)), strict=True)
            row_height = self._type.line * max(lines) + (6 if row in self.rules else 0)
            if body and height + row_height > room:
                yield "\n".join(head + body + foot), height
                body, height = [], head_height
            if body and row in self.rules:
                body.append(r"\midrule")
            body.append(" & ".join(cells) + r" \\")
            height += row_height
        yield "\n".join(head + body + foot), height

    def _cell(self, row: int, column: int, width: float) -> tuple[str, int]:
        """A cell in a column of this width in em, and the number of its lines."""
        text, (font, scale) = self.rows[row][column], (r"\bfseries ", _BOLD) if (row, column) in self.bold else ("", 1)
        if self._cells[row, column] <= width + 1e-6:
            return font + escape(text), 1
        content = f"\\raggedright {font}{_breakable(text, width / scale)}\\strut"
        return f"\\parbox[t]{{{width * self._type.em:.1f}pt}}{{{content}}}", len(_wrapped(text, width / scale))


def escape(text: str) -> str:
    """LaTeX that prints the text as it is, with a minus sign for a hyphen before a number."""
    return "".join(map(_escaped, _normalised(text)))


def _normalised(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", "−", unicodedata.normalize("NFC", text))


def _escaped(character: str) -> str:
    if character in _COMMANDS or _TYPEABLE.match(character):
        return _COMMANDS.get(character, character)
    # pdfLaTeX stops at a character that it lacks, so it gets the number. XeLaTeX and LuaLaTeX get the character.
    shown = character if character.isprintable() else " "
    return rf"\ifdefined\Umathcode {shown}\else {{[}}U+{ord(character):04X}]\fi{{}}"


def _width(text: str) -> float:
    """In em, and never too small. Punctuation widens the space after it."""
    known = (
        _WIDTHS_EM.get(each, 1.2 if each in _COMMANDS or _TYPEABLE.match(each) else 6) for each in _normalised(text)
    )
    return sum(known) + 0.12 * len(re.findall(r"[.:?!][)\]'’”]* ", text))


def _pieces(word: str, width: float) -> list[str]:
    """The word in pieces that are no wider than `width`, in em."""
    pieces = [""]
    for character in word:
        if pieces[-1] and _width(pieces[-1] + character) > width + 1e-6:
            pieces.append("")
        pieces[-1] += character
    return pieces


def _wrapped(text: str, width: float) -> list[str]:
    """The text in lines that are no wider than `width`, in em."""
    lines = [""]
    for piece in (piece for word in text.split() for piece in _pieces(word, width)):
        if lines[-1] and _width(f"{lines[-1]} {piece}") > width + 1e-6:
            lines.append("")
        lines[-1] = f"{lines[-1]} {piece}".lstrip()
    return lines


def _breakable(text: str, width: float) -> str:
    """`escape`, with breaks allowed within the words that are wider than `width`, in em."""
    words = _normalised(text).split()
    return " ".join(("" if _width(word) <= width else r"\allowbreak{}").join(map(_escaped, word)) for word in words)


def _stacked(lines: list[str], side: str) -> str:
    if len(lines) == 1:
        return escape(lines[0])
    content = r"\\".join(map(escape, lines))
    return f"\\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{content}\\end{{tabular}}"
