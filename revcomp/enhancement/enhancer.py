"""Blind enhancement of a recording of any length, in overlapping blocks."""

import io
import pickle
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.arrays import Real, as_signal
from ..algorithms.field import as_positions
from .findings import Findings
from .gains import Gains, Route
from .limiter import Limiter
from .live.stream import check_recording
from .methods import Filtered, auto, choose_method
from .offline.chain import find_field, suppress
from .offline.observation import Observation
from .offline.settings import DEFAULTS, Settings
from .offline.spectra import transform_for
from .offset import remove_offset
from .output import FilteredBlock
from .removals import GENTLE_DB, Removals, profile
from .suppression import MAX_SUPPRESSION_DB, check_suppression, limit_suppression, limited_share
from .tracks.channels import NO_SPEECH, Layout, Track, find_tracks
from .tracks.mixer import gates
from .tracks.sources import Sources

MIN_DURATION_S = 0.25
MAX_MICS = 32
RATES_HZ = (8000, 192000)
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
    """Remove reverberation and noise from speech, with no prior knowledge of the room or the array.

    The default method applies weighted prediction error (WPE) [1]_, the MVDR beamformer and the Wiener post-filter of
    [2]_, Eq. (8), and a small neural network that corrects the post-filter. All of their parameters are estimated from
    the recording, in blocks of up to 15 s.

    Parameters
    ----------
    signal : (mic, sample) or (sample,)
        1 to 32 microphones, and at least 0.25 s.
    fs : float
        The sampling rate, from 8000 to 192000 Hz.
    method : str, optional
        ``"auto"``; ``"classic"``, which is ``"auto"`` without the network; ``"stream"``, the method of `Stream`;
        ``"ml_bench"``; or a name in `ESTIMATORS`, for the Wiener filter of [2]_ with that estimator.
    max_suppression_db : float, optional
        The input is mixed back in, attenuated by this much. 0 returns the first usable microphone. Above 40 dB the
        share of the beamformer's output that is kept for speech recognisers falls too; use 60 for listening.
    positions : (mic, 3), optional
        The microphone positions in metres. By default their spacings are estimated.
    keep_channels : bool, optional
        Return every channel, and preserve each talker's level and time differences between the channels.
    settings : Settings, optional
        Switches for the stages.

    Returns
    -------
    speech : (sample,), or (mic, sample) with `keep_channels`
        It has the timing of the first usable microphone and about its level. Separate tracks are cleaned one by one
        and mixed. A limiter keeps it within the range of the input, unless a safety track has restored clipped peaks.

    Warns
    -----
    UserWarning
        For each channel that is left out or inverted, if the channels hold separate tracks, and with the times at
        which seconds of loud sound, such as music, were removed.

    See Also
    --------
    Stream : The causal form, for live sound.

    References
    ----------
    .. [1] T. Yoshioka and T. Nakatani, "Generalization of multi-channel linear prediction methods for blind MIMO
       impulse response shortening", IEEE Trans. Audio, Speech, Lang. Process., 2012.
    .. [2] S. Braun et al., "Evaluation and comparison of late reverberation power spectral density estimators",
       IEEE/ACM Trans. Audio, Speech, Lang. Process., 2018.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> noise = np.random.default_rng(0).standard_normal((2, 32000))
    >>> output = revcomp.enhance(noise, 16000)
    >>> output.shape
    (32000,)
    >>> bool(output.std() < 0.3 * noise.std())
    True
    >>> revcomp.enhance(noise, 16000, keep_channels=True).shape
    (2, 32000)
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
    speech = np.concatenate(list(enhancer.run(lambda start, stop: channels[:, start:stop], io.BytesIO())), axis=-1)
    limiter = Limiter(fs)
    limiter.allow(np.array([[channels.min(), channels.max(), enhancer.restored_peak]]))
    limiter.apply(np.atleast_2d(speech))
    for remark in enhancer.findings.remarks:
        warnings.warn(remark, stacklevel=2)
    return speech


def later_stages(
    signal: Real, dereverberated: Real, rate: int, *, max_suppression_db: float = MAX_SUPPRESSION_DB
) -> Real:
    """(sample,) the output of `auto` for a signal (mic, sample) if another dereverberator takes the place of its WPE.

    This is for fair comparisons. It takes the signal as one block, uses every channel, and leaves the level alone.
    """
    if np.shape(signal) != np.shape(dereverberated):
        raise ValueError(f"the signals must have one shape, got {np.shape(signal)} and {np.shape(dereverberated)}")
    channels = remove_offset(as_signal(signal), rate, DEFAULTS)
    observation = Observation(channels, rate, _limited(DEFAULTS, max_suppression_db))
    spectra = observation.transform(remove_offset(as_signal(dereverberated), rate, DEFAULTS))
    speech = observation.synthesise(suppress(observation, spectra, find_field(observation, spectra)))
    return limit_suppression(speech, channels[0], max_suppression_db)


def _limited(settings: Settings, max_suppression_db: float) -> Settings:
    return replace(settings, beam_share=limited_share(settings.beam_share, max_suppression_db))


def check_size(n_mics: int, length: int, rate: float) -> None:
    """Refuse a recording that the blind chain cannot analyse."""
    if not (isinstance(rate, _NUMBER) and RATES_HZ[0] <= rate <= RATES_HZ[1]):
        raise ValueError(f"the sampling rate must be from {RATES_HZ[0]} to {RATES_HZ[1]} Hz, got {rate!r}")
    if length < int(MIN_DURATION_S * rate):
        raise ValueError(f"too short: {length} samples at {rate:g} Hz are less than {MIN_DURATION_S:g} s")
    if n_mics > MAX_MICS:
        raise ValueError(f"{n_mics} channels are more than the limit of {MAX_MICS}")


def positions_of(n_mics: int, positions: ArrayLike) -> Real:
    """(mic, 3) checked positions of that many microphones."""
    points = as_positions(positions)
    if len(points) != n_mics:
        raise ValueError(f"positions are given for {len(points)} microphones, but there are {n_mics}")
    return points


def check_settings(method: str, max_suppression_db: float) -> None:
    """Refuse settings that are wrong for any recording."""
    choose_method(method, 0, MAX_SUPPRESSION_DB)
    check_suppression(max_suppression_db)


class Enhancer:
    """`enhance` for one recording of `n_mics` by `length` samples that need not fit in memory.

    It first filters every block, then decides the levels from all of them, and only then mixes the output.
    The findings call the channels by their `labels`, which by default count from 0.

    Attributes
    ----------
    restored_peak : the peak of the safety tracks, at the level of the clipped channels that they replace; or else 0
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
        check_size(n_mics, length, rate)
        settings = _limited(settings, max_suppression_db)
        if method == "classic":
            settings = replace(settings, learnt=False)
        self.length, self.rate, self.method, self.settings = length, round(rate), method, settings
        self.findings = Findings(settings, method)
        self.restored_peak = 0.0
        self._overlap = round(self.settings.overlap_s * rate)
        self._method, self._min_mics = choose_method(method, self._overlap, max_suppression_db)
        if n_mics < self._min_mics:
            raise ValueError(f"method {method} needs {self._min_mics} channels, got {n_mics}; auto works with one")
        if method == "stream":
            check_recording(n_mics, rate)
        self._positions = None if positions is None else positions_of(n_mics, positions)
        self._max_suppression_db = max_suppression_db
        self._labels = list(range(n_mics) if labels is None else labels)
        self._keep_channels = keep_channels
        self._index = 0  # of the block
        self._last: tuple[int, Track] | None = None  # what was filtered last
        self._hop = transform_for(self.rate).hop
        self._sources, self._gains = Sources(settings), Gains(self._hop, settings)
        self._removals = Removals()
        self._safety_peaks: list[tuple[Route, float]] = []
        self._with_speech = np.zeros(n_mics, bool)  # in any block, if the channels are kept

    def run(
        self,
        read: Callable[[int, int], Real],
        spool: IO[bytes] | None = None,
        progress: Callable[[int], None] = lambda samples: None,
    ) -> Iterator[Real]:
        """Yield the output (..., sample) piece by piece, once the whole recording has been read.

        `read(start, stop)` gives (mic, sample); both arguments only grow. The filtered blocks wait in the empty file
        `spool`, by default a temporary one, which is closed at the end. `progress` gets each block's new samples.
        """
        overlap = self._overlap
        count = max(-(-(self.length - overlap) // (round(self.settings.block_s * self.rate) - overlap)), 1)
        with spool or tempfile.TemporaryFile() as file:
            for index in range(count):
                start, stop = ((self.length - overlap) * edge // count for edge in (index, index + 1))
                self._index = index
                own = slice(
                    overlap // 2 if index else 0, stop - start + (overlap // 2 if index < count - 1 else overlap)
                )
                pickle.dump(self._filter_block(read(start, stop + overlap), own), file, pickle.HIGHEST_PROTOCOL)
                progress(own.stop - own.start)
            file.seek(0)
            gains = self._gains.decide(self._scale)
            self.restored_peak = max((self._scale(route) * peak for route, peak in self._safety_peaks), default=0.0)
            fade_in = np.sin(np.pi * np.clip(np.linspace(-0.25, 0.75, overlap), 0, 0.5)) ** 2
            fading = None
            for index in range(count):
                block = pickle.load(file)
                piece = self._output(block, gains)
                self._compare(block, gains, piece)
                if fading is not None:
                    piece[..., :overlap] = fading + fade_in * (piece[..., :overlap] - fading)
                if index < count - 1:
                    piece, fading = piece[..., :-overlap], piece[..., -overlap:]
                self.findings.peak = max(self.findings.peak, float(np.abs(piece).max()))
                yield piece
        if self._max_suppression_db > GENTLE_DB:
            self.findings.removed = self._removals.stretches()

    def _filter_block(self, block: Real, own: slice) -> FilteredBlock:
        """Filter each track of (mic, sample), and record its levels in the samples that no other block accounts for."""
        centred, layout = self._survey(block)
        keep, length = self._keep_channels, block.shape[1]
        source = centred if self._max_suppression_db else block
        tracks = layout.tracks + layout.spare if keep else layout.tracks
        remarks, outputs, inputs = layout.remarks(mixed=not keep), {}, {}
        for track, gate in zip(tracks, [1.0] * len(tracks) if keep else gates(tracks, length, self.rate), strict=True):
            observation, filtered = self._filter(centred, track, remarks)
            if keep and len(track.channels) > 1:
                reference, speech = source[track.channels], filtered.every_channel(observation)
                speech[track.inverted] *= -1
            else:
                reference, speech = gate * source[track.channels[:1]], gate * filtered.speech[None]
            route = Route(tuple(track.channels)) if keep else Route(tuple(track.channels), *self._sources.follow(track))
            outputs[route] = output = limit_suppression(speech, reference, self._max_suppression_db)
            usable = ~track.level.drowned[own.start // self._hop :]
            self._gains.add(route, reference[:, own], output[:, own], observation.noise_share, usable)
            if not keep:
                inputs[route] = profile(reference[0, own], self.rate)
                if track.clipped - set(track.channels):
                    self._safety_peaks.append((route, float(np.abs(reference).max())))
            if keep and track.level.speech_rise >= self.settings.speech_rise_db:
                self._with_speech[track.channels] = True
        if not keep:
            return FilteredBlock(block.shape, outputs, remarks, {}, {}, own, inputs)
        unfiltered = {mic: block[mic] for mic, fault in layout.faults.items() if fault == NO_SPEECH}
        linked = {mic: source[mic] for track in tracks if track.hears for mic in track.channels}
        kept = [*unfiltered, *(mic for track in tracks for mic in track.channels)]
        inputs = {Route((mic,), mic): profile(centred[mic, own], self.rate) for mic in kept}
        return FilteredBlock(block.shape, outputs, remarks, unfiltered, linked, own, inputs)

    def _scale(self, route: Route) -> float:
        """A kept channel stays at its own level. In a mix, a talker has one level whichever channel is used."""
        return 1.0 if self._keep_channels else self._sources.scale(route.source, route.sensitivity_db)

    def _output(self, block: FilteredBlock, gains: dict[Route, float]) -> Real:
        """(sample,), or (mic, sample) if the channels are kept.

        A kept channel that never holds speech, such as time code, is left as it is. In the long pauses of any other,
        the filters would reach their floor.
        """
        fates = {mic: "attenuated" if self._with_speech[mic] else "left as it is" for mic in block.unfiltered}
        if block.tracks:
            remarks = [f"channel {self._labels[mic]} {NO_SPEECH} and was {fate}" for mic, fate in fates.items()]
            self.findings.add_block(remarks + block.remarks)
        if not self._keep_channels:
            return block.mix(gains)
        floors = np.where(self._with_speech, self.settings.gain_floor, 1.0)
        pause_gains = limit_suppression(floors, np.ones_like(floors), self._max_suppression_db)
        return block.every_channel(gains, pause_gains, self.rate)

    def _compare(self, block: FilteredBlock, gains: dict[Route, float], piece: Real) -> None:
        """Record how loud each source of the mix, or each kept channel of the `piece`, was before and is now."""
        profiles = []
        for route, before in block.inputs.items():
            output = piece[route.source] if self._keep_channels else gains[route] * block.tracks[route][0]
            profiles.append((route.source, self._scale(route) ** 2 * before, profile(output[block.own], self.rate)))
        self._removals.add((block.own.stop - block.own.start) / self.rate, profiles)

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
        remarks.append(f"auto was used instead of {self.method}, which needs {self._min_mics} usable channels")
        return observation, auto(observation)
