"""The source's sound, held as packets from the moment they are read until a writer takes them."""

import io
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import av
from av.audio.stream import AudioStream

_MOST_HELD = 100_000
"""Packets for each track, or over half an hour. Only a live source whose picture is never read gets that far."""


class Sound:
    """One thread may add while another takes. Times are seconds on the clock of the source's frames."""

    def __init__(self, streams: Sequence[AudioStream], unreadable: int) -> None:
        self.unreadable = unreadable
        """How many more tracks there are, which FFmpeg cannot make out."""
        # The tracks are described by copies, which outlive the connection that a live source may lose at any time.
        self._holder = av.open(io.BytesIO(), "w", format="null")
        self.tracks = [self._holder.add_stream_from_template(stream) for stream in streams]
        for track, stream in zip(self.tracks, streams, strict=True):
            track.metadata["language"] = stream.language or "und"
            track.disposition = stream.disposition
        self._forms = [_form(stream) for stream in streams]
        self._held: list[deque[tuple[float, av.Packet]]] = [deque(maxlen=_MOST_HELD) for _ in streams]
        self.wanted = False
        """Set by a writer before the frames are read. Otherwise nothing is held."""
        self.last_frame: int | None = None
        """The index of the last frame given, once it is known that all remaining sound belongs with it."""

    def receiver(
        self, streams: Sequence[AudioStream], origin: float, start: float = 0.0, end: float = math.inf
    ) -> Callable[[int, float, av.Packet], None]:
        """A `Demuxer.on_sound` for a connection with these streams, whose clock reads `origin` at time 0."""
        pairs = zip(streams, self._forms, self._held, strict=False)
        queues = {stream.index: held for stream, form, held in pairs if _form(stream) == form}

        def receive(index: int, time: float, packet: av.Packet) -> None:
            if self.wanted and index in queues and start - 1 < time - origin < end:
                queues[index].append((time - origin, packet))

        return receive

    def reaches(self, track: int, time: float) -> bool:
        """Whether the track has been read as far as `time`, and is still held."""
        return bool(self._held[track]) and self._held[track][-1][0] >= time

    def take(self, track: int, before: float = math.inf) -> Iterator[tuple[float, av.Packet]]:
        held = self._held[track]
        while held and held[0][0] < before:
            yield held.popleft()


def _form(stream: AudioStream) -> tuple[object, ...]:
    context = stream.codec_context
    return context.name, context.sample_rate, context.channels
