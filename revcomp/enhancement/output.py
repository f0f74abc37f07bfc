"""From a filtered block to its output, once the gains of the whole recording are known."""

from dataclasses import dataclass

import numpy as np

from ..algorithms.arrays import Real
from .gains import Route
from .tracks.mixer import preserve_image


@dataclass(frozen=True)
class FilteredBlock:
    """A block that waits for its gains.

    Attributes
    ----------
    shape : (mic, sample) of the input
    tracks : for each route its output (channel, sample)
    remarks : for the user
    unfiltered : the kept channels (sample,) that hold no speech in this block
    linked : the input (sample,) of the kept channels that belong to separate tracks and share sound
    own : the samples that no other block accounts for
    inputs : the `removals.profile` of the input in those samples, by route; a kept channel is a source of its own
    """

    shape: tuple[int, ...]
    tracks: dict[Route, Real]
    remarks: list[str]
    unfiltered: dict[int, Real]
    linked: dict[int, Real]
    own: slice
    inputs: dict[Route, Real]

    def mix(self, gains: dict[Route, float]) -> Real:
        """(sample,) the sum of the tracks."""
        return sum((gains[route] * output[0] for route, output in self.tracks.items()), np.zeros(self.shape[1]))

    def every_channel(self, gains: dict[Route, float], pause_gains: Real, rate: int) -> Real:
        """(mic, sample) the kept channels. The unfiltered ones get their `pause_gains` (mic,)."""
        channels = np.zeros(self.shape)
        for route, output in self.tracks.items():
            channels[list(route.channels)] = gains[route] * output
        for mic, samples in self.unfiltered.items():
            channels[mic] = pause_gains[mic] * samples
        if linked := list(self.linked):
            channels[linked] = preserve_image(np.array(list(self.linked.values())), channels[linked], rate)
        return channels
