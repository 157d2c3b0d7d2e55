"""Cameras, through the capture interface that FFmpeg has for each system."""

import re
import sys
from dataclasses import dataclass

import av
from av.container import Flags

from streamdet.errors import StreamdetError
from streamdet.source.modes import Mode, best_first, list_modes

PLATFORM = sys.platform
_INTERFACES = {"darwin": "avfoundation", "win32": "dshow"}
OPTIONS = {"fflags": f"+nobuffer+{Flags.non_block.value}"}
"""A blocking read of a device never times out. And FFmpeg crashes on closing V4L2 if it still holds packets."""


@dataclass(frozen=True)
class Camera:
    index: int
    """What to give as the source. On Linux it is the N of /dev/videoN."""
    name: str
    device: str


def list_cameras() -> list[Camera]:
    interface = _INTERFACES.get(PLATFORM, "v4l2")
    try:
        devices = av.enumerate_input_devices(interface)
    except (av.FFmpegError, ValueError):  # no device, or no such interface in this build
        return []
    cameras: list[Camera] = []
    for device in devices:
        name = re.sub(r"(\s*\[(uid|serial):[^]]*])+\s*$", "", device.description)  # AVFoundation adds these
        is_screen = interface == "avfoundation" and name.startswith("Capture screen")
        if ("video" in device.media_types or not device.media_types) and not is_screen:
            number = device.name.removeprefix("/dev/video")
            cameras.append(Camera(int(number) if number.isdecimal() else len(cameras), name, device.name))
    return sorted(cameras, key=lambda camera: camera.index)


def find_camera(wanted: str) -> tuple[str, str]:
    """FFmpeg's target and interface for the camera with this index, name or device path."""
    interface = _INTERFACES.get(PLATFORM, "v4l2")
    cameras = list_cameras()
    matches = [c.device for c in cameras if wanted.casefold() in (str(c.index), c.name.casefold(), c.device.casefold())]
    if not matches and wanted.startswith("/dev/"):  # a link, or a device whose refusal will say more than we can
        matches = [wanted]
    if not matches:
        known = ", ".join(f"{camera.index} ({camera.name})" for camera in cameras)
        found = f"the cameras are {known}" if known else "none was found that you have permission to use"
        raise StreamdetError(f"there is no camera {wanted}: {found}")
    return {"v4l2": "{}", "avfoundation": "{}:none", "dshow": "video={}"}[interface].format(matches[0]), interface


def mode_options(target: str, interface: str, wanted: Mode) -> list[dict[str, str]]:
    """FFmpeg's options for each mode to try, the best first. The last asks for no more than the user did."""
    modes = list_modes(target, interface)
    suitable = best_first(modes, wanted)
    if modes and not suitable:
        fastest = {(mode.format, mode.size): mode for mode in sorted(modes, key=lambda mode: mode.rate or 0)}
        known = ", ".join(map(str, best_first(list(fastest.values()), Mode())))
        raise StreamdetError(f"the camera has no mode {wanted}; it has {known}")
    chosen = [Mode(mode.size, wanted.rate or mode.rate, wanted.format or mode.format) for mode in suitable[:1]]
    if interface == "v4l2" and not modes and not wanted.format:
        chosen = [wanted._replace(format="mjpeg")]
    if interface == "avfoundation":  # its default of 29.97 is refused by most cameras
        wanted = wanted._replace(rate=wanted.rate or 30)
    return [_options(mode, interface) for mode in (*chosen, wanted)]


def _options(mode: Mode, interface: str) -> dict[str, str]:
    options = {"video_size": "{}x{}".format(*mode.size)} if mode.size else {}
    if mode.rate:
        options["framerate"] = f"{mode.rate:.6f}"
    # Only V4L2 can be told which codec to send. DirectShow takes whichever has that size and rate.
    if mode.format and (interface == "v4l2" or mode.format not in ("mjpeg", "h264")):
        options["input_format" if interface == "v4l2" else "pixel_format"] = mode.format
    return options
