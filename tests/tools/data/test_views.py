from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from streamdet_train.data.corpus import build_corpus
from streamdet_train.data.pictures import Picture, Thing
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.views import Augmentation


@pytest.fixture
def sampler(tmp_path):
    """A large picture, so that it is shrunk, of a face that has only its left eye."""
    image = np.zeros((1500, 2000), np.uint8)
    image[740:780, 920:960] = 255
    Image.fromarray(image).save(tmp_path / "a.png")
    face = Thing((880, 640, 240, 320), eyes=((940, 760), (1060, 760)))
    corpus = build_corpus([[Picture(tmp_path / "a.png", [face], [(0, 0, 100, 100)])]], tmp_path)
    change = Augmentation(tilt_limit=45, tilt_share=1, cut_share=0, cover_share=0, damage_share=0)
    return Sampler(corpus, np.ones(1), np.ones(1), 10, change)


def test_labels_follow_the_picture_through_turns_and_mirrors(sampler):
    rng, first = np.random.default_rng(0), np.zeros(30, int)
    boxes, offsets = sampler.corpus.boxes[first], rng.uniform(-5, 5, (30, 2))
    views = sampler.views(first, boxes, np.full(30, 40.0), offsets, rng)
    assert views.project_boxes(boxes)[:, :2] == pytest.approx(offsets, abs=1e-3)
    assert views.project_boxes(boxes)[:, 3] == pytest.approx(40, abs=2)
    eyes, mirrored = views.project_points(sampler.corpus.points[first]), np.linalg.det(views.matrix) < 0
    assert mirrored.any() and (eyes[:, 0, 0] < eyes[:, 1, 0]).all()
    for crop, eye in zip(sampler.draw(views, (64, 64), 40, rng).luma, eyes[np.arange(30), mirrored * 1], strict=True):
        assert np.argwhere(crop > 128).mean(0)[::-1] + 0.5 - 32 == pytest.approx(eye, abs=0.6)


def test_objects_and_ignored_regions_are_not_background(sampler):
    boxes = np.vstack([sampler.corpus.boxes, [[300, 300, 100, 100]]]).astype(np.float32)
    assert sampler.is_background(np.zeros(3, int), boxes).tolist() == [False, False, True]


def test_a_box_half_off_an_object_is_background_only_if_near_misses_count(sampler):
    box = sampler.corpus.boxes[:1].astype(np.float32)
    box[0, 0] += box[0, 2] / 2  # an IoU of a third
    assert [sampler.is_background(np.zeros(1, int), box, most)[0] for most in (0.3, 0.35)] == [False, True]


def test_bounds_are_where_the_picture_ends_in_a_window_however_it_is_moved(sampler):
    rng, first = np.random.default_rng(0), np.zeros(30, int)
    sampler = replace(sampler, augmentation=Augmentation(tilt_spread=0, stretch=0, cut_share=0))
    views = sampler.views(first, sampler.corpus.boxes[first], np.full(30, 32.0), np.zeros((30, 2)), rng)
    assert views.bounds() == pytest.approx(np.tile([-100, -80, 100, 70], (30, 1)), abs=0.1)
    assert views.moved(np.tile([3.0, 5.0], (30, 1))).bounds() == pytest.approx(views.bounds() - [3, 5, 3, 5])


def test_a_candidate_that_overflows_the_picture_is_shown_as_the_engine_would_crop_it(sampler):
    sampler = replace(sampler, augmentation=Augmentation(tilt_spread=0, cut_share=0, cut_boxes=True))
    box, rng = np.array([[-50, -80, 200, 400]], np.float32), np.random.default_rng(0)
    views = sampler.views(np.zeros(1, int), box, np.full(1, 40.0), np.zeros((1, 2)), rng, np.full(1, 20.0))
    assert views.project_boxes(box)[0] == pytest.approx([0, 0, 20, 40])
