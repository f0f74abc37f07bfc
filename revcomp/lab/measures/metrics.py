"""The table of all metrics: their names, headings, units and functions. A new metric is one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..extras import PESQ, Extra
from . import listeners
from .loss import speech_loss
from .modulation import srmr, srmr_norm
from .perceptual import estoi, pesq, stoi
from .prediction import cd_lpc, llr
from .spectral import cd, fwsegsnr
from .timbre import colouration
from .waveform import si_sdr

HIGHER, LOWER = 1, -1

DNSMOS = Extra("dnsmos", ("speechmos", "onnxruntime"), self_test=listeners.try_dnsmos)
WHISPER = Extra("whisper", ("torch", "transformers", "jiwer"), listeners.fetch_whisper, listeners.try_whisper)


@dataclass(frozen=True)
class Metric:
    """One metric, and how its values are shown.

    Attributes
    ----------
    name : its variable in datasets
    label : its name in tables and figures
    function : `function(known, output, rate)`, where `known` is what `needs` names, or `function(output, rate)` if it
        needs nothing. None for a score that needs more than the output signal; `lab.evaluation` computes most of those.
    better : 1 if higher is better, -1 if lower is better, and 0 if that is unknown
    digits : the number of decimals in tables
    needs : in a benchmark, "reference" is the dry speech and "direct" is the direct sound at microphone 0
    headline : it is in the benchmark's main table
    own : it is a user's function
    meaning : what `revcomp score` prints beside its value
    long_name : the attribute that its variable has in the datasets of experiments
    band : "WB" for wide-band PESQ, which all experiments use since they run at 16 kHz
    """

    name: str
    label: str
    function: Callable[..., float] | None
    better: int
    units: str = "1"
    digits: int = 2
    needs: Literal["reference", "direct", "transcript", "nothing"] = "reference"
    extra: Extra | None = None
    headline: bool = True
    own: bool = False
    meaning: str = ""
    long_name: str = ""
    band: str = ""

    @property
    def heading(self) -> str:
        """The label with its band or its unit, as in "IR (dB)"."""
        detail = self.band if self.units == "1" else self.units
        return f"{self.label} ({detail})" if detail else self.label

    @property
    def arrow(self) -> str:
        """An arrow that points to the better values."""
        return {HIGHER: "↑", LOWER: "↓", 0: ""}[self.better]


# fmt: off
_TABLE = (
    # Of an output signal. The benchmark reports all of these, in this order.
    Metric("pesq", "PESQ", pesq, HIGHER, extra=PESQ, meaning="PESQ", long_name="wide-band PESQ", band="WB"),
    Metric("stoi", "STOI", stoi, HIGHER, digits=3, meaning="intelligibility"),
    Metric("estoi", "ESTOI", estoi, HIGHER, digits=3, headline=False, meaning="extended STOI"),
    Metric("si_sdr", "SI-SDR", si_sdr, HIGHER, "dB", 1, needs="direct", headline=False,
           meaning="scale-invariant signal-to-distortion ratio in dB"),
    Metric("cd", "CD", cd, LOWER, "dB", meaning="cepstral distance in dB"),
    Metric("cd_lpc", "LPC CD", cd_lpc, LOWER, "dB", headline=False, meaning="LPC cepstral distance in dB"),
    Metric("llr", "LLR", llr, LOWER, headline=False, meaning="log-likelihood ratio"),
    Metric("fwsegsnr", "fwSegSNR", fwsegsnr, HIGHER, "dB", 1, headline=False,
           meaning="frequency-weighted segmental SNR in dB"),
    Metric("srmr", "SRMR", srmr, HIGHER, digits=1, needs="nothing",
           meaning="speech-to-reverberation modulation energy ratio"),
    Metric("srmr_norm", "norm. SRMR", srmr_norm, HIGHER, needs="nothing", headline=False, meaning="normalised SRMR"),
    Metric("speech_loss", "speech loss", speech_loss, LOWER, digits=3),
    Metric("colouration", "colouration", colouration, LOWER, "dB", 1),
    Metric("dnsmos", "DNSMOS", listeners.dnsmos, HIGHER, needs="nothing", extra=DNSMOS),
    Metric("wer", "WER", listeners.word_error_rate, LOWER, "%", 1, needs="transcript", extra=WHISPER),
    # Of a PSD estimate and of the Wiener filter, after Braun et al. (2018).
    Metric("rms_db", "RMS error", None, LOWER, "dB", long_name="root mean square of the log error"),
    Metric("by_ddr_rms_db", "RMS error, DDR varied", None, LOWER, "dB"),
    Metric("by_rsnr_rms_db", "RMS error, RSNR varied", None, LOWER, "dB"),
    Metric("ir_db", "IR", None, HIGHER, "dB", 1, long_name="interference reduction, Eq. (67)"),
    Metric("sdi", "SDI", None, LOWER, digits=3, long_name="speech distortion index, Eq. (68)"),
    # Improvements over the unprocessed signal. The labels are those of their Fig. 10.
    Metric("delta_cd", "ΔCD, REVERB form", None, HIGHER, "dB", long_name="fall of the REVERB cepstral distance"),
    Metric("delta_cd_lpc", "ΔCD", None, HIGHER, "dB", long_name="fall of the LPC cepstral distance"),
    Metric("delta_pesq", "ΔPESQ", None, HIGHER, long_name="rise of wide-band PESQ", band="WB"),
    Metric("delta_stoi", "ΔSTOI", None, HIGHER, digits=3, long_name="rise of STOI"),
    Metric("delta_srmr_norm", "ΔSRMR", None, HIGHER, long_name="rise of the normalised SRMR"),
    # After Schmid et al. (2012).
    Metric("sd_db", "spectral distance", None, LOWER, "dB"),
)
# fmt: on

METRICS = {metric.name: metric for metric in _TABLE}
