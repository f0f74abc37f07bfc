"""The files and folders that parameters name: where they are, what they hold and what a dataset says of them."""

import ast
import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..lab.files import sha256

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
    """The parameters as a dataset records them: file names without their folders, and no output folder."""
    named = with_paths(values, lambda _, path: Path(path).name)
    return {name: value for name, value in named.items() if name != "out_dir"}


def named_paths(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """(parameter name, path) for each file or folder among the parameters."""
    found = []

    def collect(name: str, path: str) -> str:
        found.append((name, path))
        return path

    with_paths(values, collect)
    return found + [("own_estimators", path) for path in option_files(values)]


def option_files(values: Mapping[str, Any]) -> list[str]:
    """Files that keywords name, as in `mine.py:my_psd,weights=w.npz`. They stay as typed, being part of a name."""
    if not values.get("own_estimators"):
        return []
    from ..lab.methods import parse_spec  # slow to import, which every worker of a sweep would pay

    options = (value for spec in values["own_estimators"] for value in parse_spec(spec)[2].values())
    return [value for value in options if isinstance(value, str) and os.path.isfile(value)]


def files_of(path: Path) -> list[Path]:
    """The files that an input consists of: a folder's visible ones, or a script with the neighbours that it uses."""
    if path.is_dir():
        below = (Path(folder, name) for folder, _, names in os.walk(path, followlinks=True) for name in names)
        return sorted(file for file in below if not any(p.startswith(".") for p in file.relative_to(path).parts))
    files = [path]
    for file in files:  # grows as it is read
        if file.suffix == ".py":
            files += sorted(_neighbours(file, path.parent) - set(files))
    return files


def digest(path: str | Path) -> str:
    """SHA-256 of a lone file, or else of the names and hashes of all the input's files."""
    path = Path(path)
    files = files_of(path)
    if files == [path]:
        return sha256(path)
    root = path if path.is_dir() else path.parent
    listing = "".join(f"{sha256(file)}  {file.relative_to(root).as_posix()}\n" for file in files)
    return hashlib.sha256(listing.encode()).hexdigest()


def _spec_with_path(spec: str, change: Callable[[str, str], str]) -> str:
    path, separator, rest = spec.strip().partition(".py:")
    if not separator:
        raise ValueError(f"an estimator is given as FILE.py:FUNCTION or FILE.py:FUNCTION,key=value, got {spec!r}")
    return f"{change('own_estimators', path + '.py')}:{rest}"


def _neighbours(script: Path, root: Path) -> set[Path]:
    """The modules under `root` that a script imports, and the files there that its string literals name."""
    try:
        nodes = list(ast.walk(ast.parse(script.read_bytes())))
    except SyntaxError:  # whoever imports the script reports it
        return set()
    found: set[Path] = set()
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and ".." not in node.value:
            if not os.path.isabs(node.value):
                found.add(root / node.value)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            from_module = node.module if isinstance(node, ast.ImportFrom) else None
            for top in {(from_module or alias.name).partition(".")[0] for alias in node.names} - {"revcomp"}:
                found.update([root / f"{top}.py"], (root / top).rglob("*.py"))
    return {file for file in found if os.path.isfile(file)}
