"""A picture in the form that decoders give and the engine reads."""

from typing import NamedTuple

import cv2
import numpy as np

from streamdet.errors import StreamdetError
from streamdet.limits import check_frame_size

NEUTRAL = 128
"""The chroma of grey."""


class Yuv(NamedTuple):
    """8-bit 4:2:0 planes, of either range. Their rows may be padded, and they may be read-only."""

    luma: np.ndarray
    cb: np.ndarray | None = None  # half the size, rounded up; None for a grey picture
    cr: np.ndarray | None = None


def to_yuv(image: np.ndarray, bgr: bool = False, *, grey: bool = False) -> Yuv:
    """The planes of a uint8 picture, (height, width) or (height, width, 3 or 4). Raises StreamdetError.

    With `grey`, for a model that reads no colour, there is only luma, of full range.
    """
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise StreamdetError(f"a picture must be uint8, grey or RGB, but this is {image.dtype} of shape {image.shape}")
    height, width = image.shape[:2]
    check_frame_size(width, height)
    if image.shape[2:] in ((), (1,)):
        return Yuv(image.reshape(height, width))
    if grey:
        return Yuv(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY if bgr else cv2.COLOR_RGB2GRAY))
    if height % 2 or width % 2:
        image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420 if bgr else cv2.COLOR_RGB2YUV_I420)
    cb, cr = planes[len(image) :].reshape(2, len(image) // 2, -1)
    return Yuv(planes[:height, :width], cb, cr)
