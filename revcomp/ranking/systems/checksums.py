"""The checksums in set.json. They reveal an edit that was made by mistake; they are no protection against forgery."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ...lab.files import sha256, visible_paths

KEY = "sha256"


def with_checksums(about: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The content of set.json, with a checksum for each file of the folder and one for that content itself."""
    paths = [path for path in visible_paths(folder, recursive=True) if path.is_file()]
    about = about | {"files": {path.relative_to(folder).as_posix(): _of_file(path) for path in paths}}
    return about | {KEY: _of_content(about)}


def first_changed(about: dict[str, Any], folder: Path) -> Path | None:
    """The first file that is missing or was edited, if any. Added files, such as a system's outputs, do not count."""
    if about.get(KEY) != _of_content({name: value for name, value in about.items() if name != KEY}):
        return folder / "set.json"
    files = {folder / name: checksum for name, checksum in about["files"].items()}
    return next((path for path, checksum in files.items() if not path.is_file() or _of_file(path) != checksum), None)


def _of_content(about: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()


def _of_file(path: Path) -> str:
    if path.suffix == ".csv":  # git changes the line ends of text files on Windows
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    return sha256(path)
