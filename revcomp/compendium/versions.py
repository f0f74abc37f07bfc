"""What results depend on besides their parameters: the libraries' versions and the package's own source."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from .. import __version__
from ..lab import resources

PACKAGE = Path(__file__).resolve().parents[1]
SCIENCE = ("algorithms", "lab")
_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "pyroomacoustics", "nara-wpe", "pystoi", "pesq")


@cache
def versions() -> dict[str, str | None]:
    """Versions of Python and of the libraries that compute results; None for one that is not installed."""
    installed = {name: next((d.version for d in metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {"revcomp": __version__, "python": platform.python_version(), **installed}


@cache
def science_digest() -> str:
    """One hash of the algorithms, the laboratory, the embedded speech and the download registry."""
    return _digest(SCIENCE)


def installation() -> dict[str, str | None]:
    """What must be the same on two machines for their results to go into one sweep."""
    libraries = {name: version for name, version in versions().items() if name != "python"}
    return {**libraries, "revcomp's source": _digest((*SCIENCE, "compendium"))}


def _digest(layers: tuple[str, ...]) -> str:
    data = resources.folder("data")
    files = {
        file.relative_to(PACKAGE).as_posix(): file for layer in layers for file in (PACKAGE / layer).rglob("*.py")
    } | {file.relative_to(data).as_posix(): file for file in data.rglob("*") if file.is_file()}
    digest = hashlib.sha256()
    for name in sorted(name for name in files if not name.startswith("results/")):
        digest.update(name.encode() + hashlib.sha256(files[name].read_bytes()).digest())
    return digest.hexdigest()
