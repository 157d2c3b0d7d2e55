import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.source import open_source
from streamdet.source.pixels import BT601
from streamdet.video import Canvas, crop, crop_jpeg
from streamdet.video.overlay import PALETTE, draw_detections, shade_work
from tests.source.media import make_video, numbered


def grey(width, height):
    canvas = Canvas(width, height, BT601)
    canvas.fill(0, 0, width, height, (126, 128, 128))
    return canvas


def drawn(width=640, height=480, **detection):
    canvas = grey(width, height)
    draw_detections(canvas, [{"track": 1, "label": "face", "box": [100, 100, 80, 100]} | detection])
    return canvas


def test_a_box_surrounds_its_object_in_the_tracks_colour_and_the_eyes_are_marked():
    rgb = drawn(track=3, eyes=[[120, 140], [160, 140]]).rgb().astype(int)
    for x, y in ((99, 150), (180, 150), (140, 200), (170, 99), (120, 140), (160, 140)):
        assert rgb[y, x] == pytest.approx(PALETTE[2], abs=6)
    assert np.ptp(rgb[150:200, 100:180]) == 0


@pytest.mark.parametrize(("width", "height"), [(320, 240), (1280, 720), (3840, 2160), (1080, 1920)])
def test_letters_and_lines_are_legible_at_any_size(width, height):
    canvas, side = drawn(width, height, track=88, box=[100, 150, 80, 60]), min(width, height)
    above = canvas.y[: 150 - np.count_nonzero(canvas.y[180, :100] != 126), 100:180] < 80
    assert np.count_nonzero(above.any(axis=1)) >= max(6, side / 70)
    assert np.count_nonzero(canvas.y[180, :100] > 130) >= max(2, side / 400)


def test_any_label_but_face_is_written_out():
    face, person = (np.count_nonzero(drawn(label=label).y[88] != 126) for label in ("face", "person"))
    assert person > 3 * face > 0


def test_the_id_of_a_box_in_a_corner_stays_in_the_picture():
    assert (drawn(box=[-30, -30, 80, 100]).y[:16, :16] < 60).any()


@given(
    st.tuples(st.integers(1, 99), st.integers(1, 99)),
    st.tuples(*[st.floats(-1e6, 1e6) | st.floats(-9, 99)] * 2, *[st.floats(0.01, 1e6) | st.floats(1, 50)] * 2),
    st.text(),
)
def test_no_box_or_label_is_too_odd_to_draw(size, box, label):
    canvas = drawn(*size, box=box, label=label, eyes=[box[:2], box[2:]])
    assert canvas.picture().width == size[0] + size[0] % 2


def test_the_work_map_is_redder_where_there_was_more_work_and_dim_where_there_was_none():
    canvas = grey(61, 20)
    shade_work(canvas, np.array([[0, 5, 20, 500], [5, 5, 5, 5]], np.float32))
    none, least, more, most = canvas.rgb()[8, 8::16].astype(int)
    assert none.max() < least.min()
    assert least[0] - least[2] < more[0] - more[2] < most[0] - most[2]


def test_a_crop_is_the_box_and_its_margin_as_far_as_the_frame_goes(tmp_path):
    with open_source(make_video(tmp_path / "a.mp4", 1, options={"crf": "5"})) as source:
        frame = next(iter(source))
    assert np.abs(crop(frame, [14, 44, 17, 16]).astype(int) - numbered(0)[40:, 10:35]).mean() < 8
    assert crop(frame, [500, -90, 10, 10]).size
    jpeg = np.frombuffer(crop_jpeg(frame, [0, 0, 96, 64], longest=48), np.uint8)
    assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR).shape == (32, 48, 3)
