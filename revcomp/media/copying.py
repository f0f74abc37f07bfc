"""The packets of the tracks that are copied without encoding, timed so that they play as they did."""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from ..lab.audio.containers import Packets, read_packets


@dataclass
class Copies:
    """Tracks of a `source`, to be copied to the `streams` of an output.

    An edit list of the source may hide packets at both ends of a track. Those that are needed to decode the visible
    ones are kept, at the start or the end of what is visible.

    Attributes
    ----------
    streams : the output's stream for each copied track, by the index of that track
    origin : the time in seconds that becomes 0
    has_edit_list : whether the output can hide the packets before time 0
    overhang : after the last packet, the seconds that hidden packets add to a stream, by its index in the output
    """

    source: InputContainer
    streams: dict[int, Stream]
    origin: Fraction = Fraction(0)
    has_edit_list: bool = False
    overhang: dict[int, Fraction] = field(default_factory=dict)

    def packets(self) -> Packets:
        tails: dict[int, list[av.Packet[Any]]] = {}  # of each stream, from the first packet that is hidden at its end
        ends: dict[int, int] = {}  # of what is visible
        for packet in self._shifted():
            index = packet.stream.index
            if packet.pts is not None:
                if not packet.is_discard:
                    ends[index] = max(ends.get(index, 0), packet.pts + (packet.duration or 0))
                elif index in ends and packet.pts >= ends[index]:
                    tails.setdefault(index, [])
                elif packet.stream.type == "video" and not self.has_edit_list:
                    packet.pts = max(packet.pts, 0)
            if index in tails:
                tails[index].append(packet)
            else:
                yield packet
        for index, tail in tails.items():
            while tail and tail[-1].is_discard:
                tail.pop()
            for packet in tail:
                if packet.is_discard:  # a visible frame is predicted from it
                    packet.pts, packet.duration = ends[index], 1
                    self.overhang[index] = Fraction(packet.time_base.numerator, packet.time_base.denominator)
                yield packet

    def _shifted(self) -> Packets:
        for packet in read_packets(self.source, [self.source.streams[index] for index in self.streams]):
            if packet.size:
                shift = round(self.origin / packet.time_base)
                packet.pts, packet.dts = (None if time is None else time - shift for time in (packet.pts, packet.dts))
                packet.stream = self.streams[packet.stream.index]
                yield packet


def has_inner_cuts(track: Stream) -> bool:
    """Whether an edit list joins several parts of a track. Their packets then overlap in time, which no muxer takes."""
    return any(later.timestamp < entry.timestamp for entry, later in pairwise(track.index_entries))
