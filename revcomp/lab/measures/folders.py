"""Scoring a folder of recordings, each against the reference of the same name."""

from collections.abc import Iterator
from pathlib import Path

import joblib

from ..audio import audio_files
from ..parallel import parallel_map
from .names import shared_suffix
from .scoring import Scores, score_files


def score_folder(
    degraded: Path, reference: Path | None, *, channel: int | None = None, align: bool = True, jobs: int | None = None
) -> Iterator[tuple[str, Scores | str]]:
    """For each audio file in a folder or below it, its name there, and its scores or why it has none.

    `reference` is a folder, or one file for all. In a folder, a name may have another extension, and may lack a
    suffix that all recordings share, such as "_enhanced". A reference that no recording matches is listed too, since
    a missing output must not pass unseen.
    """
    files = _by_name(degraded, without=reference)
    if reference is None or reference.is_file():
        partners = {name: [reference] for name in files}
        unmatched = []
    else:
        references, by_stem = _by_name(reference, without=degraded), dict[str, list[Path | None]]()
        for name, path in references.items():
            by_stem.setdefault(_stem(name), []).append(path)
        suffix = shared_suffix(map(_stem, files), by_stem)
        stems = {name: _stem(name).removesuffix(suffix) for name in files}
        exact = {name: Path(stem + name.suffix) for name, stem in stems.items()}
        partners = {
            name: [references[exact[name]]] if exact[name] in references else by_stem.get(stems[name], [])
            for name in files
        }
        matched = set(stems.values())
        unmatched = [name for name in references if _stem(name) not in matched]
    calls = [(path, partners[name], channel, align) for name, path in files.items()]
    outcomes = parallel_map(_attempt, calls, jobs=min(jobs or joblib.cpu_count(), len(calls)))
    yield from zip(map(Path.as_posix, files), outcomes, strict=True)
    for name in unmatched:
        yield name.as_posix(), f"missing: it is among the references, but not in {degraded}"


def _stem(name: Path) -> str:
    return name.with_suffix("").as_posix()


def _by_name(folder: Path, without: Path | None) -> dict[Path, Path]:
    """The audio files below a folder, but for those in `without` if that lies inside it."""
    paths = audio_files(folder, recursive=True)
    if without and folder.resolve() in without.resolve().parents:
        paths = [path for path in paths if not path.resolve().is_relative_to(without.resolve())]
    if not paths:
        raise ValueError(f"{folder}: holds no audio files but those of {without}")
    return {path.relative_to(folder): path for path in paths}


def _attempt(path: Path, references: list[Path | None], channel: int | None, align: bool) -> Scores | str:
    if len(references) != 1:
        return f"{len(references)} references have its name" if references else "no reference has its name"
    try:
        scores = score_files(path, references[0], channel=channel, align=align)
    except ValueError as error:
        return str(error)
    return scores if any(value is not None for value in scores.values()) else scores.reasons["srmr"]
