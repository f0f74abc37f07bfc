"""`revcomp enhance`."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ..algorithms.blind import MAX_SUPPRESSION_DB, check_settings
from .options import plain_console

if TYPE_CHECKING:
    from ..lab.enhance_file import Outcome
    from ..lab.recordings import Recording

LOGGED_EVERY_S = 60  # of audio, where there is no terminal for a progress bar


def enhance(
    *inputs: Path,
    output: Annotated[str, Parameter(name=["--output", "-o"])],  # a Path would lose the closing slash
    method: str = "auto",
    array: Path | None = None,
    max_suppression: Annotated[float, Parameter(allow_leading_hyphen=True)] = MAX_SUPPRESSION_DB,
    subtype: str | None = None,
    plot: Annotated[bool, Parameter(negative="")] = False,
) -> int:
    """Remove reverberation and noise from recorded speech. Nothing need be known about the room or the microphones.

    Parameters
    ----------
    inputs
        One audio file; or the mono files of one take, the reference first; or a folder, each file of which is a take.
    output
        The mono file to write, in the format of its suffix; or a folder, in which each take keeps its name.
    method
        auto; ml_bench; or an estimator's name, such as blocking_ls, for the Wiener filter of Braun et al.
    array
        A table of microphone positions, if you have one.
    max_suppression
        The most that anything is attenuated, in dB. Try 12 for a natural sound; 0 changes nothing.
    subtype
        The sample format, such as PCM_16, PCM_24 or FLOAT. By default, the input's.
    plot
        Save spectrograms of before and after beside the output, under its name with .png added.
    """
    from threadpoolctl import threadpool_limits

    from ..lab.array_file import read_array
    from ..lab.enhance_file import enhance_file, passed_over, plan_takes, refuse_overwriting
    from ..lab.recordings import Recording

    check_settings(method, max_suppression)
    if array:
        read_array(array)
    takes = plan_takes(inputs, output)
    console, errors = plain_console(), plain_console(stderr=True)

    def process(paths: list[Path], target: Path) -> None:
        picture = target.with_name(f"{target.name}.png")
        if plot:
            refuse_overwriting(picture, paths)
        recording = Recording(paths)
        with _progress(recording) as advance:
            outcome = enhance_file(
                recording,
                target,
                method,
                max_suppression_db=max_suppression,
                array=array,
                subtype=subtype,
                progress=advance,
            )
        console.print(_summary(recording, target, outcome))
        if plot:
            from ..compendium.before_after import save_before_after

            reference = min(outcome.findings.channels, default=0)
            channel = reference if len(paths) == 1 else 0
            save_before_after(recording.sources[reference], channel, target, recording.length, picture)
            console.print(f"  spectrograms: {picture}")

    failures = 0
    with threadpool_limits(1), _termination_as_interrupt():  # the matrices are too small to gain from threads
        for paths, target in takes:
            try:
                process(paths, target)
            except (ValueError, OSError) as error:
                errors.print(f"revcomp: {error}")
                failures += 1
    if len(takes) > 1:
        console.print(f"{len(takes) - failures} of {len(takes)} files enhanced")
    if inputs[0].is_dir() and (names := passed_over(inputs[0])):
        console.print(f"Passed over, for lack of a known audio suffix: {', '.join(names)}")
    return int(failures > 0)


def _summary(recording: "Recording", target: Path, outcome: "Outcome") -> str:
    found = outcome.findings
    t60 = "unknown (too few decays)" if math.isnan(found.t60) else f"about {found.t60:.2f} s"
    snr = "unknown (no speech found)" if math.isnan(found.snr_db) else f"about {found.snr_db:.0f} dB"
    lines = [
        f"channels used: {', '.join(map(str, sorted(found.channels))) or 'none'} (of {recording.channels}, from 0)",
        *found.remarks,
        f"T60: {t60}; SNR: {snr}",
    ]
    if outcome.scale != 1:
        gain_db = 20 * math.log10(outcome.scale)
        lines.append(
            f"the peak of {outcome.peak:.2f} would clip, so the output is scaled by a gain of {gain_db:.1f} dB"
        )
    elif outcome.peak > 1:
        lines.append(f"the peak of {outcome.peak:.2f} is above full scale: this file holds it, but a player may clip")
    lines.append(f"real-time factor: {outcome.real_time_factor:.3f} for {recording.length / recording.rate:.1f} s")
    return "\n  ".join([f"{recording.name} -> {target}", *lines])


@contextmanager
def _progress(recording: "Recording") -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and otherwise a line now and then. Yields a function that adds finished samples."""
    console = plain_console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(os.path.basename(recording.name), total=recording.length)

    def advance(samples: int) -> None:
        before, step = bar.tasks[0].completed, LOGGED_EVERY_S * recording.rate
        bar.advance(task, samples)
        if bar.disable and (before + samples) // step > before // step:
            console.print(f"{recording.name}: {bar.tasks[0].percentage:.0f} %")

    with bar:
        yield advance


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """Let `kill` and a job scheduler end the work as Ctrl-C does, which removes the unfinished file."""
    if threading.current_thread() is not threading.main_thread():  # only that thread may set a handler
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
