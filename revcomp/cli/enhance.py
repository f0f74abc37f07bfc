"""`revcomp enhance`."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ..algorithms.blind import MAX_SUPPRESSION_DB, check_settings
from .options import plain_console

if TYPE_CHECKING:
    from ..lab.audio.enhance_file import EnhancedFile
    from ..lab.audio.recordings import Recording
    from ..lab.audio.takes import Take

LOGGED_EVERY_S = 60  # of audio, where there is no terminal for a progress bar


def enhance(
    *inputs: Path,
    output: Annotated[str, Parameter(name=["--output", "-o"])],  # a Path would lose the closing slash
    channels: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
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
        Audio or video files, or one folder, which is mirrored with its subfolders.
    output
        A file, in the format of its suffix: several inputs are then the mono files of one take, the reference first.
        Or a folder, such as cleaned/: each input is then a take of its own, and keeps its name.
    channels
        The channels to use, such as 1,2,3,4, counted from 0 and with the reference first. By default, all.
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
    from ..lab.audio.enhance_file import enhance_file
    from ..lab.audio.recordings import Recording
    from ..lab.audio.takes import passed_over, plan_takes, refuse_overwriting

    check_settings(method, max_suppression)
    chosen = None if channels is None else _channel_numbers(channels)
    if array:
        read_array(array)
    takes = plan_takes(inputs, output)
    outputs = [take.output for take in takes]
    sources = [path for take in takes for path in take.paths]
    refuse_overwriting([*outputs, *map(_picture, outputs if plot else [])], [*sources, *([array] if array else [])])
    console, errors = plain_console(), plain_console(stderr=True)

    def process(take: "Take") -> None:
        recording = Recording(take.paths, chosen)
        with _progress(recording, check_interrupt) as advance:
            enhanced = enhance_file(
                recording,
                take.output,
                method,
                max_suppression_db=max_suppression,
                array=array,
                subtype=subtype,
                progress=advance,
            )
        console.print(_summary(recording, take, enhanced))
        if plot:
            from ..compendium.display.before_after import save_before_after

            reference = next(
                (one for one in recording.chosen if one in enhanced.findings.channels), recording.chosen[0]
            )
            save_before_after(*recording.sources[reference], take.output, recording.length, _picture(take.output))
            console.print(f"  spectrograms: {_picture(take.output)}")

    failures = 0
    with threadpool_limits(1), _interruptible() as check_interrupt:  # the matrices are too small for threads
        for take in takes:
            try:
                process(take)
            except (ValueError, OSError) as error:
                errors.print(f"revcomp: {error}")
                failures += 1
    if len(takes) > 1:
        console.print(f"{len(takes) - failures} of {len(takes)} files enhanced")
    if inputs[0].is_dir() and (names := passed_over(inputs[0], Path(output), takes)):
        console.print(f"Passed over, as no file with a known audio suffix: {', '.join(names)}")
    return int(failures > 0)


def _channel_numbers(text: str) -> list[int]:
    numbers: list[int] = []
    for word in text.split(","):
        if not word.strip().isdecimal():
            raise ValueError(f"--channels: {word!r} is not a channel's number; list them from 0, as in 1,2,3,4")
        if int(word) in numbers:
            raise ValueError(f"--channels: channel {int(word)} is listed twice")
        numbers.append(int(word))
    return numbers


def _picture(output: Path) -> Path:
    return Path(f"{output}.png")


def _summary(recording: "Recording", take: "Take", enhanced: "EnhancedFile") -> str:
    found = enhanced.findings
    t60 = "unknown (too few decays)" if math.isnan(found.t60) else f"about {found.t60:.2f} s"
    snr = "unknown (no speech found)" if math.isnan(found.snr_db) else f"about {found.snr_db:.0f} dB"
    track = f", from the first of {recording.tracks} sound tracks" if recording.tracks > 1 else ""
    lines = [
        f"read: {recording.length / recording.rate:.2f} s at {recording.rate} Hz{track}",
        f"channels used: {', '.join(map(str, sorted(found.channels))) or 'none'} (of {recording.channels}, from 0)",
        *found.remarks,
        f"T60: {t60}; SNR: {snr}",
    ]
    if take.renamed:
        lines.append("the input's format cannot be written, so the output is a WAV file")
    if enhanced.scale != 1:
        gain_db = 20 * math.log10(enhanced.scale)
        lines.append(
            f"the peak of {enhanced.peak:.2f} would clip, so the output is scaled by a gain of {gain_db:.1f} dB"
        )
    elif enhanced.peak > 1:
        lines.append(f"the peak of {enhanced.peak:.2f} is above full scale: this file holds it, but a player may clip")
    lines.append(f"real-time factor: {enhanced.real_time_factor:.3f}")
    return "\n  ".join([f"{recording.name} -> {take.output}", *lines])


@contextmanager
def _progress(recording: "Recording", check_interrupt: Callable[[], None]) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and otherwise a line now and then. Yields a function that adds finished samples."""
    console = plain_console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(os.path.basename(recording.name), total=recording.length)

    def advance(samples: int) -> None:
        check_interrupt()
        before, step = bar.tasks[0].completed, LOGGED_EVERY_S * recording.rate
        bar.advance(task, samples)
        if bar.disable and (before + samples) // step > before // step:
            console.print(f"{recording.name}: {bar.tasks[0].percentage:.0f} %")

    with bar:
        yield advance


@contextmanager
def _interruptible() -> Iterator[Callable[[], None]]:
    """Let `kill` and a job scheduler end the work as Ctrl-C does, which removes the unfinished file.

    Yields a function that repeats an interrupt, since PyAV's resampler can swallow one.
    """
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        repeat()

    def repeat() -> None:
        if received:
            raise KeyboardInterrupt

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # only that thread may set a handler
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) != signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield repeat
