"""The options that `reproduce` and `sweep` share, and their way of writing to the terminal."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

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


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise ValueError(f"--jobs must be at least 1, got {jobs}")


def shown(path: Path) -> str:
    """A path as short as it can be typed from the working folder."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
