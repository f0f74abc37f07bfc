"""What a list of claims adds up to, for the report and docs/claims.md. The words are in `conclusions.toml`."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from ...lab import resources
from ..batch.records import VERDICTS

Claims = list[dict[str, Any]]
OURS, PRINTED, STRICT = "with our deviations", "every equation as printed", "every case must hold, not 80 %"


def findings(claims: Claims) -> dict[str, Any]:
    """The `papers` with their counts, a `summary` in sentences, and Braun et al.'s `conclusions` and `readings`.

    `readings` has the counts with our deviations, with every equation as printed, and with each single choice changed.
    """
    words = tomllib.loads((resources.folder("notebooks") / "claims" / "conclusions.toml").read_text("utf-8"))
    measured = {claim["id"]: claim for claim in claims if claim.get("cases")}
    of = {key: [claim for claim in claims if claim["paper"] == key] for key in words["paper"]}
    braun = of["braun2018"]
    readings = list(dict.fromkeys(name for claim in braun for name in claim.get("readings", ())))
    tested = [claim for claim in braun if claim["verdict"] != "not testable"]
    versions = [OURS, PRINTED] if tested and all(claim.get("as_printed") for claim in tested) else [OURS]
    conclusions = [_conclusion(each, measured, readings, PRINTED in versions) for each in words["conclusion"]]
    counts = {
        name: {"conclusions": Counter(_verdict(each["all"], name) for each in conclusions)}
        | {"statements": tally(braun, name)}
        for name in [*versions, *readings, STRICT]
    }
    summary = []
    if "inconclusive" not in counts[OURS]["conclusions"]:
        summary += [_count_in_words(name, **counts[name]) for name in versions]
    for each in words["highlight"]:
        if all(measured.get(id, {}).get("verdict") == each["verdict"] for id in each["claims"]):
            summary.append(_filled(each["text"], measured))
    return {
        "papers": [paper | {"counts": tally(of[key]), "claims": of[key]} for key, paper in words["paper"].items()],
        "summary": summary,
        "counts": {name: counts[name] for name in versions},
        "conclusions": [each for each in conclusions if each["claims"]],
        "readings": {
            name: {"conclusions": count["conclusions"]["reproduced"]}
            | {verdict: count["statements"][verdict] for verdict in VERDICTS}
            for name, count in counts.items()
            if readings
        },
    }


def combined(verdicts: Iterable[str]) -> str:
    """One verdict for claims that belong together: their own if they agree, and else "partly reproduced".

    A claim that is too close to call decides only if no other claim has failed.
    """
    tested = set(verdicts) - {"not testable"}
    if "inconclusive" in tested:
        return "inconclusive"
    if "too close to call" in tested and tested <= {"too close to call", "reproduced"}:
        return "too close to call"
    tested.discard("too close to call")
    if len(tested) > 1:
        return "partly reproduced"
    return tested.pop() if tested else "not testable"


def tally(claims: Iterable[Mapping[str, Any]], reading: str = OURS) -> Counter[str]:
    """How many statements have each verdict, with our deviations or otherwise. A group of claims counts once."""
    groups: dict[tuple[str, str], list[Mapping[str, Any]]] = {}
    for claim in claims:
        groups.setdefault((claim["paper"], claim.get("group", claim["id"])), []).append(claim)
    return Counter(_verdict(group, reading) for group in groups.values())


def in_words(counts: Mapping[str, int]) -> str:
    """As in "5 are reproduced and 1 is not testable"."""
    parts = [f"{n} {'is' if n == 1 else 'are'} {verdict}" for verdict in VERDICTS if (n := counts.get(verdict))]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _count_in_words(version: str, conclusions: Counter[str], statements: Counter[str]) -> str:
    if version == PRINTED:
        return f"With {PRINTED}, of the conclusions {in_words(conclusions)}; of the statements, {in_words(statements)}."
    return (
        f"With our deviations, of the {conclusions.total()} conclusions of Braun et al., {in_words(conclusions)}; "
        f"of their {statements.total()} distinct statements, {in_words(statements)}."
    )


def _filled(text: str, measured: Mapping[str, Any]) -> str:
    """The text with the values of claims, {ID}, and of their controls, {ID/LABEL}; nothing if this run lacks one."""
    values = {id: claim["value"] for id, claim in measured.items()}
    for id, claim in measured.items():
        values |= {f"{id}/{label}": value for label, value in claim.get("controls", {}).items()}
    if not values.keys() >= set(re.findall(r"\{([^:}]+)", text)):
        return ""
    return re.sub(r"-(?=\d)", "−", text.format_map(values))


def _conclusion(
    words: dict[str, Any], measured: Mapping[str, Any], readings: list[str], printed: bool
) -> dict[str, Any]:
    """Its `verdict`, also `as_printed`, its `size` in words, its measured `claims`, and what it `depends_on`."""
    claims = [measured.get(id, {"verdict": "inconclusive"}) for id in words["claims"]]
    verdict, paragraphs = _verdict(claims, OURS), words["size"].strip().splitlines()
    return words | {
        "verdict": verdict,
        "as_printed": _verdict(claims, PRINTED) if printed else None,
        "size": " ".join(filter(None, (_filled(paragraph, measured) for paragraph in paragraphs))),
        "all": claims,
        "claims": [claim for claim in claims if "id" in claim],
        "depends_on": {name: other for name in readings if (other := _verdict(claims, name)) != verdict},
    }


def _verdict(claims: Iterable[Mapping[str, Any]], reading: str) -> str:
    """The verdict of claims that belong together: OURS, as PRINTED, under STRICT or under another interpretation."""

    def own(claim: Mapping[str, Any]) -> str:
        if reading == PRINTED:
            return claim.get("as_printed") or claim["verdict"]
        if reading == STRICT and claim["verdict"] == "reproduced" and claim.get("passed") != claim.get("cases"):
            return "partly reproduced"
        return claim.get("readings", {}).get(reading, claim["verdict"])

    return combined(map(own, claims))
