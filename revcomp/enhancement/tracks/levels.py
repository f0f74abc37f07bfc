"""The course of a channel's level, and what it tells: who holds speech, who hears whom, and who is closer."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy.ndimage import find_objects, label, maximum_filter1d, median_filter, minimum_filter1d

from ...algorithms.arrays import Real
from ..offline.noise_floor import PHRASE, base_level
from ..offline.settings import Settings
from ..offline.spectra import Mask, analyse, mean_power, transform_for

RANGE = 1e-10  # of a channel's peak: where digital silence is put
LEAKAGE = 1e-4  # of the loudest band: what a tone leaks into other bands does not count
NEAR_PEAK, FLAT_TOP = 0.9, 0.98  # of a channel's peak: if it clips, most samples above the first exceed the second
SYLLABLE, WORD = 7, 31  # in frames of 16 ms; a click or a knock lasts under half a syllable
EDGE = 3  # frames at either end of a steady stretch, over which the level is still changing


def hop_energy(signal: Real, hop: int) -> Real:
    """(frame,) energy of (channel, sample) in each hop, the last of which may be short."""
    return np.add.reduceat(np.einsum("ms,ms->s", signal, signal), np.arange(0, signal.shape[1], hop))


class Level:
    """The level of one channel (sample,) that is not silent, in the band of speech.

    Attributes
    ----------
    power, bands : (frame, freq) and (band, frame), never zero
    fast, slow : (frame,) dB, in each frame and as the median over a syllable
    floor : dB in its pauses
    peaks : (frame,) the tops of its syllables
    clips : whether its peaks are cut off
    drowned : (frame,) where a fault has replaced its sound, see `discard`
    """

    def __init__(self, samples: Real, rate: int, settings: Settings) -> None:
        self.settings = settings
        config, magnitude = transform_for(rate), np.abs(samples)
        peak = magnitude.max()
        edges = np.searchsorted(config.freqs, self.settings.level_bands_hz)
        frames = np.ones(config.frame_count(len(samples)), bool)
        power = mean_power(analyse((samples[None] / peak).astype(np.float32), config, frames))[edges[0] : edges[-1]]
        power += RANGE * power.max()
        self.power = power.T.copy()
        self.bands = np.array([band.sum(axis=0) for band in np.split(power, edges[1:-1] - edges[0])], float)
        self.drowned: Mask = ~frames
        self._peak_db = 20 * np.log10(peak)
        high = np.flatnonzero(magnitude > NEAR_PEAK * peak)
        self.clips = np.sum(magnitude[high] > FLAT_TOP * peak) > max(len(high) / 2, 10)
        self._near_peak = ~frames
        self._near_peak[high // config.hop] = self._near_peak[high // config.hop + 1] = True
        self._measure()

    def _measure(self) -> None:
        self.fast = 10 * np.log10(self.bands.sum(axis=0)) + self._peak_db
        self.slow = median_filter(self.fast, SYLLABLE)
        self.floor = float(np.quantile(self.slow, 0.05))
        self._lowest = self.fast < np.quantile(self.fast, 0.01) + 6
        rise = self.slow - base_level(self.slow)
        nearby = maximum_filter1d(self.slow, WORD)
        self._loud = self.slow > np.maximum(
            nearby - self.settings.dropout_db, self.floor + self.settings.speech_rise_db
        )
        top = self.slow >= nearby - 1
        self.peaks: Mask = top & (rise >= min(self.settings.speech_rise_db, rise[top].max()))

    @cached_property
    def _timbre(self) -> Real:
        """(band, frame) dB of each band against the mean of all."""
        bands = 10 * np.log10(self.bands + LEAKAGE * self.bands.max(axis=0))
        return np.array([median_filter(band, SYLLABLE) for band in bands - bands.mean(axis=0)])

    @cached_property
    def _steady(self) -> Mask:
        """(frame,) where the timbre does not change for as long as a word lasts: noise, hum or silence."""
        ranges = maximum_filter1d(self._timbre, WORD) - minimum_filter1d(self._timbre, WORD)
        return maximum_filter1d(ranges.mean(axis=0) < self.settings.steady_range_db, WORD)

    def failures(self, other: "Level") -> list[slice]:
        """The stretches of frames in which it is steady, while another channel has syllables or is far quieter."""
        stretches = []
        for (stretch,) in find_objects(label(self._steady)[0]):
            inner = slice(stretch.start + EDGE, stretch.stop - EDGE)
            if min(level.slow[inner][0] - level.slow[inner][-1] for level in (self, other)) > self.settings.failure_db:
                continue  # a reverberant tail keeps its timbre too, but it decays
            changing = ~other._steady[inner]
            mine, theirs = (np.ptp(level._timbre[:, inner], axis=1).mean() for level in (self, other))
            syllables = changing.sum() >= min(len(changing) / 2, PHRASE)
            quieter = (self.slow[inner].min() - self.floor) - (other.slow[inner].min() - other.floor)
            if (syllables and theirs - mine > self.settings.speech_range_db) or quieter > self.settings.failure_db:
                stretches.append(stretch)
        return stretches

    def discard(self, stretches: list[slice]) -> None:
        """Treat those of the steady `stretches` that lie above the noise floor as pauses, and mark them `drowned`."""
        for stretch in stretches:
            if np.median(self.slow[stretch]) > self.slow.min() + self.settings.drowned_db:
                self.drowned[max(stretch.start - EDGE, 0) : stretch.stop + EDGE] = True
        if self.drowned.any():
            quietest = self.slow.argmin()
            self.power[self.drowned], self.bands[:, self.drowned] = self.power[quietest], self.bands[:, [quietest]]
            self._measure()

    @property
    def speech_db(self) -> float:
        """The level of its louder syllables."""
        return float(np.quantile(self.slow[self.peaks], 0.8))

    def gain_over(self, other: "Level") -> float:
        """By how many dB it is louder than another channel where both have undistorted sound; NaN if that is rare."""
        both = np.logical_and.reduce(
            [(level.fast > level.floor + self.settings.speech_rise_db) & ~level._near_peak for level in (self, other)]
        )
        if both.sum() < SYLLABLE:
            return np.nan
        mine, theirs = self.fast[both], other.fast[both]
        weights = 10 ** ((mine - mine.max() + theirs - theirs.max()) / 20)
        return float(np.quantile(mine - theirs, 0.5, weights=weights, method="inverted_cdf"))

    @cached_property
    def speech_rise(self) -> float:
        """The most dB by which a band rises and falls again within a second, as syllables do.

        It is small for noise, hum and time code, and we make it 0 for beeps and bursts, which all have one timbre.
        """
        bands = np.array([median_filter(band, SYLLABLE) for band in self.bands])
        bands += LEAKAGE * bands.max(axis=0)
        base = base_level(bands)
        rise = 10 * np.log10((bands / base).max(axis=0))
        excess = np.sqrt(bands - base)[:, rise > max(self.settings.speech_rise_db, rise.max() / 2)]
        if excess.shape[1] > PHRASE:
            timbre = excess / excess.sum(axis=0)
            if (
                np.median(np.abs(timbre - np.median(timbre, axis=1, keepdims=True)).sum(axis=0))
                < self.settings.same_timbre
            ):
                return 0.0
        return float(rise.max())

    def bleed_into(self, other: "Level", lag: int = 0, share: float = 0.0) -> float:
        """The most, in dB, that its sound can come through on another channel that runs `lag` frames later.

        That is the least ratio of their levels at this channel's peaks, the lowest `share` of them aside. Faint peaks
        get an allowance: they are often a single harmonic, which a room can cancel at one microphone.
        """
        frames = np.flatnonzero(self.peaks)
        frames = frames[(frames + lag >= 0) & (frames + lag < len(self.slow))]
        ratios = maximum_filter1d(other.slow, SYLLABLE)[frames + lag] - self.slow[frames]
        ratios += self.settings.faint_peak_allowance * np.minimum(self.slow.max() - self.slow[frames], 30)
        return float(np.sort(ratios)[int(share * len(ratios))]) if len(frames) else -np.inf

    def is_heard_on(self, other: "Level") -> bool:
        """Whether another channel has all of its speech, and not merely as bleed.

        The other may have a lower gain. Then the ratio of their levels is the same for all syllables, and these are
        among the loudest on the other channel too.
        """
        limit, theirs = self.settings.fainter_db, other.slow[self.peaks]
        gain, highest = np.quantile(theirs - self.slow[self.peaks], [0.5, 0.9])
        if gain > 0 or highest > gain + limit or np.quantile(theirs, 0.9) < other.slow.max() - limit:
            gain = 0
        return bool(self.bleed_into(other) - gain >= -limit)

    def misses(self, other: "Level") -> float:
        """The share of the other channel's loud frames in which this one has sunk to its very lowest."""
        sound, ratio = other._loud, self.fast - other.fast
        sunk = self._lowest & (ratio < ratio[self.peaks].mean() - self.settings.dropout_db)
        return float((sunk & sound).sum() / max(sound.sum(), 1))

    def against(self, other: "Level") -> tuple[float, float]:
        """By how many dB it is drier than another channel with the same speech, and by how many less noisy.

        Reverberation fills the valleys between the harmonics and after the syllables. Their depth is compared around
        this channel's peaks, and only well above both noise floors. What does not hold most of the time counts as 0,
        since each channel may be the better one for another talker.
        """
        contrast = 10 * np.log10(self.bands / other.bands).mean(axis=0)
        knocks = np.abs(contrast - median_filter(contrast, SYLLABLE)) > 3
        frames = maximum_filter1d(self.peaks, WORD, origin=WORD // 4) & ~knocks
        if not frames.any():
            return 0.0, 0.0
        mine, theirs = self.power[frames], other.power[frames]
        scale = mine.mean(axis=0) / theirs.mean(axis=0)
        theirs, their_noise = scale * theirs, scale * other._noise
        floor = 10 * np.maximum(self._noise, their_noise)
        clear = np.maximum(mine, theirs) > 3 * floor
        deeper = 10 * np.log10(np.maximum(theirs, floor) / np.maximum(mine, floor))
        course = np.sum(deeper * clear, axis=1) / np.maximum(clear.sum(axis=1), 10)  # a few bins prove little
        low, high = np.quantile(median_filter(course, PHRASE), [0.2, 0.8])
        return float(np.clip(0, low, high)), float(10 * np.median(np.log10(their_noise / self._noise)))

    @cached_property
    def _noise(self) -> Real:
        """(freq,) a low quantile of the power."""
        rank = len(self.power) // 10
        return np.partition(self.power, rank, axis=0)[rank]


def least_speech_rise(rises: Iterable[float], settings: Settings) -> float | None:
    """The `Level.speech_rise` that a channel with speech has beside channels with these; None if none has speech."""
    highest = max(rises, default=0)
    return min(settings.speech_rise_db, highest - 3) if highest >= settings.speech_rise_db else None
