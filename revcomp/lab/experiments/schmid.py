"""The experiment of Schmid, Malik and Enzner (2012), Sec. 4: room, line array, scene and informed filters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq
from scipy.signal import oaconvolve

from ...algorithms.arrays import Real
from ...algorithms.field import SPEED_OF_SOUND
from ...algorithms.ml_bench import Choices
from ..corpus import Utterance
from ..rooms import image_method

RATE = 16000
SNR_DB = 30.0
SIMULATOR_DELAY = 40  # samples by which every response of pyroomacoustics is late
DIRECT_MS = 1.0  # the direct sound is what lies this close to its arrival
EARLY_MS = 32.0  # early reflections end here, as do the paper's 512 taps

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Layout:
    """A shoebox room with a source and microphones, in metres. The defaults are the paper's.

    The paper's reference is its last microphone, the nearest to the source. We list that one first.
    """

    size: Point = (7.0, 5.0, 4.0)
    source: Point = (5.0, 1.5, 1.5)
    mics: tuple[Point, ...] = tuple(((29 - index) / 10, 4.0, 1.5) for index in range(10))

    @property
    def delays(self) -> Real:
        """(mic,) arrival times of the direct sound in the simulated responses, in samples."""
        distances = np.linalg.norm(np.subtract(self.mics, self.source), axis=1)
        return distances / SPEED_OF_SOUND * RATE + SIMULATOR_DELAY

    def with_source_at(self, azimuth_deg: float) -> "Layout":
        """The source at this azimuth from the array's centre, as far from it as before and at its height."""
        centre, angle = np.mean(self.mics, axis=0), np.radians(azimuth_deg)
        offset = np.linalg.norm(self.source - centre) * np.array([np.cos(angle), np.sin(angle), 0])
        return replace(self, source=tuple(centre + offset))


PAPER = Layout()


@dataclass(frozen=True, eq=False)
class Signals:
    """Microphone signals and what they are compared with, all aligned with the direct sound at microphone 0."""

    signal: Real  # (mic, sample), Eq. (1)
    clean: Real  # (sample,), the dry speech
    beamformed: Real  # (sample,), the output of the ideal delay-and-sum beamformer


@lru_cache(maxsize=32)
def room_responses(t60: float, layout: Layout = PAPER) -> Real:
    """(mic, sample) image-method responses, `t60` seconds long as in the paper. Kept in memory, so read-only."""
    responses = image_method(layout.size, t60, layout.source, layout.mics, RATE)
    responses.flags.writeable = False
    return responses


def delay_and_sum(signal: Real, delays: Real) -> Real:
    """The mean of the channels of (mic, sample), each shifted by its exact (mic,) delay onto microphone 0."""
    advance = delays - delays[0]
    size = next_fast_len(signal.shape[1] + int(np.abs(advance).max()) + 256, real=True)
    phase = 2j * np.pi * rfftfreq(size)
    total = sum(rfft(channel, size) * np.exp(phase * shift) for channel, shift in zip(signal, advance, strict=True))
    return irfft(total, size)[: signal.shape[1]] / len(signal)


def true_matched_filter(signal: Real, responses: Real, delays: Real, taps: int = 512) -> Real:
    """ML-BENCH's equaliser, Eq. (33), given the first `taps` of the true (mic, sample) responses.

    As in ML-BENCH, the taps begin a little before the direct sound at microphone 0, and the denominator of (34) is
    normalised to one. The (sample,) output is aligned with that direct sound.
    """
    before = round(Choices().lead_s * RATE)
    early = np.pad(responses, ((0, 0), (before, 0)))[:, round(delays[0]) :][:, :taps]
    size = next_fast_len(signal.shape[1] + 2 * taps, real=True)
    channels = rfft(early, size)
    speech = (channels.conj() * rfft(signal, size)).sum(axis=0) / np.linalg.norm(channels, axis=0)
    return np.roll(irfft(speech, size), before)[: signal.shape[1]]


def in_turn(talkers: Sequence[Utterance]) -> Real:
    """(sample,) the utterances one after the other, at equal power."""
    return np.concatenate([one.signal / one.signal.std() for one in talkers])


def make_scene(
    speech: Real, responses: Real, delays: Real, *, rng: np.random.Generator, snr_db: float = SNR_DB
) -> Signals:
    """Convolve (sample,) speech with (mic, sample) responses, and add white noise `snr_db` below the result."""
    signal = oaconvolve(speech[None], responses, axes=1)[:, : len(speech)]
    signal += np.sqrt(np.mean(signal**2) * 10 ** (-snr_db / 10)) * rng.standard_normal(signal.shape)
    clean = np.pad(speech, (round(delays[0]), 0))[: len(speech)]
    return Signals(signal, clean, delay_and_sum(signal, delays))


def paper_scene(
    speech: Real, t60: float, *, n_mics: int = 10, rng: np.random.Generator, snr_db: float = SNR_DB
) -> Signals:
    """The paper's scene for speech at 16 kHz, heard by the `n_mics` microphones nearest to the source."""
    if not 1 <= n_mics <= len(PAPER.mics):
        raise ValueError(f"n_mics must be from 1 to {len(PAPER.mics)}, the size of the paper's array, got {n_mics}")
    return make_scene(speech, room_responses(t60)[:n_mics], PAPER.delays[:n_mics], rng=rng, snr_db=snr_db)


def moving_scene(
    speech: Real, path: Sequence[tuple[Real, Real]], *, rng: np.random.Generator, snr_db: float = SNR_DB
) -> Signals:
    """A talker who says an equal share of `speech` at each position of `path`, a list of (responses, delays).

    The sound from each position rings on after the talker has left. The beamformer always knows the present position.
    """
    position = np.arange(len(speech)) * len(path) // len(speech)
    parts = [make_scene(speech * (position == i), *step, rng=rng, snr_db=snr_db) for i, step in enumerate(path)]
    signal = np.sum([part.signal for part in parts], axis=0)
    beamformed = np.zeros(len(speech))
    for i, (_, delays) in enumerate(path):
        beamformed[position == i] = delay_and_sum(signal, delays)[position == i]
    return Signals(signal, np.sum([part.clean for part in parts], axis=0), beamformed)


def _lag_ms(responses: Real, delays: Real) -> Real:
    """(mic, sample) time since the direct sound, which arrives after (mic,) `delays` samples."""
    return (np.arange(responses.shape[1]) - delays[:, None]) * 1000 / RATE


def early_energy_db(responses: Real, delays: Real) -> float:
    """What a matched filter can collect: the first 32 ms of (mic, sample) responses over their direct sound, in dB."""
    lag_ms, energy = _lag_ms(responses, delays), responses**2
    early = energy[(lag_ms >= -DIRECT_MS) & (lag_ms < EARLY_MS)].sum()
    return float(10 * np.log10(early / energy[abs(lag_ms) <= DIRECT_MS].sum()))


def scale_reflections(responses: Real, delays: Real, *, early_db: float = 0, late_db: float = 0) -> Real:
    """(mic, sample) responses with one gain on the reflections of the first 32 ms, and another on all later ones."""
    lag_ms = _lag_ms(responses, delays)
    gain_db = np.select([lag_ms <= DIRECT_MS, lag_ms < EARLY_MS], [0, early_db], late_db)
    return responses * 10 ** (gain_db / 20)


def compare_channels(estimated: Real, true: Real) -> tuple[float, float]:
    """How well (mic, tap) responses match the true ones, apart from a common filter, and what that filter does.

    Returns
    -------
    fit : mean over frequency of the cosine between the two vectors of channels; blind to any common filter
    focus : share of the common filter's energy within 1 ms of time zero; 1 if it neither delays nor smears
    """
    ours, theirs = (rfft(responses, 2 * true.shape[1]) for responses in (estimated, true))
    common = (ours.conj() * theirs).sum(axis=0) / (np.linalg.norm(ours, axis=0) * np.linalg.norm(theirs, axis=0))
    energy, reach = irfft(common) ** 2, RATE // 1000
    return float(np.abs(common).mean()), float(energy[np.arange(-reach, reach + 1)].sum() / energy.sum())
