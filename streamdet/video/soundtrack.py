"""One of the source's sound tracks in the output: copied if the container takes it, and otherwise encoded anew."""

import math
from collections.abc import Iterator
from fractions import Fraction

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer

from streamdet.video.formats import Format

_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 8: "7.1"}
_BITS_A_CHANNEL = 64_000


class Soundtrack:
    def __init__(self, container: OutputContainer, track: AudioStream, format: Format) -> None:
        self._container = container
        self._decoder = decoder = track.codec_context
        self._copied = decoder.codec.canonical_name in format.copies
        if self._copied:
            self._stream = container.add_stream_from_template(track)
        else:
            rate = 44100 if decoder.sample_rate == 44100 and format.sound_codec == "aac" else 48000
            self._stream = container.add_stream(format.sound_codec, rate)  # type: ignore[assignment]
            encoder = self._stream.codec_context
            encoder.layout = _LAYOUTS.get(decoder.channels, "stereo")
            encoder.bit_rate = _BITS_A_CHANNEL * encoder.channels
            encoder.time_base = Fraction(1, rate)
        self._stream.metadata["language"] = track.metadata["language"]
        self._stream.disposition = track.disposition
        # A decoder needs a packet or two to warm up. MP4 can hide them before time 0; Matroska would move the picture.
        self._earliest = -0.05 if self._copied and format.muxer in ("mp4", "mov") else -0.0005
        self._resampler: av.AudioResampler | None = None
        self._form: object = None
        self._last = -math.inf

    def write(self, time: float, packet: av.Packet) -> None:
        """Add the source's packet at `time` seconds in the output."""
        if self._copied:
            if time >= self._earliest:
                packet.pts = packet.dts = round(time / float(packet.time_base))
                self._mux(packet)
            return
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:  # a damaged packet leaves a gap
            return
        for frame in frames:
            if time >= self._earliest:
                frame.time_base, frame.pts = Fraction(1, frame.sample_rate), round(time * frame.sample_rate)
                for encoded in self._encode(frame):
                    self._mux(encoded)
            time += frame.samples / frame.sample_rate

    def finish(self) -> None:
        if self._resampler:
            for packet in self._stream.encode(None):
                self._mux(packet)

    def _encode(self, frame: av.AudioFrame) -> Iterator[av.Packet]:
        form = frame.format.name, frame.layout.name, frame.sample_rate
        if self._resampler is None or form != self._form:  # a broadcast changes between stereo and surround
            encoder = self._stream.codec_context
            self._form, self._resampler = form, av.AudioResampler(encoder.format, encoder.layout, encoder.sample_rate)
        for resampled in self._resampler.resample(frame):
            yield from self._stream.encode(resampled)

    def _mux(self, packet: av.Packet) -> None:
        time = (packet.dts or 0) * float(packet.time_base)
        if time > self._last + 0.0005:  # one step backwards would make the muxer give up the whole file
            self._last, packet.stream = time, self._stream
            self._container.mux(packet)
