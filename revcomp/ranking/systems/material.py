"""The speech, the everyday sounds and the ambience of a test set. None of it is among the data for training."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt

from ...algorithms.arrays import Real
from ...lab import audio, corpus, splits
from ...lab.corpus import Utterance
from .conditions import RATE
from .mixing import clatter, rumble

TRANSCRIBED_S = (2.0, 9.25)  # 51 of the 70 utterances; longer ones would add much run time and few sentences
INFRASOUND_HZ = 50.0  # one recording has 87 % of its power below this, which would make its SNR meaningless


def transcribed_sentences() -> list[Utterance]:
    """Seven speakers of LibriSpeech test-other."""
    found = corpus.transcribed_speech(RATE)
    return [one for one in found if TRANSCRIBED_S[0] <= len(one.signal) / RATE <= TRANSCRIBED_S[1]]


def by_speaker(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """The utterances of each speaker, in the order in which the speakers first occur."""
    speakers: dict[str, list[Utterance]] = {}
    for one in utterances:
        speakers.setdefault(one.speaker, []).append(one)
    return list(speakers.values())


def everyday_sounds() -> list[Real]:
    """(1, sample) twenty sounds of ten classes."""
    return [audio.read_audio(path, RATE)[0] for path in splits.files("noise", "test")]


def ambience() -> list[list[Real]]:
    """For each of eight places, its recordings (1, sample), without infrasound."""
    high_pass = butter(4, INFRASOUND_HZ, "highpass", fs=RATE, output="sos")
    places: dict[str, list[Real]] = {}
    for path in splits.files("ambience", "test"):
        places.setdefault(splits.source_of(path), []).append(sosfilt(high_pass, audio.read_audio(path, RATE)[0][:1]))
    return list(places.values())


def synthetic_sounds(seed: int) -> list[Real]:
    return [clatter(np.random.default_rng([seed, number])) for number in range(4)]


def synthetic_ambience(seed: int) -> list[list[Real]]:
    return [[rumble(np.random.default_rng([seed, 4]))]]


def own_sounds(path: Path) -> list[Real]:
    """(channel, sample) a file, or each file of a folder."""
    files = [path] if path.is_file() else audio.audio_files(path, recursive=True)
    sounds = [audio.read_audio(file, RATE)[0] for file in files]
    if silent := [file for file, sound in zip(files, sounds, strict=True) if not sound[0].std()]:
        raise ValueError(f"{silent[0]}: channel 0 of the noise is silent")
    return sounds
