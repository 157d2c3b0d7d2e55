import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet import StreamdetError
from streamdet.events import Cross, Detection, LineOutline, Start, ZoneEnter, ZoneOutline
from streamdet.source import open_source
from streamdet.source.pixels import BT601
from streamdet.video import Canvas, crop, crop_jpeg
from streamdet.video.overlay import PALETTE, Tally, draw, painter, shade_work
from tests.source.media import make_video, numbered


def grey(width, height):
    canvas = Canvas(width, height, BT601)
    canvas.fill(0, 0, width, height, (126, 128, 128))
    return canvas


def drawn(width=640, height=480, **detection):
    canvas = grey(width, height)
    painter([{"track": 1, "label": "face", "box": [100, 100, 80, 100]} | detection])(canvas)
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


POINTS = ((120, 140), (160, 140), (140, 160), (125, 180), (155, 180))
FACE = Detection(track=2, label="face", box=(100, 100, 80, 100), score=1, landmarks=POINTS)


@pytest.mark.parametrize(
    ("channels", "bgr", "colour"),
    [((3,), False, PALETTE[1]), ((3,), True, PALETTE[1][::-1]), ((4,), False, (*PALETTE[1], 90)), ((), False, 255)],
)
def test_a_users_array_is_drawn_on_in_place_with_all_five_landmarks(channels, bgr, colour):
    image = np.full((240, 320, *channels), 90, np.uint8)[:, ::-1]
    assert draw(image, [FACE], bgr=bgr) is image
    for x, y in ((99, 150), *POINTS):
        assert image[y, x].tolist() == np.array(colour).tolist()
    assert (image[210:] == 90).all()


@pytest.mark.parametrize("image", [np.zeros((9, 9, 3)), np.broadcast_to(np.uint8(0), (9, 9)), [[0]], None])
def test_an_array_that_cannot_be_drawn_on_is_refused(image):
    with pytest.raises(StreamdetError, match="draw"):
        draw(image, [FACE])


def test_zones_and_lines_are_drawn_with_their_counts():
    zone = ZoneOutline("door", [(0.1, 0.2), (0.4, 0.2), (0.4, 0.8), (0.1, 0.8)])
    line = LineOutline("gate", ((0.75, 0.2), (0.75, 0.8)), ("in", "out"))
    tally = Tally(Start(schema=2, source="", width=640, height=480, fps=25, model="", zones=[zone], lines=[line]))
    assert [guide.text for guide in tally.guides()] == ["door: 0", "gate: in 0, out 0"]
    tally.see(ZoneEnter(0, 0, 1, "person", "door", 2))
    tally.see(Cross(0, 0, 1, "person", "gate", "out", 7))
    assert [guide.text for guide in tally.guides()] == ["door: 2", "gate: in 0, out 7"]
    tally.see(ZoneEnter(0, 0, 2, "face", "door", 1))
    assert tally.guides()[0].text == "door: 2 person 1 face"
    painter([], guides=tally.guides())(canvas := grey(640, 480))
    # Walking down the picture, the right hand is on its left, where the arrow points.
    assert [canvas.y[240, x] > 200 for x in (64, 150, 256, 468, 480, 492)] == [True, False, True, True, True, False]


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
