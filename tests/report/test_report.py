import base64
import re

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.events import read_run
from streamdet.report import write_report
from streamdet.report.contents import Contents
from streamdet.video.overlay import PALETTE
from tests.report.page import Page
from tests.source.media import make_video
from tests.video.saved import save_events

TRACKS = {1: ("face", range(10, 20)), 2: ("face", [*range(15, 25), *range(30, 40)]), 3: ("person", range(50, 100))}
MARKUP = '</script><img src=x onerror="window.ran=1">'


def brightening(number, width, height):
    return np.full((height, width, 3), 2 * number, np.uint8)


def contents_of(path):
    return Contents(*read_run(path), path)


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


def thumbnails(page):
    found = re.findall(r'jpeg;base64,([^"]+)"', page.read_text())
    return [cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_COLOR) for text in found]


def test_screen_time_counts_only_the_frames_in_which_a_track_is_seen(tmp_path):
    contents = contents_of(save_events(tmp_path / "a.jsonl", "a.mp4", TRACKS, cuts=[50]))
    listed = [(key, one.first_time, one.end_time, one.screen_time) for key, one in contents.tracks.items()]
    assert np.allclose(listed, [(1, 0.4, 0.8, 0.4), (2, 0.6, 1.6, 0.8), (3, 2, 4, 2)])
    assert (contents.shots, contents.end_time) == ([0, 2], 4)


def test_each_track_has_the_picture_of_its_best_frame(tmp_path):
    video = make_video(tmp_path / "a.mp4", 100, draw=brightening)
    result = report(save_events(tmp_path / "a.jsonl", video, TRACKS))
    assert (result.exit_code, result.stdout) == (0, "")
    assert [picture.mean() for picture in thumbnails(tmp_path / "a.html")] == pytest.approx([30, 60, 150], abs=3)
    assert str(tmp_path) not in (tmp_path / "a.html").read_text()


def test_a_missing_video_is_an_error_unless_it_is_not_wanted(tmp_path):
    saved = save_events(tmp_path / "a.jsonl", "gone.mp4", TRACKS)
    assert "--source" in report(saved).stderr
    assert report(saved, "--no-video").exit_code == 0
    assert "person 3" in (tmp_path / "a.html").read_text()
    assert "--overwrite" in report(saved, "--no-video").stderr
    assert "also an input" in report(saved, "--no-video", "-o", saved, "--overwrite").stderr


def test_a_live_run_that_was_cut_short_is_reported_without_connecting(tmp_path):
    saved = save_events(tmp_path / "a.jsonl", "rtsp://me:hunter2@127.0.0.1:1/a", TRACKS)
    saved.write_bytes(saved.read_bytes()[:-200])
    assert report(saved).exit_code == 0
    page = (tmp_path / "a.html").read_text()
    assert ("incomplete" in page, "hunter2" in page) == (True, False)


def test_a_run_that_found_nothing_has_a_page_too(browser, tmp_path):
    saved = save_events(tmp_path / "a.jsonl", make_video(tmp_path / "a.mp4", 5), {}, frames=5)
    assert Page(browser, write_report(saved)).texts("#entries") == ["Nothing was found."]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"type": "covre"}, "the nearest is 'cover'"),
        ({"endbox": [1, 2, 3, 4]}, "endbox"),
        ({"start": 5, "end": 6}, "would hide nothing"),
        ({"box": [200, 2, 30, 40], "end_box": [300, 2, 30, 40]}, "outside the 96×64 picture"),
        ({"box": [0.1, 0.2, 0.3, 0.4]}, "one pixel or less"),
    ],
)
def test_a_cover_line_that_would_do_nothing_is_refused(tmp_path, line, cause):
    cover = {"type": "cover", "box": [1, 2, 30, 40], "start": 1, "end": 2} | line
    result = report(save_events(tmp_path / "a.jsonl", "a.mp4", TRACKS, extra=[cover]), "--no-video")
    assert (result.exit_code, cause in result.stderr, (tmp_path / "a.html").exists()) == (1, True, False)


@pytest.mark.parametrize(("name", "offset"), [("a #1 é%.mp4", 0), ("late.mp4", 10), ("late.mkv", 10)])
def test_choosing_an_appearance_plays_it_to_its_end_and_marks_it(browser, tmp_path, name, offset):
    (tmp_path / "pages").mkdir()
    saved = save_events(tmp_path / "a.jsonl", make_video(tmp_path / name, 100, offset=offset), TRACKS, cuts=[45])
    page = Page(browser, write_report(saved, tmp_path / "pages" / "a.html"))
    page.run("first = []; picture.dataset.frame = ''; video.addEventListener('play', () => first.push(player.frame))")
    page.click("#entries .open", 1)
    page.wait_for_frame(39)
    assert (page.run("return first"), page.number_shown()) == ([15], 39)
    edge = "picture.getContext('2d').getImageData(view.x + 20 * view.scale, view.y + 46 * view.scale, 1, 1).data"
    assert page.run(f"return [...{edge}]")[:3] == list(PALETTE[1])
    page.click("#shots-tab")
    page.click("#shots .open", 1)
    page.wait_for_frame(45)
    assert page.number_shown() == 45
    page.click_timeline(0.905)
    page.wait_for_frame(99)
    assert page.texts(".chosen b") == ["person 3"]
    assert browser.get_log("browser") == []


def test_tracks_can_be_sorted_and_filtered_and_a_moved_video_chosen(browser, tmp_path):
    video = make_video(tmp_path / "a.mp4", 100)
    path = write_report(save_events(tmp_path / "a.jsonl", video, TRACKS))
    moved = video.rename(tmp_path / "moved.mp4")
    page = Page(browser, path, plays=False)
    page.wait("[...document.images].filter((image) => image.naturalWidth).length == 3")
    page.select("#order", "screen")
    assert page.texts("#entries b") == ["person 3", "face 2", "face 1"]
    page.select("#label", "face")
    assert page.texts("#entries b") == ["face 2", "face 1"]
    page.wait_for_refusal("not where this page expects it, at a.mp4")
    page.offer(make_video(tmp_path / "short.mp4", 50))
    page.wait_for_refusal("it lasts 0:02.0, not 0:04.0")
    page.offer(moved)
    page.wait_for_frame(0)


def test_a_video_that_browsers_cannot_play_says_so_and_plays_from_a_proxy(browser, tmp_path):
    video = make_video(tmp_path / "a.avi", 100, codec="mpeg4")
    saved = save_events(tmp_path / "a.jsonl", video, TRACKS, frames=range(12, 100), start=0.48)
    assert "--proxy" in report(saved).stderr
    Page(browser, tmp_path / "a.html", plays=False).wait_for_refusal("cannot play MPEG4 in AVI")
    assert report(saved, "--proxy", tmp_path / "copy.mp4", "--overwrite").exit_code == 0
    page = Page(browser, tmp_path / "a.html")
    page.go_to(30)
    assert page.number_shown() == 42


def test_a_long_list_comes_in_pages_and_the_timeline_turns_to_the_right_one(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("streamdet.report.page.PAGE", 2)
    page = Page(browser, write_report(save_events(tmp_path / "a.jsonl", make_video(tmp_path / "a.mp4", 100), TRACKS)))
    assert page.texts("#entries b") == ["face 1", "face 2"]
    page.click_timeline(0.805)
    assert page.texts("#entries b") == ["person 3"]
    page.click("#entries-pages button")
    assert page.texts("#entries b") == ["face 1", "face 2"]


def test_users_text_stays_text(browser, tmp_path):
    cover = {"type": "cover", "box": [1, 2, 3, 4], "start": 3, "end": 3.5, "note": MARKUP}
    saved = save_events(
        tmp_path / "a.jsonl", '<img src=x>$a".mp4', {1: (MARKUP, range(9))}, extra=[cover], model=MARKUP
    )
    page = Page(browser, write_report(saved, use_video=False), plays=False)
    assert page.texts("#entries b") == [f"{MARKUP} 1", "cover"]
    assert page.run("return [document.images.length, window.ran]") == [0, None]
    assert MARKUP in page.texts("#facts")[0]
    assert MARKUP in page.texts("#entries small")
