"""`streamdet-train bench video`: whole commands beside their peers, and what searching in time costs in recall."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np

import streamdet
from streamdet.source import open_source
from streamdet.video.formats import DEFAULT_QUALITY, FORMATS
from streamdet_train.bench import video_live, video_sizes
from streamdet_train.bench.timed import STREAMDET, Bench, Table, ffmpeg, timed
from streamdet_train.bench.timing import table
from streamdet_train.bench.yunet import YuNet
from streamdet_train.scoring import overlaps

_PEER = (sys.executable, "-P", Path(__file__).with_name("peer_loop.py"))
_SURE, _LEAST_SIZE = 0.8, 32


def speed(bench: Bench) -> Table:
    """Frames a second of the whole command, start-up included. The full scan runs on a third of the length."""

    def rows() -> Iterator[tuple[object, ...]]:
        for clip in bench.large:
            video, third = (clip.looped(bench.seconds / part, bench.folder) for part in (1, 3))
            decoding = video.frames / timed(*_PEER, video.path).wall
            ours = video.frames / timed(*STREAMDET, "detect", video.path).wall
            peer = video.frames / timed(*_PEER, video.path, bench.yunet).wall
            full = third.frames / timed(*STREAMDET, "detect", third.path, "--full-scan").wall
            rates = (f"{rate:.0f}" for rate in (decoding, peer, ours, full))
            yield clip.path.stem, *rates, f"{ours / peer:.2f}", f"{ours / decoding:.0%}"

    return ("Clip", "Decoding", "YuNet loop", "detect", "--full-scan", "× YuNet loop", "Of decoding"), rows()


def output(bench: Bench) -> Table:
    """Frames a second with -o, beside FFmpeg's plain transcode at the same settings, on a sixth of the length."""
    settings = [
        part for pair in FORMATS[".mp4"].video_options(DEFAULT_QUALITY).items() for part in (f"-{pair[0]}", pair[1])
    ]

    def rows() -> Iterator[tuple[object, ...]]:
        for clip in bench.large:
            video, out = clip.looped(bench.seconds / 6, bench.folder), bench.folder / "out.mp4"
            plain = timed(*ffmpeg(), "-i", video.path, "-c:v", "libx264", *settings, out).wall
            ours = timed(*STREAMDET, "detect", video.path, "-o", out, "--overwrite").wall
            yield clip.path.stem, f"{video.frames / plain:.0f}", f"{video.frames / ours:.0f}", f"{plain / ours:.0%}"

    return ("Clip", "FFmpeg", "detect -o", "Of FFmpeg"), rows()


def recall(bench: Bench) -> Table:
    """Per cent of YuNet's sure faces (score 0.8, 32 px and up) that are reported, matched at IoU 0.5.

    Then the per cent of the full scan's own detections, right or wrong, that the default reports too, and each one's
    detections where YuNet has nothing (score 0.3, IoU 0.3).
    """
    yunet = YuNet(bench.yunet)

    def boxes(path: Path, full_scan: bool) -> list[np.ndarray]:
        events = streamdet.detect(path, full_scan=full_scan, end=bench.seconds, workers=0)
        frames = (event["detections"] for event in events if event["type"] == "frame")
        return [np.reshape([one["box"] for one in detections], (-1, 4)) for detections in frames]

    def rows() -> Iterator[tuple[object, ...]]:
        for clip in bench.clips:
            with open_source(clip.path, end=bench.seconds) as source:
                scale = 0.5 if source.info.height > 480 else 1.0
                seen = [yunet.detect(each.rgb(), scale=scale, threshold=0.3) for each in source.frames()]
            sure = [rows[(rows[:, 4] >= _SURE) & (rows[:, 3] >= _LEAST_SIZE)] for rows in seen]
            full, light = boxes(clip.path, True), boxes(clip.path, False)
            hits = [matched(sure, full, 0.5), matched(sure, light, 0.5), matched(full, light, 0.5)]
            shares = (f"{100 * each.mean():.1f}" if len(each) else "" for each in hits)
            yield clip.path.stem, len(hits[0]), *shares, *((~matched(each, seen, 0.3)).sum() for each in (full, light))

    return ("Clip", "Faces", "--full-scan", "Default", "Of the full scan's", "Unmatched: full", "default"), rows()


def matched(wanted: list[np.ndarray], found: list[np.ndarray], least: float) -> np.ndarray:
    """For each wanted box, frame after frame, whether a box found in its frame overlaps it by `least`."""
    pairs = zip(wanted, found, strict=True)
    return np.concatenate([(overlaps(a[:, :4], b[:, :4]) >= least).any(1) for a, b in pairs])


PARTS: dict[str, Callable[[Bench], Table]] = {
    "speed": speed,
    "output": output,
    "recall": recall,
    "start": video_sizes.start,
    "live": video_live.live,
    "sizes": video_sizes.sizes,
    "batch": video_sizes.batch,
}


@click.command("video")
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yunet", required=True, type=click.Path(exists=True, dir_okay=False), help="YuNet's ONNX file.")
@click.option("--seconds", type=click.FloatRange(3), default=120, show_default=True, help="Loop each clip so long.")
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="Print only this table; may be repeated.")
def command(clips: tuple[Path, ...], yunet: str, seconds: float, only: tuple[str, ...]) -> None:
    """Time whole commands on CLIPS, which are MP4 files, beside decoding alone, a YuNet loop and FFmpeg.

    Speed is measured on those of 720p and up. Every input's length scales with --seconds. It needs Linux and ffmpeg.
    """
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench.of(clips, yunet, seconds, Path(folder))
        timed(*STREAMDET, "detect", clips[0], "--end", 0.5)  # compiles, if need be
        for name in only or PARTS:
            click.echo(" ".join((PARTS[name].__doc__ or "").split()) + "\n\n" + table(*PARTS[name](bench)) + "\n")
