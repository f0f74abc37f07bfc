"""The gains that bring the filtered blocks back to the level of the input's speech, decided for the whole recording.

The filters return the direct sound, which is weaker than the recording. How much weaker depends on the room and on the
channels that were filtered together. Each such set of channels therefore gets one gain, which never changes.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..algorithms.arrays import Real
from .offline.settings import Settings
from .offline.spectra import Mask
from .tracks.levels import hop_energy

SEGMENT = 16  # frames over which input and output are compared
HEADROOM = 0.98  # of the input's peak, so that a gain alone never engages the limiter


@dataclass(frozen=True)
class Route:
    """How speech reaches the output: through these `channels`, from a `source` as `Sources.follow` finds it."""

    channels: tuple[int, ...]
    source: int = 0
    sensitivity_db: float = 0.0


@dataclass
class _Totals:
    """Energies and peaks of one route. `loss` sums ln(input / output) of the segments, weighted by their output."""

    input: float = 0.0
    noise: float = 0.0
    output: float = 0.0
    loss: float = 0.0
    input_peak: float = 0.0
    output_peak: float = 0.0
    loudest_block: float = 0.0


class Gains:
    """Collects the energies before and after filtering, and derives each route's gain from them."""

    def __init__(self, hop: int, settings: Settings) -> None:
        self._hop, self._settings = hop, settings
        self._totals: dict[Route, _Totals] = defaultdict(_Totals)

    def add(self, route: Route, reference: Real, output: Real, noise_share: float, usable: Mask) -> None:
        """Record signals (channel, sample) in their `usable` frames (frame,). `noise_share` is that of all frames."""
        before, after = hop_energy(reference, self._hop), hop_energy(output, self._hop)
        noise, usable = noise_share * before.mean(), usable[: len(before)]
        starts = np.arange(0, len(before), SEGMENT)
        speech, kept = (np.add.reduceat(energy * usable, starts) for energy in (before - noise, after))
        loss = np.clip(speech[kept > 0] / kept[kept > 0], 1, self._settings.max_gain**4)
        totals = self._totals[route]
        totals.input += float(before @ usable)
        totals.noise += noise * usable.sum()
        totals.output += kept.sum()
        totals.loss += float(kept[kept > 0] @ np.log(loss))
        totals.input_peak = max(totals.input_peak, reference.max(), -reference.min())
        totals.output_peak = max(totals.output_peak, output.max(), -output.min())
        totals.loudest_block = max(totals.loudest_block, kept.sum() / len(output))

    def decide(self, scale_of: Callable[[Route], float]) -> dict[Route, float]:
        """Each route's gain. `scale_of` gives the factor that its input needs to have the level of its source."""
        routes, totals = list(self._totals), list(self._totals.values())
        scale = np.array([scale_of(route) for route in routes])
        gains = scale
        if any(total.output for total in totals):
            gains = scale * self._equalisers(totals, scale)
            gains *= self._common_gain(totals, scale, gains)
        return dict(zip(routes, gains.tolist(), strict=True))

    def _equalisers(self, totals: list[_Totals], scale: Real) -> Real:
        """(route,) factors after which speech has lost the same level on every route.

        A route with very little output served in pauses only. What it lost was noise, which must not be brought back.
        """
        output, loss, loudest = np.transpose([(total.output, total.loss, total.loudest_block) for total in totals])
        usual = loss @ scale**2 / (output @ scale**2)
        own = np.divide(loss, output, out=np.full(len(totals), usual), where=output > 0)
        strength = (loudest * scale**2 / np.max(loudest * scale**2)) ** 2
        trust = strength / (strength + 10 ** (-self._settings.pause_db / 5))
        return np.exp(trust * (own - usual) / 2)

    def _common_gain(self, totals: list[_Totals], scale: Real, gains: Real) -> float:
        """The factor that gives the output the energy of the input's speech.

        It lifts no peak above the input's, and is below one only if the output would hold more energy than the input.
        """
        before, noise = scale**2 @ [(total.input, total.noise) for total in totals]
        after = gains**2 @ [total.output for total in totals]
        input_peak = np.max(scale * [total.input_peak for total in totals])
        output_peak = np.max(gains * [total.output_peak for total in totals])
        gain = min(
            np.sqrt(max(before - noise, 0) / after), HEADROOM * input_peak / output_peak, self._settings.max_gain
        )
        return float(min(max(gain, 1), np.sqrt(before / after)))
