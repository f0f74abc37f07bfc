"""The rooms, speech and estimators that a notebook's `Setup` asks for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..algorithms.arrays import Real
from ..algorithms.estimators import ESTIMATORS, INFO
from ..algorithms.field import circular_array
from ..algorithms.transform import Stft
from ..lab import corpus, evaluation, rooms
from ..lab.array_file import read_array
from ..lab.audio import read_audio
from ..lab.corpus import Utterance
from ..lab.files import sha256
from ..lab.methods import ORACLES, Method, own_method, paper_method
from ..lab.remarks import remark, remarks_to
from ..lab.responses import Room
from ..lab.scenes import SpeechScene, speech_scene
from .labelled import with_units
from .results import parameters_of
from .run import Run
from .setup import PAPER_MICS, Setup, as_list

PAPERS_ELEVEN = [name for name, info in INFO.items() if info.in_paper]
TEMPORAL = ["lrsv", "ctf"]
COHERENCE_BASED = [name for name in PAPERS_ELEVEN if name not in TEMPORAL]
STATIONARY = [name for name in COHERENCE_BASED if name != "em_estimated"]  # those of Sec. VIII-D
LATER = [name for name in ESTIMATORS if name not in PAPERS_ELEVEN]

QUICK_SPEAKERS = 4  # the other embedded speakers are left for fitting
QUICK_SECONDS = 3.0
LISTENING_SECONDS = 2.5


class Study:
    """Builds what a set-up describes. The run provides the cache and random numbers, and records each input."""

    def __init__(self, setup: Setup, run: Run) -> None:
        self.setup, self.run = setup, run
        self._left_out: tuple[int, ...] = ()  # the dead channels of the user's responses
        try:
            self.stft = Stft.from_seconds(16000, setup.window_ms / 1000, setup.hop_ms and setup.hop_ms / 1000)
        except ValueError as error:
            raise ValueError(f"parameters window_ms and hop_ms: {error}") from None
        self._noise = read_audio(setup.noise_file, self.stft.rate)[0] if setup.noise_file else None
        if self._noise is not None and not self._noise.any():
            raise ValueError(f"{setup.noise_file}: the noise is silent")

    def methods(self, default: Sequence[str] = tuple(ESTIMATORS)) -> list[Method]:
        """The chosen estimators with the paper's settings, followed by the user's own."""
        methods = [paper_method(name, self.stft) for name in self.setup.estimators or default]
        if self.setup.beta is not None:
            methods = [method.using(beta=self.setup.beta) for method in methods]
        methods += [own_method(spec) for spec in self.setup.own_estimators]
        names = [method.name for method in methods]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two estimators are named {twice.pop()}: give each once, or rename one function")
        return methods

    def with_cache(self, methods: Sequence[Method]) -> list[Method]:
        """The methods, with the estimates of the slow ones kept in the cache: several notebooks have the same scenes.

        A run with changed parameters keeps none, since a sweep would fill the disk with them.
        """
        store = None if self.run.changed else self.run.cached(evaluation.compact_estimate)
        return [replace(method, store=store) for method in methods]

    sharing = with_cache  # its name in version 0.1.0, which copies of the notebooks call

    def cached(self, score: Callable[..., Any]) -> Callable[..., Any]:
        """`score(scene, method, ...)` through the cache.

        A user's function bypasses it: no key could cover all the code and data that it may read.
        """
        stored = self.run.cached(score)
        return lambda scene, method, **options: (score if method.own else stored)(scene, method, **options)

    def positions(self) -> Real:
        """(mic, 3) the user's array, or else a circle."""
        if self.setup.array:
            return read_array(self.setup.array)
        return circular_array(_one("n_mics", self.setup.n_mics) or PAPER_MICS, self.setup.radius_m)

    def rooms(self) -> list[Room]:
        """The user's responses; else the measured rooms, or simulated ones if the profile or a parameter needs them."""
        setup = self.setup
        if setup.responses:
            with remarks_to(self._note):
                found = self._own_rooms(setup.responses)
        elif setup.in_reverb_rooms:
            found = rooms.reverb_rooms()
            self.run.inputs({path.name: sha256(path) for path in corpus.fetch("reverb")})
        else:
            found = self._simulated_rooms()
        if setup.field == "free" and found[0].positions is None:
            raise ValueError("parameter field is 'free', which needs the geometry: give array too")
        if setup.field == "measured":
            found = [replace(room.as_recorded(), free_field=False) for room in found]
        channels = found[0].n_channels
        if self._noise is not None and len(self._noise) != channels:
            raise ValueError(f"{setup.noise_file} has {len(self._noise)} channels, but the responses have {channels}")
        self._left_out = found[0].left_out
        return [room.select(setup.rows_in(room)) for room in found]

    def _own_rooms(self, path: str) -> list[Room]:
        found = rooms.folder_rooms(path, self.setup.array, self.stft.rate)
        self.setup.check_responses(found)
        if not self.setup.array or self.setup.field == "measured":
            return found
        if all(room.hears_direct.all() for room in found):
            return [room.equalised() for room in found]
        remark("the direct sound does not reach every microphone, so the field is taken as measured")
        return [replace(room, free_field=False) for room in found]

    def _note(self, text: str) -> None:
        self.run.note("**Note:** " + re.sub(r"([\\`*_\[\]<>$&~|])", r"\\\1", text) + ".")

    def _simulated_rooms(self) -> list[Room]:
        setup, t60 = self.setup, _one("t60", self.setup.t60)
        asked = {"room": t60} if t60 else {f"room {number}": value for number, value in rooms.REVERB_T60.items()}
        distances = as_list(setup.distance_m) or (0.5, 2.0)
        azimuth_deg = rooms.AZIMUTH_DEG if setup.azimuth_deg is None else setup.azimuth_deg
        cases = list(product(asked, distances))
        simulate = partial(
            self.run.cached(rooms.simulated_room), azimuth_deg=azimuth_deg, size=tuple(setup.room_size_m)
        )
        found = self.run.map(simulate, [(asked[group], metres, self.positions()) for group, metres in cases])
        labels = {metres: {0.5: "near", 2.0: "far"}.get(metres, f"{metres:g} m") for metres in distances}
        return [
            replace(room, name=f"{group}, {labels[metres]}", group=group, distance=labels[metres])
            for (group, metres), room in zip(cases, found, strict=True)
        ]

    def speech(self) -> list[Utterance]:
        """The speakers to report on: the user's, VCTK's with the `paper` profile, or some of the embedded ones."""
        if folder := self.setup.speech:
            seconds = max(corpus.SPEAKER_S, self.setup.duration_s or 0)
            with remarks_to(self._note):
                utterances = corpus.speech_folder(
                    folder, self.stft.rate, n_speakers=self.setup.n_speakers, seconds=seconds
                )
        elif self.setup.profile == "paper":
            utterances = corpus.vctk_speech()
        else:
            count = min(self.setup.n_speakers or QUICK_SPEAKERS - 1, QUICK_SPEAKERS)
            utterances = [one.cut(QUICK_SECONDS) for one in corpus.embedded_speech()[:count]]
        return self._noted(utterances[: self.setup.n_speakers])

    def tuning_speech(self) -> list[Utterance]:
        """Embedded speakers that `speech` never returns, to fit constants on."""
        held_back = self.setup.profile == "quick" and not self.setup.speech
        return self._noted(corpus.embedded_speech()[QUICK_SPEAKERS if held_back else 0 :])

    def six_speakers(self) -> list[Utterance]:
        """As `speech`, but of VCTK's ten by default three women and three men."""
        found, setup = self.speech(), self.setup
        return found if setup.profile == "quick" or setup.speech or setup.n_speakers else found[:3] + found[-3:]

    def excerpts(self, seconds: float, speakers: Sequence[Utterance] = ()) -> list[Utterance]:
        """The first `seconds` of each of `speakers`, by default those of `speech`."""
        return [one.cut(seconds) for one in speakers or self.speech()]

    def _noted(self, utterances: list[Utterance]) -> list[Utterance]:
        self.run.inputs({f"speech of {one.speaker}": one.sha256 for one in utterances})
        return utterances

    def scene(self, room: Room, utterance: Utterance, rsnr_db: float) -> SpeechScene:
        """A speaker in a room. Its noise depends on the seed, the room's name and the speaker alone."""
        recorded = self._noise
        noise = self.setup.noise if recorded is None else recorded[self.setup.mics(len(recorded), self._left_out)]
        rng = self.run.rng(room.name, utterance.speaker)
        return speech_scene(room, utterance.signal, rsnr_db=rsnr_db, rng=rng, noise=noise, config=self.stft)

    def listening_scene(self, rsnr_db: float) -> SpeechScene:
        """A short scene whose sound may be published: embedded speech, a simulated room and the paper's array."""
        room = self.run.cached(rooms.simulated_room)(0.6, 2.0)
        speech = corpus.embedded_speech()[0].signal[: round(LISTENING_SECONDS * self.stft.rate)]
        return speech_scene(room, speech, rsnr_db=rsnr_db, rng=self.run.rng("listening"), config=self.stft)

    def describe(self, conditions: Sequence[Room]) -> xr.Dataset:
        """Properties of the responses, over `condition`, with the labels `room`, `distance` and `setting`."""
        delays = [np.ptp(room.arrivals) / room.rate * 1000 for room in conditions]
        variables = {
            "given_t60_s": ("condition", [room.t60 for room in conditions]),
            "measured_t60_s": ("condition", [room.measured_t60 for room in conditions]),
            "room_drr_db": ("condition", [room.drr_db for room in conditions]),
            "largest_delay_ms": ("condition", delays),
            "latency_ms": self.stft.latency_s * 1000,
        }
        labels = {
            "condition": [room.name for room in conditions],
            "room": ("condition", [room.group for room in conditions]),
            "distance": ("condition", [room.distance for room in conditions]),
            "setting": ("condition", [f"{room.group}\n{room.distance}".strip() for room in conditions]),
        }
        return with_units(xr.Dataset(variables, labels))


def _one(name: str, value: Any) -> Any:
    if isinstance(value, list):
        raise ValueError(f"parameter {name} must be one number in this notebook, got {value}")
    return value


def conditions_table(results: xr.Dataset) -> pd.DataFrame:
    """What `Study.describe` stored, for readers."""
    columns = {
        "given_t60_s": "T60 given to estimators (s)",
        "measured_t60_s": "T60 measured (s)",
        "room_drr_db": "DRR (dB)",
        "largest_delay_ms": "largest delay (ms)",
    }
    return results[list(columns)].to_pandas()[list(columns)].rename(columns=columns)


def versions_of(figure: str, results: xr.Dataset, papers: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Names and estimators for a figure: the paper's own version, then one with all else that the user asked for."""
    present = [str(name) for name in results.estimator.values]
    shown = [name for name in papers if name in present]
    own = [name for name in present if name not in ESTIMATORS and name not in ORACLES]
    asked = [name for name in parameters_of(results).get("estimators") or () if name not in shown]
    if shown:
        yield figure, shown
    if own or asked or not shown:
        yield f"own_{figure}", shown + [name for name in present if name in LATER or name in asked] + own
