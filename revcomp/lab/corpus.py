"""Speech for the experiments, and the public data that is downloaded on first use."""

import fnmatch
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pooch

from ..algorithms.arrays import Real
from ..algorithms.faults import faint
from . import resources
from .audio import read_audio
from .files import PathLike, sha256
from .material.speech_files import speakers_in
from .material.transcripts import read_transcripts
from .remarks import listed, remark

Sex = Literal["female", "male", "unknown"]

DATA_VARIABLE = "REVCOMP_DATA"
MIN_UTTERANCE_S = 0.25
SPEAKER_S = 30.0  # a speaker's files are joined until they last this long
RETRIES = 3

_VCTK_FEMALE = ("p228", "p230", "p233", "p236", "p244")
# The sexes alternate, so that the first few speakers hold both.
_EMBEDDED: dict[str, Sex] = {
    "english": "female",
    "italian": "male",
    "french": "female",
    "librivox": "male",
    "russian": "female",
    "cards": "male",
}


@dataclass(frozen=True, eq=False)
class Utterance:
    """Dry speech of one speaker: `signal` is (sample,), `sha256` is the hash of its file, and `words` may be empty."""

    speaker: str
    sex: Sex
    signal: Real = field(repr=False)
    rate: int
    sha256: str
    words: str = ""

    def cut(self, seconds: float) -> Self:
        """At most that long. What is cut no longer has a transcript."""
        length = round(seconds * self.rate)
        return self if len(self.signal) <= length else replace(self, signal=self.signal[:length], words="")


def embedded_speech(rate: int = 16000) -> list[Utterance]:
    """The speakers that ship with the package, some 6 s each. Credits are in `data/README.md`."""
    folder = resources.folder("data") / "speech"
    return [_utterance(folder / f"{speaker}.flac", speaker, sex, rate) for speaker, sex in _EMBEDDED.items()]


def vctk_speech(rate: int = 16000) -> list[Utterance]:
    """Five female and five male speakers of the CSTR VCTK corpus, 10 to 15 s each, in the order of their numbers."""
    paths = {path.stem.partition("_")[0]: path for path in fetch("speech")}
    return [_utterance(path, name, "female" if name in _VCTK_FEMALE else "male", rate) for name, path in paths.items()]


def transcribed_speech(rate: int = 16000) -> list[Utterance]:
    """Ten sentences each of seven speakers of LibriSpeech test-other, with their words."""
    paths = fetch("transcribed", "*.flac")
    words, _ = read_transcripts(fetch("transcribed", "*.tsv")[0], paths)
    return [_utterance(path, path.stem.partition("-")[0], "unknown", rate, words[path]) for path in paths]


def utterances_by_speaker(path: PathLike, rate: int = 16000) -> list[Iterator[Utterance]]:
    """A user's speech: for each speaker, channel 0 of each of their files, which is read only when it is asked for.

    A subfolder is one speaker, as is a file outside any. docs/input-files.md has the rules, and those of transcripts.
    """
    return [
        (_utterance(file.path, file.speaker, "unknown", rate, file.words) for file in files)
        for files in speakers_in(Path(path))
    ]


def speech_folder(
    path: PathLike, rate: int = 16000, *, n_speakers: int | None = None, seconds: float = SPEAKER_S
) -> list[Utterance]:
    """One utterance for each of the first `n_speakers` of `utterances_by_speaker`.

    It consists of the speaker's files, whole and in the order of their names, until they last `seconds`.
    """
    found, shortened = [], []
    for utterances in utterances_by_speaker(path, rate)[:n_speakers]:
        parts: list[Utterance] = []
        for one in utterances:
            if parts and sum(len(part.signal) for part in parts) >= seconds * rate:
                shortened.append(one.speaker)
                break
            parts.append(one)
        found.append(_joined(parts))
    if shortened:
        remark(f"only the files of the first {seconds:g} s are used of the speakers {listed(shortened)}")
    return found


def _joined(parts: list[Utterance]) -> Utterance:
    if len(parts) == 1:
        return parts[0]
    return replace(
        parts[0],
        signal=np.concatenate([part.signal for part in parts]),
        sha256=hashlib.sha256("".join(part.sha256 for part in parts).encode()).hexdigest(),
        words=" ".join(part.words for part in parts) if all(part.words for part in parts) else "",
    )


def _utterance(path: Path, speaker: str, sex: Sex, rate: int, words: str = "") -> Utterance:
    channels = read_audio(path, rate)[0]
    signal = channels[0]
    if len(signal) < MIN_UTTERANCE_S * rate:
        raise ValueError(f"{path}: too short: {len(signal) / rate:.3f} s, and speech needs {MIN_UTTERANCE_S} s")
    if not signal.any() or faint(channels.var(axis=1))[0]:
        raise ValueError(f"{path}: channel 0 is silent, or 30 dB under the others")
    return Utterance(speaker, sex, signal, rate, sha256(path), words)


def fetch(collection: str, pattern: str = "*", *, download: bool = True) -> list[Path]:
    """The files of a public collection whose names match `pattern`, each checked against its SHA-256 in the registry.

    `data/README.md` lists the collections.

    If the variable REVCOMP_DATA names a folder, they are taken from there, and nothing is downloaded or written.
    Otherwise missing or damaged files are downloaded into the user's cache folder.
    """
    store = pooch.create(path=pooch.os_cache("revcomp"), base_url="", retry_if_failed=RETRIES)
    store.load_registry(resources.folder("data") / "registry.txt")
    names = sorted(name for name in store.registry if name.startswith(f"{collection}/"))
    if not names:
        known = sorted({name.partition("/")[0] for name in store.registry})
        raise ValueError(f"collection must be one of {', '.join(known)}, got {collection!r}")
    if not (names := fnmatch.filter(names, f"{collection}/{pattern}")):
        raise ValueError(f"the collection {collection} has no file named {pattern}")
    if folder := os.environ.get(DATA_VARIABLE):
        return [_local_copy(store, name, Path(folder).expanduser()) for name in names]
    if not download and (absent := [name for name in names if not (store.abspath / name).exists()]):
        raise ValueError(f"{absent[0]} has not been downloaded")
    return [_download(store, name) for name in names]


def _local_copy(store: pooch.Pooch, name: str, folder: Path) -> Path:
    if not folder.is_dir():
        raise ValueError(f"{DATA_VARIABLE} is {folder}, which is not a folder; correct it, or unset it to download")
    path = folder / name
    remedy = f"get it from {store.get_url(name)}, or unset {DATA_VARIABLE} to have it downloaded"
    try:
        digest = sha256(path)
    except OSError as error:
        raise ValueError(f"{path}: {str(error.strerror).lower()}; {remedy}") from error
    if digest != store.registry[name]:
        raise ValueError(f"{path}: damaged or another file, since its SHA-256 is not the registered one; {remedy}")
    return path


def _download(store: pooch.Pooch, name: str) -> Path:
    source = f"{name} from {store.get_url(name)}"
    remedy = f"try again, or set {DATA_VARIABLE} to a folder that holds the data"
    try:
        return Path(store.fetch(name))
    except (ValueError, OSError) as error:  # the errors of `requests` are among these
        if "does not match the known hash" in str(error):  # pooch has no class for this error
            raise ValueError(f"{source} arrived damaged: its SHA-256 is not the registered one; {remedy}") from error
        raise ValueError(f"cannot download {source}: {error}; {remedy}") from error
