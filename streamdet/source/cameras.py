"""Cameras, through the capture interface that FFmpeg has for each system."""

import sys
from dataclasses import dataclass

import av
from av.container import Flags

from streamdet.errors import StreamdetError
from streamdet.source.address import Address

PLATFORM = sys.platform
_INTERFACES = {"darwin": "avfoundation", "win32": "dshow"}
_OPTIONS = {"avfoundation": {"framerate": "30"}}  # its default of 29.97 is refused by most cameras
_NON_BLOCKING = {"fflags": f"+{Flags.non_block.value}"}  # a blocking read of a device never times out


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
        if "video" in device.media_types or not device.media_types:
            number = device.name.removeprefix("/dev/video")
            cameras.append(Camera(int(number) if number.isdecimal() else len(cameras), device.description, device.name))
    return sorted(cameras, key=lambda camera: camera.index)


def camera_address(wanted: str) -> Address:
    """The camera with this index, name or device path."""
    interface = _INTERFACES.get(PLATFORM, "v4l2")
    cameras = list_cameras()
    matches = [c.device for c in cameras if wanted.casefold() in (str(c.index), c.name.casefold(), c.device.casefold())]
    if not matches and wanted.startswith("/dev/"):  # a link, or a device whose refusal will say more than we can
        matches = [wanted]
    if not matches:
        known = ", ".join(f"{camera.index} ({camera.name})" for camera in cameras)
        found = f"the cameras are {known}" if known else "none was found that you have permission to use"
        raise StreamdetError(f"there is no camera {wanted}: {found}")
    target = {"v4l2": "{}", "avfoundation": "{}:none", "dshow": "video={}"}[interface].format(matches[0])
    return Address("camera", f"camera:{wanted}", target, interface, _NON_BLOCKING | _OPTIONS.get(interface, {}))
