"""The pixels that are written for real faces: turned, very close, crossing and dissolving."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import streamdet
from streamdet.events import FrameEvent, read_run
from streamdet.source import open_source
from streamdet_train.bench.redaction_scores import brightest, read_labels, score
from tests.source.media import make_video
from tests.tracks.scenes import head, heads_video, texture

CLIPS = ("whitehouse_two_faces_240p", "talk_show_cuts_532p", "webcam_glasses_720p")


def pictures(path, end=None):
    with open_source(path, end=end) as source:
        return [frame.rgb() for frame in source.frames()]


def video_of(path, frames):
    return make_video(path, len(frames), size=frames[0].shape[1::-1], draw=lambda number, *_: frames[number])


def is_black(picture, x, y, width, height):
    return brightest(picture)[y : y + height, x : x + width].max() < 40


def first_track(events, left=0):
    frame = next(event for event in read_run(events)[1] if isinstance(event, FrameEvent))
    return max((one for one in frame.detections if one.box[0] >= left), key=lambda one: one.score).track


def black_with_first_kept(tmp_path, frames, box):
    """For each frame, whether the box is covered when the first track is kept."""
    source, events = video_of(tmp_path / "in.mp4", frames), tmp_path / "e.jsonl"
    streamdet.redact(source, events=events)
    streamdet.redact(source, tmp_path / "out.mp4", saved=events, keep=first_track(events), style="solid")
    return np.array([is_black(each, *box) for each in pictures(tmp_path / "out.mp4")])


def portraits(shared, name, count, share):
    """A clip's first frames, cut to 240×240 about its first face, which then has this `share` of the height."""
    clip = shared / "clips" / f"{name}.mp4"
    x, y, width, height = max(read_labels(clip)[0]["faces"], key=lambda box: box[3])
    scale = 240 * share / height
    place = np.array([[scale, 0, 120 - scale * (x + width / 2)], [0, scale, 120 - scale * (y + height / 2)]])
    with open_source(clip) as source:
        frames = zip(range(count), source.frames(), strict=False)
        return [cv2.warpAffine(frame.rgb(), place, (240, 240), borderMode=cv2.BORDER_REPLICATE) for _, frame in frames]


@pytest.mark.parametrize("turns", range(4))
def test_faces_are_covered_and_little_else_whichever_way_up(shared, tmp_path, turns):
    clip = shared / "clips" / "whitehouse_two_faces_240p.mp4"
    before = pictures(clip, 1.5)
    source = video_of(tmp_path / "in.mp4", [np.rot90(each, turns).copy() for each in before])
    streamdet.redact(source, tmp_path / "out.mp4", style="solid")
    after = [np.rot90(brightest(each), -turns) for each in pictures(tmp_path / "out.mp4")]
    result = score(zip(map(brightest, before), after, strict=True), read_labels(clip))
    assert (result.faces, result.showing) == (36, [])
    assert max(result.stray) < (0.025 if turns == 3 else 0.01)  # that way up, a hand is a doubtful face


@pytest.mark.parametrize("share", [0.9, 1.2, 1.5])
@pytest.mark.parametrize("name", CLIPS[1:])
def test_a_close_up_that_overflows_the_picture_is_covered(shared, tmp_path, name, share):
    cv2.imwrite(str(tmp_path / "in.png"), portraits(shared, name, 1, share)[0][..., ::-1])
    streamdet.redact(tmp_path / "in.png", tmp_path / "out.png", style="solid")
    assert is_black(pictures(tmp_path / "out.png")[0], 60, 50, 120, 150)


def test_a_large_faint_face_is_covered(shared, tmp_path):
    source = shared.parent / "faults" / "close_up.png"
    streamdet.redact(source, tmp_path / "out.png", style="solid")
    assert (brightest(pictures(tmp_path / "out.png")[0]) < 8).mean() > 0.5


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("pair", [(0, 1), (1, 2), (2, 0)])
def test_someone_who_dissolves_into_a_kept_persons_place_is_covered(shared, tmp_path, pair, grey):
    first, second = (portraits(shared, CLIPS[each], 25, 0.35) for each in pair)
    first, second, shares = (
        (first + first[::-1]) * 2,
        (second + second[::-1]) * 2,
        np.clip(np.arange(-45, 55) / 25, 0, 1),
    )
    frames = [cv2.addWeighted(a, 1 - share, b, share, 0) for a, b, share in zip(first, second, shares, strict=True)]
    frames = [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, 2) for each in frames] if grey else frames
    black = black_with_first_kept(tmp_path, frames, (110, 100, 24, 40))
    assert not black[:25].any()
    assert black[shares >= 0.4].all()


@pytest.mark.parametrize("front", [0, 1])
def test_keep_and_only_hold_through_a_crossing(tmp_path, front):
    def lefts(frame):
        return 4 * frame, 288 - 4 * frame

    source = heads_video(tmp_path / "in.mp4", lambda frame: [*enumerate(lefts(frame))][:: 2 * front - 1], 72)
    streamdet.redact(source, events=tmp_path / "e.jsonl")
    right = first_track(tmp_path / "e.jsonl", left=200)
    for option, hidden in (("keep", 0), ("only", 1)):
        streamdet.redact(
            source, tmp_path / f"{option}.mp4", saved=tmp_path / "e.jsonl", style="solid", **{option: right}
        )
        for frame, picture in enumerate(pictures(tmp_path / f"{option}.mp4")):
            own, other = lefts(frame)[hidden], lefts(frame)[1 - hidden]
            shown = [x for x in range(own + 34, own + 62) if hidden == front or not other <= x < other + 96]
            assert not shown or is_black(picture, shown[0], 62, len(shown), 36)
            if abs(own - other) > 200:
                assert (
                    abs(picture[56:104, other + 26 : other + 70] - head(1 - hidden)[24:72, 26:70].astype(int)).mean()
                    < 9
                )


def test_whatever_detect_reports_in_a_photo_is_covered(shared, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    with zipfile.ZipFile(shared / "train" / "everyday.zip") as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".webp"))[:60]:
            (folder / name.rpartition("/")[2]).write_bytes(archive.read(name))
    streamdet.redact(folder, tmp_path / "out", style="solid")
    reported = [event for event in streamdet.detect(folder) if event["type"] == "enter"]
    assert len(reported) > 40
    for event in reported:
        [picture], (x, y, width, height) = pictures(tmp_path / "out" / Path(event["file"]).name), event["box"]
        middle = [max(round(value), 1) for value in (x + 0.35 * width, y + 0.35 * height, 0.3 * width, 0.3 * height)]
        assert is_black(picture, *middle), event


@pytest.mark.parametrize(("name", "start"), [("whitehouse_cuts_360p", 2), ("hikers_480p", 16)])
def test_whatever_detect_reports_in_a_video_is_covered_in_every_frame(shared, tmp_path, name, start):
    clip, span = shared / "clips" / f"{name}.mp4", {"start": start, "end": start + 1.3}
    streamdet.redact(clip, tmp_path / "out.mp4", style="solid", **span)
    frames = [event["detections"] for event in streamdet.detect(clip, **span) if event["type"] == "frame"]
    labels = [{"faces": [one["box"] for one in detections], "maybe": []} for detections in frames]
    after = list(map(brightest, pictures(tmp_path / "out.mp4")))
    result = score(zip(after, after, strict=True), labels)
    assert (len(after), result.showing) == (len(frames), [])
    assert result.faces > len(frames) / 2


@pytest.mark.parametrize("frames", [25, 75])
def test_in_grey_a_newcomer_with_the_same_backdrop_and_clothes_is_covered(shared, tmp_path, frames):
    first, other = (portraits(shared, name, 1, 0.3)[0][40:200, 40:200, 1] for name in ("head_turns_1080p", CLIPS[2]))
    oval = cv2.GaussianBlur(cv2.ellipse(np.zeros((160, 160)), (80, 68), (42, 56), 0, 0, 360, 1, -1), (0, 0), 2)
    shares = np.clip(np.arange(-45, frames + 35) / frames, 0, 1)
    blends = [
        np.dstack([first + share * oval * (other - first.astype(float))] * 3).astype(np.uint8) for share in shares
    ]
    black = black_with_first_kept(tmp_path, blends, (68, 64, 24, 32))
    assert not black[:20].any()
    assert black[shares >= 0.4].all()


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize(("shown", "cut"), [(3, False), (1, True)])
def test_a_turned_face_is_covered_in_each_of_its_few_frames_whichever_way_their_turn_falls(tmp_path, turns, shown, cut):
    def ground(seed):
        return cv2.cvtColor(texture(seed), cv2.COLOR_GRAY2RGB)

    with_face = ground(int(cut))
    with_face[100:196, 200:296] = np.rot90(head(0), turns)
    frames = [ground(0)] * 16 + [with_face] * shown + [ground(0)] * 10
    streamdet.redact(frames, tmp_path / "out.mp4", fps=25, style="solid")
    assert all(is_black(each, 232, 132, 32, 32) for each in pictures(tmp_path / "out.mp4")[16 : 16 + shown])
