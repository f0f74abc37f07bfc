"""The words of each speech file, from a table with a tab between a file's path and its words."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from ..audio.reading import AUDIO_SUFFIXES
from ..files import visible_paths
from ..remarks import listed, remark

TABLE = "transcripts.tsv"

# A cell is quoted only if the quotes enclose all of it. The csv module would take the mark that opens `"Go," he said`
# for quoting too, and would swallow the following rows after a mark that is never closed.
_CELL = re.compile(r' *(?:"((?:[^"\t]|"")*+|(?:[^"\n]|"")*+)" *|([^\t\n]*))([\t\n])')
_FILE_HEADING = re.compile(r"((audio|wav|utterance|file)[ _]?)*(file|name|path|id|audio|wav|utterance)", re.IGNORECASE)
_WORDS_HEADING = re.compile(r"words|text|sentence|transcript(ion)?s?", re.IGNORECASE)


def folder_transcripts(folder: Path, files: Sequence[Path]) -> dict[Path, str]:
    """The words of those `files` that a table in the folder, or in a folder below it, lists."""
    words: dict[Path, str] = {}
    for path in visible_paths(folder, recursive=True):
        if path.name.lower() == TABLE:
            matched, unmatched = read_transcripts(path, [file for file in files if path.parent in file.parents])
            names = listed([repr(name) for name in unmatched])
            if not matched:
                raise ValueError(f"{path}: no row matches an audio file: {names or 'the table is empty'}")
            if unmatched:
                remark(f"{path.relative_to(folder).as_posix()}: no audio file matches {names}")
            words |= matched
        elif path.stem.lower() == "transcripts" and path.is_file():
            remark(f"{path.name} is not read: transcripts must be in {TABLE}, with a tab after each file's name")
    if words and (without := [file.relative_to(folder).as_posix() for file in files if not words.get(file)]):
        remark(f"{TABLE} has no words for {listed(without)}")
    return words


def read_transcripts(table: Path, files: Sequence[Path]) -> tuple[dict[Path, str], list[str]]:
    """The words of those `files` that the table lists, and the names in its rows that match no file.

    A row gives the path from the table's folder, with or without the suffix. The end of a path, such as the file's
    name, will do if it fits only one file.
    """
    by_path: dict[str, list[Path]] = {}
    by_ending: dict[str, list[Path]] = {}
    for file in files:
        relative = file.relative_to(table.parent).as_posix()
        for name in (relative, _without_suffix(relative)):
            by_path.setdefault(name, []).append(file)
        parts = _loosely(os.path.abspath(file)).split("/")
        for start in range(len(parts)):
            by_ending.setdefault("/".join(parts[start:]), []).append(file)

    words: dict[Path, str] = {}
    unmatched = []
    for name, text in _entries(table):
        path = PurePosixPath(name.replace("\\", "/")).as_posix()
        matches = by_path.get(path) or by_ending.get(_loosely(path), [])
        if len(matches) > 1:
            fitting = listed([file.relative_to(table.parent).as_posix() for file in matches])
            raise ValueError(f"{table}: {name!r} fits several files ({fitting}); write its path from this folder")
        if not matches:
            unmatched.append(name)
        elif words.setdefault(matches[0], text) != text:
            raise ValueError(f"{table}: {name!r} has two rows with different words")
    return words, unmatched


def _entries(table: Path) -> list[tuple[str, str]]:
    """(file, words) from the columns that a header names, or else from the first two that are not empty."""
    rows = [row for row in _rows(table) if any(row)]
    if rows and all(len(row) < 2 for row in rows):
        raise ValueError(f"{table}: a tab must stand between the file's name and its words in {rows[0][0]!r}")
    name_column = min((next(index for index, cell in enumerate(row) if cell) for row in rows), default=0)
    words_column = name_column + 1
    for number, row in enumerate(rows[:5]):  # a title may stand above the header
        names = [index for index, cell in enumerate(row) if _FILE_HEADING.fullmatch(cell)]
        texts = [index for index, cell in enumerate(row) if _WORDS_HEADING.fullmatch(cell)]
        if names and texts:
            name_column = next((index for index in names if row[index].lower() != "id"), names[0])
            words_column, rows = texts[0], rows[number + 1 :]
            break
    padded = (row + [""] * (max(name_column, words_column) + 1 - len(row)) for row in rows)
    return [(row[name_column], " ".join(row[words_column].split())) for row in padded]


def _rows(table: Path) -> Iterator[list[str]]:
    try:
        content = table.read_bytes()
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise ValueError(f"{table}: not UTF-8 text; save it with that encoding") from None
    except OSError as error:
        raise ValueError(f"{table}: {str(error.strerror).lower()}") from None
    row = []
    for quoted, plain, end in _CELL.findall(re.sub(r"\r\n?", "\n", text) + "\n"):
        row.append((quoted.replace('""', '"') or plain).strip())
        if end == "\n":
            yield row
            row = []


def _without_suffix(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return stem if suffix.lower() in AUDIO_SUFFIXES else path


def _loosely(path: str) -> str:
    """A path without what differs between systems and conversions: case, composed accents, slashes and suffix."""
    return unicodedata.normalize("NFC", _without_suffix(path)).casefold().replace("\\", "/")
