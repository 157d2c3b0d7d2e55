"""What a player hides stays hidden, and what it turns is turned."""

import gc
import pickle
import struct
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.source import open_source
from streamdet.video import VideoWriter, crop
from streamdet.video.canvas import BLACK
from tests.conftest import need_module, need_program
from tests.source.media import make_video, number_in, numbered, read
from tests.video.test_writer import copy


def first(path, **options):
    with open_source(path, **options) as source:
        return next(iter(source))


def test_pngs_with_a_colour_profile_do_not_crash(tmp_path):
    image, profiles = need_module("PIL.Image"), need_module("PIL.ImageCms")
    profile, exif = profiles.ImageCmsProfile(profiles.createProfile("sRGB")).tobytes(), image.Exif()
    exif[0x0112] = 6
    for number in range(3):
        image.fromarray(numbered(number)).save(tmp_path / f"{number}.png", icc_profile=profile, exif=exif)
    subprocess.run([need_program("ffmpeg"), "-v", "error", "-i", "%d.png", "-c", "copy", "a.mov"], cwd=tmp_path)
    code = """import gc, streamdet.source as s
for name in "0.png", ".", "a.mov": print([frame.rgb().shape[1] for frame in s.open_source(name)]); gc.collect()"""
    printed = subprocess.check_output([sys.executable, "-c", f"import os; os.chdir({str(tmp_path)!r})\n{code}"])
    assert printed.decode().splitlines() == ["[64]", "[64, 64, 64]", "[64, 64, 64]"]


def erased():
    """RGBA whose left half is noise that has been erased."""
    rgba = np.full((64, 96, 4), (200, 100, 50, 255), np.uint8)
    rgba[:, :48] = np.random.default_rng(0).integers(0, 255, (64, 48, 4)) * [1, 1, 1, 0]
    return rgba


def save_erased(path, how):
    if isinstance(how, dict):
        with av.open(path, "w") as output:
            stream = output.add_stream(how["codec"], 25, width=96, height=64, pix_fmt=how["pixels"])
            for _ in range(3):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(erased(), "rgba")))
            output.mux(stream.encode(None))
        return path
    image = need_module("PIL.Image").fromarray(erased())
    if how == "P":
        indices = np.where(erased()[..., 3], 0, erased()[..., 0] | 1).astype(np.uint8)
        image = need_module("PIL.Image").fromarray(indices)
        image.putpalette([200, 100, 50, *np.repeat(range(1, 256), 3)])
        image.info["transparency"] = b"\xff" + bytes(255)
    (image if how == "P" else image.convert(how)).save(path, exact=True, quality=95)
    return path


ERASED = {
    "a.png": "RGBA",
    "grey.png": "LA",
    "palette.png": "P",
    "a.webp": "RGBA",
    "a.tif": "RGBA",
    "a.avif": "RGBA",
    "prores.mov": {"codec": "prores_ks", "pixels": "yuva444p10le"},
    "animation.mov": {"codec": "qtrle", "pixels": "argb"},
    "vp9.webm": {"codec": "libvpx-vp9", "pixels": "yuva420p"},
}


@pytest.mark.parametrize("name", ERASED)
def test_what_was_erased_is_in_no_array_crop_or_output(tmp_path, name):
    frame = first(path := save_erased(tmp_path / name, ERASED[name]))
    written = first(copy(path, tmp_path / ("out.mp4" if isinstance(ERASED[name], dict) else "out.jpg")))
    for array in (frame.luma(), frame.yuv().luma, frame.planes()[0], frame.rgb(), written.rgb()):
        assert (np.ptp(array[:, :30]) <= 4, array[:, 60:].mean() > 90) == (True, True)
    assert crop(frame, (0, 0, 30, 60), margin=0).max() <= 4


@pytest.mark.parametrize("suffix", ["png", "webp", "tif"])
def test_an_image_stays_transparent_with_nothing_under_it_and_paint_is_opaque(tmp_path, suffix):
    path = save_erased(tmp_path / "a.png", "RGBA")
    output = copy(path, tmp_path / f"out.{suffix}", lambda canvas: canvas.fill(60, 0, 96, 20, BLACK), quality=100)
    rgba = np.asarray(need_module("PIL.Image").open(output)).astype(int)
    assert (rgba[..., 3] == erased()[..., 3]).all()
    assert rgba[:, :30, :3].std(axis=(0, 1)).max() < (30 if suffix == "webp" else 0.1)  # its encoder fills in
    assert (np.abs(rgba[30:, 60:] - [200, 100, 50, 255]).max() <= 4, rgba[:16, 64:, :3].max() <= 4) == (True, True)


def test_a_capture_whose_alpha_is_only_padding_is_not_black():
    assert first([np.dstack([numbered(5), np.zeros((64, 96), np.uint8)])]).rgb().tolist() == numbered(5).tolist()


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_containers_crop_is_applied(shared, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    with av.open(shared.parent / "faults" / "cropped_by_container.mp4") as given, av.open(path, "w") as output:
        stream = output.add_stream_from_template(given.streams.video[0])
        for packet in (packet for packet in given.demux() if packet.size):
            packet.stream = stream
            output.mux(packet)
    frame = first(path)
    assert np.array_equal(frame.rgb(), frame.picture.to_ndarray(format="rgb24")[:, 160:])
    assert [plane.shape for plane in first(path, rotate=90).yuv()] == [(160, 240), (80, 120), (80, 120)]
    assert first(copy(path, tmp_path / "out.mp4")).picture.width == 160


def turned_part(folder, degrees):
    """Raw H.264, stored turned, with a message before each keyframe that says how to turn it back."""
    size = (64, 96) if degrees % 180 else (96, 64)
    path = make_video(
        folder / "a.h264", 30, size=size, draw=lambda n, *_: np.ascontiguousarray(np.rot90(numbered(n), -degrees // 90))
    )
    message = b"\0\0\1\x06\x2f\x03" + struct.pack(">I", (degrees * 65536 // 360) << 13 | 0x900)[:3] + b"\x80"
    return path.read_bytes().replace(b"\0\0\1\x65", (message if degrees else b"") + b"\0\0\1\x65")


def test_a_display_matrix_may_come_change_and_go(tmp_path):
    parts = [turned_part(tmp_path, degrees) for degrees in (0, 180, 90, 0)]
    (tmp_path / "joined.h264").write_bytes(b"".join(parts))
    assert [number for *_, number in read(tmp_path / "joined.h264")[0]] == list(range(30)) * 4


def test_a_matrix_holds_over_a_keyframe_that_comes_before_it(shared):
    with open_source(shared.parent / "faults" / "turns_midway.h264") as source:
        lumas = [frame.luma().ravel() for frame in source]
    assert min(np.corrcoef(lumas[0], luma)[0, 1] for luma in lumas) > 0.7


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_turns_clockwise_after_the_files_own_turn(tmp_path, degrees):
    path = make_video(tmp_path / "a.mp4", 2, prepare=lambda _, stream: stream.set_display_rotation(90, hflip=True))
    assert np.array_equal(first(path, rotate=degrees).rgb(), np.rot90(first(path).rgb(), -degrees // 90))
    with pytest.raises(StreamdetError, match="rotate must be 90, 180 or 270, not 45"):
        open_source(path, rotate=45)


def test_the_engine_gets_the_decoders_own_planes_and_a_frame_is_freed_at_once(tmp_path):
    frame = first(make_video(tmp_path / "a.mp4", 2, size=(100, 64)))
    assert [plane.ctypes.data for plane in frame.yuv()] == [plane.buffer_ptr for plane in frame.picture.planes]
    assert not [each for each in gc.get_referrers(frame.picture) if "SideData" in type(each).__name__]
    assert pickle.loads(pickle.dumps(frame.display)).luma(frame.picture).shape == (64, 100)


@pytest.mark.parametrize("bgr", [False, True])
def test_arrays_are_frames_even_if_they_share_one_buffer(tmp_path, bgr):
    def arrays():
        for number in range(9):
            buffer[:] = numbered(number, 97, 65)[..., :: -1 if bgr else 1]
            yield buffer
        yield cv2.cvtColor(numbered(9), cv2.COLOR_RGB2GRAY)

    buffer = np.empty((65, 97, 3), np.uint8)
    with open_source(arrays(), fps=30, bgr=bgr) as source, VideoWriter(tmp_path / "out.mp4", source) as writer:
        for frame in (frames := list(source)):
            writer.write(frame)
    assert [(frame.time, number_in(frame.yuv().luma)) for frame in frames] == [(n / 30, n) for n in range(10)]
    assert (np.array_equal(frames[3].rgb(), numbered(3, 97, 65)), frames[9].yuv().cb) == (True, None)
    assert (source.complete, len(read(tmp_path / "out.mp4")[0])) == (True, 10)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [([], "no frames"), ([None], "frame 0 is NoneType"), ([np.zeros((9, 9))], "float64"), (numbered(0), "one picture")],
)
def test_what_is_not_frames_is_refused(arrays, cause):
    with pytest.raises(StreamdetError, match=cause):
        open_source(arrays)


def test_a_motion_photos_video_is_read_and_not_its_larger_stills(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as output:
        for size in (sizes := ((192, 128), (96, 64))):
            output.add_stream("libx264", 25, width=size[0], height=size[1]).disposition = av.stream.Disposition.default
        for stream, count, size in zip(output.streams, (2, 30), sizes, strict=True):
            for number in range(count):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number, *size))))
            output.mux(stream.encode(None))
    assert [number for *_, number in read(tmp_path / "a.mp4")[0]] == list(range(30))
