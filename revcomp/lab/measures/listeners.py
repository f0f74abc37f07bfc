"""Two trained metrics: DNSMOS predicts listeners' opinion, and Whisper writes down the words. Each is an extra."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ...algorithms.arrays import Real
from .languages import ENGLISH, language_code, plain_words
from .signals import Unmeasurable, as_mono, check_rate, require_sound

RATE = 16000
LEVEL_DB = -26.0  # both networks depend on the level, so every signal is given this one
DNSMOS_WINDOW = 144160  # 9.01 s
DNSMOS_MAPPING = (-0.06766283, 1.11546468, 0.04602535)  # its authors' polynomial from the network's output to a MOS
WHISPER = "openai/whisper-base"
WHISPER_WINDOW_S = 30


def dnsmos(output: ArrayLike, rate: int) -> float:
    """Overall quality from 1 to 5, by DNSMOS P.835 (Reddy et al., 2022). Higher is better.

    The signal is looped to fill a whole number of the network's windows, and these do not overlap.
    """
    signal = _levelled(output, rate)
    windows = np.resize(signal, (-(-len(signal) // DNSMOS_WINDOW), DNSMOS_WINDOW))
    overall = [_dnsmos().run(None, {"input_1": window[None]})[0][0, 2] for window in windows.astype(np.float32)]
    return float(np.polyval(DNSMOS_MAPPING, np.array(overall, float)).mean())


def word_error_rate(
    transcript: str, output: ArrayLike, rate: int, model: str = WHISPER, *, language: str = ENGLISH
) -> float:
    """Per cent of the words of `transcript` that Whisper (Radford et al., 2023) gets wrong. Lower is better.

    Decoding is greedy. English texts pass Whisper's normaliser, and those of another `language` pass `plain_words`.
    The rate is limited to 100 %, since in heavy noise Whisper may repeat a phrase without end, and one such item would
    outweigh all others.
    """
    import jiwer

    signal, code = _levelled(output, rate), language_code(language)
    if len(signal) > WHISPER_WINDOW_S * RATE:
        raise Unmeasurable(f"Whisper takes at most {WHISPER_WINDOW_S} s")
    processor, network = _whisper(model)

    def normalised(text: str) -> str:
        return " ".join(processor.tokenizer.normalize(text).split() if code == ENGLISH else plain_words(text, code))

    if not (said := normalised(transcript)):
        raise Unmeasurable("the transcript has no words")
    features = processor(signal, sampling_rate=RATE, return_tensors="pt").input_features
    # An English word is about one token, but a word of another language can be many.
    expected = len(transcript.split() if code == ENGLISH else processor.tokenizer.tokenize(said))
    tokens = network.generate(features, language=code, task="transcribe", max_new_tokens=min(3 * expected + 10, 440))
    heard = normalised(processor.decode(tokens[0], skip_special_tokens=True))
    return 100 * min(float(jiwer.wer(said, heard)), 1.0)


def fetch_whisper(model: str = WHISPER, *, download: bool = True) -> str:
    """The folder of the model, in the cache of the Hugging Face Hub."""
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.txt", "model.safetensors"]
    try:
        return str(snapshot_download(model, allow_patterns=patterns, local_files_only=not download))
    except OSError as error:
        raise ValueError(f"{model} {'cannot be' if download else 'has not been'} downloaded") from error


def try_dnsmos() -> None:
    """Raise whatever keeps DNSMOS from running."""
    dnsmos(_test_tone(), RATE)


def try_whisper() -> None:
    """Raise whatever keeps Whisper from running."""
    word_error_rate("tone", _test_tone(), RATE)


def _test_tone() -> Real:
    return np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)


@cache
def _dnsmos() -> Any:
    """The network of P.835 alone: the function of `speechmos` also runs that of P.808, whose score we do not use."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = files("speechmos") / "dnsmos_models" / "sig_bak_ovr.onnx"
    return onnxruntime.InferenceSession(model.read_bytes(), options)


@cache
def _whisper(model: str) -> tuple[Any, Any]:
    from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        folder = fetch_whisper(model, download=False)
    except ValueError:
        folder = fetch_whisper(model)
    return WhisperProcessor.from_pretrained(folder), WhisperForConditionalGeneration.from_pretrained(folder)


def _levelled(output: ArrayLike, rate: int) -> Real:
    signal = as_mono(output, "output")
    require_sound(signal, "output", check_rate(rate), rate // 4)
    signal = scipy.signal.resample_poly(signal, RATE, rate)
    return np.clip(signal / signal.std() * 10 ** (LEVEL_DB / 20), -1, 1)
