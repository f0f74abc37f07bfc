"""Train the learnt post-filter of `revcomp.Stream`, starting from that of `enhance`. Needs extra `whisper`."""

from collections.abc import Sequence
from pathlib import Path

import cyclopts
import numpy as np
from torch import Tensor
from training import filtered, fit, synthesised
from training_examples import NO_WPE_SHARE, RATE, Example, as_example, random_stretches, recording, stored_examples
from training_layers import Layers
from training_losses import level_error, losses
from training_recogniser import Recogniser

from revcomp.enhancement.live import Stream, StreamSettings, learnt
from revcomp.enhancement.live.windows import windows_for
from revcomp.enhancement.offline import learnt as offline
from revcomp.enhancement.offline.network import BINS, network
from revcomp.lab.audio import resample

BATCH, FRAMES = 2, 224
LATENCIES_S = (0.016, 0.008, 0.016, 0.024, 0.016, 0.032, 0.016, 0.048, 0.016, 0.064, 0.016)  # taken in turn
VOICE_EVERY = 4  # scenes: without the future, a held note is harder to tell from a hum


class Recorder(Stream):
    """Keeps what the network would be given."""

    def __init__(self, n_mics: int, rate: int, latency_s: float, wpe: bool) -> None:
        self.frames = []
        super().__init__(n_mics, rate, latency_s, settings=StreamSettings(wpe=wpe, learnt=False))
        self.frames = []

    def _post_filter(self, beam, gain, parts, features):
        self.frames.append((features.copy(), parts))
        return beam.output


def example(seed: int, number: int) -> Example:
    """A scene through the live chain. A quarter have a long pause, and a few are at 8 kHz or without WPE."""
    rng, latency_s = np.random.default_rng([seed, number, 1]), LATENCIES_S[number % len(LATENCIES_S)]
    seconds, rate = rng.uniform(5.5, 10) * min(latency_s / 0.012, 1), 8000 if rng.random() < 0.06 else RATE
    start = rng.choice([0, rng.uniform(0, seconds - 3)])
    pause = slice(round(start * RATE), round((start + rng.uniform(1, 2.5) * (rng.random() < 0.25)) * RATE))
    recorded = recording(rng, seconds, pause, other_voice=number % VOICE_EVERY == 0)
    signal, direct = (resample(each, RATE, rate) for each in recorded)
    recorder = Recorder(len(signal), rate, latency_s, wpe=bool(rng.random() > NO_WPE_SHARE))
    recorder.process(signal)
    features, parts = zip(*recorder.frames[recorder.windows.lookahead :], strict=True)
    direct = np.pad(direct, (recorder.size - recorder.hop, 0))
    frames = np.lib.stride_tricks.sliding_window_view(direct, recorder.size)[:: recorder.hop][: len(features)]
    target = np.fft.rfft(frames * recorder.windows.analysis)[:, :BINS].T
    return as_example(np.concatenate(features), np.concatenate(parts, axis=2), target)


def first_weights(file: Path) -> dict[str, np.ndarray]:
    """The offline network's, with each tap into the future moved to the present, and zeros for the new features."""
    weights = dict(offline.load_weights(str(file)))

    def make_causal(name: str, x: np.ndarray, width: int, *, bands: int = 0, frames: int = 0, relu: bool = False):
        if frames:
            past, present, future = weights[name]
            weights[name] = np.array([past / 2, past / 2, present + future])  # and the frames come twice as fast
        if name in ("fine", "skip"):
            by_bin = weights[name].reshape(-1, offline.FEATURES, width)
            new = learnt.FEATURES - offline.FEATURES
            weights[name] = np.pad(by_bin, ((0, 0), (0, new), (0, 0))).reshape(1, -1, width)
        return np.zeros((*x.shape[:-1], width))

    network(np.zeros((1, BINS, learnt.FEATURES)), offline.OUTPUTS, make_causal)
    return weights


def train(
    files: Sequence[Path], start: Path, steps: int, seed: int, checkpoint: Path, recogniser: Recogniser
) -> Layers:
    """The loss sees the output after the stream's synthesis, which blurs the gain."""
    layers = Layers(causal=True)
    layers.load(first_weights(start))

    def batch_losses(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        latency_s = rng.choice(LATENCIES_S[: len(files)])
        alike = [file for n, file in enumerate(files) if LATENCIES_S[n % len(LATENCIES_S)] == latency_s]
        batch, windows = random_stretches(alike, BATCH, FRAMES, rng), windows_for(RATE, latency_s)
        output, target, beam = (synthesised(x, windows.synthesis, windows.config.hop) for x in filtered(batch, layers))
        parts = losses(output, target) | {"level": level_error(output, target)}
        return parts | {"recogniser": recogniser.loss(output, target, beam)}

    fit(layers, batch_losses, steps, seed, checkpoint)
    return layers


def main(
    folder: Path,
    *,
    scenes: int = 1485,
    steps: int = 12000,
    seed: int = 0,
    bfloat16: bool = False,
    start: Path | None = None,
    out: Path | None = None,
) -> None:
    """Simulate `scenes` into `folder`, 12 MB each, and train on them. The same command resumes a stopped run.

    `start` holds the weights of the offline network, by default the package's. `bfloat16` is as in train_enhance.py.
    """
    files = stored_examples(example, folder / "stream", seed, scenes)
    checkpoint, recogniser = folder / f"stream-{seed}-{scenes}-{steps}.pt", Recogniser(bfloat16=bfloat16)
    layers = train(files, start or Path(offline.WEIGHTS), steps, seed, checkpoint, recogniser)
    layers.save(out or Path(learnt.WEIGHTS))


if __name__ == "__main__":
    cyclopts.run(main)
