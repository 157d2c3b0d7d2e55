"""One of the source's sound tracks in the output: copied if the container takes it, and otherwise encoded anew."""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import cast

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer

from streamdet.source.packets import Timed, described
from streamdet.video.formats import Format
from streamdet.video.sound_headers import ADTS_CHANNELS, ADTS_RATES, form_of

_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 8: "7.1"}
_BITS_A_CHANNEL = 64_000
MAX_PAUSE = 3600.0
"""Seconds. A longer one, as when a camera is lost overnight, is shortened: MP4 cannot show a frame for so long."""


class Soundtrack:
    """`write` takes the source's packets, each with its time in the output."""

    def __init__(self, container: OutputContainer, stream: AudioStream, track: AudioStream) -> None:
        self._container, self._stream = container, stream
        stream.metadata["language"] = track.metadata["language"]
        stream.disposition = track.disposition
        self._last = -math.inf
        self._transcoder: _Transcoder | None = None

    def write(self, time: float, timed: Timed) -> None:
        assert self._transcoder
        self._transcoder.write(time, timed)

    def keep_silent_until(self, time: float) -> None:
        if self._transcoder:
            self._transcoder.keep_silent_until(time)

    def finish(self) -> None:
        if self._transcoder:
            self._transcoder.finish()

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            time = (packet.dts or 0) * float(packet.time_base)
            if time > self._last + 0.0005:  # one step backwards would make the muxer give up the whole file
                self._last, packet.stream = time, self._stream
                self._container.mux(packet)


def add_soundtrack(
    container: OutputContainer, track: AudioStream, format: Format, *, has_begun: bool = True, live: bool = False
) -> Soundtrack:
    """A track is copied only if what may follow can be made to fit it.

    One that has not yet begun must open with silence. A live one may come back in any form, and broadcast AAC may
    change its form at any packet. Of the kinds of AAC, only the plain one can take both copied and encoded packets.
    """
    context = track.codec_context
    name = context.codec.canonical_name
    may_change = live or (name == "aac" and not context.extradata)
    copy = has_begun and name in format.copies and (_is_plain_aac(track) or not may_change)
    return (_Copied if copy else _Encoded)(container, track, format)


def _is_plain_aac(track: AudioStream) -> bool:
    context = track.codec_context
    is_usual = context.sample_rate in ADTS_RATES and context.channels in (1, 2, 6)
    return context.codec.canonical_name == "aac" and context.profile == "LC" and is_usual


class _Encoded(Soundtrack):
    def __init__(self, container: OutputContainer, track: AudioStream, format: Format) -> None:
        rate = 44100 if track.codec_context.sample_rate == 44100 and format.sound_codec == "aac" else 48000
        stream = container.add_stream(format.sound_codec, rate)
        assert isinstance(stream, AudioStream)
        super().__init__(container, stream, track)
        self._transcoder = _Transcoder(stream.codec_context, rate, track.codec_context.channels, self._mux)


class _Copied(Soundtrack):
    """From the first packet of another form on, as where recordings were joined, it is encoded to the track's own."""

    def __init__(self, container: OutputContainer, track: AudioStream, format: Format) -> None:
        super().__init__(container, container.add_stream_from_template(track), track)
        # A decoder needs a packet or two to warm up. MP4 can hide them before time 0; Matroska would move the picture.
        self._earliest = -0.05 if format.muxer in ("mp4", "mov") else -0.0005
        self._is_aac = _is_plain_aac(track)
        self._rate, self._channels = track.codec_context.sample_rate, track.codec_context.channels
        self._track, self._has_headers = track, False
        is_adts = self._is_aac and not track.codec_context.extradata
        if is_adts:
            config = 2 << 11 | ADTS_RATES.index(self._rate) << 7 | ADTS_CHANNELS.index(self._channels) << 3
            self._stream.codec_context.extradata = config.to_bytes(2)
        self._filter = av.BitStreamFilterContext("aac_adtstoasc" if is_adts else "null", track)

    def write(self, time: float, timed: Timed) -> None:
        if time < self._earliest:
            return
        form = form_of(timed.packet, self._track)
        if self._has_headers and not form and not self._is_new(timed):
            return  # it is damaged, and MP4's muxer would give up at it
        self._has_headers = form is not None
        if not self._transcoder and (not form.suits(self._track) if form else self._is_aac and self._is_new(timed)):
            name = self._stream.codec_context.codec.canonical_name
            encoder = cast(av.AudioCodecContext, av.CodecContext.create(name, "w"))
            self._transcoder = _Transcoder(encoder, self._rate, min(self._channels, 6), self._mux, max(time, 0))
        if self._transcoder:
            self._transcoder.write(time, timed)
            return
        time_base = timed.packet.time_base
        try:
            packets = self._filter.filter(timed.copy())
        except av.FFmpegError:  # a damaged packet leaves a gap
            return
        for filtered in packets:
            filtered.time_base = time_base
            filtered.pts = filtered.dts = round(time / float(time_base))
        self._mux(packets)

    def _is_new(self, timed: Timed) -> bool:
        return _stated(timed.stream) != _stated(self._track) or timed.packet.has_sidedata("new_extradata")  # type: ignore[arg-type]


def _stated(track: AudioStream) -> tuple[object, ...]:
    context = track.codec_context
    return context.name, context.sample_rate, context.channels, context.extradata


class _Transcoder:
    """Decodes packets of any form, and encodes them at one rate and layout, from time `start` on."""

    def __init__(
        self,
        encoder: av.AudioCodecContext,
        rate: int,
        channels: int,
        mux: Callable[[list[av.Packet]], None],
        start: float = 0.0,
    ) -> None:
        self._encoder, self._rate, self._mux = encoder, rate, mux
        encoder.sample_rate, encoder.time_base = rate, Fraction(1, rate)
        encoder.format = max(encoder.codec.audio_formats or (), key=lambda each: each.name.startswith("flt"))
        encoder.layout = _LAYOUTS.get(channels, "stereo")
        encoder.bit_rate = _BITS_A_CHANNEL * encoder.channels
        self._resamplers: dict[object, av.AudioResampler] = {}
        self._track: object = None
        self._written = round(start * rate)

    def write(self, time: float, timed: Timed) -> None:
        track = timed.connection.audio[timed.track or 0]
        if track is not self._track:  # others may be decoding the same track
            self._track, self._decoder = track, described(track).codec_context
        if timed.packet.pts is None and timed.packet.dts is None:
            time = max(time, self._written / self._rate)
        for frame in self._decode(timed.packet, track):
            form = frame.format.name, frame.layout.name, frame.sample_rate  # a broadcast changes to surround and back
            if form not in self._resamplers:
                self._resamplers = {form: av.AudioResampler(self._encoder.format, self._encoder.layout, self._rate)}
            frame.pts = None
            for resampled in self._resamplers[form].resample(frame):
                self._place(resampled, time)
                time += resampled.samples / self._rate

    def _decode(self, packet: av.Packet, track: AudioStream) -> list[av.AudioFrame]:
        if (form := form_of(packet, track)) and form.codec != self._decoder.codec.canonical_name:
            self._decoder = cast(av.AudioCodecContext, av.CodecContext.create(form.codec, "r"))
        with suppress(av.FFmpegError):
            return self._decoder.decode(packet)
        return []

    def finish(self) -> None:
        self._mux(self._encoder.encode(None))

    def keep_silent_until(self, time: float) -> None:
        end = round(time * self._rate)
        self._written = max(self._written, end - round(MAX_PAUSE * self._rate))
        assert self._encoder.format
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
        self._mux(self._encoder.encode(frame))
