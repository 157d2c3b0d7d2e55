"""A real Dask scheduler and two worker processes on 127.0.0.1."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import streamdet
from streamdet.batch import Batch
from streamdet.settings import load_settings
from tests.conftest import ROOT, need_module
from tests.pipeline.scenes import film, running, until
from tests.source.servers import free_port


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    distributed, port = need_module("distributed"), free_port()
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", *local]
    options = {"cwd": tmp_path_factory.mktemp("dask"), "stderr": subprocess.DEVNULL}
    options["env"] = os.environ | {"PYTHONPATH": str(ROOT)}
    commands = (["scheduler", "--port", str(port), *local], worker, worker)
    processes = [subprocess.Popen([sys.executable, "-m", "dask", *command], **options) for command in commands]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_every_result_is_there_once_and_as_the_local_one_though_a_worker_is_killed(cluster, tmp_path):
    address, client, workers = cluster
    (videos := tmp_path / "in").mkdir()
    content = film(tmp_path / "long.mp4", 200).read_bytes()
    for number in range(6):
        (videos / f"{number}.mp4").write_bytes(content)
    with running("batch", videos, "--out", tmp_path / "dask", "--cluster", address) as process:
        until(lambda: list(tmp_path.glob("dask/[!.]*.jsonl")))
        busy = until(lambda: [worker for worker, tasks in client.processing().items() if tasks])[0]
        pid = client.run(os.getpid, workers=[busy])[busy]
        next(worker for worker in workers if worker.pid == pid).kill()
        assert process.wait(200) == 0, process.stderr.read()
    assert {outcome.status for outcome in Batch([videos], tmp_path / "local").run()} == {"done"}
    here, there = (
        {path.name: path.read_bytes() for path in tmp_path.glob(f"{name}/[!.]*")} for name in ("local", "dask")
    )
    assert len(there) == 7 and here == there


def test_a_video_that_crashes_its_search_fails_alone(cluster, tmp_path):
    address, client, _ = cluster
    videos = [film(tmp_path / f"{name}.mp4", 20) for name in ("a", "fatal", "b", "c")]
    workers = client.run(os.getpid)
    client.run(exec, "import streamdet.batch.runners as r; r._SEARCHER = 'tests.pipeline.served:fragile'")
    batch = Batch(videos, tmp_path / "out", load_settings(threshold=0.5))  # so that no earlier searcher is used again
    outcomes = {Path(each.source).stem: each for each in batch.run(cluster=address)}
    assert {name for name, each in outcomes.items() if each.status != "done"} == {"fatal"}
    assert "died 3 times" in outcomes["fatal"].problem and client.run(os.getpid) == workers


def test_detect_starts_its_own_workers_inside_a_dask_worker(cluster, tmp_path):
    video = film(tmp_path / "in.mp4", 20)
    events = cluster[1].submit(lambda: list(__import__("streamdet").detect(video, workers=1))).result(200)
    assert events == list(streamdet.detect(video))


def test_an_absent_scheduler_is_one_line(tmp_path, monkeypatch):
    need_module("distributed")
    monkeypatch.setattr("streamdet.batch.runners._CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard, pytest.raises(streamdet.StreamdetError, match="cannot reach a Dask scheduler"):
        unheard.bind(("127.0.0.1", 0))
        batch = Batch([film(tmp_path / "in.mp4", 2)], tmp_path / "out")
        list(batch.run(cluster=f"tcp://127.0.0.1:{unheard.getsockname()[1]}"))
