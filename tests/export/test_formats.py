import io
import json
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.errors import StreamdetError
from streamdet.events import Detection, FrameEvent, Start
from streamdet.export import cvat
from streamdet.export.formats import TABLES, WRITERS, export
from streamdet.export.runs import Run
from tests.conftest import ROOT, need_module
from tests.source.media import make_video

SAVED = ROOT / "tests" / "events" / "schema-1.jsonl"
BOXES = [
    (1, 3, "face", [10.5, 20, 40, 50]),
    (2, 3, "face", [12, 20, 40, 50]),
    (2, 8, "person", [300, 100, 60, 150]),
    (3, 8, "person", [302, 100, 60, 150]),
    (4, 3, "face", [14, 20, 40, 50]),
]


def exported(path, saved=SAVED, **options):
    export(saved, path, **options)
    return str(path)


def test_pandas_reads_csv(tmp_path):
    table = need_module("pandas").read_csv(exported(tmp_path / "out.csv"))
    assert [(r.frame, r.track, r.label, [r.x, r.y, r.width, r.height]) for r in table.itertuples()] == BOXES
    assert (table.right_eye_y[0], table.zones[2], table.filled.tolist()) == (41, "Tür", [0, 0, 0, 1, 0])
    assert table.tilt.isna().tolist() == [False, False, True, True, False]


def test_trackeval_reads_mot(tmp_path):
    (tmp_path / "ours" / "data").mkdir(parents=True)
    exported(tmp_path / "ours" / "data" / "news.txt", labels=["face"])
    (tmp_path / "news.txt").write_text(
        "".join(f"{n + 1},1,{x + 1},21,40,50,1,1,1\n" for n, x in [(1, 10.5), (2, 12), (4, 14)])
    )
    folders = dict.fromkeys(("GT_FOLDER", "TRACKERS_FOLDER"), str(tmp_path)) | {
        "GT_LOC_FORMAT": "{gt_folder}/{seq}.txt"
    }
    options = {"TRACKERS_TO_EVAL": ["ours"], "SEQ_INFO": {"news": 6}, "SKIP_SPLIT_FOL": True, "PRINT_CONFIG": False}
    data = need_module("trackeval.datasets").MotChallenge2DBox(folders | options).get_raw_seq_data("ours", "news")
    assert [each.tolist() for each in data["tracker_ids"]] == [[], [3], [3], [], [3], []]
    assert [each.item() for each in data["similarity_scores"] if each.size] == pytest.approx([1, 1, 1])


def test_pycocotools_reads_coco(tmp_path):
    coco = need_module("pycocotools.coco").COCO(exported(tmp_path / "out.json"))
    found = coco.loadAnns(coco.getAnnIds())
    frames, labels = coco.imgs, coco.cats
    assert [
        (frames[a["image_id"]]["frame_id"], a["track_id"], labels[a["category_id"]]["name"], a["bbox"]) for a in found
    ] == BOXES
    assert [image["width"] for image in frames.values()] == [640] * 5 + [320]
    assert found[0]["keypoints"] == [20, 40, 2, 40, 41, 2] + [0] * 9
    scoring = need_module("pycocotools.cocoeval").COCOeval(coco, coco.loadRes([dict(each) for each in found]), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


@pytest.mark.parametrize("buffered", [1, 1000])
def test_datumaro_reads_cvat_with_ids_and_gaps(tmp_path, monkeypatch, buffered):
    monkeypatch.setattr(cvat, "_MAX_BUFFERED", buffered)
    reader = need_module("datumaro.plugins.data_formats.cvat.base").CvatBase(exported(tmp_path / "out.xml"))
    (labels,) = reader.categories().values()
    found, outside = [], []
    for item in reader:
        for box in item.annotations:
            frame, track = item.attributes["frame"], box.attributes["track_id"]
            assert int(box.attributes["streamdet_id"]) == track
            (outside if box.attributes["outside"] else found).append(
                (frame, track, labels[box.label].name, box.get_bbox())
            )
    assert sorted(found) == BOXES
    assert sorted(each[:2] for each in outside) == [(3, 3), (4, 8), (5, 3)]


def test_webvtt_py_reads_webvtt(tmp_path):
    cues = need_module("webvtt").read(exported(tmp_path / "out.vtt"))
    assert [(cue.start, cue.end, cue.text) for cue in cues] == [
        ("00:00:00.040", "00:00:00.200", "face 3"),
        ("00:00:00.080", "00:00:00.160", "person 8"),
    ]


def test_crops_come_from_each_tracks_best_frame(tmp_path):
    video = make_video(
        tmp_path / "v.mp4", 6, size=(640, 360), draw=lambda n, w, h: np.full((h, w, 3), 40 * n, np.uint8)
    )
    export(SAVED, tmp_path / "crops", "crops", source=video)
    crops = {path.name: np.asarray(need_module("PIL.Image").open(path)) for path in tmp_path.glob("crops/*.jpg")}
    assert crops.keys() == {"face-0003.jpg", "person-0008.jpg"}
    assert [crop.mean() for crop in crops.values()] == pytest.approx([80, 80], abs=4)
    with pytest.raises(StreamdetError, match="exists"):
        export(SAVED, tmp_path / "crops", "crops", source=video)


def test_a_label_stays_text_in_every_format(tmp_path):
    label = '=1+1,"<b>&\n\n--> x'
    saved = tmp_path / "odd.jsonl"
    saved.write_text(SAVED.read_text("utf-8").replace('"label":"face"', f'"label":{json.dumps(label)}'), "utf-8")
    assert need_module("pandas").read_csv(exported(tmp_path / "o.csv", saved)).label[0] == f"'{label}"
    assert ElementTree.parse(exported(tmp_path / "o.xml", saved)).find("track").get("label") == label.replace("\n", " ")
    cue = need_module("webvtt").read(exported(tmp_path / "o.vtt", saved))[0]
    assert cue.raw_text == '=1+1,"&lt;b&gt;&amp; --&gt; x 3'


def test_a_failed_export_loses_nothing(tmp_path):
    saved, output = tmp_path / "bad.json", tmp_path / "out.csv"
    saved.write_bytes(SAVED.read_bytes() + b"oops")
    output.write_text("earlier")
    for path, overwrite, cause in [
        (output, False, "exists"),
        (output, True, "line 15"),
        (saved, True, "also an input"),
    ]:
        with pytest.raises(StreamdetError, match=cause):
            export(saved, path, overwrite=overwrite)
    with pytest.raises(StreamdetError, match="the labels are face, person"):
        export(SAVED, output, labels=["faces"], overwrite=True)
    assert output.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [saved, output]


def test_the_command_prints_when_there_is_no_output():
    result = CliRunner().invoke(main, ["export", str(SAVED), "--format", "mot", "--label", "person"])
    assert result.stdout == "3,8,301.0,101.0,60.0,150.0,0.8,-1,-1,-1\n4,8,303.0,101.0,60.0,150.0,0.8,-1,-1,-1\n"
    assert "give --format" in CliRunner().invoke(main, ["export", str(SAVED)]).stderr


@pytest.mark.parametrize("format", [*TABLES, *WRITERS])
def test_memory_does_not_grow_with_a_tracks_length(format, monkeypatch):
    monkeypatch.setattr(cvat, "_MAX_BUFFERED", 200)

    class Nowhere(io.TextIOBase):
        write = staticmethod(len)

    def peak(frames):
        one = Detection(track=1, label="face", box=(1, 2, 3, 4), score=1, identity="a")
        start = Start(schema=2, source="a", width=64, height=64, fps=25, model="face")
        run = Run(start, (FrameEvent(frame, frame / 25, [one]) for frame in range(frames)), SAVED, "a")
        tracemalloc.start()
        TABLES[format]([run], Nowhere()) if format in TABLES else WRITERS[format](run, Nowhere())
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(10_000) < peak(1_000) + 200_000
