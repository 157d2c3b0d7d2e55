"""The code blocks of docs/recipes.md, run as they stand."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import streamdet
from tests.conftest import ROOT, need_module, need_program
from tests.tracks.scenes import heads_video, ids

PAGE = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
SPANS, MOST, WITHOUT, PANDAS = re.findall(r"(?s)```\w+\n(.*?)```", PAGE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    video = heads_video(folder / "news.mp4", lambda n: [(0, 20), (1, 250)][: 1 + (n >= 10)], 25)
    list(streamdet.detect(video, events=folder / "news.jsonl", full_scan=True))
    return folder


def shell(recipe, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [need_program("bash"), "-o", "pipefail", "-c", recipe]
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "text": True, "timeout": 120}
    return subprocess.check_output(command, **options).splitlines()


def test_jq(folder):
    need_program("jq")
    first, second = ([float(word) for word in line.split("\t")] for line in shell(SPANS, folder))
    assert (first, second) == ([1, 0, 0.96], [2, pytest.approx(0.5, abs=0.11), 0.96])
    assert shell(MOST, folder) == ["2"]
    assert ids([json.loads(line) for line in shell(WITHOUT, folder)]) == [[1]] * 25


def test_pandas(folder, monkeypatch):
    need_module("pandas")
    monkeypatch.chdir(folder)
    exec(PANDAS, names := {})
    assert len(names["detections"]) == 40
    assert names["tracks"][["first", "last"]].to_numpy().tolist() == [[0, 0.96], [0.4, 0.96]]
