"""Random scenes to train on. No measured room enters, nor any speaker or noise of the benchmark."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import oaconvolve

from ...algorithms.arrays import MAX_MICS, Real
from ...algorithms.checks import count, number
from ...algorithms.field import as_positions
from ...algorithms.transform import BRAUN_STFT
from ..responses import Room
from .colour import FREQS, RATE, filtered, random_colour
from .paper import SpeechScene
from .shoebox import Shoebox, random_array
from .sounds import VOICES, Sounds

Key = TypeVar("Key")

MICS = {1: 0.54, 2: 0.19, 3: 0.03, 4: 0.06, 6: 0.03, 8: 0.15}  # and their shares
NOISES = {"steady": 0.38, "diffuse": 0.18, "point": 0.16, "ambience": 0.28}
DRY_SHARE, VOICE_SHARE = 0.11, 0.22


@dataclass(frozen=True, eq=False)
class RandomScene(SpeechScene):
    """A `SpeechScene` that says what it holds.

    Attributes
    ----------
    direct_path : (mic, tap), the part of the room's response without any reflection
    noise_kind : "steady", "diffuse", "point", "ambience" or "none"
    voice_kind : what takes the place of a part of the read speech, such as "sing" or "whisper"; else ""
    dry : whether the reflections are as weak as at a close microphone in a studio
    """

    direct_path: Real
    noise_kind: str
    voice_kind: str
    dry: bool

    @cached_property
    def direct(self) -> Real:
        return self._through(self.direct_path)

    def _unscaled_noise(self) -> Real:
        """As it was drawn: it has the scene's length, and a loop would give it a step."""
        return np.asarray(self.noise_source)


def random_scene(
    rng: np.random.Generator,
    positions: ArrayLike | None = None,
    *,
    part: Literal["training", "validation"] = "training",
    duration_s: float | None = None,
) -> RandomScene:
    """One talker in a simulated room, with noise, at 16 kHz. The networks of `enhance` and `Stream` learn on these.

    The first call downloads the recordings. docs/your-own.md gives the ranges of all that is drawn.

    Parameters
    ----------
    rng : numpy.random.Generator
    positions : (mic, 3), optional
        The array in metres. By default a random one of 1 to 8 microphones.
    part : {"training", "validation"}, optional
        The two have different speakers, voices and places.
    duration_s : float, optional
        From 1 to 60 s. By default a random one of up to 9 s.

    Returns
    -------
    RandomScene
        With `signal`, `direct`, `spectrum`, `model` and `oracle`, the late PSD of Braun et al. (2018), Eq. (63).
    """
    if part not in ("training", "validation"):
        raise ValueError(f"part must be 'training' or 'validation', got {part!r}")
    dry, sounds = bool(rng.random() < DRY_SHARE), Sounds(rng, part)
    if duration_s is None:
        duration_s = rng.uniform(*((1.0, 6.0) if dry or rng.random() < 0.1 else (4.0, 9.0)))
    length = round(RATE * number("duration_s", duration_s, 1, 60))
    points = random_array(rng, _drawn(rng, MICS)) if positions is None else as_positions(positions)
    count("the number of microphones", len(points), 1, MAX_MICS)
    t60 = 0.15 if dry else rng.uniform(0.15, 0.85) if rng.random() < 0.92 else rng.uniform(0.85, 1.4)
    shoebox = Shoebox(rng, points, t60)
    direct, reflections, arrivals = shoebox.response()
    response = direct + reflections * (10 ** (-rng.uniform(25, 60) / 20) if dry else 1)

    voice_kind = _drawn(rng, VOICES) if rng.random() < VOICE_SHARE else ""
    noise_kind = "none" if dry and rng.random() < 0.5 else _drawn(rng, NOISES)
    speech, (noise, rsnr_db) = _talker(sounds, voice_kind, length), _noise(sounds, shoebox, noise_kind, length)

    colour = random_colour(rng, 3.0)  # of the microphones
    if rng.random() < 0.12:  # a telephone, a codec, or a low sampling rate
        colour = colour * np.clip((rng.choice([3900, rng.uniform(3400, 7500)]) - FREQS) / 200, 1e-3, 1)
    gains = 10 ** rng.normal(0, rng.uniform(0, 0.1), (len(points), 1))
    gains /= gains[0] * np.linalg.norm(response[0])
    room = Room(f"random, {t60:.2f} s", gains * response, RATE, arrivals, t60, t60, points, "random", free_field=False)
    speech, noise = filtered(speech, colour).astype(float), gains * filtered(noise, colour)
    return RandomScene(rsnr_db, 0, BRAUN_STFT, room, speech, noise, gains * direct, noise_kind, voice_kind, dry)


def _talker(sounds: Sounds, voice_kind: str, length: int) -> Real:
    """(sample,) read speech, perhaps with another voice in its place for some seconds, and silence at its ends."""
    rng, speech, time = sounds.rng, sounds.speech(length), np.arange(length)
    if voice_kind:
        span = length if rng.random() < 0.2 else min(round(rng.uniform(1.2, 5) * RATE), length)
        start = rng.integers(length - span + 1)
        level_db = rng.uniform(-16, 0) if voice_kind == "whisper" else rng.uniform(-8, 8)
        speech *= np.clip(np.maximum(start - time, time - start - span) / 400, 0, 1)
        fade = np.clip(np.minimum(time[:span], span - time[:span]) / 400, 0, 1)
        speech[start : start + span] = 10 ** (level_db / 20) * fade * sounds.voice(voice_kind, span)
    if length > 3 * RATE and rng.random() < 0.6:
        first, last = rng.integers(round(0.7 * RATE), size=2)
        speech *= np.clip(np.minimum(time - first, length - last - time) / 800, 0, 1)
    return speech


def _noise(sounds: Sounds, shoebox: Shoebox, kind: str, length: int) -> tuple[Real, float]:
    """(mic, sample) noise of that kind over a steady floor, and the RSNR in dB."""
    rng, mics = sounds.rng, len(shoebox.mics)
    steady = _steady_noise(rng, shoebox, length)
    if kind in ("none", "steady"):
        return steady, 90.0 if kind == "none" else rng.triangular(0, 18, 48)
    if kind == "ambience":
        noise = shoebox.diffuse(sounds.ambience(mics, length))
    elif kind == "point":
        direct, reflections, _ = shoebox.response()
        noise = oaconvolve(sounds.everyday(length + direct.shape[1] - 1)[None], direct + reflections, "valid", axes=1)
    else:
        taps, noise = round(shoebox.t60 * RATE / 1.5), np.zeros((mics, length))
        for _ in range(rng.integers(1, 5)):
            decay = rng.standard_normal((mics, taps)) * 10 ** (-2 * np.arange(taps) / taps)
            noise += oaconvolve(sounds.everyday(length + taps - 1)[None], decay, "valid", axes=1)
        noise = shoebox.diffuse(noise)
    rsnr_db = rng.triangular(-7, 0, 22) if kind == "ambience" else rng.uniform(2, 22)
    return noise / noise.std() + steady / steady.std() * 10 ** ((rsnr_db - rng.uniform(25, 55)) / 20), rsnr_db


def _steady_noise(rng: np.random.Generator, shoebox: Shoebox, length: int) -> Real:
    """(mic, sample) coloured noise, diffuse or independent at each microphone, and now and then a hum."""
    noise = rng.standard_normal((len(shoebox.mics), length))
    if rng.random() < 0.5:
        noise = shoebox.diffuse(noise) + 0.1 * rng.standard_normal(noise.shape)
    slope = rng.choice([0.5, rng.uniform(0, 1.1)])
    noise = filtered(noise, np.maximum(FREQS, 30) ** -slope * random_colour(rng, rng.choice([0, 5])))
    if rng.random() < 0.08:
        hum = np.sin(2 * np.pi * np.outer(np.arange(length) / RATE, rng.uniform(45, 130) * np.arange(1, 7)))
        noise += noise.std() * hum @ rng.uniform(0, 0.7, 6)
    return noise


def _drawn(rng: np.random.Generator, shares: dict[Key, float]) -> Key:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]
