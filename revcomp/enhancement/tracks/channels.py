"""Which channels of a block hold speech, and which of those share one sound field.

Such a group is a track: an array, or a single microphone. No talker may be lost, and none is to come out worse than on
their best channel. So a channel with speech is left out only if another one of its track has the same speech.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from ...algorithms.arrays import Real
from ...algorithms.faults import faint
from ..offline.chain import wetness
from ..offline.observation import Observation
from ..offline.settings import Settings
from ..offline.spectra import HOP_S, transform_for
from .copies import change_products, originals
from .levels import EDGE, NEAR_PEAK, Level, least_speech_rise
from .links import Links

NO_SPEECH = "holds no speech"


@dataclass(frozen=True)
class Track:
    """Channels with the same talkers, the reference first.

    Attributes
    ----------
    inverted : for each of the channels, whether its polarity is the reverse of the reference's
    level : of the reference
    hears : the references of the other tracks with which it shares sound
    speech_db : the level of its speech on each channel that picks it up, used or not; the reference comes first
    equivalent : its channels and their copies, if those are more than one
    clipped : the channels with its speech that clip, used or not
    relieves : the channels of other tracks that fail for a time, while this track has all of their speech
    """

    channels: list[int]
    inverted: list[bool]
    level: Level = field(compare=False)
    hears: set[int] = field(default_factory=set, compare=False)
    speech_db: dict[int, float] = field(default_factory=dict, compare=False)
    equivalent: set[int] = field(default_factory=set, compare=False)
    clipped: set[int] = field(default_factory=set, compare=False)
    relieves: set[int] = field(default_factory=set, compare=False)


@dataclass(frozen=True)
class Layout:
    """What the channels of a block are.

    Attributes
    ----------
    tracks : those that the mix is made of
    spare : a track for each other channel that holds speech
    faults : why each channel that is in none of `tracks` is not
    labels : the channels' names in remarks
    """

    tracks: list[Track]
    spare: list[Track]
    faults: dict[int, str]
    labels: Sequence[int]

    def remarks(self, *, mixed: bool) -> list[str]:
        """What a user should know, if the tracks are `mixed` and if every channel is kept."""
        if not self.tracks:
            return []
        spare, labels = [track.channels[0] for track in self.spare], self.labels
        remarks = []
        for mic, fault in sorted(self.faults.items()):
            if mixed or fault != NO_SPEECH:  # the fate of a kept channel without speech depends on the other blocks
                fate = "left out" if mixed else "cleaned by itself" if mic in spare else "left as it is"
                remarks.append(f"channel {labels[mic]} {fault} and was {fate}")
        for track in self.tracks if mixed else []:
            first = labels[track.channels[0]]
            remarks += [
                f"channel {labels[mic]} has the opposite polarity to channel {first} and was inverted"
                for mic in np.array(track.channels)[track.inverted]
            ]
        if len(self.tracks) > 1:
            names = " | ".join(", ".join(str(labels[mic]) for mic in track.channels) for track in self.tracks)
            fate = "cleaned apart and mixed" if mixed else "cleaned apart"
            remarks.append(f"the channels hold separate tracks ({names}), which were {fate}")
        return remarks


def find_tracks(signal: Real, rate: int, labels: Sequence[int], settings: Settings) -> Layout:
    """The tracks in (mic, sample)."""
    survey = _Survey(signal, rate, labels, settings)
    levels = survey.all_levels
    if not settings.find_tracks and (live := list(levels)):
        track = Track(live, [False] * len(live), levels[live[0]], set(), survey.speech_db(live), set(live))
        return Layout([track], [], survey.faults, labels)
    tracks = [survey.track(group) for group in survey.groups()]
    for track in tracks:
        others = [other.channels[0] for other in tracks if other is not track]
        track.hears.update(other for other in others if survey.links.between(track.channels[0], other).related)
        track.relieves.update(other for other in track.hears if survey.drops_out(other, track.channels[0]))
    spare = [Track([mic], [False], levels[mic]) for mic in levels if survey.faults.get(mic, NO_SPEECH) != NO_SPEECH]
    return Layout(tracks, spare, survey.faults, labels)


class _Survey:
    """The channels of one block, and the `faults` for which some are left out."""

    def __init__(self, signal: Real, rate: int, labels: Sequence[int], settings: Settings) -> None:
        self.signal, self.rate, self.labels, self.settings = signal, rate, labels, settings
        self.faults = {mic: "is silent" for mic, samples in enumerate(signal) if not samples.any()}
        self.levels = {
            mic: Level(samples, rate, settings) for mic, samples in enumerate(signal) if mic not in self.faults
        }
        self.all_levels = dict(self.levels)
        self._replaced_by: dict[int, int] = {}  # for each channel that drops out, one that has its speech
        self._failures = {
            (mic, other): self.levels[mic].failures(self.levels[other]) for mic, other in permutations(self.levels, 2)
        }
        hop = transform_for(rate).hop
        working = signal.copy() if any(self._failures.values()) else signal
        for mic, level in self.levels.items():
            stretches = [stretch for other in self.levels for stretch in self._failures.get((mic, other), [])]
            level.discard(stretches)
            for stretch in stretches:  # or its noise would hide what the channel shares with the others
                working[mic, max(stretch.start - EDGE, 0) * hop : (stretch.stop + EDGE) * hop] = 0
        self.links = Links(working, rate, settings)

    def groups(self) -> list[list[int]]:
        """The channels with speech, grouped by their talkers. If none has speech, all are one group."""
        rises = {mic: level.speech_rise for mic, level in self.levels.items()}
        if (least := least_speech_rise(rises.values(), self.settings)) is None:
            return [list(rises)] if rises else []
        self._leave_out({mic: NO_SPEECH for mic, rise in rises.items() if rise < least})
        for mic in list(self.levels):
            others = [other for other in self.levels if other != mic]
            better = [other for other in others if self.drops_out(mic, other) and not self._is_drier(mic, other)]
            if 2 * len(better) >= max(len(others), 1) or (better and self.levels[mic].drowned.any()):
                self._leave_out({mic: "drops out"})
                self._replaced_by[mic] = better[0]
        groups, rest = [], list(self.levels)
        while rest:
            group = [rest.pop(0)]
            for member in group:  # which grows: the far side of an array joins through its neighbours
                group += [mic for mic in rest if self._same_talkers(member, mic)]
                rest = [mic for mic in rest if mic not in group]
            groups.append(sorted(group))
        return groups

    def track(self, group: list[int]) -> Track:
        """The channels of a group that help each other."""
        related = group + [mic for mic, other in self._replaced_by.items() if other in group]
        twins: set[int] = set()
        for screen in (self._clipped, self._worse, self._out_of_step, self._faint, self._copies):
            faults = screen(group) if len(group) > 1 else {}
            self._leave_out(faults)
            group = [mic for mic in group if mic in self.levels]
            if screen in (self._clipped, self._copies):
                twins.update(faults)
        equivalent = {*group, *twins}
        links = (self.links.between(group[0], mic) for mic in group[1:])
        return Track(
            group,
            [False, *(link.inverted for link in links)],
            self.levels[group[0]],
            speech_db=self.speech_db(list(dict.fromkeys(group + related))),
            equivalent=equivalent if len(equivalent) > 1 else set(),
            clipped={mic for mic in related if self.all_levels[mic].clips},
        )

    def speech_db(self, mics: list[int]) -> dict[int, float]:
        """The level of the first channel's speech on each of the channels, as far as it can be measured."""
        first = self.all_levels[mics[0]]
        gains = {mics[0]: 0.0} | {mic: self.all_levels[mic].gain_over(first) for mic in mics[1:]}
        level = first.speech_db
        return {mic: level + gain for mic, gain in gains.items() if np.isfinite(gain)}

    def _leave_out(self, faults: dict[int, str]) -> None:
        self.faults |= faults
        self.levels = {mic: level for mic, level in self.levels.items() if mic not in faults}

    def _same_talkers(self, first: int, second: int) -> bool:
        link, one, other = self.links.between(first, second), self.levels[first], self.levels[second]
        lag = round(link.lag_s / HOP_S)
        separations = {
            0.0: self.settings.word_separation_db,
            self.settings.talker_share: self.settings.talker_separation_db,
        }
        return link.related and all(
            one.bleed_into(other, lag, share) + other.bleed_into(one, -lag, share) > -separation
            for share, separation in separations.items()
        )

    def drops_out(self, mic: int, other: int) -> bool:
        """Whether it fails for a time while the other channel works, and the other has all of its speech."""
        mine, theirs, settings = self.levels[mic], self.levels[other], self.settings
        fails = bool(self._failures[mic, other]) and not theirs.drowned.any()
        if not fails and mine.misses(theirs) <= theirs.misses(mine) + settings.dropout_share:
            return False
        if not mine.is_heard_on(theirs):
            return False
        link = self.links.between(other, mic)
        return link.related and not link.lag_s

    def _is_drier(self, mic: int, other: int) -> bool:
        """Whether it is worth keeping although it drops out, as a gated close microphone is. Noise is never kept."""
        mine, theirs = self.levels[mic], self.levels[other]
        if self._failures[mic, other] and mine.drowned.any() and not theirs.drowned.any():
            return False
        return mine.against(theirs)[0] >= self.settings.drier_db / 2

    def _clipped(self, group: list[int]) -> dict[int, str]:
        """The channels that clip while another has the same signal without clipping, as a safety track does."""
        faults = {}
        for mic, other in permutations(group, 2):
            if self.levels[mic].clips and not self.levels[other].clips:
                magnitude = np.abs(self.signal[mic])
                linear = np.maximum(magnitude[1:], magnitude[:-1]) < NEAR_PEAK * magnitude.max()
                mine, theirs = np.diff(self.signal[[mic, other]]) * linear
                if abs(mine @ theirs) > self.settings.same_signal * np.linalg.norm(mine) * np.linalg.norm(theirs):
                    faults[mic] = "clips"
        return faults

    def _worse(self, group: list[int]) -> dict[int, str]:
        """Room microphones beside a close one, channels that only hear bleed, and far noisier ones.

        A smaller gap in dryness suffices if the best channel is dry by itself.
        """
        settings = self.settings
        if max(self.levels[mic].speech_rise for mic in group) < settings.speech_rise_db:
            return {}
        first = self.levels[group[0]]
        drier, cleaner = np.transpose([(0, 0), *(self.levels[mic].against(first) for mic in group[1:])])
        loudness = np.array([self.levels[mic].slow.max() for mic in group])
        bleed = (loudness < loudness.max() - settings.fainter_db) & (cleaner < cleaner.max() - settings.fainter_db)
        merit = drier - settings.drier_db * bleed
        order = np.argsort(-merit)
        behind = np.arange(len(group) - 1, 0, -1)  # the more that would be lost, the wider the gap must be
        gaps = np.append(-np.diff(merit[order]) / np.log2(1 + behind), np.inf)
        count = 1 + int(np.argmax(gaps > settings.drier_db))
        if count > 1 and gaps[0] > settings.drier_db / 4:
            count = 1 if wetness(Observation(self.signal[[group[order[0]]]], self.rate, settings)) < 0.5 else count
        kept = order[:count]
        best = kept[cleaner[kept].argmax()]
        faults = dict.fromkeys(order[len(kept) :], "more reverberant")
        faults |= {i: "far noisier" for i in kept if cleaner[i] < cleaner[best] - settings.noisier_db}
        return {group[i]: f"is {fault} than channel {self.labels[group[best]]}" for i, fault in faults.items()}

    def _out_of_step(self, group: list[int]) -> dict[int, str]:
        links = {mic: self.links.between(group[0], mic) for mic in group[1:]}
        return {
            mic: f"runs {abs(link.lag_s) * 1e3:.0f} ms {'behind' if link.lag_s > 0 else 'ahead of'} "
            f"channel {self.labels[group[0]]}"
            for mic, link in links.items()
            if link.lag_s
        }

    def _faint(self, group: list[int]) -> dict[int, str]:
        energy = np.array([self.signal[mic] @ self.signal[mic] for mic in group])
        return dict.fromkeys(np.array(group)[faint(energy)].tolist(), "is nearly silent")

    def _copies(self, group: list[int]) -> dict[int, str]:
        """Of two copies the first stays, unless it is faint."""
        products = change_products(self.signal, group)
        fainter = products.diagonal() < products.max() * 10 ** (-self.settings.fainter_db / 10)
        found = originals(products, np.argsort(fainter, kind="stable"))
        return {group[i]: f"is a copy of channel {self.labels[group[j]]}" for i, j in found.items() if i != j}
