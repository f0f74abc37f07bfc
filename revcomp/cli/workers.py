"""Work on several cores that Ctrl-C and `kill` end tidily."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")
Work = Callable[[Task, Callable[[], None]], Result]


def run_all(work: Work[Task, Result], tasks: Sequence[Task], jobs: int, report: Callable[[Result], None]) -> None:
    """Report `work(task, check)` for each task, in order. The work calls `check` often, which raises at an interrupt.

    Killed workers would leave unfinished files, so they are asked to stop, through a file, and are waited for.
    """
    from ..lab.parallel import parallel_map

    with tempfile.TemporaryDirectory() as folder:
        stop = Path(folder, "stop")

        def interrupt(*_: object) -> None:
            stop.touch()
            if jobs == 1:
                raise KeyboardInterrupt

        with _on_interrupt(interrupt):
            with ExitStack() as starting:
                if jobs > 1:
                    starting.enter_context(_on_interrupt(signal.SIG_IGN))  # which the workers inherit
                calls = ((work, task, stop, os.getcwd()) for task in tasks if not stop.exists())
                results = parallel_map(_attempt, calls, jobs=jobs, batch_size=1)
            try:
                for result in results:
                    if result is not None:
                        report(result)
            except BrokenExecutor:
                raise ValueError("a worker was killed, perhaps for lack of memory; try fewer --jobs") from None
            except OSError:  # the reader of the messages has gone
                stop.touch()
                list(results)
                raise
        _check(stop)


def _attempt(work: Work[Task, Result], task: Task, stop: Path, folder: str) -> Result | None:
    from threadpoolctl import threadpool_limits

    os.chdir(folder)  # a worker may be left from an earlier call
    with suppress(KeyboardInterrupt), threadpool_limits(1):  # the matrices are too small for threads
        _check(stop)
        return work(task, partial(_check, stop))
    stop.touch()
    return None


def _check(stop: Path) -> None:
    """In the main process this repeats an interrupt, since PyAV's resampler can swallow one."""
    if stop.exists():
        raise KeyboardInterrupt


@contextmanager
def _on_interrupt(handler: Any) -> Iterator[None]:
    """Handle Ctrl-C, and the signal of `kill` and job schedulers, unless they are ignored."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # only that thread may set a handler
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) != signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
