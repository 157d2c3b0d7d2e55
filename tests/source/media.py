"""Small videos made with PyAV, whose frames show their own number and whose sound beeps at a known time."""

from fractions import Fraction

import av
import numpy as np

from streamdet.source import open_source

BITS = 12
BEEP = 0.5
"""When the beep begins, in seconds after the first frame."""


def numbered(number, width=96, height=64):
    """RGB: the number in black and white bars above, and a drifting colour ramp below."""
    picture = np.empty((height, width, 3), np.uint8)
    picture[:] = (np.arange(width)[:, None] * [3, 5, 7] + 4 * number) % 200 + 20
    picture[: height // 2] = 255 * (number >> (np.arange(width) * BITS // width) & 1)[:, None]
    return picture


def number_in(luma):
    height, width = luma.shape
    bars = luma[height // 4, (2 * np.arange(BITS) + 1) * width // (2 * BITS)]
    return int((bars > 128) @ (1 << np.arange(BITS)))


def make_video(
    path,
    frames=30,
    *,
    codec="libx264",
    size=(96, 64),
    rate=25,
    times=None,
    pixels="yuv420p",
    options=None,
    sounds=(),
    sound_span=None,
    sound_lag=0,
    offset=0,
    container=None,
    prepare=None,
    draw=numbered,
):
    """`sounds` holds (codec, rate, layout) for each track. `prepare(container, stream)` may set anything else.

    With `sound_lag`, sound is stored so many seconds after its picture.
    """
    tick = Fraction(1, 1000) if times else 1 / Fraction(rate)
    times = times or [number / Fraction(rate) for number in range(frames)]
    settings = {"libx264": {"preset": "superfast", "g": "12", "sc_threshold": "0"}}.get(codec, {}) | (options or {})
    unsorted = {"max_interleave_delta": "1"} if sound_lag else {}
    with av.open(f"file:{path}", "w", container_options=container or unsorted) as output:
        video = output.add_stream(codec, Fraction(rate), settings)
        encoder = video.codec_context
        encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = *size, pixels, tick
        encoder.thread_count = 1
        if codec != "libx264":
            encoder.bit_rate = 1_000_000
        tracks = [output.add_stream(name, hertz, layout=layout) for name, hertz, layout in sounds]
        if prepare:
            prepare(output, video)
        packets = []
        for number, time in enumerate(times):
            picture = av.VideoFrame.from_ndarray(draw(number, *size), "rgb24")
            picture.pts, picture.time_base = round((time + offset) / tick), tick
            packets += video.encode(picture)
        packets += video.encode(None)
        for track in tracks:
            packets += _beep(track, *(sound_span or (0, float(times[-1] + 1 / Fraction(rate)))), offset)
        lags = {track.index: sound_lag for track in tracks}
        output.mux(sorted(packets, key=lambda each: each.dts * float(each.time_base) + lags.get(each.stream_index, 0)))
    return path


def _beep(track, start, end, offset):
    hertz = track.codec_context.sample_rate
    time = np.arange(round(start * hertz), round(end * hertz)) / hertz
    wave = (20000 * np.sin(2000 * np.pi * time) * (time % 2 >= BEEP) * (time % 2 < BEEP + 0.1)).astype(np.int16)
    packets = []
    for first in range(0, len(wave), hertz // 25):
        frame = av.AudioFrame.from_ndarray(wave[None, first : first + hertz // 25], "s16", "mono")
        frame.sample_rate, frame.time_base = hertz, Fraction(1, hertz)
        frame.pts = first + round((start + offset) * hertz)
        packets += track.encode(frame)
    return packets + track.encode(None)


def read(path, **choice):
    """(index, time, the number shown) for each frame, and the source."""
    with open_source(path, **choice) as source:
        return [(frame.index, round(frame.time, 4), number_in(frame.luma())) for frame in source], source


def frame_times(path):
    """As PyAV alone reads them, on the container's clock."""
    with av.open(f"file:{path}") as container:
        return [frame.time for frame in container.decode(video=0)]


def samples(path, track=0):
    """A sound track as mono at 8 kHz, and the time of its first sample after the first frame's."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(audio=track))
    resampler = av.AudioResampler("flt", "mono", 8000)
    wave = [out.to_ndarray()[0] for frame in [*frames, None] for out in resampler.resample(frame)]
    return np.concatenate(wave), frames[0].time - frame_times(path)[0]


def beep_time(path, track=0):
    """When a player that counts samples first beeps, in seconds after the first frame."""
    wave, start = samples(path, track)
    assert np.abs(wave).max() > 0.2
    return start + np.argmax(np.abs(wave) > 0.2) / 8000


def beep_times(path):
    """When each beep begins by the sound's timestamps, in seconds after the first frame."""
    with av.open(f"file:{path}") as container:
        loud = [
            frame.time + np.argmax(wave > 0.2) / frame.sample_rate
            for frame in container.decode(audio=0)
            if (wave := np.abs(frame.to_ndarray()).max(axis=0)).max() > 0.2
        ]
    return np.array(loud)[np.diff(loud, prepend=-1) > 0.3] - frame_times(path)[0]


def packet_spans(path):
    """(position, size) of each video packet in the file."""
    with av.open(f"file:{path}") as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]
