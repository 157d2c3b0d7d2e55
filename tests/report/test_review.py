"""The report of a redaction, from a reviewer's clicks to the pixels that its command writes."""

import contextlib
import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from streamdet import StreamdetError
from streamdet.cli import main
from streamdet.redaction.saved import digest
from streamdet.report import write_report
from streamdet.source import open_source, source_files
from tests.conftest import need_program
from tests.report.page import Page
from tests.source.media import make_video

SIZE, FRAMES, CUT = (320, 180), 100, 60
LEFT, RIGHT, DOWN, DELETE = "\ue012", "\ue014", "\ue015", "\ue017"


def faces(frame):
    """1 and 5 are one person, in two shots. 2 is lost in mid-picture, 3 is doubtful, and 4 is too faint to cover."""
    each = [
        (1, range(CUT), [20 + frame, 20, 40, 50], 0.99, {"identity": "Host", "doubt": 40 <= frame < 44, "tilt": 25}),
        (2, range(20), [240, 20, 30, 40], 0.98, {"identity": "Guest"}),
        (3, range(CUT), [250, 120, 30, 36], 0.6, {}),
        (4, range(CUT), [30, 120, 30, 36], 0.1, {}),
        (5, range(CUT, FRAMES), [140, 60, 50, 60], 0.97, {"identity": "Host"}),
    ]
    return [
        {"track": track, "label": "face", "box": box, "score": score} | rest
        for track, frames, box, score, rest in each
        if frame in frames
    ]


def save_search(path, source, frames, **start):
    """`frames` holds each frame's own fields."""
    head = {"type": "start", "schema": 2, "source": str(source), "width": SIZE[0], "height": SIZE[1], "fps": 25}
    head |= {"model": "face", "command": "redact", "sha256": digest(source_files(source))}
    events = [head | {"covering": {"style": "solid", "threshold": {"face": 0.3}}} | start]
    for frame, fields in enumerate(frames):
        place = {"frame": frame, "time": frame / 25}
        events += [{"type": "cut"} | place] * (frame == CUT) + [{"type": "frame"} | place | fields]
    events.append({"type": "end", "frames": len(frames), "dropped": 0, "complete": True})
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def light(number, width, height):
    return np.full((height, width, 3), 200, np.uint8)


@pytest.fixture
def searched(tmp_path):
    """The video and its events, with names that a shell would trip over."""
    video = make_video(tmp_path / "-it's $(touch ran) \\ `a` ’.mp4", FRAMES, size=SIZE, draw=light)
    return video, save_search(tmp_path / "a b;.jsonl", video, [{"detections": faces(n)} for n in range(FRAMES)])


def apply(page, folder):
    """Have a real shell split the page's command, and run it."""
    show = f"streamdet() {{ '{sys.executable}' -c 'import json, sys; print(json.dumps(sys.argv[1:]))' \"$@\"; }}; "
    words = subprocess.check_output([need_program("sh"), "-c", show + page.texts("#command")[0]], cwd=folder)
    with contextlib.chdir(folder):
        result = CliRunner().invoke(main, json.loads(words))
    assert result.exit_code == 0, result.stderr
    return os.path.join(folder, json.loads(words)[-1])  # noqa: PTH118 - it may end in a slash


def written(path):
    with open_source(path) as source:
        return [frame.rgb()[..., 1].astype(int) for frame in source]


def assert_shows(page, frame, pixels):
    """No pixel differs, but for what rescaling and encoding do to an edge."""
    page.go_to(frame)
    differs = np.abs(page.pixels()[..., 1] - pixels) > 48
    assert not cv2.erode(differs.view(np.uint8), np.ones((2, 2), np.uint8), borderValue=0).any(), frame


def test_the_command_writes_what_the_page_shows_after_every_kind_of_edit(browser, searched, tmp_path):
    path = write_report(searched[1])
    page = Page(browser, path)
    page.drag((40, 45))  # keeps face 1
    page.click("#entries [aria-label='Cover: face 4']")
    page.go_to(10)
    page.drag((120, 110), (140, 130), (160, 150))
    page.go_to(20)
    page.drag((140, 130), (160, 130), (180, 130))  # it moves from frame 10 to 20, and then holds
    page.go_to(30)
    page.click("#end-here")
    page = Page(browser, path)  # a reload loses nothing
    (tmp_path / "elsewhere").mkdir()
    frames = written(apply(page, tmp_path / "elsewhere"))
    assert not list(tmp_path.rglob("ran"))

    def covered(x, y):
        return [number for number, pixels in enumerate(frames) if pixels[y, x(number) if callable(x) else x] < 40]

    kept = covered(lambda frame: 40 + min(frame, CUT), 45)
    assert {40, 41, 42, 43} <= set(kept) < set(range(25, CUT))  # only around its doubt
    assert covered(45, 138) == covered(265, 138) == [*range(CUT)]
    assert (covered(122, 140), covered(198, 140)) == ([10], [*range(20, 31)])
    page.select("#view", "result")
    for frame in (0, 9, 10, 15, 30, 31, 33, 41, CUT - 1, CUT, FRAMES - 1):
        assert_shows(page, frame, frames[frame])
    assert browser.get_log("browser") == []


def test_the_page_shows_how_other_covers_give_way_to_a_kept_face(browser, searched, tmp_path):
    def crossing(frame):
        each = [(1, [120, 40, 80, 100]), (2, [20 + 5 * frame, 60, 40, 50])][: 1 if 15 < frame < 38 else 2]
        return {"detections": [{"track": n, "label": "face", "box": box, "score": 0.99} for n, box in each]}

    page = Page(browser, write_report(save_search(searched[1], searched[0], list(map(crossing, range(FRAMES))))))
    page.drag((160, 90))
    frames = written(apply(page, tmp_path))
    assert frames[26][40:140, 120:200].min() > 190
    page.select("#view", "result")
    for frame in (14, 17, 20, 26, 36):
        assert_shows(page, frame, frames[frame])


def test_people_and_sure_faces_come_first_and_a_person_can_be_kept_in_every_shot(browser, searched):
    page = Page(browser, write_report(searched[1]))
    assert page.texts("#entries h2") == ["Host", "Guest", "Doubtful", "Found, but not covered"]
    assert page.texts("#entries .group small")[0] == "4.0 s on screen · 2 appearances"
    assert page.texts("#entries .state") == ["Covered"] * 4 + ["Not covered"]
    assert "uncovered faces" in page.find("#warning").text
    page.click("#entries .group button")
    assert " --keep 1,5 " in page.texts("#command")[0]
    page.click("#undo")
    assert "--keep" not in page.texts("#command")[0]


def test_all_of_it_works_by_keyboard(browser, searched):
    page = Page(browser, write_report(searched[1]))
    page.press("nnk")  # the second card
    page.find("#checks-tab").send_keys("\n")
    assert page.texts("#checks b") == ["face 3", "A cover stops in mid-picture", "face 4"]
    page.press("nn")
    stop = page.run("return moment.frame")
    page.wait_for_frame(stop)
    assert page.pixels()[40, 255, 1] > 150
    page.press(LEFT)
    page.wait_for_frame(stop - 1)
    assert page.pixels()[40, 255, 1] < 40
    page.press(".b", DOWN, "..")  # a box where the cover was, a little lower
    page.wait_for_frame(stop + 2)
    page.press("o", "nk", "b", DELETE)
    words = page.texts("#command")[0].split()
    (box,) = (word for word in words if word.startswith("--box="))
    x, y, width, height = map(int, box[6:].partition("@")[0].split(","))
    assert (x + width / 2, y + height / 2) == pytest.approx((255, 42), abs=1)
    assert box.endswith(f"@{stop / 25}-{(stop + 2) / 25}")
    assert " --keep 5 --also 4 " in " ".join(words)
    assert page.texts("#progress") == ["3 of 3 seen"]


def test_on_a_phone_the_player_stays_in_view_and_fingers_keep_and_draw(browser, searched):
    phone = {"width": 360, "height": 640, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page = Page(browser, write_report(searched[1]))
    page.drag((255, 40), pointer="touch")
    page.drag((120, 110), (140, 130), (160, 150), pointer="touch")
    assert " --keep 2 --box=1" in page.texts("#command")[0]
    page.click("#entries-tab")
    page.run("$('#entries').lastChild.scrollIntoView()")
    top, bottom, wide = page.run("const r = picture.getBoundingClientRect(); return [r.top, r.bottom, r.width]")
    assert (top >= 0, bottom <= 320, wide >= 340) == (True, True, True)
    assert page.run("return document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("use_video", [True, False])
def test_a_copy_of_the_same_size_and_length_is_refused(browser, searched, tmp_path, use_video):
    (video, saved), other = searched, make_video(tmp_path / "other.mp4", FRAMES, size=SIZE)
    with pytest.raises(StreamdetError, match="another video"):
        write_report(saved, source=other)
    path, moved = write_report(saved, use_video=use_video), video.rename(tmp_path / "moved.mp4")
    page = Page(browser, path, plays=False)
    page.wait_for_refusal("")
    other.write_bytes(other.read_bytes().ljust(moved.stat().st_size, b"\0")[: moved.stat().st_size])
    page.offer(other)
    page.wait_for_refusal("its content differs")
    page.offer(moved)
    page.wait_for_frame(0)
    assert "in the folder" in page.texts("#where")[0]


def test_edits_belong_to_one_search(browser, searched):
    video, saved = searched
    Page(browser, write_report(saved)).drag((40, 45))
    save_search(saved, video, [{"detections": faces(n)[:1]} for n in range(FRAMES)])
    assert "--keep" not in Page(browser, write_report(saved, overwrite=True)).texts("#command")[0]


def test_powershell_gets_its_own_quoting(browser, searched):
    page = Page(browser, write_report(searched[1]))
    page.click("#entries .group button")
    page.click("#finish-tab")
    page.select("#shell", "powershell")
    assert "/-it''s $(touch ran) \\ `a` ’’.mp4' --from '" in page.texts("#command")[0]
    assert " --keep '1,5' " in page.texts("#command")[0]


def test_a_search_that_was_stopped_gets_an_index_and_no_command(searched):
    saved = searched[1]
    saved.write_text("".join(saved.read_text().splitlines(keepends=True)[:-5]))
    result = CliRunner().invoke(main, ["report", str(saved)])
    assert (result.exit_code, "stops before the video does" in result.stderr) == (0, True)
    assert '"review":null' in saved.with_suffix(".html").read_text()


def test_photos_go_by_their_names_and_a_box_covers_only_its_own(browser, tmp_path):
    (folder := tmp_path / "party").mkdir()
    paths = [folder / name for name in ("anna #1.png", "bert.png", "cleo.png")]
    for path in paths:
        cv2.imwrite(str(path), light(0, *SIZE))
    frames = [{"file": str(path), "detections": [faces(0)[1] | {"track": n}]} for n, path in enumerate(paths, 1)]
    page = Page(browser, write_report(save_search(tmp_path / "a.jsonl", folder, frames, photos=True)))
    assert page.texts("#entries .words small") == [path.name for path in paths]
    page.press(RIGHT)
    page.wait_for_frame(1)
    page.drag((255, 40))
    page.drag((120, 110), (140, 130), (160, 150))
    output = apply(page, tmp_path)
    photos = [cv2.imread(output + path.name)[..., 1].astype(int) for path in paths]
    assert [(one[40, 255] < 40, one[130, 140] < 40) for one in photos] == [(True, False), (False, True), (True, False)]
    page.select("#view", "result")
    for frame, pixels in enumerate(photos):
        assert_shows(page, frame, pixels)
