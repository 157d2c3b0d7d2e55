from hypothesis import given
from hypothesis import strategies as st

from streamdet.events import Detection, FrameEvent
from streamdet.identity.views import all_views, cheap_views, read_tracks


def frames(spans, seconds=20, height=lambda time: 80):
    for frame in range(25 * seconds):
        time = frame / 25
        box = (0, 0, 60, height(time))
        shown = [key for key, (first, end) in enumerate(spans, 1) if first <= time < end]
        yield FrameEvent(
            frame=frame, time=time, detections=[Detection(track=k, label="face", box=box, score=0.9) for k in shown]
        )


def times(spans, keyframes, **options):
    chosen = cheap_views(read_tracks(frames(spans, **options), 0.04, keyframes), keyframes)
    return {key: sorted(view.time for view in views) for key, views in chosen.items()}


def test_keyframes_are_used_where_a_track_has_enough():
    keyframes = [0, 2.12, 4.12, 6.12, 8.12, 10.12, 14]
    clear = times([(1, 13)], keyframes)[1]
    assert len(clear) in (3, 4) and set(clear) < set(keyframes)
    assert times([(1, 13)], keyframes, height=lambda time: 22) == {1: keyframes[1:6]}  # poor views leave more to add


def test_a_track_between_keyframes_is_seen_early_unless_it_gets_much_better():
    assert max(times([(3, 9)], [0, 10])[1]) < 4
    assert max(times([(3, 9)], [0, 10], height=lambda time: 80 if time >= 5 else 22)[1]) >= 5


def test_a_face_that_is_too_small_has_no_view():
    assert times([(0, 5)], [0], height=lambda time: 12) == {}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3)), max_size=5))
def test_tracks_know_who_was_beside_them_and_each_is_seen_from_end_to_end(starts):
    spans = [(first, first + length) for first, length in starts]
    tracks = read_tracks(frames(spans, 6), 0.04)
    for key, (first, end) in enumerate(spans, 1):
        assert tracks[key].together == {k for k, (a, b) in enumerate(spans, 1) if a < end and first < b} - {key}
        seen = [view.time for view in all_views(tracks)[key]]
        assert min(seen) < first + 0.3 and max(seen) > end - 0.3
