"""`revcomp enhance`."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from .options import check_jobs, plain_console
from .workers import run_all

if TYPE_CHECKING:
    from ..lab.audio.recordings import Recording
    from ..media.enhance_file import EnhancedFile
    from ..media.takes import Take

LOGGED_EVERY_S = 60  # of audio, where there is no terminal for a progress bar


def enhance(
    *inputs: Path,
    output: Annotated[str, Parameter(name=["--output", "-o"])],  # a Path would lose the closing slash
    channels: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    track: Annotated[int | None, Parameter(allow_leading_hyphen=True)] = None,
    method: str = "auto",
    array: Path | None = None,
    max_suppression: Annotated[float, Parameter(allow_leading_hyphen=True)] = 40.0,
    keep_channels: Annotated[bool, Parameter(negative="")] = False,
    loudness: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None,
    subtype: str | None = None,
    jobs: int | None = None,
    plot: Annotated[bool, Parameter(negative="")] = False,
    overwrite: Annotated[bool, Parameter(negative="")] = False,
) -> int:
    """Remove reverberation and noise from recorded speech. It needs no knowledge of the room or the array.

    Parameters
    ----------
    inputs
        Audio or video files, or one folder, which is mirrored with its subfolders.
    output
        A file, in the format of its suffix: several inputs are then the mono files of one take, the reference first.
        Or a folder, such as cleaned/: each input is then a take of its own, and keeps its name.
    channels
        The channels to use, such as 1,2,3,4, counted from 0 and with the reference first. By default, all.
    track
        The audio track to enhance, counted from 0. By default, the one that players choose.
    method
        auto; classic, which has no neural network; stream, the real-time method; ml_bench; or an estimator's name,
        such as blocking_ls, for the Wiener filter of Braun et al.
    array
        A table of microphone positions, if you have one.
    max_suppression
        The maximum attenuation in dB. Try 12 for a natural sound, or 60 for the least noise; 0 changes nothing. The
        default suits a speech recogniser.
    keep_channels
        Keep all channels, and the spatial position of each talker. By default, the output is mono.
    loudness
        The integrated loudness in LUFS, such as -16 for a podcast or -23 for broadcast. By default, about the input's.
    subtype
        The sample format or codec, such as PCM_16, FLOAT or ALAC_24. By default, the input's.
    jobs
        How many files to work on at once. By default, one for each core.
    plot
        Save spectrograms of before and after beside the output, under its name with .png added.
    overwrite
        Replace files that already exist in an output folder. An input is never overwritten.
    """
    from joblib import cpu_count

    from ..enhancement import check_settings
    from ..lab.array_file import read_array
    from ..lab.audio.recordings import Recording
    from ..media.enhance_file import enhance_file
    from ..media.loudness import check_loudness
    from ..media.takes import is_output_folder, plan_takes, refuse_existing, refuse_overwriting, skipped_files

    check_settings(method, max_suppression)
    check_loudness(loudness)
    check_jobs(jobs)
    chosen = None if channels is None else _channel_numbers(channels)
    if array:
        read_array(array)
    takes = plan_takes(inputs, output)
    outputs = [take.output for take in takes]
    sources = [path for take in takes for path in take.paths]
    if plot:
        outputs += [_plot_path(take.output) for take in takes]
    refuse_overwriting(outputs, [*sources, array] if array else sources)
    if is_output_folder(inputs, output) and not overwrite:
        refuse_existing(outputs)
    jobs = min(jobs or cpu_count(), len(takes))

    def process(take: "Take", check_interrupt: Callable[[], None]) -> tuple[str, str]:
        """The take's summary and its error, either of which may be empty."""
        summary = ""
        try:
            recording = Recording(take.paths, chosen, track)
            with _progress(recording, check_interrupt, alone=jobs == 1) as advance:
                enhanced = enhance_file(
                    recording,
                    take.output,
                    method,
                    max_suppression_db=max_suppression,
                    array=array,
                    subtype=subtype,
                    keep_channels=keep_channels,
                    loudness=loudness,
                    progress=advance,
                )
            summary = _summary(recording, take, enhanced, loudness)
            if plot:
                _plot(recording, take.output, enhanced)
                summary += f"\n  spectrograms: {_plot_path(take.output)}"
        except (ValueError, OSError) as error:
            return summary, str(error)
        return summary, ""

    console, failures = plain_console(), []

    def report(outcome: tuple[str, str]) -> None:
        summary, error = outcome
        if summary:
            console.print(summary)
        if error:
            plain_console(stderr=True).print(f"revcomp: {error}")
            failures.append(error)

    run_all(process, takes, jobs, report)
    if len(takes) > 1:
        console.print(f"{len(takes) - len(failures)} of {len(takes)} files enhanced")
    if inputs[0].is_dir() and (names := skipped_files(inputs[0], Path(output), takes)):
        console.print(f"Skipped (unknown file extension): {', '.join(names)}")
    return int(bool(failures))


def _channel_numbers(text: str) -> list[int]:
    numbers: list[int] = []
    for word in text.split(","):
        if not word.strip().isdecimal():
            raise ValueError(f"--channels: {word!r} is not a channel's number; list them from 0, as in 1,2,3,4")
        if int(word) in numbers:
            raise ValueError(f"--channels: channel {int(word)} is listed twice")
        numbers.append(int(word))
    return numbers


def _plot_path(output: Path) -> Path:
    return Path(f"{output}.png")


def _plot(recording: "Recording", output: Path, enhanced: "EnhancedFile") -> None:
    from ..compendium.display.before_after import save_before_after

    reference = next((one for one in recording.chosen if one in enhanced.findings.channels), recording.chosen[0])
    path, channel = recording.sources[reference]
    before = path, channel, recording.track if path == recording.paths[0] else None
    after = output, recording.chosen.index(reference) if enhanced.encoding.channels > 1 else 0, enhanced.track
    save_before_after(before, after, recording.length / recording.rate, _plot_path(output))


def _summary(recording: "Recording", take: "Take", enhanced: "EnhancedFile", loudness: float | None) -> str:
    found, encoding = enhanced.findings, enhanced.encoding
    t60 = "unknown (too few decays)" if math.isnan(found.t60) else "{:.2f} to {:.2f} s".format(*found.t60_range)
    snr = "unknown (no speech found)" if math.isnan(found.snr_db) else f"about {found.snr_db:.0f} dB"
    used = ", ".join(map(str, sorted(found.channels))) or "none"
    lines = [
        *_input_remarks(recording),
        f"channels used: {used} (of {recording.channels}, counted from 0)",
        *found.remarks,
        f"T60: {t60}; SNR: {snr}",
    ]
    if encoding.channels < len(recording.chosen):
        lines.append(f"{len(recording.chosen)} channels are mixed down to mono; --keep-channels keeps them")
    if take.renamed:
        lines.append("the input's format cannot be written, so the output is a WAV file")
    if encoding.stored_rate != encoding.rate:
        lines.append(f"the output has {encoding.stored_rate} Hz, the only rate of Opus in this format")
    if enhanced.copied:
        lines.append(f"copied unchanged: {', '.join(enhanced.copied)}")
    if enhanced.left_out:
        lines.append(f"not kept in this format: {', '.join(enhanced.left_out)}")
    lines += [*_level_remarks(enhanced, loudness), f"real-time factor: {enhanced.real_time_factor:.3f}"]
    return "\n  ".join([f"{recording.name} -> {take.output}", *lines])


def _input_remarks(recording: "Recording") -> Iterator[str]:
    track = (
        f", from audio track {recording.track} (of {recording.tracks}, counted from 0)" if recording.tracks > 1 else ""
    )
    yield f"read: {recording.length / recording.rate:.2f} s at {recording.rate} Hz{track}"
    for path, gap_samples in zip(recording.paths, recording.gap_samples, strict=True):
        if gap_samples:
            yield f"unreadable or missing: {gap_samples / recording.rate:.2f} s of {path.name}, replaced by silence"
    if difference := recording.length - min(recording.lengths):
        milliseconds = 1000 * difference / recording.rate
        yield f"the files differ in length by up to {milliseconds:.2f} ms; the shorter ones are padded with silence"


def _level_remarks(enhanced: "EnhancedFile", loudness: float | None) -> Iterator[str]:
    if loudness is not None and enhanced.loudness:
        lufs, true_peak_db = enhanced.loudness.lufs, enhanced.loudness.true_peak_db
        yield f"loudness: {lufs:.1f} LUFS; true peak: {true_peak_db:.1f} dBTP"
        if enhanced.limiting_db >= 0.05:
            yield f"a limiter lowered the peaks by up to {enhanced.limiting_db:.1f} dB"
        if abs(lufs - loudness) > 0.5:
            yield f"{loudness:g} LUFS could not be reached without clipping"
        return
    if loudness is not None:
        yield "the loudness was not set: the output is silent, or shorter than the 0.4 s that a measurement needs"
    peak_db = 20 * math.log10(max(enhanced.peak, 1))
    if enhanced.scale != 1:
        peak = f"the peak of {peak_db:+.1f} dBFS" if enhanced.peak > 1 else "the encoded peaks"
        yield f"{peak} would clip, so the output is scaled by a gain of {20 * math.log10(enhanced.scale):.1f} dB"
    elif enhanced.peak > 1:
        yield f"the peak of {peak_db:+.1f} dBFS is above full scale: this file holds it, but a player may clip"


@contextmanager
def _progress(
    recording: "Recording", check_interrupt: Callable[[], None], *, alone: bool
) -> Iterator[Callable[[int], None]]:
    """A bar if it is `alone` on a terminal, else a line now and then. Yields a function that adds finished samples."""
    console = plain_console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not (alone and console.is_terminal))
    task = bar.add_task(os.path.basename(recording.name), total=recording.length)

    def advance(samples: int) -> None:
        check_interrupt()
        before, step = bar.tasks[0].completed, LOGGED_EVERY_S * recording.rate
        bar.advance(task, samples)
        if bar.disable and (before + samples) // step > before // step:
            console.print(f"{recording.name}: {bar.tasks[0].percentage:.0f} %")

    with bar:
        yield advance
