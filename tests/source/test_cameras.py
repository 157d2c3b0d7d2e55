"""Cameras, through a stand-in: each system's list of devices, and FFmpeg's test pattern in place of the device."""

from itertools import islice
from types import SimpleNamespace

import av
import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.errors import StreamdetError
from streamdet.source import Frame, live, open_source

DEVICES = {
    "v4l2": [("/dev/video2", "Desk Cam", ["video"]), ("/dev/video0", "Built-in", ["video"])],
    "avfoundation": [("0", "Built-in", ["video"]), ("1", "Desk Cam", ["video"]), ("0", "Microphone", ["audio"])],
    "dshow": [("@mic", "Microphone", ["audio"]), ("@pnp_a", "Built-in", ["video"]), ("@pnp_b", "Desk Cam", ["video"])],
}


@pytest.fixture
def opened(monkeypatch):
    """The (format, device) of each opening. The device gives YUYV in real time, and is unplugged after 0.5 s."""
    calls, real_open = [], av.open

    def devices(interface):
        return [SimpleNamespace(name=a, description=b, media_types=c) for a, b, c in DEVICES[interface]]

    def stand_in(device, mode, format, **options):
        if mode == "w":
            return real_open(device, mode, format, **options)
        calls.append((format, device))
        return real_open("testsrc2=s=160x120:r=30:d=0.5,format=yuyv422,realtime", mode, format="lavfi", **options)

    monkeypatch.setattr(av, "enumerate_input_devices", devices)
    monkeypatch.setattr(av, "open", stand_in)
    return calls


@pytest.mark.parametrize(
    ("platform", "name", "expected"),
    [
        ("linux", 2, ("v4l2", "/dev/video2")),
        ("linux", "0", ("v4l2", "/dev/video0")),
        ("linux", "/dev/video2", ("v4l2", "/dev/video2")),
        ("linux", "desk cam", ("v4l2", "/dev/video2")),
        ("darwin", "1", ("avfoundation", "1:none")),
        ("darwin", "camera:Built-in", ("avfoundation", "0:none")),
        ("win32", "0", ("dshow", "video=@pnp_a")),
        ("win32", "video=Desk Cam", ("dshow", "video=@pnp_b")),
    ],
)
def test_a_camera_is_found_by_index_or_name(opened, monkeypatch, platform, name, expected):
    monkeypatch.setattr("streamdet.source.cameras.PLATFORM", platform)
    with open_source(name) as source:
        frame = next(iter(source))
    assert set(opened) == {expected}
    assert (source.info.live, source.info.fps, frame.luma().shape) == (True, 30, (120, 160))
    assert frame.wall_time


def test_an_unplugged_camera_is_opened_again(opened, monkeypatch):
    monkeypatch.setattr(live, "FIRST_PAUSE", 0.01)
    with open_source(0) as source:
        notices = list(islice((item.kind for item in source if not isinstance(item, Frame)), 2))
    assert notices == ["lost", "reconnected"]


def test_a_camera_that_goes_silent_times_out(opened, monkeypatch):
    class Silent:
        """After three frames it has none ready, which is how a device that does not block says so."""

        def __init__(self, container):
            assert container.flags & av.container.Flags.non_block.value
            self._container, self._packets = container, islice(container.demux(), 3)

        def __getattr__(self, name):
            return getattr(self._container, name)

        def demux(self):
            yield from self._packets
            raise av.BlockingIOError(11, "Resource temporarily unavailable")

    stand_in = av.open
    monkeypatch.setattr(
        av, "open", lambda *a, **options: (Silent if a[1] == "r" else lambda c: c)(stand_in(*a, **options))
    )
    with open_source(0, timeout=0.5, reconnect=0) as source:
        *_, notice = source
    assert (notice.kind, notice.reason) == ("lost", "nothing came for 0.5 s")


def test_an_unknown_camera_is_refused_with_those_there_are(opened, monkeypatch):
    monkeypatch.setattr("streamdet.source.cameras.PLATFORM", "linux")
    with pytest.raises(StreamdetError, match=r"no camera 7: the cameras are 0 \(Built-in\), 2 \(Desk Cam\)"):
        open_source("7")


def test_the_command_lists_them(opened, monkeypatch):
    monkeypatch.setattr("streamdet.source.cameras.PLATFORM", "win32")
    assert CliRunner().invoke(main, ["cameras"]).stdout == "0\tBuilt-in\t@pnp_a\n1\tDesk Cam\t@pnp_b\n"


def test_the_command_works_with_whatever_this_machine_has():
    result = CliRunner().invoke(main, ["cameras"])
    assert result.exit_code == 0
    assert result.stdout or "No camera" in result.stderr
