"""Made-up scenes with a public-domain face, and ways to search them."""

import dataclasses
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import cv2
import msgspec
import numpy as np
import psutil
from skimage import data

from streamdet.pipeline import run
from streamdet.settings import load_settings
from streamdet.source import open_source
from tests.source.media import make_video

WIDTH, HEIGHT = 320, 192
FACE = cv2.resize(cv2.cvtColor(data.astronaut()[30:220, 140:310], cv2.COLOR_RGB2GRAY), (68, 76), interpolation=3)
STREAMDET = [sys.executable, "-m", "streamdet"]


def ground(seed=0, size=(WIDTH, HEIGHT)):
    return cv2.resize(np.random.default_rng(seed).integers(60, 190, (3, 4), np.uint8), size)


def scene(*places, seed=0, size=(WIDTH, HEIGHT)):
    """A face at each (left, top) or (left, top, opacity)."""
    picture = ground(seed, size)
    for left, top, opacity in ((*place, 1.0)[:3] for place in places):
        part = picture[top : top + FACE.shape[0], left : left + FACE.shape[1]]
        part[:] = np.rint(opacity * FACE + (1 - opacity) * part)
    return picture


def busy(number, *_):
    """Two faces that move, one of which comes and goes, and a cut every two seconds."""
    places = [(20 + round(18 * np.sin(number / 5)), 30), (150 + 2 * (number % 50), 90)]
    return scene(*places[: 1 + (number % 50 > 12)], seed=number // 50)


def film(path, frames=50, draw=busy, **options):
    options.setdefault("size", (WIDTH, HEIGHT))
    return make_video(path, frames, draw=lambda number, *_: cv2.cvtColor(draw(number), cv2.COLOR_GRAY2RGB), **options)


def source_of(pictures, fps=25, live=False):
    source = open_source(pictures, fps=fps)
    source.info = dataclasses.replace(source.info, live=live)
    return source


def search(pictures, *, fps=25, live=False, **settings):
    settings = load_settings(**{"workers": 0} | settings)
    return [event for event, _ in run(source_of(pictures, fps, live), settings)]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def counts(events):
    return [len(event["detections"]) for event in of_type(events, "frame")]


def changed_model(path, **header):
    """The face model with another header; with no stages, it cannot follow."""
    from streamdet.engine.model import load_model

    model = load_model("face")
    header = msgspec.structs.replace(model.header, **header)
    dataclasses.replace(model, header=header, verifiers=model.verifiers[: len(header.stages)]).save(path)
    return str(path)


def streamdet(*arguments, **options):
    return subprocess.run([*STREAMDET, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


@contextmanager
def running(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen([*STREAMDET, *map(str, arguments)], start_new_session=True, **pipes | options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def until(condition, seconds=60):
    due = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < due, "it never happened"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def own_workers():
    children = [child for child in psutil.Process().children() if not is_gone(child)]
    return [child for child in children if "streamdet.runtime.serve" in child.cmdline()]
