import numpy as np
import pytest

from scripts.make_sample import picture, portraits
from streamdet.engine.model import load_model
from streamdet.engine.pyramid import Pyramid, blocks_in
from streamdet.engine.search import Search
from streamdet_train.calibration import with_header


@pytest.fixture(scope="module")
def luma():
    return np.pad(picture(3, portraits())[..., 1], [(200, 200), (0, 0)])


def grid(luma, dtype):
    return np.zeros([blocks_in(side) for side in luma.shape], dtype)


@pytest.mark.parametrize("model", ["face", "face-svm"])
def test_searching_changed_blocks_finds_there_what_a_full_search_does(luma, model):
    search, changed = Search(load_model(model)), grid(luma, bool)
    assert len(search.find(Pyramid(luma), 0.5, changed=changed)) == 0
    left = min(search.find(Pyramid(luma), 0.5), key=lambda row: row[0])
    x, y, width, height = (left[:4] // 16).astype(int)
    changed[y : y + height + 2, x : x + width + 2] = True
    assert search.find(Pyramid(luma), 0.5, changed=changed)[0] == pytest.approx(left, abs=1, nan_ok=True)


def test_following_finds_faces_that_have_moved(luma):
    search = Search(load_model("face"))
    before = search.find(Pyramid(luma), 0.5)
    after = search.follow(np.roll(luma, 8, axis=1), before, 0.5)
    assert len(before) == 2
    assert np.sort(after[:, 0]) == pytest.approx(np.sort(before[:, 0]) + 8, abs=4)
    assert len(search.follow(np.zeros_like(luma), before, 0.5)) == 0


def test_a_box_pays_for_filling_the_picture():
    model, tight = with_header(load_model("face"), oversize_cost=5), Pyramid(portraits()[1][120:330, 160:370, 1])
    free = with_header(model, oversize_cost=0)
    paid, unpaid = (search.verify(tight.picture, search.candidates(tight))[0] for search in map(Search, (model, free)))
    assert unpaid[3] > 0.8 * 210
    assert unpaid[4] - paid[4] == pytest.approx(model.header.oversize_cost * (unpaid[3] / 210 - 0.8))
    assert len(Search(free).find(tight, model.header.threshold)) == 1


def test_a_lower_threshold_loosens_the_cut_offs_and_a_higher_one_only_filters(luma):
    model = load_model("face")
    search, own = Search(model), model.header.threshold
    assert search.slack(1) == search.slack(own + 1e-9) == 0 < search.slack(0.2) < search.slack(0.05) <= search.slack(0)
    assert len(search.candidates(Pyramid(luma), search.slack(0))) > len(search.candidates(Pyramid(luma)))
    rows = search.find(Pyramid(luma), own)
    assert np.array_equal(search.find(Pyramid(luma), rows[0, 4]), rows[:1])


def test_the_tree_works_hardest_at_faces(luma):
    search, work = Search(load_model("face")), grid(luma, np.float32)
    x, y, width, height = search.find(Pyramid(luma), 0.5, work=work)[0, :4]
    assert work[int(y + height / 2) // 16, int(x + width / 2) // 16] > work[2, 2] > 0
