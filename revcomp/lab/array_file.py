"""Reading microphone positions from a table of x, y and optionally z."""

import re
from pathlib import Path

import numpy as np

from ..algorithms.arrays import MAX_MICS, Real
from .files import PathLike
from .text_table import METRES_PER_UNIT, NUMBER, UNIT, Row, read_rows

MIN_SPACING_M = 0.001
MAX_SPAN_M = 30.0
MAX_SPAN_WITHOUT_UNIT_M = 2.0  # a wider array is more likely given in centimetres or millimetres

_STATED_UNIT = re.compile(rf"(?:\bin\s+|\bunits?\b\W*|[(\[](?=\w+[)\]]))({UNIT})\b", re.I)
_POLAR = {"azimuth", "az", "elevation", "angle", "radius", "r", "rho", "theta", "phi", "deg", "degrees", "rad"}
_NOT_A_MICROPHONE = {"total", "sum", "mean", "average", "source", "loudspeaker"}


def read_array(path: PathLike, channels: int | None = None) -> Real:
    """Microphone positions in metres, (mic, 3), in the order of the file's rows; z is 0 if the file has none.

    The file may have a title, a header, comments, and columns of names or row numbers. If `channels` is given, it
    must list that many microphones. Whatever is ambiguous or implausible raises a ValueError.
    """
    try:
        heading, data = _heading_and_data(read_rows(Path(path)))
        header = next((row for row in reversed(heading) if _is_header(row)), None)
        columns = _named_columns(header, data) if header else _unnamed_columns(heading, data)
        _check_labels(data, columns)
        positions, unit_stated = _positions(data, columns, _units(heading, header, len(columns)))
        _check_geometry(positions, data, unit_stated)
        if channels is not None and len(positions) != channels:
            raise ValueError(f"lists {len(positions)} microphones, but the audio has {channels} channels")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return positions


def _words(text: str) -> list[str]:
    """The lower-case words of `mic_x`, `posX` or `X [mm]`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _axis(cell: str) -> str | None:
    axes = [word[0] for word in _words(cell) if re.fullmatch(rf"[xyz](?:pos|coord|{UNIT})?", word)]
    return axes[0] if len(axes) == 1 else None


def _is_header(row: Row) -> bool:
    """Whether the row names x and y. In a comment or a sentence they may stand among other words."""
    return {"x", "y"} <= {_axis(cell) for cell in row.cells}


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _width(row: Row) -> int:
    return max(column for column, cell in enumerate(row.cells, 1) if cell)


def _heading_and_data(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The rows above the table's numbers, and one row a microphone."""
    top = _first_row(rows)
    heading, body = rows[:top], [row for row in rows[top:] if not row.comment]
    body = [row for row in body if row.cells not in [above.cells for above in heading]]  # a repeated header
    while not body[-1].is_data and not re.search(r"\d", body[-1].text):  # a closing remark
        body.pop()
    for row in body:
        if not row.is_data:
            raise ValueError(f"line {row.line}: {row.text!r} is not a position in plain numbers; start a remark with #")
    if len(body) > MAX_MICS:
        raise ValueError(f"lists {len(body)} microphones, and the limit is {MAX_MICS}")
    if [_axis(row.cells[0]) for row in body[:2]] == ["x", "y"]:
        raise ValueError(f"line {body[0].line}: x and y are rows; transpose the table, to one row a microphone")
    return heading, body


def _first_row(rows: list[Row]) -> int:
    """Where the microphones start: below the header and its units, or else at the first row of numbers."""
    numeric = [i for i, row in enumerate(rows) if row.is_data]
    if not numeric:
        raise ValueError("holds no positions: each microphone needs a row with x, y and optionally z")
    headers = [i for i, row in enumerate(rows[: numeric[-1]]) if _is_header(row) and not (row.is_data or row.comment)]
    if not headers:
        return numeric[0]
    first = next(i for i in numeric if i > headers[0])
    header = max(i for i in headers if i < first)
    return next(i for i in range(header + 1, first + 1) if not (rows[i].comment or _only_units(rows[i])))


def _only_units(row: Row) -> bool:
    words = set(_words(row.text)) - {"unit", "units"}
    return bool(words) and words <= METRES_PER_UNIT.keys() and not re.search(r"\d", row.text)


def _named_columns(header: Row, data: list[Row]) -> list[int]:
    """The columns of x, y and perhaps z, as the header names them."""
    axes = [_axis(cell) for cell in header.cells]
    for axis in "xyz":
        if axes.count(axis) > 1:
            raise ValueError(f"line {header.line}: more than one column is named {axis}")
    columns = [axes.index(axis) for axis in "xyz" if axis in axes]
    width = max(map(_width, data))
    if len(header.cells) == width or (len(header.cells) > width > max(columns[:2]) and _lines_up(columns, data)):
        return [c for c in columns if c in columns[:2] or any(_cell(row, c) for row in data)]
    # The header does not line up with the cells: it is a sentence, or leaves the row names without a title.
    found = _unnamed_columns([], data, named=True)
    if len(found) != len(columns):
        raise ValueError(f"line {header.line}: names {len(columns)} coordinates, but the rows below hold {len(found)}")
    return [found[sorted(columns).index(column)] for column in columns]


def _lines_up(columns: list[int], data: list[Row]) -> bool:
    """Whether no number but a row number stands to the left of the columns."""
    return all(_is_numbering(data, c) or not NUMBER.fullmatch(_cell(data[0], c)) for c in range(min(columns)))


def _unnamed_columns(heading: list[Row], data: list[Row], *, named: bool = False) -> list[int]:
    """The columns of x, y and perhaps z: those that hold numbers, other than row numbers."""
    numeric = [[c for c, cell in enumerate(row.cells) if NUMBER.fullmatch(cell)] for row in data]
    columns = max(numeric, key=numeric.count)
    for row, own in zip(data, numeric, strict=True):
        if own != columns:
            raise ValueError(
                f"line {row.line}: {row.text!r} has {len(own)} numbers, and other rows have {len(columns)}"
                if len(own) != len(columns)
                else f"line {row.line}: the numbers in {row.text!r} are not in the same columns as in other rows"
            )
    for row in heading:
        if _could_be_data(row, columns):
            raise ValueError(f"line {row.line}: {row.text!r} is not a position; if it is a title, start it with #")
    if heading and sum(bool(_POLAR & set(_words(cell))) for cell in heading[-1].cells) >= 2:
        raise ValueError(f"line {heading[-1].line}: these are polar coordinates; give x, y and z")
    if _is_numbering(data, columns[0]):
        if len(columns) <= 3 and not named:
            raise ValueError(
                f"line {data[0].line}: the first column could be x or a row number; add a header, "
                "such as 'x, y, z' or 'mic, x, y'"
            )
        columns = columns[1:]
    if len(columns) == 2 and re.fullmatch(r"[-+]?\d[\d.,' ]*", _cell(data[0], columns[-1] + 1)):
        columns.append(columns[-1] + 1)  # a misspelt z, to be reported rather than taken for a name
    if len(columns) > 3:
        raise ValueError(
            f"line {data[0].line}: {len(columns)} numbers in a row, but a microphone has x, y and optionally z; give "
            "each microphone a row, name the columns in a header, and separate decimal commas with semicolons"
        )
    return columns


def _could_be_data(row: Row, columns: list[int]) -> bool:
    """Whether a line above the table is more like a mistyped row of it than like a title."""
    cells = [_cell(row, column) for column in columns]
    fits = not row.comment and _width(row) <= columns[-1] + 1 and any(map(NUMBER.fullmatch, cells))
    return fits and sum(bool(re.search(r"\d", cell)) for cell in cells) >= len(cells) / 2


def _is_numbering(data: list[Row], column: int) -> bool:
    """Whether a column counts the rows from 0 or 1, in any order."""
    cells = [_cell(row, column) for row in data]
    if not all(re.fullmatch(r"\d{1,3}(?:[.,]0+(?:e\+00)?)?", cell) for cell in cells):
        return False
    numbers = sorted(float(cell.replace(",", ".")) for cell in cells)
    return len(data) > 1 and numbers[0] <= 1 and numbers == [numbers[0] + i for i in range(len(data))]


def _check_labels(data: list[Row], columns: list[int]) -> None:
    """Refuse rows that their labels show to be out of order, or to be no microphone."""
    for column in range(min(columns)):
        if _is_numbering(data, column):
            for above, row in zip(data, data[1:], strict=False):
                if float(row.cells[column].replace(",", ".")) < float(above.cells[column].replace(",", ".")):
                    raise ValueError(
                        f"line {row.line}: microphone {row.cells[column]} follows {above.cells[column]}; "
                        "sort the rows in the order of the channels"
                    )
        for row in data:
            if _cell(row, column).lower().rstrip(":") in _NOT_A_MICROPHONE:
                raise ValueError(f"line {row.line}: {row.cells[column]!r} is not a microphone; remove the row")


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
            re.findall(rf"\b({UNIT})\b", row.text, re.I) if _only_units(row) else _STATED_UNIT.findall(row.text)
        ):
            stated[METRES_PER_UNIT[unit.lower()]] = unit.lower()
        if len(stated) > 1:
            units = " and ".join(stated.values())
            raise ValueError(f"line {row.line}: the unit could be {units}; give each column's, as in 'x (mm)'")
    return [next(iter(stated.values()), None)] * count


def _positions(data: list[Row], columns: list[int], units: list[str | None]) -> tuple[Real, bool]:
    """(mic, 3) in metres, and whether the file states a unit."""
    positions, marks, cell_units = np.zeros((len(data), 3)), set(), set()
    for mic, row in enumerate(data):
        row_unit = next((cell for cell in row.cells[max(columns) :] if cell in METRES_PER_UNIT), None)
        for axis, (column, unit) in enumerate(zip(columns, units, strict=True)):
            cell = _cell(row, column)
            match = NUMBER.fullmatch(cell)
            if not match or not np.isfinite(value := float(match["value"].replace(",", "."))):
                fault = f"{cell!r}, which is not a finite number" if cell else "missing"
                raise ValueError(f"line {row.line}: {'xyz'[axis]} is {fault}")
            marks |= set(cell) & set(".,")
            if len(marks) > 1:
                raise ValueError(f"line {row.line}: {cell!r} mixes decimal commas and points in one table; use one")
            unit = match["unit"] or row_unit or unit
            if value:
                cell_units.add(unit)
            if None in cell_units and len(cell_units) > 1:
                raise ValueError(f"line {row.line}: some numbers have a unit and some have none")
            positions[mic, axis] = value * METRES_PER_UNIT[(unit or "m").lower()]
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
        raise ValueError(f"{lines(distance.argmin())}: two microphones are at the same place{gap}")
