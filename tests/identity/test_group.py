import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.events import read_events
from tests.identity.conftest import by_shot, save_photo, write_film


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def without(value, *names):
    if isinstance(value, dict):
        return {key: without(member, *names) for key, member in value.items() if key not in names}
    return [without(member, *names) for member in value] if isinstance(value, list) else value


def check_people(path):
    (a,), (b,), (c, a_again), (b_again,), twins = by_shot(read_events(path), "identity")
    assert (a, b) == (a_again, b_again) and c in twins
    assert len({a, b, *twins}) == 4
    return a, b, c


def test_people_are_joined_across_cuts_but_never_with_someone_beside_them(programme, tmp_path):
    result = run("group", programme, "-o", tmp_path / "out.jsonl")
    assert result.stderr.endswith("7 tracks, 4 identities\n")
    check_people(tmp_path / "out.jsonl")
    grouped = list(read_events(tmp_path / "out.jsonl"))
    assert without(grouped, "identity") == list(read_events(programme))
    assert all("identity" in event for event in grouped if event["type"] in ("enter", "exit"))


@pytest.mark.parametrize("dropped", [["landmarks"], ["landmarks", "eyes"]])
def test_events_without_landmarks_are_grouped_alike(programme, tmp_path, dropped):
    events = without(list(read_events(programme)), *dropped)
    events[0]["schema"] = 1
    (tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, events)), "utf-16")
    assert run("group", tmp_path / "old.jsonl", "-o", tmp_path / "out.jsonl").exit_code == 0
    check_people(tmp_path / "out.jsonl")


def test_known_people_are_named_and_useless_photos_too(programme, portraits, tmp_path):
    known = tmp_path / "known"
    save_photo(known / "Jose\u0301 A..JPG", portraits["A0"])
    save_photo(known / "Bea" / "one.jpg", portraits["B0"])
    save_photo(known / "Bea" / "pair.jpg", np.hstack([portraits["B0"], portraits["C0"]]))
    save_photo(known / "wall.jpg", portraits["C0"] * 0)
    (known / ".DS_Store").write_bytes(b"\0")
    result = run("group", programme, "-o", tmp_path / "out.jsonl", "--known", known, "--quiet")
    a, b, c = check_people(tmp_path / "out.jsonl")
    assert (a, b, c[:7]) == ("Jos\xe9 A.", "Bea", "person-")
    pair, wall = result.stderr.splitlines()
    assert "pair.jpg: 2 faces" in pair and "wall.jpg: no face" in wall


def test_a_batch_has_one_identity_for_a_person_and_goes_on_past_a_lost_video(programme, portraits, tmp_path):
    (videos := tmp_path / "videos").mkdir()
    shutil.copy(programme.with_suffix(".mp4"), videos / "a.mp4")
    shutil.copy(write_film(videos / "b.mp4", portraits, ["B0", "A0"]), videos / "c.mp4")
    assert run("batch", videos, "--out", tmp_path / "found", "--workers", 0).exit_code == 0
    (videos / "c.mp4").unlink()
    result = run("group", tmp_path / "found", "-o", tmp_path / "out")
    assert result.exit_code == 1 and "c.mp4" in result.stderr
    first, second, index = sorted((tmp_path / "out").iterdir())
    a, b, _ = check_people(first)
    assert by_shot(read_events(second), "identity") == [[b], [a]]
    assert len(index.read_text().splitlines()) == 3


def test_what_cannot_be_done_is_one_line_and_nothing_is_lost(programme, portraits, tmp_path):
    before, out = programme.read_bytes(), tmp_path / "out.jsonl"
    (tmp_path / "empty").mkdir()
    other = write_film(tmp_path / "other.mp4", portraits, ["A0"])
    for arguments, message in [
        ((programme, "-o", programme, "--overwrite"), "also an input"),
        ((programme.parent, "-o", programme.parent, "--overwrite"), "also an input"),
        ((programme.parent, "-o", out), "must name a folder"),
        ((tmp_path / "empty", "-o", tmp_path / "new"), "no event files"),
        (("-", "-o", out), "give a file"),
        ((programme, "-o", out, "--known", tmp_path / "empty"), "no photos"),
        ((programme, "-o", out, "--source", other), "not the video"),
    ]:
        result = run("group", *arguments)
        assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert programme.read_bytes() == before and not out.exists()
