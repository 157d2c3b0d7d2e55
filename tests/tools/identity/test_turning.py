import numpy as np

from streamdet.identity.align import SIZE, TEMPLATE
from streamdet_train.identity.turning import turns


def test_a_turned_face_keeps_its_rows_and_shows_less_of_its_far_side():
    maps = turns(3, np.random.default_rng(0))
    places, is_head = (maps[:, :2] + 1) * SIZE / 2, maps[:, 2] > 0.99
    far_shares = []
    for (x, y), head in zip(places, is_head, strict=True):
        for eye_or_mouth in TEMPLATE[[0, 3]]:
            row, column = np.unravel_index(np.hypot(x - eye_or_mouth[0], y - eye_or_mouth[1]).argmin(), x.shape)
            assert head[row, column] and abs(row - eye_or_mouth[1]) < 6
        far_shares.append((x[head] > SIZE / 2).mean())
    assert 0.45 > far_shares[0] > far_shares[1] > far_shares[2]
