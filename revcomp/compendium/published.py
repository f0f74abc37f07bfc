"""What a published notebook declares about itself, under the key `revcomp` of its metadata.

The declaration is found by the name that a notebook gives to `Run`, so it also applies to a user's copy.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..lab import resources
from .batch import named_files
from .setup import Setup

KEY = "revcomp"


@dataclass(frozen=True)
class Declaration:
    """The entries of a notebook's metadata. Each is optional.

    Attributes
    ----------
    defaults : the published parameter values that differ from those of `Setup`. The parameters cell cannot serve as
        this reference, since users edit it. `scripts/publish.py --defaults` copies the values from the cell.
    limits : the lowest and highest value of each parameter for which the notebook accepts less than `Setup` does
    quick_order : when it starts in a `quick` run on several cores. Long notebooks start first, and each starts after
        those whose results it takes from the cache.
    has_leaderboard : it is added to every run with `--estimator`
    measures_speed : it runs with the default memory allocator, as a user's own Python would
    interactive : `revcomp explore` opens a copy of it, and running that copy does not change a report
    """

    defaults: dict[str, Any] = field(default_factory=dict)
    limits: dict[str, list[float]] = field(default_factory=dict)
    quick_order: float = float("inf")
    has_leaderboard: bool = False
    measures_speed: bool = False
    interactive: bool = False

    def changed(self, setup: Setup) -> dict[str, Any]:
        """The parameters, apart from the profile, whose values are not the published ones."""
        defaults = {name: entry.default for name, entry in Setup.model_fields.items()} | self.defaults
        given = named_files.portable(setup.given)
        return {name: value for name, value in given.items() if name != "profile" and value != defaults.get(name)}

    def check_limits(self, values: Mapping[str, Any]) -> None:
        for name, (low, high) in self.limits.items():
            if isinstance(value := values.get(name), int | float) and not low <= value <= high:
                raise ValueError(f"parameter {name} must be from {low:g} to {high:g}, got {value:g}")


def paths() -> list[Path]:
    """The files of the published notebooks, in the order of their numbers."""
    return sorted(resources.folder("notebooks").glob("[0-9]*.ipynb"))


def declaration(name: str) -> Declaration:
    """The declaration of the published notebook with this name, or an empty one if there is no such notebook."""
    path = next((path for path in paths() if path.stem == name), None)
    if path is None:
        return Declaration()
    try:
        return Declaration(**json.loads(path.read_bytes())["metadata"].get(KEY, {}))
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path}: cannot read the entry {KEY!r} of the notebook's metadata ({error})") from None
