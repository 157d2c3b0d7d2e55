"""Cutting a face out of a picture so that its five landmarks fall on standard places."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

SIZE = 112
TEMPLATE = 0.5 + np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
"""ArcFace's places for the eyes, nose and mouth corners in a crop of SIZE, moved to our Note [Coordinates]."""


def align(image: np.ndarray, landmarks: ArrayLike, size: int = SIZE) -> np.ndarray:
    """The face turned, scaled and moved onto TEMPLATE: uint8 (size, size), with the channels that `image` has.

    `landmarks` are (x, y) in the order of rows.LANDMARKS. The eyes alone will do: the rest may be left off, or NaN.
    Beyond the picture its edge repeats.
    """
    points = np.asarray(landmarks, float).reshape(-1, 2) @ [1, 1j]
    places = TEMPLATE[: len(points)] @ [1, 1j] * size / SIZE
    places, points = places[np.isfinite(points)], points[np.isfinite(points)]
    # As complex numbers a similarity transform is a product and a sum, and fitting it is a linear regression.
    spread = points - points.mean()
    covariance = np.vdot(spread, places - places.mean())
    step = complex(np.vdot(spread, spread) / covariance) if abs(covariance) > 1e-6 else 1 / size
    corner = complex(points.mean() - step * places.mean())

    if abs(step) > 1.25:  # warpAffine samples without averaging, so shrink the face's surroundings first
        centre, reach = corner + step * size * (0.5 + 0.5j), abs(step) * (size / math.sqrt(2) + 2)
        (left, right), (top, bottom) = (
            (min(max(int(middle - reach), 0), length - 1), max(int(middle + reach), 1))
            for middle, length in ((centre.real, image.shape[1]), (centre.imag, image.shape[0]))
        )
        image = image[top:bottom, left:right]
        scale = max(1 / abs(step), 1 / min(image.shape[:2]))
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        step, corner = step * scale, (corner - complex(left, top)) * scale
    corner += (step - 1) * (0.5 + 0.5j)  # OpenCV counts from the first pixel's centre
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
