import numpy as np
import pytest

from streamdet.engine.model import load_model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.engine.turned import TurnedSearch, _best_of, turned_rows
from streamdet.rows import SCORE, as_rows, points_of
from streamdet.yuv import to_yuv
from tests.tracks.scenes import head


@pytest.mark.parametrize("turns", range(4))
def test_a_face_is_found_and_followed_once_whichever_way_up(turns):
    model, picture = load_model("face"), np.pad(head(0), ((10, 31), (70, 5), (0, 0)), "edge")
    upright = Search(model).find(Pyramid(to_yuv(picture)), 0.5)
    search, turned = TurnedSearch(model), to_yuv(np.rot90(picture, turns).copy())
    found = search.find(Pyramid(turned), 0.5)
    for rows in (found, search.follow(turned, found, 0.5)):
        assert len(rows) == len(upright) == 1
        back = turned_rows(rows, -turns, turned.luma.shape)
        assert back[:, :SCORE] == pytest.approx(upright[:, :SCORE], abs=6)
        assert points_of(back)[:, :2] == pytest.approx(points_of(upright)[:, :2], abs=4)


@pytest.mark.parametrize(("score", "top"), [(0.95, 0), (0.5, 20)])
def test_the_second_upright_search_displaces_only_a_doubtful_box(score, top):
    first, second = as_rows([[0, 0, 80, 100, score]]), as_rows([[0, 20, 80, 80, 0.999]])
    assert _best_of([(0, first), (0, second)])[:, 1].tolist() == [top]


def test_a_duplicate_that_only_the_second_upright_search_overlaps_is_dropped():
    first, second = as_rows([[0, 20, 80, 100, 0.95], [0, -30, 80, 80, 0.3]]), as_rows([[0, 0, 80, 100, 0.999]])
    assert _best_of([(0, first), (0, second)])[:, 1].tolist() == [20]
