"""The files and folders that parameters name: where they are, what they hold and what a dataset says of them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ...lab import imports
from ...lab.files import sha256
from ...lab.own_code import parse_spec, split_name

PATH_PARAMETERS = ("array", "responses", "speech", "noise_file", "recording", "sweep_file")


def with_paths(values: Mapping[str, Any], change: Callable[[str, str], str]) -> dict[str, Any]:
    """A copy of the parameters with each path replaced by `change(parameter name, path)`."""
    changed = dict(values)
    for name in PATH_PARAMETERS:
        if isinstance(values.get(name), str):
            changed[name] = change(name, values[name])
    if values.get("own_estimators"):
        changed["own_estimators"] = [_spec_with_path(spec, change) for spec in values["own_estimators"]]
    return changed


def absolute(values: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with their paths resolved against the working folder. A missing file is an error."""

    def resolve(name: str, path: str) -> str:
        resolved = os.path.abspath(os.path.expanduser(path))
        if not os.path.exists(resolved):
            raise ValueError(f"parameter {name}: there is no file or folder {path}")
        return resolved

    return with_paths(values, resolve)


def portable(values: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as a dataset records them: file names without their folders, and nothing on where it ran."""
    named = with_paths(values, lambda _, path: Path(path).name)
    return {name: value for name, value in named.items() if name not in ("out_dir", "jobs")}


def named_paths(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """(parameter name, path) for each file or folder among the parameters."""
    found = []

    def collect(name: str, path: str) -> str:
        found.append((name, path))
        return path

    with_paths(values, collect)
    return found + [("own_estimators", path) for path in option_files(values)]


def option_files(values: Mapping[str, Any]) -> list[str]:
    """Files and subfolders that keywords name, as in `mine.py:f,taps=w.npz`. As part of a name, they stay as typed."""
    if not values.get("own_estimators"):
        return []
    options = (value for spec in values["own_estimators"] for value in parse_spec(spec)[2].values())
    texts = [value for value in options if isinstance(value, str)]
    subfolders = [text for text in texts if os.path.isdir(text) and Path.cwd() in Path(text).resolve().parents]
    return [text for text in texts if os.path.isfile(text) or (text in subfolders and not os.path.isabs(text))]


def files_of(path: Path) -> list[Path]:
    """The files that an input consists of: a folder's visible ones, or a script with what it uses beside it."""
    if path.is_dir():
        return imports.visible_files(path)
    return [file for file in imports.reached([path], path.parent) if file.is_relative_to(path.parent)]


def digest(path: str | Path) -> str:
    """SHA-256 of a lone file, or else of the names and hashes of its files, a script's modules elsewhere included."""
    path = Path(path).absolute()
    if path.is_dir():
        return _listed(files_of(path), path)
    files = imports.reached([path], path.parent)
    return sha256(path) if files == [path] else _listed(files, path.parent)


def modules_digest(modules: Iterable[str]) -> str:
    """SHA-256 of those modules that are the user's, and of all that they use."""
    return _listed(imports.reached(imports.module_files(modules)))


def _listed(files: list[Path], root: Path | None = None) -> str:
    names = (file.relative_to(root).as_posix() if root and root in file.parents else file.name for file in files)
    listing = "".join(f"{sha256(file)}  {name}\n" for file, name in zip(files, names, strict=True))
    return hashlib.sha256(listing.encode()).hexdigest()


def _spec_with_path(spec: str, change: Callable[[str, str], str]) -> str:
    name, source = split_name(spec)
    path, separator, rest = source.partition(".py:")
    if not separator:
        raise ValueError(f"an estimator is given as FILE.py:FUNCTION or NAME=FILE.py:FUNCTION,key=value, got {spec!r}")
    changed = f"{change('own_estimators', path + '.py')}:{rest}"
    return f"{name}={changed}" if name else changed
