"""A system's output as the metrics get it: one channel at the set's rate, in time with the reference, and as loud."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...algorithms.arrays import Real, as_signal
from ...lab.audio import resample
from ...lab.audio.reading import AUDIO_SUFFIXES, AudioFile
from ...lab.files import visible_paths
from ...lab.measures.alignment import find_delay, residual_delay
from ...lab.measures.names import shared_suffix
from .conditions import RATE
from .mixing import TAIL_S

FINE_DELAY_S = 0.001  # how far the phase of a loudspeaker or a filter can move the peak that aligns an output


@dataclass(frozen=True, eq=False)
class Output:
    """`speech` (sample,), and how the system had delivered it. The gain is against microphone 0.

    `delay_ms` is NaN if the output resembles neither the input nor the reference.
    """

    speech: Real
    rate_hz: int
    channels: int
    delay_ms: float
    gain_db: float

    def matched_to(self, direct: Real) -> Real:
        """(sample,) the speech for a waveform metric, with the timing, polarity and level of the direct sound."""
        delay = residual_delay(direct, self.speech, round(FINE_DELAY_S * RATE))
        speech = _shifted(self.speech, delay, len(direct))[0]
        return speech * np.copysign(direct.std() / self.speech.std(), speech @ direct)


def output_files(folder: Path, items: Collection[str]) -> dict[str, list[Path]]:
    """For each item, the audio files that could hold its output, with any suffix that all of them share."""
    paths = [path for path in visible_paths(folder, recursive=False) if path.suffix.lower() in AUDIO_SUFFIXES]
    suffix = shared_suffix([path.stem for path in paths], items)
    found: dict[str, list[Path]] = {item: [] for item in items}
    for path in paths:
        if (item := path.stem.removesuffix(suffix).partition(".")[0]) in found:
            found[item].append(path)
    return found


def read_output(folder: Path, item: str, candidates: list[Path]) -> tuple[Real, int]:
    """(channel, sample) and the rate of the only candidate or, among several, of ID.wav."""
    wav = folder / f"{item}.wav"
    if wav not in candidates and len(candidates) != 1:
        others = f", and {len(candidates)} other files could stand for it" if candidates else ""
        raise ValueError(f"{wav}: missing{others}")
    with AudioFile(wav if wav in candidates else candidates[0]) as file:
        signal = file.read()
    if file.gap_samples:
        raise ValueError(f"{file.name}: {file.gap_samples / file.samplerate:.2f} s of audio is missing or damaged")
    return signal, file.samplerate


def fitted(output: np.ndarray, rate: int, microphone: Real, reference: Real | None) -> Output:
    """Channel 0 of `output` with its rate, delay and gain undone. An output that is silent or short is refused."""
    channels = as_signal(output)
    if channels[0].min() == channels[0].max():
        raise ValueError("silent")
    speech = resample(channels[0], rate, RATE)
    delay = _delay(speech, [microphone] if reference is None else [microphone, reference])
    speech, covered = _shifted(speech, delay or 0, len(microphone))
    if len(microphone) - covered > TAIL_S * RATE:
        raise ValueError(f"short: it covers {covered / RATE:.2f} of the input's {len(microphone) / RATE:.2f} s")
    if not speech.std():
        raise ValueError("silent")
    level = (microphone if reference is None else reference).std()
    gain_db = 20 * np.log10(speech.std() / microphone.std())
    delay_ms = np.nan if delay is None else 1000 * delay / RATE
    return Output(speech * level / speech.std(), rate, len(channels), delay_ms, gain_db)


def aligned_to(output: Real, microphone: Real, reference: Real) -> Real:
    """(sample,) without its delay, and cut or filled with zeros to the input's length."""
    return _shifted(output, _delay(output, [microphone, reference]) or 0, len(microphone))[0]


def _delay(speech: Real, originals: list[Real]) -> int | None:
    """Against the input or the reference, whichever the output is more like."""
    likeness = {}
    for original in originals:
        if (delay := find_delay(original, speech, RATE)) is not None:
            shifted = _shifted(speech, delay, len(original))[0]
            likeness[abs(shifted @ original) / np.linalg.norm(original)] = delay
    return likeness[max(likeness)] if likeness else None


def _shifted(speech: Real, delay: int, length: int) -> tuple[Real, int]:
    """`length` samples from `delay` on, filled up with zeros, and how many of them are the signal's."""
    part = speech[max(delay, 0) : max(length + delay, 0)]
    before = min(max(-delay, 0), length)
    return np.pad(part, (before, length - before - len(part))), len(part)
