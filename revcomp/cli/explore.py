"""`revcomp explore`."""

import json
import os
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from cyclopts import Parameter

from .options import plain_console


def explore(
    file: Path = Path("explore.ipynb"),
    /,
    *,
    port: int | None = None,
    browser: bool = True,
    allow_root: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Open the live panels in JupyterLab, in a notebook that is yours to edit.

    Parameters
    ----------
    file
        Your copy of the interactive notebook. It is made if it is missing, and otherwise opened as it is.
    port
        JupyterLab's port; by default the first free one from 8888.
    browser
        Open a web browser, besides printing the address.
    allow_root
        Let JupyterLab run as root, as in a container.
    """
    if port is not None and not 1 <= port <= 65535:
        raise ValueError(f"--port must be from 1 to 65535, got {port}")
    made, console = make_copy(file), plain_console()
    console.print(f"Made {file}." if made else f"Opening your {file} as it is; delete it to get a fresh one.")
    console.print("In JupyterLab, choose Run > Run All Cells. Press Ctrl+C twice here to stop.", style="bold")

    from jupyterlab.labapp import LabApp

    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")  # this environment's kernel, before one the user installed
    arguments = [f"--ServerApp.root_dir={file.absolute().parent}", f"--LabApp.default_url=/lab/tree/{quote(file.name)}"]
    if port:
        arguments.append(f"--port={port}")
    if not browser:
        arguments.append("--no-browser")
    if allow_root:
        arguments.append("--allow-root")
    LabApp.launch_instance(arguments)


def make_copy(file: Path) -> bool:
    """Copy the notebook to `file` unless that exists, and tell whether it was copied.

    The copy has no outputs: a picture of sliders that do not move would be mistaken for a broken panel.
    """
    from ..compendium import published
    from ..lab.files import atomic_path

    source = next((path for path in published.paths() if published.declaration(path.stem).interactive), None)
    if source is None:
        raise ValueError("the interactive notebook is missing; install revcomp again")
    if file.suffix != ".ipynb" or file.name.startswith("."):
        raise ValueError(f"{file}: the name must end in .ipynb, and not begin with a dot")
    if file.is_file() and file.samefile(source):
        raise ValueError(f"{file}: this is the source notebook, which JupyterLab would overwrite; choose another name")
    if file.is_file():
        return False
    if os.path.lexists(file):
        raise ValueError(f"{file}: exists, but is not a file")
    notebook = json.loads(source.read_text("utf-8"))
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    with atomic_path(file) as temporary:
        temporary.write_text(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", "utf-8")
    return True
