"""The tutorial, as it is written, and what `fit` promises around it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scripts.make_signs import make_signs
from streamdet import StreamdetError
from streamdet_train.run import evaluate_sets, fit_to_file
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    (folder / "scripts").symlink_to(ROOT / "scripts")
    (folder / "torch.py").write_text("raise ImportError('the tutorial must not need torch')")
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "own-detector.md").read_text(), re.S)[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(folder)}
    scores = subprocess.check_output(["sh", "-ec", script], cwd=folder, env=environment)
    return folder, json.loads(scores)


def test_the_tutorial_ends_with_scores_and_pictures(tutorial):
    folder, scores = tutorial
    assert scores["label"] == "sign"
    assert scores["average_precision"] > 0.85
    assert all((folder / name).stat().st_size for name in ("sign-curves.png", "sign-mistakes.png", "found.mp4"))


def test_the_model_follows_the_sign_through_the_video(tutorial):
    events = [json.loads(line) for line in (tutorial[0] / "events.jsonl").read_text().splitlines()]
    seen = [(event["frame"], found) for event in events for found in event.get("detections", [])]
    on_sign = [found for frame, found in seen if abs(found["box"][0] + found["box"][2] / 2 - 60 - 4 * frame) < 10]
    assert len(on_sign) >= 45
    assert len(seen) - len(on_sign) <= 5
    assert {(found["label"], found["track"]) for found in on_sign} == {("sign", on_sign[0]["track"])}


def test_a_stopped_run_resumes_to_the_same_model(tutorial):
    folder, _ = tutorial
    first = next((folder / "sign.work").glob("level1-*"))
    written = first.stat().st_mtime_ns
    for late in [*(folder / "sign.work").glob("level5-*"), *(folder / "sign.work").glob("placing-*")]:
        late.unlink()
    fit_to_file(folder / "signs", folder / "again.npz", folder / "sign.work")
    before, after = np.load(folder / "sign.npz"), np.load(folder / "again.npz")
    assert first.stat().st_mtime_ns == written
    assert all(np.allclose(before[name], after[name], atol=1e-3) for name in before if name.startswith("classifiers"))


def test_evaluate_scores_a_labelled_folder_and_plots_it(tutorial):
    folder, _ = tutorial
    (line,) = evaluate_sets(str(folder / "sign.npz"), [folder / "signs"], plot=folder / "all.png")
    assert (line["objects"], line["AP"] > 90) == (40, True)
    assert (folder / "all.png").is_file()


def test_an_existing_model_is_kept(tutorial):
    with pytest.raises(StreamdetError, match="--overwrite"):
        fit_to_file(tutorial[0] / "signs", tutorial[0] / "sign.npz", tutorial[0] / "sign.work")


def test_too_few_examples_are_refused_in_one_line(tmp_path):
    make_signs(tmp_path / "few", 4)
    program = Path(sys.executable).with_name("streamdet-train")
    result = subprocess.run([program, "fit", "few"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert re.fullmatch(r"streamdet-train: few: too few examples: 4 pictures .*\n", result.stderr)
