"""Finding notebooks, and checking what a command asks of them before any of them runs."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...algorithms.checks import suggestion
from ...lab.array_file import read_array
from .. import published
from ..batch.named_files import PATH_PARAMETERS
from ..batch.parameters import Parameter, declared, require_known
from ..setup import Setup, as_list

_OPTION_FOR = {"out_dir": "--out", "own_estimators": "--estimator"}
_ABOUT_FILES = (*PATH_PARAMETERS, "n_mics", "reference", "field")


@dataclass(frozen=True)
class Notebook:
    """A source notebook. `name` is the one that it gives to `Run`, and so the name of its outputs."""

    name: str
    path: Path
    title: str
    text: str
    code: tuple[str, ...]
    parameters: dict[str, Parameter]
    _checked_files: set[str] = field(default_factory=set, compare=False, repr=False)

    def checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values with absolute paths, once they are known to fit each other and the notebook's defaults."""
        setup = Setup(**{name: parameter.default for name, parameter in self.parameters.items()} | dict(values))
        published.declaration(self.name).check_limits(setup.used)
        about_files = repr([getattr(setup, name) for name in _ABOUT_FILES])
        if about_files not in self._checked_files:  # most points of a sweep have the same files
            _check_files(setup, with_mics="reference" in self.parameters)
            self._checked_files.add(about_files)
        _check_estimator_names(setup)
        return {name: setup.used[name] for name in values}


def _check_files(setup: Setup, *, with_mics: bool) -> None:
    """Refuse a file of the wrong kind, and an `n_mics` or a `reference` that the user's files cannot offer."""
    from ...lab.audio.reading import AudioFile
    from ...lab.material.speech_files import speakers_in

    if setup.responses:
        from ...lab.rooms import folder_rooms  # slow to import

        setup.check_responses(folder_rooms(setup.responses, setup.array))
    elif setup.array:
        available = len(read_array(setup.array))
        if with_mics:
            setup.mics(available)
    if setup.speech:
        speakers_in(Path(setup.speech))
    for path in filter(None, [setup.noise_file, setup.recording]):
        AudioFile(path).close()


def _check_estimator_names(setup: Setup) -> None:
    compared = None if setup.own_estimators else setup.compare
    named = {"estimator": as_list(setup.estimator), "estimators": setup.estimators, "compare": compared}
    for parameter, names in named.items():
        for name in names or ():
            from ...lab.methods import paper_method  # slow to import

            try:
                paper_method(name)
            except ValueError as error:
                raise ValueError(f"parameter {parameter}: {error}") from None


def read(path: Path) -> Notebook:
    try:
        text = path.read_text("utf-8")
        cells = [(cell, "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path}: not a notebook") from None
    code = tuple(source for cell, source in cells if cell["cell_type"] == "code")
    prose = "\n".join(source for cell, source in cells if cell["cell_type"] == "markdown")
    tagged = [source for cell, source in cells if "parameters" in cell["metadata"].get("tags", ())]
    try:
        parameters = declared(tagged[0] if tagged else "")
    except (ValueError, SyntaxError, NameError) as error:
        raise ValueError(f"{path}: {error}") from None
    if not parameters.keys() >= {"profile", "seed", "out_dir"}:
        raise ValueError(f"{path}: needs a cell tagged `parameters` that declares profile, seed and out_dir")
    if call := re.search(r"= Setup\(.*", "\n".join(code), re.DOTALL):
        for name in parameters:
            if not re.search(rf"\b{name} *=", call[0]):
                raise ValueError(f"{path}: parameter {name} would not be recorded; add {name}={name} to its Setup")
    named = re.search(r"""\bRun\(\s*["']([\w.-]+)["']""", "\n".join(code))
    heading = re.search(r"^# +(.+)", prose, re.MULTILINE)
    name = named[1] if named else path.stem
    return Notebook(name, path.resolve(), heading[1] if heading else name, text, code, parameters)


def find(word: str) -> Notebook:
    """The notebook that a word stands for: its number, its name with or without the number, or the path of a file."""
    if word.endswith(".ipynb") and Path(word).is_file():
        return read(Path(word))
    paths = published.paths()
    for path in paths:
        number, _, rest = path.stem.partition("_")
        if word.zfill(2) == number or word.replace("-", "_") in (rest, path.stem, path.name):
            return read(path)
    raise ValueError(f"there is no notebook {word!r}{suggestion(word, [path.stem for path in paths])}")


def choose(words: Sequence[str]) -> list[Notebook]:
    """The notebooks that the words stand for, each once; all of them if there are no words."""
    found = [find(word) for word in words] or [read(path) for path in published.paths()]
    unique = list({notebook.path: notebook for notebook in found}.values())
    for index, notebook in enumerate(unique):
        if twin := next((other for other in unique[:index] if other.name == notebook.name), None):
            raise ValueError(f"{twin.path.name} and {notebook.path.name} both give Run the name {notebook.name}")
    return unique


def settings(pairs: Sequence[tuple[str, str]], profile: str | None, notebooks: Sequence[Notebook]) -> dict[str, str]:
    """`-p` pairs and `--profile` by name, still as text. Each name must occur once, and in one of the notebooks."""
    known = {name: None for notebook in notebooks for name in notebook.parameters}
    texts = {"profile": profile} if profile else {}
    for name, text in pairs:
        require_known(name, known, notebooks[0].name if len(notebooks) == 1 else "these notebooks")
        if name in _OPTION_FOR:
            raise ValueError(f"parameter {name} is set with the option {_OPTION_FOR[name]}")
        if name in texts:
            raise ValueError(f"parameter {name} is given twice")
        texts[name] = text
    return texts


def check_estimators(specs: Sequence[str], notebooks: Sequence[Notebook]) -> None:
    """Load each of the user's estimators, so that a mistake in one shows before the work starts."""
    if not specs:
        return
    from ...lab.methods import own_method

    names = [own_method(spec).name for spec in specs]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"two estimators are both called {twice}; rename one of the functions")
    if not any("own_estimators" in notebook.parameters for notebook in notebooks):
        raise ValueError(f"{', '.join(notebook.name for notebook in notebooks)} does not take --estimator")
