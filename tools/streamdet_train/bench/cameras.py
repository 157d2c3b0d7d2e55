"""`streamdet-train bench cameras`: many RTSP cameras in one run."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from bisect import bisect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, cycle, islice
from pathlib import Path

import av
import click
import numpy as np
import psutil

from streamdet_train.bench.timed import STREAMDET, ffmpeg, timed
from streamdet_train.bench.timing import table

_RATE, _GOP, _LOOP = 15, 30, 10
_SETTLE = 3.0  # seconds from the last camera's first event to the beginning of the measurement


@click.command("cameras")
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--streams", type=click.IntRange(2), default=8, show_default=True)
@click.option("--seconds", type=click.FloatRange(2), default=60, show_default=True)
@click.option("--cores", type=click.IntRange(1), default=2, show_default=True, help="To which `detect` is held.")
@click.option("--model", "models", multiple=True, default=["face"], show_default=True, help="May be repeated.")
@click.option("--save", is_flag=True, help="Write snapshots and clips too.")
def command(clips: list[Path], streams: int, seconds: float, cores: int, models: list[str], save: bool) -> None:
    """Publish CLIPS in turn as 720p cameras, at 15 frames a second and 2 Mbit/s, and run one `detect` on them all.

    The delay runs from sending a frame to the server until its event is read from the pipe. It includes one frame's
    time, for which FFmpeg holds a frame of RTSP until the next begins; the delay from arrival does not. Memory is the
    peak resident size, start-up included. It needs Linux, ffmpeg and mediamtx.
    """
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        recordings = [_encoded(clip, Path(folder, f"{number}.mp4")) for number, clip in enumerate(clips[:streams])]
        rtmp, rtsp = stack.enter_context(_media_server(Path(folder)))
        stagger = _GOP / _RATE / streams
        cameras = [
            stack.enter_context(_Camera(f"{rtmp}/cam/{number}", f"{rtsp}/cam/{number}", recording, number * stagger))
            for number, recording in enumerate(islice(cycle(recordings), streams))
        ]
        options = [word for model in models for word in ("--model", model)]
        options += ["--snapshots", folder, "--clips", folder] * save
        began, ended, load, megabytes = _watch({camera.url: camera for camera in cameras}, options, seconds, cores)
    sent = sum(bisect(camera.sent, ended) - bisect(camera.sent, began) for camera in cameras)
    delays = [1000 * delay for camera in cameras for delay in camera.delays(began, ended)]
    own_delays = [1000 * delay for camera in cameras for when, delay in camera.since_arrival if began < when <= ended]
    figures = {
        "Streams": streams,
        "Models": " and ".join(models) + ", with snapshots and clips" * save,
        "Frames": sent,
        "Dropped": f"{1 - len(delays) / sent:.2%}",
        "Median delay, ms": f"{np.median(delays):.0f}",
        "95th percentile, ms": f"{np.percentile(delays, 95):.0f}",
        "95th percentile from arrival, ms": f"{np.percentile(own_delays, 95):.0f}",
        "Cores used": f"{load:.2f}",
        "Processor time a frame, ms": f"{1000 * load * (ended - began) / sent:.1f}",
        "Memory, MB": f"{megabytes:.0f}",
    }
    click.echo(table(tuple(figures), [tuple(figures.values())]))


class _Camera(threading.Thread):
    """Sends a recording's packets over and over, in real time, to `target`, to be read at `url`. A context manager."""

    def __init__(self, target: str, url: str, recording: Path, delay: float) -> None:
        super().__init__(daemon=True)
        self.url, self._recording, self._delay, self._done = url, recording, delay, threading.Event()
        self._target = target
        self.sent: list[float] = []
        """When each frame went."""
        self.read: list[tuple[int, float]] = []
        """Each frame event's number, and when it came."""
        self.since_arrival: list[tuple[float, float]] = []
        """When each came, and how long after its `wall_time`."""

    def run(self) -> None:
        options = {"tcp_nodelay": "1", "flush_packets": "1"}  # FFmpeg's RTSP sender lacks the first, and lags by 40 ms
        with av.open(self._recording) as file, av.open(self._target, "w", "flv", container_options=options) as out:
            stream, began = out.add_stream_from_template(file.streams.video[0]), time.monotonic() + self._delay
            packets = [packet for packet in file.demux(video=0) if packet.size]
            for number, kept in zip(count(), cycle(packets)):
                if self._done.wait(began + number / _RATE - time.monotonic()):
                    return
                packet = av.Packet(bytes(kept))
                packet.stream, packet.time_base, packet.is_keyframe = stream, kept.time_base, kept.is_keyframe
                packet.pts = packet.dts = round(number / _RATE / float(kept.time_base))
                self.sent.append(time.monotonic())
                out.mux(packet)

    def delays(self, began: float, ended: float) -> list[float]:
        """Of the frames sent between these times. The reader's frame 0 is the latest keyframe that it can be."""
        first = min(bisect(self.sent, when) - 1 - number for number, when in self.read) // _GOP * _GOP
        pairs = ((self.sent[first + number], when) for number, when in self.read)
        return [when - sent for sent, when in pairs if began < sent <= ended]

    def __enter__(self) -> "_Camera":
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self.join()


def _watch(cameras: dict[str, _Camera], options: list[str], seconds: float, cores: int) -> tuple[float, ...]:
    """Run `detect`. Returns when the measurement began and ended, the cores used meanwhile, and the peak megabytes."""
    time.sleep(3 * _GOP / _RATE)  # until the server has made out every stream
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    detect = ["taskset", "-c", allowed, *STREAMDET, "detect", *cameras, "--quiet", *options]
    marks: list[tuple[float, float]] = []  # the time, and the processor's, at the beginning and at the end
    due, status = None, ""
    with psutil.Popen(detect, stdout=subprocess.PIPE) as process:
        for line in process.stdout:
            now, event = time.monotonic(), json.loads(line)
            if event["type"] == "frame":
                cameras[event["source"]].read.append((event["frame"], now))
                cameras[event["source"]].since_arrival.append((now, time.time() - event["wall_time"]))
            elif event["type"] in ("lost", "end") and not status and cameras[event["source"]].read:
                process.terminate()
                raise click.ClickException(f"a stream broke off: {event}")
            if due is None and all(camera.read for camera in cameras.values()):
                due = now + _SETTLE
            if due and now >= due and len(marks) < 2:
                marks.append((now, sum(process.cpu_times()[:2])))
                due = now + (seconds if len(marks) == 1 else _SETTLE)
            elif due and now >= due and not status:
                status = Path(f"/proc/{process.pid}/status").read_text()
                process.send_signal(signal.SIGINT)
    if not status:
        raise click.ClickException(f"detect ended with status {process.returncode}")
    (began, before), (ended, after) = marks
    return began, ended, (after - before) / (ended - began), int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _encoded(clip: Path, path: Path) -> Path:
    """As a camera would send it: no B-frames, and a keyframe every two seconds."""
    x264 = ("-c:v", "libx264", "-preset", "veryfast", "-bf", 0, "-g", _GOP, "-sc_threshold", 0, "-b:v", "2M")
    picture = ("-vf", f"fps={_RATE},scale=1280:720,setsar=1", "-pix_fmt", "yuv420p", "-frames:v", _LOOP * _RATE)
    timed(*ffmpeg(), "-stream_loop", -1, "-i", clip, "-an", *picture, *x264, path)
    return path


@contextmanager
def _media_server(folder: Path) -> Iterator[tuple[str, str]]:
    """mediamtx on free ports of this machine. Gives its RTMP and its RTSP address."""
    if not shutil.which("mediamtx"):
        raise click.ClickException("this benchmark needs the program mediamtx")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        rtmp, rtsp = one.getsockname(), other.getsockname()
    lines = ["logLevel: error", "rtspTransports: [tcp]", "paths: {all_others: }", "hls: no", "webrtc: no", "srt: no"]
    lines += [f"rtmpAddress: 127.0.0.1:{rtmp[1]}", f"rtspAddress: 127.0.0.1:{rtsp[1]}"]
    (folder / "mediamtx.yml").write_text("\n".join(lines))
    with subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(rtmp):
                    break
                time.sleep(0.05)
            yield f"rtmp://127.0.0.1:{rtmp[1]}", f"rtsp://127.0.0.1:{rtsp[1]}"
        finally:
            process.terminate()
