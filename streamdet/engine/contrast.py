"""What the networks see in place of raw pixels: bytes in which GREY means zero.

A grey network sees one byte a pixel, its contrast. A colour network sees four: that contrast; Cb and Cr over the
brightness around, so that a colour reads the same in any amount of light; and the brightness itself.
"""

import numpy as np

from streamdet.engine.jit import inner_kernel, kernel
from streamdet.yuv import NEUTRAL

GREY = 64
COLOUR_BYTES = 4
_CHROMA_GAIN, _DARK = 170, 24  # chroma is multiplied by the first, over the second plus the brightness


@kernel
def local_contrast(image: np.ndarray, out: np.ndarray, margin: int) -> None:
    """Each pixel less its 5×5 mean, square-rooted, so that dim and bright edges both fit in seven bits.

    image: uint8 (height, width), whose edges repeat. out: uint8, written from (margin, margin).
    """
    height, width = image.shape
    columns = np.empty(width + 4, np.int16)
    inner = columns[2:]
    for y in range(height):
        a, b, row = image[max(y - 2, 0)], image[max(y - 1, 0)], image[y]
        d, e = image[min(y + 1, height - 1)], image[min(y + 2, height - 1)]
        for x in range(width):
            inner[x] = np.int16(a[x]) + np.int16(b[x]) + np.int16(row[x]) + np.int16(d[x]) + np.int16(e[x])
        columns[0] = columns[1] = columns[2]
        columns[width + 2] = columns[width + 3] = columns[width + 1]
        target = out[y + margin, margin:]
        for x in range(width):
            around = np.int16(columns[x] + columns[x + 1] + columns[x + 2] + columns[x + 3] + columns[x + 4])
            excess = np.float32(np.int16(25 * np.int16(row[x]) - around))
            size = min(np.sqrt(abs(excess)), np.float32(63))
            target[x] = np.int32(np.float32(GREY + 0.5) + np.copysign(size, excess))


@inner_kernel
def standardise(crop: np.ndarray, out: np.ndarray, margin: int) -> None:
    """Give the middle of a crop, where the object is, a set mean and spread.

    crop: uint8 (height, width). out: uint8, written from (margin, margin).
    """
    height, width = crop.shape
    top, left = height // 5, width // 5
    total = squares = 0
    for y in range(top, height - top):
        row = crop[y, left : width - left]
        for x in range(len(row)):
            total += row[x]
            squares += int(row[x]) * int(row[x])
    count = (height - 2 * top) * (width - 2 * left)
    mean = total / count
    gain = np.float32(20 / np.sqrt(squares / count - mean * mean + 9))  # the 9 keeps flat noise from being blown up
    offset = np.float32(GREY + 0.5 - gain * mean)
    for y in range(height):
        row, target = crop[y], out[y + margin, margin:]
        for x in range(width):
            target[x] = np.int32(min(max(np.float32(row[x]) * gain + offset, np.float32(0)), np.float32(127)))


@kernel
def add_colour(contrast: np.ndarray, luma: np.ndarray, chroma: np.ndarray, out: np.ndarray, margin: int) -> None:
    """Make each pixel's four bytes.

    contrast, luma: uint8 (height, width). chroma: uint8 (2, about half of each), whose edges repeat.
    out: uint32, written from (margin, margin).
    """
    height, width = luma.shape
    pairs = np.full((width + 1) // 2, GREY << 8 | GREY << 16, np.uint32)
    doubled, count = np.empty(2 * len(pairs), np.uint32), min(width // 2, chroma.shape[2])
    for y in range(height):
        row, detail, target = luma[y], contrast[y], out[y + margin, margin:]
        if y % 2 == 0:
            below, at = luma[min(y + 1, height - 1)], min(y // 2, chroma.shape[1] - 1)
            cb, cr = chroma[0, at], chroma[1, at]
            for x in range(count):
                four = np.int32(np.int32(row[2 * x]) + row[2 * x + 1] + below[2 * x] + below[2 * x + 1] + 4 * _DARK)
                gain = np.float32(4 * _CHROMA_GAIN) / np.float32(four)
                pairs[x] = np.uint32(_tint(cb[x], gain) << 8) | np.uint32(_tint(cr[x], gain) << 16)
            for x in range(max(count, 1), len(pairs)):
                pairs[x] = pairs[x - 1]
            for x in range(len(pairs)):
                doubled[2 * x] = doubled[2 * x + 1] = pairs[x]
        for x in range(width):
            target[x] = doubled[x] | np.uint32(detail[x]) | np.uint32(np.uint32(row[x] >> 1) << 24)


@inner_kernel
def _tint(chroma: int, gain: float) -> np.int32:
    value = (np.float32(chroma) - np.float32(NEUTRAL)) * gain + np.float32(GREY + 0.5)
    return np.int32(min(max(value, np.float32(0)), np.float32(127)))
