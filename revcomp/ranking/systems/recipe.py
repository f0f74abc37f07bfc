"""What a test set is made of, and the scenes that follow from it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError, field_validator

from ...algorithms.arrays import Real
from ...lab import audio, corpus
from ...lab.array_file import read_array
from ...lab.corpus import Utterance
from ...lab.measures.languages import ENGLISH, language_code
from ...lab.responses import Room
from . import conditions, material, mixing
from .conditions import RATE

VERSION = 2  # raise it with any change to the files that a recipe gives
NOISES = ("steady", "diffuse", "point", "ambience")
AMBIENCE_SNR_DB = 0.0
PAPER_PASSES = 2  # over the measured rooms and the noises, so that there are scenes for over 50 sentences
DIRECT_PEAK = 0.99  # the direct sound can have higher peaks than the mixture, and must not clip
QUICK_SECONDS = 3.0
QUICK_AMBIENCE_STEP = 6  # the quick profile has ambience at every sixth position
LONGEST_SECONDS = 25.0  # Whisper takes 30 s at a time


@dataclass(frozen=True, eq=False)
class Scene:
    """Microphone signals (mic, sample) and a row of the manifest.

    `reference` is the dry speech and `direct` the direct sound, both (sample,). A real recording has neither.
    """

    signal: Real
    reference: Real | None
    direct: Real | None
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
    language: str = ENGLISH

    @field_validator("language")
    @classmethod
    def _as_code(cls, language: str) -> str:
        return language_code(language)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From values or their text, with one plain message for a mistake."""
        if unknown := [name for name in values if name not in cls.model_fields]:
            raise ValueError(f"there is no parameter {unknown[0]!r}; choose from {', '.join(cls.model_fields)}")
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault.get("ctx", {}).get("error") or f"{fault['msg'].lower()}, got {fault['input']!r}"
            raise ValueError(f"parameter {fault['loc'][0]}: {cause}") from None

    def scenes(self) -> Iterator[Scene]:
        """Each condition in each noise, with the speakers in turn; then the real recording, if the rooms are ours."""
        for name, path in self:
            if isinstance(path, Path) and not path.exists():
                raise ValueError(f"parameter {name}: there is no file or folder {path}")
        if self.profile == "paper" and not self.speech and self.language != ENGLISH:
            raise ValueError("parameter language: the speech of the paper set is English; give your own with speech")
        all_conditions, speakers, sounds = self._conditions(), self._speakers(), self._sounds()
        places = cycle(self._places(sounds))
        responses = [room for condition in all_conditions for room in condition]
        public_rooms = self.profile == "paper" and not (self.responses or self.array)
        passes = self.trials * (PAPER_PASSES if public_rooms else 1)
        for number, (trial, condition, kind) in enumerate(self._cases(passes, len(all_conditions))):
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
            elif noise == "ambience":
                sound, snr_db = mixing.ambient_noise(room, _as_heard(next(places), room), length, rng), AMBIENCE_SNR_DB
            elif source:
                sound, snr_db = mixing.point_noise(source, sounds, length, rng), self.everyday_snr_db
            else:  # a lone response offers no second position for the noise
                continue
            labels = {"room": room.group, "distance": room.distance, "response": room.name, "noise": noise}
            labels |= {"speaker": sentence.speaker, "transcript": sentence.words}
            yield _scene(room, sentence.signal, sound, snr_db, labels)
        if public_rooms:
            signal = np.concatenate([audio.read_audio(path, RATE)[0] for path in corpus.fetch("recordings")])
            labels = {"room": "meeting room", "noise": "real", "speaker": "MC-WSJ-AV"}
            yield Scene(mixing.PEAK * signal / np.abs(signal).max(), None, None, labels)

    def _cases(self, passes: int, n_conditions: int) -> list[tuple[int, int, int]]:
        """The pass, the condition and the noise of each scene. Those in ambience follow all others."""
        positions, ambience = list(product(range(passes), range(n_conditions))), NOISES.index("ambience")
        cases = [(*position, kind) for position in positions for kind in range(ambience)]
        in_ambience = [(*position, ambience) for position in positions]
        if self.profile == "quick" and n_conditions >= ambience:  # the noises take turns as well
            cases = [(trial, condition, (trial + condition) % ambience) for trial, condition in positions]
            in_ambience = in_ambience[2::QUICK_AMBIENCE_STEP]
        return cases + in_ambience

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

    def _places(self, sounds: list[Real]) -> list[list[Real]]:
        """The recordings of ambience, by place. Each of a user's sounds counts as a place."""
        if self.noise:
            return [[sound] for sound in sounds]
        return material.ambience() if self.profile == "paper" else material.synthetic_ambience(self.seed)


def _scene(room: Room, speech: Real, noise: Real, snr_db: float, labels: dict[str, Any]) -> Scene:
    signal, reference = mixing.mix(room, speech, noise, snr_db)
    direct = mixing.direct_sound(room, speech, reference)
    gain = min(DIRECT_PEAK / np.abs(direct).max(), 1.0)
    return Scene(gain * signal, gain * reference, gain * direct, labels | {"snr_db": snr_db})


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
