import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamdet import StreamdetError
from streamdet.engine.pyramid import Pyramid
from streamdet.events import End, FrameEvent, to_dict
from streamdet.pipeline import events_of, run
from streamdet.runtime.cores import usable_cores
from streamdet.runtime.pool import Pool
from streamdet.settings import load_settings
from streamdet.sinks import Sink
from streamdet.source import open_source
from tests.pipeline.scenes import busy, changed_model, counts, of_type, scene, search, source_of

PICTURES = [busy(number) for number in range(120)]


class Kept(Sink):
    def __init__(self, fail_at=None):
        self.events, self.fail_at = [], fail_at

    def write(self, event, frame=None):
        if isinstance(event, FrameEvent) and event.frame == self.fail_at:
            raise StreamdetError("disk full")
        self.events.append(event)


@pytest.mark.parametrize("settings", [{}, {"full_scan": True}, {"full_scan": True, "thorough": True}])
def test_events_are_the_same_for_any_number_of_workers(settings):
    events = search(PICTURES, workers=3, **settings)
    assert events == search(PICTURES, **settings)
    assert [event["frame"] for event in of_type(events, "frame")] == list(range(120))


def test_streams_that_share_a_pool_keep_their_own_state():
    def events(first):
        pairs = events_of(source_of(PICTURES[first:], live=True), load_settings(), pool=pool)
        return [to_dict(event) for event, _ in pairs][1:-1]

    with Pool(2) as pool, ThreadPoolExecutor(3) as streams:
        assert list(streams.map(events, (0, 30, 60))) == [events(first) for first in (0, 30, 60)]


def test_a_sink_that_fails_ends_the_run_in_good_order_for_the_others():
    failing, other = Kept(fail_at=10), Kept()
    with pytest.raises(StreamdetError, match="disk full"):
        list(events_of(source_of(itertools.repeat(scene((40, 40)))), load_settings(), [failing, other]))
    assert failing.events[-1].frame == 9
    assert isinstance(other.events[-1], End) and not other.events[-1].complete


def test_start_says_how_the_source_was_opened():
    start, _ = next(run(open_source(PICTURES, start=1, every=0.2), load_settings()))
    assert (start["start"], start["end"], start["every"]) == (1, None, 0.2)


def test_each_frame_event_comes_with_its_frame():
    pairs = list(run(source_of(PICTURES), load_settings(workers=0), keep_frames=True))
    assert [frame and frame.index for _, frame in pairs] == [
        event["frame"] if event["type"] == "frame" else None for event, _ in pairs
    ]


def test_a_slow_reader_holds_the_source_back():
    given = []
    pairs = run(
        source_of(given.append(1) or scene((40, 40)) for _ in range(999)), load_settings(full_scan=True, workers=2)
    )
    list(itertools.islice(pairs, 10))
    pairs.close()
    assert len(given) < 60
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("streamdet worker")]


def test_a_resize_event_comes_before_frames_of_a_new_size():
    events = search([scene((40, 40))] * 8 + [scene((300, 200), size=(401, 333))] * 8)
    (resize,) = of_type(events, "resize")
    assert (resize["frame"], resize["width"], resize["height"]) == (8, 401, 333)
    assert [event["frame"] for event in of_type(events[events.index(resize) :], "frame")] == list(range(8, 16))
    assert of_type(events, "frame")[-1]["detections"][0]["box"][0] == pytest.approx(315, abs=10)


def test_stopping_ends_the_tracks_and_the_run():
    stop, events = threading.Event(), []
    for event, _ in events_of(source_of(itertools.repeat(scene((40, 40)))), load_settings(), stop=stop):
        events.append(to_dict(event))
        if len(events) == 10:
            stop.set()
    assert [event["type"] for event in events[-2:]] == ["exit", "end"]
    assert (events[-1]["complete"], events[-1]["frames"]) == (False, len(counts(events)))


def test_a_fault_in_the_source_comes_after_its_frames_and_an_end_event():
    def pictures():
        yield from PICTURES[:9]
        raise StreamdetError("too large")

    events = []
    with pytest.raises(StreamdetError, match="too large"):
        for event, _ in run(source_of(pictures()), load_settings(workers=0)):
            events.append(event)
    assert (events[-1]["type"], events[-1]["frames"], events[-1]["complete"]) == ("end", 9, False)


def test_several_models_share_one_pyramid_and_each_has_its_settings(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr("streamdet.temporal.search.Pyramid", lambda luma: made.append(1) or Pyramid(luma))
    models = ["face", changed_model(tmp_path / "head.npz", name="head", label="head", min_size=40)]
    events = search([scene((40, 40))] * 6, model=models, threshold={"head": 0.25})
    assert len(made) == 2
    assert [(one["label"], one["min_size"]) for one in events[0]["models"]] == [("face", 32), ("head", 40)]
    assert events[0]["models"][1]["threshold"] == 0.25 != events[0]["models"][0]["threshold"]
    found = {(one["track"], one["label"]) for one in of_type(events, "frame")[-1]["detections"]}
    assert found == {(1, "face"), (2, "head")}


def test_a_model_that_cannot_follow_searches_every_frame_beside_one_that_can(tmp_path):
    bare = changed_model(tmp_path / "bare.npz", name="bare", label="bare", stages=(), calibration=(0.0, 9.0))

    def boxes(model, label):
        frames = of_type(search(PICTURES[:20], model=model), "frame")
        return [sorted(one["box"] for one in event["detections"] if one["label"] == label) for event in frames]

    assert boxes([bare, "face"], "bare") == boxes(bare, "bare") != [[]] * 20
    for beside, alone in zip(boxes([bare, "face"], "face"), boxes("face", "face"), strict=True):
        assert np.array(beside) == pytest.approx(np.array(alone), abs=3)  # alone, some frames are interpolated


def test_settings_that_fit_no_model_are_refused(tmp_path):
    with pytest.raises(StreamdetError, match="given for `fcae`"):
        search(PICTURES, min_size={"fcae": 20})
    with pytest.raises(StreamdetError, match="both find `face`"):
        search(PICTURES, model=["face", changed_model(tmp_path / "twin.npz")])


@pytest.mark.parametrize(
    ("files", "most"),
    [
        ({"sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, None),
        ({"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/cpu.max": "100000 100000"}, 1),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, most):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(16)), raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == (most or 16)
