"""Finding the folders that ship with the package but are not part of its code."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_CHECKOUT = {"notebooks": "notebooks", "data": "data", "literal": "tests/literal"}


def folder(name: Literal["notebooks", "data", "literal"]) -> Path:
    """The notebooks, the embedded speech and download registry, or the literal forms of the equations.

    A checkout's own folder comes first, so that an editable install never runs a stale copy. A wheel carries
    its copies in `revcomp/_bundled`.
    """
    if name not in _IN_CHECKOUT:
        raise ValueError(f"name must be one of {', '.join(_IN_CHECKOUT)}, got {name!r}")
    # site-packages may hold another project's stray `data` or `pyproject.toml`, but not our registry as well.
    root = _PACKAGE.parent
    if (root / "pyproject.toml").is_file() and (root / "data" / "registry.txt").is_file():
        return root / _IN_CHECKOUT[name]
    return _PACKAGE / "_bundled" / name
