"""Cameras, through a stand-in: each system's list of devices, and FFmpeg's test pattern in place of the device."""

import os
import struct
import subprocess
import sys
from itertools import islice
from types import SimpleNamespace

import av
import av.logging
import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.errors import StreamdetError
from streamdet.source import Frame, live, open_source
from streamdet.source.cameras import mode_options
from streamdet.source.modes import Mode
from tests.conftest import need_module, need_program

DEVICES = {
    "v4l2": [("/dev/video2", "Desk Cam", ["video"]), ("/dev/video0", "Built-in", ["video"])],
    "avfoundation": [
        ("0", "Built-in  [uid:0x8020000005ac8514]", ["video"]),
        ("1", "Desk Cam  [uid:47B4] [serial:12]", ["video"]),
        ("2", "Capture screen 0", ["video"]),
        ("0", "Microphone", ["audio"]),
    ],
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


def test_macos_lists_no_screens_and_no_ids(opened, monkeypatch):
    monkeypatch.setattr("streamdet.source.cameras.PLATFORM", "darwin")
    assert CliRunner().invoke(main, ["cameras"]).stdout == "0\tBuilt-in\t0\n1\tDesk Cam\t1\n"


WEBCAM = {
    b"YUYV": {(640, 480): [30, 15], (1280, 720): [10], (1920, 1080): [5]},
    b"MJPG": {(640, 480): [60, 30], (1280, 720): [60, 30], (1920, 1080): [15], (3840, 2160): [30]},
}


def answer(descriptor, request, question):
    """A driver's side of V4L2's three lists."""
    index, code, *size = struct.unpack_from("I4sII", question)
    try:
        if request & 0xFF == 2:
            return question[:44] + list(WEBCAM)[index] + question[48:]
        if request & 0xFF == 74:
            return question[:8] + struct.pack("3I", 1, *list(WEBCAM[code])[index]) + question[20:]
        return question[:16] + struct.pack("3I", 1, 1, WEBCAM[code][tuple(size)][index]) + question[28:]
    except IndexError:
        raise OSError(22, "Invalid argument") from None


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ((None, None, None), ("1280x720", 30, "mjpeg")),
        (("640×480", None, None), ("640x480", 30, "mjpeg")),
        ((None, 15, None), ("1920x1080", 15, "mjpeg")),
        ((None, None, "YUYV"), ("640x480", 30, "yuyv422")),
        (("1920x1080", 30, None), "no mode 1920x1080 at 30 fps; it has mjpeg 1280x720 at 60 fps, "),
        (("720p", None, None), "written as 1280x720"),
    ],
)
def test_the_best_mode_that_suits_is_tried_first(monkeypatch, wanted, expected):
    monkeypatch.setattr(need_module("fcntl"), "ioctl", answer)
    if isinstance(expected, str):
        with pytest.raises(StreamdetError, match=expected):
            mode_options(os.devnull, "v4l2", Mode.parse(*wanted))
    else:
        best = mode_options(os.devnull, "v4l2", Mode.parse(*wanted))[0]
        assert (best["video_size"], float(best["framerate"]), best["input_format"]) == expected


@pytest.mark.parametrize(
    ("interface", "lines"),
    [
        ("avfoundation", ["  640x480@[15.000000 15.000000]fps", "  1280x720@[1.000000 25.000000]fps"]),
        ("dshow", ["  vcodec=mjpeg", "  min s=1280x720 fps=5 max s=1280x720 fps=25"]),
    ],
)
def test_modes_are_read_from_ffmpegs_log_on_other_systems(monkeypatch, interface, lines):
    def refuse(*arguments, **options):
        for line in lines:
            av.logging.log(av.logging.ERROR, interface, line + "\n")
        raise av.ExitError(1, "listed")

    monkeypatch.setattr(av, "open", refuse)
    assert mode_options("0", interface, Mode())[0] == {"video_size": "1280x720", "framerate": "25.000000"}
    assert av.logging.get_level() is None


@pytest.mark.skipif(sys.platform != "linux", reason="needs V4L2")
@pytest.mark.parametrize("unplug", [{}, {"UNPLUG": "45"}])
def test_frames_outlive_a_camera_under_ffmpegs_real_driver(shared, tmp_path, unplug):
    """The mock claims MJPEG but sends none, so raw frames are taken, which point into its buffers."""
    mock = shared.parent / "faults" / "mock_webcam.c"
    subprocess.run([need_program("cc"), "-w", "-shared", "-fPIC", "-o", tmp_path / "mock.so", mock, "-ldl"], check=True)
    code = """from streamdet.source import open_source
with open_source("/dev/video99", end=2 if UNPLUG else 0.3, reconnect=0) as source:
    frames = list(source.frames())
print({int(frame.luma().max()) for frame in frames}, source.complete)""".replace("UNPLUG", str(bool(unplug)))
    environment = os.environ | unplug | {"MALLOC_PERTURB_": "165", "LD_PRELOAD": str(tmp_path / "mock.so")}
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == f"{{130}} {not unplug}\n"
    )
