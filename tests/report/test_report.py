import base64
import json
import re

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.events import read_events
from streamdet.report import write_report
from streamdet.report.contents import Contents
from tests.browser import SHOWN_NUMBER, chromium, wait_for
from tests.source.media import make_video
from tests.video.saved import save_events

TRACKS = {1: ("face", range(10, 20)), 2: ("face", [*range(15, 25), *range(30, 40)]), 3: ("person", range(50, 100))}
MARKUP = '</script><img src=x onerror="window.ran=1">'


def brightening(number, width, height):
    return np.full((height, width, 3), 2 * number, np.uint8)


def contents_of(path):
    events = read_events(path)
    return Contents(next(events), events)


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


def thumbnails(page):
    found = re.findall(r'base64,([^"]+)"', page.read_text())
    return [cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_COLOR) for text in found]


def test_screen_time_counts_only_the_frames_in_which_a_track_is_seen(tmp_path):
    contents = contents_of(save_events(tmp_path / "a.jsonl", "a.mp4", TRACKS, cuts=[50]))
    listed = [(one.track, one.first_time, one.end_time, one.screen_time) for one in contents.entries]
    assert np.allclose(listed, [(1, 0.4, 0.8, 0.4), (2, 0.6, 1.6, 0.8), (3, 2, 4, 2)])
    assert contents.shots == [(0, 2), (2, 4)]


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


def test_a_run_that_found_nothing_has_a_page_too(tmp_path):
    saved = save_events(tmp_path / "a.jsonl", make_video(tmp_path / "a.mp4", 5), {}, frames=5)
    assert "Nothing was found" in write_report(saved).read_text()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def click_timeline(browser, share):
    """In the first lane of appearances."""
    from selenium.webdriver import ActionChains

    canvas = browser.find_element("css selector", "canvas")
    across, down = round((share - 0.5) * canvas.size["width"]), 60 - canvas.size["height"] // 2
    ActionChains(browser).move_to_element_with_offset(canvas, across, down).click().perform()


def names(browser):
    return browser.execute_script('return [...document.querySelectorAll("#entries b")].map((b) => b.textContent)')


@pytest.mark.parametrize(("name", "offset"), [("a #1 é%.mp4", 0), ("late.mp4", 10), ("late.mkv", 10)])
def test_a_click_on_a_track_a_shot_or_the_timeline_seeks_the_video(browser, tmp_path, name, offset):
    (tmp_path / "pages").mkdir()
    saved = save_events(tmp_path / "a.jsonl", make_video(tmp_path / name, 100, offset=offset), TRACKS, cuts=[45])
    browser.get(write_report(saved, tmp_path / "pages" / "a.html").as_uri())
    wait_for(browser, "video.readyState > 1")
    browser.find_elements("css selector", "#entries button")[1].click()
    wait_for(browser, f"{SHOWN_NUMBER} == 15")
    browser.find_elements("css selector", "#shots button")[1].click()
    wait_for(browser, f"{SHOWN_NUMBER} == 45")
    click_timeline(browser, 0.805)
    wait_for(browser, f"{SHOWN_NUMBER} == 80")
    assert browser.find_element("css selector", ".chosen b").text == "person 3"
    assert browser.get_log("browser") == []


def test_tracks_can_be_sorted_and_filtered_and_a_moved_video_chosen(browser, tmp_path):
    from selenium.webdriver.support.select import Select

    video = make_video(tmp_path / "a.mp4", 100)
    page = write_report(save_events(tmp_path / "a.jsonl", video, TRACKS))
    moved = video.rename(tmp_path / "moved.mp4")
    browser.get(page.as_uri())
    wait_for(browser, "[...document.images].filter((image) => image.naturalWidth).length == 3")
    Select(browser.find_element("id", "order")).select_by_value("screen")
    assert names(browser) == ["person 3", "face 2", "face 1"]
    Select(browser.find_element("id", "label")).select_by_value("face")
    assert names(browser) == ["face 2", "face 1"]
    wait_for(browser, '!document.querySelector("#choose").hidden')
    browser.find_element("css selector", "#choose input").send_keys(str(moved))
    wait_for(browser, 'video.videoWidth == 96 && document.querySelector("#choose").hidden')


def test_a_long_list_comes_in_pages_and_the_timeline_turns_to_the_right_one(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("streamdet.report.page.PAGE", 2)
    video = make_video(tmp_path / "a.mp4", 100)
    browser.get(write_report(save_events(tmp_path / "a.jsonl", video, TRACKS)).as_uri())
    assert names(browser) == ["face 1", "face 2"]
    click_timeline(browser, 0.805)
    assert names(browser) == ["person 3"]
    wait_for(browser, "document.images[0].naturalWidth")
    browser.find_element("css selector", "#entries-pages button").click()
    assert names(browser) == ["face 1", "face 2"]


def test_users_text_stays_text(browser, tmp_path):
    cover = {"type": "cover", "box": [1, 2, 3, 4], "start": 3, "end": 3.5, "note": MARKUP}
    saved = save_events(tmp_path / "a.jsonl", '<img src=x>".mp4', {1: (MARKUP, range(9))}, extra=[cover], model=MARKUP)
    browser.get(write_report(saved, use_video=False).as_uri())
    assert names(browser) == [f"{MARKUP} 1", "cover"]
    assert browser.execute_script("return [document.images.length, window.ran]") == [0, None]
    assert browser.execute_script(f"return document.body.textContent.split({json.dumps(MARKUP)}).length") == 5
