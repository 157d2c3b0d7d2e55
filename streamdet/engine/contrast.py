"""What the networks see in place of raw brightness. Both results are bytes in which GREY means zero."""

import numpy as np

from streamdet.engine.jit import inner_kernel, kernel

GREY = 64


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
