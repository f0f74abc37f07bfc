"""A disk cache whose keys cover all that a result depends on.

`joblib.Memory` looks at a function's own source only. Here a function of the package counts by the source text of its
module and of those that this imports. A call that involves code from a notebook or a user's file is never stored: no
key could cover all that such code may read.
"""

import copyreg
import dataclasses
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from ...lab import imports
from ...lab.files import atomic_path
from . import named_files
from .versions import PACKAGE, SCIENCE, digest_of, module_digest, versions

_SCENES: WeakKeyDictionary[Any, str] = WeakKeyDictionary()  # each is frozen, large, and a part of many keys


class UnknownCode(TypeError):
    """A function or class belongs neither to the package's science nor to an installed library."""


@dataclasses.dataclass(frozen=True)
class Cached:
    """A function whose results are kept in `folder`. It can be pickled, and many processes can share the folder."""

    function: Callable[..., Any]
    folder: Path
    environment: str = dataclasses.field(default_factory=lambda: fingerprint((digest_of("data"), versions())))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            key = fingerprint((self.environment, self.function, args, sorted(kwargs.items())))
        except UnknownCode:
            return self.function(*args, **kwargs)
        entry = self.folder / key[:2] / f"{key[2:32]}.pkl"
        try:
            return pickle.loads(entry.read_bytes())
        except (FileNotFoundError, EOFError, pickle.UnpicklingError):
            pass
        result = self.function(*args, **kwargs)
        with atomic_path(entry) as temporary:
            temporary.write_bytes(cloudpickle.dumps(result))
        return result


def fingerprint(value: Any) -> str:
    """A hash of a value that is the same in every process."""
    hasher = _Hasher()
    hasher.add(value)
    return hasher.digest.hexdigest()


class _Hasher:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self.open: list[int] = []  # the containers and functions being walked, to end recursion

    def add(self, value: Any) -> None:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, int | float | complex | str | bytes):
            self.digest.update(f"{value!r};".encode())
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
            self.digest.update(f"array {value.dtype} {value.shape};".encode())
            self.digest.update(np.ascontiguousarray(value).data)
        elif dataclasses.is_dataclass(value) and _is_scene(value):
            if value not in _SCENES:
                _SCENES[value] = fingerprint(self.parts(value))
            self.digest.update(f"scene {_SCENES[value]};".encode())
        elif id(value) in self.open:
            self.digest.update(f"cycle {self.open.index(id(value))};".encode())
        else:
            self.open.append(id(value))
            parts = self.parts(value)
            self.digest.update(f"{type(value).__name__} {len(parts)};".encode())
            for part in parts:
                self.add(part)
            self.open.pop()

    def parts(self, value: Any) -> list[Any]:
        """The simpler values that decide how `value` behaves."""
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted(fingerprint(item) for item in value)
        if isinstance(value, Path):
            return [str(value), named_files.digest(value) if value.is_file() else None]
        if isinstance(value, FunctionType):  # lambdas share a name, so its place in the source tells which it is
            code, closure = value.__code__, [cell.cell_contents for cell in value.__closure__ or ()]
            place = repr(list(code.co_positions())) if "<" in value.__qualname__ else None
            return [_version(value.__module__), value.__qualname__, place, closure, place and value.__defaults__]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, type):
            return [_version(value.__module__), value.__qualname__]
        if dataclasses.is_dataclass(value):  # its fields only: what it has computed lazily must not count
            return [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value) if field.compare)]
        if hasattr(value, "__wrapped__"):  # numba's and functools' wrappers
            return [value.__wrapped__]
        reducer = copyreg.dispatch_table.get(type(value))  # what pickle would store of it
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _is_scene(value: Any) -> bool:
    from ...lab.scenes import Scene  # slow to import

    return isinstance(value, Scene)


def _version(module: str) -> str:
    """What identifies the code of a library's module or of the package's science."""
    if module in sys.builtin_module_names:
        return module
    file = getattr(sys.modules.get(module), "__file__", None)
    if module == "__main__" or file is None:
        raise UnknownCode(module)
    path = _science_source(file)
    return f"{module} {module_digest(path)}" if path else module


@functools.cache
def _science_source(file: str) -> Path | None:
    """The path of a file of the package's science, or None for a library's."""
    path = Path(file).resolve()
    ours = path.is_relative_to(PACKAGE)
    if imports.is_users(path) or (ours and path.relative_to(PACKAGE).parts[0] not in SCIENCE):
        raise UnknownCode(file)
    return path if ours else None
