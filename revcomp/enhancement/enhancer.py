"""Blind enhancement of a recording of any length, in overlapping blocks."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.arrays import Real, as_signal
from ..algorithms.field import as_positions
from .findings import Findings, speech_gain
from .live.stream import check_recording
from .methods import Filtered, auto, choose_method
from .offline.chain import find_field, suppress
from .offline.observation import Observation
from .offline.settings import DEFAULTS, Settings
from .offset import remove_offset
from .tracks.channels import NO_SPEECH, Layout, Track, find_tracks
from .tracks.mixer import gates, keep_places

MIN_DURATION_S = 0.25
MAX_MICS = 32
RATES_HZ = (8000, 192000)
MAX_SUPPRESSION_DB = 40.0
_NUMBER = (int, float, np.integer, np.floating)


def enhance(
    signal: ArrayLike,
    fs: float,
    method: str = "auto",
    *,
    max_suppression_db: float = MAX_SUPPRESSION_DB,
    positions: ArrayLike | None = None,
    keep_channels: bool = False,
    settings: Settings = DEFAULTS,
) -> Real:
    """Remove reverberation and noise from speech, knowing nothing but the recording.

    Parameters
    ----------
    signal : (mic, sample) or (sample,), 1 to 32 microphones and at least 0.25 s
    fs : sampling rate, 8000 to 192000 Hz
    method : "auto"; "classic", which is "auto" without its learnt stage; "stream", as `Stream` does it; "ml_bench";
        or a name in `ESTIMATORS`, for the Wiener filter of Braun et al. with that estimator
    max_suppression_db : the input is mixed back in this far down; 0 returns the first microphone as it is
    positions : (mic, 3) in metres, if known
    keep_channels : return (mic, sample), with each talker's levels and delays between the channels as they were
    settings : the switches and constants of the chain

    Returns
    -------
    speech : (sample,), with the timing of the first usable microphone and about its level. A channel that is silent
        or a copy is left out, and separate tracks are cleaned apart and mixed; a warning says so.
    """
    channels = as_signal(signal)
    n_mics, length = channels.shape
    enhancer = Enhancer(
        n_mics,
        length,
        fs,
        method,
        max_suppression_db=max_suppression_db,
        positions=positions,
        keep_channels=keep_channels,
        settings=settings,
    )
    speech = np.concatenate(list(enhancer.run(lambda start, stop: channels[:, start:stop])), axis=-1)
    for remark in enhancer.findings.remarks:
        warnings.warn(remark, stacklevel=2)
    return speech * enhancer.findings.gain


def later_stages(
    signal: Real, dereverberated: Real, rate: int, *, max_suppression_db: float = MAX_SUPPRESSION_DB
) -> Real:
    """(sample,) what `auto` makes of a signal (mic, sample) if another dereverberator takes the place of its WPE.

    This is for fair comparisons. It takes the signal as one block, uses every channel, and leaves the level alone.
    """
    if np.shape(signal) != np.shape(dereverberated):
        raise ValueError(f"the signals must have one shape, got {np.shape(signal)} and {np.shape(dereverberated)}")
    channels = remove_offset(as_signal(signal), rate, DEFAULTS)
    observation = Observation(channels, rate, DEFAULTS)
    spectra = observation.transform(remove_offset(as_signal(dereverberated), rate, DEFAULTS))
    speech = observation.synthesise(suppress(observation, spectra, find_field(observation, spectra)))
    return _limited(speech, channels[0], max_suppression_db)


def _limited(speech: Real, reference: Real, max_suppression_db: float) -> Real:
    kept = 10 ** (-max_suppression_db / 20)
    return (1 - kept) * speech + kept * reference


def check_settings(method: str, max_suppression_db: float) -> None:
    """Refuse settings that are wrong for any recording."""
    choose_method(method, 0)
    if not (isinstance(max_suppression_db, _NUMBER) and max_suppression_db >= 0):
        raise ValueError(f"the suppression limit must be 0 dB or more, got {max_suppression_db!r}")


class Enhancer:
    """`enhance` for one recording of `n_mics` by `length` samples that need not fit in memory.

    Join the pieces that `run` yields, and multiply them by `findings.gain`, which is known only at the end.
    The findings call the channels by their `labels`, which by default count from 0.
    """

    def __init__(
        self,
        n_mics: int,
        length: int,
        rate: float,
        method: str = "auto",
        *,
        max_suppression_db: float = MAX_SUPPRESSION_DB,
        positions: ArrayLike | None = None,
        keep_channels: bool = False,
        labels: Sequence[int] | None = None,
        settings: Settings = DEFAULTS,
    ) -> None:
        check_settings(method, max_suppression_db)
        if not (isinstance(rate, _NUMBER) and RATES_HZ[0] <= rate <= RATES_HZ[1]):
            raise ValueError(f"the sampling rate must be from {RATES_HZ[0]} to {RATES_HZ[1]} Hz, got {rate!r}")
        if length < int(MIN_DURATION_S * rate):
            raise ValueError(f"too short: {length} samples at {rate:g} Hz are less than {MIN_DURATION_S:g} s")
        if n_mics > MAX_MICS:
            raise ValueError(f"{n_mics} channels are more than the limit of {MAX_MICS}")
        if method == "classic":
            settings = replace(settings, learnt=False)
        self.length, self.rate, self.method, self.settings = length, round(rate), method, settings
        self.findings = Findings(settings)
        self._overlap = round(self.settings.overlap_s * rate)
        self._method, self._min_mics = choose_method(method, self._overlap)
        if n_mics < self._min_mics:
            raise ValueError(f"method {method} needs {self._min_mics} channels, got {n_mics}; auto works with one")
        if method == "stream":
            check_recording(n_mics, rate)
        self._positions = None if positions is None else as_positions(positions)
        if self._positions is not None and len(self._positions) != n_mics:
            raise ValueError(f"positions are given for {len(self._positions)} microphones, but there are {n_mics}")
        self._max_suppression_db = max_suppression_db
        self._labels = list(range(n_mics) if labels is None else labels)
        self._process = self._kept if keep_channels else self._mixed
        self._index = 0  # of the block
        self._last: tuple[int, Track] | None = None  # what was filtered last
        self._balancing = False  # from the first block with separate tracks on

    def run(self, read: Callable[[int, int], Real]) -> Iterator[Real]:
        """Yield the output (..., sample) piece by piece. `read(start, stop)` gives (mic, sample); both only grow."""
        overlap = self._overlap
        count = max(-(-(self.length - overlap) // (round(self.settings.block_s * self.rate) - overlap)), 1)
        fade_in = np.sin(np.pi * np.clip(np.linspace(-0.25, 0.75, overlap), 0, 0.5)) ** 2
        fading = None
        for index in range(count):
            start, stop = ((self.length - overlap) * edge // count for edge in (index, index + 1))
            self._index = index
            pair = self._process(read(start, stop + overlap))
            if fading is not None:
                pair[..., :overlap] = fading + fade_in * (pair[..., :overlap] - fading)
            if index < count - 1:
                pair, fading = pair[..., :-overlap], pair[..., -overlap:]
            self.findings.add_samples(*pair)
            yield pair[1]

    def _mixed(self, block: Real) -> Real:
        """(2, sample): the reference of a block (mic, sample), and its enhanced form.

        With several tracks, the reference is the mix of each one's first channel.
        """
        centred, layout = self._survey(block)
        self._balancing |= len(layout.tracks) > 1
        pair, remarks = np.zeros((2, block.shape[1])), layout.remarks(mixed=True)
        for track, gate in zip(layout.tracks, gates(layout.tracks, block.shape[1], self.rate), strict=True):
            observation, filtered = self._filter(centred, track, remarks)
            reference = (centred if self._max_suppression_db else block)[track.channels[0]]
            pair += self._levelled(gate * reference, gate * filtered.speech, observation)
        self.findings.add_block(remarks)
        return pair

    def _kept(self, block: Real) -> Real:
        """(2, mic, sample): a block and its enhanced form. A channel without speech is left alone."""
        centred, layout = self._survey(block)
        tracks, remarks = layout.tracks + layout.spare, layout.remarks(mixed=False)
        self._balancing |= len(tracks) > 1
        if NO_SPEECH in layout.faults.values():
            self._balancing = True
            self.findings.hold_gain()
        pair = np.stack([block, block / self.findings.gain])
        for track in tracks:
            observation, filtered = self._filter(centred, track, remarks)
            speech = filtered.every_channel(observation) if len(track.channels) > 1 else filtered.speech[None]
            speech[track.inverted] *= -1
            reference = (centred if self._max_suppression_db else block)[track.channels]
            pair[:, track.channels] = self._levelled(reference, speech, observation)
        if linked := [mic for track in tracks if track.hears for mic in track.channels]:
            pair[1, linked] = keep_places(pair[0, linked], pair[1, linked], self.rate)
        self.findings.add_block(remarks)
        return pair

    def _survey(self, block: Real) -> tuple[Real, Layout]:
        centred = remove_offset(block, self.rate, self.settings) if self.settings.remove_offset else block
        return centred, find_tracks(centred, self.rate, self._labels, self.settings)

    def _filter(self, block: Real, track: Track, remarks: list[str]) -> tuple[Observation, Filtered]:
        signal = block[track.channels]
        signal[track.inverted] *= -1
        positions = None if self._positions is None else self._positions[track.channels]
        observation = Observation(signal, self.rate, self.settings, positions)
        self.findings.add_track(observation, [self._labels[mic] for mic in track.channels])
        last, self._last = self._last, (self._index, track)
        if len(signal) >= self._min_mics:
            return observation, self._method(observation, last == (self._index - 1, track))
        remarks.append(f"auto took the place of {self.method}, which needs {self._min_mics} usable channels")
        return observation, auto(observation)

    def _levelled(self, reference: Real, speech: Real, observation: Observation) -> Real:
        """A track's reference and output, stacked. A reverberant track loses more level than a dry one beside it."""
        speech = _limited(speech, reference, self._max_suppression_db)
        if self._balancing:
            gain = speech_gain(reference, speech, observation.noise_share, self.settings.max_gain)
            speech *= gain / self.findings.gain
        return np.stack([reference, speech])
