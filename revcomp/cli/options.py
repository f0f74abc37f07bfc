"""The options that the commands share, and their way of writing to the terminal."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from rich import box
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

Profile = Literal["quick", "paper"] | None
Pairs = Annotated[
    tuple[tuple[str, str], ...],
    Parameter(name=["--parameter", "-p"], allow_leading_hyphen=True, negative=(), show_default=False),
]
Estimators = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)]


def plain_console(*, stderr: bool = False) -> Console:
    """A console that prints names and messages as they are."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def spinner(console: Console, name: str) -> Iterator[Callable[[str], None]]:
    """On a terminal, a line that names the work and disappears after it. Yields a function that adds a detail."""
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    live = Progress(*columns, console=console, transient=True, refresh_per_second=4)
    task = live.add_task(name)
    with live if console.is_terminal else nullcontext():
        yield lambda detail: live.update(task, description=f"{name}  {detail}")


def print_table(
    console: Console,
    columns: Sequence[str],
    rows: Sequence[Sequence[str]],
    sides: str,
    *,
    bold: Collection[tuple[int, str]] = (),
    whole: bool = False,
) -> None:
    """Print a table without cutting any cell. `sides` has "l" or "r" for the alignment of each column.

    A table that is wider than the terminal comes in parts, each of which repeats the columns up to the first with text.
    A file or a pipe gets one line for the headings and one for each row. With `whole`, the table is one part as wide
    as the console, also in a pipe, and long names are wrapped. A `bold` cell is given by its row and its heading.
    """
    if not (console.is_terminal or whole):
        console = plain_console()
        console.size = (10**5, console.height)
    widths = [max(map(len, [*column.split(), *(row[i] for row in rows), ""])) for i, column in enumerate(columns)]
    names = max(sides.find("l"), 0)
    parts = [list(range(names + 1))]
    for index in range(names + 1, len(columns)):
        if not whole and parts[-1][-1] > names and sum(widths[i] + 3 for i in [*parts[-1], index]) > console.width:
            parts.append(list(range(names + 1)))
        parts[-1].append(index)
    gap = 1 if whole and sum(widths) + 2 * (len(widths) - 1) > console.width else 2
    if whole:
        widths[names] = max(widths[names] + min(console.width - sum(widths) - gap * (len(widths) - 1), 0), 8)
    for part in parts:
        rule = box.SIMPLE_HEAD if console.is_terminal or whole else None  # a box has a space between its columns
        table = Table(box=rule, show_edge=False, pad_edge=False, padding=(0, gap - 1 if rule else gap, 0, 0))
        for i in part:
            side: Literal["left", "right"] = "right" if sides[i] == "r" else "left"
            table.add_column(columns[i], justify=side, overflow="fold", width=widths[i] if whole else None)
        for number, row in enumerate(rows):
            table.add_row(*(Text(row[i], "bold" if (number, columns[i]) in bold else "") for i in part))
        if part is not parts[0]:
            console.print()
        console.print(table, soft_wrap=False)


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise ValueError(f"--jobs must be at least 1, got {jobs}")


def shown(path: Path) -> str:
    """A path as short as it can be typed from the working folder."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
