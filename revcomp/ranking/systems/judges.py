"""The judges; a new one is a line in `JUDGES`."""

from functools import partial

from ...lab import measures
from ...lab.measures import listeners
from ...lab.own_code import load_function
from .entrants import Extra, Judge

PESQ = Extra("pesq", ("pesq",))
DNSMOS = Extra("dnsmos", ("speechmos", "librosa", "onnxruntime"))
WHISPER = Extra("whisper", ("torch", "transformers", "jiwer"), listeners.fetch_whisper)

JUDGES = (
    Judge("pesq", "PESQ", measures.pesq, 1, extra=PESQ),
    Judge("stoi", "STOI", measures.stoi, 1, digits=3),
    Judge("cd", "CD", measures.cd, -1, "dB"),
    Judge("cd_lpc", "LPC CD", measures.cd_lpc, -1, "dB", headline=False),
    Judge("llr", "LLR", measures.llr, -1, headline=False),
    Judge("fwsegsnr", "fwSegSNR", measures.fwsegsnr, 1, "dB", 1, headline=False),
    Judge("srmr", "SRMR", measures.srmr, 1, digits=1, needs="nothing"),
    Judge("srmr_norm", "norm. SRMR", measures.srmr_norm, 1, needs="nothing", headline=False),
    Judge("speech_loss", "speech loss", measures.speech_loss, -1, digits=3),
    Judge("colouration", "colouration", measures.colouration, -1, "dB", 1),
    Judge("dnsmos", "DNSMOS", listeners.dnsmos, 1, needs="nothing", extra=DNSMOS),
    Judge("wer", "WER", listeners.word_error_rate, -1, "%", 1, needs="transcript", extra=WHISPER),
)


def own_judge(spec: str) -> Judge:
    """From "FILE.py:FUNCTION,key=value,...". The function's attribute `higher_is_better` says which way is up."""
    function, options = load_function(spec, "reference", "output", "rate")
    higher = getattr(function.load(), "higher_is_better", None)
    name = "_".join([function.__name__, *(f"{key}={value}" for key, value in options.items())]).replace("/", "_")
    better = 0 if higher is None else 1 if higher else -1
    return Judge(name, name, partial(function, **options), better, digits=3, own=True)
