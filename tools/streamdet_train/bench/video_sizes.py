"""Start-up, small and large inputs, and archives."""

import math
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import streamdet
from streamdet.events import encode, read_events
from streamdet_train.bench.timed import STREAMDET, Bench, Table, Video, ffmpeg, proportional_megabytes, timed

_AS_A_PHONE = (
    *("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=0", "-pix_fmt", "yuv420p10le"),
    *("-color_trc", "arib-std-b67", "-color_primaries", "bt2020", "-colorspace", "bt2020nc"),
)


def start(bench: Bench) -> Table:
    """Start-up with the kernels cached, as the median of five runs, and memory, on the largest clip."""
    video = bench.large[-1].looped(bench.seconds / 6, bench.folder)
    detect = [*STREAMDET, "detect", str(video.path), "--quiet"]

    def first_frame() -> float:
        began = time.perf_counter()
        with subprocess.Popen(detect, stdout=subprocess.PIPE) as process:
            return next(time.perf_counter() - began for line in process.stdout or () if b'"type":"frame"' in line)

    helping = statistics.median(timed(*STREAMDET, "--help").wall for _ in range(5))
    rows = [
        ("--help", f"{helping:.2f} s"),
        ("First frame event", f"{statistics.median(first_frame() for _ in range(5)):.2f} s"),
        ("Most PSS of all processes, with two workers", f"{_watched(*detect, '--workers', 2)[1]:.0f} MB"),
    ]
    return ("Figure", "Value"), rows


def _watched(*command: object) -> tuple[float, float]:
    """A command's seconds, and its most memory in samples a fifth of a second apart."""
    began, most = time.perf_counter(), 0.0
    with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.returncode is None:
            try:
                process.wait(0.2)
            except subprocess.TimeoutExpired:
                most = max(most, proportional_megabytes(process.pid))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - began, most


def sizes(bench: Bench) -> Table:
    """Each command on small and large inputs: seconds, and the most PSS in MB."""
    folder, small, medium, scale = bench.folder, bench.clips[0], bench.large[0], bench.seconds / 120
    image, uhd, events = folder / "image.jpg", folder / "uhd.mp4", folder / "events.jsonl"
    timed(*ffmpeg(), "-i", medium.path, "-frames:v", 1, image)
    timed(*ffmpeg(), "-i", medium.path, "-t", 1, "-an", "-s", "3840x2160", "-preset", "superfast", uhd)
    photos, hdr = folder / "photos", folder / "hdr.mp4"
    photos.mkdir()
    timed(*ffmpeg(), "-i", medium.path, "-frames:v", 1, "-s", "4032x3024", "-q:v", 3, photos / "a.jpg")
    for number in range(count := math.ceil(24 * scale)):
        shutil.copy(photos / "a.jpg", photos / f"photo-{number}.jpg")
    timed(*ffmpeg(), "-i", medium.path, "-t", 1, "-an", "-s", "1920x1080", *_AS_A_PHONE, hdr)
    short = medium.looped(3, folder).path

    def row(name: str, *arguments: object) -> tuple[object, ...]:
        seconds, megabytes = _watched(*STREAMDET, *arguments)
        return name, f"{seconds:.2f}", f"{megabytes:.0f}" if megabytes else ""

    def rows() -> Iterator[tuple[object, ...]]:
        for name, path in ((f"one {medium.height}p image", image), (f"3 s of {medium.height}p", short)):
            yield row(f"detect, {name}", "detect", path)
            list(streamdet.detect(path))
            began, _ = time.perf_counter(), list(streamdet.detect(path))
            yield f"streamdet.detect, called again, {name}", f"{time.perf_counter() - began:.3f}", ""
        for minutes in (6 * scale, 60 * scale):
            long = small.looped(60 * minutes, folder).path
            yield row(f"detect, {minutes:g} min of {small.height}p", "detect", long, "--events", events, "--overwrite")
        yield row(f"detect, {10 * scale:g} s of 4K", "detect", Video.at(uhd).looped(10 * scale, folder).path)
        yield row(f"detect, {20 * scale:g} s of 1080p HDR", "detect", Video.at(hdr).looped(20 * scale, folder).path)
        for name in ("detect", "redact"):
            yield row(f"{name} -o, {count + 1} photos of 12 megapixels", name, photos, "-o", folder / name)
        programme = medium.looped(600 * scale, folder).path
        yield row(f"detect --every 4, {10 * scale:g} min of {medium.height}p", "detect", programme, "--every", 4)
        for seconds in (3, 30 * scale):
            out = ("-o", folder / "out.mp4", "--overwrite")
            yield row(f"redact, {seconds:g} s of {medium.height}p", "redact", medium.looped(seconds, folder).path, *out)
        for times, path in ((1, events), (10, _repeated(events, 10))):
            name = f"{times * scale:g} h of events"
            yield row(f"report --no-video, {name}", "report", path, "--no-video", "--overwrite")
            yield row(f"export to CSV, {name}", "export", path, "-o", folder / "out.csv", "--overwrite")

    return ("Job", "Seconds", "MB"), rows()


def _repeated(path: Path, times: int) -> Path:
    """An event file as if its video had been so many times as long."""
    first, *middle, last = read_events(path)
    tracks, out = sum(event["type"] == "enter" for event in middle), path.with_name("long.jsonl")
    steps = {"frame": last["frames"], "time": first["duration"], "first_time": first["duration"], "track": tracks}

    def later(event: dict, turn: int) -> dict:
        moved = event | {name: event[name] + turn * step for name, step in steps.items() if name in event}
        return (
            moved | {"detections": [later(one, turn) for one in event["detections"]]}
            if "detections" in event
            else moved
        )

    with out.open("wb") as file:
        file.write(encode(first | {"duration": times * first["duration"]}))
        file.writelines(encode(later(event, turn)) for turn in range(times) for event in middle)
        file.write(encode(last | {"frames": times * last["frames"]}))
    return out


def batch(bench: Bench) -> Table:
    """`batch` on one core: processor hours for 1,000 hours of such video, start-up included."""

    def cost(path: Path, *flags: object) -> float:
        out = ("--out", bench.folder / "batch", "--overwrite", "--workers", 1)
        return timed(*STREAMDET, "batch", path, *out, *flags).cpu

    def rows() -> Iterator[tuple[object, ...]]:
        for clip in {clip.height: clip for clip in bench.clips}.values():
            video = clip.looped(bench.seconds / 2, bench.folder)
            long = clip.looped(bench.seconds * 2, bench.folder)
            hours = (1000 * cost(video.path) / video.seconds, 1000 * cost(long.path, "--every", 4) / long.seconds)
            yield clip.path.stem, f"{video.frames / video.seconds:.0f}", *(f"{each:.0f}" for each in hours)

    return ("Clip", "fps", "Default", "--every 4"), rows()
