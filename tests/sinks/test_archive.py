import os
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamdet
from streamdet.pipeline.outputs import _stems
from streamdet.settings import Settings
from streamdet.sinks.archive import Archive, LiveNames, beside


def written(path, days_old, size=1000):
    path.write_bytes(bytes(size))
    os.utime(path, (time.time() - 86_400 * days_old,) * 2)
    return path


def ours(folder, days_old):
    """A file of an earlier run."""
    return written(LiveNames(folder, "door", Archive()).claim("track1", ".jpg"), days_old)


def test_only_our_own_old_files_are_removed(tmp_path):
    old, new, renamed, linked, moved = (ours(tmp_path, days) for days in (9, 1, 9, 9, 9))
    (tmp_path / "kept").mkdir()
    linked.unlink()
    linked.symlink_to(written(tmp_path / "holiday.jpg", 9))
    others = [
        renamed.rename(tmp_path / renamed.name.replace("door", "burglar")),
        moved.rename(tmp_path / "kept" / moved.name),
        written(tmp_path / "20260301-142233-door-track7-3fa91c07be.jpg", 9),
        written(old.with_suffix(".png"), 9),
        written(tmp_path / "a", 9),
    ]
    Archive([tmp_path], days=7).prune()
    assert not old.exists() and all(path.exists() for path in (new, linked, *others))


def test_the_size_limit_spans_folders_takes_the_oldest_and_spares_what_is_being_written(tmp_path):
    folders = [tmp_path / "a", tmp_path / "b", tmp_path / "b/../b"]
    files = [ours(folders[days % 2], days) for days in range(5)]
    written(tmp_path / "a/large.mp4", 9, size=10_000)
    archive = Archive(folders, gigabytes=3500e-9)
    names = LiveNames(folders[0], "door", archive)
    growing = written(names.claim("visit1", ".mp4"), 9)
    archive.prune()
    assert [path.exists() for path in (*files, growing)] == [True, True, False, False, False, True]


def test_without_a_limit_nothing_is_removed(tmp_path):
    old = ours(tmp_path, 9999)
    with Archive([tmp_path]):
        assert old.exists()


def test_a_limit_with_nothing_to_limit_is_refused(tmp_path):
    with pytest.raises(streamdet.StreamdetError, match="need a folder"):
        list(streamdet.detect("in.mp4", keep_days=1, output=tmp_path / "out.mp4"))


def test_names_do_not_collide(tmp_path):
    assert len({ours(tmp_path, 0) for _ in range(600)}) == 600
    assert len({written(beside(tmp_path / "out.mp4"), 0) for _ in range(3)}) == 3


@given(st.lists(st.text(min_size=1).filter(str.isprintable) | st.sampled_from(["a", "A", "a-2", "../a"]), unique=True))
def test_any_names_give_distinct_file_names_within_the_folder(names):
    stems = _stems({name: Settings(source="x.mp4") for name in names}).values()
    assert len({stem.casefold() for stem in stems}) == len(names)
    assert all(Path(stem).name == stem and stem[0] != "." and len(stem.encode()) < 170 for stem in stems)
