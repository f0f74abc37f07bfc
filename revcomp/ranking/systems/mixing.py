"""One scene of a test set: a talker in a room, the noise around them, and the reference."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, fftconvolve, lfilter, sosfilt

from ...algorithms.arrays import Complex, Real
from ...algorithms.field import diffuse_coherence, psd_matrix
from ...algorithms.transform import Stft, istft, stft
from ...lab.noise import impose_coherence, pink_noise
from ...lab.responses import Room
from .conditions import RATE

TAIL_S = 0.25  # after the talker's last sample
DIFFUSE_SOURCES = 4
MIXING_TIME_S = 0.03  # from then on, reverberation is taken to come from all around
POOLED_BINS = 9
PEAK = 0.5  # leaves a system 6 dB before a 16-bit file clips

_STFT = Stft.from_seconds(RATE)


def scene_length(speech: Real) -> int:
    return len(speech) + round(TAIL_S * RATE)


def mix(room: Room, speech: Real, noise: Real, snr_db: float) -> tuple[Real, Real]:
    """The microphone signals (mic, sample) and the reference (sample,). The SNR is that at microphone 0.

    The reference is the dry speech, as late and as loud as the direct sound at microphone 0. The direct sound itself
    does not suit the spectral metrics: a window that excludes the reflections also removes the loudspeaker's bass.
    """
    dry = np.pad(speech, (0, scene_length(speech) - len(speech)))
    reverberant = fftconvolve(dry[None], room.response, axes=1)[:, : len(dry)]
    signal = reverberant + noise * reverberant[0].std() / noise[0].std() * 10 ** (-snr_db / 20)
    reference = np.pad(dry, (round(room.arrivals[0]), 0))[: len(dry)]
    reference *= fftconvolve(dry, room.direct[0])[: len(dry)].std() / reference.std()
    gain = PEAK / max(np.abs(signal).max(), np.abs(reference).max())
    return gain * signal, gain * reference


def direct_sound(room: Room, speech: Real, reference: Real) -> Real:
    """(sample,) the direct sound in microphone 0 of the scene for which `mix` returned this reference.

    Waveform metrics need it: the dry speech has neither the polarity nor the phase of a measured direct sound.
    """
    direct = fftconvolve(np.pad(speech, (0, len(reference) - len(speech))), room.direct[0])[: len(reference)]
    return direct * reference.std() / direct.std()


def steady_noise(room: Room, length: int, rng: np.random.Generator) -> Real:
    """(mic, sample) pink noise, independent at each microphone, as in Braun et al."""
    return pink_noise((len(room.response), length), RATE, rng)


def diffuse_noise(room: Room, sounds: Sequence[Real], length: int, rng: np.random.Generator) -> Real:
    """(mic, sample) several sounds (channel, sample) from all around.

    Their reverberated spectrogram shapes a noise of its own for each microphone, and these get the field's coherence.
    Convolving them with a random decay for each microphone would leave a noise of low rank, which is easy to cancel.
    A sound that was recorded with the array itself is taken as it is.
    """
    mics, taps = len(room.response), round(room.measured_t60 * RATE)
    chosen = [sounds[index] for index in rng.permutation(len(sounds))[:DIFFUSE_SOURCES]]
    if len(chosen[0]) == mics > 1:
        return _excerpt(chosen[0], length, rng)
    together = np.sum([_excerpt(sound[:1], length + taps - 1, rng)[0] for sound in chosen], axis=0)
    decay = rng.standard_normal(taps) * 10 ** (-3 * np.arange(taps) / taps)
    noise = _shaped_like(fftconvolve(together, decay, "valid"), mics, rng)
    return _diffuse_gains(room) * impose_coherence(noise, _coherence(room))


def ambient_noise(room: Room, recordings: Sequence[Real], length: int, rng: np.random.Generator) -> Real:
    """(mic, sample) a diffuse field in which microphone 0 receives an excerpt of one of the recordings, unchanged.

    With γ the first column of the coherence matrix Γ, the microphones receive γ times the excerpt, plus a noise with
    the excerpt's spectrogram and the PSD matrix Γ − γγᴴ, which is zero at microphone 0. So all of them receive each
    event at the same time. A recording (channel, sample) that was made with the array itself is taken as it is.
    """
    mics = len(room.response)
    excerpt = _unbroken_excerpt(recordings[int(rng.integers(len(recordings)))], length, rng)
    if len(excerpt) == mics:
        return excerpt
    coherence = _coherence(room)
    first = coherence[:, :, :1]
    shared = istft(first.transpose(1, 0, 2) * stft(excerpt[:1], _STFT), _STFT, length=length)
    rest = _shaped_like(excerpt[0], mics, rng)
    rest = impose_coherence(rest * excerpt[0].std() / rest.std(), coherence - first * first.conj().swapaxes(1, 2))
    return _diffuse_gains(room) * (shared + rest)


def _shaped_like(sound: Real, mics: int, rng: np.random.Generator) -> Real:
    """(mic, sample) independent noises, each with the spectrogram of a sound (sample,)."""
    white = stft(rng.standard_normal((mics, len(sound))), _STFT)
    return istft(np.abs(stft(sound, _STFT)) * white, _STFT, length=len(sound))


def _diffuse_gains(room: Room) -> Real:
    """(mic, 1) the level at which each microphone receives a diffuse field."""
    return room.late(MIXING_TIME_S).std(axis=1, keepdims=True)


def _coherence(room: Room) -> Complex | Real:
    """(freq, mic, mic) of a diffuse field: Eq. (4) of Braun et al. or, without a geometry, that of the room's tail.

    A tail's first few frames would give a matrix of low rank, and a noise that a beamformer can cancel. So every
    frame counts alike, and neighbouring bins are pooled.
    """
    if room.positions is not None:
        return diffuse_coherence(room.positions, _STFT.freqs)
    start = round(room.arrivals.max() + MIXING_TIME_S * RATE)
    tail = stft(room.response[:, start : start + round(room.measured_t60 / 2 * RATE)], _STFT)
    tail /= np.linalg.norm(tail, axis=0) + np.finfo(float).tiny
    matrix = uniform_filter1d(psd_matrix(tail), POOLED_BINS, axis=0, mode="nearest")
    level = np.sqrt(np.einsum("kmm->km", matrix).real)
    return matrix / level[:, :, None] / level[:, None]


def point_noise(source: Room, sounds: Sequence[Real], length: int, rng: np.random.Generator) -> Real:
    """(mic, sample) one of the sounds, played from the position of `source`."""
    sound = _excerpt(sounds[int(rng.integers(len(sounds)))][:1], length + source.response.shape[1] - 1, rng)
    return fftconvolve(sound, source.response, "valid", axes=1)


def elsewhere(room: Room, responses: Sequence[Room]) -> Room | None:
    """The response whose direction differs most from the talker's, from the same room if that has another."""
    others = [other for other in responses if other is not room and len(other.response) == len(room.response)]
    others = [other for other in others if other.group == room.group] or others
    return max(others, key=lambda other: np.std(other.arrivals - room.arrivals), default=None)


def clatter(rng: np.random.Generator, seconds: int = 5) -> Real:
    """(1, sample) ringing knocks over a murmur: what stands in for everyday sounds without a download."""
    sound = 0.02 * pink_noise((1, seconds * RATE), RATE, rng)
    for start in rng.integers(sound.shape[1] - RATE // 4, size=6 * seconds):
        burst = rng.standard_normal(RATE // 4) * np.exp(-np.arange(RATE // 4) / (rng.uniform(0.005, 0.04) * RATE))
        knock = lfilter([1], [1, -1.9 * np.cos(2 * np.pi * rng.uniform(300, 4000) / RATE), 0.95**2], burst)
        sound[0, start : start + len(knock)] += rng.uniform(0.2, 1) * knock / np.abs(knock).max()
    return sound


def rumble(rng: np.random.Generator, seconds: int = 5) -> Real:
    """(1, sample) an engine's hum in noise that swells and fades: what stands in for ambience without a download."""
    time = np.arange(seconds * RATE) / RATE
    noise = sosfilt(butter(1, (100, 2000), "bandpass", fs=RATE, output="sos"), pink_noise((1, len(time)), RATE, rng))
    hum = sum(np.sin(2 * np.pi * (55 * harmonic * time + rng.random())) / harmonic for harmonic in range(1, 7))
    return noise / noise.std() * (1 + 0.4 * np.sin(2 * np.pi * 2 * time / seconds)) + 0.5 * hum


def _excerpt(sound: Real, length: int, rng: np.random.Generator) -> Real:
    """`length` samples of a looped sound (channel, sample) at unit power, from a random moment at which it is heard."""
    return _looped(sound, rng.choice(_heard(sound)) - length // 2, length)


def _unbroken_excerpt(sound: Real, length: int, rng: np.random.Generator) -> Real:
    """As `_excerpt`, but without the sound's quiet start and end, and looped only if it is too short."""
    heard = _heard(sound)
    sound = sound[:, heard[0] : heard[-1] + 1]
    start = np.clip(rng.choice(heard) - heard[0] - length // 2, 0, max(sound.shape[1] - length, 0))
    return _looped(sound, start, length)


def _heard(sound: Real) -> NDArray[np.intp]:
    return np.flatnonzero(np.abs(sound[0]) >= sound[0].std())


def _looped(sound: Real, start: int, length: int) -> Real:
    excerpt = sound.take(start + np.arange(length), axis=1, mode="wrap")
    return excerpt / np.sqrt(np.mean(excerpt[0] ** 2))
