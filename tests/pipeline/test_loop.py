import itertools
import threading
import time

import pytest

from streamdet import StreamdetError
from streamdet.engine.pyramid import Pyramid
from streamdet.pipeline import run, searcher
from streamdet.pipeline.cores import usable_cores
from streamdet.pipeline.pool import Pool, default_workers
from streamdet.settings import load_settings
from tests.pipeline.scenes import Pictures, busy, changed_model, counts, of_type, own_workers, scene, search

PICTURES = [busy(number) for number in range(120)]


def ready_pool(settings):
    pool = Pool(settings)
    pool.widen(following=not settings.full_scan, most=9)
    for worker in pool._workers:
        worker.ready.result()
    return pool


@pytest.mark.parametrize(("workers", "full_scan"), [(1, False), (3, False), (2, True)])
def test_events_are_the_same_for_any_number_of_workers(workers, full_scan):
    settings = load_settings(workers=workers, full_scan=full_scan)
    with ready_pool(settings) as pool:
        assert len(own_workers()) == workers
        events = [event for event, _ in run(Pictures(PICTURES), settings, pool=pool)]
    assert events == search(PICTURES, full_scan=full_scan)
    assert [event["frame"] for event in of_type(events, "frame")] == list(range(120))
    assert not own_workers()


def test_dead_workers_are_replaced_and_nothing_is_lost(caplog):
    settings, events = load_settings(workers=2), []
    with ready_pool(settings) as pool:
        for event, _ in run(Pictures(PICTURES), settings, pool=pool):
            events.append(event)
            if event["type"] == "frame" and event["frame"] == 22:
                for worker in own_workers():
                    worker.kill()
    assert events == search(PICTURES)
    assert "worker process died" in caplog.text


def test_each_frame_event_comes_with_its_frame():
    pairs = list(run(Pictures(PICTURES), load_settings(workers=0), keep_frames=True))
    assert [frame and frame.index for _, frame in pairs] == [
        event["frame"] if event["type"] == "frame" else None for event, _ in pairs
    ]


def test_a_slow_reader_holds_the_source_back():
    source = Pictures(itertools.repeat(scene((40, 40))))
    pairs = run(source, load_settings(workers=0))
    list(itertools.islice(pairs, 10))
    time.sleep(0.5)
    assert source.given < 40
    pairs.close()
    assert "streamdet feeder" not in [thread.name for thread in threading.enumerate()]


def test_a_resize_event_comes_before_frames_of_a_new_size():
    events = search([scene((40, 40))] * 8 + [scene((300, 200), size=(401, 333))] * 8)
    (resize,) = of_type(events, "resize")
    assert (resize["frame"], resize["width"], resize["height"]) == (8, 401, 333)
    assert [event["frame"] for event in of_type(events[events.index(resize) :], "frame")] == list(range(8, 16))
    assert of_type(events, "frame")[-1]["detections"][0]["box"][0] == pytest.approx(315, abs=10)


def test_stopping_ends_the_tracks_and_the_run():
    stop, events = threading.Event(), []
    for event, _ in run(Pictures(itertools.repeat(scene((40, 40)))), load_settings(workers=0), stop=stop):
        events.append(event)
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
        for event, _ in run(Pictures(pictures()), load_settings(workers=0)):
            events.append(event)
    assert (events[-1]["type"], events[-1]["frames"], events[-1]["complete"]) == ("end", 9, False)


def test_several_models_share_one_pyramid_and_each_has_its_settings(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(searcher, "Pyramid", lambda luma: made.append(1) or Pyramid(luma))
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
    assert boxes([bare, "face"], "face") == boxes("face", "face")


def test_settings_that_fit_no_model_are_refused(tmp_path):
    with pytest.raises(StreamdetError, match="given for `fcae`"):
        search([], min_size={"fcae": 20})
    with pytest.raises(StreamdetError, match="both find `face`"):
        search([], model=["face", changed_model(tmp_path / "twin.npz")])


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


def test_the_default_number_of_workers_leaves_cores_for_decoding():
    assert [default_workers(cores, following=True) for cores in (1, 2, 4, 64)] == [1, 1, 2, 4]
    assert [default_workers(cores, following=False) for cores in (1, 2, 4, 64)] == [1, 2, 4, 8]
