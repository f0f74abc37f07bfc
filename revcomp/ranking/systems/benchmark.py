"""Every system on every item of a test set, scored by every metric."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from ...algorithms.arrays import Real
from ...lab.measures import Metric
from ...lab.measures.languages import ENGLISH, plain_words
from .conditions import RATE
from .interfaces import Cascade, System, timed
from .outputs import Output, fitted, output_files, read_output
from .testset import Testset

Part = TypeVar("Part", System, Metric)

FEW_SCENES = 20
FEW_SENTENCES = 50  # Whisper transcribes at least so many distinct sentences, if the set has them
SAME_OUTPUT_DB = -50.0  # two outputs that differ by less are the same; the dither of a 16-bit file is near -60 dB
# How each output was delivered, with the units. The array's effect is the share of an output's power by which it
# differs from the output for the scene's first microphone alone, apart from a gain.
DELIVERY = {"rate_hz": "Hz", "channels": "1", "delay_ms": "ms", "gain_db": "dB", "rtf": "1", "array_effect_db": "dB"}
LABELS = ("scene", "mics", "room", "distance", "noise", "speaker", "reference")
_RESERVED = {*DELIVERY, *LABELS, "system", "item", "words", "fault", "group", "own", "omitted", "reason", "faults"}


@dataclass(frozen=True, eq=False)
class Benchmark:
    """`cached` wraps a function so that its results are kept, keyed on its code and on the content of its arguments.

    So a baseline runs again only when its own code changes, and a metric only when an output's samples do.
    Whisper is slow, so unless `all_words` is set it transcribes only some scenes of a large set.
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
        """The words of each item that Whisper transcribes, else "".

        In a large set it takes half of the scenes, or more if that adds sentences, up to `FEW_SENTENCES`. In version 1
        it takes every other scene of each speaker, since those scores must stay what they were.
        """
        manifest = self.testset.manifest
        scenes = manifest[manifest.transcript != ""].drop_duplicates("scene")
        if len(scenes) > FEW_SCENES and not self.all_words:
            if self.testset.is_version_1:
                speakers = scenes.groupby("speaker", sort=False)
                scenes = scenes[(speakers.cumcount() + speakers.ngroup()) % 2 == 0]
            else:
                scenes = _balanced(scenes, max(len(scenes) // 2, min(scenes.transcript.nunique(), FEW_SENTENCES)))
        return manifest.transcript.where(manifest.scene.isin(scenes.scene), "")

    @cached_property
    def _files(self) -> dict[Path, dict[str, list[Path]]]:
        folders = [system.source for system in self.systems if isinstance(system.source, Path)]
        return {folder: output_files(folder, list(self.testset.manifest.index)) for folder in folders}

    def run(self, map_calls: Callable[[Callable[..., Any], Iterable[Sequence[Any]]], list[Any]]) -> xr.Dataset:
        """The scores over (system, item). `map_calls(function, arguments)` makes each call, perhaps in parallel.

        An output that cannot be scored has NaN and a `fault`. What could not take part is `omitted`, with a `reason`.
        """
        omitted: dict[str, str] = {}
        systems, metrics = self._available(self.systems, omitted), self._available(self.metrics, omitted)
        if self.testset.is_version_1:
            omitted["The full check for edits"] = "a test set of version 1 has no checksums"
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
            return *read_output(system.source, item, self._files[system.source][item]), np.nan
        signal = self.testset.signal(item)[: 1 if system.mics == "one" else None]
        if system.mics == "array" and len(signal) == 1:
            return signal[0], RATE, 0.0
        names = [each.name for each in self.systems]
        kept = self.scratch / f"{names.index(system.name)}-{item}.pkl" if system.own and self.scratch else None
        if kept and kept.exists():
            return pickle.loads(kept.read_bytes())
        try:
            speech, rtf = timed(system.source, signal, RATE) if system.own else self._built_in(system.source, signal)
        except (Exception, SystemExit) as error:
            raise ValueError(f"failed with {type(error).__name__}: {error}") from error
        if kept:
            kept.write_bytes(pickle.dumps((speech, RATE, rtf)))
        return speech, RATE, rtf

    def aligned(self, system: System, item: str) -> Output:
        """A system's output as the metrics get it. A ValueError says why there is none."""
        delivered, rate, _ = self.output(system, item)
        return fitted(delivered, rate, self.testset.signal(item)[0], self.testset.reference(item))

    def _built_in(self, source: Callable[[Real, int], Any], signal: Real) -> tuple[np.ndarray, float]:
        """The cached output and the real-time factor, which for a cascade is that of both stages."""
        rtf = 0.0
        for stage in (source.first, source.second) if isinstance(source, Cascade) else (source,):
            signal, stage_rtf = self.cached(timed)(stage, signal, RATE)
            rtf += stage_rtf
        return signal, rtf

    def _available(self, parts: Sequence[Part], omitted: dict[str, str]) -> list[Part]:
        reasons = [self._missing_reason(part) for part in parts]
        omitted |= {part.name: why for part, why in zip(parts, reasons, strict=True) if why}
        return [part for part, why in zip(parts, reasons, strict=True) if not why]

    def _missing_reason(self, part: System | Metric) -> str:
        needs = part.needs if isinstance(part, Metric) else ""
        if needs == "transcript" and not self.transcripts.any():
            return "this set has no transcripts"
        if needs == "direct" and self.testset.is_version_1:
            return "a test set of version 1 does not hold the direct sound; a new export does"
        return part.extra.missing_reason(download=self.testset.recipe.profile == "paper") if part.extra else ""

    def _score_scene(self, system: System, metrics: Sequence[Metric], items: Sequence[str]) -> list[dict[str, Any]]:
        """The items share microphone 0 and the references, so an output that repeats the first is scored only once."""
        microphone, reference = self.testset.signal(items[0])[0], self.testset.reference(items[0])
        known = {"reference": reference, "direct": self.testset.direct(items[0])}
        rows: list[dict[str, Any]] = []
        first: tuple[np.ndarray, Output, dict[str, Any]] | None = None
        for item in items:
            row: dict[str, Any] = {"system": system.name, "item": item}
            try:
                delivered, rate, rtf = self.output(system, item)
                if first and rate == first[1].rate_hz and np.array_equal(delivered, first[0]):
                    _, output, scores = first
                else:
                    output = fitted(delivered, rate, microphone, reference)
                    scores = self._scores(output, metrics, known | {"transcript": self.transcripts[item] or None})
            except ValueError as error:
                rows.append(row | {"fault": str(error)})
                continue
            if first:
                row["array_effect_db"] = _difference_db(output.speech, first[1].speech)
            elif item == items[0]:
                first = delivered.copy(), output, scores  # a user's function may reuse its buffer
            rows.append(row | scores | {"rtf": rtf})
        return rows

    def _scores(self, output: Output, metrics: Sequence[Metric], known: dict[str, Any]) -> dict[str, Any]:
        row, faults = {name: value for name, value in vars(output).items() if name in DELIVERY}, []
        for metric in metrics:
            given = [] if metric.needs == "nothing" else [known[metric.needs]]
            if all(each is not None for each in given):
                speech = output.matched_to(*given) if metric.needs == "direct" else output.speech
                try:
                    row[metric.name] = self._value(metric, *given, speech)
                except ValueError as error:
                    faults.append(f"no {metric.label}: {error}")
        return row | {"fault": "; ".join(faults)}

    def _value(self, metric: Metric, *arguments: Real | str | None) -> float:
        if metric.function is None:
            raise ValueError("it cannot be computed from an output signal")
        if metric.needs == "transcript":
            return self.cached(partial(metric.function, language=self.testset.recipe.language))(*arguments, RATE)
        if not metric.own:
            return self.cached(metric.function)(*arguments, RATE)
        try:
            value = float(metric.function(*(np.array(each) for each in arguments), RATE))
        except (Exception, SystemExit) as error:
            raise ValueError(f"{type(error).__name__}: {error}") from error
        if not np.isfinite(value):
            raise ValueError(f"it returned {value}")
        return value

    def _count_words(self, text: str) -> int:
        language = self.testset.recipe.language
        return len(text.split() if language == ENGLISH else plain_words(text, language))

    def _described(
        self, dataset: xr.Dataset, systems: Sequence[System], metrics: Sequence[Metric], omitted: dict[str, str]
    ) -> xr.Dataset:
        for metric in metrics:
            facts = {"better": metric.better, "digits": metric.digits, "needs": metric.needs}
            dataset[metric.name].attrs = facts | {"long_name": metric.label, "units": metric.units}
            dataset[metric.name].attrs["headline"] = int(metric.headline)
            if metric.needs == "transcript":
                sentences = self.transcripts[self.transcripts != ""].nunique()
                dataset[metric.name].attrs |= {"sentences": sentences, "language": self.testset.recipe.language}
        for name, units in DELIVERY.items():
            dataset[name].attrs = {"units": units} | ({"timing": 1} if name == "rtf" else {})
        labels = self.testset.manifest[list(LABELS)].assign(words=self.transcripts.map(self._count_words))
        for name, column in labels.items():
            counts = pd.api.types.is_integer_dtype(column)
            dataset.coords[name] = ("item", column.to_list(), {"units": "1"} if counts else {})
        dataset.coords["group"] = ("system", [_group(system, dataset) for system in systems])
        dataset.coords["own"] = ("system", [system.own for system in systems])
        dataset.coords["omitted"] = np.array(list(omitted), str)
        dataset["reason"] = ("omitted", np.array(list(omitted.values()), str))
        texts = {name: list(map(str, dataset[name].values)) for name in ("system", "item")}
        return dataset.assign_coords(texts).assign(fault=dataset.fault.astype(str).variable)


def _balanced(scenes: pd.DataFrame, count: int) -> pd.DataFrame:
    """So many scenes, spread evenly: first over the sentences, then over the noises, then within each noise."""
    spread = ("scene", "transcript", "noise", ["noise", "distance"], ["noise", "room"], "speaker")
    labels = np.array([scenes.groupby(by).ngroup() for by in spread])
    uses = np.zeros_like(labels)  # (label, scene): how many of the chosen scenes share this label
    for _ in range(count):
        uses += labels == labels[:, np.lexsort(uses[::-1])[:1]]
    return scenes[uses[0] > 0]


def _difference_db(speech: Real, other: Real) -> float:
    """The share of a signal's power that no multiple of the other explains, down to -120 dB."""
    return float(10 * np.log10(max(1 - np.corrcoef(speech, other)[0, 1] ** 2, 1e-12)))


def _group(system: System, dataset: xr.Dataset) -> str:
    """A user's system counts as a one-microphone system if its outputs show that more microphones change nothing."""
    if system.control:
        return "control"
    effect_db = dataset.array_effect_db.sel(system=system.name)
    compared_with_all = effect_db.where(dataset.mics == dataset.mics.max()).notnull().any()
    ignores_array = system.own and compared_with_all and effect_db.max() < SAME_OUTPUT_DB
    return "one" if system.mics == "one" or ignores_array else "all"
