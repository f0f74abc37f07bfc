"""Which files make a take, and where its output goes. All is decided before any work."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..lab.audio.reading import AUDIO_SUFFIXES, audio_files
from ..lab.files import PathLike, visible_paths
from .formats import format_of


class Take(NamedTuple):
    """The files of one recording and its output, which is `renamed` if it could not keep the input's format."""

    paths: list[Path]
    output: Path
    renamed: bool = False


def is_output_folder(inputs: Sequence[Path], output: PathLike) -> bool:
    """Whether `output` names a folder, in which each take gets the name of its input."""
    return not os.path.basename(output) or Path(output).is_dir() or any(path.is_dir() for path in inputs)


def plan_takes(inputs: Sequence[Path], output: PathLike) -> list[Take]:
    """One take of all `inputs` if `output` is a file, and a take for each if it is a folder or ends in a slash.

    A folder as input is mirrored, with its subfolders.
    """
    if not inputs:
        raise ValueError("no input: name an audio file, the mono files of one take, or a folder")
    if not is_output_folder(inputs, output):
        return [Take(list(inputs), Path(output))]
    slash, output = not os.path.basename(output), Path(output)
    folder = next((path for path in inputs if path.is_dir()), None)
    if folder is not None and len(inputs) > 1:
        raise ValueError(f"{folder}: a folder must be the only input")
    if output.is_file() or not (slash or output.is_dir() or output.suffix.lower() not in AUDIO_SUFFIXES):
        raise ValueError(f"{output}: the output for {'a folder' if folder else 'separate takes'} must be a folder")
    return _mirrored(folder, output) if folder else _named(inputs, [output / path.name for path in inputs])


def _mirrored(folder: Path, output: Path) -> list[Take]:
    if output.exists() and output.samefile(folder):
        raise ValueError(f"{output}: would overwrite the inputs in that folder; choose another output")
    paths = audio_files(folder, recursive=True)
    earlier = {path for path in paths if _in_nested_output(path, folder, output)}
    paths = [path for path in paths if path not in earlier]
    takes = _named(paths, [output / path.relative_to(folder) for path in paths])
    # An output folder within the input holds the results of an earlier run, unless it has files that no take explains.
    if {path.resolve() for path in earlier} - {take.output.resolve() for take in takes}:
        refuse_overwriting([take.output for take in takes], earlier)
    if not takes:
        raise ValueError(f"{folder}: holds no audio files outside the output folder {output}")
    return takes


def _in_nested_output(path: Path, folder: Path, output: Path) -> bool:
    """Whether a file lies in an output folder that itself lies within the input folder."""
    return output.resolve().is_relative_to(folder.resolve()) and path.parent.resolve().is_relative_to(output.resolve())


def _named(paths: Sequence[Path], outputs: list[Path]) -> list[Take]:
    """memo.wma, which cannot be written, becomes memo.wav; or memo.wma.wav, if another take would have that name."""
    plain = [output if format_of(output) else output.parent / f"{output.stem}.wav" for output in outputs]
    uses = Counter(str(output).casefold() for output in plain)  # many disks do not tell capitals apart
    takes: dict[str, Take] = {}
    for path, kept, output in zip(paths, outputs, plain, strict=True):
        if output != kept and uses[str(output).casefold()] > 1:
            output = Path(f"{kept}.wav")
        take = Take([path], output, renamed=output != kept)
        if (other := takes.setdefault(str(output).casefold(), take)) is not take:
            raise ValueError(f"{output}: would be the output of both {other.paths[0]} and {path}; rename one of them")
    return list(takes.values())


def skipped_files(folder: Path, output: Path, takes: list[Take]) -> list[str]:
    """The visible files under a folder that are in no take, and the linked or locked folders that were not entered."""
    taken = {take.paths[0] for take in takes}
    return [
        str(path.relative_to(folder))
        for path in visible_paths(folder, recursive=True)
        if path not in taken
        and (not path.is_dir() or path.is_symlink() or not os.access(path, os.R_OK))
        and not _in_nested_output(path, folder, output)
    ]


def refuse_overwriting(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise if any of the `targets` is one of the `inputs`, under any name."""
    known = {_identity(path): path for path in inputs if path.exists()}
    for target in targets:
        target_itself = target.resolve()  # "new/../a.wav" exists only once "new" has been made
        if target_itself.exists() and (path := known.get(_identity(target_itself))):
            raise ValueError(f"{target}: would overwrite the input {path}; choose another output")


def refuse_existing(targets: Iterable[Path]) -> None:
    """Raise if any of the `targets` exists. The user did not name them, and they may be other recordings."""
    existing = [target for target in targets if target.is_symlink() or target.resolve().exists()]
    if existing:
        others = f" (as do {len(existing) - 1} more of the outputs)" if len(existing) > 1 else ""
        raise ValueError(f"{existing[0]}: already exists{others}; choose another folder, or add --overwrite")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
