"""The preview and the written video, in real Chromium."""

import socket
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest

from streamdet.errors import StreamdetError
from streamdet.sinks.preview import Preview
from streamdet.source import open_source
from streamdet.video import VideoWriter
from tests.browser import SHOWN_NUMBER, chromium, wait_for
from tests.source.media import make_video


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
    with Preview("<b>door</b>") as preview:
        preview.show(small[3])
        browser.get(preview.url)
        wait_for(browser, f"document.images[0].naturalWidth == 96 && {SHOWN_NUMBER} == 3")
        preview.show(small[4], lambda canvas: canvas.fill(0, 0, 8, 32, (235, 128, 128)))
        wait_for(browser, f"{SHOWN_NUMBER} == 5")
        preview.show(large[20])
        wait_for(browser, f"document.images[0].naturalWidth == 192 && {SHOWN_NUMBER} == 20")
    assert browser.title.startswith("<b>door</b>")


def test_the_preview_is_for_this_machine_and_for_whoever_has_its_address():
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Preview() as preview:
        port = urlsplit(preview.url).port
        assert preview._server.socket.getsockname() == ("127.0.0.1", port)
        with opener.open(preview.url) as page:
            assert page.status == 200
        with pytest.raises(urllib.error.HTTPError, match="404"):
            opener.open(f"http://127.0.0.1:{port}/stream")


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(StreamdetError, match="in use"):
        Preview(port=taken.getsockname()[1])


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
