import os
import subprocess
import sys

import pytest

from streamdet.destination import atomic, check_outputs, write_bytes
from streamdet.errors import StreamdetError


@pytest.fixture
def video(tmp_path):
    (tmp_path / "in.mp4").write_bytes(b"precious")
    return tmp_path / "in.mp4"


def test_an_existing_file_is_kept_unless_overwritten(video):
    with pytest.raises(StreamdetError, match="--overwrite"):
        check_outputs([video])
    check_outputs([video, None], inputs=[None], overwrite=True)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_never_written_over_under_any_name(video, link):
    link(video, other := video.with_name("other.mp4"))
    for name in (video, other, video.parent / ".." / video.parent.name / video.name):
        with pytest.raises(StreamdetError, match="also an input"):
            check_outputs([name], inputs=[video], overwrite=True)


def test_two_outputs_may_not_be_one_file_but_may_be_one_device(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "new")
    with pytest.raises(StreamdetError, match="two outputs"):
        check_outputs([tmp_path / "new", tmp_path / "link"])
    check_outputs([os.devnull, os.devnull])


@pytest.mark.parametrize(("name", "cause"), [("", "is a folder"), ("absent/a", "no folder"), ("a" * 300, "too long")])
def test_a_place_that_cannot_take_a_file_is_refused(tmp_path, name, cause):
    with pytest.raises(StreamdetError, match=cause):
        check_outputs([tmp_path / name])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(video):
    with pytest.raises(StreamdetError, match=r"in\.mp4: No space"), atomic(video) as partial:
        partial.write_bytes(b"half")
        raise OSError(28, "No space left on device")
    assert (list(video.parent.iterdir()), video.read_bytes()) == ([video], b"precious")


def test_replacing_follows_links_and_keeps_a_file_private(video):
    video.chmod(0o600)
    video.with_name("link").symlink_to(video)
    write_bytes(video.with_name("link"), b"new")
    assert (video.read_bytes(), video.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_temporary_file_that_fills_its_disk_names_its_folder(tmp_path):
    code = """import resource; from streamdet.destination import temporary_file
with temporary_file() as file:
    resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)); file.write(bytes(99))"""
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True)
    assert f"StreamdetError: cannot write a temporary file in {tmp_path}" in done.stderr.decode().splitlines()[-1]
    assert not list(tmp_path.iterdir())
