"""Make the tutorial's data: pictures of a made-up road sign with YOLO labels, and a video of one passing.

python scripts/make_signs.py FOLDER [PICTURES]
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np

WIDTH, HEIGHT = 320, 240


def clutter(rng: np.random.Generator) -> np.ndarray:
    """Blotches, lines and rings."""
    image = cv2.resize(rng.integers(40, 220, (6, 8, 3), np.uint8), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    for _ in range(12):
        start, stop = rng.integers(0, (WIDTH, HEIGHT), (2, 2)).tolist()
        cv2.line(image, start, stop, rng.integers(0, 256, 3).tolist(), int(rng.integers(1, 5)), cv2.LINE_AA)
        cv2.circle(image, stop, int(rng.integers(5, 35)), rng.integers(0, 256, 3).tolist(), 4, cv2.LINE_AA)
    return image


def draw_sign(image: np.ndarray, x: float, y: float, side: float) -> None:
    """A warning triangle, centred on (x, y)."""
    corners = np.array([(0, -0.46), (0.46, 0.46), (-0.46, 0.46), (0, -0.1), (0, 0.25)]) * side + (x, y)
    points, stroke = np.rint(corners).astype(np.int32), max(round(side / 10), 2)
    cv2.fillPoly(image, [points[:3]], (235, 235, 235), cv2.LINE_AA)
    cv2.polylines(image, [points[:3]], True, (30, 30, 170), stroke, cv2.LINE_AA)
    cv2.line(image, points[3].tolist(), points[4].tolist(), (20, 20, 20), stroke, cv2.LINE_AA)


def make_signs(folder: Path, count: int) -> None:
    """Write `folder`/images, `folder`/labels and `folder`.mp4."""
    rng = np.random.default_rng(0)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "classes.txt").write_text("sign\n")
    for number in range(count):
        image, side = clutter(rng), rng.uniform(36, 100)
        x, y = rng.uniform(side / 2, (WIDTH - side / 2, HEIGHT - side / 2))
        draw_sign(image, x, y, side)
        cv2.imencode(".jpg", image)[1].tofile(folder / "images" / f"{number:04}.jpg")
        label = f"0 {x / WIDTH:.4f} {y / HEIGHT:.4f} {side / WIDTH:.4f} {side / HEIGHT:.4f}\n"
        (folder / "labels" / f"{number:04}.txt").write_text(label)

    ground = clutter(rng)
    with av.open(str(folder.with_suffix(".mp4")), "w") as container:
        stream = container.add_stream("libx264", 25, width=WIDTH, height=HEIGHT)
        for number in range(50):
            image = ground.copy()
            draw_sign(image, 60 + 4 * number, 120, 50 + 0.6 * number)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())


if __name__ == "__main__":
    make_signs(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 40)
