"""How estimators degrade when their inputs are wrong."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.figure import Figure

from ...compendium.display import plots
from ...compendium.labelled import collect, with_units
from ...compendium.study import Study
from ...lab.corpus import Utterance
from ...lab.methods import Method
from ...lab.responses import Room
from .mismatch import Mismatch, mismatched_error

ROBUSTNESS_CAPTION = "RMS log error on common bins, mean over the conditions, when one thing is changed."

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
    study: Study,
    rooms: Sequence[Room],
    speakers: Sequence[Utterance],
    groups: Mapping[str, Sequence[Method]],
    *,
    rsnr_db: float,
) -> dict[str, xr.Dataset]:
    """For each group of methods, `robustness_rms_db` (estimator, condition, mismatch).

    The speakers take turns in the rooms, for a few seconds. Cases that an estimator cannot tell apart are run once.
    """
    cases, error_of = mismatches(len(rooms[0].response)), study.cached(mismatched_error)
    entries = [(group, method) for group, methods in groups.items() for method in methods]

    def measure(room: Room, speaker: Utterance) -> dict[str, list[dict[str, Any]]]:
        scene, errors = study.scene(room, speaker, rsnr_db), {}
        rows: dict[str, list[dict[str, Any]]] = {group: [] for group in groups}
        for (varied, amount), mismatch in cases.items():
            changed, labels = mismatch.scene(scene), {"condition": room.name, "mismatch": f"{varied} = {amount:g}"}
            misreported = {
                relevant: relevant.apply(changed)
                for relevant in {mismatch.relevant_to(method) for _, method in entries}
            }
            for group, method in entries:
                relevant = mismatch.relevant_to(method)
                if (key := (changed, relevant, group, method.name)) not in errors:
                    errors[key] = error_of(misreported[relevant], method)
                rows[group].append({"estimator": method.name, "rms_db": errors[key]} | labels)
        return rows

    excerpts = study.excerpts(4 if study.run.profile == "paper" else 2, speakers)
    scenes, dims = study.run.map(measure, zip(rooms, cycle(excerpts))), ["estimator", "condition", "mismatch"]
    varied, amounts = zip(*cases, strict=True)
    axes = {"varied": ("mismatch", list(varied)), "amount": ("mismatch", list(amounts))}
    found = {group: collect([rows[group] for rows in scenes], dims, prefix="robustness_") for group in groups}
    return {group: with_units(results.assign_coords(axes)) for group, results in found.items()}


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
