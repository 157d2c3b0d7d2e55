import gc
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.errors import StreamdetError
from streamdet.tracks import Tracker, TrackSettings, Zone, observe, weak_threshold
from streamdet.tracks.track import Track
from tests.tracks.scenes import ids, of_type, seen, texture, track

HERE, WEAK, NOBODY = seen((100, 100, 0.9, 1)), seen((100, 100, 0.2, 1)), seen()


def test_a_track_is_reported_from_its_first_frame_to_its_last():
    events = track([NOBODY] * 2 + [HERE] * 5 + [NOBODY] * 80)
    assert ids(events) == [[]] * 2 + [[1]] * 5 + [[]] * 80
    assert [event["type"] for event in events[:4]] == ["frame", "frame", "enter", "frame"]
    (ended,) = of_type(events, "exit")
    assert (ended["frame"], ended["time"], ended["first_time"]) == (6, 0.24, 0.08)
    assert events[events.index(ended) + 1]["time"] == pytest.approx(0.24 + 2.5, abs=0.04)


@pytest.mark.parametrize("frames", [[HERE], [WEAK] * 20, [WEAK] * 5 + [HERE] + [WEAK] * 5])
def test_one_strong_detection_or_any_number_of_weak_ones_start_no_track(frames):
    assert {event["type"] for event in track([NOBODY] * 3 + frames + [NOBODY] * 3)} == {"frame"}


def test_weak_detections_carry_a_track_but_not_for_ever():
    found = ids(track([HERE] * 5 + [WEAK] * 100, settings={"carry": 2}))
    assert found[:54] == [[1]] * 54
    assert found[56:] == [[]] * 49


@pytest.mark.parametrize("fps", [8, 25, 60])
def test_settings_mean_the_same_at_any_frame_rate(fps):
    def tracks_after(seconds):
        return len(of_type(track([HERE] * fps + [NOBODY] * round(seconds * fps) + [HERE] * fps, fps=fps), "enter"))

    assert (tracks_after(2), tracks_after(3)) == (1, 2)


def test_someone_else_in_the_same_place_gets_a_new_id_from_their_first_frame():
    assert ids(track([HERE] * 20 + [NOBODY] * 15 + [seen((100, 100, 0.9, 2))] * 40))[35:] == [[2]] * 40


def test_a_face_that_comes_back_half_hidden_is_rejoined():
    events = track([HERE] * 20 + [NOBODY] * 15 + [seen((100, 100, 0.9, 2))] * 12 + [HERE] * 10)
    assert ids(events)[35:] == [[1]] * 22


@pytest.mark.parametrize("turn_back", [False, True])
def test_two_who_meet_keep_their_ids_whether_they_cross_or_turn_back(turn_back):
    offsets = [abs(offset) if turn_back else offset for offset in range(160, -160, -4)]
    frames = [seen((300 - d, 100, 0.9 * (abs(d) > 20), 1), (300 + d, 104, 0.9, 2)) for d in offsets]
    events = track(frames)
    heights = {
        (one["track"], round(one["box"][1])) for event in of_type(events, "frame") for one in event["detections"]
    }
    assert heights in ({(1, 100), (2, 104)}, {(2, 100), (1, 104)})


def test_a_track_that_slides_onto_what_hid_it_is_rejoined():
    sliding = [seen((100 + 4 * n, 100, 0.2, 1)) for n in range(1, 13)]
    both = [seen((148, 100, 0.2, 1), (95, 100, 0.9, 1))] * 6
    assert len(of_type(track([HERE] * 25 + sliding + both + [seen((95, 100, 0.9, 1))] * 25), "enter")) == 1


def test_short_gaps_are_filled_in_files_only():
    frames = [seen((100 + 4 * n, 100, 0.9 * (n not in range(20, 25)), 1)) for n in range(40)]
    (filled,) = of_type(track(frames), "frame")[22]["detections"]
    assert filled["filled"]
    assert filled["box"] == pytest.approx([188, 100, 50, 50], abs=1)
    assert ids(track(frames, live=True))[19:26] == [[1], [], [], [], [], [], [1]]


@pytest.mark.parametrize("fps", [120, 240])
def test_gaps_are_filled_for_as_long_as_asked_at_any_frame_rate(fps):
    frames = [HERE] * fps + [NOBODY] * round(0.9 * fps) + [HERE] * fps
    assert ids(track(frames, fps=fps, settings={"fill": 1})) == [[1]] * len(frames)


@pytest.mark.parametrize("fill", [0, 0.5])
def test_frames_that_were_not_observed_are_interpolated(fill):
    frames = [None if n % 4 else seen((100 + 4 * n, 100, 0.9 * (n <= 40), 1)) for n in range(49)]
    events = of_type(track(frames, settings={"fill": fill}), "frame")
    assert ids(events) == [[1]] * 41 + [[]] * 8
    for n, event in enumerate(events[:41]):
        (one,) = event["detections"]
        assert (event["frame"], one.get("filled", False)) == (n, n % 4 > 0)
        assert one["box"][0] == pytest.approx(100 + 4 * n, abs=1.5)


def test_five_landmarks_are_smoothed_with_their_box():
    points = np.array([115, 118, 135, 118, 125, 128, 117, 138, 133, 138.0])
    noisy = points + np.random.default_rng(0).normal(0, 0.7, (100, 10))
    events = track([observe(texture(0), {"face": [[100, 100, 50, 50, 0.9, *each]]}) for each in noisy])
    found = [event["detections"][0] for event in of_type(events, "frame")]
    smoothed = np.array([one["landmarks"] for one in found]).reshape(-1, 10)
    assert np.diff(smoothed, axis=0).std() < np.diff(noisy, axis=0).std() / 3
    assert smoothed.mean(0) == pytest.approx(points, abs=0.3)
    assert all(one["eyes"] == one["landmarks"][:2] for one in found)


@pytest.mark.parametrize("rows", [[[1, 2, np.nan, 4, 0.9]], [[1, 2, -3, 4, 0.9]], [[1, 2, 3, 4]], [1, 2, 3, 4, 0.9]])
def test_rows_that_are_not_detections_are_refused(rows):
    with pytest.raises(StreamdetError, match="x, y, width, height"):
        observe(texture(0), {"face": rows})


def left_edges(lefts):
    frames = of_type(track([seen((x, 100, 0.9, 1)) for x in lefts]), "frame")
    return np.array([event["detections"][0]["box"][0] for event in frames])


def test_a_still_box_does_not_jitter():
    lefts = 100 + np.random.default_rng(0).normal(0, 0.7, 100)
    assert np.diff(left_edges(lefts))[10:].std() < np.diff(lefts).std() / 4


def test_a_moving_box_does_not_trail():
    lefts = np.clip(8.0 * np.arange(-20, 80), 0, 400) + 50
    errors = np.abs(left_edges(lefts) - lefts)
    assert errors.max() < 4
    assert errors[30:70].max() < 1


def test_live_frames_come_out_of_their_own_call():
    tracker = Tracker(TrackSettings(), {"face": 0.5}, live=True)
    for index, each in enumerate([HERE] * 5 + [NOBODY] * 3 + [seen(ground=texture(1))] * 3):
        assert [event["frame"] for event in of_type(tracker.update(index, index / 25, each), "frame")] == [index]


def test_in_separate_frames_each_strong_detection_is_a_track():
    both = seen((100, 100, 0.9, 1), (300, 100, 0.3, 2), (500, 100, 0.6, 3))
    assert ids(track([both, both], fps=0.25, separate=True)) == [[1, 2], [3, 4]]


def test_a_lone_frame_and_frames_that_stay_up_for_seconds_need_no_confirming():
    assert ids(track([HERE])) == [[1]]
    assert ids(track([HERE, NOBODY, seen((400, 200, 0.9, 2)), NOBODY], fps=0.5)) == [[1], [], [2], []]


def test_labels_are_tracked_apart_under_distinct_ids_with_eyes_only_where_there_are_any():
    rows = {
        "face": np.array([[100, 100, 50, 50, 0.9, 110, 120, 130, 140.0]]),
        "person": np.array([HERE.detections["face"][0][0]]),
    }
    face, person = of_type(track([observe(texture(0), rows)] * 4), "frame")[3]["detections"]
    assert (face["track"], face["eyes"], face["tilt"]) == (1, [[110, 120], [130, 140]], 45)
    assert person == {"track": 2, "label": "person", "box": [100, 100, 50, 50], "score": 0.9}


def test_an_id_survives_a_change_of_size_and_the_resize_event_keeps_its_place():
    tracker, events = Tracker(TrackSettings(), {"face": 0.5}), []
    row, look = HERE.detections["face"][0]
    doubled = HERE._replace(size=(1280, 720), detections={"face": [([200, 200, 100, 100, *row[4:]], look)]})
    for index, each in enumerate([HERE] * 5 + [NOBODY] * 2 + [doubled] * 5):
        if index == 7:
            tracker.insert({"type": "resize"})
        events += tracker.update(index, index / 25, each)
    after = events[events.index({"type": "resize"}) + 1]
    assert (after["frame"], after["detections"][0]["track"], after["detections"][0]["box"]) == (
        7,
        1,
        [200, 200, 100, 100],
    )


def test_dead_tracks_are_freed():
    tracker = Tracker(TrackSettings(lost=0.2), {"face": 0.5})
    for index in range(2000):
        tracker.update(index, index / 25, HERE if index % 20 < 5 else NOBODY)
    gc.collect()
    assert sum(type(each) is Track for each in gc.get_objects()) < 3
    assert len(pickle.dumps(tracker)) < 20_000


def test_zones_watch_and_ignore():
    three = seen((50, 100, 0.9, 1), (200, 100, 0.9, 2), (500, 100, 0.9, 3))
    zones = [Zone(name="left", box=(0, 0, 0.5, 1)), Zone(polygon=((180, 0), (300, 0), (240, 360)), ignore=True)]
    (found,) = of_type(track([three] * 4, zones=zones), "frame")[-1]["detections"]
    assert (found["box"][0], found["zones"]) == (50, ["left"])
    assert ids(track([three] * 4, zones=zones[1:]))[-1] == [1, 2]
    with pytest.raises(StreamdetError, match="zone far lies outside the 640×360"):
        track([three], zones=[Zone(name="far", box=(700, 0, 100, 100))])


@pytest.mark.parametrize(
    "fields", [{}, {"box": (0, 0, 0, 5)}, {"polygon": ((0, 0), (5, 5))}, {"box": (0, 0, np.nan, 1)}]
)
def test_a_zone_with_no_area_is_refused(fields):
    with pytest.raises(ValueError, match="zone"):
        Zone(**fields)


def test_the_weak_threshold_is_an_eighth_of_the_odds():
    assert [weak_threshold(value) for value in (0, 0.01, 0.5, 1)] == pytest.approx([0, 0.01, 1 / 9, 1])


_OBJECT = st.tuples(st.sampled_from([100, 120, 160, 400]), st.just(100), st.sampled_from([0.2, 0.9]), st.integers(1, 3))
_RUN = st.tuples(st.lists(_OBJECT, max_size=3), st.sampled_from([0, 0, 0, 1]), st.sampled_from([1, 1, 3, 8, 40]))


@given(
    st.lists(_RUN, max_size=12), st.sampled_from([1, 25, 240]), st.booleans(), st.booleans(), st.sampled_from([1, 3])
)
def test_events_are_always_in_order(runs, fps, live, cautious, stride):
    frames = [each for objects, shot, count in runs for each in [seen(*objects, ground=texture(shot))] * count]
    frames = [None if number % stride else each for number, each in enumerate(frames)]
    events = track(frames, fps=fps, live=live, settings={"cautious": True, "confirm": 0} if cautious else {})
    assert [event["frame"] for event in of_type(events, "frame")] == list(range(len(frames)))
    last_seen, entering, used = {}, {}, set()
    for event in events:
        if event["type"] == "enter":
            assert event["track"] not in used
            used.add(event["track"])
            entering[event["track"]] = last_seen[event["track"]] = event["frame"]
        elif event["type"] == "exit":
            assert last_seen.pop(event["track"]) == event["frame"]
        elif event["type"] == "frame":
            (present,) = ids([event])
            assert len(set(present)) == len(present)
            assert entering.keys() <= set(present) <= last_seen.keys()
            assert set(entering.values()) <= {event["frame"]}
            last_seen |= dict.fromkeys(present, event["frame"])
            entering = {}
    assert not last_seen
