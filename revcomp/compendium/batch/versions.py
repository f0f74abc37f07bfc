"""What results depend on besides their parameters: the libraries' versions and the package's own source."""

import hashlib
import platform
import re
from functools import cache
from importlib import metadata
from pathlib import Path

from ... import __version__
from ...lab import resources
from ...lab.extras import PESQ

PACKAGE = Path(__file__).resolve().parents[2]
SCIENCE = ("algorithms", "enhancement", "lab", "ranking", "__init__.py")
WIDGETS = "compendium/widgets"
_DISPLAY = (WIDGETS, "compendium/display/report.py", "compendium/display/pages.py")
# This excludes what operating systems and editors leave behind: .DS_Store, ._a.py, a.py~, .ipynb_checkpoints/.
_PACKAGE_FILE = re.compile(r"[\w/-]+\.(py|txt|csv|json|flac|npy|npz)")
_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "pyroomacoustics", "nara-wpe", "pesq", "pystoi")


@cache
def versions() -> dict[str, str | None]:
    """Versions of Python and of the libraries that compute results; None for one that is not installed."""
    installed = {name: next((d.version for d in metadata.distributions(name=name)), None) for name in _LIBRARIES}
    if PESQ.missing_reason(download=False):  # else the cache would keep the missing scores after a repair
        installed["pesq"] = None
    return {"revcomp": __version__, "python": platform.python_version(), **installed}


def installation() -> dict[str, str | None]:
    """What must be the same on two machines for their results to go into one sweep."""
    libraries = {name: version for name, version in versions().items() if name != "python"}
    return {**libraries, "revcomp's source": package_digest()}


def package_digest() -> str:
    """One hash of the package's code, weights and embedded data, without the parts that only display results."""
    return digest_of(*SCIENCE, "data", "compendium", without=_DISPLAY)


@cache
def digest_of(*parts: str, without: tuple[str, ...] = ()) -> str:
    """One hash of these folders and files of the package. "data" is the embedded speech and the download registry."""
    digest = hashlib.sha256()
    for name, content in sorted(_files().items()):
        if name.startswith(parts) and not name.startswith(without):
            digest.update(name.encode() + hashlib.sha256(content).digest())
    return digest.hexdigest()


@cache
def module_digest(file: Path) -> str:
    """One hash of a module of the package and of those that it imports."""
    from ...algorithms._fast.jit import source_digest

    if file.name == "__init__.py":  # through a package, any module can be reached
        return digest_of(*SCIENCE)
    return source_digest(file, _source_and_weights)


def _source_and_weights(module: Path) -> bytes:
    """A module's text, and a hash of the weights that are stored under its name."""
    name = module.relative_to(PACKAGE).with_suffix("").as_posix()
    text, weights = _files().get(f"{name}.py") or module.read_bytes(), _files().get(f"{name}.npz")
    return text + hashlib.sha256(weights).hexdigest().encode() if weights else text


@cache
def _files() -> dict[str, bytes]:
    """The package's files, read once: a process goes on running the code that it has loaded, whatever is edited."""
    data = resources.folder("data")
    paths = {file.relative_to(PACKAGE).as_posix(): file for file in PACKAGE.rglob("*")}
    paths |= {f"data/{file.relative_to(data).as_posix()}": file for file in data.rglob("*")}
    return {
        name: file.read_bytes().replace(b"\r\n", b"\n")
        for name, file in paths.items()
        if _PACKAGE_FILE.fullmatch(name) and not name.startswith(("data/results/", "_bundled/"))
    }
