"""Random scenes to train on: simulated rooms and arrays, the speakers of `training`, and the noises of folds 1 to 4.

No measured room enters, nor any speaker or sound of the benchmark.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import scipy.fft
from scipy.signal import oaconvolve, resample_poly

import revcomp
from revcomp.algorithms.arrays import Real
from revcomp.algorithms.field import SPEED_OF_SOUND
from revcomp.lab import corpus
from revcomp.lab.audio import read_audio
from revcomp.lab.noise import impose_coherence

RATE = 16000
HELD_OUT = 15  # speakers, for validation
FREQS = np.linspace(0, RATE / 2, 257)
IMAGES = np.array([index for index in product(range(-3, 4), repeat=3) if np.abs(index).sum() <= 3])
Random = np.random.Generator


@dataclass(frozen=True)
class TrainingScene:
    """Microphone signals (mic, sample), the direct sound at the first (sample,), and what kind of noise there is."""

    signal: Real
    direct: Real
    noise: str
    t60: float


def draw_scene(
    rng: Random, *, held_out: bool = False, seconds: float | None = None, pause: slice = slice(0)
) -> TrainingScene:
    """One in nine is dry, and of those half are clean. Nobody speaks during the samples of the `pause`."""
    dry = rng.random() < 0.11
    length = round(RATE * (seconds or rng.uniform(*((1.0, 6.0) if dry or rng.random() < 0.1 else (4.0, 9.0)))))
    room = _Room(rng, 1 if dry and rng.random() < 0.8 else rng.choice([1, 1, 1, 2, 2, 2, 3, 4, 6, 8, 8, 8]), dry)
    signal, direct = np.zeros((len(room.mics), length)), np.zeros(length)
    turn = np.arange(length) < (rng.uniform(0.3, 0.7) if rng.random() < 0.1 else 1) * length
    for active in (turn, ~turn):
        active[pause] = False
        if active.any():
            speech, (response, first) = _speech(rng, length, held_out) * active, room.response()
            scale = 10 ** rng.uniform(-0.2, 0.2) / np.linalg.norm(response[0])
            signal += scale * oaconvolve(speech[None], response, axes=1)[:, :length]
            direct += scale * oaconvolve(speech, first)[:length]
    level, kind = signal[0].std(), rng.choice(["steady", "diffuse", "point"], p=[0.56, 0.24, 0.2])
    if dry and rng.random() < 0.55:
        kind, snr_db = "none", 90.0
    else:
        snr_db = rng.triangular(3, 18, 48) if kind == "steady" else rng.uniform(20, 55)
    signal += _at(room.steady_noise(length), level, snr_db)
    if kind in ("diffuse", "point"):
        noise = room.diffuse_sounds(length) if kind == "diffuse" else room.point_sound(length)
        signal += _at(noise, level, rng.uniform(2, 22))
    colour = _colour(rng, 3.0)
    if rng.random() < 0.12:  # a telephone, a codec, or a low sampling rate
        colour = colour * np.clip((rng.choice([3900, rng.uniform(3400, 7500)]) - FREQS) / 200, 1e-3, 1)
    gains = 10 ** (rng.normal(0, rng.uniform(0, 0.1), (len(signal), 1)))
    return TrainingScene(_filtered(signal * gains / gains[0], colour), _filtered(direct, colour), str(kind), room.t60)


class _Room:
    """A shoebox with an array: images up to the third order, and then a diffuse tail that decays faster at the top."""

    def __init__(self, rng: Random, count: int, dry: bool) -> None:
        self.rng, self.dry = rng, dry
        self.t60 = 0.0 if dry else rng.uniform(0.15, 0.85) if rng.random() < 0.92 else rng.uniform(0.85, 1.4)
        self.size = rng.uniform([3.5, 3, 2.4], [7, 6, 3.2]) * (0.85 + 0.7 * self.t60)
        shape = rng.choice(["circle", "line", "scattered"], p=[0.5, 0.35, 0.15])
        if shape == "circle":
            points = revcomp.circular_array(max(count, rng.choice([2, 4, 8])), rng.uniform(0.03, 0.13))[:count]
        elif shape == "line":
            points = np.outer(np.arange(count) - count / 2, [rng.uniform(0.02, 0.09 if count > 2 else 0.22), 0, 0])
        else:
            points = rng.normal(0, rng.uniform(0.02, 0.15), (count, 3))
        self.mics = points + self.size * rng.uniform([0.3, 0.3, 0.3], [0.7, 0.7, 0.5])
        self.coherence = revcomp.diffuse_coherence(self.mics, FREQS)

    def response(self) -> tuple[Real, Real]:
        """From a random position: (mic, tap), and its direct part at the first microphone (tap,)."""
        rng, size, centre = self.rng, self.size, self.mics.mean(axis=0)
        towards = rng.normal(0, [1, 1, 0.15])
        source = centre + towards / np.linalg.norm(towards) * np.exp(rng.uniform(np.log(0.4), np.log(3.0)))
        source = np.clip(source, 0.3, size - 0.3)
        images = IMAGES * size + np.where(IMAGES % 2, size - source, source)
        distances = np.linalg.norm(images - self.mics[:, None], axis=2).clip(0.15)  # (mic, image)
        order = np.abs(IMAGES).sum(axis=1)
        delays = (distances - distances[:, order == 0].min()) / SPEED_OF_SOUND * RATE + 16
        taps = max(round(self.t60 * RATE), round(delays.max()) + 32)
        direct = _pulses(delays[:, order == 0], 1 / distances[:, order == 0], taps)
        if self.dry:
            return direct[:, :256], direct[0, :256]
        volume, surface = size.prod(), 2 * size @ np.roll(size, 1)
        reflection = np.exp(-0.0805 * volume / (surface * self.t60))  # Eyring
        heights = reflection**order * (order > 0) * rng.uniform(0.4, 1.2, len(order)) / distances
        time = np.maximum(np.arange(taps) - 16 + distances[0, order == 0] / SPEED_OF_SOUND * RATE, 0) / RATE
        onset = np.clip((np.arange(taps) - 40) / (rng.uniform(0.01, 0.05) * RATE), 0, 1)
        tail = np.zeros((len(self.mics), taps))
        fall, white = rng.uniform(0, 0.5), self._diffuse(rng.standard_normal(tail.shape))
        for band, share in enumerate((rng.uniform(0.85, 1.3), 1, 1 - fall / 2, 1 - fall)):
            weight = np.interp(FREQS, [150, 700, 3000, 7000], np.eye(4)[band])
            tail += _filtered(white, weight) * 10 ** (-3 * time / (share * self.t60))
        tail *= onset * np.sqrt(4 * np.pi * SPEED_OF_SOUND / (volume * RATE))
        directivity = 10 ** (-np.interp(FREQS, [200, 2000, 8000], np.cumsum(rng.uniform([-1, 0, 0], [5, 5, 4]))) / 20)
        return direct + _filtered(_pulses(delays, heights, taps) + tail, directivity), direct[0, :256]

    def steady_noise(self, length: int) -> Real:
        rng = self.rng
        noise = rng.standard_normal((len(self.mics), length))
        if rng.random() < 0.5:
            noise = self._diffuse(noise) + 0.1 * rng.standard_normal(noise.shape)
        slope = rng.choice([0.5, rng.uniform(0, 1.1)])
        noise = _filtered(noise, np.maximum(FREQS, 30) ** -slope * _colour(rng, rng.choice([0, 5])))
        if rng.random() < 0.08:
            hum = np.sin(2 * np.pi * np.outer(np.arange(length) / RATE, rng.uniform(45, 130) * np.arange(1, 7)))
            noise += noise.std() * hum @ rng.uniform(0, 0.7, 6)
        return noise

    def diffuse_sounds(self, length: int) -> Real:
        rng, taps = self.rng, round(max(self.t60, 0.02) * RATE / 1.5)
        noise = np.zeros((len(self.mics), length))
        for _ in range(rng.integers(1, 5)):
            decay = rng.standard_normal((len(self.mics), taps)) * 10 ** (-2 * np.arange(taps) / taps)
            noise += oaconvolve(_sound(rng, length + taps - 1)[None], decay, "valid", axes=1)
        return self._diffuse(noise)

    def point_sound(self, length: int) -> Real:
        response, _ = self.response()
        return oaconvolve(_sound(self.rng, length + response.shape[1] - 1)[None], response, "valid", axes=1)

    def _diffuse(self, noise: Real) -> Real:
        return impose_coherence(noise, self.coherence) if len(noise) > 1 else noise


def _pulses(delays: Real, heights: Real, taps: int) -> Real:
    """(mic, tap) band-limited pulses at fractional `delays` (mic, pulse)."""
    indices = delays.round().astype(int)[..., None] + np.arange(-15, 16)
    offsets = indices - delays[..., None]
    values = heights[..., None] * np.sinc(offsets) * np.cos(np.pi * offsets / 32) ** 2
    return np.array([np.bincount(at.ravel(), value.ravel(), taps) for at, value in zip(indices, values, strict=True)])


@cache
def _recordings(collection: str, pattern: str = "*") -> list[Real]:
    return [read_audio(path, RATE)[0][0].astype(np.float32) for path in corpus.fetch(collection, pattern)]


def _speech(rng: Random, length: int, held_out: bool) -> Real:
    """An excerpt at a slightly different speed, with silence before and after it at times."""
    voices = _recordings("training")[-HELD_OUT:] if held_out else _recordings("training")[:-HELD_OUT]
    voice = voices[rng.integers(len(voices))]
    excerpt = voice.take(rng.integers(len(voice)) + np.arange(2 * length), mode="wrap")
    speech = resample_poly(excerpt, rng.integers(17, 23), 20)[:length].astype(float)
    if length > 3 * RATE and rng.random() < 0.6:
        start, stop = rng.integers(RATE // 2, size=2)
        speech *= np.clip(np.minimum(np.arange(length) - start, length - stop - np.arange(length)) / 800, 0, 1)
    return _filtered(speech / speech.std(), _colour(rng, 2.5))


def _sound(rng: Random, length: int) -> Real:
    """An everyday sound at another speed and in another colour, or now and then knocks and key clicks."""
    if rng.random() < 0.2:
        decay = np.exp(-np.arange(2000) / np.exp(rng.uniform(np.log(15), np.log(500))))
        hits = rng.uniform(0.2, 1, length) * (rng.random(length) < rng.uniform(1, 9) / RATE)
        hits[rng.integers(length)] = 1
        sound = _filtered(oaconvolve(hits, decay * rng.standard_normal(2000))[:length], _colour(rng, 8.0))
    else:
        sounds = _recordings("noise", "*_[1-4]-*")
        whole = resample_poly(sounds[rng.integers(len(sounds))], rng.integers(7, 15), 10).astype(float)
        heard = rng.choice(np.flatnonzero(np.abs(whole) >= whole.std()))
        sound = _filtered(whole.take(heard - rng.integers(length) + np.arange(length), mode="wrap"), _colour(rng, 4.0))
    return sound / sound.std()


def _colour(rng: Random, spread_db: float) -> Real:
    """(freq,) a random smooth gain."""
    return 10 ** (np.interp(np.sqrt(FREQS), np.linspace(0, 90, 7), rng.normal(0, spread_db, 7)) / 20)


def _filtered(signal: Real, gain: Real) -> Real:
    """(..., sample) through a zero-phase filter with that gain at FREQS."""
    size = scipy.fft.next_fast_len(signal.shape[-1] + 512, real=True)
    gain = np.interp(scipy.fft.rfftfreq(size, 1 / RATE), FREQS, gain).astype(np.float32)
    return scipy.fft.irfft(scipy.fft.rfft(signal.astype(np.float32), size) * gain, size)[..., : signal.shape[-1]]


def _at(noise: Real, level: float, snr_db: float) -> Real:
    return noise * (level / noise[0].std() * 10 ** (-snr_db / 20))
