import json

import cv2
import numpy as np
import pytest

from scripts.label_people import label, look_whole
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


def test_a_sets_own_people_are_kept_and_doubtful_finds_are_ignored(tmp_path):
    (folder := tmp_path / "street").mkdir()
    cv2.imwrite(str(folder / "a.png"), np.zeros((200, 300), np.uint8))
    line = {"image": "a.png", "complete": False, "people": [{"box": [11, 11, 40, 120]}]}
    (folder / "labels.jsonl").write_text(json.dumps(line))
    label(folder, lambda _: np.array([WHOLE, [100, 10, 40, 120, 0.99], [200, 10, 40, 120, 0.4]]), of_faces=False)
    (picture,) = read_set(tmp_path / "street_people")
    assert [thing.box for thing in picture.things] == [(11, 11, 40, 120), (100, 10, 40, 120)]
    assert (picture.ignore, picture.complete, picture.size()) == ([(200, 10, 40, 120)], True, (300, 200))
