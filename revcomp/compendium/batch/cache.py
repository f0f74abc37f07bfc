"""A disk cache whose keys cover all that a result depends on.

`joblib.Memory` looks at a function's own source only. Here a function of the package counts by the source text of its
module and of those that this imports. One from a notebook or a user's file counts by all the package's science, by its
compiled code (a worker cannot see a cell's text) and by every function and value that it refers to.
"""

import copyreg
import dataclasses
import dis
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from ...lab import imports
from ...lab.files import atomic_path
from . import named_files
from .versions import PACKAGE, SCIENCE, digest_of, module_digest, versions


@dataclasses.dataclass(frozen=True)
class Cached:
    """A function whose results are kept in `folder`. It can be pickled, and many processes can share the folder.

    `files` maps paths to hashes of their content; an argument that mentions such a path is keyed on its hash too.
    """

    function: Callable[..., Any]
    folder: Path
    files: Mapping[str, str] = dataclasses.field(default_factory=dict)
    environment: str = dataclasses.field(default_factory=lambda: fingerprint((digest_of("data"), versions())))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        key = fingerprint((self.environment, self.function, args, sorted(kwargs.items())), self.files)
        entry = self.folder / key[:2] / f"{key[2:32]}.pkl"
        try:
            return pickle.loads(entry.read_bytes())
        except (FileNotFoundError, EOFError, pickle.UnpicklingError):
            pass
        result = self.function(*args, **kwargs)
        with atomic_path(entry) as temporary:
            temporary.write_bytes(cloudpickle.dumps(result))
        return result

    def cache_key(self) -> Any:
        return self.function


def fingerprint(value: Any, files: Mapping[str, str] | None = None) -> str:
    """A hash of a value that is the same in every process. An object with a `cache_key` method is what that returns."""
    hasher = _Hasher(files or {})
    hasher.add(value)
    return hasher.digest.hexdigest()


class _Hasher:
    def __init__(self, files: Mapping[str, str]) -> None:
        self.digest = hashlib.sha256()
        self.files = files
        self.open: list[int] = []  # the containers and functions being walked, to end recursion

    def add(self, value: Any) -> None:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, int | float | complex | str | bytes):
            self.digest.update(f"{value!r};".encode())
            if isinstance(value, str):
                self.digest.update("".join(sha for path, sha in self.files.items() if path in value).encode())
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
            self.digest.update(f"array {value.dtype} {value.shape};".encode())
            self.digest.update(np.ascontiguousarray(value).data)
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
            return sorted(fingerprint(item, self.files) for item in value)
        if isinstance(value, Path):
            return [str(value), named_files.digest(value) if value.is_file() else None]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable]
        if isinstance(value, FunctionType):
            return _function_parts(value)
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, ModuleType):
            return [
                value.__name__,
                _version(value.__name__) or [_own_digest(vars(value)), named_files.modules_digest([value.__name__])],
            ]
        if isinstance(value, type):
            return _class_parts(value)
        if isinstance(value, property):
            return [value.fget]
        if hasattr(value, "cache_key"):
            key = value.cache_key() if callable(value.cache_key) else value.cache_key
            return [key, _version(type(value).__module__)]
        if dataclasses.is_dataclass(value):  # its fields only: what it has computed lazily must not count
            return [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
        if hasattr(value, "__wrapped__"):  # numba's and functools' wrappers
            return [value.__wrapped__]
        reducer = copyreg.dispatch_table.get(type(value))  # what pickle would store of it
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _function_parts(function: FunctionType) -> list[Any]:
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    if version := _version(function.__module__):
        local = "<" in function.__qualname__  # then the name alone does not say which function it is
        return [version, function.__qualname__, [function.__code__, closure] if local else None]
    names = sorted(_names(function.__code__))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    # Of a module or a `Run`, the attributes that the code mentions count as well.
    attributes = [
        {name: vars(owner)[name] for name in names if name in getattr(owner, "__dict__", ())}
        for owner in used.values()
        if (not _version(owner.__name__) if isinstance(owner, ModuleType) else hasattr(owner, "cache_key"))
    ]
    defaults = [function.__defaults__, function.__kwdefaults__]
    imported = named_files.modules_digest(_imports(function.__code__))
    return [function.__code__, defaults, closure, used, attributes, imported, _own_digest(function.__globals__)]


def _class_parts(cls: type) -> list[Any]:
    if version := _version(cls.__module__):
        return [version, cls.__qualname__]
    special = ("__init__", "__post_init__", "__call__")
    members = {name: member for name, member in vars(cls).items() if name in special or not name.startswith("__")}
    members.pop("_abc_impl", None)
    return [cls.__qualname__, cls.__bases__, {name: getattr(m, "func", m) for name, m in sorted(members.items())}]


def _names(code: CodeType) -> set[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_names, nested))


def _imports(code: CodeType) -> set[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"}
    return own.union(*map(_imports, nested))


def _own_digest(namespace: Mapping[str, Any]) -> list[str]:
    """Hashes of the science, any of which a user's code may call, and of that code's files. Cells have no file."""
    file = namespace.get("__file__")
    if namespace.get("__name__") == "__main__" or not file or not os.path.isfile(file):
        return [digest_of(*SCIENCE)]
    return [digest_of(*SCIENCE), named_files.digest(file)]


def _version(module: str | None) -> str | None:
    """What identifies the code of a library's module or of the package's science. None for any other."""
    if module == "__main__" or module not in sys.modules:
        return None
    file = getattr(sys.modules[module], "__file__", None)
    if file is None:  # built in, or a user's folder with no __init__.py
        return None if hasattr(sys.modules[module], "__path__") else module
    path = Path(file).resolve()
    if path.is_relative_to(PACKAGE):
        return f"{module} {module_digest(path)}" if path.relative_to(PACKAGE).parts[0] in SCIENCE else None
    return None if imports.is_users(path) else module
