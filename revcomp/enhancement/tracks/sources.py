"""Following a talker from block to block, so that their level survives a change of the reference channel.

If the reference changes because a channel clips or fails, the new one must be scaled to the old one's level. If it
changes because another talker speaks into their own microphone, it must not. The levels on the channels tell which.
"""

from dataclasses import dataclass, field

import numpy as np

from ..offline.settings import Settings
from .channels import Track


@dataclass
class _Source:
    """A talker, or the talkers around one array.

    Attributes
    ----------
    level_db : of their speech on each channel that has picked it up
    sensitivity_db : of those channels, relative to the first reference
    references : the channels that have been the reference, with the sensitivity that they first had
    equivalent : the channels that have been one array or copies
    clipped : the channels that have clipped
    """

    level_db: dict[int, float]
    sensitivity_db: dict[int, float]
    references: dict[int, float] = field(default_factory=dict)
    equivalent: set[int] = field(default_factory=set)
    clipped: set[int] = field(default_factory=set)

    def changes_db(self, track: Track) -> dict[int, float]:
        """By how much a track's speech is louder than this source was, on each channel that has picked up both."""
        return {mic: level - self.level_db[mic] for mic, level in track.speech_db.items() if mic in self.level_db}


class Sources:
    """The sources of one recording. Each has the number of the channel that was its first reference."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sources: dict[int, _Source] = {}

    def follow(self, track: Track) -> tuple[int, float]:
        """The number of the source that a track of the next block belongs to, and its reference's sensitivity in dB."""
        reference = track.channels[0]
        distances = {
            number: np.mean(np.abs(list(changes.values())))
            for number, source in self._sources.items()
            if (changes := source.changes_db(track)) and (number == reference or self._is_same(source, track, changes))
        }
        number = min(distances, key=distances.__getitem__, default=reference)
        self._update(self._sources.setdefault(number, _Source({}, {reference: 0.0})), track)
        return number, self._sources[number].sensitivity_db[reference]

    def scale(self, number: int, sensitivity_db: float) -> float:
        """The factor that brings a source from a channel of that sensitivity to its one level.

        That is the highest level among its earliest reference, its lowest-numbered reference and the channels that
        have clipped. A safety track therefore does not set the level.
        """
        source = self._sources[number]
        first = source.references[min(source.references)]
        wanted = max([0, first, *(source.sensitivity_db[mic] for mic in source.clipped)])
        return 10 ** ((wanted - sensitivity_db) / 20)

    def _is_same(self, source: _Source, track: Track, changes: dict[int, float]) -> bool:
        """Whether the track continues a source that began on another channel, given its `changes_db`."""
        tolerance, reference = self._settings.same_source_db, track.channels[0]
        if source.references.keys() & (track.hears - track.relieves):  # that source is a track beside this one
            return False
        mic, *others = changes  # the reference comes first, if it is among them
        if others:  # a talker who becomes louder does so on every channel
            spread = np.median([abs(changes[other] - changes[mic]) for other in others])
            return bool(spread < 1.5 * tolerance)
        if mic != reference:
            return mic in track.equivalent or abs(changes[mic]) < tolerance
        return mic in source.equivalent or changes[mic] < tolerance

    def _anchor(self, source: _Source, track: Track) -> int:
        """The channel whose sensitivity is taken as unchanged: the reference, unless it is new or alone has jumped."""
        tolerance, changes = self._settings.same_source_db, source.changes_db(track)
        first, *others = list(changes) or track.channels[:1]
        others = [mic for mic in others if mic in track.equivalent]
        if others and abs(changes[first]) > 2 * tolerance and all(abs(changes[mic]) < tolerance / 2 for mic in others):
            return others[0]
        return first

    def _update(self, source: _Source, track: Track) -> None:
        """Learn from the track. A block that is much fainter than the source may be a pause, and only fills gaps."""
        reference, levels, sensitivity = track.channels[0], track.speech_db, source.sensitivity_db
        tolerance, anchor = self._settings.same_source_db, self._anchor(source, track)
        faint = levels[anchor] < source.level_db.get(anchor, -np.inf) - tolerance
        offset = sensitivity[anchor] - levels[anchor]
        for mic, level in levels.items():
            if not (faint and mic in source.level_db):
                source.level_db[mic] = level
                # A reference keeps its sensitivity unless that has jumped, so that small errors do not add up.
                if mic not in source.references or abs(level + offset - sensitivity[mic]) > tolerance:
                    sensitivity[mic] = level + offset
        source.references.setdefault(reference, sensitivity[reference])
        source.equivalent |= track.equivalent
        source.clipped |= track.clipped & levels.keys()
