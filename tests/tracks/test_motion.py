import pytest

from streamdet.tracks.motion import Motion, centre_and_size


def test_a_body_cut_by_the_pictures_side_is_not_taken_for_a_shorter_one_of_the_same_area():
    motion = Motion(0, [600, 100, 32, 200])
    same, shorter = centre_and_size([600, 100, 32, 200]), centre_and_size([591, 136, 50, 128])

    def cost(seen, by_height):
        return motion.cost(0.04, motion.predict(0.04), seen, by_height=by_height)

    assert cost(shorter, False) == pytest.approx(cost(same, False)) == cost(same, True)
    assert cost(shorter, True) > cost(same, True) + 5
