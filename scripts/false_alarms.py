"""Simulate the false alarms and the power of the paired test, and print the table of docs/comparison.md."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from revcomp.algorithms.arrays import Real
from revcomp.lab import statistics

RUNS = 20000
SHIFT = 4.0  # the true difference at which the power is found, in true standard errors


def crossed(sizes: Sequence[int], speakers: int) -> pd.DataFrame:
    """The groups of a design in which each speaker is heard at `sizes[i]` positions in room i."""
    return pd.DataFrame(product(np.repeat(range(len(sizes)), sizes), range(speakers)), columns=["room", "speaker"])


DESIGNS = {
    "2 rooms × 10 speakers": crossed([1, 1], 10),
    "2 rooms of 6:1 × 5 speakers": crossed([6, 1], 5),
    "3 rooms × 10 speakers": crossed([1] * 3, 10),
    "5 rooms × 7 speakers": crossed([1] * 5, 7),
    "rooms of 6:1:1:1:1 × 7 speakers": crossed([6, 1, 1, 1, 1], 7),
    "rooms of 6:1:1:1:1, 7 speakers in turn": crossed([6, 1, 1, 1, 1], 3).assign(speaker=np.arange(30) % 7),
    "2 rooms of 5 and 10 of 1 × 3 speakers": crossed([5, 5] + [1] * 10, 3),
    "12 rooms × 10 speakers": crossed([1] * 12, 10),
}
# The deviations of a room's and of a speaker's effect over that of an item, and a factor for the first room.
EFFECTS = list(product([0, 0.5, 1, 3], [0, 1, 3], [1, 3, 1 / 3]))


def differences(groups: pd.DataFrame, room_sd: float, speaker_sd: float, first_room: float, runs: int) -> Real:
    """(item, run) between two equal methods. `first_room` scales the effect of that room and of its items."""
    rng = np.random.default_rng(0)
    room, speaker = (rng.standard_normal((groups[name].max() + 1, runs))[groups[name]] for name in ("room", "speaker"))
    scale = np.where(groups.room == 0, first_room, 1)[:, None]
    return scale * (rng.standard_normal((len(groups), runs)) + room_sd * room) + speaker_sd * speaker


def share_significant(values: Real, groups: pd.DataFrame) -> float:
    """Of the runs of `values` (item, run), each tested on its own."""
    return float(np.mean(statistics.from_zero(pd.DataFrame(values), groups).p < statistics.ALPHA))


def main() -> None:
    for name, groups in DESIGNS.items():
        worst = max(share_significant(differences(groups, *effect, RUNS), groups) for effect in EFFECTS)
        values = differences(groups, 1, 1, 1, RUNS)
        plain = np.mean(stats.ttest_1samp(values, 0).pvalue < statistics.ALPHA)
        power = share_significant(values + SHIFT * values.mean(axis=0).std(), groups)
        typical = share_significant(values, groups)
        print(f"| {name} | {100 * plain:.0f} | {100 * typical:.1f} | {100 * worst:.1f} | {100 * power:.0f} |")


if __name__ == "__main__":
    main()
