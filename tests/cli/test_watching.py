"""docs/cameras.md, run as it stands against mediamtx, mosquitto and a webhook, all on 127.0.0.1."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import yaml

from streamdet.settings import load_settings
from tests.conftest import ROOT, need_program
from tests.pipeline.scenes import HEIGHT, WIDTH, film, of_type, running, scene, until
from tests.source.media import frame_times
from tests.source.servers import PASSWORD, MediaServer, free_port

PAGE = (ROOT / "docs/cameras.md").read_text(encoding="utf-8")
CONFIG, _, PREVIEW, MQTT, WEBHOOK, UNIT = re.findall(r"(?s)```\w+\n(.*?)```", PAGE)


def visitor(number, *_):
    """Walks from left to right and back."""
    return cv2.cvtColor(scene((40 + 3 * (55 - abs(number % 110 - 55)), 60)), cv2.COLOR_GRAY2RGB)


def test_two_cameras_and_a_wrong_password(tmp_path):
    server, port = MediaServer(tmp_path), free_port()
    settings = yaml.safe_load(CONFIG + PREVIEW) | {"model": "face", "preview_host": "127.0.0.1", "preview_port": port}
    for name, own in settings["sources"].items():
        own["source"] = server.url("rtsp", name)
    settings["sources"]["gate"]["lines"][0]["points"] = [[WIDTH / 2, HEIGHT], [WIDTH / 2, 0]]
    settings["sources"]["shed"] = server.url("rtsp", "door", password="wrong-one")
    settings |= {"snapshots": str(tmp_path / "seen"), "clips": str(tmp_path / "seen")}
    (tmp_path / "cameras.yaml").write_text(yaml.dump(settings, sort_keys=False))
    events, picture = [], {"draw": visitor, "size": (WIDTH, HEIGHT), "sound": "pcm_alaw"}

    def wait(*wanted):
        while not set(wanted) <= {(event["source"], event["type"]) for event in events}:
            events.append(json.loads(process.stdout.readline()))

    try:
        with server.publishing("door", **picture), running("detect", "--config", tmp_path / "cameras.yaml") as process:
            wait(("door", "zone_enter"), ("gate", "lost"), ("shed", "end"))
            with server.publishing("gate", **picture):
                wait(("gate", "reconnected"), ("gate", "cross"))
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with opener.open(f"http://127.0.0.1:{port}/{settings['preview_key']}/state") as response:
                    door, gate, shed = json.load(response)
                process.send_signal(signal.SIGTERM)
                wait(("door", "end"), ("gate", "end"))
            messages = process.communicate()[1].decode()
    finally:
        server.close()
    assert door["counts"][0].startswith("step: ") and gate["counts"][0].startswith("path: in ")
    assert "401" in shed["trouble"] and "401" in of_type(events, "end")[0]["problem"] and process.returncode == 1
    assert "gate: The source is down" in messages and re.search("Error: shed: .*401", messages)
    assert not any(secret in messages + str(events) for secret in (PASSWORD, "wrong-one", settings["preview_key"]))
    for event in of_type(events, "exit"):
        assert event["source"] in Path(event["clip"]).name and frame_times(event["clip"])
        assert cv2.imread(event["snapshot_frame"]).shape == (HEIGHT, WIDTH, 3)


def run(folder, recipe, port, own_port):
    """As the unit does, with a short file for each camera."""
    video = film(folder / "in.mp4", 10)
    (folder / "cameras.yaml").write_text(re.sub(r"rtsp://\S+", str(video), CONFIG).replace("[face, person]", "face"))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    assert recipe.count(port) == 1 and need_program("jq")
    (folder / "watch.sh").write_text(recipe.replace(port, str(own_port)))
    subprocess.run(re.search("ExecStart=(.*)", UNIT)[1].split(), cwd=folder, env=env, check=True, timeout=300)


def test_mqtt(tmp_path):
    port = free_port()
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    subscribe = [need_program("mosquitto_sub"), *f"-h 127.0.0.1 -p {port} -t streamdet/+/enter -q 1 -c -i me".split()]
    with subprocess.Popen([need_program("mosquitto"), "-c", tmp_path / "broker.conf"]) as broker:
        try:
            until(lambda: subprocess.run([*subscribe, "-E"]).returncode == 0)  # from then on it keeps the messages
            run(tmp_path, MQTT, "1883", port)
            lines = subprocess.check_output([*subscribe, "-v", "-C", "2", "-W", "20"], text=True).splitlines()
        finally:
            broker.terminate()
    received = sorted((topic, json.loads(text)["source"]) for topic, text in (line.split(" ", 1) for line in lines))
    assert received == [("streamdet/door/enter", "door"), ("streamdet/gate/enter", "gate")]


def test_webhook(tmp_path):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(received) == 1 else 204)  # a failure must not end the run
            self.end_headers()

    need_program("curl")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        run(tmp_path, WEBHOOK, "8123", server.server_port)
        server.shutdown()
    assert sorted((event["source"], event["type"]) for event in received) == [("door", "enter"), ("gate", "enter")]
    assert all((tmp_path / event["snapshot"]).exists() for event in received)


def test_the_config_is_valid_as_it_stands(tmp_path):
    (tmp_path / "cameras.yaml").write_text(CONFIG + PREVIEW)
    door, gate = load_settings(tmp_path / "cameras.yaml").sources.values()
    assert (len(door.zones), len(door.lines), len(gate.zones), len(gate.lines)) == (1, 0, 0, 1)
