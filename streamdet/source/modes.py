"""A camera's modes: asking each system for them, and choosing among them."""

import math
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from streamdet.errors import StreamdetError

_FULL_HD = 1920 * 1080
_SMOOTH = 24.0
"""Frames a second. A camera's larger sizes are often slower, and are worth having only down to this rate."""
_V4L2_FORMATS = {b"MJPG": "mjpeg", b"JPEG": "mjpeg", b"H264": "h264", b"YUYV": "yuyv422", b"UYVY": "uyvy422"}
_V4L2_FORMATS |= {b"NV12": "nv12", b"YU12": "yuv420p", b"RGB3": "rgb24", b"BGR3": "bgr24", b"GREY": "gray"}
_ENUM_FMT, _ENUM_FRAMESIZES, _ENUM_FRAMEINTERVALS = 0xC0405602, 0xC02C564A, 0xC034564B
_DISCRETE = _CAPTURE = 1
_AVFOUNDATION = re.compile(r"()(\d+)x(\d+)@\[[\d.]+ ([\d.]+)]fps")
_DSHOW = re.compile(r"(?:vcodec|pixel_format)=(\w+)\s+min s=\S+ fps=\S+ max s=(\d+)x(\d+) fps=([\d.]+)")


class Mode(NamedTuple):
    """None stands for any."""

    size: tuple[int, int] | None = None
    rate: float | None = None
    format: str | None = None

    @classmethod
    def parse(cls, size: str | None, rate: float | None, format: str | None) -> "Mode":
        sides = re.fullmatch(r"\s*([1-9]\d*)\s*[x×*]\s*([1-9]\d*)\s*", str(size).lower())
        if size is not None and not sides:
            raise StreamdetError(f"a camera's size is written as 1280x720, not {size!r}")
        if rate is not None and not 0 < rate < math.inf:
            raise StreamdetError(f"a camera's rate must be above 0, not {rate!r}")
        format = format and _V4L2_FORMATS.get(format.upper().encode(), format.lower().replace("yuy2", "yuyv422"))
        return cls(sides and (int(sides[1]), int(sides[2])), rate, format or None)

    def __str__(self) -> str:
        size = self.size and "{}x{}".format(*self.size)
        return " ".join(filter(None, [self.format, size, f"at {self.rate:.4g} fps" if self.rate else None]))

    def meets(self, wanted: "Mode") -> bool:
        """A camera may offer rates below the highest that it states."""
        fast_enough = not (wanted.rate and self.rate) or self.rate > 0.99 * wanted.rate
        has_format = not (wanted.format and self.format) or self.format == wanted.format
        return fast_enough and has_format and wanted.size in (None, self.size)


def best_first(modes: list[Mode], wanted: Mode) -> list[Mode]:
    """The largest up to full HD that is smooth, at the rate nearest 30, and in MJPEG, as USB 2 is slow for raw."""

    def merit(mode: Mode) -> tuple[float, ...]:
        pixels, rate = math.prod(mode.size or ()), mode.rate or 30
        size = pixels if pixels <= _FULL_HD else -pixels
        return min(rate, wanted.rate or _SMOOTH), size, -round(abs(rate - (wanted.rate or 30))), mode.format == "mjpeg"

    return sorted((mode for mode in modes if mode.meets(wanted)), key=merit, reverse=True)


def list_modes(target: str, interface: str) -> list[Mode]:
    """Empty if the camera does not say."""
    if interface == "v4l2":
        with suppress(OSError):
            return _v4l2_modes(target)
        return []
    import av
    import av.logging

    # These two only log them: DirectShow on request, and AVFoundation when it is asked for a rate that it lacks.
    options, pattern = (
        ({"list_options": "1"}, _DSHOW) if interface == "dshow" else ({"framerate": "9999"}, _AVFOUNDATION)
    )
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture(local=False) as log, suppress(av.FFmpegError):
            av.open(target, "r", format=interface, container_options=options).close()
    finally:
        av.logging.set_level(level)
    found = pattern.findall(" ".join(message for *_, message in log))
    return [Mode((int(width), int(height)), float(rate), format or None) for format, width, height, rate in found]


def _v4l2_modes(device: str) -> list[Mode]:
    """The requests and their structures are those of linux/videodev2.h."""
    modes = []
    descriptor = os.open(device, os.O_RDWR | os.O_NONBLOCK)
    try:
        for description in _enumerate(descriptor, _ENUM_FMT, _CAPTURE):
            code = description[11]
            if not (format := _V4L2_FORMATS.get(code.to_bytes(4, "little"))):
                continue
            for _, _, kind, width, height, *_ in _enumerate(descriptor, _ENUM_FRAMESIZES, code):
                if kind != _DISCRETE:
                    return []
                intervals = _enumerate(descriptor, _ENUM_FRAMEINTERVALS, code, width, height)
                rates = [each[6] / each[5] for each in intervals if each[5]]
                modes += [Mode((width, height), rate, format) for rate in rates or [None]]  # type: ignore[list-item]
    finally:
        os.close(descriptor)
    return modes


def _enumerate(descriptor: int, request: int, *fields: int) -> Iterator[tuple[int, ...]]:
    """Each answer, as 32-bit words, to a request whose structure begins with an index and then `fields`."""
    import fcntl

    words = (request >> 16 & 0x3FFF) // 4
    with suppress(OSError):
        for index in count():
            question = struct.pack(f"{1 + len(fields)}I", index, *fields).ljust(4 * words, b"\0")
            yield struct.unpack(f"{words}I", fcntl.ioctl(descriptor, request, question))
