"""Whether a system keeps a voice that sings, holds a vowel, laughs, shouts or whispers, as it keeps read speech."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, fftconvolve, lfilter, sosfilt
from scipy.signal.windows import tukey

from ...algorithms.arrays import Real
from .. import splits
from ..audio import read_audio
from ..noise import pink_noise
from ..responses import Room

RATE = 16000
KINDS = ("sing", "vowel", "laugh", "shout", "whisper", "emotion", "child")
CLIP_S = 4.0  # a file of PVQD holds one vowel for longer than this, and read sentences only later
PAUSE_S = 0.3  # after the voice and after each part of the speech, so that their reverberation stays apart
FADE_S = 0.01
INFRASOUND_HZ = 50.0


@dataclass(frozen=True, eq=False)
class Clip:
    """A dry voice (sample,) at 16 kHz."""

    kind: str
    person: str
    signal: Real


@dataclass(frozen=True, eq=False)
class Recording:
    """Speech, a voice, and speech again.

    Attributes
    ----------
    signal : (mic, sample)
    dry : (sample,) what a perfect system would return, at any level
    in_voice, in_speech : (sample,) true while the direct sound of each arrives
    """

    signal: Real
    dry: Real
    in_voice: NDArray[np.bool_]
    in_speech: NDArray[np.bool_]

    def level_difference_db(self, output: Real) -> float:
        """The change in the voice's level from microphone 0 to an aligned output (sample,), minus that in the speech's.

        Dereverberation lowers both, and so does a gain; the difference cancels them. Even `dry` does not give exactly
        zero, because a room amplifies the few harmonics of a note more or less than it amplifies speech.
        """
        voice, speech = (output[part].var() / self.signal[0, part].var() for part in (self.in_voice, self.in_speech))
        return float(10 * np.log10(voice / speech))


def between_speech(room: Room, speech: Real, voice: Real, rng: np.random.Generator, snr_db: float = 25.0) -> Recording:
    """A voice between the halves of dry speech, both (sample,), equally loud and at one position, in pink noise."""
    before, after = np.array_split(speech / speech.std(), 2)
    delay, pause = np.zeros(round(room.arrivals[0])), np.zeros(round(PAUSE_S * room.rate))
    parts = [delay, _faded(before), pause, _faded(voice / voice.std()), pause, _faded(after), pause]
    dry, part = np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(each) for each in parts])
    reverberant = fftconvolve(dry[None, len(delay) :], room.response, axes=1)[:, : len(dry)]
    in_voice, in_speech = part == 3, (part == 1) | (part == 5)
    noise = pink_noise((len(reverberant), len(dry)), room.rate, rng)
    signal = reverberant + noise * reverberant[0, in_speech].std() * 10 ** (-snr_db / 20)
    return Recording(0.5 * signal / np.abs(signal).max(), dry, in_voice, in_speech)


def clips(part: splits.Part) -> list[Clip]:
    """A clip for each kind and person of that part of `voices`, in the order of `KINDS`.

    It joins the person's files of that kind, in a fixed random order and at one level, up to `CLIP_S`.
    """
    files: dict[tuple[str, str], list[Path]] = {}
    for path in sorted(splits.files("voices", part), key=lambda path: KINDS.index(splits.kind_of(path))):
        files.setdefault((splits.kind_of(path), splits.source_of(path)), []).append(path)
    return [Clip(kind, person, _joined(paths)) for (kind, person), paths in files.items()]


def synthetic_vowel(seconds: float, pitch_hz: float = 140.0) -> Clip:
    """A held /a/ that needs no download: a sawtooth through three formants.

    Its pitch wanders by 1 %, as a real one does. WPE would predict and remove an exactly periodic sound.
    """
    wander = sosfilt(butter(2, 10, fs=RATE, output="sos"), np.random.default_rng(0).normal(size=round(seconds * RATE)))
    pitch = pitch_hz * (1 + 0.01 * wander / wander.std())
    harmonics = np.arange(1, RATE / 2 // pitch.max())
    signal = np.sin(2 * np.pi * np.cumsum(pitch)[:, None] / RATE * harmonics) @ (1 / harmonics)
    for formant_hz in (730, 1090, 2440):
        signal = lfilter([1], [1, -2 * 0.98 * np.cos(2 * np.pi * formant_hz / RATE), 0.98**2], signal)
    return Clip("vowel", "synthetic", signal / signal.std())


def _joined(paths: list[Path]) -> Real:
    length, joined = round(CLIP_S * RATE), np.zeros(0)
    high_pass = butter(4, INFRASOUND_HZ, "highpass", fs=RATE, output="sos")
    for index in np.random.default_rng(0).permutation(len(paths)):
        sound = sosfilt(high_pass, read_audio(paths[index], RATE)[0][0])
        heard = np.flatnonzero(np.abs(sound) > 0.3 * sound.std())
        sound = sound[heard[0] : heard[-1] + 1]
        joined = np.concatenate([joined, _faded(sound / sound.std())])
        if len(joined) >= length:
            break
    return joined[:length]


def _faded(signal: Real) -> Real:
    return signal * tukey(len(signal), 2 * FADE_S * RATE / len(signal))
