"""Imports point one way, and the algorithms only compute."""

import ast
import re
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "revcomp"
MAY_IMPORT = {  # the table in docs/contributing.md
    "algorithms": set(),
    "enhancement": {"algorithms"},
    "lab": {"algorithms"},
    "media": {"algorithms", "enhancement", "lab"},
    "compendium": {"algorithms", "lab"},
    "ranking": {"algorithms", "enhancement", "lab", "compendium"},
    "cli": {"algorithms", "enhancement", "lab", "media", "compendium", "ranking"},
}
FILES = set(PACKAGE.rglob("*.py"))
FOLDERS = sorted(path.parent for path in PACKAGE.rglob("__init__.py"))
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


def file_of(name):
    """The file of the package from which an imported name comes, or None for a library's."""
    if name.split(".")[0] != "revcomp":
        return None
    path = PACKAGE.parent.joinpath(*name.split("."))
    for each in (path, path.parent):
        for file in (each / "__init__.py", each.with_suffix(".py")):
            if file in FILES:
                return file
    raise AssertionError(f"there is no {name}")


def libraries(path):
    return {name.partition(".")[0] for name in imports(path)}


def calls(path):
    called = (node.func for node in nodes(path) if isinstance(node, ast.Call))
    return {getattr(function, "id", None) or getattr(function, "attr", None) for function in called}


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_what_the_table_allows(layer):
    allowed = MAY_IMPORT[layer] | {layer, "__version__"}
    ours = [(path, name) for path in modules(layer) for name in imports(path) if name.split(".")[0] == "revcomp"]
    assert not [(path, name) for path, name in ours if name.partition(".")[2].partition(".")[0] not in allowed]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.relative_to(PACKAGE.parent).as_posix())
def test_the_files_and_subfolders_of_a_folder_import_each_other_in_no_circle(folder):
    """A subfolder counts as a whole. So every circle between files shows too, in the folder that holds them all."""
    graph = {}
    for path in folder.rglob("*.py"):
        inside = (file for file in map(file_of, imports(path)) if file and file.is_relative_to(folder))
        importer = path.relative_to(folder).parts[0]
        graph.setdefault(importer, set()).update({file.relative_to(folder).parts[0] for file in inside} - {importer})
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.relative_to(PACKAGE.parent).as_posix())
def test_a_folder_has_a_docstring(folder):
    assert ast.get_docstring(ast.parse((folder / "__init__.py").read_bytes()))


def test_the_package_knows_no_notebook_by_name():
    names = "|".join(path.stem for path in PACKAGE.parent.glob("notebooks/[0-9]*.ipynb"))
    assert not [path for path in modules("") if re.search(rf"""["']({names})""", path.read_text("utf-8"))]


def test_only_the_fast_folder_has_kernels():
    for path in set(modules("algorithms")) - set(modules("algorithms/_fast")):
        functions = (node for node in nodes(path) if isinstance(node, ast.FunctionDef))
        decorators = [ast.unparse(decorator) for function in functions for decorator in function.decorator_list]
        assert not [text for text in decorators if re.search("kernel|jit|inline|intrinsic|vectorize", text)], path
        assert not libraries(path) & {"numba", "llvmlite"}, path
        assert not [name for name in imports(path) if "._fast.jit" in name], path


def test_algorithms_need_only_numpy_scipy_and_numba():
    allowed = NUMERICS | sys.stdlib_module_names | {"revcomp"}
    assert not [(path, name) for path in modules("algorithms") for name in libraries(path) - allowed]


def test_algorithms_touch_no_files_and_print_nothing():
    for path in set(modules("algorithms")) - {KERNEL_CACHE}:
        assert not libraries(path) & IO_MODULES, path
        assert not calls(path) & IO_CALLS, path
