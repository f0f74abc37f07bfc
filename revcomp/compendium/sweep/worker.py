"""The side of a sweep that runs on Dask's workers, which share no disk with the command that started it."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from distributed import Worker, WorkerPlugin, get_worker

from ...lab.files import atomic_path
from ..batch import named_files
from ..batch.versions import installation


@dataclass(frozen=True)
class Outcome:
    """What comes back from a point: a dataset or an error, and the executed notebook if it was started."""

    dataset: bytes | None = None
    error: str | None = None
    notebook: str | None = None


class Shipment(WorkerPlugin):
    """Writes the input files on every worker, also on those that join later."""

    def __init__(self, files: Mapping[str, bytes], store: Path | None) -> None:
        self.files, self.store = files, store

    def setup(self, worker: Worker) -> None:
        for name, content in self.files.items():
            path = _store(self.store, worker) / "inputs" / name
            if not path.exists():  # the name begins with the content's hash
                with atomic_path(path) as temporary:
                    temporary.write_bytes(content)


def run_point(
    name: str,
    text: str,
    values: Mapping[str, Any],
    beside: Mapping[str, str],
    expected: Mapping[str, str | None],
    store: Path | None,
) -> Outcome:
    """Run the notebook `text` on one core.

    Paths in `values` are names in the shipment. `beside` maps names in the working folder to such names, `expected`
    is the client's `installation()`, and `store` is a lasting folder for the cache, if the worker can reach one.
    """
    import nbformat  # these two take seconds to import, and only workers need them

    from ..reproduce.execution import execute

    if different := [key for key, version in installation().items() if version != expected.get(key)]:
        return Outcome(error=f"the worker's installation differs from this one in: {', '.join(different)}")
    worker = get_worker()
    store = _store(store, worker)
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as scratch:
        cwd, out = Path(scratch, "cwd"), Path(scratch, "out")
        cwd.mkdir()
        for relative, shipped in beside.items():
            (cwd / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(store / "inputs" / shipped, cwd / relative)
        values = named_files.with_paths(values, lambda _, shipped: str(store / "inputs" / unquote(shipped)))
        environment = {"LOKY_MAX_CPU_COUNT": "1", "REVCOMP_CACHE": str(store)}
        executed, error = execute(text, {**values, "out_dir": str(out)}, cwd=cwd, environment=environment)
        dataset = out / "data" / f"{name}.nc"
        if error is None and dataset.exists():
            return Outcome(dataset.read_bytes(), None, nbformat.writes(executed))
    error = (error or "the notebook saved no dataset").replace(str(store / "inputs"), "inputs")
    return Outcome(None, error, nbformat.writes(executed))


def _store(store: Path | None, worker: Worker) -> Path:
    return store or Path(worker.local_directory, "revcomp")
