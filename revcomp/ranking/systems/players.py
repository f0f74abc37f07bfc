"""The listening examples of a benchmark's report."""

from itertools import cycle
from pathlib import Path

from ...lab.files import atomic_path
from ..comparison import Comparison
from . import analysis, listening
from .benchmark import Benchmark
from .systems import BASELINE
from .testset import write_wav

FOLDER = "players"
N_ITEMS, N_BASELINES = 3, 2


def write_players(benchmark: Benchmark, comparison: Comparison, folder: Path) -> dict[str, dict[str, str]]:
    """Save the sounds of a few items. Returns, under each item's title, each sound's label with its file in `folder`.

    The items are spread over the manifest and over the numbers of microphones; their scores play no part. The
    baselines are the best in the first metric with so many microphones.
    """
    for stale in (folder / FOLDER).glob("item[0-9]_sound*.wav"):
        stale.unlink()
    players: dict[str, dict[str, str]] = {}
    first = comparison.headline[0]
    for number, (count, block) in zip(range(N_ITEMS), cycle(analysis.by_microphones(comparison).items())):
        item = block.scores.isel(item=block.scores.sizes["item"] * (2 * number + 1) // (2 * N_ITEMS))
        name, microphones = str(item["item"].values), analysis.microphones(count)
        ranks = block.ranks(first).dropna().drop([BASELINE, *comparison.own], errors="ignore")
        best = list(ranks.sort_values(kind="stable").index[:N_BASELINES])
        heard = [each for each in dict.fromkeys([*comparison.own, comparison.baseline, *best]) if each != BASELINE]
        sounds = players.setdefault(f"{name}: {item.room.values}, {item.noise.values} noise, {microphones}", {})
        for index, (system, signal) in enumerate(listening.clips(benchmark, name, heard).items()):
            file = f"{FOLDER}/item{number}_sound{index}.wav"
            sounds[f"{system} (yours)" if system in comparison.own else system] = file
            with atomic_path(folder / file) as temporary:
                write_wav(temporary, signal)
    return players
