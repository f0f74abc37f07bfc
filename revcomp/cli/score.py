"""`revcomp score`."""

import sys
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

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
    channel: int | None = None,
    align: bool = True,
) -> None:
    """Measure the quality of a speech recording.

    The length that was read, what was done to the signals, and why a measure has no value go to standard error.

    Parameters
    ----------
    degraded
        The reverberant or processed audio file.
    reference
        The clean speech. Without it, only SRMR can be measured.
    json
        Print one JSON object, with null for a measure that has no value. `pesq` is repeated under the name of its
        band, `pesq_wb` or `pesq_nb`.
    channel
        The channel to score, counted from 0. By default, the first that is not silent.
    align
        Find the delay against the reference and remove it.
    """
    from ..lab.measures.scoring import score_files

    scores = score_files(degraded, reference, channel=channel, align=align)
    for note in scores.notes:
        print(note, file=sys.stderr)
    for reason in dict.fromkeys(scores.reasons.values()):
        names = ", ".join(name for name, why in scores.reasons.items() if why == reason)
        print(f"no value for {names}: {reason}", file=sys.stderr)
    if json:
        print(dumps(scores | {_PESQ_KEYS[scores.pesq_band]: scores["pesq"]}, allow_nan=False))
        return
    for name, value in scores.items():
        meaning = _MEANINGS[name].format(band=scores.pesq_band)
        print(f"{name:<9} {'-' if value is None else f'{value:.3f}':>7}  {meaning}")
