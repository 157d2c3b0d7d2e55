"""Certificates, playlists and files, from servers on this machine."""

import base64
import functools
import pickle
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.source import open_source
from tests.conftest import need_program
from tests.source.media import make_video, read
from tests.source.servers import PASSWORD, MediaServer

SEGMENTS = {"hls_time": "1", "hls_list_size": "0"}
WHOLE = [(number, number / 25, number) for number in range(50)]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Certificates: `ca`, `signed` and `misnamed` by it, and self-signed `stranger` and `camera`, with no address."""
    folder = tmp_path_factory.mktemp("keys")
    ours, signed = "-addext subjectAltName=IP:127.0.0.1", "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, more in {
        "ca": "",
        "signed": f"{ours} {signed}",
        "misnamed": signed,
        "stranger": ours,
        "camera": "",
    }.items():
        options = f"-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} {more}"
        command = [need_program("openssl"), "req", *options.split(), "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


class Plain(SimpleHTTPRequestHandler):
    """It sends no ranges."""

    def log_message(self, *message):
        pass


@contextmanager
def serving(folder, certificate=None, handler=Plain):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory=folder)) as server:
        server.handle_error = lambda *_: None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.with_suffix(".pem"), certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name in ("a.mkv", "a.mp4", "a.m3u8"):
        make_video(folder / name, 50, container=SEGMENTS if name == "a.m3u8" else None)
    (folder / "list").write_bytes((folder / "a.m3u8").read_bytes())
    return folder


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.m3u8", "list"])
@pytest.mark.parametrize(
    ("presented", "trusted", "cause"),
    [
        ("signed", "ca", None),
        ("camera", "camera", None),
        ("misnamed", "misnamed", None),
        ("stranger", None, "self.signed"),
        ("stranger", "ca", "self.signed"),
        ("misnamed", "ca", "mismatch"),
    ],
)
def test_certificates_are_checked(site, keys, name, presented, trusted, cause):
    options = {"ca_file": trusted and keys / f"{trusted}.pem", "wait": True}
    with serving(site, keys / presented) as url:
        if cause:
            with pytest.raises(StreamdetError, match=f"certificate is not trusted .*{cause}.*--ca-file"):
                open_source(f"{url}/{name}", **options)
        else:
            assert read(f"{url}/{name}", **options)[0] == WHOLE


def test_the_systems_authorities_are_trusted_by_default(site, keys, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(keys / "ca.pem"))
    with serving(site, keys / "signed") as url:
        assert read(f"{url}/a.mkv")[0] == read(f"{url}/a.m3u8")[0] == WHOLE


def test_a_playlists_segments_are_checked_too(site, keys, tmp_path):
    with serving(site, keys / "stranger") as other, serving(tmp_path, keys / "signed") as url:
        (tmp_path / "b.m3u8").write_text((site / "a.m3u8").read_text().replace("\na", f"\n{other}/a"))
        with pytest.raises(StreamdetError, match="certificate is not trusted"):
            open_source(f"{url}/b.m3u8", ca_file=keys / "ca.pem")


def test_a_file_of_no_certificates_is_refused(site):
    with serving(site) as url, pytest.raises(StreamdetError, match=r"a\.m3u8: it holds no certificate"):
        open_source(f"{url}/a.mkv", ca_file=site / "a.m3u8")


def test_a_cameras_own_certificate_serves_for_rtsp_and_rtmp(keys, tmp_path):
    with closing(MediaServer(tmp_path, keys / "camera")) as server, server.publishing("door"):
        for url in (server.url("rtsps", "door"), server.url("rtmps", "door")):
            with pytest.raises(StreamdetError, match="certificate is not trusted") as refusal:
                open_source(url, wait=True)
            assert PASSWORD not in str(pickle.loads(pickle.dumps(refusal.value)))
            with open_source(url, ca_file=keys / "camera.pem") as source:
                assert len(list(islice(source.frames(), 3))) == 3


class WithoutLength(Plain):
    def send_header(self, name, value):
        if name != "Content-Length":
            super().send_header(name, value)


@pytest.mark.parametrize("handler", [Plain, WithoutLength])
@pytest.mark.parametrize(
    ("name", "flags"), [("a.mp4", ""), ("a.mp4", "faststart"), ("a.mp4", "frag_keyframe"), ("video", ""), ("a.mkv", "")]
)
def test_a_file_is_whole_from_a_server_without_ranges_or_a_length(tmp_path, handler, name, flags):
    noise = np.random.default_rng(0).integers(0, 255, (50, 64, 96, 3), np.uint8)  # too large for FFmpeg's buffer
    options = {"draw": lambda n, *_: noise[n], "options": {"crf": "5"}, "container": flags and {"movflags": flags}}
    make_video(tmp_path / name.replace("video", "a.mp4"), 50, **options).rename(tmp_path / name)
    with serving(tmp_path, handler=handler) as url:
        frames, source = read(f"{url}/{name}")
    assert (len(frames), source.complete, source.damaged, source.info.live) == (50, True, 0, False)


def test_segments_without_an_extension_are_read_from_a_server_and_explained_on_disk(site, tmp_path):
    for segment in site.glob("*.ts"):
        (tmp_path / segment.stem).write_bytes(segment.read_bytes())
    (tmp_path / "a.m3u8").write_text((site / "a.m3u8").read_text().replace(".ts", ""))
    with serving(tmp_path) as url:
        assert read(f"{url}/a.m3u8")[0] == WHOLE
    with pytest.raises(StreamdetError, match="extension, and a0 has none"):
        open_source(tmp_path / "a.m3u8")


def test_a_playlist_on_a_server_cannot_name_a_local_file(site, tmp_path):
    (tmp_path / "a.m3u8").write_text((site / "a.m3u8").read_text().replace("\na", f"\n{site.as_uri()}/a"))
    with serving(tmp_path) as url, pytest.raises(StreamdetError):
        open_source(f"{url}/a.m3u8")


class Guarded(Plain):
    """It wants a password, and has moved the playlist."""

    def do_GET(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"me:a@b/c").decode():
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="site"')
        elif self.path == "/a.m3u8":
            self.send_response(302)
            self.send_header("Location", "/moved/a.m3u8")
        else:
            return super().do_GET()
        return self.end_headers()


@pytest.mark.parametrize(
    "options",
    ["-hls_enc 1 -hls_enc_key 0123456789abcdef", "-hls_flags single_file", "-hls_segment_type fmp4"],
    ids=["encrypted", "ranges", "fragments"],
)
def test_playlists_of_each_kind_are_read_behind_a_password_and_a_redirection(site, tmp_path, options):
    (tmp_path / "moved").mkdir()
    command = [need_program("ffmpeg"), "-v", "error", "-i", site / "a.mp4", "-c", "copy", "-hls_time", "0.4"]
    subprocess.run([*command, *options.split(), "a.m3u8"], cwd=tmp_path / "moved", check=True)
    with serving(tmp_path, handler=Guarded) as url:
        frames, source = read(url.replace("//", "//me:a@b/c@") + "/a.m3u8")
        assert (frames, source.complete, source.damaged) == (WHOLE, True, 0)
        with pytest.raises(StreamdetError, match="401"):
            open_source(url.replace("//", "//me:wrong@") + "/a.m3u8", wait=True)
