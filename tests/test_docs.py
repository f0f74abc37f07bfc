"""The documentation's examples: Python blocks and command lines run."""

import json
import os
import re
import shlex
from pathlib import Path

import nbformat
import numpy as np
import pytest
import soundfile
import xarray as xr
from jupyterlab.labapp import LabApp

from revcomp.cli import app, main
from revcomp.compendium import results
from revcomp.compendium.reproduce import execution
from revcomp.compendium.sweep import cluster
from revcomp.compendium.sweep.worker import Outcome
from revcomp.lab import corpus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_RUN = "<!-- not run -->"  # on the line before a block that needs more than this machine, such as a cluster


def prose(path):
    text = path.read_text("utf-8")
    if path.suffix == ".md":
        return text
    return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown")


def python_blocks(path):
    return re.findall(rf"^({NOT_RUN}\n+)?```python\n(.*?)^```", prose(path), re.MULTILINE | re.DOTALL)


def commands(path):
    """The words after `revcomp` of each command in a code block, and of each with arguments in running text."""
    text = prose(path).replace("\\\n", " ")
    blocks = "\n".join(re.findall(r"^```(?:text|sh|bash|console)?\n(.*?)^```", without_python(text), re.M | re.S))
    lines = re.findall(r"^(?:\$ )?revcomp (.+)", blocks, re.M) + re.findall(r"`revcomp (\w+ [^`]+)`", text)
    return [shlex.split(re.split(r" [|>] ", line)[0], comments=True) for line in lines]


def without_python(text):
    return re.sub(r"^```(?!text|sh|bash|console)\w+\n.*?^```", "", text, flags=re.M | re.S)


def is_synopsis(words):
    return any(re.fullmatch(r"\[?([A-Z]{3,}\S*|\.\.\.|…)\]?|\[-.*", word) for word in words)


@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for not_run, source in python_blocks(page):
        code = compile(source, page.name, "exec")
        if not not_run:
            exec(code, namespace)


EVERY_COMMAND = {
    shlex.join(words): words for path in [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))] for words in commands(path)
}


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """A working folder with each file that the commands name. A command that names another fails."""
    monkeypatch.chdir(tmp_path)
    speech, rng = corpus.embedded_speech()[0].signal[:24000], np.random.default_rng(0)
    takes = 0.5 * speech[:, None] + 1e-3 * rng.standard_normal((len(speech), 4))
    responses = 0.05 * rng.standard_normal((4000, 4)) * np.exp(-np.arange(4000) / 600)[:, None]
    responses[0] = 0.9
    sounds = dict.fromkeys(["meeting.wav", "a.wav", "b.m4a", "recordings/a.wav", "fan.wav"], takes)
    sounds |= {f"ch{mic}.wav": takes[:, mic] for mic in (1, 2, 3)}
    for name, sound in (sounds | {"rirs/a.wav": responses, "talkers/a.wav": speech}).items():
        Path(name).parent.mkdir(exist_ok=True)
        soundfile.write(name, sound, 16000, format="WAV")
    Path("my_estimator.py").write_text("def my_function(spectrum, model):\n    return abs(spectrum[0]) ** 2")
    Path("line.csv").write_text("0,0\n0,0.04\n0,0.08\n0,0.12\n")
    Path("mics.csv").write_text("0,0\n0,0.05\n0.05,0\n0.05,0.05\n")
    Path("mine.py").write_text("def my_psd(spectrum, model, delay=2, smoothing=0):\n    return abs(spectrum[0]) ** 2")


@pytest.fixture
def stand_ins(monkeypatch):
    """Stop a command where it starts a kernel, a cluster or a server. The notebooks take minutes, and CI runs them."""
    started = []

    def execute(text, values, **_):
        started.append(values)
        return nbformat.v4.new_notebook(), None

    def compute(sweep, points, files, receive, **_):
        for point in points:
            started.append(point.values)
            dataset = xr.Dataset(attrs=results.provenance(sweep.notebook.name, {"seed": 0, **point.values}, {}))
            results.save(dataset, "point.nc")
            receive(point, Outcome(Path("point.nc").read_bytes()))

    monkeypatch.setattr(execution, "execute", execute)
    monkeypatch.setattr(cluster, "compute", compute)
    monkeypatch.setattr(LabApp, "launch_instance", started.append)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return started


@pytest.mark.parametrize("words", EVERY_COMMAND.values(), ids=EVERY_COMMAND)
def test_commands_run(words, readers_files, stand_ins, capsys):
    if is_synopsis(words) or len(words) < 3 and words[-1].startswith("-"):
        assert main([*words[: 2 if words[0] == "bench" else 1], "--help"]) == 0
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words[1:]))) - {"--help"} <= set(
            capsys.readouterr().out.split()
        )
        return
    if words[0] == "bench":  # these download and take minutes; tests/cli/test_bench.py runs them on a small set
        assert app.parse_args(words, exit_on_error=False)[0].__name__ == words[1]
        return
    assert main(words) == 0, capsys.readouterr().err
    if words[0] == "enhance":
        assert Path(words[words.index("-o") + 1]).exists()
    elif words[0] in ("reproduce", "sweep", "explore"):
        assert stand_ins
