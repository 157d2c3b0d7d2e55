"""A short programme of three people, cut from a talk show. Each is seen at other moments than in their photo."""

import av
import cv2
import numpy as np
import pytest

import streamdet
from streamdet.source import open_source

MOMENTS = {"A": (20.6, 21.2, 21.8), "B": (28.7, 29.4, 30.1), "C": (30.7, 31.4, 32.1)}
SHOTS = ["A1", "B1", "C1 A2", "B2", "C1 C2"]
SIDE, SHOT_FRAMES = 160, 8


@pytest.fixture(scope="session")
def portraits(shared):
    """RGB pictures by person and moment, as in A0."""
    names, detector = [f"{name}{n}" for name in MOMENTS for n in range(3)], streamdet.Detector()
    pictures = {}
    with open_source(shared / "clips/talk_show_cuts_532p.mp4", at=sum(MOMENTS.values(), ())) as source:
        for name, frame in zip(names, source.frames(), strict=True):
            x, y, width, height = detector.detect(frame.rgb())[0].box
            around = cv2.getRectSubPix(frame.rgb(), (int(1.6 * height),) * 2, (x + width / 2, y + height / 2))
            pictures[name] = cv2.resize(around, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return pictures


def write_film(path, portraits, shots):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10)
        stream.codec_context.width, stream.codec_context.height = 2 * SIDE, SIDE
        for number, shot in enumerate(shots):
            picture = np.full((SIDE, 2, SIDE, 3), 230 * (number % 2), np.uint8)
            for place, name in enumerate(shot.split(), number):
                picture[:, place % 2] = portraits[name]
            for _ in range(SHOT_FRAMES):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture.reshape(SIDE, -1, 3))))
        container.mux(stream.encode())
    return path


def save_photo(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", rgb[..., ::-1])[1])
    return path


@pytest.fixture(scope="session")
def programme(portraits, tmp_path_factory):
    """Its event file, which lies beside the video."""
    video = write_film(tmp_path_factory.mktemp("programme") / "show.mp4", portraits, SHOTS)
    list(streamdet.detect(video, events=video.with_suffix(".jsonl"), workers=0))
    return video.with_suffix(".jsonl")


def by_shot(events, field):
    """That field of each shot's faces, in the order of SHOTS."""
    frames = [event for event in events if event["type"] == "frame"][SHOT_FRAMES // 2 :: SHOT_FRAMES]
    return [
        [one[field] for one in sorted(frame["detections"], key=lambda one: one["box"][0], reverse=number % 2 == 1)]
        for number, frame in enumerate(frames)
    ]
