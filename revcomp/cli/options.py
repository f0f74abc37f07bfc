"""The options that the commands share, and their way of writing to the terminal."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from rich import box
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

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


def print_table(console: Console, columns: Sequence[str], rows: Sequence[Sequence[str]], sides: str) -> None:
    """Print a table without cutting any cell. `sides` has "l" or "r" for the alignment of each column.

    A table that is wider than the terminal comes in parts, each of which repeats the columns up to the first with text.
    A file or a pipe gets one line for the headings and one for each row.
    """
    if not console.is_terminal:
        console = plain_console()
        console.size = (10**5, console.height)
    widths = [max(map(len, [*column.split(), *(row[i] for row in rows), ""])) for i, column in enumerate(columns)]
    repeated = list(range(max(sides.find("l"), 0) + 1))
    parts = [repeated[:]]
    for index in range(len(repeated), len(columns)):
        if parts[-1] != repeated and sum(widths[i] + 3 for i in [*parts[-1], index]) > console.width:
            parts.append(repeated[:])
        parts[-1].append(index)
    for part in parts:
        table = Table(box=box.SIMPLE_HEAD if console.is_terminal else None, show_edge=False, pad_edge=False)
        for i in part:
            table.add_column(columns[i], justify="right" if sides[i] == "r" else "left", overflow="fold")
        for row in rows:
            table.add_row(*(row[i] for i in part))
        if part is not parts[0]:
            console.print()
        console.print(table, soft_wrap=False)


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise ValueError(f"--jobs must be at least 1, got {jobs}")


def shown(path: Path) -> str:
    """A path as short as it can be typed from the working folder."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
