"""Loading a user's function, named as FILE.py:FUNCTION, in such a way that it can be sent to workers."""

import ast
import importlib.util
import inspect
import os
import re
import sys
import types
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from .imports import is_users


def load_function(spec: str, *arguments: str) -> tuple["FileFunction", dict[str, Any]]:
    """The function and the keywords of "FILE.py:FUNCTION,key=value,...".

    `arguments` name what it will be called with, such as "signal" and "rate". It is refused if it cannot take them.
    """
    path, name, options = parse_spec(spec)
    if not path.is_file():
        raise ValueError(f"{path}: no such file")
    function = FileFunction(path.resolve(), name, uuid.uuid4().hex)
    try:
        inspect.signature(function.load()).bind(*arguments, **options)
    except TypeError as error:
        raise ValueError(f"{name} in {path.name} cannot be called as ({', '.join(arguments)}, ...): {error}") from error
    return function, options


def split_name(spec: str) -> tuple[str, str]:
    """Split "NAME=FILE.py:FUNCTION,..." after its name, which is "" if there is none. A path may hold an = too."""
    path = spec.strip().partition(".py:")[0]
    if "=" not in path or ".py:" not in spec or os.path.isfile(os.path.expanduser(f"{path}.py")):
        return "", spec.strip()
    name, _, rest = (part.strip() for part in spec.partition("="))
    if not (name and name.isprintable()):
        raise ValueError(f"a name must stand before the = of NAME=FILE.py:FUNCTION, got {spec!r}")
    return name, rest


def parse_spec(spec: str) -> tuple[Path, str, dict[str, Any]]:
    """Split "FILE.py:FUNCTION,key=value,..." into its path, function name and keyword values."""
    match = re.fullmatch(r"(.+?\.py):(\w+)(?:[,:\s]\s*(.*))?", spec.strip())
    if not match:
        raise ValueError(f"a function is given as FILE.py:FUNCTION or FILE.py:FUNCTION,key=value, got {spec!r}")
    options = {}
    for item in re.split(r",\s*(?=\w+\s*=)", match[3]) if match[3] else []:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not (equals and key.isidentifier() and text):
            raise ValueError(f"{match[2]}: {item!r} is not of the form key=value")
        if re.fullmatch(r"[-+]?\d+,\d+", text):
            raise ValueError(f"{match[2]}: {item} is ambiguous: write a decimal point, or a list in brackets")
        try:
            options[key] = ast.literal_eval(text.capitalize() if text.lower() in ("true", "false", "none") else text)
        except (ValueError, SyntaxError):
            options[key] = text
    return Path(match[1]).expanduser(), match[2], options


@dataclass(frozen=True)
class FileFunction:
    """A function that workers load from its file. `token` makes each `load_function` call read the code afresh."""

    path: Path
    function: str
    token: str

    @property
    def __name__(self) -> str:
        return self.function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.load()(*arguments, **options)

    def load(self) -> Callable[..., Any]:
        function = getattr(_execute(self.path, self.token), self.function, None)
        if not callable(function):
            raise ValueError(f"{self.path.name} has no function {self.function}")
        return function


_modules: set[str] = set()  # users' modules that were loaded for their functions
_folders: list[str] = []  # where those functions lie, the latest first


@lru_cache(maxsize=32)
def _execute(path: Path, token: str) -> types.ModuleType:
    while _modules:  # a worker may outlive an edit to them
        sys.modules.pop(_modules.pop(), None)
    if str(path.parent) in _folders or str(path.parent) not in sys.path:
        _folders[:] = dict.fromkeys([str(path.parent), *_folders])
        sys.path[:] = [entry for entry in sys.path if entry not in _folders] + _folders
    importlib.invalidate_caches()
    # numba's cache finds a module again by its name, so the file keeps its own unless another module has that.
    spec = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    name = path.stem if spec and spec.origin and Path(spec.origin).resolve() == path else f"revcomp_own_{path.stem}"
    module = types.ModuleType(name)
    module.__file__ = str(path)
    before = set(sys.modules)
    sys.modules.setdefault(name, module)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise ValueError(f"{path.name} cannot be loaded: {type(error).__name__}: {error}") from error
    finally:
        files = {new: getattr(sys.modules[new], "__file__", None) for new in set(sys.modules) - before}
        _modules.update(new for new, file in files.items() if file and os.path.isfile(file) and is_users(file))
        # A folder with no __init__.py has no file, but would go on holding the old modules.
        _modules.update({new.rpartition(".")[0] for new in _modules} & files.keys())
    return module
