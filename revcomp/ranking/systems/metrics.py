"""The metrics; a new one is a line in `METRICS`."""

from functools import partial

from ...lab import measures
from ...lab.measures import listeners
from ...lab.own_code import load_function
from .interfaces import Extra, Metric

PESQ = Extra("pesq", ("pesq",))
DNSMOS = Extra("dnsmos", ("speechmos", "librosa", "onnxruntime"))
WHISPER = Extra("whisper", ("torch", "transformers", "jiwer"), listeners.fetch_whisper)

METRICS = (
    Metric("pesq", "PESQ", measures.pesq, 1, extra=PESQ),
    Metric("stoi", "STOI", measures.stoi, 1, digits=3),
    Metric("cd", "CD", measures.cd, -1, "dB"),
    Metric("cd_lpc", "LPC CD", measures.cd_lpc, -1, "dB", headline=False),
    Metric("llr", "LLR", measures.llr, -1, headline=False),
    Metric("fwsegsnr", "fwSegSNR", measures.fwsegsnr, 1, "dB", 1, headline=False),
    Metric("srmr", "SRMR", measures.srmr, 1, digits=1, needs="nothing"),
    Metric("srmr_norm", "norm. SRMR", measures.srmr_norm, 1, needs="nothing", headline=False),
    Metric("speech_loss", "speech loss", measures.speech_loss, -1, digits=3),
    Metric("colouration", "colouration", measures.colouration, -1, "dB", 1),
    Metric("dnsmos", "DNSMOS", listeners.dnsmos, 1, needs="nothing", extra=DNSMOS),
    Metric("wer", "WER", listeners.word_error_rate, -1, "%", 1, needs="transcript", extra=WHISPER),
)


def own_metric(spec: str) -> Metric:
    """From "FILE.py:FUNCTION,key=value,...". The function's attribute `higher_is_better` says which way is up."""
    function, options = load_function(spec, "reference", "output", "rate")
    higher = getattr(function.load(), "higher_is_better", None)
    name = "_".join([function.__name__, *(f"{key}={value}" for key, value in options.items())]).replace("/", "_")
    better = 0 if higher is None else 1 if higher else -1
    return Metric(name, name, partial(function, **options), better, digits=3, own=True)
