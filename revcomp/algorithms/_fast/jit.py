"""The one way in which the package compiles a loop."""

import hashlib
import inspect
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit(**options)`, with the machine code kept on disk wherever numba finds a folder to write to.

    A read-only installation with no writable home has none, and then compiles anew in each process.
    """

    options["no_cfunc_wrapper"] = True  # no kernel is called from C, so this saves compiling

    def decorate(function: Callable[..., Any]) -> Any:
        compiled: Any = numba.njit(**options)(function)
        with suppress(RuntimeError):  # "cannot cache function: no locator available"
            compiled._cache = _MachineCode(function)
        return compiled

    return decorate


class _MachineCode(FunctionCache):
    """numba's cache watches a kernel's own file only, but functions and constants from others are compiled in too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.sources = source_digest(Path(inspect.getfile(function)))

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), self.sources


def source_digest(module: Path, read: Callable[[Path], bytes] = Path.read_bytes) -> str:
    """One hash of a module's text and of all that it reaches by relative imports."""
    files, digest = [module], hashlib.sha256()
    for file in files:  # grows as it is read
        text = read(file)
        digest.update(hashlib.sha256(text).digest())
        files += [other for other in _imported(file, text) if other not in files]
    return digest.hexdigest()


@cache
def _imported(file: Path, text: bytes) -> list[Path]:
    """The files behind a module's relative imports. Parsing it for them would slow every start."""
    found = set()
    for dots, module, names in re.findall(r"\bfrom (\.+)([\w.]*) import (\([^)]*|.*)", text.decode()):
        origin = file.parents[len(dots) - 1].joinpath(*module.split("."))
        for stem in (origin, *(origin / name for name in re.findall(r"\w+", names))):
            found |= {f"{stem}.py", f"{stem}/__init__.py"}
    return [Path(path) for path in sorted(found) if os.path.isfile(path)]
