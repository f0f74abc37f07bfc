"""The code and data that a user's script reaches, found by reading it."""

import ast
import importlib.util
import os
import sysconfig
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

LOCK_FILE = ".revcomp-lock"  # marks an output folder
_NOT_USERS = [Path(__file__).resolve().parents[1]]
_NOT_USERS += [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib", "purelib", "platlib")]


def is_users(file: str | Path) -> bool:
    """Whether a file belongs to neither Python, an installed library nor revcomp."""
    path = Path(file).resolve()
    return not ({"site-packages", "dist-packages"} & set(path.parts) or any(map(path.is_relative_to, _NOT_USERS)))


def visible_files(folder: Path) -> list[Path]:
    """The files below a folder, but for hidden ones, Python's caches and revcomp's output folders."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        folders[:] = [name for name in folders if not Path(parent, name, LOCK_FILE).exists()]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def reached(scripts: Iterable[Path], root: Path | None = None) -> list[Path]:
    """The scripts, the user's modules that they import from `root` or Python's path, and the data that they name."""
    files = list(scripts)
    for file in files:  # grows as it is read
        if file.suffix == ".py":
            modules, strings = names_in(file.read_bytes())
            found = set(module_files(modules, root))
            for folder in {file.parent, root or file.parent}:
                found.update(*(_data(folder, string) for string in strings))
            files += sorted(found - set(files))
    return files


def module_files(modules: Iterable[str], root: Path | None = None) -> list[Path]:
    """The files of those modules that are the user's. A package counts whole."""
    found: set[Path] = set()
    for top in {module.partition(".")[0] for module in modules} - {"", "revcomp", "__main__"}:
        try:
            spec = importlib.util.find_spec(top)
        except ValueError:  # a module made in memory
            spec = None
        places = (spec.submodule_search_locations or [str(spec.origin)] * spec.has_location) if spec else []
        paths = [Path(place).absolute() for place in places if is_users(place)]
        for path in paths + ([root / f"{top}.py", root / top] if root else []):
            code = (file for file in visible_files(path) if file.suffix in (".py", ".so", ".pyd"))
            found.update([path] if path.is_file() else code)
    return sorted(found)


@lru_cache(maxsize=1024)
def names_in(source: str | bytes) -> tuple[set[str], set[str]]:
    """The modules that source text imports, and those of its strings that could be paths."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # whoever runs it reports that
        return set(), set()
    keys = {node.slice for node in nodes if isinstance(node, ast.Subscript)}
    keys |= {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys if key}
    modules, strings = set(), set()
    for node in nodes:
        match node:
            case ast.Import(names) | ast.ImportFrom(None, names):
                modules |= {alias.name for alias in names}
            case ast.ImportFrom(str(module)):
                modules.add(module)
            case ast.Call(ast.Name("import_module") | ast.Attribute(_, "import_module"), [ast.Constant(str(name)), *_]):
                modules.add(name)
            case ast.Constant(str(text)) if node not in keys:
                strings.add(text)
    return modules, strings


def _data(folder: Path, string: str) -> list[Path]:
    """The file or the subfolder that a string names. Of a name's beginning, as in f"taps/room{n}.npy", the folder."""
    if os.path.isabs(string) or ".." in string:
        return []
    path = folder / string
    if os.path.isfile(path):
        return [path]
    path = path if os.path.isdir(path) else path.parent
    return visible_files(path) if path != folder and os.path.isdir(path) and not (path / LOCK_FILE).exists() else []
