"""What a list of claims adds up to, for the report and docs/findings.md. The words are in `conclusions.toml`."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from ...lab import resources
from ..batch.records import VERDICTS

Claims = list[dict[str, Any]]


def findings(claims: Claims) -> dict[str, Any]:
    """The `papers` with their counts, a `summary` in sentences, and Braun et al.'s `conclusions` and `readings`."""
    words = tomllib.loads((resources.folder("notebooks") / "claims" / "conclusions.toml").read_text("utf-8"))
    measured = {claim["id"]: claim for claim in claims if claim.get("cases")}
    of = {key: [claim for claim in claims if claim["paper"] == key] for key in words["paper"]}
    conclusions = [
        each
        | {"verdict": combined(measured.get(id, {}).get("verdict", "inconclusive") for id in each["claims"])}
        | {"size": _filled(each["size"], measured), "claims": [measured[id] for id in each["claims"] if id in measured]}
        for each in words["conclusion"]
    ]
    summary = []
    if all(each["verdict"] != "inconclusive" for each in conclusions):
        verdicts = [each["verdict"] for each in conclusions]
        counts = in_words({verdict: verdicts.count(verdict) for verdict in VERDICTS})
        summary.append(f"Of the {len(verdicts)} conclusions of Braun et al., {counts}.")
        counts = tally(of["braun2018"])
        summary.append(f"Of their {counts.total()} distinct statements, {in_words(counts)}.")
    for each in words["highlight"]:
        if measured.get(each["claim"], {}).get("verdict") == each["verdict"]:
            summary.append(_filled(each["text"], measured))
    readings = dict.fromkeys(name for claim in of["braun2018"] for name in claim.get("readings", ()))
    return {
        "papers": [paper | {"counts": tally(of[key]), "claims": of[key]} for key, paper in words["paper"].items()],
        "summary": summary,
        "conclusions": [each for each in conclusions if each["claims"]],
        "readings": readings and _sensitivity(of["braun2018"], list(readings)),
    }


def combined(verdicts: Iterable[str]) -> str:
    """One verdict for claims that belong together: their own if they agree, and else "partly reproduced"."""
    tested = set(verdicts) - {"not testable"}
    if len(tested) > 1:
        return "inconclusive" if "inconclusive" in tested else "partly reproduced"
    return tested.pop() if tested else "not testable"


def tally(claims: Iterable[Mapping[str, Any]], reading: str = "") -> Counter[str]:
    """How many statements have each verdict, under our reading or another. A group of claims is one statement."""
    groups: dict[tuple[str, str], list[str]] = {}
    for claim in claims:
        verdict = claim.get("readings", {}).get(reading, claim["verdict"])
        groups.setdefault((claim["paper"], claim.get("group", claim["id"])), []).append(verdict)
    return Counter(map(combined, groups.values()))


def in_words(counts: Mapping[str, int]) -> str:
    """As in "5 are reproduced and 1 is not testable"."""
    parts = [f"{n} {'is' if n == 1 else 'are'} {verdict}" for verdict in VERDICTS if (n := counts.get(verdict))]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _filled(text: str, measured: Mapping[str, Any]) -> str:
    """The text with the claims' values, or nothing if this run lacks one of them."""
    if not measured.keys() >= set(re.findall(r"\{([\w-]+)", text)):
        return ""
    return re.sub(r"-(?=\d)", "−", text.format_map({id: claim["value"] for id, claim in measured.items()}))


def _sensitivity(claims: Claims, readings: list[str]) -> dict[str, Mapping[str, int]]:
    """The counts under our reading, under each other one alone, and if every case had to hold."""
    strict = [
        claim | {"verdict": "partly reproduced"}
        if claim["verdict"] == "reproduced" and claim.get("passed") != claim.get("cases")
        else claim
        for claim in claims
    ]
    others = {name: tally(claims, name) for name in readings}
    return {"our reading": tally(claims), **others, "every case must hold": tally(strict)}
