import json
import re
from pathlib import Path

import pytest

import streamdet
from streamdet.errors import StreamdetError
from streamdet.events import SCHEMA_FILE, encode, read_events, read_run, sources_in, to_dict
from streamdet.events.schema import json_schema
from tests.conftest import ROOT, need_module
from tests.tracks.scenes import heads_video

TEXT = Path(__file__).with_name("schema-1.jsonl").read_text(encoding="utf-8")
EVENTS = [json.loads(line) for line in TEXT.splitlines()]
CURRENT = Path(__file__).with_name("schema-2.jsonl")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "events.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_events(path, **options))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n", " \n\n"])
def test_schema_1_loads_however_it_was_saved(read, encoding, ending):
    assert read(TEXT.replace("\n", ending).encode(encoding)) == EVENTS


def test_schema_2_opens_whole_as_dicts_and_typed():
    lines = [json.loads(line) for line in CURRENT.read_bytes().splitlines()]
    assert list(read_events(CURRENT, strict=True)) == lines
    start, events = read_run(CURRENT)
    assert [to_dict(event) for event in (start, *events)] == lines


def test_a_run_of_several_sources_is_read_whole_or_by_source(read, tmp_path):
    runs = {name: [json.loads(line) | {"source": name} for line in CURRENT.read_bytes().splitlines()] for name in "ab"}
    mixed = [event for pair in zip(*runs.values(), strict=True) for event in pair]
    assert read(b"".join(map(encode, mixed))) == mixed
    path = tmp_path / "events.jsonl"
    assert sources_in(path) == ["a", "b"]
    start, events = read_run(path, source="b")
    assert [to_dict(event) for event in (start, *events)] == runs["b"]
    with pytest.raises(StreamdetError, match="several sources"):
        list(read_run(path)[1])


def test_a_file_cut_anywhere_gives_its_whole_lines(read, caplog):
    content = TEXT.encode()
    for length in range(content.index(b"\n"), len(content), 3):
        assert read(content[:length]) == EVENTS[: content[: length + 1].count(b"\n")]
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"type":"frame","frame":1', "whole JSON object"),
        ("[1]", "whole JSON object"),
        ('{"frame":1}', 'no "type"'),
        ('{"type":"frame","frame":1,"time":0}', "detections"),
        ('{"type":"frame","frame":0,"time":0,"detections":[]}', "frame 0 comes after frame 0"),
        ('{"type":"frame","frame":1,"time":0,"detections":[{"box":[1,2,-3,4]}]}', r"box\[2\]"),
        ('{"type":"cover","box":[1,2,3,4],"start":1,"stop":2}', "stop"),
        ('{"type":"cover","box":[1,2,3,4],"start":2,"end":1}', "ends before"),
        ('{"type":"cover","box":[1,2,3,4],"start":"soon","end":1}', "not a time"),
        ('{"type":"covr","box":[1,2,3,4],"start":1,"end":2}', "nearest is 'cover'"),
        (TEXT.splitlines()[0], "second run"),
    ],
)
def test_a_bad_line_is_named_by_its_number(read, line, cause):
    lines = TEXT.splitlines()
    with pytest.raises(StreamdetError, match=f"line 3: .*{cause}"):
        read("\n".join([*lines[:2], line, *lines[2:]]))


def test_an_unfinished_line_typed_at_the_end_is_not_taken_for_a_cut(read):
    with pytest.raises(StreamdetError, match="line 15"):
        read(TEXT + '{"type":"cover","box":[1,2,3,4],"start":1,"end":2')


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no `start`"), (TEXT.partition("\n")[2], "must come first"), (TEXT.replace('ma":1', 'ma":3'), "upgrade")],
)
def test_what_is_not_a_run_of_this_schema_is_refused(read, content, cause):
    with pytest.raises(StreamdetError, match=cause):
        read(content)


def test_the_search_settings_are_checked_too(read):
    assert read(TEXT.replace('"fps"', '"every":"4","fps"'))[0]["every"] == 4
    with pytest.raises(StreamdetError, match=r"line 1: .*every"):
        read(TEXT.replace('"fps"', '"every":"often","fps"'))


def test_unknown_types_pass_unless_strict(read):
    assert read(TEXT + '{"type":"Covr"}')[-1] == {"type": "Covr"}
    with pytest.raises(StreamdetError, match="nearest is 'cover'"):
        read(TEXT + '{"type":"Covr"}', strict=True)


def test_hand_edits_are_tidied(read):
    edited = TEXT.replace(
        '"frame":0,"time":0.0,"detections":[]', '"frame":0.0,"time":0,"detections":[{"box":[1,2,"3",4]}]'
    )
    start, cover, frame, *_ = read('{"type":"cover","box":[1,2,3,4],"start":"1:00","end":61.5}\n' + edited)
    assert (start["type"], cover["start"], cover["end"], repr(frame["frame"])) == ("start", 60, 61.5, "0")
    assert frame["detections"] == [{"track": 0, "label": "object", "box": [1, 2, 3, 4], "score": 1}]


def test_a_name_that_is_not_text_can_be_written():
    assert json.loads(encode({"source": "caf\udce9.mp4"})) == {"source": "caf?.mp4"}


def test_the_published_schema_is_current_and_fits_real_output_and_the_docs(tmp_path):
    schema = json.loads(SCHEMA_FILE.read_bytes())
    assert schema == json_schema(), "run python -m streamdet.events.schema"
    validator = need_module("jsonschema").Draft202012Validator(schema)
    validator.check_schema(schema)
    video = heads_video(tmp_path / "in.mp4", lambda n: [(0, 20 + n)], 10)
    real = [json.loads(encode(event)) for event in streamdet.detect(video)]
    assert {event["type"] for event in real} == {"start", "enter", "frame", "exit", "end"}
    pages = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("events.md", "redaction.md"))
    for event in [*real, *EVENTS, *read_events(CURRENT), *map(json.loads, re.findall(r'(?m)^\{"type".*', pages))]:
        validator.validate(event)
    assert not validator.is_valid({"type": "frame", "frame": 0, "time": 0, "detections": [{"box": [1, 2, 3]}]})
