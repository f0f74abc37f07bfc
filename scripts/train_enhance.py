"""Train the learnt post-filter of `revcomp.enhance`, and write its weights into the package. Needs extra `whisper`."""

from collections.abc import Sequence
from pathlib import Path

import cyclopts
import numpy as np
import torch
from torch import Tensor
from training import filtered, fit, synthesised
from training_examples import NO_WPE_SHARE, RATE, Example, as_example, random_stretches, recording, stored_examples
from training_layers import Layers
from training_losses import losses
from training_recogniser import Recogniser

from revcomp.enhancement import Settings
from revcomp.enhancement.offline import learnt
from revcomp.enhancement.offline.chain import beamform, dereverberate
from revcomp.enhancement.offline.network import BINS
from revcomp.enhancement.offline.observation import Observation
from revcomp.enhancement.offline.postfilter import wiener_gain
from revcomp.enhancement.offline.spectra import transform_for

BATCH, FRAMES = 4, 112
COLOURATION_FROM, RECOGNISER_FROM = 1 / 3, 3 / 4  # shares of the steps


def example(seed: int, number: int) -> Example:
    """A scene through the chain, now and then without WPE or the beamformer."""
    rng = np.random.default_rng([seed, number])
    signal, direct = recording(rng)
    settings = Settings(wpe=rng.random() > NO_WPE_SHARE, beamformer=rng.random() > NO_WPE_SHARE)
    observation = Observation(signal, RATE, settings)
    beam = beamform(observation, *dereverberate(observation))
    parts = learnt.candidates(beam, *learnt.neighbouring_frames(beam.output[:BINS]))
    features = learnt.features(beam, wiener_gain(beam, observation.config, settings), parts)
    return as_example(features, parts, observation.transform(direct[None])[:BINS, 0])


def train(files: Sequence[Path], steps: int, seed: int, checkpoint: Path, recogniser: Recogniser) -> Layers:
    """The recogniser doubles the time of a step, so it joins late. It gets half as many stretches, twice as long."""
    layers, config = Layers(), transform_for(RATE)

    def batch_losses(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        late = done >= RECOGNISER_FROM
        batch = random_stretches(files, *((BATCH // 2, 2 * FRAMES) if late else (BATCH, FRAMES)), rng)
        output, target, beam = (synthesised(x, config.synthesis_window, config.hop) for x in filtered(batch, layers))
        parts = losses(output, target, colouration=done >= COLOURATION_FROM)
        return parts | {"recogniser": recogniser.loss(output, target, beam) if late else torch.zeros(())}

    fit(layers, batch_losses, steps, seed, checkpoint)
    return layers


def main(
    folder: Path,
    *,
    scenes: int = 3000,
    steps: int = 24000,
    seed: int = 0,
    bfloat16: bool = False,
    out: Path | None = None,
) -> None:
    """Simulate `scenes` into `folder`, 5 MB each, and train on them. The same command resumes a stopped run.

    `bfloat16` runs the recogniser in that format, which is faster only on processors that have instructions for it.
    """
    files, checkpoint = (
        stored_examples(example, folder / "enhance", seed, scenes),
        f"enhance-{seed}-{scenes}-{steps}.pt",
    )
    train(files, steps, seed, folder / checkpoint, Recogniser(bfloat16=bfloat16)).save(out or Path(learnt.WEIGHTS))


if __name__ == "__main__":
    cyclopts.run(main)
