"""Reading microphone positions from a table of x, y and optionally z.

    file       = title* [header] [units] microphone+ remark*
    microphone = [name] [row number] x y [z] [unit] [name]

Every number in a microphone's row is a coordinate, counts the rows, or stands in a column to which the header gives
another name. A row that holds any other number is refused. So are rows that are numbered out of order.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise, zip_longest
from pathlib import Path
from statistics import mode

import numpy as np

from ..algorithms.arrays import MAX_MICS, Real
from .files import PathLike
from .text_table import METRES_PER_UNIT, NUMBER, UNIT, UNIT_MARKS, Row, read_rows

MIN_SPACING_M = 0.001
MAX_SPAN_M = 30.0
MAX_SPAN_WITHOUT_UNIT_M = 2.0  # a wider array is more likely given in centimetres or millimetres

_STATED_UNIT = re.compile(rf"(?:\bin\s+|\bunits?\b\W*|[(\[](?=\w+[)\]]))({UNIT})\b", re.I)
# The 1 of `Mic 1`, but not of `M1`, `mic-1`, `1L` or `1st`.
_FREE_NUMBER = re.compile(r"(?<![\w.])(?<!\w-)[-+]?\.?\d[\d.]*+(?![a-df-ln-z]\b|°|st|nd|rd|th)", re.I)
_TWO_NUMBERS = re.compile(rf"{_FREE_NUMBER.pattern}[,;|\s]++{_FREE_NUMBER.pattern}")
_DATE = re.compile(
    r"^20\d\d$|\b(?:\d{4}-\d\d-\d\d|(?:\d\d?[./]\d\d?[./]|[A-Za-z]+ \d\d?, )20\d\d)(?:[T, ]+\d\d?:[\d:]+)?"
)
_NAME = re.compile(r"#?\d+[:)°]?|[(\[]?\d*[^\W\d][^*]*")  # `2)`, `1L` or `left`, but no sign, factor or misspelt number
_LONE_UNIT = re.compile(r"(?<!\d )(?<![a-z\d])[cm]m\b")  # as in `pos_cm`, but not in `10 cm in front`
_LONE_MARK = re.compile("|".join(UNIT_MARKS.values()))
_NUMBERED = re.compile(r"(?P<prefix>(?!-)\D*)(?P<number>\d{1,3})(?:[.,]0*)?[:)\]]?")  # `3`, `3)`, `ch3` or `Mic 3:`
_CHANNEL = {"channel", "chan", "ch", "chn", "kanal", "canal", "track", "input"}
_INDEX = {"microphone", "mic", "m", "sensor", "element", "index", "idx", "id", "number", "num", "no", "nr", "name"}
_SETTING = {"gain", "level", "delay", "db"}  # as in `channel gain`, which numbers nothing
_POLAR = {"azimuth", "az", "elevation", "angle", "radius", "r", "rho", "theta", "phi", "deg", "degrees", "rad"}
_NOT_A_MICROPHONE = {"total", "sum", "mean", "average", "source", "loudspeaker"}


def read_array(path: PathLike, channels: int | None = None) -> Real:
    """Microphone positions in metres, (mic, 3), in the order of the file's rows; z is 0 if the file has none.

    If `channels` is given, the file must list that many microphones. Whatever is ambiguous or implausible raises a
    ValueError.
    """
    try:
        heading, header, data = _sections(_with_pandas_header(read_rows(Path(path))))
        coordinates = _by_header(header, data) if header else _by_position(data)
        _check_titles(heading, header, len(coordinates[0]))
        positions, unit_stated = _positions(data, coordinates, _units(heading, header, len(coordinates[0])))
        _check_geometry(positions, data, unit_stated)
        if channels is not None and len(positions) != channels:
            raise ValueError(f"lists {len(positions)} microphones, but the audio has {channels} channels")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return positions


def _with_pandas_header(rows: list[Row]) -> list[Row]:
    """The rows, with x, y and z for the 0, 1 and 2 that pandas writes above columns without names."""
    names = list(filter(None, rows[0].cells)) if len(rows) > 1 else []
    if names not in (["0", "1"], ["0", "1", "2"]) or rows[0].comment:
        return rows
    top, *below = rows
    cells = [cell for row in below for cell in row.cells]
    indexed = all(len(row.cells) > len(names) and row.cells[0] == str(i) for i, row in enumerate(below))
    # A microphone at 0, 1 would be written as the others are: 0.0, 1.0.
    floats = not any(cell.isdigit() for cell in cells) and any(re.fullmatch(r"-?\d[.,]0+", cell) for cell in cells)
    if not (indexed or floats):
        raise top.error("could be a microphone or the numbers of the columns; begin with a header, such as 'x, y, z'")
    return [replace(top, cells=list("xyz"[: len(names)])), *below]


def _sections(rows: list[Row]) -> tuple[list[Row], Row | None, list[Row]]:
    """All rows above the microphones, the header among them, and one row a microphone."""
    numeric = [i for i, row in enumerate(rows) if row.is_data]
    if not numeric:
        raise ValueError("holds no positions: each microphone needs a row with x, y and optionally z")
    headers = [i for i, row in enumerate(rows[: numeric[-1]]) if _is_header(row) and not (row.is_data or row.comment)]
    top = next(i for i in numeric if not headers or i > headers[0])
    top = max((i + 1 for i in headers if i < top), default=top)
    while rows[top].comment or _is_unit_row(rows[top]):
        top += 1
    heading = rows[:top]
    repeated = {tuple(row.cells) for row in heading if not row.is_data}
    data = [row for row in rows[top:] if not row.comment and tuple(row.cells) not in repeated]
    while not data[-1].is_data and not re.search(r"\d", data[-1].text):  # a closing remark
        heading += [data[-1]] if _STATED_UNIT.search(data[-1].text) else []
        data.pop()
    if len(data) > MAX_MICS:
        raise ValueError(f"lists {len(data)} microphones, and the limit is {MAX_MICS}")
    if [_axis(row.cells[0]) for row in data[:2]] == ["x", "y"]:
        raise ValueError(f"line {data[0].line}: x and y are rows; transpose the table, to one row a microphone")
    for row in data:
        if not row.is_data:
            raise row.error("is not a position in plain numbers; start a remark with #")
        if (name := row.cells[0]).lower().rstrip(":") in _NOT_A_MICROPHONE:
            raise ValueError(f"line {row.line}: {name!r} is not a microphone; remove the row")
    return heading, next(filter(_is_header, reversed(rows[:top])), None), data


def _by_header(header: Row, data: list[Row]) -> list[list[str]]:
    """The cells of x, y and perhaps z in each row, as the header names them."""
    axes = [_axis(cell) for cell in header.cells]
    for axis in "xyz":
        if axes.count(axis) > 1:
            raise ValueError(f"line {header.line}: more than one column is named {axis}")
    named = [axes.index(axis) for axis in "xyz" if axis in axes]
    columns = list(zip_longest(*(row.cells for row in data), fillvalue=""))
    before = columns[: min(named)]
    sentence = header.comment and any(NUMBER.fullmatch(column[0]) and not _counts(column) for column in before)
    if sentence or len(columns) <= max(named) or any(map(any, columns[len(axes) :])):
        # The header does not line up with the cells, so it gives only their order.
        found = _by_position(data, len(named))
        if len(found[0]) != len(named):
            raise header.error(f"names {len(named)} coordinates, but the rows below hold {len(found[0])}")
        return [[cells[sorted(named).index(column)] for column in named] for cells in found]
    others = [i for i in range(min(len(axes), len(columns))) if i not in named]
    _check_order([(header.cells[i], columns[i], i < min(named)) for i in others], data)
    chosen = [columns[column] for column in named if column in named[:2] or any(columns[column])]
    return [list(cells) for cells in zip(*chosen, strict=True)]


def _by_position(data: list[Row], named: int | None = None) -> list[list[str]]:
    """The cells of x, y and perhaps z in each row: its numbers, less a row number. A header names `named` of them."""
    runs, others = zip(*map(_run_of_numbers, data), strict=True)
    count = mode(map(len, runs))
    for row, run, rest in zip(data, runs, others, strict=True):
        if len(run) != count:
            raise row.error(f"has {len(run)} numbers, and other rows have {count}")
        if "" in rest and row.cells.index(run[0]) != data[0].cells.index(runs[0][0]):
            raise row.error("has its numbers in other columns than the first row")
    columns = list(zip_longest(*others, fillvalue=""))
    if count != named and _counts(first := tuple(run[0] for run in runs)):
        if count <= 3 and not named:
            raise data[0].error("begins with x or with a row number; add a header, such as 'x, y, z' or 'mic, x, y'")
        columns.append(first)
        runs, count = tuple(run[1:] for run in runs), count - 1
    if count > 3:
        raise data[0].error(
            f"has {count} numbers, but a microphone has x, y and optionally z; give each microphone a row, name the "
            "columns in a header, and separate decimal commas with semicolons"
        )
    _check_names(data, others, count)
    _check_order([("", column, True) for column in columns], data)
    return list(runs)


def _run_of_numbers(row: Row) -> tuple[list[str], list[str]]:
    """The longest run of cells that are numbers, and the other cells."""
    groups = [list(cells) for _, cells in groupby(row.cells, lambda cell: bool(NUMBER.fullmatch(cell)))]
    run = max((group for group in groups if NUMBER.fullmatch(group[0])), key=len)
    return run, [cell for group in groups if group is not run for cell in group]


def _check_names(data: list[Row], names: Sequence[list[str]], count: int) -> None:
    """Refuse a number beside the coordinates, unless it counts the rows or is plainly part of a name."""
    numbers = [_FREE_NUMBER.findall(" ".join(cells)) for cells in names]
    counting = all(len(found) == 1 for found in numbers) and _is_numbering([found[0] for found in numbers])
    named = [row for row in data[1:] if row.cells[0].endswith(":")]
    if 0 < len(named) < len(data) - 1:
        raise named[0].error(f"begins another list at {named[0].cells[0]!r}; keep only the microphones")
    for row, cells, found in zip(data, names, numbers, strict=True):
        for cell in filter(None, cells):
            if not _NAME.fullmatch(cell):
                raise row.error(f"holds {cell!r}, which is neither a number nor a name")
        labelled = (count == 3 or row.cells[0].endswith(":")) and not any(map(NUMBER.fullmatch, cells))
        if found and not (counting or (labelled and all(map(str.isdigit, found)))):
            raise row.error(f"holds {found[-1]}, which could be a coordinate; separate all cells alike, under a header")


def _counts(cells: Sequence[str]) -> bool:
    """Whether these cells are consecutive whole numbers, in any order."""
    if len(cells) < 2 or not all(re.fullmatch(r"\d+(?:[.,]\d*)?(?:e\+\d+)?", cell) for cell in cells):
        return False
    numbers = sorted(map(_value, cells))
    return numbers[0] <= MAX_MICS and numbers == [int(numbers[0]) + i for i in range(len(cells))]


def _is_numbering(numbers: list[str]) -> bool:
    """Whether these could number names, as in `Mic 5`, `Mic 6` or `Left 1`, `Right 1`, `Left 2`: none is skipped."""
    distinct = {int(number) for number in numbers} if all(map(str.isdecimal, numbers)) else set()
    return len(distinct) > 1 and max(distinct) - min(distinct) == len(distinct) - 1


def _value(text: str) -> float:
    return float(text.replace(",", "."))


def _numbering(cells: Sequence[str]) -> tuple[str, list[int]]:
    """The common prefix and the distinct numbers of cells such as `3`, `1` or `Mic 3`, `Mic 1`; else no numbers."""
    if _counts(cells):
        return "", [int(_value(cell)) for cell in cells]
    matches = [match for cell in cells if (match := _NUMBERED.fullmatch(cell))]
    prefixes, numbers = {match["prefix"].lower().strip() for match in matches}, [int(m["number"]) for m in matches]
    return (prefixes.pop(), numbers) if len(prefixes) == 1 and len(set(numbers)) == len(cells) else ("", [])


def _check_order(columns: Sequence[tuple[str, Sequence[str], bool]], data: list[Row]) -> None:
    """Refuse rows that are numbered out of order. Channel numbers take precedence over any other numbering.

    Each column is its name, its cells, and whether consecutive numbers in it count the rows whatever its name.
    """
    channels, indices = [], []
    for name, cells, leading in columns:
        prefix, numbers = _numbering(cells)
        words = set(_words(f"{name} {prefix}"))
        if numbers and words & _CHANNEL and not words & _SETTING:
            channels.append(numbers)
        elif words <= _INDEX or ((leading or prefix) and _counts(list(map(str, numbers)))):
            indices.append(numbers)
    for numbers in channels or indices:
        for row, (above, own) in zip(data[1:], pairwise(numbers), strict=False):
            if own < above:
                raise ValueError(
                    f"line {row.line}: microphone {own} follows {above}; sort the rows in the order of the channels"
                )


def _check_titles(heading: list[Row], header: Row | None, count: int) -> None:
    """Refuse a title that could be a mistyped microphone, or that announces polar coordinates."""
    no_header = header is None or header.comment
    for row in (row for row in heading if not row.comment and row is not header):
        text = _DATE.sub("", row.text)
        words, numbers = len(re.findall(r"[^\W\d]{2,}", text)), len(_FREE_NUMBER.findall(text))
        mistyped = words <= 1 and numbers >= count - 1 and any(map(NUMBER.fullmatch, row.cells))
        if (numbers and not words) or (no_header and (mistyped or _TWO_NUMBERS.search(text))):
            raise row.error("is not a position; if it is a title, start it with #")
    if heading and not header and sum(bool(_POLAR & set(_words(cell))) for cell in heading[-1].cells) >= 2:
        raise ValueError(f"line {heading[-1].line}: these are polar coordinates; give x, y and z")


def _words(text: str) -> list[str]:
    """The lower-case words of `mic_x`, `posX` or `X [mm]`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _axis(cell: str) -> str | None:
    axes = [word[0] for word in _words(cell) if re.fullmatch(rf"[xyz](?:pos|coord|{UNIT})?", word)]
    return axes[0] if len(axes) == 1 else None


def _is_header(row: Row) -> bool:
    """Whether the row names x and y. In a comment or a sentence they may stand among other words."""
    return {"x", "y"} <= {_axis(cell) for cell in row.cells}


def _is_unit_row(row: Row) -> bool:
    words = set(_words(row.text)) - {"unit", "units"}
    return bool(words) and words <= METRES_PER_UNIT.keys() and not re.search(r"\d", row.text)


def _column_unit(name: str) -> str | None:
    """The unit in a name such as `x_mm` or `x [in]`; the `in` of `x in room` is none."""
    match = re.search(rf"\b[xyz]?({UNIT})\b(?!(?<=in) )", " ".join(_words(name)))
    return match[1] if match else None


def _units(heading: list[Row], header: Row | None, count: int) -> list[str | None]:
    """The unit of each coordinate: from its name in the header, else the one unit that the heading states."""
    cells = {_axis(cell): cell for cell in header.cells} if header else {}
    named = [_column_unit(cells.get(axis, "")) for axis in "xyz"[:count]]
    if all(named):
        return named
    stated = {METRES_PER_UNIT[unit]: unit for unit in named if unit}
    for row in heading:
        for unit in (
            re.findall(rf"\b({UNIT})\b", row.text, re.I) if _is_unit_row(row) else _STATED_UNIT.findall(row.text)
        ):
            stated[METRES_PER_UNIT[unit.lower()]] = unit.lower()
        if len(stated) > 1:
            units = " and ".join(stated.values())
            raise ValueError(f"line {row.line}: the unit could be {units}; give each column's, as in 'x (mm)'")
    return [next(iter(stated.values()), None)] * count


def _positions(data: list[Row], coordinates: list[list[str]], units: list[str | None]) -> tuple[Real, bool]:
    """(mic, 3) in metres, and whether the file states a unit."""
    positions, marks, cell_units = np.zeros((len(data), 3)), set(), set()
    for mic, row in enumerate(data):
        row_unit = next((cell for cell in row.cells[2:] if cell in METRES_PER_UNIT), None)
        for axis, (cell, unit) in enumerate(zip(coordinates[mic], units, strict=True)):
            match = NUMBER.fullmatch(cell)
            if not match or not np.isfinite(value := _value(match["value"])):
                fault = f"{cell!r}, which is not a finite number" if cell else "missing"
                raise ValueError(f"line {row.line}: {'xyz'[axis]} is {fault}")
            marks |= set(cell) & set(".,")
            if len(marks) > 1:
                raise ValueError(f"line {row.line}: {cell!r} mixes decimal commas and points in one table; use one")
            unit = match["unit"] or row_unit or unit
            if not unit and (lone := _LONE_UNIT.search(row.text)):
                raise row.error(f"mentions {lone[0]}; state the unit in a line above, as in '# in {lone[0]}'")
            if not unit and any(map(_LONE_MARK.fullmatch, row.cells)):
                raise row.error("holds a mark that could be a unit; write 'in' or 'ft'")
            if value:
                cell_units.add(unit)
            if None in cell_units and len(cell_units) > 1:
                raise ValueError(f"line {row.line}: some numbers have a unit and some have none")
            positions[mic, axis] = value * METRES_PER_UNIT[(unit or "m").lower()]
    marked = [(row, cell) for row, cells in zip(data, coordinates, strict=True) for cell in cells if set(cell) & marks]
    if marked and "mm" in units and all(re.fullmatch(r"-?[1-9]\d?[.,]\d{3}", cell) for _, cell in marked):
        raise marked[0][0].error(f"holds {marked[0][1]}, which could be thousands; write no mark, or one more decimal")
    return positions, None not in cell_units


def _check_geometry(positions: Real, data: list[Row], unit_stated: bool) -> None:
    with np.errstate(over="ignore"):
        distance = np.linalg.norm(positions[:, None] - positions, axis=-1)

    def lines(flat_index: np.intp) -> str:
        first, second = sorted(divmod(int(flat_index), len(data)))
        return f"lines {data[first].line} and {data[second].line}"

    if distance.max() > (MAX_SPAN_M if unit_stated else MAX_SPAN_WITHOUT_UNIT_M):
        raise ValueError(
            f"{lines(distance.argmax())}: two microphones are {distance.max():.4g} m apart; are these millimetres or "
            "centimetres? Give metres, or state the unit in a header, as in 'x (mm), y (mm)' or 'x (m), y (m)'"
        )
    np.fill_diagonal(distance, np.inf)
    if distance.min() < MIN_SPACING_M:
        gap = f", {1000 * distance.min():.2g} mm apart; is the unit right?" if distance.min() else ""
        raise ValueError(f"{lines(distance.argmin())}: two microphones are at the same position{gap}")
