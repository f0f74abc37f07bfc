"""Matching the files that a system wrote with the files that it was given."""

from collections.abc import Collection, Iterable


def shared_suffix(outputs: Iterable[str], originals: Collection[str]) -> str:
    """The text that a system added to every name, such as "_enhanced", or "" if there is none.

    Names are without their extension. Outputs that begin with no original's name are ignored. A suffix cannot begin
    with a digit, since "take10" is no output for "take1".
    """
    known, possible = set(originals), []
    for name in outputs:
        endings = {name[end:] for end in range(1, len(name) + 1) if name[:end] in known}
        if endings := {ending for ending in endings if not ending[:1].isdigit() and "/" not in ending}:
            possible.append(endings)
    return min(set.intersection(*possible), key=len, default="") if possible else ""
