"""Resampling the picture around a candidate. Only those pixels are read, so a frame need not be copied."""

import numpy as np

from streamdet.engine.jit import inner_kernel, kernel

Plane = tuple[np.ndarray, int, int, int]
"""A flat, read-only view of a plane's memory; its height, its width, and the bytes from one row to the next."""


def plane_of(image: np.ndarray) -> Plane:
    """Any uint8 (height, width) as one kind of argument, since each kind of array would compile the kernels again."""
    height, width = image.shape
    if not image.flags.c_contiguous and (image.strides[1] != 1 or image.strides[0] < width):
        image = image.copy()
    if image.flags.c_contiguous:
        flat = image.reshape(-1)
        flat.flags.writeable = False
        return flat, height, width, width
    pitch = image.strides[0]
    return (
        np.lib.stride_tricks.as_strided(image, ((height - 1) * pitch + width,), (1,), writeable=False),
        height,
        width,
        pitch,
    )


@inner_kernel
def _taps(centre: float, step: float, limit: int, places: np.ndarray, weights: np.ndarray) -> None:
    """For each output pixel, two linear samples a quarter step to either side: four places, weights summing to 128."""
    for n in range(len(places)):
        for side in range(2):
            at = min(max(centre + (n + 0.25 + 0.5 * side - len(places) / 2) * step - 0.5, 0.0), limit - 1.0)
            first = int(at)
            share = int((at - first) * 64 + 0.5)
            places[n, 2 * side], places[n, 2 * side + 1] = first, min(first + 1, limit - 1)
            weights[n, 2 * side], weights[n, 2 * side + 1] = 64 - share, share


@kernel
def sample_crop(plane: Plane, x: float, y: float, step_x: float, step_y: float, out: np.ndarray) -> None:
    """Resample a plane around (x, y), so many of its pixels to each of `out`'s. Edges repeat."""
    (pixels, plane_height, plane_width, pitch), (height, width) = plane, out.shape
    places, weights = np.empty((height + width, 4), np.uint32), np.empty((height + width, 4), np.uint16)
    _taps(y, step_y, plane_height, places[:height], weights[:height])
    _taps(x, step_x, plane_width, places[height:], weights[height:])
    columns, shares = places[height:], weights[height:]
    left = np.int64(columns[0, 0])
    span = columns[width - 1, 3] + 1 - left
    line = np.empty(plane_width, np.uint16)
    for row in range(height):
        a, b = places[row, 0] * pitch + left, places[row, 1] * pitch + left
        c, d = places[row, 2] * pitch + left, places[row, 3] * pitch + left
        p, q, r, s = weights[row, 0], weights[row, 1], weights[row, 2], weights[row, 3]
        for k in range(span):
            upper = pixels[np.uint64(a + k)] * p + pixels[np.uint64(b + k)] * q
            line[np.uint64(left + k)] = upper + pixels[np.uint64(c + k)] * r + pixels[np.uint64(d + k)] * s
        for k in range(width):
            near = line[columns[k, 0]] * shares[k, 0] + line[columns[k, 1]] * shares[k, 1]
            far = line[columns[k, 2]] * shares[k, 2] + line[columns[k, 3]] * shares[k, 3]
            out[row, k] = (near + far + np.uint64(8192)) >> np.uint64(14)
