"""What a list of claims adds up to, for the report and docs/findings.md. The words are in `conclusions.toml`."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from ...lab import resources
from ..batch.records import VERDICTS

Claims = list[dict[str, Any]]
STRICT = "every case must hold, not 80 %"


def findings(claims: Claims) -> dict[str, Any]:
    """The `papers` with their counts, a `summary` in sentences, and Braun et al.'s `conclusions` and `readings`."""
    words = tomllib.loads((resources.folder("notebooks") / "claims" / "conclusions.toml").read_text("utf-8"))
    measured = {claim["id"]: claim for claim in claims if claim.get("cases")}
    of = {key: [claim for claim in claims if claim["paper"] == key] for key in words["paper"]}
    readings = list(dict.fromkeys(name for claim in of["braun2018"] for name in claim.get("readings", ())))
    conclusions = [_conclusion(each, measured, readings) for each in words["conclusion"]]
    verdicts, summary = Counter(each["verdict"] for each in conclusions), []
    if "inconclusive" not in verdicts:
        counts = tally(of["braun2018"])
        summary.append(
            f"Of the {verdicts.total()} conclusions of Braun et al., {in_words(verdicts)}; "
            f"of their {counts.total()} distinct statements, {in_words(counts)}."
        )
    for each in words["highlight"]:
        if all(measured.get(id, {}).get("verdict") == each["verdict"] for id in each["claims"]):
            summary.append(_filled(each["text"], measured))
    return {
        "papers": [paper | {"counts": tally(of[key]), "claims": of[key]} for key, paper in words["paper"].items()],
        "summary": summary,
        "conclusions": [each for each in conclusions if each["claims"]],
        "readings": {
            name: {"conclusions": sum(_verdict(each["all"], reading) == "reproduced" for each in conclusions)}
            | {verdict: tally(of["braun2018"], reading)[verdict] for verdict in VERDICTS}
            for name, reading in ({"our interpretation": ""} | {name: name for name in [*readings, STRICT]}).items()
            if readings
        },
    }


def combined(verdicts: Iterable[str]) -> str:
    """One verdict for claims that belong together: their own if they agree, and else "partly reproduced"."""
    tested = set(verdicts) - {"not testable"}
    if len(tested) > 1:
        return "inconclusive" if "inconclusive" in tested else "partly reproduced"
    return tested.pop() if tested else "not testable"


def tally(claims: Iterable[Mapping[str, Any]], reading: str = "") -> Counter[str]:
    """How many statements have each verdict, under our reading or another. A group of claims is one statement."""
    groups: dict[tuple[str, str], list[Mapping[str, Any]]] = {}
    for claim in claims:
        groups.setdefault((claim["paper"], claim.get("group", claim["id"])), []).append(claim)
    return Counter(_verdict(group, reading) for group in groups.values())


def in_words(counts: Mapping[str, int]) -> str:
    """As in "5 are reproduced and 1 is not testable"."""
    parts = [f"{n} {'is' if n == 1 else 'are'} {verdict}" for verdict in VERDICTS if (n := counts.get(verdict))]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _filled(text: str, measured: Mapping[str, Any]) -> str:
    """The text with the claims' values, or nothing if this run lacks one of them."""
    if not measured.keys() >= set(re.findall(r"\{([\w-]+)", text)):
        return ""
    return re.sub(r"-(?=\d)", "−", text.format_map({id: claim["value"] for id, claim in measured.items()}))


def _conclusion(words: dict[str, Any], measured: Mapping[str, Any], readings: list[str]) -> dict[str, Any]:
    """Its `verdict`, its `size` in words, the `claims` that were measured, and the readings that it `depends_on`."""
    claims = [measured.get(id, {"verdict": "inconclusive"}) for id in words["claims"]]
    return words | {
        "verdict": _verdict(claims, ""),
        "size": _filled(words["size"], measured),
        "all": claims,
        "claims": [claim for claim in claims if "id" in claim],
        "depends_on": {name: other for name in readings if (other := _verdict(claims, name)) != _verdict(claims, "")},
    }


def _verdict(claims: Iterable[Mapping[str, Any]], reading: str) -> str:
    """The verdict of claims that belong together, under a reading or under STRICT."""

    def own(claim: Mapping[str, Any]) -> str:
        if reading == STRICT and claim["verdict"] == "reproduced" and claim.get("passed") != claim.get("cases"):
            return "partly reproduced"
        return claim.get("readings", {}).get(reading, claim["verdict"])

    return combined(map(own, claims))
