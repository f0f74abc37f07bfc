"""How estimators degrade when their inputs are wrong, and which one that recommends. For notebooks 08 and 10."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ...lab.corpus import Utterance
from ...lab.experiments.mismatch import Mismatch, mismatched_error
from ...lab.methods import Method
from ...lab.responses import Room
from ..labelled import collect, with_units
from ..study import PAPERS_ELEVEN, Study
from . import plots

ROBUSTNESS_CAPTION = "RMS log error on common bins, mean over the conditions, when one thing is changed."
CHOICE_CAPTION = "Which estimator to choose. Errors are RMS in dB, each in the estimator's worst case of that row."

ALL_AT_ONCE = {sign: Mismatch(10 * abs(sign), 25 * sign, 3 * sign, 3 * sign, 1.5 * abs(sign)) for sign in (-1, 0, 1)}
AXES = {
    "doa_deg": "DOA error (degrees)",
    "t60_percent": "T60 error (%)",
    "drr_db": "DRR error (dB)",
    "noise_db": "noise PSD error (dB)",
    "gains_db": "microphone gains (± dB)",
    "all": "half of each at once",
    "mics": "microphones",
    "noise": "noise",
}
_TICKS = {"all": ["too low", "right", "too high"], "noise": ["uncorrelated", "diffuse"]}
_SITUATIONS = {  # the inputs that are missing, so that a candidate must ignore them; the inputs that are varied
    "all is known": ((), ()),
    "the direction is rough (20°)": ((), ("doa_deg",)),
    "T60 and DRR are rough (50 %, 6 dB)": ((), ("t60_percent", "drr_db")),
    "the noise level is rough (6 dB)": ((), ("noise_db",)),
    "the microphones are uncalibrated (3 dB)": ((), ("gains_db",)),
    "all of these are half as rough": ((), ("all",)),
    "there may be just two microphones": ((), ("mics",)),
    "the noise may be diffuse": ((), ("noise",)),
    "T60 and DRR are unknown": (("t60_percent", "drr_db"), ()),
    "the direction is unknown": (("doa_deg",), ()),
    "T60, DRR and direction are unknown": (("doa_deg", "t60_percent", "drr_db"), ()),
}


def mismatches(n_mics: int) -> dict[tuple[str, float], Mismatch]:
    """The cases of the study, under the name of what is varied (one of AXES) and its amount."""
    amounts: dict[str, Any] = {
        "doa_deg": (0, 5, 10, 20),
        "t60_percent": (-50, 0, 50),
        "drr_db": (-6, 0, 6),
        "noise_db": (-6, 0, 6),
        "gains_db": (0, 1.5, 3),
    }
    return (
        {(name, amount): Mismatch(**{name: amount}) for name, values in amounts.items() for amount in values}
        | {("all", sign): mismatch for sign, mismatch in ALL_AT_ONCE.items()}
        | {("mics", count): Mismatch(mics=count) for count in (2, 4, 8) if count < n_mics}
        | {("mics", n_mics): Mismatch(), ("noise", 0): Mismatch(noise="pink"), ("noise", 1): Mismatch(noise="diffuse")}
    )


def robustness(
    study: Study, rooms: Sequence[Room], methods: Sequence[Method], *, rsnr_db: float, seconds: float
) -> xr.Dataset:
    """`robustness_rms_db` (estimator, condition, mismatch). The speakers take turns, one for `seconds` in each room."""
    cases, error_of = mismatches(len(rooms[0].response)), study.cached(mismatched_error)

    def measure(room: Room, speaker: Utterance) -> list[dict[str, Any]]:
        scene, errors = study.scene(room, speaker, rsnr_db), {}
        for mismatch in dict.fromkeys(cases.values()):
            changed = mismatch.scene(scene)
            told = Mismatch() if changed is not scene or mismatch.noise else mismatch
            errors[mismatch] = {method.name: error_of(changed, method, mismatch=told) for method in methods}
        return [
            {"estimator": name, "condition": room.name, "mismatch": f"{varied} = {amount:g}", "rms_db": error}
            for (varied, amount), mismatch in cases.items()
            for name, error in errors[mismatch].items()
        ]

    rows = study.run.map(measure, zip(rooms, cycle(study.excerpts(seconds))))
    varied, amounts = zip(*cases, strict=True)
    results = collect(rows, ["estimator", "condition", "mismatch"], prefix="robustness_")
    return with_units(results.assign_coords(varied=("mismatch", list(varied)), amount=("mismatch", list(amounts))))


def robustness_figure(results: xr.Dataset) -> Figure:
    """A panel for each of AXES."""
    errors = results.robustness_rms_db.mean("condition", skipna=False)
    fig, axes = plt.subplots(2, 4, figsize=(11, 6.2), sharey=True)
    for ax, (varied, title) in zip(axes.flat, AXES.items(), strict=True):
        panel = errors.isel(mismatch=errors.varied == varied)
        plots.curves(ax, panel, "amount")
        ax.set_xticks(panel.amount, _TICKS.get(varied) or [f"{x:g}".replace("-", "−") for x in panel.amount.values])
        ax.set_xlabel(title)
        ax.margins(x=0.15 if varied in _TICKS else 0.08)
    plt.setp(axes[:, 0], ylabel="RMS log error (dB)")
    plots.legend(fig, [str(name) for name in errors.estimator.values])
    return fig


def choice_table(results: xr.Dataset) -> pd.DataFrame:
    """For each situation, the best estimator, the next, and the best in Table I.

    An estimator does without an input if its error stayed the same in every condition when that input was wrong.
    """
    errors = results.robustness_rms_db
    right = errors.sel(mismatch="doa_deg = 0", drop=True)
    rows = []
    for situation, (missing, varied) in _SITUATIONS.items():
        moved = abs(errors - right).isel(mismatch=errors.varied.isin(missing)) > 1e-4
        cases = errors.isel(mismatch=errors.varied.isin(varied)) if varied else right.expand_dims("mismatch")
        worst = cases.mean("condition", skipna=False).max("mismatch", skipna=False)
        ranked = worst[~moved.any(["condition", "mismatch"])].to_series().dropna().sort_values(kind="stable")
        names = [f"{plots.label(str(name))}: {error:.1f}" for name, error in ranked.items()]
        papers = [text for text, name in zip(names, ranked.index, strict=True) if name in PAPERS_ELEVEN]
        first, second, *_ = [*names, "none", "none"]
        rows.append({"if": situation, "choose": first, "next": second, "best of Table I": [*papers, "none"][0]})
    return pd.DataFrame(rows)
