import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest

from streamdet.errors import StreamdetError
from streamdet.source import hide_passwords, open_source, public_name, source_files
from streamdet.source.address import locate
from tests.source.media import make_video, read


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@cam:554/live",
        "rtsp://admin:p@hunter2@cam/live",
        "rtsp://admin:a/b#c?hunter2@cam/live",
        "RTSP://:hunter2@cam/live",
        "rtsp://me@example.org:hunter2@cam/live",
        "https://hunter2@cam/a.mp4",
        "http://cam/video.cgi?user=admin&pwd=hunter2&rate=1",
        "rtmp://cam/live?user=admin&pass=hunter2",
        "rtsp://cam/user=admin_password=hunter2_channel=1.sdp",
        "https://cam/a.m3u8?X-Amz-Signature=hunter2",
        "srt://cam:9000?passphrase=hunter2",
    ],
)
def test_a_password_is_hidden_and_the_host_is_not(url):
    for text in (public_name(url), hide_passwords(f"cannot open {url} today"), repr(locate(url))):
        assert "hunter2" not in text
        assert "cam" in text


@pytest.mark.parametrize("typed", ["rtsp:/admin:hunter2@cam/live", "admin:hunter2@cam/live", "rtsp//admin:hunter2@cam"])
def test_a_mistyped_url_keeps_its_password_too(typed):
    with pytest.raises(StreamdetError, match="no such file") as refusal:
        locate(typed)
    assert "hunter2" not in str(refusal.value)


def test_a_password_may_be_typed_as_it_is():
    parts = urlsplit(locate("rtsp://admin:a/b#c?d@cam:554/live").target)
    assert (unquote(parts.password), parts.hostname, parts.path) == ("a/b#c?d", "cam", "/live")


@pytest.mark.parametrize("url", ["http://host:8000/a.mp4", "rtsp://[::1]:554/live", "http://host/@me/a.mp4"])
def test_a_url_without_secrets_is_left_alone(url):
    assert public_name(url) == locate(url).target == url


@pytest.mark.parametrize(
    "name",
    ["cam1-12:30.mp4", "Zoë [2024] (é).mp4", "100%d.mp4", "a:b@c.mp4", "0", "key=1.mp4", "~a.mp4", "caf\udce9.mp4"],
)
def test_any_file_name_will_do(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    make_video(tmp_path / "plain.mp4", 3).rename(name)
    frames, source = read(name)
    assert len(frames) == 3
    assert source.info.name == name.replace("\udce9", "\ufffd")
    assert source_files(name) == [tmp_path / name]


def test_a_file_url_is_a_file(tmp_path):
    assert len(read(make_video(tmp_path / "a b.mp4", 3).as_uri())[0]) == 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.mp4", None, "no such file"),
        ("empty.mp4", b"", "not a video"),
        ("empty.jpg", b"", "not a video|no frame"),
        ("noise.mkv", bytes(range(256)) * 9, "not a video"),
        ("notes.txt", b"some words\n" * 500, "no video"),
        ("page.png", b"<html>not found</html>", "not a video|no frame"),
    ],
)
def test_what_is_not_video_is_refused_in_one_line(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(StreamdetError, match=f"^cannot read .*{name}: .*({cause})"):
        open_source(tmp_path / name)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, streamdet.source, streamdet.destination; print({'av', 'cv2', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("password", ["a@b/c", "a@b?c", "2024/x", "2024?x", "a@b#c", "a@b:80/c", "a/b@c/d", "p@ss"])
@pytest.mark.parametrize("host", ["cam", "cam.local", "192.0.2.5", "cam:8554", "[::1]:554"])
@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_no_part_of_a_password_is_taken_for_the_host(scheme, host, password):
    address = locate(f"{scheme}://admin:{password}@{host}/live?a=1")
    parts = urlsplit(address.target)
    assert (unquote(parts.password), parts.netloc.rpartition("@")[2], parts.path) == (password, host, "/live")
    assert address.name == f"{scheme}://admin:***@{host}/live?a=1"


@pytest.mark.parametrize(
    "url",
    [
        "https://me:pw@example.org/clip@2x.mp4",
        "http://nas:8000/@me/a.mp4",
        "http://example.org:8000/video?user=me@example.com",
        "rtsp://me:pw@192.0.2.5/door@1",
        "http://nas:1984/stream?src=rtsp://me:pw@192.0.2.5/live",
    ],
)
def test_an_at_sign_after_the_host_is_not_taken_for_a_password(url):
    assert locate(url).target == url


def test_a_url_that_could_mean_either_of_two_hosts_is_refused():
    with pytest.raises(StreamdetError, match=r"where the password ends in rtsp://me:\*\*\*@cam.local/live: write"):
        locate("rtsp://me:p@ss.wd/x@cam.local/live")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtmp://host/live/hunter2", "rtmp://host/live/***"),
        ("RTMPS://me:pw@host:443/app/more/hunter2?x=1", "RTMPS://me:***@host:443/app/***"),
        ("rtmp://host/live_0123456789_hunter2", "rtmp://host/***"),
        ("rtmp://host/door", "rtmp://host/door"),
        ("srt://host:9000?streamid=read:door:me:hunter2", "srt://host:9000?streamid=***"),
    ],
)
def test_a_stream_key_is_hidden(url, shown):
    assert (public_name(url), hide_passwords(f"lost {url} today")) == (shown, f"lost {shown} today")
