"""Train the learnt post-filter of `revcomp.enhance`, and write its weights into the package. Needs PyTorch."""

from pathlib import Path

import cyclopts
import numpy as np
from training import Example, Layers, as_example, filter_batch, fit, losses
from training_scenes import RATE, draw_scene

from revcomp.enhancement import Settings
from revcomp.enhancement.offline import learnt
from revcomp.enhancement.offline.chain import beamform, dereverberate
from revcomp.enhancement.offline.network import BINS
from revcomp.enhancement.offline.observation import Observation
from revcomp.enhancement.offline.postfilter import wiener_gain
from revcomp.lab.parallel import parallel_map

BATCH, FRAMES = 8, 112


def example(seed: int, number: int) -> Example:
    """A scene through the chain."""
    scene = draw_scene(np.random.default_rng([seed, number]))
    observation = Observation(scene.signal, RATE, Settings())
    beam = beamform(observation, *dereverberate(observation))
    features = learnt.features(beam, wiener_gain(beam, observation.config, observation.settings))
    return as_example(features, learnt.candidates(beam), observation.transform(scene.direct[None])[:BINS, 0])


def train(examples: list[Example], steps: int, seed: int, layers: Layers) -> None:
    rng = np.random.default_rng(seed)
    fit(layers, lambda: losses(*filter_batch(examples, BATCH, FRAMES, layers, rng)), steps, seed)


def main(*, scenes: int = 2000, steps: int = 6000, seed: int = 0, out: Path | None = None) -> None:
    """Simulate `scenes`, which take 4 MB of memory each, and train on them for `steps`."""
    examples = list(parallel_map(example, [(seed, number) for number in range(scenes)]))
    layers = Layers()
    train(examples, steps, seed, layers)
    layers.save(out or Path(learnt.WEIGHTS))


if __name__ == "__main__":
    cyclopts.run(main)
