"""The optional parts of the installation, and whether each can be used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from textwrap import shorten
from typing import Any


@dataclass(frozen=True)
class Extra:
    """An optional part of the installation.

    Attributes
    ----------
    name : its name in pyproject.toml
    modules : the modules that it installs
    fetch : `fetch(download=...)` provides its weights, or raises a ValueError
    self_test : uses it once, since a library can import and still fail, as transformers does with an old torch
    """

    name: str
    modules: tuple[str, ...]
    fetch: Callable[..., Any] | None = None
    self_test: Callable[[], Any] | None = None

    def missing_reason(self, *, download: bool) -> str:
        """Why it cannot be used, or "" if it can."""
        if not all(map(find_spec, self.modules)):
            return f'needs the extra "{self.name}"'
        try:
            if self.fetch:
                self.fetch(download=download)
        except ValueError as error:
            return str(error) + ("" if download else ", and the quick profile downloads nothing")
        except Exception as error:
            return _describe(self, error)
        return _load_failure(self)


PESQ = Extra("pesq", ("pesq",))


@cache
def _load_failure(extra: Extra) -> str:
    try:
        for module in extra.modules:
            import_module(module)
        if extra.self_test:
            extra.self_test()
    except Exception as error:  # a broken library can raise anything
        return _describe(extra, error)
    return ""


def _describe(extra: Extra, error: Exception) -> str:
    cause = shorten(f"{type(error).__name__}: {error}", 200, placeholder=" ...")
    return f'the extra "{extra.name}" is installed but cannot be loaded ({cause})'
