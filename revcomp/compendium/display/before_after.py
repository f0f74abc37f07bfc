"""Spectrograms of a recording before and after enhancement, for files of any length."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...algorithms.arrays import Real
from ...algorithms.transform import Stft, stft
from ...lab.audio.reading import AudioFile
from ...lab.files import atomic_path

COLUMNS = 1500  # at most; the frames of a long file are averaged
RANGE_DB = 80.0

Source = tuple[Path, int, int | None]  # file, channel and audio track


def save_before_after(before: Source, after: Source, seconds: float, target: Path) -> None:
    """Draw the first `seconds` of one channel above those of another, on one colour scale."""
    (first, config), (second, other) = _spectrogram(*before, seconds), _spectrogram(*after, seconds)
    first = first[config.freqs <= other.rate / 2] / config.hop**2  # WebM may have another rate
    second = second[other.freqs <= config.rate / 2] / other.hop**2
    top = max(first.max(), second.max(), 1e-30)
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots(2, sharex=True, sharey=True)
    titles = f"Before: {before[0].name}", f"After: {after[0].name}"
    for ax, power, title in zip(axes, (first, second), titles, strict=True):
        image = ax.imshow(
            10 * np.log10(power / top + 1e-20),
            origin="lower",
            aspect="auto",
            cmap="magma",
            extent=(0, seconds, 0, min(config.rate, other.rate) / 2000),
            vmin=-RANGE_DB,
            vmax=0,
        )
        ax.set_title(title, parse_math=False)
        ax.set_ylabel("Frequency (kHz)")
    axes[1].set_xlabel("Time (s)")
    figure.colorbar(image, ax=axes, label="Power (dB below the maximum)")
    with atomic_path(target) as partial:
        figure.savefig(partial, dpi=130)


def _spectrogram(path: Path, channel: int, track: int | None, seconds: float) -> tuple[Real, Stft]:
    """(freq, column) mean power, read a piece at a time, and the transform."""
    with AudioFile(path, track) as file:
        config = Stft.from_seconds(file.samplerate)
        frames = -(-round(seconds * config.rate) // config.hop)
        per_column = -(-frames // COLUMNS)
        sums = np.zeros((-(-frames // per_column), len(config.freqs)))
        last_hop = np.zeros(config.hop)
        for first in range(0, frames, 256):
            block = file.read(256 * config.hop)[channel]  # a file may be shorter than its take
            samples = np.concatenate([last_hop, block, np.zeros(256 * config.hop - len(block))])
            power = np.abs(stft(samples, config)[:, 1 : 1 + min(256, frames - first)]) ** 2
            np.add.at(sums, (first + np.arange(power.shape[1])) // per_column, power.T)
            last_hop = samples[-config.hop :]
    return sums.T / np.bincount(np.arange(frames) // per_column), config
