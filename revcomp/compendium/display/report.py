"""`index.html`: the verdicts, figures, leaderboard, listening examples and provenance of a run's folder."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..batch import records
from ..batch.records import VERDICTS, Record
from . import tables
from .findings import findings
from .pages import TEMPLATES, relink


def count_verdicts(claims: Iterable[dict]) -> dict[str, int]:
    counts = Counter(claim["verdict"] for claim in claims)
    return {verdict: counts[verdict] for verdict in VERDICTS}


def write_report(folder: Path) -> Path:
    """Write the report on every notebook that has run in this folder, and return its path."""
    everything = records.read_records(folder)
    finished = [record for record in everything if record.error is None]
    claims = [claim for record in finished for claim in record.claims]
    page = TEMPLATES.get_template("report.html").render(
        finished=finished,
        failed=[record for record in everything if record.error is not None],
        profiles=sorted({record.profile for record in everything}),
        **findings(claims),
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


def _versions(finished: list[Record]) -> dict[str, list[str]]:
    """For each library, the versions that the notebooks ran with: more than one if it was updated between them."""
    found: dict[str, set[str]] = {}
    for record in finished:
        for library, version in json.loads(record.provenance.get("versions", "{}")).items():
            found.setdefault(library, set()).add(version or "not installed")
    return {library: sorted(versions) for library, versions in found.items()}
