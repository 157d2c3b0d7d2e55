"""A source's packets as they are read, for outputs that copy them instead of encoding."""

import io
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import av
from av.audio.stream import AudioStream
from av.format import Flags
from av.stream import Stream
from av.video.stream import VideoStream

from streamdet.source.demux import Demuxer

_Stream = TypeVar("_Stream", bound=Stream)


class Connection(NamedTuple):
    """Copies of the descriptions of one connection's streams, which outlive it. A live source may lose it any time."""

    video: VideoStream
    audio: list[AudioStream]
    is_timed: bool = True
    """Whether its packets say when they are shown."""

    @classmethod
    def of(cls, demuxer: Demuxer) -> "Connection":
        audio = [described(stream) for stream in demuxer.audio]
        for track, stream in zip(audio, demuxer.audio, strict=True):
            track.metadata["language"] = stream.language or "und"
            track.disposition = stream.disposition
        return cls(described(demuxer.video), audio, not demuxer.has(Flags.no_timestamps) and demuxer.format != "avi")


def described(stream: _Stream) -> _Stream:
    """A copy of a stream's description, with a decoder of its own."""
    return av.open(io.BytesIO(), "w", format="null").add_stream_from_template(stream, opaque=True)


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
