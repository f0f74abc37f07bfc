"""Random excerpts of the public recordings, each at another speed and in another colour: voices and noises."""

from functools import cache
from pathlib import Path

import numpy as np
import scipy.fft
from scipy.signal import oaconvolve, resample_poly

from ...algorithms.arrays import Real
from ...algorithms.transform import Stft, istft, stft
from .. import splits
from ..audio import read_audio
from .colour import FREQS, RATE, filtered, random_colour

# The shares of the voices other than read speech. Most files are sung notes, so a kind is drawn first, then a person.
VOICES = {"sing": 0.3, "vowel": 0.2, "whisper": 0.16, "laugh": 0.12, "shout": 0.1, "emotion": 0.06, "child": 0.06}
_WHISPER_STFT = Stft(RATE, 512, 128, 512)


class Sounds:
    """Draws signals (sample,) of unit power from one part of the data."""

    def __init__(self, rng: np.random.Generator, part: splits.Part) -> None:
        self.rng, self.part = rng, part

    def speech(self, length: int) -> Real:
        """Read speech."""
        voice = self._recording(_files("training", self.part))
        return self._coloured(self._excerpt(voice, length, self.rng.integers(17, 23)), 2.5)

    def voice(self, kind: str, length: int) -> Real:
        """Clips of one person and one of the `VOICES`, with short pauses between them."""
        rng = self.rng
        if kind == "whisper":
            return self._whispered(self.speech(length))
        paths = [path for path in _files("voices", self.part) if splits.kind_of(path) == kind]
        person = rng.choice(sorted({splits.source_of(path) for path in paths}))
        paths, stretch = [path for path in paths if splits.source_of(path) == person], rng.integers(16, 31)
        pieces: list[Real] = []
        while sum(map(len, pieces)) < length:
            clip = self._recording(paths)
            start = rng.integers(max(len(clip) - length, 0) + 1)
            clip = resample_poly(clip[start : start + 2 * length], stretch + rng.integers(-1, 2), 20)
            fade = np.minimum(np.arange(len(clip)), np.arange(len(clip))[::-1]).clip(max=400) / 400
            pieces += [clip * fade * rng.uniform(0.6, 1), np.zeros(rng.choice([0, int(rng.integers(RATE // 3))]))]
        return self._coloured(np.concatenate(pieces)[:length], 3.0)

    def everyday(self, length: int) -> Real:
        """An everyday sound, or now and then knocks and key clicks."""
        rng = self.rng
        if rng.random() < 0.2:
            decay = np.exp(-np.arange(2000) / np.exp(rng.uniform(np.log(15), np.log(500))))
            hits = rng.uniform(0.2, 1, length) * (rng.random(length) < rng.uniform(1, 9) / RATE)
            hits[rng.integers(length)] = 1
            return self._coloured(oaconvolve(hits, decay * rng.standard_normal(2000))[:length], 8.0)
        whole = resample_poly(self._recording(_files("noise", self.part)), rng.integers(7, 15), 10)
        heard = rng.choice(np.flatnonzero(np.abs(whole) >= whole.std()))
        return self._coloured(whole.take(heard - rng.integers(length) + np.arange(length), mode="wrap"), 4.0)

    def ambience(self, channels: int, length: int) -> Real:
        """(channel, sample) different excerpts of one place or, one time in five, of a crowd made of read speech."""
        rng = self.rng
        if rng.random() < 0.2:
            crowd = np.sum([self.speech(2 * length) for _ in range(rng.integers(8, 24))], axis=0)
            taps = rng.integers(RATE // 4, RATE)
            place = oaconvolve(crowd, rng.standard_normal(taps) * 10 ** (-3 * np.arange(taps) / taps))[: 2 * length]
        else:
            paths = _files("ambience", self.part)
            odds = np.sqrt([len(_read(path)) for path in paths])
            whole = _read(paths[rng.choice(len(paths), p=odds / odds.sum())])
            place = self._excerpt(whole, 2 * length, rng.integers(14, 28))
        place = self._coloured(place, 4.0)
        return np.array([np.roll(place, -n * len(place) // channels)[:length] for n in range(channels)])

    def _whispered(self, speech: Real) -> Real:
        """Noise under the speech's spectral envelope, without the bass that the vocal folds give."""
        rng, config = self.rng, _WHISPER_STFT
        cepstrum = scipy.fft.dct(np.log(np.abs(stft(speech, config)) + 1e-4), 1, axis=0)
        cepstrum[rng.integers(24, 40) :] = 0
        envelope = np.exp(rng.uniform(0.8, 1) * scipy.fft.idct(cepstrum, 1, axis=0))
        whisper = istft(envelope * stft(rng.standard_normal(len(speech)), config), config, length=len(speech))
        return self._coloured(filtered(whisper, 1 / (1 + (rng.uniform(400, 1400) / (FREQS + 50)) ** 2)), 3.0)

    def _recording(self, paths: list[Path]) -> Real:
        return _read(paths[self.rng.integers(len(paths))])

    def _excerpt(self, recording: Real, length: int, twentieths: int | np.integer) -> Real:
        """From a random moment of the looped recording, stretched to so many twentieths of its duration."""
        samples = self.rng.integers(len(recording)) + np.arange(length * 20 // twentieths + 1)
        return resample_poly(recording.take(samples, mode="wrap"), twentieths, 20)[:length]

    def _coloured(self, sound: Real, spread_db: float) -> Real:
        sound = filtered(sound, random_colour(self.rng, spread_db)).astype(float)
        return sound / (sound.std() + 1e-12)


_files = cache(splits.files)


@cache
def _read(path: Path) -> Real:
    return read_audio(path, RATE)[0][0].astype(np.float32)
