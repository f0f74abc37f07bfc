"""Who speaks in each file of a user's dry speech."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ..audio import audio_files
from .transcripts import folder_transcripts

# The ends of paths in corpora whose speakers' folders lie at a depth of their own.
_CORPORA = (
    re.compile(r"/(\d+)/(\d+)/\1[-_]\2[-_][\d_]+\.\w+$"),  # LibriSpeech and LibriTTS: speaker, chapter
    re.compile(r"/([ps]\d+)/\1_\d{3}(?:_mic\d)?\.\w+$"),  # VCTK
    re.compile(r"/dr\d/([fm][a-z]{3}\d)/[^/]+$", re.IGNORECASE),  # TIMIT: dialect region, speaker
)
_CORPUS_FILE = re.compile(r"(\d+)-\d+-\d{4}|(p\d{3})_\d{3}(?:_mic\d)?")  # LibriSpeech and VCTK, out of their folders


class SpeechFile(NamedTuple):
    path: Path
    speaker: str
    words: str


def speakers_in(path: Path) -> list[list[SpeechFile]]:
    """The files of each speaker. A subfolder is one speaker, as is a file outside any. No audio is read."""
    if path.is_file():
        return [[SpeechFile(path, path.stem, "")]]
    files = audio_files(path, recursive=True)
    words = folder_transcripts(path, files)
    loose = [file for file in files if file.parent == path]
    stems, in_corpus = Counter(file.stem for file in loose), Counter(map(_speaker_by_name, loose))
    speakers: dict[str, list[SpeechFile]] = {}
    for file in files:
        if match := next(filter(None, (corpus.search(file.absolute().as_posix()) for corpus in _CORPORA)), None):
            speaker = match[1]
        elif file.parent != path:
            speaker = file.relative_to(path).parts[0]
        elif (speaker := _speaker_by_name(file)) == "" or in_corpus[speaker] == 1:
            speaker = file.stem if stems[file.stem] == 1 else file.name
        speakers.setdefault(speaker, []).append(SpeechFile(file, speaker, words.get(file, "")))
    return list(speakers.values())


def _speaker_by_name(file: Path) -> str:
    match = _CORPUS_FILE.fullmatch(file.stem)
    return (match[1] or match[2]) if match else ""
