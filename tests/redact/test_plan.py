import cv2
import numpy as np
import pytest

from streamdet.redact.plan import LONGEST_GAP, Patch, Planner
from streamdet.redact.search import thorough
from streamdet.redact.styles import STYLES, cover
from streamdet.settings import Settings
from streamdet.tracks import Zone, observe
from streamdet.video import Canvas
from tests.tracks.scenes import seen, texture, track

START = {"type": "start", "width": 640, "height": 360, "fps": 25}
CAUTIOUS = {"confirm": 0, "cautious": True, "fill": 0, "lost": LONGEST_GAP}


def plan(events, **options):
    """Each frame's patches, reading only as far ahead as a run does."""
    planner, patches = Planner(**options), []
    for event in [START, *events]:
        planner.add(event)
        while planner.ahead >= LONGEST_GAP:
            patches.append(planner.next_patches())
    while planner.ahead >= 0:
        patches.append(planner.next_patches())
    return patches


def tracked(frames, **options):
    return plan(track(frames, settings=CAUTIOUS), **options)


def hides(patches, x, y=100, side=50):
    return any(p.left <= x and p.top <= y and p.right >= x + side and p.bottom >= y + side for p in patches)


def test_a_moving_face_is_covered_before_it_is_found_through_a_gap_and_after_it_is_lost():
    found = [*range(20, 40), *range(100, 120)]
    planned = tracked([seen((20 + 4 * n, 100, 0.9 * (n in found), 1)) for n in range(140)] + [seen()] * 20)
    assert all(hides(patches, 20 + 4 * n) for n, patches in enumerate(planned[:140]))
    assert not planned[-1]


def test_a_face_lost_at_the_edge_stays_covered_for_longer():
    planned = tracked([seen((100, 2, 0.9, 1), (300, 100, 0.9, 2))] * 10 + [seen()] * 90)
    assert [hides(planned[70], *place) for place in ((100, 2), (300, 100))] == [True, False]
    assert not planned[-1]


def test_a_one_frame_detection_is_covered_with_its_neighbours():
    planned = tracked([seen((100, 100, 0.55 * (n == 30), 1)) for n in range(60)])
    assert all(hides(patches, 100) for patches in planned[27:34])
    assert not any(planned[:15] + planned[45:])


@pytest.mark.parametrize(
    ("side", "scores", "covered"),
    [(20, [0.05], True), (300, [0.05], False), (300, [0.35], True), (300, [0.99] * 3 + [0.05] * 200, True)],
)
def test_a_large_faint_detection_is_covered_only_as_part_of_a_sure_track(side, scores, covered):
    box = {"track": 1, "box": [100, 30, side, side]}
    events = [{"type": "frame", "time": n / 25, "detections": [box | {"score": s}]} for n, s in enumerate(scores)]
    assert hides(plan(events)[-1], 100, 30, side) == covered


def test_weak_detections_before_the_first_strong_one_are_covered():
    planned = tracked([seen((100, 100, 0.2 if n < 24 else 0.6, 1)) for n in range(25)])
    assert all(hides(patches, 100) for patches in planned)


def test_covering_runs_a_little_way_past_a_cut_in_both_directions():
    planned = tracked([seen((100, 100, 0.9, 1))] * 30 + [seen((400, 100, 0.9, 2), ground=texture(1))] * 30)
    assert all(hides(patches, 100) and hides(patches, 400) for patches in planned[26:34])
    assert len(planned[20]) == len(planned[40]) == 1


def test_covering_follows_a_change_of_size():
    face = {"track": 1, "box": [100, 100, 50, 50], "score": 1}
    planned = plan(
        [
            {"type": "frame", "time": 0, "detections": [face]},
            {"type": "resize", "width": 1280, "height": 720},
            {"type": "frame", "time": 0.04, "detections": []},
        ]
    )
    assert hides(planned[0], 100)
    assert hides(planned[1], 200, 200, 100)


def test_keeping_one_of_two_who_cross_never_uncovers_the_other():
    offsets = range(240, -240, -4)
    frames = [seen((300 - d, 100, 0.9 * (abs(d) > 20), 1), (300 + d, 100, 0.9, 2)) for d in offsets]
    for kept, side in ((1, 1), (2, -1)):
        planned = tracked(frames, keep={kept})
        assert all(hides(patches, 300 + side * d) for d, patches in zip(offsets, planned, strict=True))
        assert len(planned[0]) == len(planned[-1]) == 1


@pytest.mark.parametrize("gap", [0, 3, 20])
def test_a_stranger_who_takes_a_kept_persons_place_is_covered(gap):
    planned = tracked([seen((100, 100, 0.9, 1))] * 50 + [seen()] * gap + [seen((100, 100, 0.9, 2))] * 60, keep={1})
    assert not any(planned[:20])
    assert all(hides(patches, 100) for patches in planned[50 + gap :])


def test_a_faint_stranger_seen_just_before_a_kept_person_returns_is_covered():
    kept = [seen((100, 100, 0.9, 1))] * 30
    later = [seen((230, 100, 0.2, 2))] * 20 + [seen((230, 100, 0.9, 1))] * 30
    planned = tracked(kept + [seen()] * 10 + later, keep={1})
    assert all(hides(patches, 230) for patches in planned[40:60])
    assert not planned[-1]


def test_a_stranger_who_dissolves_into_a_kept_persons_place_is_covered():

    first, second = texture(0).copy(), texture(1).copy()
    first[100:150, 100:150], second[100:150, 100:150] = texture(101, 50, 50, 5), texture(102, 50, 50, 5)
    rows = {"face": np.array([[100, 100, 50, 50, 0.9, *[np.nan] * 4]])}
    shares = np.clip((np.arange(150) - 50) / 25, 0, 1)
    planned = tracked([observe(cv2.addWeighted(first, 1 - s, second, s, 0), rows) for s in shares], keep={1})
    assert not any(planned[:40])
    assert all(hides(patches, 100) for share, patches in zip(shares, planned, strict=True) if share >= 0.5)


def test_spans_and_covers_include_every_frame_that_is_on_screen_in_them():
    added = {"box": [300, 100, 50, 50], "end_box": [400, 100, 50, 50], "start": 0.02, "end": 0.22}
    planned = tracked([seen((100, 100, 0.9, 1))] * 20, spans=[(0.41, 0.5)], covers=[added])
    assert [n for n, patches in enumerate(planned) if hides(patches, 100)] == [10, 11, 12]
    assert [patches[0].left for patches in planned[:10] if patches] == pytest.approx([300, 310, 330, 350, 370, 390])


def test_a_config_for_detect_cannot_lighten_the_search():
    light = Settings(every=2, zones=(Zone(box=(0, 0, 9, 9), ignore=True),))
    settings = thorough(light)
    assert (settings.every, settings.zones, settings.full_scan, settings.tracks.confirm) == (None, (), True, 0)
    assert settings.min_size == {"face": 20}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("size", [21, 120, 701])
def test_no_style_leaves_features_at_any_size(style, size):
    canvas = Canvas(size + 40, size + 40, 1)
    for plane in canvas.planes:  # eight stripes across: as coarse as eyes and mouth
        plane[:] = 128 + 100 * np.sin(np.arange(plane.shape[1]) * 16 * np.pi / (size * plane.shape[1] / canvas.width))
    before = canvas.y.copy()
    cover(canvas, [Patch(-9.5, -9.5, size, size, size), Patch(-50, 0, -10, 9, 9), Patch(5000, 0, 5050, 9, 9)], style)
    assert canvas.y[:size, :size].std() < 20
    assert canvas.u[: size // 2, : size // 2].std() < 20
    assert (canvas.y[size + 2 :] == before[size + 2 :]).all()
