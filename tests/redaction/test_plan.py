from itertools import pairwise
from math import cos, radians, sin

import numpy as np
import pytest

from streamdet.events import Cover as AddedBox
from streamdet.events import Cut, End, Exit, FrameEvent, Resize, Start
from streamdet.events.structs import Covering
from streamdet.redaction.paint import opacity_of
from streamdet.redaction.path import MAX_GAP
from streamdet.redaction.plan import Planner
from streamdet.redaction.selection import Selection
from tests.redaction.scenes import events_of, face, judged

COVERING = Covering(threshold={"face": 0.4})


def plan(frames, *, before=None, added=(), photos=False, covering=COVERING, **choices):
    """The covers that are painted on each frame. `before` maps a frame's number to an event that precedes it."""
    events = events_of(frames, before, photos)
    judge = judged(events, covering.threshold)
    planner, selection, planned = Planner(covering, added, judge), Selection(judge, **choices), []
    for event in events:
        planner.add(event)
        while planner.ahead > MAX_GAP or (isinstance(event, End) and planner.ahead >= 0):
            planned.append(planner.pop())
    return [selection.choose(covers, time, time + 0.04) for _, time, covers in planned]


def hides(covers, x, y=100, size=(40, 50)):
    """Whether the oval that fills a box is wholly opaque."""
    rows, columns = slice(int(y), int(y + size[1])), slice(int(x), int(x + size[0]))
    down, across = np.ogrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
    opacity = np.max([np.zeros(size[::-1]), *(opacity_of(cover, rows, columns) for cover in covers)], axis=0)
    return opacity[down**2 + across**2 <= 1].min() == 1


def test_a_moving_face_is_covered_before_it_is_found_through_a_gap_and_after_it_is_lost():
    found = [*range(6, 40), *range(88, 134)]
    planned = plan([[face(20 + 4 * n)] * (n in found) for n in range(160)])
    assert all(hides(covers, 20 + 4 * n) for n, covers in enumerate(planned[:140]))
    assert not planned[-1]


@pytest.mark.parametrize("seed", range(8))
def test_a_cover_holds_every_detection_and_neither_flickers_nor_jumps(seed):
    random = np.random.default_rng(seed)
    xs, sizes = 300 + np.cumsum(random.normal(0, 1, 150)), np.exp(random.normal(0, 0.05, 150))
    seen = np.repeat(random.random(30) < 0.7, 5)
    seen[[0, -1]] = True
    faces = [
        face(x - 20 * s, 125 - 25 * s, size=(40 * s, 50 * s), tilt=random.normal(0, 8))
        for x, s in zip(xs, sizes, strict=True)
    ]
    planned = plan([[one] * int(found) for one, found in zip(faces, seen, strict=True)])
    assert {len(covers) for covers in planned} == {1}
    for n in np.flatnonzero(seen):
        assert hides(planned[n], *faces[n].box[:2], tuple(map(int, faces[n].box[2:])))
    steps = np.array([np.subtract(b[0][:5], a[0][:5]) for a, b in pairwise(planned)])
    assert (abs(steps).max(0) < (4, 1, 2.5, 2.5, 5)).all()


@pytest.mark.parametrize("tilt", [0, 30, -45, 90, -90, 180, -170])
def test_a_cover_is_longest_along_the_head(tilt):
    c, s = cos(radians(tilt)) ** 2, sin(radians(tilt)) ** 2
    [[cover]] = plan([[face(100, size=(40 * c + 60 * s, 60 * c + 40 * s), tilt=tilt)]])
    assert sin(radians(cover.tilt - tilt)) == pytest.approx(0, abs=1e-6)
    assert cover.half_height >= cover.half_width - 1e-6


def test_faces_get_ellipses_and_other_things_boxes_unless_a_shape_is_set():
    frames = [[face(100), face(300, track=2, label="person")]]
    assert [cover.shape for cover in plan(frames)[0]] == ["ellipse", "box"]
    tight = plan(frames, covering=Covering(shape="box", padding=0))[0]
    assert [cover[2:6] for cover in tight] == [(21, 26, 0, "box")] * 2


def test_a_track_that_is_not_covered_can_be_asked_for():
    assert not plan([[face(100, score=0.1)]])[0]
    assert hides(plan([[face(100, score=0.1)]], also={1})[0], 100)


def test_a_one_frame_detection_is_covered_with_its_neighbours():
    planned = plan([[face(100, score=0.95)] * (n == 30) for n in range(60)])
    assert all(hides(covers, 100) for covers in planned[27:34])
    assert not any(planned[:20] + planned[40:])


def test_covers_do_not_cross_a_cut_or_pass_between_photos():
    frames = [[face(100)]] * 28 + [[]] * 4 + [[face(400, track=2)]] * 28
    planned = plan(frames, before={30: Cut(30, 30 / 25)})
    assert [[cover.track for cover in covers] for covers in planned] == [[1]] * 30 + [[2]] * 30
    assert [len(covers) for covers in plan([[], [face(100)], []], photos=True)] == [0, 1, 0]


def test_covering_follows_a_change_of_size():
    planned = plan([[face(100)], []], before={1: Resize(1, 0.04, 1280, 720)})
    assert hides(planned[0], 100)
    assert hides(planned[1], 200, 200, (80, 100))


def test_a_kept_track_is_covered_around_its_doubt_and_uncovers_nobody_else():
    frames = [[face(100, doubt=n == 40), face(110, track=2)] for n in range(80)]
    planned = plan(frames, keep={1})
    assert all(hides(covers, 110) for covers in planned)
    assert {n for n, covers in enumerate(planned) if len(covers) == 2} - {30, 50} == set(range(31, 50))


def test_only_covers_whoever_may_have_swapped_ids_with_the_named_track():
    frames = [[face(100), face(100 + 5 * n, track=2, doubt=n < 40), face(600, track=3, doubt=True)] for n in range(70)]
    planned = plan(frames, only={1})
    assert [[cover.track for cover in planned[n]] for n in (0, 39, 69)] == [[1, 2], [1, 2], [1]]


def test_a_detection_typed_in_with_no_id_or_a_copied_one_is_always_covered():
    [covers] = plan([[face(100), face(200), face(300, track=0, score=0)]], keep={1})
    assert [hides(covers, x) for x in (100, 200, 300)] == [False, True, True]


def test_spans_and_added_boxes_include_every_frame_that_is_on_screen_in_them():
    added = AddedBox((300, 100, 50, 50), 0.02, 0.22, (400, 100, 50, 50))
    planned = plan([[face(100)]] * 20, spans=[(0.41, 0.5)], added=[added])
    assert [n for n, covers in enumerate(planned) if hides(covers, 100)] == [10, 11, 12]
    assert [covers[0].x - 25 for covers in planned[:10] if covers] == pytest.approx([300, 310, 330, 350, 370, 390])


def test_a_live_run_forgets_tracks_that_have_ended():
    planner = Planner(COVERING)
    planner.add(Start(schema=2, source="camera", width=640, height=360, fps=25, model="face"))
    for number in range(1, 1000):
        planner.add(FrameEvent(number, number / 25, [face(100, track=number)]))
        planner.add(Exit(frame=number, time=number / 25, track=number, first_time=number / 25))
        assert planner.pop().covers
    assert len(planner.judge.verdicts()) < 100


KEPT = face(200, 80, size=(80, 100))


def is_clear(covers):
    return not any(opacity_of(cover, slice(80, 180), slice(200, 280)).any() for cover in covers)


def test_a_neighbours_padding_gives_way_to_a_kept_face_but_an_added_box_does_not():
    frames = [[KEPT, face(290, 80, track=2, size=(80, 100))]] * 20
    assert all(is_clear(covers) and hides(covers, 290, 80, (80, 100)) for covers in plan(frames, keep={1}))
    assert hides(plan(frames, keep={1}, added=[AddedBox((220, 100, 40, 50), 0, 1)])[0], 220)


def passing(missed, size=(40, 50), kept=KEPT):
    """Someone crosses the kept face in frames 21 to 49."""
    return plan([[kept] + [face(80 + 4 * n, track=2, size=size)] * (n not in missed) for n in range(80)], keep={1})


def test_someone_who_passes_behind_a_kept_face_does_not_blot_it():
    planned = passing(range(17, 55))
    assert all(map(is_clear, planned[:15] + planned[20:52] + planned[56:]))
    assert all(hides(planned[n], 80 + 4 * n) for n in (*range(17), *range(55, 80)))


@pytest.mark.parametrize(
    "options",
    [
        {"missed": range(32, 40)},  # seen in front of it
        {"missed": range(17, 55), "size": (70, 90)},  # not plainly the farther
        {"missed": range(17, 55), "kept": face(200, 80, 0.6, size=(80, 100))},  # a false alarm hides nobody
        {"missed": range(17, 55), "kept": face(200, 80, size=(80, 100), label="person")},
    ],
)
def test_someone_who_may_be_in_front_of_what_is_kept_stays_covered(options):
    assert all(
        hides(covers, 80 + 4 * n, size=options.get("size", (40, 50))) for n, covers in enumerate(passing(**options))
    )


def test_a_faint_face_in_front_of_a_kept_one_stays_covered():
    frames = [[KEPT, face(220, score=0.3, track=2)]] * 20
    assert hides(plan(frames[:1], photos=True, keep={1})[0], 220)
    assert all(hides(covers, 220) for covers in plan(frames, keep={1}, also={2}))
    flickering = [[KEPT] + [face(220, score=0.6, track=2)] * (n % 12 < 4) for n in range(40)]
    assert all(hides(covers, 220) for covers in plan(flickering, keep={1}))
