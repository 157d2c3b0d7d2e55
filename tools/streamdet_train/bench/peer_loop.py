"""The programs that a whole run of `streamdet detect` is measured against. Each is a process, as that is.

    python peer_loop.py VIDEO            decode alone, with threads
    python peer_loop.py VIDEO YUNET      also search each frame with YuNet, one thread for each core
    python peer_loop.py VIDEO YUNET 5    search five frames a second, and have a tracker fill in the others

Each prints its number of frames.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import av


def frames_of(path: str) -> Iterator[av.VideoFrame]:
    """With threaded decoding."""
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        yield from container.decode(video=0)


def search(path: str, weights: str, rate: float) -> Iterator[object]:
    """Something for each frame, in order. Frames are halved in the colour conversion, in the detector's thread."""
    from av.video.reformatter import VideoReformatter

    from streamdet.runtime.cores import usable_cores
    from streamdet.tracks import Tracker, TrackSettings, observe
    from streamdet_train.bench.yunet import YuNet

    own, threads = threading.local(), usable_cores()

    def start() -> None:
        own.yunet, own.reformatter = YuNet(weights), VideoReformatter()

    def faces(frame: av.VideoFrame) -> Any:
        size = frame.width // 2, frame.height // 2
        rgb = own.reformatter.reformat(frame, *size, "rgb24", interpolation="FAST_BILINEAR", threads=1).to_ndarray()
        rows = own.yunet.detect(rgb)
        return observe(rgb[..., 1].copy(), {"face": rows}) if rate else rows

    def results() -> Iterator[tuple[float, Any]]:
        pending: deque[tuple[float, Future[Any] | None]] = deque()
        last = None
        with ThreadPoolExecutor(threads, initializer=start) as pool:
            for frame in frames_of(path):
                assert frame.time is not None
                turn = int(frame.time * rate + 1e-6) if rate else frame.pts
                pending.append((frame.time, pool.submit(faces, frame) if turn != last else None))
                last = turn
                if len(pending) > 4 * threads * (6 if rate else 1):
                    time, future = pending.popleft()
                    yield time, future and future.result()
            yield from ((time, future and future.result()) for time, future in pending)

    tracker = Tracker(TrackSettings(), {"face": 0.5})
    for number, (time, found) in enumerate(results()):
        yield tracker.step(number, time, found) if rate else found


if __name__ == "__main__":
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    video, weights, rate = (*sys.argv[1:], "", "")[:3]
    print(sum(1 for _ in (search(video, weights, float(rate or 0)) if weights else frames_of(video))))
