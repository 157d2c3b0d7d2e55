"""The preview and the written video, in real Chromium."""

import socket
import urllib.error
import urllib.request

import pytest

from streamdet.errors import StreamdetError
from streamdet.settings import Settings
from streamdet.sinks.preview import Preview
from streamdet.source import open_source
from streamdet.video import VideoWriter
from tests.browser import SHOWN_NUMBER, chromium, wait_for
from tests.source.media import make_video, numbered
from tests.source.servers import free_port


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_the_preview_shows_each_new_frame_painted_even_at_a_new_size(browser, tmp_path):
    with (
        open_source(make_video(tmp_path / "a.mp4", 9)) as a,
        open_source(make_video(tmp_path / "b.mp4", size=(192, 64))) as b,
    ):
        small, large = list(a), list(b)
    with Preview(["<b>door</b>"]) as preview:
        (panel,) = preview.panels
        panel.show(small[3])
        browser.get(preview.url)
        wait_for(browser, f"document.images[0]?.naturalWidth == 96 && {SHOWN_NUMBER} == 3")
        panel.show(small[4], lambda canvas: canvas.fill(0, 0, 8, 32, (235, 128, 128)))
        wait_for(browser, f"{SHOWN_NUMBER} == 5")
        panel.show(large[20])
        wait_for(browser, f"document.images[0].naturalWidth == 192 && {SHOWN_NUMBER} == 20")
    assert browser.title.startswith("<b>door</b>") and "<b>door</b>" in wait_for(browser, "document.body.innerText")


def test_the_preview_shows_many_sources_and_comes_back_after_a_restart(browser):
    frame = next(iter(open_source([numbered(3, 96, 64)])))
    names, fixed = [f"café & {number}" for number in range(8)], {"port": free_port(), "key": "a-fixed-key"}
    with Preview(names, **fixed) as preview:
        for panel in preview.panels[1:]:
            panel.show(frame)
        browser.get(preview.url.rstrip("/"))
        wait_for(browser, "[...document.images].filter((image) => image.naturalWidth).length == 7")
    wait_for(browser, "document.body.innerText.includes('not running')")
    with Preview(names, **fixed) as preview:
        preview.panels[0].show(frame)
        wait_for(browser, f"document.images[0].naturalWidth && {SHOWN_NUMBER} == 3")


def test_the_preview_is_for_this_machine_and_for_whoever_has_its_address():
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Preview(["door"], host=Settings().preview_host) as preview:
        assert preview._server.socket.getsockname()[0] == "127.0.0.1"
        with opener.open(preview.url) as page:
            assert page.status == 200
        for path in ("", "stream", "state", f"{preview.key[:-1]}/", f"{preview.key}/picture?source=gate"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                opener.open(f"{preview.origin}/{path}")


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(StreamdetError, match="in use"):
        Preview(["door"], port=taken.getsockname()[1])


@pytest.mark.parametrize("container", ["mp4", "mov", "mkv", "webm"])
def test_the_written_video_plays_with_sound_and_seeks(browser, tmp_path, container):
    path = make_video(tmp_path / "in.ts", 75, size=(97, 65), pixels="yuv444p", sounds=[("aac", 48000, "stereo")])
    with open_source(path) as source, VideoWriter(tmp_path / f"out.{container}", source) as writer:
        for frame in source:
            writer.write(frame)
    (tmp_path / "page.html").write_text(f'<video id="v" src="out.{container}" muted autoplay></video>')
    browser.get((tmp_path / "page.html").as_uri())
    wait_for(browser, "v.currentTime > 0.1 && v.webkitAudioDecodedByteCount > 0")
    browser.execute_script("v.pause(); v.currentTime = 2.02")
    wait_for(browser, f"!v.seeking && {SHOWN_NUMBER} == 50")
    assert browser.execute_script("return v.duration") == pytest.approx(3, abs=0.06)


def test_a_browser_shows_each_frame_at_its_time_when_the_picture_starts_late(browser, tmp_path):
    times, sounds = [1.6 + number / 25 for number in range(40)], [("aac", 48000, "stereo")]
    path = make_video(
        tmp_path / "in.mp4", times=times, sounds=sounds, prepare=lambda _, s: s.metadata.update(timecode="01:00:00:00")
    )
    with open_source(path) as source, VideoWriter(tmp_path / "out.mp4", source) as writer:
        for frame in (frames := list(source)):
            writer.write(frame)
    for name in ("in.mp4", "out.mp4"):
        (tmp_path / "page.html").write_text(f'<video id="v" src="{name}" muted preload="auto"></video>')
        browser.get((tmp_path / "page.html").as_uri())
        wait_for(browser, "v.readyState > 1")
        browser.execute_script(f"v.currentTime = {frames[20].time + 0.02}")
        wait_for(browser, f"!v.seeking && {SHOWN_NUMBER} == 20")
