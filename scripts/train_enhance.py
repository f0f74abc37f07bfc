"""Train the learnt post-filter of `revcomp.enhance`, and write its weights into the package. Needs PyTorch."""

from pathlib import Path

import cyclopts
import joblib
import numpy as np
import torch
from training import Layers, fit, losses
from training_scenes import RATE, draw_scene

from revcomp.algorithms.blind import Settings, learnt
from revcomp.algorithms.blind.chain import beamform, dereverberate
from revcomp.algorithms.blind.network import BINS, network
from revcomp.algorithms.blind.observation import Observation
from revcomp.algorithms.blind.postfilter import wiener_gain

BATCH, FRAMES = 8, 112


def example(seed: int, number: int) -> tuple[np.ndarray, np.ndarray]:
    """A scene through the chain: features (frame, BINS, feature), and the spectra (8, frame, BINS).

    Those are the real and imaginary parts of the three candidates and of the target.
    """
    scene = draw_scene(np.random.default_rng([seed, number]))
    observation = Observation(scene.signal, RATE, Settings())
    beam = beamform(observation, *dereverberate(observation))
    target = observation.transform(scene.direct[None])[:BINS, 0]
    # Early reflections add to the direct sound by a factor that nothing can tell, so the target takes the beam's level.
    strong = np.abs(target) > np.quantile(np.abs(target), 0.97)
    target *= np.median(np.abs(beam.output[:BINS][strong] / target[strong]))
    spectra = np.array([*learnt.candidates(beam), target]) / np.sqrt(np.mean(np.abs(target) ** 2))
    parts = np.stack([spectra.real, spectra.imag], axis=1).reshape(8, BINS, -1).transpose(0, 2, 1)
    features = learnt.features(beam, wiener_gain(beam, observation.config, observation.settings))
    return features.astype(np.float16), parts.astype(np.float16, order="C")


def train(examples: list[tuple[np.ndarray, np.ndarray]], steps: int, seed: int, layers: Layers) -> None:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)

    def batch_losses() -> dict[str, torch.Tensor]:
        features = torch.zeros(BATCH, FRAMES, BINS, learnt.FEATURES)
        spectra = torch.zeros(BATCH, 8, FRAMES, BINS)
        for row, index in enumerate(rng.integers(len(examples), size=BATCH)):
            inputs, parts = map(torch.from_numpy, examples[index])
            frames = (rng.integers(max(len(inputs) - FRAMES, 0) + 1) + torch.arange(FRAMES)) % len(inputs)
            features[row], spectra[row] = inputs[frames], parts[:, frames]
        logit, summed, removed = network(features, learnt.OUTPUTS, layers).permute(3, 0, 1, 2).contiguous()[:, :, None]
        mixed = spectra[:, :2] + 1.5 * summed.tanh() * spectra[:, 2:4] + 1.5 * removed.tanh() * spectra[:, 4:6]
        return losses((logit + 2 * features[:, None, ..., 11]).sigmoid() * mixed, spectra[:, 6:])

    fit(layers, batch_losses, steps)


def main(*, scenes: int = 2000, steps: int = 6000, seed: int = 0, out: Path | None = None) -> None:
    """Simulate `scenes`, which take 4 MB of memory each, and train on them for `steps`."""
    examples = joblib.Parallel(-1)(joblib.delayed(example)(seed, number) for number in range(scenes))
    layers = Layers()
    train(examples, steps, seed, layers)
    layers.save(out or Path(str(learnt.WEIGHTS)))


if __name__ == "__main__":
    cyclopts.run(main)
