import re
from pathlib import Path

import numpy as np
import pytest

from streamdet import StreamdetError
from streamdet.settings import Settings, load_settings
from streamdet.tracks import TrackSettings
from tests.conftest import ROOT


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **given):
        (tmp_path / "run.yaml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "run.yaml", **given)

    return load


def test_flags_win_over_the_file_and_the_file_over_defaults(load):
    defaults = {"min_size": 1, "threshold": 0.1, "workers": 1}
    settings = load(
        "min_size: 20\nthreshold: 0.3\nmute: true", defaults=defaults, threshold=0, mute=False, workers=None
    )
    assert (settings.min_size, settings.threshold, settings.workers, settings.mute) == (20, 0, 1, False)


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("start: 1:30", "start", 90),
        ("start: 00:01:30.5", "start", 90.5),
        ("start: 010", "start", 10),
        ("threshold: 1e-2", "threshold", 0.01),
        ("threshold: .5", "threshold", 0.5),
        ("min_size: 024", "min_size", 24),
        ("min-size: {face: 20}", "min_size", {"face": 20}),
        ("model: face-svm", "model", ("face-svm",)),
        ("model: [face, person]", "model", ("face", "person")),
        ("source: 0", "source", "0"),
        ("source: 007", "source", "007"),
        ("full_scan: yes", "full_scan", True),
        ("reconnect: .inf", "reconnect", float("inf")),
        ("output:", "output", None),
        ("output: ~/a.mp4", "output", str(Path.home() / "a.mp4")),
        ("tracks: {lost: 4.}", "tracks", TrackSettings(lost=4)),
        ("tracks:\n\xa0\xa0lost:\xa04", "tracks", TrackSettings(lost=4)),
        ("source: a\xa0b.mp4", "source", "a\xa0b.mp4"),
        ("# nothing", "workers", None),
    ],
)
def test_values_are_read_as_people_mean_them(load, text, name, value):
    assert getattr(load(text), name) == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows_editors_load(load, encoding):
    assert load("source: café.mp4\r\nworkers: 2\r\n", encoding) == Settings(source="café.mp4", workers=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold: 0.5", "unknown setting `treshold`; did you mean `threshold`"),
        ("treshold:", "unknown setting `treshold`"),
        ("tracks: {lsot: 1}", "tracks: .*`lsot`"),
        ("threshold: 50", "threshold: .*<= 1"),
        ("threshold: 0,5", "threshold: "),
        ("threshold: nan", "threshold: "),
        ("workers: 1\nworkers: 2", "line 2: `workers` is given twice"),
        ("start: 5\nend: 2", "must come after"),
        ("every: 0", "every must be more than 0"),
        ("every: soon", "every: 'soon' is not a time"),
        ("zones: [{name: a}]", r"zones\[0\]: a zone needs"),
        ("workers:2", "space after the colon"),
        ("a: &a [1]\nb: *a", "line 2: aliases"),
        ("source: [rtsp://me:hunter2@camera/\nend: 3", "line "),
        ("source:rtsp://me:hunter2@camera/: 3", "unknown setting"),
        ("sources: {a: x}\nsource: y", "either `source` or `sources`"),
        ("sources: []", "from 1 to 256"),
        ("sources: {a: {source: x, zone: []}}", "a: unknown setting `zone`; did you mean `zones`"),
        ("sources: {a: {source: x, workers: 1}}", "a: `workers` is set for the whole run"),
        ("sources: {a: {source: x, rotate: 5}}", "a: rotate: "),
        ("sources:\n  a:\n  source: x", "a: it needs a `source`"),
        ("sources:\n  a: x\n  rotate: 90", "`rotate` is a setting"),
        ("sources:\n\ta: x", "line 2: indent with spaces"),
        ("sources: {no: x}", "source 1: .* in quotes"),
        ("sources: [{name: a, source: x}, {name: a, source: y}]", "two sources are named a"),
        ("sources:\n  - a: rtsp://me:hunter2@camera/", "source 1: unknown setting `a`"),
        ("sources: ['-', '-']", "standard input can be only one"),
        ("keep_days: 0", "keep_days: "),
        ("keep_gb: 20 GB", "keep_gb: Expected a plain number"),
        ("preview_key: 1234", "8 or more"),
        ("\0\1\2", "not YAML"),
        pytest.param("#" * 2**21, "larger than 1 MB", id="large"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(load, text, message):
    with pytest.raises(StreamdetError, match=f"^config .*run.yaml: .*{message}") as error:
        load(text)
    assert "\n" not in str(error.value) and "hunter2" not in str(error.value)


def test_each_source_has_its_own_settings_between_the_files_and_the_flags(load):
    text = "clips: a\nmute: true\nsources:\n  door: x.mp4\n  007: {source: 0, clips: null, min-size: 9, mute: no}"
    assert load(text, min_size=5).sources == {
        "door": Settings(source="x.mp4", clips="a", mute=True, min_size=5),
        "007": Settings(source="0", min_size=5),
    }
    assert load(text, source="007").sources == {"007": Settings(source="0", min_size=9)}
    assert list(load(text, source=("y.mp4", "door")).sources) == ["y.mp4", "door"]
    assert load(text, source="y.mp4") == Settings(source="y.mp4", clips="a", mute=True)


def test_a_source_with_no_name_goes_by_its_address(load):
    sources = load("sources: [{name: door, source: x}, 'rtsp://me:hunter2@camera/', 'rtsp://me:other@camera/']").sources
    assert list(sources) == ["door", "rtsp://me:***@camera/", "rtsp://me:***@camera/#3"]


def test_keywords_may_be_paths_and_numpy_numbers():
    settings = load_settings(source=Path("a.mp4"), model=Path("m.npz"), threshold=np.float32(0.5), start=np.int64(2))
    assert settings == Settings(source="a.mp4", model=("m.npz",), threshold=0.5, start=2)


def test_the_example_config_holds_the_defaults_and_its_comments_are_valid(load):
    assert load_settings(ROOT / "configs/run.yaml") == Settings()
    assert load(re.sub(r"(?m)^# (?=[a-z_]+:| )", "", (ROOT / "configs/run.yaml").read_text())).zones


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in page] == []
