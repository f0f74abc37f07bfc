"""The examples that the networks learn from: random scenes after the chain's earlier stages, kept on disk."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.progress import track

from revcomp.algorithms.arrays import Real
from revcomp.enhancement.offline.network import BINS
from revcomp.lab.files import atomic_path
from revcomp.lab.parallel import parallel_map
from revcomp.lab.scenes import RandomScene, random_scene

RATE = 16000
STEPS = 48  # the features are stored as bytes, with so many steps to a unit
NO_WPE_SHARE = 0.06  # of the scenes, so that the network also works in an ablation
TURNS_SHARE = 0.1

Example = np.ndarray  # a record for each frame: its "features" (BINS, feature) and "spectra" (spectrum, 2, BINS)


def recording(
    rng: np.random.Generator, duration_s: float | None = None, pause: slice = slice(0), *, other_voice: bool = False
) -> tuple[Real, Real]:
    """The microphone signals (mic, sample) and the direct sound at the first (sample,).

    In some a second talker takes over. Nobody speaks during the samples of the `pause`. With `other_voice`, the
    scene is one with a voice other than read speech.
    """
    scene = random_scene(rng, duration_s=duration_s)
    while other_voice and not scene.voice_kind:
        scene = random_scene(rng, duration_s=duration_s)
    length = len(scene.speech)
    speaking, first = np.ones(length, bool), np.arange(length) < rng.uniform(0.3, 0.7) * length
    speaking[pause] = False
    if rng.random() < TURNS_SHARE and not scene.dry:
        other = random_scene(rng, scene.room.positions, duration_s=length / RATE)
        talkers = [_only(scene, speaking & first), _only(other, speaking & ~first)]
    else:
        talkers = [_only(scene, speaking)]
    return scene.noise + sum(each.reverberant for each in talkers), sum(each.direct[0] for each in talkers)


def _only(scene: RandomScene, speaking: np.ndarray) -> RandomScene:
    return scene if speaking.all() else replace(scene, speech=scene.speech * speaking)


def as_example(features: np.ndarray, parts: np.ndarray, target: np.ndarray) -> Example:
    """From features (frame, BINS, feature), candidates (candidate, freq, frame) and a target (freq, frame)."""
    # Early reflections add to the direct sound by a factor that nothing can tell, so the target takes the beam's level.
    strong = np.abs(target) > np.quantile(np.abs(target), 0.97)
    target = target * np.median(np.abs(parts[0][strong] / target[strong]))
    spectra = np.array([*parts, target]) / np.sqrt(np.mean(np.abs(target) ** 2))
    spectra = np.pad(spectra, ((0, 0), (0, BINS - len(target)), (0, 0))).transpose(2, 0, 1)
    layout = [("features", np.int8, features.shape[1:]), ("spectra", np.float16, (spectra.shape[1], 2, BINS))]
    example = np.empty(len(features), layout)
    example["features"] = np.rint(features * STEPS).clip(-127, 127)
    example["spectra"] = np.stack([spectra.real, spectra.imag], axis=2)
    return example


def store(make: Callable[[int, int], Example], folder: Path, seed: int, number: int) -> Path:
    """The file of the example that `make` gives for this seed and number. One that exists is kept."""
    path = folder / f"{seed}-{number}.npy"
    if not path.exists():
        with atomic_path(path) as temporary:
            np.save(temporary, make(seed, number))
    return path


def stored_examples(make: Callable[[int, int], Example], folder: Path, seed: int, count: int) -> list[Path]:
    """The files of the first `count` examples."""
    made = parallel_map(store, [(make, folder, seed, number) for number in range(count)])
    return list(track(made, "Simulating", total=count))


def random_stretches(files: Sequence[Path], size: int, length: int, rng: np.random.Generator) -> Example:
    """(size, length) frames of random examples. One that is too short is looped."""
    examples = [np.load(files[index], mmap_mode="r") for index in rng.integers(len(files), size=size)]
    stretches = [each[rng.integers(max(len(each) - length, 0) + 1) :][:length] for each in examples]
    return np.stack([np.resize(stretch, length) for stretch in stretches])
