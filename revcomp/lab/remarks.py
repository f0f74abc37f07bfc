"""Telling the user what was changed in their files, or left out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

MAX_LISTED = 8


class InputWarning(UserWarning):
    """A file can be used, but not quite as it is."""


def remark(text: str) -> None:
    warnings.warn(text, InputWarning, stacklevel=2)


@contextmanager
def remarks_to(show: Callable[[str], None]) -> Iterator[None]:
    """Within the block, each remark goes to `show` as plain text, once. Other warnings take their usual way."""
    seen, show_warning = set(), warnings.showwarning

    def route(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category is not InputWarning:
            show_warning(message, category, *place)
        elif str(message) not in seen:
            seen.add(str(message))
            show(str(message))

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = route  # type: ignore[assignment]
        yield


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:MAX_LISTED])
    return shown if len(names) <= MAX_LISTED else f"{shown} and {len(names) - MAX_LISTED} more"
