"""`index.html`: the verdicts, figures, leaderboard, listening examples and provenance of a run's folder."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..batch import records
from ..batch.records import VERDICTS, Record
from . import tables
from .findings import PRINTED, findings, tally
from .pages import TEMPLATES, relink


def count_verdicts(claims: Iterable[dict]) -> dict[str, int]:
    counts = Counter(claim["verdict"] for claim in claims)
    return {verdict: counts[verdict] for verdict in VERDICTS}


def is_preview(claims: Iterable[dict]) -> bool:
    """Whether these claims were measured, but none under the paper's conditions."""
    return {claim["verdict"] for claim in claims} - {"not testable"} == {"inconclusive"}


def write_report(folder: Path) -> Path:
    """Write the report on every notebook that has run in this folder, and return its path."""
    everything = records.read_records(folder)
    finished = [record for record in everything if record.error is None]
    claims = [claim for record in finished for claim in record.claims]
    published = {(claim["paper"], claim["id"]): claim for claim in records.published_claims()}
    page = TEMPLATES.get_template("report.html").render(
        finished=finished,
        failed=[record for record in everything if record.error is not None],
        profiles=sorted({record.profile for record in everything}),
        **_opening(claims, published),
        published=published,
        is_preview=is_preview,
        verdicts=VERDICTS,
        notebook_of={figure: record for record in finished for figure in record.figures},
        versions=_versions(finished),
        count_verdicts=count_verdicts,
        claim_value=tables.claim_value,
        claim_cases=tables.claim_cases,
        claim_remarks=tables.claim_remarks,
        table_html=tables.to_html,
        from_json=json.loads,
        to_json=records.to_json,
    )
    records.write_text(folder / "index.html", page)
    for record in everything:
        if (name := f"notebooks/{record.name}.html") in record.files and (folder / name).is_file():
            relink(folder / name)
    return folder / "index.html"


def _opening(claims: list[dict], published: dict[tuple[str, str], dict]) -> dict[str, Any]:
    """The findings that the report begins with: the run's own or, if it only previews published claims, theirs."""
    own = findings(claims)
    preview = is_preview(claims) and any((claim["paper"], claim["id"]) in published for claim in claims)
    shown = findings(list(published.values())) if preview else own
    sizes = {each["statement"]: each["size"] for each in own["conclusions"]}
    for paper in shown["papers"]:
        counted_twice = any(claim.get("as_printed") for claim in paper["claims"])
        paper["printed"] = tally(paper["claims"], PRINTED) if counted_twice else None
    conclusions = [
        each | {"own_size": sizes[each["statement"]]} for each in shown["conclusions"] if each["statement"] in sizes
    ]
    return shown | {"preview": preview, "conclusions": conclusions, "readings": shown["readings"] if sizes else {}}


def _versions(finished: list[Record]) -> dict[str, list[str]]:
    """For each library, the versions that the notebooks ran with: more than one if it was updated between them."""
    found: dict[str, set[str]] = {}
    for record in finished:
        for library, version in json.loads(record.provenance.get("versions", "{}")).items():
            found.setdefault(library, set()).add(version or "not installed")
    return {library: sorted(versions) for library, versions in found.items()}
