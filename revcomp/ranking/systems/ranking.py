"""Every system on every item of a test set, before every judge."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from ...algorithms.arrays import Real
from .entrants import Judge, System, timed
from .outputs import fitted, read_output
from .places import RATE
from .testset import Testset

Entrant = TypeVar("Entrant", System, Judge)

FEW_SCENES = 20
DELIVERY = {"rate_hz": "Hz", "channels": "1", "delay_ms": "ms", "gain_db": "dB", "rtf": "1"}  # with their units
LABELS = ("scene", "mics", "room", "distance", "noise", "speaker", "reference")
_TAKEN = {*DELIVERY, *LABELS, "system", "item", "words", "fault", "group", "own", "omitted", "reason", "faults"}


@dataclass(frozen=True, eq=False)
class Contest:
    """`cached` wraps a function so that its results are kept, keyed on its code and on the content of its arguments.

    So a rival runs again only when its own code changes, and a judge only when an output's samples do.
    Whisper is slow, so unless `all_words` is set it hears half of the scenes of a large set.
    """

    testset: Testset
    systems: Sequence[System]
    judges: Sequence[Judge]
    cached: Callable[[Callable[..., Any]], Callable[..., Any]]
    all_words: bool = False

    def __post_init__(self) -> None:
        for kind, names in (
            ("system", [system.name for system in self.systems]),
            ("measure", [*_TAKEN, *(judge.name for judge in self.judges)]),
        ):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the name {twice[0]} is taken; give your {kind} another")

    @cached_property
    def transcripts(self) -> pd.Series:
        """The words of each item that Whisper hears, else "". Its half is every other scene of each speaker."""
        manifest = self.testset.manifest
        scenes = manifest[manifest.transcript != ""].drop_duplicates("scene")
        if len(scenes) > FEW_SCENES and not self.all_words:
            speakers = scenes.groupby("speaker", sort=False)
            scenes = scenes[(speakers.cumcount() + speakers.ngroup()) % 2 == 0]
        return manifest.transcript.where(manifest.scene.isin(scenes.scene), "")

    def run(self, spread: Callable[[Callable[..., Any], Iterable[Sequence[Any]]], list[Any]]) -> xr.Dataset:
        """The scores over (system, item). `spread(function, arguments)` makes each call, perhaps in parallel.

        An output that cannot be scored has NaN and a `fault`. What could not take part is `omitted`, with a `reason`.
        """
        omitted: dict[str, str] = {}
        systems, judges = self._able(self.systems, omitted), self._able(self.judges, omitted)
        scenes = self.testset.manifest.groupby("scene").groups.values()
        parts = spread(self._score_scene, [(system, judges, list(items)) for system in systems for items in scenes])
        rows = pd.DataFrame([row for part in parts for row in part])
        rows = rows.reindex(columns=["system", "item", *(judge.name for judge in judges), *DELIVERY, "fault"])
        dataset = rows.set_index(["system", "item"]).to_xarray()
        dataset = dataset.sel(system=[system.name for system in systems], item=list(self.testset.manifest.index))
        return self._described(dataset, systems, judges, omitted)

    def output(self, system: System, item: str) -> tuple[np.ndarray, int, float]:
        """What a system makes of an item, its rate, and the real-time factor if that is known."""
        if isinstance(system.source, Path):
            return *read_output(system.source, item), np.nan
        signal = self.testset.signal(item)[: 1 if system.hears == "one" else None]
        if system.hears == "array" and len(signal) == 1:
            return signal[0], RATE, 0.0
        try:
            speech, rtf = (timed if system.own else self.cached(timed))(system.source, signal, RATE)
        except (Exception, SystemExit) as error:
            raise ValueError(f"failed with {type(error).__name__}: {error}") from error
        return speech, RATE, rtf

    def _able(self, entrants: Sequence[Entrant], omitted: dict[str, str]) -> list[Entrant]:
        for entrant in entrants:
            if getattr(entrant, "needs", "") == "transcript" and not self.transcripts.any():
                omitted[entrant.name] = "this set has no transcripts"
            elif entrant.extra and (why := entrant.extra.obstacle(download=self.testset.recipe.profile == "paper")):
                omitted[entrant.name] = why
        return [entrant for entrant in entrants if entrant.own or entrant.name not in omitted]

    def _score_scene(self, system: System, judges: Sequence[Judge], items: Sequence[str]) -> list[dict[str, Any]]:
        """One task, so that what a one-microphone system repeats within a scene is found in the cache."""
        return [{"system": system.name, "item": item} | self._score(system, judges, item) for item in items]

    def _score(self, system: System, judges: Sequence[Judge], item: str) -> dict[str, Any]:
        microphone, reference = self.testset.signal(item)[0], self.testset.reference(item)
        try:
            delivered, rate, rtf = self.output(system, item)
            output = fitted(delivered, rate, microphone, reference)
        except ValueError as error:
            return {"fault": str(error)}
        known = {"reference": reference, "transcript": self.transcripts[item] or None}
        row, faults = {name: getattr(output, name, rtf) for name in DELIVERY}, []
        for judge in judges:
            given = [] if judge.needs == "nothing" else [known[judge.needs]]
            if all(each is not None for each in given):
                try:
                    row[judge.name] = self._verdict(judge, *given, output.speech)
                except ValueError as error:
                    faults.append(f"no {judge.label}: {error}")
        return row | {"fault": "; ".join(faults)}

    def _verdict(self, judge: Judge, *arguments: Real | str | None) -> float:
        if not judge.own:
            return self.cached(judge.function)(*arguments, RATE)
        try:
            value = float(judge.function(*(np.array(each) for each in arguments), RATE))
        except (Exception, SystemExit) as error:
            raise ValueError(f"{type(error).__name__}: {error}") from error
        if not np.isfinite(value):
            raise ValueError(f"it returned {value}")
        return value

    def _described(
        self, dataset: xr.Dataset, systems: Sequence[System], judges: Sequence[Judge], omitted: dict[str, str]
    ) -> xr.Dataset:
        for judge in judges:
            facts = {"better": judge.better, "digits": judge.digits, "needs": judge.needs}
            dataset[judge.name].attrs = facts | {"long_name": judge.label, "units": judge.units}
            dataset[judge.name].attrs["headline"] = int(judge.headline)
        for name, units in DELIVERY.items():
            dataset[name].attrs = {"units": units} | ({"timing": 1} if name == "rtf" else {})
        labels = self.testset.manifest[list(LABELS)].assign(words=self.transcripts.str.split().str.len())
        for name, column in labels.items():
            counts = pd.api.types.is_integer_dtype(column)
            dataset.coords[name] = ("item", column.to_list(), {"units": "1"} if counts else {})
        dataset.coords["group"] = ("system", [_group(system, dataset) for system in systems])
        dataset.coords["own"] = ("system", [system.own for system in systems])
        dataset.coords["omitted"] = np.array(list(omitted), str)
        dataset["reason"] = ("omitted", np.array(list(omitted.values()), str))
        texts = {name: list(map(str, dataset[name].values)) for name in ("system", "item")}
        return dataset.assign_coords(texts).assign(fault=dataset.fault.astype(str).variable)


def _group(system: System, dataset: xr.Dataset) -> str:
    """A user's system counts as a one-microphone system if more microphones never change how loud its output is."""
    if system.control:
        return "control"
    gains = dataset.gain_db.sel(system=system.name).to_series().groupby(dataset.scene.values)
    deaf = system.own and gains.count().max() > 1 and (gains.max() - gains.min()).max() < 0.001
    return "one" if system.hears == "one" or deaf else "all"
