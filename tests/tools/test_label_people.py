import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from scripts import label_people
from scripts.label_people import look_whole
from streamdet_train.data.jsonl import read_set

WHOLE = [10, 10, 40, 120, 0.99]


@pytest.mark.parametrize(
    ("rows", "faces", "expected"),
    [
        ([WHOLE], [[24, 12, 12, 15]], [True]),
        ([WHOLE], [[20, 12, 24, 30]], [False]),
        ([[10, 10, 40, 120, 0.6]], [], [False]),
        ([[10, 10, 90, 120, 0.99]], [], [False]),
        ([[10, 80, 40, 120, 0.99]], [], [False]),
        ([WHOLE, [20, 40, 50, 140, 0.99]], [], [False, True]),
    ],
    ids=["whole", "face too large", "faint", "wide", "cut by the edge", "behind another"],
)
def test_only_whole_people_become_examples(rows, faces, expected):
    assert look_whole(np.array(rows), np.array(faces), 200).tolist() == expected


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    def run(line, rows, *options):
        (folder := tmp_path / "street").mkdir()
        cv2.imwrite(str(folder / "a.png"), np.zeros((200, 300), np.uint8))
        (folder / "labels.jsonl").write_text(json.dumps({"image": "a.png", "complete": False} | line))
        monkeypatch.setattr(label_people, "find_people", lambda *_: [(0, np.array(rows))])
        assert CliRunner().invoke(label_people.main, [str(folder), *options]).exit_code == 0
        (picture,) = read_set(next(tmp_path.glob("street_*")))
        assert (picture.complete, picture.size()) == (True, (300, 200))
        return [thing.box for thing in picture.things], picture.ignore

    return run


@pytest.mark.parametrize("options", [[], ["--pedestrians"]])
def test_a_sets_own_people_are_kept_and_doubtful_finds_are_ignored(labelled, options):
    rows = [WHOLE, [100, 10, 40, 120, 0.99], [200, 10, 40, 120, 0.4]]
    people, ignore = labelled({"people": [{"box": [11, 11, 40, 120]}]}, rows, "--keep", "street", *options)
    assert (people, ignore) == ([(11, 11, 40, 120), (100, 10, 40, 120)], [(200, 10, 40, 120)])


def test_someone_cut_by_the_edge_is_a_person_and_the_body_under_a_lone_face_is_no_background(labelled):
    faces = [{"box": [30, 100, 20, 20]}, {"box": [200, 10, 20, 20]}]
    people, ignore = labelled({"faces": faces}, [[10, 90, 80, 110, 0.99]])
    assert (people, ignore) == ([(10, 90, 80, 110)], [(200, 10, 20, 20), (180, 10, 60, 100)])
