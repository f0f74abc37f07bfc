"""Finding the folders that ship with the package but are not part of its code."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parents[1]


def folder(name: Literal["notebooks", "data"]) -> Path:
    """The notebooks, or the embedded speech and the download registry.

    A checkout's own folder comes first, so that an editable install never runs a stale copy. A wheel carries
    its copies in `revcomp/_bundled`.
    """
    # site-packages may hold another project's stray `data` or `pyproject.toml`, but not our registry as well.
    root = _PACKAGE.parent
    if (root / "pyproject.toml").is_file() and (root / "data" / "registry.txt").is_file():
        return root / name
    return _PACKAGE / "_bundled" / name
