"""Blind enhancement from files to a file, in memory that does not grow with their length."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from ..algorithms.arrays import Real
from ..algorithms.blind import MAX_SUPPRESSION_DB, Enhancer, Findings
from .array_file import read_array
from .audio import audio_files
from .files import PathLike, atomic_path
from .recordings import Recording

HEADROOM = 0.99  # peak of an output that had to be scaled down
FLOATING = ("FLOAT", "DOUBLE")  # the sample formats that hold values beyond full scale
LOSSLESS = ("PCM_16", "PCM_24", "PCM_32", *FLOATING)
FORMAT_OF_SUFFIX = {"AIF": "AIFF", "AIFC": "AIFF", "BWF": "WAV", "WAVE": "WAV", "OGA": "OGG", "OPUS": "OGG"}
FORMAT_OF_SUFFIX |= {"SND": "AU", "SPH": "NIST"}
WAV_BYTES = 2**32 - 2**10
PIECE_SAMPLES = 1 << 16


@dataclass(frozen=True)
class Outcome:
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


def plan_takes(inputs: Sequence[Path], output: PathLike) -> list[tuple[list[Path], Path]]:
    """The files of each take and its output. A folder's files are a take each.

    Takes keep their names in an `output` that is a folder or ends in a slash.
    """
    if not inputs:
        raise ValueError("no input: name an audio file, the mono files of one take, or a folder")
    slash, output = not os.path.basename(output), Path(output)
    folder = next((path for path in inputs if path.is_dir()), None)
    if folder is None:
        return [(list(inputs), output / inputs[0].name if slash or output.is_dir() else output)]
    if len(inputs) > 1:
        raise ValueError(f"{folder}: a folder must be the only input")
    if output.is_file() or (not output.exists() and output.suffix[1:].upper() in soundfile.available_formats()):
        raise ValueError(f"{output}: the output for a folder must be a folder")
    if output.exists() and output.samefile(folder):
        raise ValueError(f"{output}: would overwrite the inputs in that folder; choose another output")
    return [([path], output / path.name) for path in audio_files(folder)]


def passed_over(folder: Path) -> list[str]:
    """The names of the visible files in a folder that `plan_takes` does not take for audio."""
    taken = audio_files(folder)
    return sorted(p.name for p in folder.iterdir() if p.is_file() and p not in taken and not p.name.startswith("."))


def enhance_file(
    recording: Recording,
    output: PathLike,
    method: str = "auto",
    *,
    max_suppression_db: float = MAX_SUPPRESSION_DB,
    array: PathLike | None = None,
    subtype: str | None = None,
    progress: Callable[[int], None] = lambda samples: None,
) -> Outcome:
    """Write what `revcomp.enhance` makes of a recording to `output`, whole or not at all.

    The suffix sets the format, and `subtype` the samples' (by default the input's, if the format has it). `progress`
    is told the number of samples in each finished piece. The level is known only at the end, so the pieces wait in a
    nameless file beside the output.
    """
    started, output = time.perf_counter(), Path(output)
    refuse_overwriting(output, [*recording.paths, *([Path(array)] if array else [])])
    file_format, subtype = _output_format(output, recording, subtype)
    positions = None if array is None else read_array(array, recording.channels)
    try:
        enhancer = Enhancer(
            recording.channels,
            recording.length,
            recording.rate,
            method,
            max_suppression_db=max_suppression_db,
            positions=positions,
        )
    except ValueError as error:
        raise ValueError(f"{recording.name}: {error}") from None
    with atomic_path(output) as partial, tempfile.TemporaryFile(dir=partial.parent) as spool:
        try:
            with soundfile.SoundFile(partial, "w", recording.rate, 1, subtype, format=file_format) as file:
                with recording.reader() as read:
                    for piece in enhancer.run(read):
                        spool.write(piece.tobytes())
                        progress(len(piece))
                gain = enhancer.findings.gain
                peak = gain * enhancer.findings.peak
                scale = HEADROOM / peak if peak > 1 and subtype not in FLOATING else 1.0
                for piece in _pieces(spool):
                    file.write(piece * (gain * scale))
        except soundfile.LibsndfileError as error:
            raise ValueError(f"{output}: cannot be written as {file_format}, {subtype}: {error.error_string}") from None
    duration = recording.length / recording.rate
    return Outcome(enhancer.findings, peak, scale, (time.perf_counter() - started) / duration)


def refuse_overwriting(target: Path, inputs: list[Path]) -> None:
    """Raise if `target` is one of the `inputs`, under any name."""
    for path in inputs:
        if target.exists() and path.exists() and target.samefile(path):
            raise ValueError(f"{target}: would overwrite the input {path}; choose another output")


def _output_format(path: Path, recording: Recording, subtype: str | None) -> tuple[str, str]:
    """soundfile's names for the format of the file and of its samples."""
    suffix = path.suffix[1:].upper()
    file_format = FORMAT_OF_SUFFIX.get(suffix, suffix)
    if file_format not in soundfile.available_formats() or file_format in ("RAW", "SD2"):  # these need a second file
        raise ValueError(f"{path}: the name must end in an audio format's suffix, such as .wav, .flac or .ogg")
    offered = soundfile.available_subtypes(file_format)
    if subtype is None:
        like_input = [recording.subtype, "PCM_24"] if recording.subtype in LOSSLESS else []
        wanted = ["OPUS"] if suffix == "OPUS" else like_input
        subtype = next((name for name in wanted if name in offered), soundfile.default_subtype(file_format))
    elif (subtype := subtype.upper()) not in offered:
        raise ValueError(f"{path}: {file_format} has no subtype {subtype!r}; choose from {', '.join(offered)}")
    width = {"DOUBLE": 8, "PCM_24": 3, "PCM_16": 2}.get(subtype, 4)
    if file_format in ("WAV", "AIFF") and width * recording.length > WAV_BYTES:
        raise ValueError(f"{path}: {file_format} holds at most 4 GiB; write .flac or .rf64 instead")
    return file_format, subtype


def _pieces(spool: IO[bytes]) -> Iterator[Real]:
    spool.seek(0)
    while raw := spool.read(8 * PIECE_SAMPLES):
        yield np.frombuffer(raw)
