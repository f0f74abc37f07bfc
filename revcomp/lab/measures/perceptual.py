"""PESQ and STOI from their libraries, and ESTOI, guarded against unsuitable inputs.

Long signals are scored in pieces.
"""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ...algorithms.arrays import Real
from ..audio import resample
from ..extras import PESQ
from .segmental import SEGMENT_S, segment_energy, segment_size, voice_activity
from .signals import Unmeasurable, as_pair, check_rate, hann, once_per_reference

PESQ_RATES = {"narrow": 8000, "wide": 16000}
# The PESQ program has room for 50 utterances and writes past it unchecked. An utterance and the pause after it take
# it at least 0.38 s, so 17 s cannot hold too many.
PESQ_PIECE_S = 17.0
STOI_PIECE_S = 120.0  # bounds the memory

_PESQ_MIN_S = 0.25
_STOI_MIN_S = 0.4
_STOI_RATE = 10000
_STOI_WITHOUT_SPEECH = 1e-5  # what pystoi returns for too few frames
_TOO_LITTLE_SPEECH = f"the reference holds less than the {_STOI_MIN_S} s of speech that it needs"


class _NoSpeech(Unmeasurable):
    """The measure finds too little speech in the reference."""


def pesq_available() -> bool:
    """Whether the optional `pesq` package is installed and can be loaded."""
    return not PESQ.missing_reason(download=False)


def pesq_band(rate: int) -> str:
    """The band that `pesq` uses for signals at this rate: "narrow" below 16 kHz, else "wide"."""
    return "narrow" if rate < PESQ_RATES["wide"] else "wide"


def pesq(reference: ArrayLike, degraded: ArrayLike, rate: int) -> float:
    """PESQ, from 1.0 to 4.6: wide-band (ITU-T P.862.2), or narrow-band (P.862.1) below 16 kHz. Higher is better.

    The two bands' values do not compare. Signals longer than `PESQ_PIECE_S` are scored in pieces.
    """
    if reason := PESQ.missing_reason(download=False):
        raise Unmeasurable(f"{reason}; `pip install pesq` needs a C compiler")
    pair = as_pair(reference, degraded, rate, round(_PESQ_MIN_S * check_rate(rate)))
    own_rate = PESQ_RATES[pesq_band(rate)]
    clean, test = (resample(signal, rate, own_rate) for signal in pair)
    return _in_pieces(_pesq, clean, test, own_rate, PESQ_PIECE_S)


def stoi(reference: ArrayLike, degraded: ArrayLike, rate: int) -> float:
    """Short-time objective intelligibility (Taal et al., 2011), at most 1. Higher is better.

    Signals longer than `STOI_PIECE_S` are scored in pieces.
    """
    clean, test = as_pair(reference, degraded, rate, round(_STOI_MIN_S * check_rate(rate)))
    return _in_pieces(_stoi, clean, test, int(rate), STOI_PIECE_S)


def estoi(reference: ArrayLike, degraded: ArrayLike, rate: int) -> float:
    """Extended STOI (Jensen and Taal, 2016), at most 1. Higher is better.

    Unlike STOI, it does not treat the bands as independent, and so it suits noise whose level changes.
    """
    clean, test = as_pair(reference, degraded, rate, round(_STOI_MIN_S * check_rate(rate)))
    return _in_pieces(_estoi, clean, test, int(rate), STOI_PIECE_S)


def _pesq(clean: Real, test: Real, rate: int) -> float:
    import pesq as library

    if not test.any():
        raise Unmeasurable("the degraded signal is silent")
    try:
        return float(library.pesq(rate, clean, test, "wb" if pesq_band(rate) == "wide" else "nb"))
    except library.NoUtterancesError:
        raise _NoSpeech("PESQ finds no utterance in the reference") from None
    except (library.PesqError, ValueError) as error:
        raise Unmeasurable(f"the PESQ program failed ({error})") from None


def _at_stoi_rate(signal: Real, rate: int) -> Real:
    from pystoi.utils import resample_oct  # slow to import

    return signal if rate == _STOI_RATE else resample_oct(signal, _STOI_RATE, rate)


# Resampling is a large part of the work, so STOI and ESTOI share it.
_clean_at_stoi_rate, _test_at_stoi_rate = once_per_reference(_at_stoi_rate), once_per_reference(_at_stoi_rate)


def _stoi(clean: Real, test: Real, rate: int) -> float:
    import pystoi

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Not enough STFT frames")
        value = float(pystoi.stoi(_clean_at_stoi_rate(clean, rate), _test_at_stoi_rate(test, rate), _STOI_RATE))
    if value == _STOI_WITHOUT_SPEECH:
        raise _NoSpeech(_TOO_LITTLE_SPEECH)
    return value


def _estoi(clean: Real, test: Real, rate: int) -> float:
    """On pystoi's frames and bands. Its own ESTOI is slower, and random wherever a signal is digitally silent."""
    from pystoi.stoi import DYN_RANGE, N_FRAME, NFFT, OBM, N
    from pystoi.utils import remove_silent_frames

    pair, hop = (_clean_at_stoi_rate(clean, rate), _test_at_stoi_rate(test, rate)), N_FRAME // 2
    speech = np.array(remove_silent_frames(*pair, DYN_RANGE, N_FRAME, hop))[:, :-1]  # (signal, sample)
    if speech.shape[1] < N_FRAME + (N - 1) * hop:
        raise _NoSpeech(_TOO_LITTLE_SPEECH)
    spectra = np.fft.rfft(sliding_window_view(speech, N_FRAME, axis=1)[:, ::hop] * hann(N_FRAME), NFFT)
    envelopes = np.sqrt((spectra.real**2 + spectra.imag**2) @ OBM.T)  # (signal, frame, band)
    segments = sliding_window_view(envelopes, N, axis=1)  # (signal, segment, band, frame)
    for axis in (3, 2):  # each band, then each frame, gets a mean of zero and a norm of one
        segments = segments - segments.mean(axis=axis, keepdims=True)
        segments /= np.linalg.norm(segments, axis=axis, keepdims=True) + np.finfo(float).tiny
    return float(np.sum(segments[0] * segments[1], axis=1).mean())


def _in_pieces(
    measure: Callable[[Real, Real, int], float], clean: Real, test: Real, rate: int, limit_s: float
) -> float:
    """The mean of `measure` over pieces of at most `limit_s`, each weighted by the reference's speech in it."""
    if len(clean) <= limit_s * rate:
        return measure(clean, test, rate)
    size, active = segment_size(rate), voice_activity(clean, rate)
    cuts = _cuts(segment_energy(clean, rate), int(limit_s / SEGMENT_S) - 1)
    scores, weights = [], []
    for start, stop in zip(cuts[:-1], cuts[1:], strict=True):
        if not active[start:stop].any():
            continue
        try:
            scores.append(measure(clean[start * size : stop * size], test[start * size : stop * size], rate))
        except _NoSpeech:
            continue
        except Unmeasurable as error:  # leaving such a piece out would flatter the result
            raise Unmeasurable(f"{error} from {start * SEGMENT_S:.1f} to {stop * SEGMENT_S:.1f} s") from None
        weights.append(active[start:stop].sum())
    if not scores:
        raise Unmeasurable("no piece of the reference holds enough speech")
    return float(np.average(scores, weights=weights))


def _cuts(energy: Real, longest: int) -> list[int]:
    """Segment numbers that cut a signal at its quietest moments, into pieces of `longest` / 3 to `longest`."""
    loudness = np.convolve(energy, np.hanning(11), "same")  # over 0.2 s, to prefer a pause to the closure of a stop
    cuts, end = [0], len(energy)
    while end - cuts[-1] > longest:
        first, last = cuts[-1] + longest // 2, min(cuts[-1] + longest, end - longest // 3)
        cuts.append(last - int(np.argmin(loudness[last:first:-1])))
    return [*cuts, end]
