import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.source import open_source
from tests.source.media import BEEP, beep_time, make_video, read
from tests.video.saved import save_events

TRACKS = {1: ("face", range(10, 20)), 5: ("bicycle", range(15, 30))}


def plain(number, width, height):
    return np.full((height, width, 3), 128, np.uint8)


@pytest.fixture
def video(tmp_path):
    return make_video(tmp_path / "in.mp4", 50, draw=plain, sounds=[("aac", 48000, "stereo")])


def render(*arguments, **options):
    return CliRunner().invoke(main, ["render", *map(str, arguments)], **options)


def marked(path, x):
    """The frames in which a box's left edge is at x."""
    with open_source(path) as source:
        return [frame.index for frame in source if np.ptp(frame.rgb()[46, x - 1]) > 80]


@pytest.mark.parametrize("piped", [False, True])
def test_boxes_are_drawn_on_their_frames_and_covers_over_their_spans(video, piped):
    cover = {"type": "cover", "box": [80, 36, 10, 20], "start": "0:01.6", "end": 1.7}
    saved, output = (
        save_events(video.with_name("a.jsonl"), video, TRACKS, frames=50, extra=[cover]),
        video.parent / "o.mp4",
    )
    result = render("-", "-o", output, input=saved.read_bytes()) if piped else render(saved, "-o", output)
    assert (result.exit_code, result.stdout) == (0, "")
    assert [marked(output, x) for x in (10, 50, 80)] == [[*range(10, 20)], [*range(15, 30)], [40, 41, 42]]
    assert beep_time(output) == pytest.approx(BEEP, abs=0.005)


def test_a_run_over_a_sampled_part_is_drawn_as_it_was_searched(video):
    saved = save_events(video.with_name("a.jsonl"), video, TRACKS, frames=[15, 20, 25], start=0.6, end=1.1, every=0.2)
    assert render(saved, "-o", output := video.with_name("o.mkv")).exit_code == 0
    assert (len(read(output)[0]), marked(output, 10)) == (3, [0])


def test_a_video_that_moved_with_its_events_is_found(video):
    saved = save_events(video.with_name("a.jsonl"), "C:\\Users\\someone\\in.mp4", TRACKS, frames=50)
    assert render(saved, "-o", video.with_name("o.mp4")).exit_code == 0


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ({"source": "gone.mp4"}, "cannot find gone.mp4"),
        ({"source": "rtsp://127.0.0.1:1/a"}, "not a file"),
        ({"width": 640}, "it is 96×64, and that was 640×64"),
        ({"duration": 60}, "it lasts 0:02.0, and that lasted 1:00.0"),
        ({"frames": 60}, "it ends before frame 50"),
        ({"frames": 0}, "no `frame` events"),
    ],
)
def test_the_wrong_video_is_refused(video, events, cause):
    saved = save_events(video.with_name("a.jsonl"), tracks=TRACKS, **{"source": video, "frames": 50} | events)
    result = render(saved, "-o", video.with_name("o.mp4"))
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr


def test_a_video_at_another_rate_is_refused(video):
    saved = save_events(video.with_name("a.jsonl"), video, TRACKS, frames=50)
    other = make_video(video.with_name("other.mp4"), 60, rate=30)
    assert "frame 1 is at 0.033 s" in render(saved, "-o", video.with_name("o.mp4"), "--source", other).stderr


def test_the_video_is_never_written_over(video):
    saved, before = save_events(video.with_name("a.jsonl"), video, TRACKS, frames=50), video.read_bytes()
    assert render(saved, "-o", video, "--overwrite").exit_code == 1
    assert video.read_bytes() == before


def test_photos_are_drawn_into_a_folder_with_their_zones(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("anna.png", "bert.png"):
        cv2.imwrite(str(folder / name), plain(0, 96, 64))
    zones = [{"name": "", "polygon": [[0.75, 0], [1, 0], [1, 1], [0.75, 1]]}]
    saved = save_events(tmp_path / "a.jsonl", folder, {1: ("face", [1])}, frames=2, photos=True, zones=zones)
    assert render(saved, "-o", tmp_path / "drawn").exit_code == 0
    rows = [cv2.imread(str(tmp_path / "drawn" / name))[46] for name in ("anna.png", "bert.png")]
    assert [(np.ptp(row[9]) > 80, row[72].min() > 200) for row in rows] == [(False, True), (True, True)]
