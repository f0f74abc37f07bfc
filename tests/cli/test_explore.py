"""`revcomp explore` up to the start of JupyterLab; tests/compendium/widgets/test_jupyterlab.py goes on from there."""

import json
import os
from pathlib import Path

import nbformat
import pytest
from jupyterlab.labapp import LabApp

from revcomp.cli import main
from revcomp.lab import resources


@pytest.fixture
def launches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    calls = []
    monkeypatch.setattr(LabApp, "launch_instance", calls.append)
    return calls


@pytest.fixture
def source(tmp_path, monkeypatch):
    """The notebook with an output, read-only in a folder of its own."""
    notebook = json.loads((resources.folder("notebooks") / "11_explore.ipynb").read_text("utf-8"))
    cell = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    cell.update(execution_count=1, outputs=[{"output_type": "stream", "name": "stdout", "text": "old"}])
    path = tmp_path / "installed" / "11_explore.ipynb"
    path.parent.mkdir()
    path.write_text(json.dumps(notebook))
    path.chmod(0o444)
    monkeypatch.setattr(resources, "folder", lambda _: path.parent)
    return path


def test_it_opens_a_writable_copy_without_outputs_and_leaves_security_to_jupyter(launches, source):
    assert main(["explore"]) == 0
    copy = nbformat.read("explore.ipynb", 4)
    nbformat.validate(copy)
    assert [cell.source for cell in copy.cells] == [cell.source for cell in nbformat.read(source, 4).cells]
    assert not any(cell.get("outputs") for cell in copy.cells)
    assert Path("explore.ipynb").stat().st_mode & 0o200
    assert launches == [[f"--ServerApp.root_dir={Path.cwd()}", "--LabApp.default_url=/lab/tree/explore.ipynb"]]


def test_an_edited_copy_is_kept(launches, capsys):
    Path("my #1.ipynb").write_text("mine")
    assert main(["explore", "my #1.ipynb", "--port", "8899", "--no-browser"]) == 0
    assert Path("my #1.ipynb").read_text("utf-8") == "mine"
    assert "as it is" in capsys.readouterr().out
    assert launches[0][1:] == ["--LabApp.default_url=/lab/tree/my%20%231.ipynb", "--port=8899", "--no-browser"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["installed/11_explore.ipynb"], "source notebook"),
        pytest.param(["link.ipynb"], "source notebook", marks=pytest.mark.skipif(os.name == "nt", reason="symlink")),
        (["folder.ipynb"], "not a file"),
        (["notes.txt"], "must end in .ipynb"),
        (["--port", "70000"], "--port must be"),
    ],
)
def test_bad_input_starts_nothing(launches, source, capsys, arguments, message):
    if "link.ipynb" in arguments:
        Path("link.ipynb").symlink_to(source)
    Path("folder.ipynb").mkdir()
    assert main(["explore", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert launches == [] and not Path("explore.ipynb").exists()
