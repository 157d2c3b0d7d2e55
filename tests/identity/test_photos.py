import json

import pytest

import streamdet
from streamdet.events import read_events
from streamdet.identity.photos import Photos
from streamdet.source import open_source
from tests.identity.conftest import SHOT_FRAMES, SIDE, by_shot, save_photo


def test_a_photo_finds_its_person_and_only_one_of_two_on_screen_is_sure(programme, portraits, tmp_path):
    photos = [save_photo(tmp_path / f"{name}.jpg", portraits[name]) for name in ("A0", "C0")]
    (a,), _, (c, a_again), _, twins = by_shot(read_events(programme), "track")
    matches = {match.track: match for match in Photos(photos).match(programme, programme.with_suffix(".mp4"))}
    assert [(matches[key].photo.stem, matches[key].sure) for key in (a, a_again, c)] == [
        ("A0", True), ("A0", True), ("C0", True)
    ]  # fmt: skip
    assert sorted(matches[key].sure for key in twins) == [False, True]
    assert sum(match.sure for match in matches.values()) == 4
    assert f"A0.jpg matches track {a}, 0:00.0 to 0:00.7" in str(matches[a])


def test_a_track_that_slips_to_a_stranger_is_not_sure(programme, portraits, tmp_path):
    events = [event for event in read_events(programme) if event["type"] in ("start", "frame", "end")]
    (a,), (b,), (_, a_again), *_ = by_shot(events, "track")
    for event in events[1:-1]:
        for face in event["detections"]:
            slips = face["track"] == b and event["frame"] < SHOT_FRAMES + 3
            face["track"] = a if slips or face["track"] == a_again else face["track"]
    (tmp_path / "slipped.jsonl").write_text("\n".join(map(json.dumps, events)))
    photos = Photos([save_photo(tmp_path / "a.jpg", portraits["A0"])])
    matches = photos.match(tmp_path / "slipped.jsonl", programme.with_suffix(".mp4"))
    assert {match.track: match.sure for match in matches}[a] is False


@pytest.mark.parametrize(("option", "saved"), [("keep", False), ("only", True)])
def test_redact_keeps_or_covers_the_person_in_a_photo(programme, portraits, tmp_path, option, saved):
    photo, video, out = (
        save_photo(tmp_path / "b.jpg", portraits["B0"]),
        programme.with_suffix(".mp4"),
        tmp_path / "o.mp4",
    )
    options = {option: photo, "style": "solid", "workers": 0}
    if saved:
        streamdet.redact(video, events=tmp_path / "found.jsonl", workers=0)
        options["saved"] = tmp_path / "found.jsonl"
    summary = streamdet.redact(video, output=out, **options)
    assert [match.first_time for match in summary.matches if match.sure] == pytest.approx([0.8, 2.4])
    with open_source(out) as source:
        frames = [frame.rgb() for frame in source.frames()][SHOT_FRAMES // 2 :: SHOT_FRAMES]
    middles = [frame[SIDE // 2, SIDE // 2 + number % 2 * SIDE] for number, frame in enumerate(frames)]
    assert [(middle.max() > 40) == (option == "keep") for middle in middles] == [False, True, False, True, False]


def test_a_photo_without_one_face_is_refused_by_name(portraits, tmp_path):
    with pytest.raises(streamdet.StreamdetError, match=r"wall\.jpg: no face"):
        Photos([save_photo(tmp_path / "wall.jpg", portraits["A0"] * 0)])


def test_someone_who_dissolves_into_a_stranger_is_kept_until_then(shared, tmp_path):
    video = shared.parent / "faults" / "dissolve.mp4"
    with open_source(video) as source:
        photo = save_photo(tmp_path / "first.png", next(source.frames()).rgb())
    summary = streamdet.redact(video, tmp_path / "out.mp4", keep=photo, style="solid")
    assert [(match.track, match.sure) for match in summary.matches] == [(1, True)]
    with open_source(video) as source, open_source(tmp_path / "out.mp4") as written:
        pairs = zip(source.frames(), written.frames(), strict=True)
        black = [((before.luma() > 60) & (after.luma() < 20)).mean() > 0.01 for before, after in pairs]
    assert not any(black[:15]) and all(black[40:])
