"""What training any of the package's networks takes: its examples, its layers in PyTorch, the loss, and the loop."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor
from torch.nn.functional import avg_pool1d, conv2d, pad

from revcomp.enhancement.offline.learnt import OUTPUTS
from revcomp.enhancement.offline.network import BINS, network

FREQS = np.arange(BINS) * 8000 / BINS

Example = tuple[np.ndarray, np.ndarray]


def as_example(features: np.ndarray, candidates: list[np.ndarray], target: np.ndarray) -> Example:
    """The features (frame, BINS, feature), and the real and imaginary parts (8, frame, BINS) of the four spectra."""
    # Early reflections add to the direct sound by a factor that nothing can tell, so the target takes the beam's level.
    strong = np.abs(target) > np.quantile(np.abs(target), 0.97)
    target = target * np.median(np.abs(candidates[0][strong] / target[strong]))
    spectra = np.array([*candidates, target]) / np.sqrt(np.mean(np.abs(target) ** 2))
    spectra = np.pad(spectra, ((0, 0), (0, BINS - len(target)), (0, 0)))
    parts = np.stack([spectra.real, spectra.imag], axis=1).reshape(8, BINS, -1).transpose(0, 2, 1)
    return features.astype(np.float16), parts.astype(np.float16, order="C")


def filter_batch(
    examples: list[Example], size: int, length: int, layers: "Layers", rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The output of `learnt.corrected` and its target, (scene, 2, frame, BINS), for random stretches of frames."""
    features, spectra = torch.zeros(size, length, *examples[0][0].shape[1:]), torch.zeros(size, 8, length, BINS)
    for row, index in enumerate(rng.integers(len(examples), size=size)):
        inputs, parts = map(torch.from_numpy, examples[index])
        frames = (rng.integers(max(len(inputs) - length, 0) + 1) + torch.arange(length)) % len(inputs)
        features[row], spectra[row] = inputs[frames], parts[:, frames]
    logit, summed, removed = network(features, OUTPUTS, layers).permute(3, 0, 1, 2).contiguous()[:, :, None]
    mixed = spectra[:, :2] + 1.5 * summed.tanh() * spectra[:, 2:4] + 1.5 * removed.tanh() * spectra[:, 4:6]
    return (logit + 2 * features[:, None, ..., 11]).sigmoid() * mixed, spectra[:, 6:]


class Layers:
    """A `network.Layer` that makes its weights on first use. `causal` layers look two steps back, and none ahead."""

    def __init__(self, *, causal: bool = False) -> None:
        self.causal = causal
        self.weights: dict[str, Tensor] = {}
        self.biases: dict[str, Tensor] = {}
        self.taps: dict[str, int] = {}

    def __call__(
        self, name: str, x: Tensor, width: int, *, bands: int = 0, frames: int = 0, relu: bool = False
    ) -> Tensor:
        channels, taps = x.shape[-1], 3 if bands or frames else 1
        if name not in self.weights:  # what is added to a residual path starts small
            scale = (0.2 if name.endswith(".out") else 1.4 if relu else 1.0) / np.sqrt(taps * channels)
            self.weights[name] = (scale * torch.randn(width, taps * channels)).requires_grad_()
            self.biases[name] = torch.zeros(x.shape[-2], width, requires_grad=True)
            self.taps[name] = taps
        if taps == 1:
            y = x @ self.weights[name].T
        else:
            kernel = self.weights[name].reshape(width, *((1, 3) if bands else (3, 1)), channels).permute(0, 3, 1, 2)
            if self.causal and frames:
                x = pad(x, (0, 0, 0, 0, 2 * frames, 0))
            padding = (0 if self.causal else frames, bands)
            y = conv2d(x.permute(0, 3, 1, 2), kernel, padding=padding, dilation=(frames or 1, bands or 1))
            y = y.permute(0, 2, 3, 1)
        y = y + self.biases[name]
        return y.relu_() if relu else y

    def load(self, stored: Mapping[str, np.ndarray]) -> None:
        """The reverse of `save`."""
        for name in (name for name in stored if not name.endswith(".bias")):
            self.taps[name] = len(stored[name])
            self.weights[name] = torch.tensor(stored[name]).permute(2, 0, 1).flatten(1).contiguous().requires_grad_()
            self.biases[name] = torch.tensor(stored[f"{name}.bias"], requires_grad=True)

    def save(self, path: Path) -> None:
        """Rounded to eight significant bits, and laid out as `network.evaluate` reads them."""
        stored = {f"{name}.bias": bias for name, bias in self.biases.items()}
        for name, weight in self.weights.items():
            stored[name] = weight.reshape(len(weight), self.taps[name], -1).permute(1, 2, 0)
        rounded = {name: value.detach().bfloat16().half().contiguous().numpy() for name, value in stored.items()}
        np.savez_compressed(path, **rounded)


def _band_matrix(edges_hz: np.ndarray) -> Tensor:
    return torch.tensor(np.digitize(FREQS, edges_hz)[:, None] == np.arange(1, len(edges_hz)), dtype=torch.float32)


BARK_BANDS = _band_matrix(600 * np.sinh(np.linspace(np.arcsinh(90 / 600), np.arcsinh(8000 / 600), 37)))
THIRD_OCTAVES = _band_matrix(134 * 2 ** (np.arange(16) / 3))


def losses(output: Tensor, target: Tensor) -> dict[str, Tensor]:
    """Three views of the error in spectra (scene, 2, frame, BINS), as real and imaginary parts, 16 ms a frame.

    The target has a mean power of one.
    """
    power, wanted = (spectrum.square().sum(dim=1) + 1e-7 for spectrum in (output, target))
    size, wanted_size = (0.15 * power.log()).exp(), wanted**0.15
    cosine = (output * target).sum(dim=1) * (power * wanted).rsqrt()
    spectral = (size - wanted_size).square() + 0.3 * size * wanted_size * (1 - cosine)
    return {
        "spectral": spectral.mean(),
        "loudness": 0.3 * _loudness_error(power @ BARK_BANDS / BINS, wanted @ BARK_BANDS / BINS),
        "envelope": 0.15 * _envelope_error((power @ THIRD_OCTAVES).sqrt(), (wanted @ THIRD_OCTAVES).sqrt()),
    }


def _loudness_error(power: Tensor, wanted: Tensor) -> Tensor:
    """Differences of loudness in (scene, frame, band), after Martín-Doñas et al. (2018).

    Steady colouration and slow changes of level count little, and added sound counts more than missing sound.
    """
    colour = (power.mean(dim=1, keepdim=True) + 1e-4) / (wanted.mean(dim=1, keepdim=True) + 1e-4)
    wanted = wanted * colour.clip(0.1, 10)
    level = (wanted.sum(dim=2, keepdim=True) + 3e-4) / (power.sum(dim=2, keepdim=True) + 3e-4)
    power = power * level.clip(1e-3, 5) ** 0.7
    loudness, wanted_loudness = (power + 1e-7) ** 0.23, (wanted + 1e-7) ** 0.23
    heard = ((loudness - wanted_loudness).abs() - 0.2 * torch.minimum(loudness, wanted_loudness)).relu()
    added = ((power + 3e-6) / (wanted + 3e-6) - 1.5).clip(0, 10)
    frames = (heard.square().mean(dim=2) + 1e-8).sqrt() + 0.3 * (heard * added).mean(dim=2)
    return (avg_pool1d(frames[:, None] ** 4, 20, 10) + 1e-12).sqrt().mean(dim=2).sqrt().mean()


def _envelope_error(envelope: Tensor, wanted: Tensor) -> Tensor:
    """One less the correlation of (scene, frame, band) over 0.4 s, during speech: what intelligibility needs."""
    ours, theirs = (values.unfold(1, 24, 8) for values in (envelope, wanted))
    speech = (theirs.square().mean(dim=3).sum(dim=2, keepdim=True) > 1).float()
    ours, theirs = (values - values.mean(dim=3, keepdim=True) for values in (ours, theirs))
    correlation = (ours * theirs).sum(dim=3) * (ours.square().sum(dim=3) * theirs.square().sum(dim=3) + 1e-6).rsqrt()
    return (speech * (1 - correlation)).mean()


def fit(layers: Layers, batch_losses: Callable[[], dict[str, Tensor]], steps: int, seed: int) -> None:
    """Muon for the weights and Adam for the biases, at a rate that falls to zero over the last two thirds."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    batch_losses()  # makes the weights
    momenta = {name: torch.zeros_like(weight) for name, weight in layers.weights.items()}
    adam = torch.optim.Adam(layers.biases.values())
    history = []
    for step in track(range(steps), "Training"):
        rate = 3e-3 * min((step + 1) / 50, 1, 1.5 * (1 - step / steps))
        parts = batch_losses()
        sum(parts.values()).backward()
        torch.nn.utils.clip_grad_norm_([*layers.weights.values(), *layers.biases.values()], 0.3)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        adam.zero_grad()
        with torch.no_grad():
            for name, weight in layers.weights.items():
                momenta[name].lerp_(weight.grad, 0.07)
                update = _orthogonalised(weight.grad.lerp(momenta[name], 0.93))
                weight -= rate * (0.2 * max(weight.shape) ** 0.5 * update + 0.03 * weight)
                weight.grad = None
        history.append([part.item() for part in parts.values()])
        if (step + 1) % max(steps // 40, 1) == 0:
            print(step + 1, dict(zip(parts, np.mean(history, axis=0).round(5).tolist(), strict=True)), flush=True)
            history = []


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With all singular values near one (Jordan et al., 2024). PyTorch's Muon does this in bfloat16, slow on a CPU."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
