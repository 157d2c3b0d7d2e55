"""The programs that a whole run of `streamdet detect` is measured against. Each is a process, as that is.

    python peer_loop.py VIDEO            decode alone, with threads
    python peer_loop.py VIDEO YUNET      also search each frame with YuNet, one thread for each core

Each prints its number of frames.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import av


def frames_of(path: str) -> Iterator[av.VideoFrame]:
    """With threaded decoding."""
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        yield from container.decode(video=0)


def search(path: str, weights: str, threads: int) -> Iterator[int]:
    """Each frame's number of faces, in order. Frames are halved in the colour conversion, in the detector's thread."""
    from av.video.reformatter import VideoReformatter

    from streamdet_train.bench.yunet import YuNet

    own = threading.local()

    def start() -> None:
        own.yunet, own.reformatter = YuNet(weights), VideoReformatter()

    def faces(frame: av.VideoFrame) -> int:
        size = frame.width // 2, frame.height // 2
        halved = own.reformatter.reformat(frame, *size, "rgb24", interpolation="FAST_BILINEAR", threads=1)
        return len(own.yunet.detect(halved.to_ndarray()))

    pending: deque[Future[int]] = deque()
    with ThreadPoolExecutor(threads, initializer=start) as pool:
        for frame in frames_of(path):
            pending.append(pool.submit(faces, frame))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        print(sum(1 for _ in frames_of(sys.argv[1])))
    else:
        from streamdet.runtime.cores import usable_cores

        os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
        print(sum(1 for _ in search(sys.argv[1], sys.argv[2], usable_cores())))
