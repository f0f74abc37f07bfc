"""Spectrograms of a recording before and after enhancement, for files of any length."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...algorithms.arrays import Real
from ...algorithms.transform import Stft, stft
from ...lab.audio.reading import open_audio, read_block
from ...lab.files import atomic_path

COLUMNS = 1500  # at most; the frames of a long file are averaged
RANGE_DB = 80.0


def save_before_after(before: Path, channel: int, after: Path, length: int, target: Path) -> None:
    """Draw `length` samples of a `channel` of one file above those of another file, on one colour scale."""
    (first, config), (second, _) = _spectrogram(before, channel, length), _spectrogram(after, 0, length)
    top = max(first.max(), second.max(), 1e-30)
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots(2, sharex=True, sharey=True)
    for ax, power, title in zip(axes, (first, second), (f"Before: {before.name}", f"After: {after.name}"), strict=True):
        image = ax.imshow(
            10 * np.log10(power / top + 1e-20),
            origin="lower",
            aspect="auto",
            cmap="magma",
            extent=(0, length / config.rate, 0, config.rate / 2000),
            vmin=-RANGE_DB,
            vmax=0,
        )
        ax.set_title(title, parse_math=False)
        ax.set_ylabel("Frequency (kHz)")
    axes[1].set_xlabel("Time (s)")
    figure.colorbar(image, ax=axes, label="Power (dB below the maximum)")
    with atomic_path(target) as partial:
        figure.savefig(partial, dpi=130)


def _spectrogram(path: Path, channel: int, length: int) -> tuple[Real, Stft]:
    """(freq, column) mean power, read a piece at a time, and the transform."""
    with open_audio(path) as file:
        config = Stft.from_seconds(file.samplerate)
        frames = -(-length // config.hop)
        per_column = -(-frames // COLUMNS)
        sums = np.zeros((-(-frames // per_column), len(config.freqs)))
        last_hop = np.zeros(config.hop)
        for first in range(0, frames, 256):
            samples = np.concatenate([last_hop, read_block(file, 256 * config.hop)[channel]])
            power = np.abs(stft(samples, config)[:, 1 : 1 + min(256, frames - first)]) ** 2
            np.add.at(sums, (first + np.arange(power.shape[1])) // per_column, power.T)
            last_hop = samples[-config.hop :]
    return sums.T / np.bincount(np.arange(frames) // per_column), config
