"""A source's packets as they are read, for outputs that copy them instead of encoding."""

import io
from collections.abc import Callable, Sequence
from typing import NamedTuple

import av
from av.stream import Stream

from streamdet.source.demux import Demuxer


class Connection:
    """Copies of the descriptions of one connection's streams, which outlive it. A live source may lose it any time."""

    def __init__(self, demuxer: Demuxer) -> None:
        self._holder = av.open(io.BytesIO(), "w", format="null")
        self.video = self._holder.add_stream_from_template(demuxer.video, opaque=True)
        self.audio = [self._holder.add_stream_from_template(stream) for stream in demuxer.audio]
        for track, stream in zip(self.audio, demuxer.audio, strict=True):
            track.metadata["language"] = stream.language or "und"
            track.disposition = stream.disposition


class Timed(NamedTuple):
    """A packet, which others may hold too: it is not to be changed."""

    time: float
    """When it is shown or heard, on the clock of the source's frames."""
    packet: av.Packet
    connection: Connection
    track: int | None
    """Its place in `connection.audio`, or None for the picture."""

    @property
    def stream(self) -> Stream:
        return self.connection.video if self.track is None else self.connection.audio[self.track]

    def copy(self) -> av.Packet:
        """A packet to retime and write, with the same content and no timestamps."""
        copy = av.Packet(self.packet)  # type: ignore[call-overload]
        copy.time_base, copy.duration = self.packet.time_base, self.packet.duration or 0
        copy.is_keyframe = self.packet.is_keyframe
        for side_data in self.packet.iter_sidedata():
            copy.set_sidedata(side_data)
        return copy


Listener = Callable[[Timed], None]


def route(demuxer: Demuxer, connection: Connection, origin: float, listeners: Sequence[Listener]) -> None:
    """Send the packets read so far, and all to come, to the listeners. The demuxer's clock reads `origin` at time 0."""
    tracks = {stream.index: number for number, stream in enumerate(demuxer.audio)}

    def send(time: float, packet: av.Packet) -> None:
        for listener in tuple(listeners):
            listener(Timed(time - origin, packet, connection, tracks.get(packet.stream_index)))

    while demuxer.early:
        send(*demuxer.early.popleft())
    demuxer.on_packet = send
