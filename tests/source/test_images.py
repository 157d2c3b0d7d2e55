import cv2
import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.source import open_source, source_files
from streamdet.video import FolderWriter
from tests.conftest import need_module
from tests.source.media import numbered, read


def save(path, number, *size):
    path.write_bytes(cv2.imencode(path.suffix, numbered(number, *size)[..., ::-1])[1])
    return path


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.bmp", "a.tiff", "a.ppm", "50%d.png", "A.JPG"])
def test_an_image_is_one_frame(tmp_path, name):
    frames, source = read(save(tmp_path / name, 77, 97, 65))
    assert frames == [(0, 0, 77)]
    assert (source.info.still, source.info.width, source.info.height) == (True, 97, 65)
    assert (source.complete, source.warnings) == (True, [])


@pytest.mark.parametrize(("true", "false"), [("a.png", "a.jpg"), ("a.jpg", "a.png"), ("a.webp", "a.jpg")])
def test_an_image_with_the_wrong_extension_is_read(tmp_path, true, false):
    assert read(save(tmp_path / true, 5).rename(tmp_path / false))[0] == [(0, 0, 5)]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    image, operations = need_module("PIL.Image"), need_module("PIL.ImageOps")
    exif = image.Exif()
    exif[0x0112] = orientation
    image.fromarray(numbered(3)).save(path := tmp_path / f"a.{suffix}", exif=exif, quality=95)
    expected = np.asarray(operations.exif_transpose(image.open(path)))
    with open_source(path) as source:
        rgb = next(iter(source)).rgb()
    assert rgb.shape == expected.shape
    assert np.abs(rgb.astype(int) - expected).mean() < 4


def test_what_a_phone_appends_to_a_photo_is_not_a_frame(tmp_path):
    photo, depth_map = save(tmp_path / "a.jpg", 9), save(tmp_path / "b.jpg", 1, 48, 32)
    photo.write_bytes(photo.read_bytes() + depth_map.read_bytes())
    frames, source = read(photo)
    assert (frames, source.complete) == ([(0, 0, 9)], True)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_half_an_image_is_never_taken_for_a_whole_one(tmp_path, name):
    path = save(tmp_path / name, 5, 640, 480)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    try:
        assert not read(path)[1].complete
    except StreamdetError as error:
        assert "no frame" in str(error)


@pytest.mark.parametrize("pattern", ["", "shot%d.png", "shot%04d.png", "*.png"])
def test_a_sequence_runs_in_natural_order_over_gaps(tmp_path, pattern):
    folder = tmp_path / "day [1]"
    folder.mkdir()
    numbers = [8, 9, 10, 11, 100]
    images = [save(folder / f"shot{number}.png", number) for number in numbers]
    (folder / "._shot8.png").write_bytes(b"resource fork")
    (folder / "notes.txt").touch()
    frames, source = read(folder / pattern)
    assert frames == [(index, index / 25, number) for index, number in enumerate(numbers)]
    assert (source.complete, source.info.still) == (True, False)
    assert source_files(folder / pattern) == images
    assert read(folder / pattern, start=0.08, every=0.08)[0] == frames[2::2]


def test_a_sequence_may_mix_formats_and_sizes_and_names_a_bad_image(tmp_path):
    save(tmp_path / "1.jpg", 1)
    (tmp_path / "2.png").write_bytes(b"nothing")
    save(tmp_path / "3.webp", 3, 192, 50)
    frames, source = read(tmp_path)
    assert (frames, source.damaged) == ([(0, 0, 1), (2, 0.08, 3)], 1)
    assert "2.png" in source.warnings[0]


def test_a_folder_without_images_is_refused(tmp_path):
    with pytest.raises(StreamdetError, match="no images"):
        open_source(tmp_path)


def scene(shift=0, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 255, (6, 12, 3), np.uint8)
    return cv2.resize(coarse, (192, 64), interpolation=cv2.INTER_CUBIC)[:, shift : shift + 96]


@pytest.mark.parametrize(
    ("names", "related", "source", "photos"),
    [
        ("IMG_{}.jpg", False, "", True),
        ("IMG_{}.jpg", False, "*.jpg", True),
        ("IMG_{}.jpg", False, "IMG_%d.jpg", False),
        ("{}.png", True, "", False),
        ("{1}.png", True, "", True),
    ],
)
def test_photos_are_told_from_the_frames_of_a_video(tmp_path, names, related, source, photos):
    paths = [tmp_path / names.format(number, "abcdefgh"[number]) for number in range(8)]
    for number, path in enumerate(paths):
        cv2.imwrite(path, scene(shift=number, seed=number // 5) if related else scene(seed=number))
    with open_source(tmp_path / source) as opened:
        assert (opened.info.photos, [frame.file for frame in opened]) == (photos, list(map(str, paths)))
    assert not open_source(tmp_path, fps=10).info.photos


def test_a_cameras_photos_are_photos_however_alike(tmp_path):
    image = need_module("PIL.Image")
    exif = image.Exif()
    exif[0x010F] = "Maker"
    for number in range(3):
        image.fromarray(scene()).save(tmp_path / f"IMG_{number}.jpg", exif=exif)
    assert open_source(tmp_path).info.photos


def test_each_photo_is_written_under_its_own_name_and_none_is_replaced_unasked(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for number, name in enumerate(["a.jpg", "b.PNG", "c.ppm"]):
        save(photos / name, number, 96 + number, 64)
    with open_source(photos) as source, FolderWriter(tmp_path / "new" / "out", source) as writer:
        for frame in source:
            writer.write(frame, lambda canvas: canvas.fill(88, 0, 99, 32, (235, 128, 128)))
    assert sorted(path.name for path in writer.path.iterdir()) == ["a.jpg", "b.PNG", "c.ppm.png"]
    assert [number for *_, number in read(writer.path)[0]] == [2048, 2049, 2050]
    with pytest.raises(StreamdetError, match=r"a\.jpg exists"):
        FolderWriter(writer.path, source)
    with pytest.raises(StreamdetError, match="also an input"):
        FolderWriter(photos, source, overwrite=True)


@pytest.mark.parametrize("suffix", ["tif", "webp", "png", "gif", "avif"])
def test_no_page_of_an_image_is_dropped_silently(tmp_path, suffix):
    first, *rest = (need_module("PIL.Image").fromarray(numbered(number)) for number in range(3))
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=100)
    try:
        assert [number for *_, number in read(path)[0]] == [0, 1, 2]
    except StreamdetError as error:
        assert {"tif": "it has 3 pages", "webp": "animated WebP"}[suffix] in str(error)
    save(tmp_path / "b.png", 7)
    frames, source = read(tmp_path)
    assert (len(frames), len(source.warnings)) == (1, suffix != "gif")
