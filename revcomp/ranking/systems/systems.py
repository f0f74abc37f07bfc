"""The systems of a benchmark: the built-in baselines, and the user's own."""

from functools import partial
from pathlib import Path
from typing import Any

from scipy.signal import butter, sosfilt

from ...algorithms.arrays import Real
from ...enhancement import enhance
from ...enhancement.live import stream
from ...lab.extras import Extra
from ...lab.own_code import load_function
from . import networks
from .baselines import beamform_and_denoise, blind_delay_and_sum, nara_wpe_channels, unprocessed
from .interfaces import Cascade, System

BASELINE = "unprocessed"
HIGH_PASS_HZ = 300.0
ONNX = Extra("onnx", ("onnxruntime",), networks.fetch_networks, networks.try_networks)


def built_in(**options: Any) -> list[System]:
    """The baselines; a new one is a line here. `options` go to each that calls `revcomp.enhance`."""
    ours = partial(enhance, **options)
    cascade = Cascade(nara_wpe_channels, beamform_and_denoise)
    return [
        System(BASELINE, unprocessed, "one"),
        System("GTCRN", networks.gtcrn, "one", ONNX),
        System("UL-UNAS", networks.ul_unas, "one", ONNX),
        System("cascade, 1 mic", cascade, "one", ONNX),
        System("stream, 1 mic", stream, "one"),
        System("classic, 1 mic", partial(ours, method="classic"), "one"),
        System("enhance, 1 mic", ours, "one"),
        System("delay-and-sum", blind_delay_and_sum, "array"),
        System("nara_wpe", Cascade(nara_wpe_channels, unprocessed)),
        System("cascade", cascade, extra=ONNX),
        System("ML-BENCH", partial(ours, method="ml_bench"), "array"),
        System("blind MWF", partial(blind_mwf, **options)),
        System("stream", stream),
        System("classic", partial(ours, method="classic")),
        System("enhance", ours),
        System("enhance + high-pass", partial(high_passed, **options), control=True),
    ]


def own_system(spec: str) -> System:
    """From "NAME=FOLDER" or "NAME=FILE.py:FUNCTION,key=value,..."."""
    name, equals, source = (part.strip() for part in spec.partition("="))
    if not (name and equals and source):
        raise ValueError(f"a system is given as NAME=FOLDER or NAME=FILE.py:FUNCTION, got {spec!r}")
    if (folder := Path(source).expanduser()).is_dir():
        return System(name, folder, own=True)
    if ".py" not in source:
        raise ValueError(f"{source}: {'not a folder' if folder.exists() else 'no such folder'}, for system {name}")
    function, options = load_function(source, "signal", "rate")
    return System(name, partial(function, **options), own=True)


def blind_mwf(signal: Real, rate: int, **options: Any) -> Real:
    """The Wiener filter of Braun et al. on a blind model: with blocking PSD LS, or LRSV for one microphone."""
    return enhance(signal, rate, "blocking_ls" if len(signal) > 1 else "lrsv", **options)


def high_passed(signal: Real, rate: int, **options: Any) -> Real:
    """A control: `enhance` followed by a fixed high-pass filter, which raises PESQ but removes the bass."""
    return sosfilt(butter(2, HIGH_PASS_HZ, "highpass", fs=rate, output="sos"), enhance(signal, rate, **options))
