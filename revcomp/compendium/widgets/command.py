"""The command line that reruns a panel's settings as a batch."""

import shlex
from collections.abc import Mapping
from typing import Any

OUT = "runs/explore"  # not runs/quick, where the batch would replace the outputs of a full run


def command(verb: str, notebook: str, parameters: Mapping[str, Any], *options: str, out: str = OUT) -> str:
    """`revcomp VERB NOTEBOOK -p NAME VALUE ...`, quoted for a POSIX shell. A list becomes V1,V2."""
    pairs = [word for name, value in parameters.items() for word in ("-p", name, _text(value))]
    return shlex.join(["revcomp", verb, notebook, *pairs, *options, "--out", out])


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(f"[{_text(item)}]" if isinstance(item, list | tuple) else _text(item) for item in value)
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
