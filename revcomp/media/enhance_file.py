"""Blind enhancement from files to a file, in memory that does not grow with their length."""

import math
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..algorithms.arrays import Real
from ..enhancement import MAX_SUPPRESSION_DB, Enhancer, Findings
from ..lab.array_file import read_array
from ..lab.audio.decoding import ogg_order
from ..lab.audio.meter import GATE_LUFS, integrated_loudness
from ..lab.audio.recordings import PIECE_SAMPLES, Recording
from ..lab.files import PathLike, atomic_path
from .encoding import read_back, write_audio
from .formats import FLOATING, Encoding, choose_encoding
from .loudness import (
    CEILING_DB,
    MAX_LIMITING_DB,
    Level,
    Measurement,
    check_loudness,
    find_level,
    measure,
)
from .original import read_original
from .takes import refuse_overwriting

HEADROOM = 0.99  # peak of an output that had to be scaled down

Signal = Callable[[], Iterator[Real]]  # gives the pieces (channel, sample) anew at each call
Store = Callable[[Iterable[Real]], Iterator[Real]]  # writes pieces, and gives those that the file then holds


@dataclass(frozen=True)
class EnhancedFile:
    """What `enhance_file` found and did.

    Attributes
    ----------
    track : the number of the enhanced audio track in the output
    left_out : in words, what the input held and the output does not
    copied : the kinds of track that were copied
    peak : of the enhanced signal, with full scale at 1
    scale : the factor that kept the file from clipping, or 1
    loudness : of the file, if one was asked for and could be measured
    limiting_db : by how much the highest peak was lowered for it
    real_time_factor : seconds spent for each second of audio
    """

    findings: Findings
    encoding: Encoding
    track: int
    left_out: list[str]
    copied: list[str]
    peak: float
    scale: float
    loudness: Measurement | None
    limiting_db: float
    real_time_factor: float


def enhance_file(
    recording: Recording,
    output: PathLike,
    method: str = "auto",
    *,
    max_suppression_db: float = MAX_SUPPRESSION_DB,
    array: PathLike | None = None,
    subtype: str | None = None,
    keep_channels: bool = False,
    loudness: float | None = None,
    progress: Callable[[int], None] = lambda samples: None,
) -> EnhancedFile:
    """Write what `revcomp.enhance` makes of the chosen channels to `output`, whole or not at all.

    The suffix sets the format, `subtype` the samples' (by default the input's, if the format has it), and `loudness`
    the level in LUFS. `progress` is told the number of samples in each finished piece, and 0 while the file is written.
    The level is known only at the end, so the pieces wait in a temporary file beside the output.
    """
    started, output = time.perf_counter(), Path(output)
    check_loudness(loudness)
    refuse_overwriting([output], [*recording.paths, *([Path(array)] if array else [])])
    channels, length, rate = len(recording.chosen) if keep_channels else 1, recording.length, recording.rate
    original = read_original(recording.paths[0], recording.track)
    if len(recording.paths) > 1 or recording.chosen[:channels] != list(range(recording.channels)):
        original = replace(original, layout="", same_channels=False)
    order = np.argsort(ogg_order(original.layout)) if original.container == "ogg" and original.layout else slice(None)
    encoding = choose_encoding(output, (channels, length), rate, original, recording.subtype, subtype)
    positions = None if array is None else _positions(array, recording)
    with _about(recording.name):
        enhancer = Enhancer(
            len(recording.chosen),
            length,
            rate,
            method,
            max_suppression_db=max_suppression_db,
            positions=positions,
            labels=recording.chosen,
            keep_channels=keep_channels,
        )
    with atomic_path(output) as partial, tempfile.TemporaryFile(dir=output.parent) as spool:
        with _about(output):  # what the format cannot hold shows before the work
            track = write_audio(partial, [np.zeros((channels, rate // 4))], encoding, original, trial=True)
        with recording.reader() as read, tempfile.TemporaryFile(dir=output.parent) as blocks:
            for piece in enhancer.run(read, blocks, progress):
                spool.write(np.atleast_2d(piece)[order].T.tobytes())
                progress(0)

        def normalised() -> Iterator[Real]:
            spool.seek(0)
            while raw := spool.read(8 * channels * PIECE_SAMPLES):
                progress(0)
                yield np.frombuffer(raw).reshape(-1, channels).T / (enhancer.findings.peak or 1)

        def store(pieces: Iterable[Real]) -> Iterator[Real]:
            write_audio(partial, pieces, encoding, original)
            return read_back(partial, encoding, length, track)

        peak = enhancer.findings.peak
        with _about(output):
            settled = None if loudness is None else _store_at_loudness(normalised, store, encoding, loudness)
            scale = 1.0 if settled else _store_unclipped(normalised, store, encoding, peak)
        written = read_original(partial, track)
    measured, limiting_db = settled or (None, 0.0)
    carried = original.missing_from(written), list(dict.fromkeys(written.tracks))
    speed = (time.perf_counter() - started) / (length / rate)
    return EnhancedFile(enhancer.findings, encoding, track, *carried, peak, scale, measured, limiting_db, speed)


def _store_unclipped(signal: Signal, store: Store, encoding: Encoding, peak: float) -> float:
    """Store a signal whose peak is 1 with this `peak`, or lower if it would clip. Returns the factor."""
    scale = HEADROOM / peak if peak > 1 and encoding.subtype not in FLOATING else 1.0
    while True:
        stored_peak = max(np.abs(piece).max() for piece in store(piece * (peak * scale) for piece in signal()))
        if stored_peak <= 1 or not encoding.bit_rate:
            return scale
        scale *= HEADROOM**2 / stored_peak  # a lossy encoder has added to the peaks


def _store_at_loudness(
    signal: Signal, store: Store, encoding: Encoding, lufs: float
) -> tuple[Measurement, float] | None:
    """Store a signal whose peak is 1 at this loudness, unless it has none. Also returns the limiting in dB."""
    rate, channels = encoding.rate, encoding.channels
    layout = encoding.layout or (f"{channels}c" if channels <= 8 else f"{channels} channels")  # as meters guess it
    start, peaks_db = measure(signal(), rate, layout)
    if not (math.isfinite(start) and start > GATE_LUFS):
        return None

    def predicted(level: Level) -> float:
        return integrated_loudness(level.apply(signal(), rate, layout), rate, layout)

    def stored(level: Level) -> Measurement:
        return measure(store(level.apply(signal(), rate, layout)), encoding.stored_rate, layout)

    level, measured = find_level(Level(min(lufs - start, CEILING_DB + MAX_LIMITING_DB)), lufs, predicted, stored)
    return measured, level.largest_reduction_db(peaks_db)


@contextmanager
def _about(name: PathLike) -> Iterator[None]:
    """Put a file's name before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _positions(array: PathLike, recording: Recording) -> Real:
    """(chosen, 3) from a table whose rows, in the recording's order, are all of its channels or just the chosen."""
    positions, chosen = read_array(array), recording.chosen
    if len(positions) == recording.channels:
        return positions[chosen]
    return read_array(array, len(chosen))[[sorted(chosen).index(channel) for channel in chosen]]
