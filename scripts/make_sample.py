"""Make the demo's video from two public-domain portraits that PyPI packages ship.

    python scripts/make_sample.py sample.mp4

Eileen Collins: NASA, shipped in scikit-image. Grace Hopper: James S. Davis, US Navy, shipped in matplotlib.
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
from matplotlib import cbook, image
from skimage import data

WIDTH, HEIGHT, RATE, SECONDS = 640, 360, 25, 6


def portraits() -> list[np.ndarray]:
    """Both, in RGB, each square about its face."""
    hopper = image.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    return [data.astronaut()[:280, 85:365], hopper[:512]]


def picture(seconds: float, cards: list[np.ndarray]) -> np.ndarray:
    """The portraits drift, tilt and grow on a shaded ground. The second comes in after a second."""
    shade = np.linspace((28, 36, 52), (70, 84, 110), HEIGHT).astype(np.uint8)
    canvas = np.repeat(shade[:, None], WIDTH, axis=1)
    swing = np.sin(1.3 * seconds)
    places = [
        (170 + 30 * swing, 180, 230 + 30 * swing, 20 * np.sin(0.9 * seconds)),
        (max(1010 - 270 * seconds, 470), 180 + 25 * swing, 230 - 30 * swing, -14 * swing),
    ]
    for card, (x, y, side, tilt) in zip(cards, places, strict=True):
        middle = len(card) / 2
        matrix = cv2.getRotationMatrix2D((middle, middle), tilt, side / len(card))
        matrix = matrix + np.array([[0, 0, x - middle], [0, 0, y - middle]])
        cv2.warpAffine(card, matrix, (WIDTH, HEIGHT), canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return canvas


def write_sample(path: Path) -> None:
    """Write the video as H.264."""
    cards = [cv2.resize(card, (280, 280), interpolation=cv2.INTER_AREA) for card in portraits()]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"}, width=WIDTH, height=HEIGHT)
        for number in range(RATE * SECONDS):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(number / RATE, cards), format="rgb24")))
        container.mux(stream.encode())


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]))
