"""Every system on every item of a test set, scored by every metric."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from ...algorithms.arrays import Real
from ...lab.measures import Metric
from .conditions import RATE
from .interfaces import System, timed
from .outputs import Output, fitted, read_output
from .testset import Testset

Part = TypeVar("Part", System, Metric)

FEW_SCENES = 20
DELIVERY = {"rate_hz": "Hz", "channels": "1", "delay_ms": "ms", "gain_db": "dB", "rtf": "1"}  # with their units
LABELS = ("scene", "mics", "room", "distance", "noise", "speaker", "reference")
_RESERVED = {*DELIVERY, *LABELS, "system", "item", "words", "fault", "group", "own", "omitted", "reason", "faults"}


@dataclass(frozen=True, eq=False)
class Benchmark:
    """`cached` wraps a function so that its results are kept, keyed on its code and on the content of its arguments.

    So a baseline runs again only when its own code changes, and a metric only when an output's samples do.
    Whisper is slow, so unless `all_words` is set it transcribes half of the scenes of a large set.
    The outputs of the user's functions are never cached. They are kept in the folder `scratch`, if one is given, so
    that each function runs once and listeners hear what was scored.
    """

    testset: Testset
    systems: Sequence[System]
    metrics: Sequence[Metric]
    cached: Callable[[Callable[..., Any]], Callable[..., Any]]
    all_words: bool = False
    scratch: Path | None = None

    def __post_init__(self) -> None:
        for kind, names in (
            ("system", [system.name for system in self.systems]),
            ("measure", [*_RESERVED, *(metric.name for metric in self.metrics)]),
        ):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the name {twice[0]} is taken; give your {kind} another")

    @cached_property
    def transcripts(self) -> pd.Series:
        """The words of each item that Whisper transcribes, else "". Its half is every other scene of each speaker."""
        manifest = self.testset.manifest
        scenes = manifest[manifest.transcript != ""].drop_duplicates("scene")
        if len(scenes) > FEW_SCENES and not self.all_words:
            speakers = scenes.groupby("speaker", sort=False)
            scenes = scenes[(speakers.cumcount() + speakers.ngroup()) % 2 == 0]
        return manifest.transcript.where(manifest.scene.isin(scenes.scene), "")

    def run(self, map_calls: Callable[[Callable[..., Any], Iterable[Sequence[Any]]], list[Any]]) -> xr.Dataset:
        """The scores over (system, item). `map_calls(function, arguments)` makes each call, perhaps in parallel.

        An output that cannot be scored has NaN and a `fault`. What could not take part is `omitted`, with a `reason`.
        """
        omitted: dict[str, str] = {}
        systems, metrics = self._available(self.systems, omitted), self._available(self.metrics, omitted)
        scenes = self.testset.manifest.groupby("scene").groups.values()
        parts = map_calls(self._score_scene, [(system, metrics, list(items)) for system in systems for items in scenes])
        rows = pd.DataFrame([row for part in parts for row in part])
        rows = rows.reindex(columns=["system", "item", *(metric.name for metric in metrics), *DELIVERY, "fault"])
        dataset = rows.set_index(["system", "item"]).to_xarray()
        dataset = dataset.sel(system=[system.name for system in systems], item=list(self.testset.manifest.index))
        return self._described(dataset, systems, metrics, omitted)

    def output(self, system: System, item: str) -> tuple[np.ndarray, int, float]:
        """What a system makes of an item, its rate, and the real-time factor if that is known."""
        if isinstance(system.source, Path):
            return *read_output(system.source, item), np.nan
        signal = self.testset.signal(item)[: 1 if system.mics == "one" else None]
        if system.mics == "array" and len(signal) == 1:
            return signal[0], RATE, 0.0
        names = [each.name for each in self.systems]
        kept = self.scratch / f"{names.index(system.name)}-{item}.pkl" if system.own and self.scratch else None
        if kept and kept.exists():
            return pickle.loads(kept.read_bytes())
        try:
            speech, rtf = (timed if system.own else self.cached(timed))(system.source, signal, RATE)
        except (Exception, SystemExit) as error:
            raise ValueError(f"failed with {type(error).__name__}: {error}") from error
        if kept:
            kept.write_bytes(pickle.dumps((speech, RATE, rtf)))
        return speech, RATE, rtf

    def aligned(self, system: System, item: str) -> Output:
        """A system's output as the metrics get it. A ValueError says why there is none."""
        delivered, rate, _ = self.output(system, item)
        return fitted(delivered, rate, self.testset.signal(item)[0], self.testset.reference(item))

    def _available(self, parts: Sequence[Part], omitted: dict[str, str]) -> list[Part]:
        for part in parts:
            if getattr(part, "needs", "") == "transcript" and not self.transcripts.any():
                omitted[part.name] = "this set has no transcripts"
            elif part.extra and (why := part.extra.missing_reason(download=self.testset.recipe.profile == "paper")):
                omitted[part.name] = why
        return [part for part in parts if part.own or part.name not in omitted]

    def _score_scene(self, system: System, metrics: Sequence[Metric], items: Sequence[str]) -> list[dict[str, Any]]:
        """One task, so that what a one-microphone system repeats within a scene is found in the cache."""
        return [{"system": system.name, "item": item} | self._score(system, metrics, item) for item in items]

    def _score(self, system: System, metrics: Sequence[Metric], item: str) -> dict[str, Any]:
        microphone, reference = self.testset.signal(item)[0], self.testset.reference(item)
        try:
            delivered, rate, rtf = self.output(system, item)
            output = fitted(delivered, rate, microphone, reference)
        except ValueError as error:
            return {"fault": str(error)}
        known = {"reference": reference, "transcript": self.transcripts[item] or None}
        row, faults = {name: getattr(output, name, rtf) for name in DELIVERY}, []
        for metric in metrics:
            given = [] if metric.needs == "nothing" else [known[metric.needs]]
            if all(each is not None for each in given):
                try:
                    row[metric.name] = self._value(metric, *given, output.speech)
                except ValueError as error:
                    faults.append(f"no {metric.label}: {error}")
        return row | {"fault": "; ".join(faults)}

    def _value(self, metric: Metric, *arguments: Real | str | None) -> float:
        if metric.function is None:
            raise ValueError("it cannot be computed from an output signal")
        if not metric.own:
            return self.cached(metric.function)(*arguments, RATE)
        try:
            value = float(metric.function(*(np.array(each) for each in arguments), RATE))
        except (Exception, SystemExit) as error:
            raise ValueError(f"{type(error).__name__}: {error}") from error
        if not np.isfinite(value):
            raise ValueError(f"it returned {value}")
        return value

    def _described(
        self, dataset: xr.Dataset, systems: Sequence[System], metrics: Sequence[Metric], omitted: dict[str, str]
    ) -> xr.Dataset:
        for metric in metrics:
            facts = {"better": metric.better, "digits": metric.digits, "needs": metric.needs}
            dataset[metric.name].attrs = facts | {"long_name": metric.label, "units": metric.units}
            dataset[metric.name].attrs["headline"] = int(metric.headline)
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
    ignores_array = system.own and gains.count().max() > 1 and (gains.max() - gains.min()).max() < 0.001
    return "one" if system.mics == "one" or ignores_array else "all"
