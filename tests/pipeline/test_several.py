import shutil
import threading
from contextlib import closing

import pytest

import streamdet
from streamdet.events import read_run, sources_in
from streamdet.temporal.search import StreamSearch
from tests.pipeline.scenes import film, of_type, until
from tests.source.media import frame_times
from tests.source.servers import http_server, silence, stream


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("several") / "news.mp4", 30)


def of_source(events, name):
    return [{key: event[key] for key in event if key != "source"} for event in events if event["source"] == name]


def test_each_source_gives_what_it_would_alone(video, tmp_path):
    zones = [{"name": "door", "box": [140, 0, 180, 192]}]
    events = list(streamdet.detect({"all": video, "door": {"source": video, "zones": zones}}, events=tmp_path / "e"))
    for name, settings in (("all", {}), ("door", {"zones": zones})):
        alone = of_source([event | {"source": name} for event in streamdet.detect(video, **settings)], name)
        assert of_source(events, name) == [alone[0] | {"address": str(video)}, *alone[1:]]
        assert len(list(read_run(tmp_path / "e", source=name)[1])) == len(alone) - 1


def test_more_files_than_are_searched_at_once_each_get_their_own_outputs(video, tmp_path):
    (tmp_path / "other").mkdir()
    sources = [video] * 9 + [shutil.copy(video, tmp_path / "other/NEWS.mp4")]
    events = list(streamdet.detect(sources, end=0.2, output=tmp_path / "out.mp4", snapshots=tmp_path / "seen"))
    assert len({event["source"] for event in of_type(events, "end") if event["complete"]}) == 10
    assert [len(frame_times(path)) for path in tmp_path.glob("out-*.mp4")] == [5] * 10
    assert len({event["snapshot"].lower() for event in of_type(events, "enter")}) == 10


def test_a_source_that_fails_ends_only_itself(video, tmp_path, caplog):
    events = []
    with pytest.raises(streamdet.StreamdetError, match=r"^gone: cannot read .*no such file$"):
        events.extend(streamdet.detect({"gone": tmp_path / "gone.mp4", "here": video}, events=tmp_path / "e"))
    start, end = of_source(events, "gone")
    assert (start["width"], end["complete"]) == (0, False) and "no such file" in end["problem"]
    assert of_source(events, "here")[-1]["complete"] and sorted(sources_in(tmp_path / "e")) == ["gone", "here"]


def test_an_output_that_fails_ends_the_run(video, tmp_path):
    (tmp_path / "file").touch()
    with http_server(stream()) as url, pytest.raises(streamdet.StreamdetError, match="cannot write"):
        list(streamdet.detect({"endless": url, "news": {"source": video, "snapshots": tmp_path / "file"}}))


def test_no_source_is_written_over_by_the_output_of_another(video, tmp_path):
    other = shutil.copy(video, tmp_path / "other.mp4")
    with pytest.raises(streamdet.StreamdetError, match="also an input"):
        list(streamdet.detect({"a": {"source": video, "output": other}, "b": other}, overwrite=True))


def test_silent_and_stuck_sources_hold_up_no_other_and_leaving_cleans_up(monkeypatch):
    freed, stuck, live = threading.Event(), [], StreamSearch.live

    def stick(search, frame):
        if frame.width == 128:
            stuck.append(search)
            freed.wait()
        return live(search, frame)

    monkeypatch.setattr(StreamSearch, "live", stick)
    monkeypatch.setattr("streamdet.pipeline.several.usable_cores", lambda: 1)
    before = threading.active_count()
    with http_server(silence) as silent, http_server(stream(size=(128, 64))) as slow, http_server(stream()) as good:
        sources = {"silent": silent, "slow": slow, "good": good}
        with closing(streamdet.detect(sources, timeout=600)) as events:
            frames = (event["source"] for event in events if event["type"] == "frame" and stuck)
            seen = [next(frames) for _ in range(10)]
            freed.set()
    assert seen == ["good"] * 10
    until(lambda: threading.active_count() <= before)
