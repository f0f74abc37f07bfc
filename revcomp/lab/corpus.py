"""Speech for the experiments, and the public data that is downloaded on first use."""

import fnmatch
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pooch

from ..algorithms.arrays import Real
from ..algorithms.faults import faint
from . import resources
from .audio import audio_files, read_audio
from .files import PathLike, sha256

Sex = Literal["female", "male", "unknown"]

DATA_VARIABLE = "REVCOMP_DATA"
MIN_UTTERANCE_S = 0.25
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
    """Dry speech of one speaker: `signal` is (sample,), and `sha256` is the hash of the file it came from."""

    speaker: str
    sex: Sex
    signal: Real = field(repr=False)
    rate: int
    sha256: str


def embedded_speech(rate: int = 16000) -> list[Utterance]:
    """The speakers that ship with the package, some 6 s each. Credits are in `data/README.md`."""
    folder = resources.folder("data") / "speech"
    return [_utterance(folder / f"{speaker}.flac", speaker, sex, rate) for speaker, sex in _EMBEDDED.items()]


def vctk_speech(rate: int = 16000) -> list[Utterance]:
    """Five female and five male speakers of the CSTR VCTK corpus, 10 to 15 s each, in the order of their numbers."""
    paths = {path.stem.partition("_")[0]: path for path in fetch("speech")}
    return [_utterance(path, name, "female" if name in _VCTK_FEMALE else "male", rate) for name, path in paths.items()]


def speech_folder(path: PathLike, rate: int = 16000) -> list[Utterance]:
    """Channel 0 of every audio file in a folder and below it. Each file counts as a speaker, named after it."""
    files = audio_files(path, recursive=True)
    names = [file.relative_to(path).with_suffix("").as_posix() for file in files]
    if len(set(names)) < len(names):
        names = [file.relative_to(path).as_posix() for file in files]
    return [_utterance(file, name, "unknown", rate) for file, name in zip(files, names, strict=True)]


def _utterance(path: Path, speaker: str, sex: Sex, rate: int) -> Utterance:
    channels = read_audio(path, rate)[0]
    signal = channels[0]
    if len(signal) < MIN_UTTERANCE_S * rate:
        raise ValueError(f"{path}: too short: {len(signal) / rate:.3f} s, and speech needs {MIN_UTTERANCE_S} s")
    if not signal.any() or faint(channels.var(axis=1))[0]:
        raise ValueError(f"{path}: channel 0 is silent, or 30 dB under the others")
    return Utterance(speaker, sex, signal, rate, sha256(path))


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
