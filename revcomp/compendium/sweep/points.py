"""`revcomp sweep`: one notebook over a grid of parameters, resumable, merged into one dataset."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...lab import imports
from ...lab.files import atomic_path
from .. import results
from ..batch import named_files, notebooks, records
from ..batch.cache import fingerprint
from ..batch.notebooks import Notebook
from ..batch.versions import WIDGETS, digest_of, installation, versions
from . import grid as grids

if TYPE_CHECKING:
    from .worker import Outcome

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

    def run(
        self,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[Point, str | None], None] = lambda point, error: None,
    ) -> dict[str, str]:
        """Compute the pending points and write `sweep.nc` and the report. Returns each failed point's error."""
        errors: dict[str, str] = {}

        def receive(point: Point, outcome: "Outcome") -> None:
            if outcome.notebook:
                records.write_text(point.notebook, outcome.notebook)
            if outcome.dataset:
                with atomic_path(point.dataset) as temporary:
                    temporary.write_bytes(outcome.dataset)
            else:
                errors[point.label] = str(outcome.error)
            progress(point, outcome.error)

        with records.locked(self.folder):
            if pending := self.pending():
                paths = {name: path for point in pending for name, path in point.files.items()}
                files = {name: path.read_bytes() for name, path in paths.items()}  # now, before anyone edits them
                from .cluster import compute

                (self.folder / "points").mkdir(exist_ok=True)
                compute(self, pending, files, receive, jobs=jobs, scheduler=scheduler)
            outcomes = [errors.get(point.label) or results.load(point.dataset) for point in self.points]
            merged = grids.merge(self.notebook.name, self.grid, outcomes)
            results.save(merged.assign_attrs(versions=records.to_json(versions())), self.folder / "sweep.nc")
            self._report(outcomes)
        return errors

    def _report(self, outcomes: Sequence[Any]) -> None:
        """There a point goes by the parameters that vary. The others stand once, in the title."""
        from .report import write_report  # slow to import

        axes = {name: [f"{name}={label}" for label in grids.labels(name, values)] for name, values in self.grid.items()}
        fixed = [words[0] for words in axes.values() if len(words) == 1]
        names = [", ".join(word for word in point.values() if word not in fixed) for point in grids.points(axes)]
        title = "; ".join([self.notebook.title, *fixed])
        write_report(self.folder, title, dict(zip(names if len(names) > 1 else ["It"], outcomes, strict=True)))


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
        values = named_files.with_paths(values, lambda _, path: ship(path)[0])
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
