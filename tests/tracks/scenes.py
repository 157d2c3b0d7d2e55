"""Made-up frames for the tracker, and short videos of real faces for whole commands."""

from functools import cache

import cv2
import numpy as np

from streamdet.tracks import Tracker, TrackSettings, observe
from tests.conftest import need_module
from tests.source.media import make_video


@cache
def texture(seed, width=640, height=360, grain=12):
    """A smooth random picture: a shot's background or, small, one person's looks."""
    coarse = np.random.default_rng(seed).integers(20, 200, (grain, grain), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def seen(*objects, ground=None, label="face"):
    """An observation of 50 px objects, each (x, y, score, who). Later ones are in front; a score of 0 is a miss."""
    luma, rows = (texture(0) if ground is None else ground).copy(), []
    for x, y, score, who in objects:
        luma[round(y) : round(y) + 50, round(x) : round(x) + 50] = texture(100 + who, 50, 50, 5)
        rows += [[x, y, 50, 50, score, *[np.nan] * 4]] if score else []
    return observe(luma, {label: np.array(rows, float).reshape(-1, 9)})


def track(observations, *, fps=25, settings=None, **options):
    """All the events of these frames."""
    tracker = Tracker(TrackSettings(**settings or {}), {"face": 0.5, "person": 0.5}, **options)
    events = [event for index, each in enumerate(observations) for event in tracker.update(index, index / fps, each)]
    return events + tracker.finish()


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def ids(events):
    """The ids in each frame."""
    return [[one["track"] for one in event["detections"]] for event in of_type(events, "frame")]


@cache
def head(who):
    """96×96 RGB: 0 is scikit-image's astronaut, and 1 is matplotlib's Grace Hopper. The face is the middle half."""
    if who == 0:
        picture = need_module("skimage.data").astronaut()[20:210, 130:320]
    else:
        path = need_module("matplotlib.cbook").get_sample_data("grace_hopper.jpg", asfileobj=False)
        picture = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)[40:420, 75:455]
    return cv2.resize(picture, (96, 96), interpolation=cv2.INTER_AREA)


def heads_video(path, places, frames=40, **options):
    """A 384×160 video. `places(frame)` gives (who, left) for each head, back to front; their tops are at 32."""

    def draw(number, width, height):
        picture = np.full((height, width, 3), 150, np.uint8)
        for who, left in places(number):
            picture[32:128, left : left + 96] = head(who)
        return picture

    return make_video(path, frames, size=(384, 160), draw=draw, **options)
