"""What is measured inside the process: accuracy, the serial share of a run, and a Stream beside a Detector."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

import streamdet
from streamdet.pipeline import searching
from streamdet.pipeline.session import session
from streamdet.settings import load_settings
from streamdet.source import open_source
from streamdet_train.bench.clips import tally, total
from streamdet_train.bench.redaction_scores import read_labels
from streamdet_train.bench.timed import Bench, Table


def accuracy(bench: Bench) -> Table:
    """The default search beside --full-scan, over all labelled clips, by the rules of `streamdet-train bench clips`."""
    paths = [clip.path for clip in bench.clips if (clip.path.parent / "labels" / f"{clip.path.stem}.jsonl.gz").exists()]
    cuts: dict[bool, set[tuple[Path, int]]] = {True: set(), False: set()}

    def row(name: str, full_scan: bool) -> tuple[object, ...]:
        tallies, found = [], cuts[full_scan]
        for path in paths:
            events = list(streamdet.detect(path, full_scan=full_scan, end=bench.seconds))
            boxes = [[one["box"] for one in event["detections"]] for event in events if event["type"] == "frame"]
            tallies.append(tally(read_labels(path)[: len(boxes)], boxes))
            found |= {(path, event["frame"]) for event in events if event["type"] == "cut"}
        both = total(tallies)
        return (
            name,
            f"{both.recall:.1f}%",
            both.false,
            f"{both.false_reports:.1f}%",
            len(found),
            len(found & cuts[True]),
        )

    header = ("Search", "Recall", "False boxes", "Of all reported", "Cuts", "On --full-scan's frames")
    return header, [row("--full-scan", True), row("default", False)]


def serial(bench: Bench) -> Table:
    """Processor ms a frame: all of a run, and what the main process keeps when workers are processes, which is reading
    packets, tracking and writing events. Their ratio is the most cores that one file can keep busy. It is measured on
    half the length."""

    def cost(path: Path, frames: int, workers: int) -> float:
        began = time.process_time()
        events = bench.folder / "serial.jsonl"
        for _ in session(load_settings(source=path, workers=workers, events=events, overwrite=True)):
            pass
        return 1000 * (time.process_time() - began) / frames

    def rows() -> Iterator[tuple[object, ...]]:
        streamdet.Detector()
        for clip in (bench.clips[0], *bench.large):
            video = clip.looped(bench.seconds / 2, bench.folder)
            whole = cost(video.path, video.frames, 0)
            with patch.multiple(searching, MAX_THREADS=0, PIXELS_A_START=0):
                main = cost(video.path, video.frames, 1)
            yield clip.path.stem, f"{whole:.2f}", f"{main:.3f}", f"{main / whole:.1%}", f"{whole / main:.0f}"

    return ("Clip", "All", "Main process", "Serial share", "Cores kept busy"), rows()


def stream(bench: Bench) -> Table:
    """Processor ms for an RGB frame, as the mean over up to five seconds, and the median of three passes."""

    def rows() -> Iterator[tuple[object, ...]]:
        detector = streamdet.Detector()
        for clip in bench.large:
            with open_source(clip.path, end=min(bench.seconds / 3, 5)) as source:
                frames, fps = [frame.rgb() for frame in source.frames()], source.info.fps
            passes = [(cost(detector.detect, frames), cost(streamdet.Stream(fps).update, frames)) for _ in range(3)]
            alone, followed = map(statistics.median, zip(*passes, strict=True))
            yield clip.path.stem, f"{alone:.2f}", f"{followed:.2f}", f"{followed / alone:.0%}"

    def cost(call: Callable[[np.ndarray], object], frames: list[np.ndarray]) -> float:
        began = time.process_time()
        for frame in frames:
            call(frame)
        return 1000 * (time.process_time() - began) / len(frames)

    return ("Clip", "Detector.detect", "Stream.update", "Share"), rows()
