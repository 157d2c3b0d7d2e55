import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.errors import StreamdetError
from streamdet.tracks import Line, Tracker, TrackSettings, Zone, observe
from tests.tracks.scenes import ids, of_type, seen, texture, track

GATE = Line(name="gate", points=((300, 300), (300, 50)))  # walked upwards, so `in` is to the picture's right
DOOR = Zone(name="door", box=(300, 0, 200, 360))


def walk(*stops, y=100):
    """A 50 px object whose centre goes from each x to the next, 5 px a frame."""
    xs = [x for a, b in itertools.pairwise(stops) for x in np.linspace(a, b, abs(b - a) // 5, endpoint=False)]
    return [seen((x - 25, y, 0.9, 1)) for x in xs]


def summary(events):
    kinds = ("enter", "exit", "zone_enter", "zone_leave", "cross")
    return [(e.get("direction", e["type"]), e.get("count")) for e in events if e["type"] in kinds]


@pytest.mark.parametrize("live", [False, True])
def test_crossings_are_counted_with_their_direction(live):
    events = track(walk(200, 400, 200, 400), lines=[GATE], live=live)
    assert summary(events)[1:-1] == [("in", 1), ("out", 1), ("in", 2)]
    first = of_type(events, "cross")[0]
    assert first == {"type": "cross", "frame": 23, "time": 0.92, "track": 1, "label": "face"} | {
        "line": "gate",
        "direction": "in",
        "count": 1,
    }
    assert events[events.index(first) + 1]["frame"] == 23


def test_someone_who_sways_on_an_edge_is_counted_once():
    swaying = walk(200, *[306, 294] * 10, 400)
    assert summary(track(swaying, lines=[GATE]))[1:-1] == [("in", 1)]
    assert summary(track(swaying, zones=[DOOR])) == [
        ("enter", None),
        ("zone_enter", 1),
        ("zone_leave", 0),
        ("exit", None),
    ]


def test_going_round_the_end_of_a_line_is_no_crossing():
    assert not of_type(track(walk(200, 400, y=0), lines=[GATE]), "cross")


def test_a_crossing_while_hidden_is_counted():
    frames = walk(100, 500)
    frames[34:48] = [seen()] * 14
    assert summary(track(frames, lines=[GATE], live=True)) == [("enter", None), ("in", 1), ("exit", None)]


def test_a_zone_is_left_at_once_and_the_track_exits_later():
    events = track(walk(200, 550) + [seen((525, 100, 0.9, 1))] * 80 + walk(550, 400), zones=[DOOR])
    assert [kind for kind, _ in summary(events)] == ["enter", "zone_enter", "zone_leave", "exit"] * 2
    assert next(event["frame"] for event in of_type(events, "zone_enter")) in (20, 21)
    assert of_type(events, "zone_leave")[0]["frame"] in (62, 63)
    assert {track for each in ids(events) for track in each} == {1, 2}


@given(st.lists(st.sampled_from([200, 280, 295, 305, 330, 400]), max_size=5))
def test_crossings_alternate_and_net_out(stops):
    directions = [event["direction"] for event in of_type(track(walk(200, *stops, 400, 420), lines=[GATE]), "cross")]
    assert directions == ["in", "out"] * (len(directions) // 2) + ["in"]


def test_outlines_are_shares_and_a_line_off_the_picture_is_refused():
    tracker = Tracker(TrackSettings(), {}, zones=[DOOR, Zone(box=(0, 0, 0.5, 1))], lines=[GATE])
    zones, (line,) = tracker.outlines((600, 400))
    assert ([zone.name for zone in zones], line.points) == (["door", "2"], ((0.5, 0.75), (0.5, 0.125)))
    assert [len(each) for each in tracker.outlines((0, 0))] == [1, 0]
    with pytest.raises(StreamdetError, match="line gate lies outside the 200×200"):
        Tracker(TrackSettings(), {}, lines=[GATE]).outlines((200, 200))


@pytest.mark.parametrize("live", [False, True])
def test_a_face_names_its_person_from_its_enter_on(live):
    rows = {
        "face": [[330, 60, 30, 36, 0.95], [130, 60, 30, 36, 0.95], [560, 20, 30, 36, 0.95]],
        "person": [[100, 50, 90, 250, 0.9], [300, 50, 90, 250, 0.55], [140, 0, 220, 350, 0.9]],
    }
    events = track([observe(texture(0), rows)] * 6, live=live)
    lefts = {event["track"]: event["box"][0] for event in of_type(events, "enter")}
    expected = {330: 300, 130: 100, 560: None}
    for ones in (of_type(events, "enter"), of_type(events, "frame")[-1]["detections"], of_type(events, "exit")):
        assert {lefts[one["track"]]: lefts.get(one.get("person")) for one in ones if one["label"] == "face"} == expected
