"""A system's output as the metrics get it: one channel at the set's rate, in time with the reference, and as loud."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...algorithms.arrays import Real, as_signal
from ...lab.audio import read_audio, resample
from ...lab.audio.reading import AUDIO_SUFFIXES
from ...lab.measures.alignment import find_delay
from .conditions import RATE
from .mixing import TAIL_S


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


def read_output(folder: Path, item: str) -> tuple[Real, int]:
    """(channel, sample) and the rate of ID.wav or, without that, of ID with another audio suffix."""
    wav = folder / f"{item}.wav"
    found = [path for path in sorted(folder.glob(f"{item}.*")) if path.suffix.lower() in AUDIO_SUFFIXES]
    if wav not in found and len(found) != 1:
        raise ValueError(f"{wav}: missing" + (f", and {len(found)} other files could stand for it" if found else ""))
    return read_audio(wav if wav in found else found[0])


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
