"""Blind enhancement from files to a file, in memory that does not grow with their length."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from ...algorithms.arrays import Real
from ...algorithms.blind import MAX_SUPPRESSION_DB, Enhancer, Findings
from ..array_file import read_array
from ..files import PathLike
from .encoding import FLOATING, audio_writer, choose_subtype
from .recordings import PIECE_SAMPLES, Recording
from .takes import refuse_overwriting

HEADROOM = 0.99  # peak of an output that had to be scaled down


@dataclass(frozen=True)
class EnhancedFile:
    """What `enhance_file` found and did.

    Attributes
    ----------
    peak : of the enhanced signal, with full scale at 1
    scale : the factor that kept the file from clipping, or 1
    real_time_factor : seconds spent for each second of audio
    """

    findings: Findings
    peak: float
    scale: float
    real_time_factor: float


def enhance_file(
    recording: Recording,
    output: PathLike,
    method: str = "auto",
    *,
    max_suppression_db: float = MAX_SUPPRESSION_DB,
    array: PathLike | None = None,
    subtype: str | None = None,
    progress: Callable[[int], None] = lambda samples: None,
) -> EnhancedFile:
    """Write what `revcomp.enhance` makes of the chosen channels to `output`, whole or not at all.

    The suffix sets the format, and `subtype` the samples' (by default the input's, if the format has it). `progress`
    is told the number of samples in each finished piece. The level is known only at the end, so the pieces wait in a
    nameless file beside the output.
    """
    started, output = time.perf_counter(), Path(output)
    refuse_overwriting([output], [*recording.paths, *([Path(array)] if array else [])])
    subtype = choose_subtype(output, recording.rate, recording.length, subtype, like=recording.subtype)
    positions = None if array is None else _positions(array, recording)
    try:
        enhancer = Enhancer(
            len(recording.chosen),
            recording.length,
            recording.rate,
            method,
            max_suppression_db=max_suppression_db,
            positions=positions,
            labels=recording.chosen,
        )
    except ValueError as error:
        raise ValueError(f"{recording.name}: {error}") from None
    with (
        ExitStack() as until_checked,  # closing the spool sooner would free the room whose lack the writer looks for
        audio_writer(output, recording.rate, recording.length, subtype) as file,
        recording.reader() as read,
    ):
        spool = until_checked.enter_context(tempfile.TemporaryFile(dir=output.parent))
        for piece in enhancer.run(read):
            spool.write(piece.tobytes())
            progress(len(piece))
        gain = enhancer.findings.gain
        peak = gain * enhancer.findings.peak
        scale = HEADROOM / peak if peak > 1 and subtype not in FLOATING else 1.0
        for piece in _pieces(spool):
            file.write(piece * (gain * scale))
    duration = recording.length / recording.rate
    return EnhancedFile(enhancer.findings, peak, scale, (time.perf_counter() - started) / duration)


def _positions(array: PathLike, recording: Recording) -> Real:
    """(chosen, 3) from a table whose rows, in the recording's order, are all of its channels or just the chosen."""
    positions, chosen = read_array(array), recording.chosen
    if len(positions) == recording.channels:
        return positions[chosen]
    return read_array(array, len(chosen))[[sorted(chosen).index(channel) for channel in chosen]]


def _pieces(spool: IO[bytes]) -> Iterator[Real]:
    spool.seek(0)
    while raw := spool.read(8 * PIECE_SAMPLES):
        yield np.frombuffer(raw)
