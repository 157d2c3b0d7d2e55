"""How long after a live frame its event comes."""

import json
import socket
import subprocess
import threading
import time
from bisect import bisect
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from streamdet_train.bench.timed import STREAMDET, Bench, Table, ffmpeg, timed

_RATE, _SETTLE = 30, 2.0


def live(bench: Bench) -> Table:
    """Milliseconds from sending a 1080p30 frame on 127.0.0.1 to reading its event, from two seconds after `start`."""
    clip, recording, seconds = bench.large[-1], bench.folder / "live.nut", 2 * _SETTLE + max(bench.seconds / 12, 2)
    camera = ("-s", "1920x1080", "-r", _RATE, "-c:v", "libx264", "-preset", "veryfast", "-tune", "zerolatency")
    timed(*ffmpeg(), "-stream_loop", -1, "-i", clip.path, "-t", seconds, "-an", *camera, "-b:v", "6M", recording)
    sent: list[float] = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=_serve, args=(server, recording, sent), daemon=True).start()
        command = [*STREAMDET, "detect", f"http://127.0.0.1:{server.getsockname()[1]}/", "--reconnect", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            read = [(time.monotonic(), json.loads(line)) for line in process.stdout or ()]
    first = bisect(sent, read[0][0] + _SETTLE)
    frames = [(when, event["frame"]) for when, event in read if event["type"] == "frame" and event["frame"] >= first]
    delays = [1000 * (when - sent[number]) for when, number in frames]
    figures = (f"{delay:.0f}" for delay in np.percentile(delays or [np.nan], (50, 95, 100)))
    header = ("Clip", "Frames", "Dropped", "Median", "95th percentile", "Most")
    return header, [(clip.path.stem, len(sent) - first, len(sent) - first - len(delays), *figures)]


def _serve(server: socket.socket, recording: Path, sent: list[float]) -> None:
    """Send the recording in real time to the first who asks, and note when each frame goes."""
    with server.accept()[0] as client, av.open(str(recording)) as source, suppress(OSError, av.FFmpegError):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.recv(1 << 16)
        client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        options = {"flush_packets": "1"}  # NUT states each frame's length, so a reader need not wait for the next
        with client.makefile("wb", 0) as file, av.open(file, "w", "nut", container_options=options) as out:
            stream, began = out.add_stream_from_template(source.streams.video[0]), time.monotonic()
            for packet in (packet for packet in source.demux(video=0) if packet.size):
                time.sleep(max(began + len(sent) / _RATE - time.monotonic(), 0))
                sent.append(time.monotonic())
                packet.stream = stream
                out.mux(packet)
