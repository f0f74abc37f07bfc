"""What a test set is made of, and the scenes that follow from it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from ...algorithms.arrays import Real
from ...lab import audio, corpus
from ...lab.array_file import read_array
from ...lab.corpus import Utterance
from ...lab.responses import Room
from . import conditions, material, mixing
from .conditions import RATE

VERSION = 1  # raise it with any change to the samples that a recipe gives
NOISES = ("steady", "diffuse", "point")
QUICK_SECONDS = 3.0
LONGEST_SECONDS = 25.0  # Whisper hears 30 s at a time


@dataclass(frozen=True, eq=False)
class Scene:
    """Microphone signals (mic, sample), their reference (sample,) if there is one, and a row of the manifest."""

    signal: Real
    reference: Real | None
    labels: dict[str, Any]


class Recipe(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The parameters of `revcomp bench export`; docs/benchmark.md explains them."""

    profile: Literal["quick", "paper"] = "quick"
    seed: int = Field(0, ge=0)
    rsnr_db: float = Field(20.0, ge=-20, le=80)
    everyday_snr_db: float = Field(10.0, ge=-20, le=80)
    duration_s: float | None = Field(None, ge=2, le=60)
    trials: int = Field(1, ge=1, le=100)
    n_mics: int | None = Field(None, ge=2)
    azimuth_deg: float | None = None
    array: Path | None = None
    responses: Path | None = None
    speech: Path | None = None
    noise: Path | None = None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From values or their text, with one plain message for a mistake."""
        if unknown := [name for name in values if name not in cls.model_fields]:
            raise ValueError(f"there is no parameter {unknown[0]!r}; choose from {', '.join(cls.model_fields)}")
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(f"parameter {fault['loc'][0]}: {fault['msg'].lower()}, got {fault['input']!r}") from None

    def scenes(self) -> Iterator[Scene]:
        """Each condition in each noise, with the speakers in turn; then the real recording, if the rooms are ours."""
        for name, path in self:
            if isinstance(path, Path) and not path.exists():
                raise ValueError(f"parameter {name}: there is no file or folder {path}")
        all_conditions, speakers, sounds = self._conditions(), self._speakers(), self._sounds()
        responses = [room for condition in all_conditions for room in condition]
        cases = list(product(range(self.trials), range(len(all_conditions)), range(len(NOISES))))
        if self.profile == "quick" and len(all_conditions) >= len(NOISES):  # the noises take turns as well
            cases = [
                (trial, condition, noise)
                for trial, condition, noise in cases
                if (trial + condition) % len(NOISES) == noise
            ]
        for number, (trial, condition, kind) in enumerate(cases):
            room = all_conditions[condition][(trial + condition + kind) % len(all_conditions[condition])]
            sentence = next(speakers[(number + trial) % len(speakers)])
            length, rng = (
                mixing.scene_length(sentence.signal),
                np.random.default_rng([self.seed, trial, condition, kind]),
            )
            noise, source = NOISES[kind], mixing.elsewhere(room, responses)
            if noise == "steady":
                sound, snr_db = mixing.steady_noise(room, length, rng), self.rsnr_db
            elif noise == "diffuse":
                sound, snr_db = mixing.diffuse_noise(room, _as_heard(sounds, room), length, rng), self.everyday_snr_db
            elif source:
                sound, snr_db = mixing.point_noise(source, sounds, length, rng), self.everyday_snr_db
            else:  # a lone response offers no second position for the noise
                continue
            labels = {"room": room.group, "distance": room.distance, "response": room.name, "noise": noise}
            labels |= {"speaker": sentence.speaker, "transcript": sentence.words}
            yield Scene(*mixing.mix(room, sentence.signal, sound, snr_db), labels | {"snr_db": snr_db})
        if self.profile == "paper" and not (self.responses or self.array):
            signal = np.concatenate([audio.read_audio(path, RATE)[0] for path in corpus.fetch("recordings")])
            labels = {"room": "meeting room", "noise": "real", "speaker": "MC-WSJ-AV"}
            yield Scene(mixing.PEAK * signal / np.abs(signal).max(), None, labels)

    def _conditions(self) -> list[conditions.Condition]:
        if self.azimuth_deg is not None and (self.responses or (self.profile == "paper" and not self.array)):
            raise ValueError("parameter azimuth_deg cannot move the talker in measured rooms")
        if self.responses:
            return conditions.own(self.responses, self.array)
        if self.array or self.profile == "quick":
            return conditions.simulated(read_array(self.array) if self.array else None, self.azimuth_deg)
        return [condition for room_set in conditions.MEASURED for condition in room_set()]

    def _speakers(self) -> list[Iterator[Utterance]]:
        """For each speaker, their sentences over and over."""
        found: Sequence[Iterable[Utterance]]
        if self.speech:
            found, longest = corpus.utterances_by_speaker(self.speech, RATE), LONGEST_SECONDS
        elif self.profile == "paper":
            found, longest = material.by_speaker(material.transcribed_sentences()), LONGEST_SECONDS
        else:
            found, longest = material.by_speaker(corpus.embedded_speech(RATE)), QUICK_SECONDS
        return [cycle(_cut(one, self.duration_s or longest) for one in utterances) for utterances in found]

    def _sounds(self) -> list[Real]:
        if self.noise:
            return material.own_sounds(self.noise)
        return material.everyday_sounds() if self.profile == "paper" else material.synthetic_sounds(self.seed)


def _cut(utterance: Utterance, seconds: float) -> Utterance:
    utterance = utterance.cut(seconds)
    if not utterance.signal.any():
        raise ValueError(f"the speech of {utterance.speaker} is silent for the first {seconds:g} s")
    return utterance


def _as_heard(sounds: list[Real], room: Room) -> list[Real]:
    """The sounds (channel, sample). Those that the room's array has recorded lose its dead channels."""
    return [
        np.delete(one, room.left_out, axis=0) if room.left_out and len(one) == room.n_channels else one
        for one in sounds
    ]
