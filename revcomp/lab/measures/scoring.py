"""Scoring recordings as they come: at any rate, with several channels, of unequal length, or late."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real as Number

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms.arrays import Real, as_signal
from ...algorithms.constants import FAINT
from ..audio import resample
from ..audio.reading import AudioFile
from ..files import PathLike
from . import QUALITY, pesq_band, quality_with_reasons
from .alignment import EXCERPT_S, TOLERANCE, find_delay, residual_delay
from .perceptual import PESQ_PIECE_S, STOI_PIECE_S
from .signals import MAX_RATE, MIN_RATE
from .suite import NON_INTRUSIVE, check_names

SCORING_RATE = 16000
MAX_DURATION_S = 2 * 3600

_BLOCK = 2**16


class Scores(dict[str, float | None]):
    """Each measure's value, or None. `reasons` explains every None, and `notes` says what was done to the signals.

    `pesq_band` is "narrow" or "wide".
    """

    def __init__(self, rate: int) -> None:
        super().__init__()
        self.pesq_band = pesq_band(rate)
        self.reasons: dict[str, str] = {}
        self.notes: list[str] = []


@dataclass(frozen=True)
class _Recording:
    """An array or a file, whose channels are fetched one at a time."""

    name: str
    rate: int
    channels: int
    samples: int
    read: Callable[[int], Real]
    powers: Callable[[], Real]  # (channel,), less any offset
    gap_samples: int = 0  # missing or damaged, and replaced by silence

    def __post_init__(self) -> None:
        if not isinstance(self.rate, Number):
            raise ValueError(f"{self.name}: the rate must be a number of hertz, got {type(self.rate).__name__}")
        if not MIN_RATE <= self.rate <= MAX_RATE:
            raise ValueError(f"{self.name}: the rate must be from {MIN_RATE} to {MAX_RATE} Hz, got {self.rate}")
        if self.samples > MAX_DURATION_S * self.rate:
            hours = self.samples / self.rate / 3600
            raise ValueError(f"{self.name}: lasts {hours:.2f} hours, and the limit is {MAX_DURATION_S // 3600}")


def score(
    degraded: ArrayLike,
    rate: int,
    *,
    reference: ArrayLike | None = None,
    reference_rate: int | None = None,
    channel: int | None = None,
    align: bool = True,
    names: Iterable[str] = QUALITY,
) -> Scores:
    """Measure the quality of speech, after resampling it to 16 kHz and aligning it with its reference.

    Parameters
    ----------
    degraded : array_like, shape (sample,) or (channel, sample)
        The reverberant or processed speech, at most two hours long.
    rate : int
        Its sampling rate in hertz, from 4000 to 384000.
    reference : array_like, shape (sample,) or (channel, sample), optional
        The clean speech. Without it, only `srmr` and `srmr_norm` have values.
    reference_rate : int, optional
        The sampling rate of the reference, if it differs from `rate`.
    channel : int, optional
        The channel to score, counted from 0. The default is the first that is not silent. A reference with one
        channel is used for every channel.
    align : bool, optional
        Find the delay of the direct sound and remove it. The default is True.
    names : iterable of str, optional
        The metrics to compute. The default is all of `cd`, `cd_lpc`, `llr`, `fwsegsnr` [1]_, `pesq` [2]_,
        `stoi` [3]_, `srmr` [4]_, `srmr_norm`, `estoi` [5]_ and `si_sdr` [6]_. Lower is better for the first three,
        and higher for the others.

    Returns
    -------
    scores : dict
        The value of each metric, or None where it is undefined. The attribute `reasons` explains each None, `notes`
        lists what was done to the signals, and `pesq_band` is "wide" or "narrow".

    Raises
    ------
    ValueError
        If a signal, a rate, the channel or a name is not valid.

    Notes
    -----
    If the reference has a rate below 16 kHz, both signals are scored at that rate. Such values cannot be compared
    with those of wide-band speech. PESQ needs the optional extra `pesq`. SI-SDR compares waveforms, so for a
    recording in a room its reference must be the direct sound at the microphone, not the dry speech.

    References
    ----------
    .. [1] K. Kinoshita et al., "A summary of the REVERB challenge", EURASIP J. Adv. Signal Process., 2016.
    .. [2] ITU-T Recommendations P.862.1 (narrow band) and P.862.2 (wide band).
    .. [3] C. H. Taal, R. C. Hendriks, R. Heusdens and J. Jensen, "An algorithm for intelligibility prediction of
       time-frequency weighted noisy speech", IEEE Trans. Audio, Speech, Lang. Process., 2011.
    .. [4] T. H. Falk, C. Zheng and W.-Y. Chan, "A non-intrusive quality and intelligibility measure of reverberant
       and dereverberated speech", IEEE Trans. Audio, Speech, Lang. Process., 2010.
    .. [5] J. Jensen and C. H. Taal, "An algorithm for predicting the intelligibility of speech masked by modulated
       noise maskers", IEEE/ACM Trans. Audio, Speech, Lang. Process., 2016.
    .. [6] J. Le Roux, S. Wisdom, H. Erdogan and J. R. Hershey, "SDR - half-baked or well done?", ICASSP, 2019.

    Examples
    --------
    A delay is removed before scoring, so a delayed copy gets the best value and added noise lowers it.

    >>> import numpy as np
    >>> import revcomp
    >>> from revcomp.lab.corpus import embedded_speech
    >>> clean = embedded_speech()[0].signal[:48000]
    >>> delayed = np.pad(clean, (160, 0))
    >>> round(revcomp.score(delayed, 16000, reference=clean, names=["stoi"])["stoi"], 3)
    1.0
    >>> noisy = delayed + clean.std() * np.random.default_rng(0).standard_normal(len(delayed))
    >>> revcomp.score(noisy, 16000, reference=clean, names=["stoi"])["stoi"] < 0.9
    True

    A metric that has no value gives the reason.

    >>> scores = revcomp.score(noisy, 16000, names=["cd"])
    >>> scores["cd"], scores.reasons["cd"]
    (None, 'there is no reference')
    """
    test = _from_array(degraded, rate, "degraded")
    clean = None if reference is None else _from_array(reference, reference_rate or rate, "reference")
    return _score(test, clean, channel, align, names)


def score_files(
    degraded: PathLike,
    reference: PathLike | None = None,
    *,
    channel: int | None = None,
    align: bool = True,
    names: Iterable[str] = QUALITY,
) -> Scores:
    """`score` for audio files."""
    return _score(_from_file(degraded), None if reference is None else _from_file(reference), channel, align, names)


def _from_array(values: ArrayLike, rate: int, role: str) -> _Recording:
    try:
        signal = as_signal(values)
    except ValueError as error:
        raise ValueError(f"{role} {error}") from None
    channels, samples = signal.shape
    return _Recording(
        role, rate, channels, samples, signal.__getitem__, lambda: np.array([row.var() for row in signal])
    )


def _from_file(path: PathLike) -> _Recording:
    def read(channel: int) -> Real:
        with AudioFile(path) as file:
            signal, filled = np.empty(file.frames), 0
            while (block := file.read(_BLOCK)[channel]).size:
                signal[filled : filled + len(block)] = block
                filled += len(block)
        return signal[:filled]

    def powers() -> Real:
        with AudioFile(path) as file:
            total = np.zeros(file.channels)
            while (block := file.read(_BLOCK)).size:
                total += block.var(axis=1) * block.shape[1] / file.frames
        return total

    with AudioFile(path) as file:
        samples = file.read_to_end()
        return _Recording(str(path), file.samplerate, file.channels, samples, read, powers, file.gap_samples)


def _score(
    degraded: _Recording, reference: _Recording | None, channel: int | None, align: bool, names: Iterable[str]
) -> Scores:
    # Narrow-band speech stays at its rate: upsampled, its empty band would dominate the spectral measures.
    rate = min(SCORING_RATE, reference.rate if reference else degraded.rate)
    names, scores = check_names(names), Scores(rate)
    if rate < SCORING_RATE:
        scores.notes.append(f"scored at {rate} Hz, so the values do not compare with those of wide-band speech")
    test, channel = _one_channel(degraded, channel, rate, scores.notes)
    values, scores.reasons = quality_with_reasons(None, test, rate, names)
    if reference is not None and (intrusive := [name for name in names if name not in NON_INTRUSIVE]):
        matching = channel if reference.channels == degraded.channels > 1 else None
        clean, _ = _one_channel(reference, matching, rate, scores.notes)
        clean, test = _overlap(clean, test, rate, align, scores.notes)
        pair_values, pair_reasons = quality_with_reasons(clean, test, rate, intrusive)
        if align and "si_sdr" in intrusive and "si_sdr" not in pair_reasons:
            exact_values, exact_reasons = quality_with_reasons(
                *_to_the_sample(clean, test, scores.notes), rate, "si_sdr"
            )
            pair_values, pair_reasons = pair_values | exact_values, pair_reasons | exact_reasons
        values |= pair_values
        scores.reasons = pair_reasons | {name: why for name, why in scores.reasons.items() if name in NON_INTRUSIVE}
        if "pesq" in intrusive and "pesq" not in pair_reasons:
            scores.notes.append(f"pesq is {scores.pesq_band}-band PESQ")
        for name, limit_s in (("pesq", PESQ_PIECE_S), ("stoi", STOI_PIECE_S), ("estoi", STOI_PIECE_S)):
            if name in intrusive and name not in pair_reasons and len(clean) > limit_s * rate:
                scores.notes.append(f"{name} is the mean over segments of at most {limit_s:g} s, cut at pauses")
    scores.update({name: None if name in scores.reasons else value for name, value in values.items()})
    return scores


def _one_channel(recording: _Recording, wanted: int | None, rate: int, notes: list[str]) -> tuple[Real, int]:
    """The wanted channel, or else the first with sound, at `rate`; and its number."""
    name, count = recording.name, recording.channels
    if wanted is not None and not 0 <= wanted < count:
        raise ValueError(f"{name}: has no channel {wanted}; its channels are numbered from 0 to {count - 1}")
    channel = wanted or 0
    if wanted is None and count > 1:
        powers = recording.powers()
        channel = int(np.argmax(powers > FAINT * powers.max()))
    signal = recording.read(channel)
    notes.append(f"{name}: read {len(signal) / recording.rate:.2f} s")
    if recording.gap_samples:
        gaps_s = recording.gap_samples / recording.rate
        notes.append(f"{name}: {gaps_s:.2f} s of audio is missing or damaged, and was filled with silence")
    if signal.min() == signal.max():  # resampling would give a constant offset two edges, and these a score
        return np.zeros(-(-len(signal) * rate // recording.rate)), channel
    if count > 1:
        skipped = ", the first that is not silent" if wanted is None and channel else ""
        notes.append(f"{name}: scored channel {channel} of its {count}{skipped}")
    if recording.rate != rate:
        notes.append(f"{name}: resampled from {recording.rate} to {rate} Hz")
    return resample(signal, recording.rate, rate), channel


def _overlap(clean: Real, test: Real, rate: int, align: bool, notes: list[str]) -> tuple[Real, Real]:
    """The stretch that both signals hold."""
    if align and clean.any() and test.any():
        delay = find_delay(clean, test, rate)
        if delay is None:
            notes.append(f"not aligned: no delay under {EXCERPT_S:g} s makes them match; is this the right reference?")
        elif delay:
            clean, test = clean[max(-delay, 0) :], test[max(delay, 0) :]
            amount = f"{abs(delay)} samples at {rate} Hz ({1000 * abs(delay) / rate:.2f} ms)"
            notes.append(f"aligned: the degraded signal was {'late' if delay > 0 else 'early'} by {amount}")
    if len(clean) != len(test):
        longer, excess = "reference" if len(clean) > len(test) else "degraded signal", abs(len(clean) - len(test))
        notes.append(f"unequal lengths: cut {excess} samples ({excess / rate:.3f} s) from the end of the {longer}")
    return clean[: len(test)], test[: len(clean)]


def _to_the_sample(clean: Real, test: Real, notes: list[str]) -> tuple[Real, Real]:
    """Both signals without the delay of a few samples that all metrics but SI-SDR tolerate."""
    if delay := residual_delay(clean, test, TOLERANCE):
        notes.append(f"for si_sdr, the degraded signal was shifted by {-delay:+d} of its samples")
    return clean[max(-delay, 0) :], test[max(delay, 0) :]
