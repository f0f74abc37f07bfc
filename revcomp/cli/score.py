"""`revcomp score`."""

import sys
from contextlib import nullcontext
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from .options import check_jobs, plain_console, print_table

if TYPE_CHECKING:
    from ..lab.measures.scoring import Scores

_PESQ_KEYS = {"narrow": "pesq_nb", "wide": "pesq_wb"}


def score(
    degraded: Path,
    /,
    *,
    reference: Path | None = None,
    json: Annotated[bool, Parameter(negative="")] = False,
    csv: Path | None = None,
    channel: int | None = None,
    align: bool = True,
    jobs: int | None = None,
) -> int:
    """Measure the quality of a speech recording, or of each one in a folder.

    The length that was read, what was done to the signals, and why a measure has no value go to standard error.
    In a folder, a file that cannot be scored is named, the others go on, and the exit status is 1.

    Parameters
    ----------
    degraded
        The reverberant or processed audio file, or a folder of them.
    reference
        The clean speech, or a folder whose files have the same names, apart from a suffix that all recordings share.
        Without it, only SRMR can be measured. For SI-SDR it must be the direct sound at the microphone.
    json
        Print one JSON object, with null for a measure that has no value. `pesq` is repeated under the name of its
        band, `pesq_wb` or `pesq_nb`. For a folder, it holds one such object under each file's name.
    csv
        Also write a table with a row for each file.
    channel
        The channel to score, counted from 0. By default, the first that is not silent.
    align
        Find the delay against the reference and remove it.
    jobs
        The number of workers for a folder; one a core by default.
    """
    from ..lab.files import atomic_path
    from ..lab.measures.folders import score_folder
    from ..lab.measures.scoring import score_files

    check_jobs(jobs)
    if csv and csv.suffix.lower() != ".csv":
        raise ValueError(f"{csv}: the name of the table must end in .csv")
    with atomic_path(csv) if csv else nullcontext() as table:
        outcomes: dict[str, Scores | str] = {}
        if degraded.is_dir():
            for name, outcome in score_folder(degraded, reference, channel=channel, align=align, jobs=jobs):
                outcomes[name] = outcome
                for line in [f"not scored: {outcome}"] if isinstance(outcome, str) else _remarks(outcome):
                    print(f"{name}: {line.removeprefix(f'{degraded / name}: ')}", file=sys.stderr)
            _print_folder(outcomes, json)
        else:
            outcomes[degraded.name] = scores = score_files(degraded, reference, channel=channel, align=align)
            _print_file(scores, json)
        if table:
            table.write_text(_as_csv(outcomes), encoding="utf-8", errors="backslashreplace", newline="")
    return int(any(isinstance(outcome, str) for outcome in outcomes.values()))


def _remarks(scores: "Scores") -> list[str]:
    lines = list(scores.notes)
    for reason in dict.fromkeys(scores.reasons.values()):
        names = ", ".join(name for name, why in scores.reasons.items() if why == reason)
        lines.append(f"no value for {names}: {reason}")
    return lines


def _with_band(scores: "Scores") -> dict[str, float | None]:
    return scores | {_PESQ_KEYS[scores.pesq_band]: scores["pesq"]}


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _print_file(scores: "Scores", json: bool) -> None:
    from ..lab.measures import METRICS

    print(*_remarks(scores), sep="\n", file=sys.stderr)
    if json:
        print(dumps(_with_band(scores), allow_nan=False))
        return
    for name, value in scores.items():
        band = f"{scores.pesq_band}-band " if name == "pesq" else ""
        direction = "higher" if METRICS[name].better > 0 else "lower"
        print(f"{name:<9} {_shown(value):>7}  {band}{METRICS[name].meaning}, {direction} is better")


def _print_folder(outcomes: dict[str, "Scores | str"], json: bool) -> None:
    from ..lab.measures import QUALITY

    if json:
        entries = {name: {"error": it} if isinstance(it, str) else _with_band(it) for name, it in outcomes.items()}
        print(dumps(entries, allow_nan=False))
        return
    rows = [
        [name, *(_shown(None if isinstance(outcome, str) else outcome[metric]) for metric in QUALITY)]
        for name, outcome in outcomes.items()
    ]
    print_table(plain_console(), ["file", *QUALITY], rows, "l" + "r" * len(QUALITY))


def _as_csv(outcomes: dict[str, "Scores | str"]) -> str:
    import pandas as pd

    from ..compendium.display.tables import to_csv
    from ..lab.measures import QUALITY

    rows = [
        {"file": name, "error": it}
        if isinstance(it, str)
        else {"file": name, **it, "pesq_band": it.pesq_band, "notes": "; ".join(_remarks(it))}
        for name, it in outcomes.items()
    ]
    return to_csv(pd.DataFrame(rows, columns=["file", *QUALITY, "pesq_band", "error", "notes"]))
