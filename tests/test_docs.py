"""The documentation's examples: Python blocks run, and command lines are valid."""

import inspect
import json
import re
import shlex
from pathlib import Path

import pytest

from revcomp.cli import app, main
from revcomp.compendium.batch import runner
from revcomp.compendium.batch.named_files import PATH_PARAMETERS
from revcomp.compendium.sweep import points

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
    # The commands that work on files run too, if the page's examples have made those files.
    for words in commands(page):
        if words[0] in ("score", "enhance") and all(Path(word).exists() for word in words[1:2]):
            assert main(words) == 0, words


EVERY_COMMAND = {
    shlex.join(words): words for path in [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))] for words in commands(path)
}


@pytest.mark.parametrize("words", EVERY_COMMAND.values(), ids=EVERY_COMMAND)
def test_command_lines_are_valid(words, capsys):
    if is_synopsis(words) or len(words) < 3 and words[-1].startswith("-"):
        assert main([words[0], "--help"]) == 0
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words[1:]))) - {"--help"} <= set(
            capsys.readouterr().out.split()
        )
        return
    command, bound, _ = app.parse_args(words, exit_on_error=False)
    bound = inspect.signature(command).bind(*bound.args, **bound.kwargs)
    bound.apply_defaults()
    if words[0] in ("reproduce", "sweep"):
        given = bound.arguments
        # The reader's own files are not here, so only the names of those parameters can be checked.
        pairs = [
            (name, "None" if name in (*PATH_PARAMETERS, "compare") else value) for name, value in given["parameter"]
        ]
        plan = runner.plan if words[0] == "reproduce" else points.plan
        assert plan(given["notebook"], pairs=pairs, profile=given["profile"])
