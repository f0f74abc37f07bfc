"""Train the learnt post-filter of `revcomp.Stream`, starting from that of `enhance`. Needs PyTorch."""

from pathlib import Path

import cyclopts
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import fold, pad
from training import Example, Layers, as_example, filter_batch, fit, losses
from training_scenes import RATE, draw_scene

from revcomp.enhancement.live import Stream, StreamSettings, learnt
from revcomp.enhancement.live.windows import windows_for
from revcomp.enhancement.offline import learnt as offline
from revcomp.enhancement.offline.network import BINS, network
from revcomp.lab.audio import resample
from revcomp.lab.parallel import parallel_map

BATCH, FRAMES = 4, 224
LATENCIES_S = (0.016, 0.008, 0.016, 0.024, 0.016, 0.032, 0.016, 0.048, 0.016, 0.064, 0.016)  # taken in turn


class Recorder(Stream):
    """Keeps what the network would be given."""

    def __init__(self, n_mics: int, rate: int, latency_s: float) -> None:
        self.frames = []
        super().__init__(n_mics, rate, latency_s, settings=StreamSettings(learnt=False))
        self.frames = []

    def _post_filter(self, beam, gain, features):
        self.frames.append((features.copy(), np.array(offline.candidates(beam))))
        return beam.output


def example(seed: int, number: int) -> Example:
    """A scene through the live chain. A quarter have a long pause, and a few are at 8 kHz."""
    rng, latency_s = np.random.default_rng([seed, number, 1]), LATENCIES_S[number % len(LATENCIES_S)]
    seconds, rate = rng.uniform(5.5, 10) * min(latency_s / 0.012, 1), 8000 if rng.random() < 0.06 else RATE
    start = rng.choice([0, rng.uniform(0, seconds - 3)])
    pause = slice(round(start * RATE), round((start + rng.uniform(1, 3) * (rng.random() < 0.25)) * RATE))
    scene = draw_scene(rng, seconds=seconds, pause=pause)
    recorder = Recorder(len(scene.signal), rate, latency_s)
    recorder.process(resample(scene.signal, RATE, rate))
    features, candidates = zip(*recorder.frames[recorder.windows.lookahead :], strict=True)
    direct = np.pad(resample(scene.direct, RATE, rate), (recorder.size - recorder.hop, 0))
    frames = np.lib.stride_tricks.sliding_window_view(direct, recorder.size)[:: recorder.hop][: len(features)]
    target = np.fft.rfft(frames * recorder.windows.analysis)[:, :BINS].T
    return as_example(np.concatenate(features), list(np.concatenate(candidates, axis=2)), target)


def as_heard(spectra: Tensor, latency_s: float) -> Tensor:
    """(scene, 2, frame, BINS) through the stream's synthesis, which blurs the gain, and into the frames of `losses`."""
    windows = windows_for(RATE, latency_s)
    size, hop, frames = len(windows.synthesis), windows.config.hop, spectra.shape[2]
    pieces = torch.fft.irfft(pad(torch.complex(spectra[:, 0], spectra[:, 1]), (0, 1)))[..., -size:]
    pieces = pieces * torch.tensor(windows.synthesis, dtype=torch.float32)
    signal = fold(pieces.transpose(1, 2), (1, (frames - 1) * hop + size), (1, size), stride=hop).flatten(1)
    heard = torch.fft.rfft(signal.unfold(1, 2 * BINS, BINS) * torch.hann_window(2 * BINS).sqrt())[..., :BINS]
    return torch.stack([heard.real, heard.imag], dim=1)


def first_weights() -> dict[str, np.ndarray]:
    """The offline network's, with each tap into the future moved to the present, and zeros for the new features."""
    weights = dict(offline.load_weights(offline.WEIGHTS))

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


def train(examples: list[Example], steps: int, seed: int) -> Layers:
    rng, layers = np.random.default_rng(seed), Layers(causal=True)
    layers.load(first_weights())

    def batch_losses() -> dict[str, Tensor]:
        latency_s = rng.choice(LATENCIES_S[: len(examples)])
        alike = [each for n, each in enumerate(examples) if LATENCIES_S[n % len(LATENCIES_S)] == latency_s]
        return losses(*(as_heard(spectra, latency_s) for spectra in filter_batch(alike, BATCH, FRAMES, layers, rng)))

    fit(layers, batch_losses, steps, seed)
    return layers


def main(*, scenes: int = 770, steps: int = 3600, seed: int = 0, out: Path | None = None) -> None:
    """Simulate `scenes`, which take 13 MB of memory each, and train on them for `steps`."""
    examples = list(parallel_map(example, [(seed, number) for number in range(scenes)]))
    train(examples, steps, seed).save(out or Path(learnt.WEIGHTS))


if __name__ == "__main__":
    cyclopts.run(main)
