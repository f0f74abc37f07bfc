"""Imports point one way, and the algorithms only compute."""

import ast
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "revcomp"
LAYERS = ["algorithms", "lab", "compendium", "cli"]  # each may import those before it
NUMERICS = {"numpy", "scipy", "numba", "llvmlite"}  # the last is numba's compiler
KERNEL_CACHE = PACKAGE / "algorithms" / "_fast" / "jit.py"
IO_MODULES = {"io", "os", "pathlib", "shutil", "tempfile", "pickle", "logging", "subprocess", "socket", "urllib", "sys"}
IO_CALLS = {"print", "open", "input", "save", "savez", "savetxt", "loadtxt", "fromfile", "tofile", "memmap"}


def modules(layer):
    paths = sorted((PACKAGE / layer).rglob("*.py"))
    assert paths
    return paths


def nodes(path):
    return ast.walk(ast.parse(path.read_bytes()))


def imports(path):
    """The full name of all that a module imports, in functions too."""
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def libraries(path):
    return {name.partition(".")[0] for name in imports(path)}


def calls(path):
    called = (node.func for node in nodes(path) if isinstance(node, ast.Call))
    return {getattr(function, "id", None) or getattr(function, "attr", None) for function in called}


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_no_import_points_up(layer):
    above = tuple(f"revcomp.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    assert not [(path, name) for path in modules(layer) for name in imports(path) if f"{name}.".startswith(above)]


def test_algorithms_need_only_numpy_scipy_and_numba():
    allowed = NUMERICS | sys.stdlib_module_names | {"revcomp"}
    assert not [(path, name) for path in modules("algorithms") for name in libraries(path) - allowed]


def test_algorithms_touch_no_files_and_print_nothing():
    for path in set(modules("algorithms")) - {KERNEL_CACHE}:
        assert not libraries(path) & IO_MODULES, path
        assert not calls(path) & IO_CALLS, path
