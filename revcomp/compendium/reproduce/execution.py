"""Executing one notebook through papermill, in a quiet kernel of the running interpreter."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager
from papermill.parameterize import parameterize_notebook

from .. import published
from ..batch.records import without_colours

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# As in the command itself, garbage is collected seldom, and not at the end.
_START = (
    "import atexit, gc, runpy; gc.set_threshold(10_000); atexit.register(gc.freeze); "
    "runpy.run_module('ipykernel', run_name='__main__')"
)
_WIDGET = "application/vnd.jupyter.widget-view+json"
_QUIET = logging.Logger("kernel", logging.CRITICAL)  # failures are returned, so nothing needs logging

Progress = Callable[[str], None]


def execute(
    text: str,
    values: Mapping[str, Any],
    *,
    cwd: Path,
    environment: Mapping[str, str] | None = None,
    progress: Progress = lambda _: None,
    stop: Event | None = None,
) -> tuple[NotebookNode, str | None]:
    """Run a notebook, given as JSON, with these parameters. Returns it with its outputs, and its error if any.

    Another thread can end it within seconds by setting `stop`.
    """
    notebook = tidy(nbformat.reads(text, as_version=4))
    for part in (notebook, *notebook.cells):
        part.metadata["papermill"] = {}
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    plain = json.loads(json.dumps(values))  # papermill would write a tuple as text
    notebook = parameterize_notebook(notebook, plain, kernel_name="python3", language="python")
    manager = NotebookExecutionManager(notebook, progress_bar=False, autosave_cell_every=0)
    manager.notebook_start()

    with tempfile.TemporaryDirectory(prefix="revcomp-") as scratch, open(Path(scratch, "log"), "wb") as log:
        variables = {**os.environ, **_ONE_THREAD, **(environment or {})}
        variables |= {"IPYTHONDIR": scratch, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
        variables.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask sets it for its workers; it slows numpy down
        if paths := variables.get("PYTHONPATH"):  # the kernel may work in another folder
            variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
        client = _Client(manager, km=_kernel(Path(scratch)), log=_QUIET, startup_timeout=300, record_timing=False)
        client.progress, client.stop, client.store_widget_state = progress, stop or Event(), False
        client.on_cell_start = client.check_stop
        try:
            client.execute(cwd=str(cwd), env=variables, stdout=log, stderr=log, cleanup_kc=True)
            error = _raised(notebook)
        except DeadKernelError:
            cause = "interrupted" if client.stop.is_set() else "the kernel died, by a crash or for lack of memory"
            error = f"{_last_cell(notebook)}: {cause}"
        except RuntimeError as failure:
            last_words = Path(log.name).read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
            error = f"the start of the kernel: {failure}. {last_words}"
    return tidy(notebook), error


def tidy(notebook: NotebookNode) -> NotebookNode:
    """Remove what differs from run to run or is dead once the kernel has gone: timings, progress bars, widgets."""
    declared = {key: value for key, value in notebook.metadata.items() if key == published.KEY}
    notebook.metadata = nbformat.from_dict(
        {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python"},
            **declared,
        }
    )
    for cell in notebook.cells:
        kept = {key: cell.metadata[key] for key in ("jupyter", "tags") if cell.metadata.get(key)}  # "jupyter" collapses
        cell.metadata = nbformat.from_dict(kept)
        for output in list(cell.get("outputs", ())):
            data = output.get("data", {})
            lone_widget = data.pop(_WIDGET, None) and "image/png" not in data
            if lone_widget or "progress" in output.get("metadata", ()):
                cell.outputs.remove(output)
    return notebook


class _Kernel(AsyncKernelManager):
    @property
    def kernel_spec(self) -> KernelSpec:
        """This interpreter, whichever kernels the user has installed, and deaf to modules in the working folder."""
        # Not ipykernel_launcher: that drops the working folder from the path even if PYTHONPATH has put it there.
        launch = [sys.executable, "-c", _START, "-f", "{connection_file}"]
        options = ["--InteractiveShellApp.ignore_cwd=True"]
        return KernelSpec(argv=launch + options, language="python", env={"PYTHONSAFEPATH": "1"})


def _kernel(scratch: Path) -> _Kernel:
    # Kernels that start together can pick the same TCP port; sockets in a private folder cannot clash.
    sockets = {"transport": "ipc", "ip": str(scratch / "k")} if os.name == "posix" and len(bytes(scratch)) < 90 else {}
    # One that has had workers never ends by itself: it waits for their resource tracker, which waits for it.
    return _Kernel(connection_file=str(scratch / "kernel.json"), log=_QUIET, shutdown_wait_time=1.0, **sockets)


class _Client(PapermillNotebookClient):
    progress: Progress
    stop: Event

    def check_stop(self, **_: Any) -> None:
        if self.stop.is_set():
            raise DeadKernelError("stopped")

    async def _async_check_alive(self) -> None:
        """nbclient asks this each second while a cell runs."""
        self.check_stop()
        await super()._async_check_alive()

    def process_message(self, message: dict[str, Any], cell: NotebookNode, index: int) -> Any:
        counts = message["content"].get("metadata", {}).get("progress")
        if counts or message["msg_type"] == "execute_input":
            conditions = f", {counts[0]} of {counts[1]} done" if counts else ""
            self.progress(f"cell {index + 1} of {len(self.nb.cells)}{conditions}")
        return super().process_message(message, cell, index)


def _raised(notebook: NotebookNode) -> str | None:
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error" and cell.metadata.papermill["exception"]:
                return f"{_last_cell(notebook)}: {output.ename}: {without_colours(output.evalue).strip()}"
    return None


def _last_cell(notebook: NotebookNode) -> str:
    """The last cell that was started, by its position and by its prompt in the executed notebook."""
    started = [cell for cell in notebook.cells if cell.metadata.papermill["start_time"]]
    return f"cell {len(started)} (In [{sum(cell.cell_type == 'code' for cell in started)}])"
