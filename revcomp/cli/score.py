"""`revcomp score`."""

import sys
from contextlib import nullcontext
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from .options import check_jobs

if TYPE_CHECKING:
    from ..lab.measures.scoring import Scores

_MEANINGS = {
    "cd": "cepstral distance in dB, lower is better",
    "cd_lpc": "LPC cepstral distance in dB, lower is better",
    "llr": "log-likelihood ratio, lower is better",
    "fwsegsnr": "frequency-weighted segmental SNR in dB, higher is better",
    "pesq": "{band}-band PESQ, higher is better",
    "stoi": "intelligibility, higher is better",
    "srmr": "speech-to-reverberation modulation energy ratio, higher is better",
    "srmr_norm": "normalised SRMR, higher is better",
}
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
        The clean speech, or a folder whose files have the same names. Without it, only SRMR can be measured.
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
    print(*_remarks(scores), sep="\n", file=sys.stderr)
    if json:
        print(dumps(_with_band(scores), allow_nan=False))
        return
    for name, value in scores.items():
        print(f"{name:<9} {_shown(value):>7}  {_MEANINGS[name].format(band=scores.pesq_band)}")


def _print_folder(outcomes: dict[str, "Scores | str"], json: bool) -> None:
    if json:
        entries = {name: {"error": it} if isinstance(it, str) else _with_band(it) for name, it in outcomes.items()}
        print(dumps(entries, allow_nan=False))
        return
    width = max(map(len, ["file", *outcomes]))
    print("file".ljust(width), *(f"{measure:>9}" for measure in _MEANINGS))
    for name, outcome in outcomes.items():
        values = [None if isinstance(outcome, str) else outcome[measure] for measure in _MEANINGS]
        print(name.ljust(width), *(f"{_shown(value):>9}" for value in values))


def _as_csv(outcomes: dict[str, "Scores | str"]) -> str:
    import pandas as pd

    from ..compendium.display.tables import to_csv

    rows = [
        {"file": name, "error": it}
        if isinstance(it, str)
        else {"file": name, **it, "pesq_band": it.pesq_band, "notes": "; ".join(_remarks(it))}
        for name, it in outcomes.items()
    ]
    return to_csv(pd.DataFrame(rows, columns=["file", *_MEANINGS, "pesq_band", "error", "notes"]))
