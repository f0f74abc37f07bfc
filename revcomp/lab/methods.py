"""An estimator with its options, under the name that it has in datasets: one of ours, or a user's function."""

import ast
import importlib.util
import inspect
import os
import re
import sys
import types
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from ..algorithms.arrays import Complex, Real
from ..algorithms.estimators import ESTIMATORS, estimate, options_of
from ..algorithms.model import Model
from ..algorithms.transform import BRAUN_STFT, Stft
from .imports import is_users
from .responses import LATE_ONSET_S

ORACLES = ("oracle", "oracle_coherence")  # Eq. (63) as the estimate, with the model's coherence or with Eq. (64)
PAPER_BETA = 0.73
PAPER_ITERATIONS = 10


@dataclass(frozen=True)
class Method:
    """Called as `method(spectrum, model)`. Without a `function`, `name` is in ESTIMATORS or ORACLES."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    function: Callable[..., Any] | None = None

    @property
    def own(self) -> bool:
        """Whether this is a user's function."""
        return self.function is not None

    def __call__(self, spectrum: Complex, model: Model) -> Real:
        return estimate(self.function or self.name, spectrum, model, **self.options)

    def using(self, **options: Any) -> Self:
        """With those of `options` that this estimator has. A user's function keeps its own."""
        known = set() if self.own or self.name in ORACLES else options_of(self.name)
        merged = {**self.options, **{key: value for key, value in options.items() if key in known}}
        return replace(self, options=dict(sorted(merged.items())))


def paper_method(name: str, config: Stft = BRAUN_STFT) -> Method:
    """An estimator as Sec. VIII-A sets it. At another hop, the smoothing and the late onset keep their durations."""
    if name not in ESTIMATORS and name not in ORACLES:
        raise ValueError(f"there is no estimator {name!r}; the names are {', '.join(ESTIMATORS)}")
    method = Method(name).using(iterations=PAPER_ITERATIONS, late_onset_s=max(LATE_ONSET_S, config.hop_s))
    return method if name == "combined" else method.using(beta=PAPER_BETA ** (config.hop_s / BRAUN_STFT.hop_s))


def parse_spec(spec: str) -> tuple[Path, str, dict[str, Any]]:
    """Split "FILE.py:FUNCTION,key=value,..." into its path, function name and keyword values."""
    match = re.fullmatch(r"(.+?\.py):(\w+)(?:[,:\s]\s*(.*))?", spec.strip())
    if not match:
        raise ValueError(f"an estimator is given as FILE.py:FUNCTION or FILE.py:FUNCTION,key=value, got {spec!r}")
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


def own_method(spec: str) -> Method:
    """Load a user's estimator from its file, and check that it takes (spectrum, model) and the given keywords."""
    path, function_name, options = parse_spec(spec)
    if not path.is_file():
        raise ValueError(f"{path}: no such file")
    name = function_name
    if options:
        name += f"({', '.join(f'{key}={value}' for key, value in options.items())})"
    if name in ESTIMATORS or name in ORACLES:
        name = f"{path.stem}.{name}"
    function = _FileFunction(path.resolve(), function_name, uuid.uuid4().hex)
    loaded = function.load()
    try:
        inspect.signature(loaded).bind(None, None, **options)
    except TypeError as error:
        raise ValueError(f"{name} in {path.name} cannot be called as (spectrum, model, ...): {error}") from error
    return Method(name, options, function)


@dataclass(frozen=True)
class _FileFunction:
    """A function that workers load from its file. `token` makes each `own_method` call read the code afresh."""

    path: Path
    function: str
    token: str

    @property
    def __name__(self) -> str:
        return self.function

    def __call__(self, spectrum: Complex, model: Model, **options: Any) -> Any:
        return self.load()(spectrum, model, **options)

    def load(self) -> Callable[..., Any]:
        function = getattr(_execute(self.path, self.token), self.function, None)
        if not callable(function):
            raise ValueError(f"{self.path.name} has no function {self.function}")
        return function


_modules: set[str] = set()  # users' modules that were loaded for their estimators
_folders: list[str] = []  # where those estimators lie, the latest first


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
