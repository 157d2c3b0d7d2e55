"""One of the source's sound tracks in the output: copied if the container takes it, and otherwise encoded anew."""

import math
from fractions import Fraction

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer

from streamdet.video.formats import Format

_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 8: "7.1"}
_BITS_A_CHANNEL = 64_000
LONGEST_PAUSE = 3600.0
"""Seconds. A longer one, as when a camera is lost overnight, is shortened: MP4 cannot show a frame for so long."""


class Soundtrack:
    """`write` takes the source's packets, each with its time in the output."""

    def __init__(self, container: OutputContainer, stream: AudioStream, track: AudioStream) -> None:
        self._container, self._stream = container, stream
        stream.metadata["language"] = track.metadata["language"]
        stream.disposition = track.disposition
        self._last = -math.inf

    def write(self, time: float, packet: av.Packet) -> None:
        raise NotImplementedError

    def keep_silent_until(self, time: float) -> None:
        pass

    def finish(self) -> None:
        pass

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            time = (packet.dts or 0) * float(packet.time_base)
            if time > self._last + 0.0005:  # one step backwards would make the muxer give up the whole file
                self._last, packet.stream = time, self._stream
                self._container.mux(packet)


def add_soundtrack(container: OutputContainer, track: AudioStream, format: Format, *, has_begun: bool) -> Soundtrack:
    """One that has not yet begun is encoded, so that it can open with silence."""
    copy = has_begun and track.codec_context.codec.canonical_name in format.copies
    return (_Copied if copy else _Encoded)(container, track, format)


class _Copied(Soundtrack):
    def __init__(self, container: OutputContainer, track: AudioStream, format: Format) -> None:
        super().__init__(container, container.add_stream_from_template(track), track)
        # A decoder needs a packet or two to warm up. MP4 can hide them before time 0; Matroska would move the picture.
        self._earliest = -0.05 if format.muxer in ("mp4", "mov") else -0.0005
        is_aac = track.codec_context.codec.canonical_name == "aac"  # as broadcast, it has a header in each packet
        self._filter = av.BitStreamFilterContext("aac_adtstoasc" if is_aac else "null", track)

    def write(self, time: float, packet: av.Packet) -> None:
        if time < self._earliest:
            return
        time_base = packet.time_base
        try:
            packets = self._filter.filter(packet)
        except av.FFmpegError:  # a damaged packet leaves a gap
            return
        for filtered in packets:
            filtered.time_base = time_base
            filtered.pts = filtered.dts = round(time / float(time_base))
        self._mux(packets)


class _Encoded(Soundtrack):
    def __init__(self, container: OutputContainer, track: AudioStream, format: Format) -> None:
        self._decoder = track.codec_context
        self._rate = 44100 if self._decoder.sample_rate == 44100 and format.sound_codec == "aac" else 48000
        stream = container.add_stream(format.sound_codec, self._rate)
        assert isinstance(stream, AudioStream)
        super().__init__(container, stream, track)
        self._encoder = encoder = stream.codec_context
        encoder.layout = _LAYOUTS.get(self._decoder.channels, "stereo")
        encoder.bit_rate = _BITS_A_CHANNEL * encoder.channels
        encoder.time_base = Fraction(1, self._rate)
        self._resamplers: dict[object, av.AudioResampler] = {}
        self._written = 0

    def write(self, time: float, packet: av.Packet) -> None:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            return
        for frame in frames:
            form = frame.format.name, frame.layout.name, frame.sample_rate  # a broadcast changes to surround and back
            if form not in self._resamplers:
                self._resamplers = {form: av.AudioResampler(self._encoder.format, self._encoder.layout, self._rate)}
            frame.pts = None
            for resampled in self._resamplers[form].resample(frame):
                self._place(resampled, time)
                time += resampled.samples / self._rate

    def finish(self) -> None:
        self._mux(self._stream.encode(None))

    def keep_silent_until(self, time: float) -> None:
        end = round(time * self._rate)
        self._written = max(self._written, end - round(LONGEST_PAUSE * self._rate))
        while self._written < end:
            samples = min(end - self._written, self._rate)
            silence = av.AudioFrame(self._encoder.format.name, self._encoder.layout.name, samples)
            for plane in silence.planes:
                plane.update(bytes(plane.buffer_size))
            self._encode(silence)

    def _place(self, frame: av.AudioFrame, time: float) -> None:
        """Players count samples, so a gap is filled and an overlap is cut. Otherwise the sound would drift."""
        tolerance = 0.02 if self._written else 0.0
        ahead = time - self._written / self._rate
        if ahead > tolerance:
            self.keep_silent_until(time)
        elif ahead < -tolerance and (surplus := round(-ahead * self._rate)):
            if surplus >= frame.samples:
                return
            queue = av.AudioFifo()
            frame.pts = None
            queue.write(frame)
            queue.read(surplus)
            frame = queue.read() or frame
        self._encode(frame)

    def _encode(self, frame: av.AudioFrame) -> None:
        frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._written
        self._written += frame.samples
        self._mux(self._stream.encode(frame))
