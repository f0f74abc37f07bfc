"""What training either network takes: its output in PyTorch, and a loop that can be resumed."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor
from torch.nn.functional import pad
from training_examples import STEPS, Example
from training_layers import Layers

from revcomp.algorithms.arrays import Real
from revcomp.enhancement.offline.learnt import GAIN, OUTPUTS, REACH
from revcomp.enhancement.offline.network import network
from revcomp.lab.files import atomic_path

LEARNING_RATE = 3.5e-3
FALLING = 0.5  # the share of the steps over which the learning rate falls
SAVED_EVERY = 250  # steps


def filtered(batch: Example, layers: Layers) -> tuple[Tensor, Tensor, Tensor]:
    """The output of `learnt.corrected`, its target and the beam, (scene, frame, 2, BINS), of a batch (scene, frame)."""
    outputs = []
    for stretch in batch:  # one at a time, which stays in the processor's cache
        features, spectra = torch.from_numpy(stretch["features"]).float(), torch.from_numpy(stretch["spectra"]).float()
        features /= STEPS
        logit, weights = network(features, OUTPUTS, layers).transpose(1, 2).contiguous().split([1, OUTPUTS - 1], dim=1)
        mixed = spectra[:, 0] + REACH * (weights.tanh()[:, :, None] * spectra[:, 1:-1]).sum(dim=1)
        outputs.append((logit + 2 * features[:, None, :, GAIN]).sigmoid() * mixed)
    target, beam = (torch.from_numpy(batch["spectra"][:, :, index]).float() for index in (-1, 0))
    return torch.stack(outputs), target, beam


def synthesised(spectra: Tensor, window: Real, hop: int) -> Tensor:
    """(scene, sample) overlap-add of (scene, frame, 2, BINS), under a `window` that ends with the frame."""
    pieces = torch.fft.irfft(pad(torch.complex(spectra[:, :, 0], spectra[:, :, 1]), (0, 1)))[..., -len(window) :]
    hops = (pieces * torch.tensor(window, dtype=torch.float32)).split(hop, dim=2)
    return sum(pad(part, (0, 0, n, len(hops) - 1 - n)) for n, part in enumerate(hops)).flatten(1)


def fit(
    layers: Layers,
    batch_losses: Callable[[np.random.Generator, float], dict[str, Tensor]],
    steps: int,
    seed: int,
    checkpoint: Path,
) -> None:
    """Muon for the weights and Adam for the biases, at a rate that falls to zero at the end.

    `batch_losses` gets the step's generator and the share of the steps that is done. The state is saved in
    `checkpoint`, and a run that finds one there goes on as if it had never stopped.
    """
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    batch_losses(np.random.default_rng(seed), 0)  # makes the weights
    first, momenta = 0, {name: torch.zeros_like(weight) for name, weight in layers.weights.items()}
    saved = torch.load(checkpoint) if checkpoint.exists() else None
    if saved:
        first, momenta, layers.weights, layers.biases = saved["state"]
    adam = torch.optim.Adam(layers.biases.values())
    if saved:
        adam.load_state_dict(saved["adam"])
    history = []
    for step in track(range(first, steps), "Training"):
        rate = LEARNING_RATE * min((step + 1) / 50, 1, (1 - step / steps) / FALLING)
        parts = batch_losses(np.random.default_rng([seed, step, 2]), step / steps)
        sum(parts.values()).backward()
        torch.nn.utils.clip_grad_norm_([*layers.weights.values(), *layers.biases.values()], 0.3)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        adam.zero_grad()
        with torch.no_grad():
            for name, weight in layers.weights.items():
                momenta[name].lerp_(weight.grad, 0.07)
                update = _orthogonalised(weight.grad.lerp(momenta[name], 0.93).flatten(0, 1))
                weight -= rate * (0.2 * max(update.shape) ** 0.5 * update.reshape(weight.shape) + 0.03 * weight)
                weight.grad = None
        history.append({name: part.item() for name, part in parts.items()})
        if (step + 1) % SAVED_EVERY == 0 or step + 1 == steps:
            state = step + 1, momenta, layers.weights, layers.biases
            with atomic_path(checkpoint) as path:
                torch.save({"state": state, "adam": adam.state_dict()}, path)
            means = {name: round(float(np.mean([row[name] for row in history])), 5) for name in parts}
            print(step + 1, means, flush=True)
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
