"""Planning a sweep: its points, each with its checked parameters, input files and key."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...lab import imports
from ..batch import named_files, records
from ..batch.cache import fingerprint
from ..batch.versions import WIDGETS, digest_of, installation
from ..reproduce import notebooks
from ..reproduce.notebooks import Notebook
from . import grid as grids

MAX_INPUT_BYTES = 2**30


@dataclass(frozen=True)
class Point:
    """One run of the notebook. Each input has a name that begins with its hash, the same on every machine."""

    label: str
    values: dict[str, Any]  # with those names in place of paths
    files: dict[str, Path]  # name: where it is on this machine
    beside: dict[str, str]  # path in the kernel's working folder: name
    stem: Path  # where its dataset and notebook go; named by a hash of code, parameters and inputs

    @property
    def dataset(self) -> Path:
        return self.stem.with_suffix(".nc")

    @property
    def notebook(self) -> Path:
        return self.stem.with_suffix(".ipynb")


@dataclass(frozen=True)
class Sweep:
    """A checked sweep that has not run yet."""

    notebook: Notebook
    grid: grids.Grid
    points: list[Point]
    folder: Path
    installation: dict[str, str | None]

    def pending(self) -> list[Point]:
        """The points with no result yet, which include those that failed before."""
        return [point for point in self.points if not point.dataset.exists()]


def plan(
    word: str,
    pairs: Sequence[tuple[str, str]],
    *,
    profile: str | None = None,
    out: Path | None = None,
    estimators: Sequence[str] = (),
) -> Sweep:
    """Turn a command line into a sweep, or raise ValueError. Nothing runs and nothing is written."""
    notebook = notebooks.find(word)
    if not pairs:
        raise ValueError("a sweep needs at least one -p NAME V1,V2,...")
    texts = notebooks.settings(pairs, profile, [notebook])
    grid = grids.parse({name: texts[name] for name, _ in pairs}, notebook.parameters)
    notebooks.check_estimators(estimators, [notebook])
    fixed = {"profile": profile or "quick"} | ({"own_estimators": list(estimators)} if estimators else {})
    profiles = grid.get("profile", [fixed["profile"]])
    folder = records.output_folder(out, "-".join(profiles))
    if (page := folder / "sweep.html").exists() and not records.is_sweeps(page):
        raise ValueError(f"the sweep would overwrite {page}; choose another output folder")
    here, ship = installation(), cache(_ship)
    modules = {module for cell in notebook.code for module in imports.names_in(cell)[0]}
    panels = digest_of(WIDGETS) if any("widgets" in module for module in modules) else None
    code = fingerprint((notebook.code, here, panels, named_files.modules_digest(modules)))

    points = []
    labelled = grids.points({name: grids.labels(name, values) for name, values in grid.items()})
    for swept, labels in zip(grids.points(grid), labelled, strict=True):
        defaults = {name: p.default for name, p in notebook.parameters.items() if name in named_files.PATH_PARAMETERS}
        values = notebook.checked({k: v for k, v in defaults.items() if v} | fixed | swept)
        files: dict[str, Any] = {}
        beside: dict[str, Any] = {}
        for parameter, path in named_files.named_paths(values):
            found = ship(path)[1]
            files |= found
            if parameter == "own_estimators":
                beside |= _beside(path, found)
        values = named_files.with_paths(values, lambda _, path: quote(ship(path)[0]))  # or = would end a name
        key = fingerprint((code, sorted(values.items()), sorted(files)))
        label = ", ".join(f"{name}={value}" for name, value in labels.items())
        points.append(Point(label, values, files, beside, folder / "points" / key[:24]))
    return Sweep(notebook, grid, points, folder, here)


def _ship(path: str) -> tuple[str, dict[str, Path]]:
    """The name that an input has on the workers, and the names of the files that it consists of."""
    source = Path(path).absolute()
    files = named_files.files_of(source)
    if not files:
        raise ValueError(f"{path}: the folder is empty")
    if (size := sum(file.stat().st_size for file in files)) > MAX_INPUT_BYTES:
        raise ValueError(
            f"{path}: holds {size / 2**30:.1f} GiB, and a sweep sends at most 1 GiB of an input to its workers"
        )
    root = named_files.digest(source)[:24]
    return f"{root}/{source.name}", {f"{root}/{file.relative_to(source.parent).as_posix()}": file for file in files}


def _beside(path: str, files: dict[str, Path]) -> dict[str, str]:
    """The files that an estimator may open by a relative path: a keyword's value, or data next to its script."""
    if path.endswith(".py"):
        return {shipped.partition("/")[2]: shipped for shipped in files if not shipped.endswith(".py")}
    if os.path.isabs(path) or ".." in Path(path).parts:
        raise ValueError(
            f"{path}: in a sweep, a file that a keyword names must be given relative to, and inside, the working folder"
        )
    return {(Path(path).parent / shipped.partition("/")[2]).as_posix(): shipped for shipped in files}
