"""What each notebook has left in a run's folder. The summary, `claims.json` and the report are built from this."""

import dataclasses
import json
import math
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock

from ...lab import resources
from ...lab.files import atomic_path
from ...lab.imports import LOCK_FILE

VERDICTS = ("reproduced", "partly reproduced", "not reproduced", "too close to call", "not testable", "inconclusive")
UNFINISHED = "it was interrupted, or is still running"
SWEEP_MARK = b'<h1 id="revcomp-sweep">'
LOCK_TIMEOUT_S = 2  # a notebook in JupyterLab holds the lock only while it writes a file


@dataclass
class Record:
    """One notebook's outputs. Paths are relative to the run's folder."""

    name: str
    profile: str = ""
    title: str = ""
    error: str | None = None
    changed: dict[str, Any] = field(default_factory=dict)  # the parameters that differ from their defaults
    provenance: dict[str, Any] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)  # name: caption
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)  # name: caption, columns and rows as text
    audio: dict[str, str] = field(default_factory=dict)  # file: label
    claims: list[dict[str, Any]] = field(default_factory=list)
    writer: str = ""  # tells the run that may add to these outputs from any earlier one that is still alive

    def write(self, folder: Path) -> None:
        write_text(folder / "records" / f"{self.name}.json", to_json(dataclasses.asdict(self), indent=1))

    def labelled_claims(self) -> list[dict[str, Any]]:
        return [{**claim, "notebook": self.name, "profile": self.profile} for claim in self.claims]

    def new_file(self, folder: Path, relative: str) -> Path:
        """Note a file as this notebook's, and return where to write it."""
        if relative not in self.files:
            self.files.append(relative)
        return folder / relative


def read_record(folder: Path, name: str) -> Record | None:
    path = folder / "records" / f"{name}.json"
    try:
        return Record(**json.loads(path.read_text("utf-8"))) if path.is_file() else None
    except (TypeError, ValueError):
        raise ValueError(f"{path}: not a record of revcomp's; choose another output folder") from None


def read_records(folder: Path) -> list[Record]:
    return [record for path in sorted(folder.glob("records/[!.]*.json")) if (record := read_record(folder, path.stem))]


def refuse_foreign_files(folder: Path, name: str) -> None:
    """Raise if running the notebook `name` into `folder` would replace a file that no run has written."""
    known = read_records(folder)
    at_risk = [f"notebooks/{name}.ipynb", f"notebooks/{name}.html", f"data/{name}.nc"]
    if not (folder / "records").is_dir():
        at_risk += ["claims.json"] if is_sweeps(folder / "index.html") else ["index.html", "claims.json"]
    for relative in at_risk:
        if (folder / relative).exists() and not any(relative in record.files for record in known):
            raise ValueError(f"the run would overwrite {folder / relative}; choose another output folder")


def is_sweeps(page: Path) -> bool:
    """Whether a file is the report of a sweep. As `index.html` that is a copy of `sweep.html`, and may be replaced."""
    return page.is_file() and SWEEP_MARK in page.read_bytes()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The system frees the lock of a process that is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK_FILE).acquire(timeout=LOCK_TIMEOUT_S)
    except filelock.Timeout:
        raise ValueError(f"another run is writing to {folder}; wait for it, or choose another output folder") from None
    with held:
        yield


def begin(folder: Path, name: str, profile: str) -> Record:
    """Record a notebook as unfinished, and move its earlier outputs to `previous` if they are whole.

    A kill may come between any two steps. So nothing is removed until the copy is complete, and from then on the
    record says that what is left is not whole.
    """
    if earlier := read_record(folder, name):
        if earlier.error is None and earlier.files:
            # Only `reproduce` keeps the executed notebook. What Run All has left must not displace its results.
            previous = folder / "previous" / (name if f"notebooks/{name}.ipynb" in earlier.files else f"{name}-run-all")
            shutil.rmtree(previous, ignore_errors=True)
            for relative in earlier.files:
                if (folder / relative).exists():
                    with atomic_path(previous / relative) as temporary:
                        shutil.copy2(folder / relative, temporary)
            earlier.write(previous)
        earlier.error, earlier.writer = UNFINISHED, ""
        earlier.write(folder)
        write_claims(folder)
        for relative in earlier.files:
            (folder / relative).unlink(missing_ok=True)
    record = Record(name, profile, error=UNFINISHED, writer=uuid.uuid4().hex)
    record.write(folder)
    return record


def write_claims(folder: Path) -> None:
    """Gather the claims of every notebook that has run in this folder into `claims.json`."""
    claims = [claim for record in read_records(folder) if record.error is None for claim in record.labelled_claims()]
    write_text(folder / "claims.json", to_json(claims, indent=1))


def published_claims() -> list[dict[str, Any]]:
    """The claims of the committed `paper` run, which an installed package carries too."""
    return json.loads((resources.folder("data") / "results" / "claims.json").read_text("utf-8"))


def output_folder(out_dir: str | Path | None, profile: str) -> Path:
    """The run's folder: `runs/PROFILE` in the working folder, or beside it if that is a checkout's `notebooks`."""
    sources = resources.folder("notebooks").resolve()
    if out_dir is None:
        here = Path.cwd().resolve()
        return (here.parent if here == sources else here) / "runs" / profile
    folder = Path(out_dir).expanduser().resolve()
    if folder in (sources, sources.parent):
        raise ValueError(f"the output folder {out_dir} holds the source notebooks; choose another")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"the output folder {out_dir} is a file")
    return folder


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON: arrays become lists, and numbers that are not finite become null."""

    def plain(item: Any) -> Any:
        item = item.tolist() if hasattr(item, "tolist") else item
        if isinstance(item, dict):
            return {str(key): plain(part) for key, part in item.items()}
        if isinstance(item, list | tuple | range):
            return [plain(part) for part in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(plain(value), indent=indent, ensure_ascii=False)


def without_colours(text: str) -> str:
    """A kernel's message without its terminal codes."""
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text.rstrip("\n") + "\n", encoding="utf-8")
