"""The optional parts of the installation."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any


@dataclass(frozen=True)
class Extra:
    """An optional part of the installation: its name, the modules that it brings, and what fetches its weights."""

    name: str
    modules: tuple[str, ...]
    fetch: Callable[..., Any] | None = None

    def missing_reason(self, *, download: bool) -> str:
        """Why it cannot be used, or "" if it can."""
        if not all(map(find_spec, self.modules)):
            return f'needs the extra "{self.name}"'
        try:
            if self.fetch:
                self.fetch(download=download)
        except ValueError as error:
            return str(error) + ("" if download else ", and the quick profile downloads nothing")
        return ""
