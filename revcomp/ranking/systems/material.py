"""The speech and the everyday sounds of a test set. None of it is among the data for training."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...algorithms.arrays import Real
from ...lab import audio, corpus
from .conditions import RATE
from .mixing import clatter

TRANSCRIBED_S = (3.4, 8.0)  # the utterances that are used: long enough for a method to adapt, and quick to score
TEST_FOLD = 5  # of ESC-10; the others are for training


@dataclass(frozen=True, eq=False)
class Sentence:
    """Dry speech (sample,), with its words if they are known."""

    speaker: str
    signal: Real
    words: str = ""

    def cut(self, seconds: float) -> "Sentence":
        """At most that long. What is cut no longer has a transcript."""
        length = round(seconds * RATE)
        return self if len(self.signal) <= length else Sentence(self.speaker, self.signal[:length])


def embedded_sentences() -> list[Sentence]:
    return [Sentence(one.speaker, one.signal) for one in corpus.embedded_speech(RATE)]


def transcribed_sentences() -> list[Sentence]:
    """Seven speakers of LibriSpeech test-other."""
    words = _transcripts(corpus.fetch("transcribed", "*.tsv")[0])
    found = [
        Sentence(path.stem.partition("-")[0], audio.read_audio(path, RATE)[0][0], words[path.stem])
        for path in corpus.fetch("transcribed", "*.flac")
    ]
    return [one for one in found if TRANSCRIBED_S[0] <= len(one.signal) / RATE <= TRANSCRIBED_S[1]]


def own_sentences(folder: Path) -> list[Sentence]:
    """A folder of dry speech. A subfolder is one speaker, as is a file outside any; transcripts.tsv gives the words."""
    words = _transcripts(table) if (table := folder / "transcripts.tsv").exists() else {}
    return [
        Sentence(one.speaker.partition("/")[0], one.signal, words.get(one.speaker.rpartition("/")[2], ""))
        for one in corpus.speech_folder(folder, RATE)
    ]


def _transcripts(path: Path) -> dict[str, str]:
    """The first two columns: a file's name, with or without its suffix, and its words."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text") from None
    rows = [row for row in csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE) if row]
    if short := [row for row in rows if len(row) < 2]:
        raise ValueError(f"{path}: a tab must stand between the file's name and its words in {short[0][0]!r}")
    return {key: words for name, words, *_ in rows for key in (name, Path(name).stem)}


def everyday_sounds() -> list[Real]:
    """(1, sample) twenty sounds of ten classes."""
    return [audio.read_audio(path, RATE)[0] for path in corpus.fetch("noise", f"*_{TEST_FOLD}-*")]


def synthetic_sounds(seed: int) -> list[Real]:
    return [clatter(np.random.default_rng([seed, number])) for number in range(4)]


def own_sounds(path: Path) -> list[Real]:
    """(channel, sample) a file, or each file of a folder."""
    files = [path] if path.is_file() else audio.audio_files(path, recursive=True)
    sounds = [audio.read_audio(file, RATE)[0] for file in files]
    if silent := [file for file, sound in zip(files, sounds, strict=True) if not sound[0].std()]:
        raise ValueError(f"{silent[0]}: channel 0 of the noise is silent")
    return sounds
