import csv
import json
from fractions import Fraction

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from streamdet import StreamdetError
from streamdet.cli import main
from streamdet.events import Detection, FrameEvent, Start
from streamdet.export.formats import export
from streamdet.export.tracks import Summary
from streamdet.identity.align import TEMPLATE
from streamdet.rows import LANDMARKS
from tests.conftest import need_module
from tests.source.media import make_video

POINTS = (TEMPLATE / 2 + (20, 4)).round(2).tolist()


def face(track=1, **fields):
    return {"track": track, "label": "face", "box": [28, 10, 40, 48], "score": 0.9, "landmarks": POINTS} | fields


def save(path, source, frames, cuts=(), first=0, **start):
    head = {"type": "start", "schema": 2, "source": str(source), "width": 96, "height": 64, "fps": 25, "model": "face"}
    events = [head | start]
    for frame, detections in enumerate(frames):
        place = {"frame": frame, "time": round(first + frame / 25, 3)}
        events += [{"type": "cut"} | place] * (frame in cuts) + [{"type": "frame", "detections": detections} | place]
    events.append({"type": "end", "frames": len(frames), "dropped": 0, "complete": True})
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def rows(path, *columns):
    with path.open(encoding="utf-8") as file:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]


@pytest.fixture
def archive(tmp_path):
    (folder := tmp_path / "events").mkdir()
    save(folder / "a.jsonl", "a.mp4", [[face(identity="Ann")]] * 2 + [[face(2, identity="=Bo")]] * 5, cuts=[2])
    save(folder / "b.jsonl", "b.mp4", [[face(identity="Ann")], [], [face(2, identity="Ann")]] * 2)
    (folder / "index.csv").write_text("source")
    return folder


def test_a_folder_gives_one_table_of_detections_of_tracks_or_of_people(archive, tmp_path):
    for format in ("csv", "tracks", "people"):
        export(archive, tmp_path / format, format)
    assert (
        rows(tmp_path / "csv", "source", "shot") == [("a.mp4", "1")] * 2 + [("a.mp4", "2")] * 5 + [("b.mp4", "1")] * 4
    )
    assert rows(tmp_path / "tracks", "source", "shot", "track", "first_time", "end_time", "screen_time") == [
        ("a.mp4", "1", "1", "0.0", "0.08", "0.08"),
        ("a.mp4", "2", "2", "0.08", "0.28", "0.2"),
        ("b.mp4", "1", "1", "0.0", "0.16", "0.08"),
        ("b.mp4", "1", "2", "0.08", "0.24", "0.08"),
    ]
    assert rows(tmp_path / "people", "identity", "source", "screen_time", "tracks") == [
        ("Ann", "a.mp4", "0.08", "1"),
        ("Ann", "b.mp4", "0.16", "2"),
        ("'=Bo", "a.mp4", "0.2", "1"),
    ]
    with pytest.raises(StreamdetError, match="streamdet group"):
        export(save(tmp_path / "c.jsonl", "c.mp4", [[face()]]), None, "people")


def test_formats_of_one_video_get_a_file_for_each_even_of_equal_names(archive, tmp_path):
    other = save(tmp_path / "A.jsonl", "c.mp4", [[face()]], first=1.7)
    arguments = ["export", str(archive), str(other), str(archive / "a.jsonl"), "-o"]
    assert "-o FOLDER" in CliRunner().invoke(main, [*arguments, str(tmp_path / "all.vtt")]).stderr
    assert CliRunner().invoke(main, [*arguments, str(tmp_path / "cues"), "--format", "webvtt"]).exit_code == 0
    assert {path.name for path in (tmp_path / "cues").iterdir()} == {"a.vtt", "b.vtt", "A-3.vtt"}
    assert "00:00:01.700 --> 00:00:01.740\nface 1" in (tmp_path / "cues" / "A-3.vtt").read_text()
    assert "Ann, face 1" in (tmp_path / "cues" / "a.vtt").read_text()


def test_a_file_of_several_cameras_gives_each_its_rows(tmp_path):
    door, yard = (save(tmp_path / name, name, [[face()]]).read_text().splitlines() for name in ("door", "yard"))
    pairs = zip(door, yard, strict=True)
    lines = [json.loads(line) | {"source": name} for pair in pairs for name, line in zip("dy", pair, strict=True)]
    (tmp_path / "both.jsonl").write_text("\n".join(map(json.dumps, lines)))
    export(tmp_path / "both.jsonl", tmp_path / "out.csv")
    assert rows(tmp_path / "out.csv", "source") == [("d",), ("y",)]


def test_each_landmark_has_one_name_and_place_in_every_format(tmp_path):
    saved, named = save(tmp_path / "a.jsonl", "a.mp4", [[face()]]), dict(zip(LANDMARKS, POINTS, strict=True))
    for name, format in {"a.csv": None, "t.csv": "tracks", "a.json": None, "a.xml": None}.items():
        export(saved, tmp_path / name, format)
    for table in (tmp_path / "a.csv", tmp_path / "t.csv"):
        assert {name: [*map(float, *rows(table, f"{name}_x", f"{name}_y"))] for name in LANDMARKS} == named
    coco = need_module("pycocotools.coco").COCO(tmp_path / "a.json")
    places = np.reshape(coco.anns[1]["keypoints"], (5, 3))[:, :2].tolist()
    assert dict(zip(coco.cats[1]["keypoints"], places, strict=True)) == named
    (item,) = need_module("datumaro.plugins.data_formats.cvat.base").CvatBase(str(tmp_path / "a.xml"))
    box, points = item.annotations
    assert (points.points, points.group) == (pytest.approx(np.ravel(POINTS)), box.group)


def test_an_aligned_crop_is_the_sharp_frontal_view_and_the_list_says_where_it_came_from(tmp_path):
    def draw(number, width, height):
        picture = np.full((height, width, 3), 60, np.uint8)
        for x, y in POINTS:
            cv2.circle(picture, (round(x - 0.5), round(y - 0.5)), 3, (255, 255, 255), -1)
        return picture if number in (3, 7) else cv2.GaussianBlur(picture, (0, 0), 2)

    turned = face(landmarks=[*POINTS[:2], [POINTS[2][0] + 12, POINTS[2][1]], *POINTS[3:]], score=0.99)
    frames = [[turned if number == 3 else face(), face(2, label="person", landmarks=None)] for number in range(12)]
    saved = save(tmp_path / "a.jsonl", video := make_video(tmp_path / "a.mp4", 12, draw=draw), frames)
    export(saved, tmp_path / "crops", "crops", align=True)
    assert rows(tmp_path / "crops" / "crops.csv", "crop", "source", "frame") == [("face-0001.jpg", str(video), "7")]
    crop = cv2.imread(str(tmp_path / "crops" / "face-0001.jpg"), cv2.IMREAD_GRAYSCALE)
    assert crop.shape == (112, 112)
    assert min(crop[int(y), int(x)] for x, y in TEMPLATE) > 200 > crop[30, 56]


@pytest.mark.parametrize("align", [False, True])
def test_what_is_transparent_stays_out_of_crops(tmp_path, align):
    cv2.imwrite(str(tmp_path / "a.png"), np.full((64, 96, 4), (255, 255, 255, 0), np.uint8))
    export(save(tmp_path / "a.jsonl", tmp_path / "a.png", [[face()]], still=True), tmp_path, "crops", align=align)
    assert cv2.imread(str(tmp_path / "face-0001.jpg")).max() < 8


def test_frames_match_the_coco_file_when_pixels_are_not_square(tmp_path):
    def stretch(container, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    saved = save(tmp_path / "a.jsonl", make_video(tmp_path / "a.mp4", 3, prepare=stretch), [[face()]] * 3, width=192)
    export(saved, tmp_path / "a.json")
    export(saved, tmp_path / "images", "frames")
    listed = {
        one["file_name"]: (one["height"], one["width"], 3)
        for one in json.loads((tmp_path / "a.json").read_text())["images"]
    }
    assert {path.name: cv2.imread(str(path)).shape for path in (tmp_path / "images").iterdir()} == listed
    assert len(listed) == 3


@given(st.lists(st.floats(0, 1), min_size=1, max_size=200), st.integers(1, 9))
def test_a_tracks_views_are_few_and_in_order_and_hold_its_best(scores, most):
    frames = [FrameEvent(n, n, [Detection(track=1, label="", box=(0, 0, 4, 4), score=s)]) for n, s in enumerate(scores)]
    track = Summary(Start(schema=2, source="", width=9, height=9, fps=1, model=""), frames, max_views=most).tracks[1]
    kept = [view.frame for view in track.views.values()]
    assert kept == sorted(kept)
    assert min(len(scores), most // 2) <= len(kept) <= most
    assert track.best.detection.score == pytest.approx(max(scores))
