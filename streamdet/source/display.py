"""From a picture as it is stored to what a player shows: upright, with square pixels, 8-bit, without combing."""

import re

import av
import cv2
import numpy as np

from streamdet.limits import check_frame_size
from streamdet.source import tone
from streamdet.source.pixels import BT601, BT709, FULL, LIMITED, UNSPECIFIED, Planes, convert, to_rgb, view

_LUMA_FIRST = re.compile(r"(?:yuv[aj]?4\d\dp|gray|nv\d\d)(?:(9|1[0246])le)?")
"""Pixel formats whose first plane is luma and nothing else, and their depth if it is above 8 bits."""
_UPRIGHT = np.eye(2)
_KNOWN_MATRICES = (BT709, UNSPECIFIED, 4, 5, BT601, 7, 9)


class Display:
    """How to show pictures of one size and format. `earlier` lends its orientation if this picture states none."""

    def __init__(self, picture: av.VideoFrame, pixel_aspect: float, earlier: "Display | None" = None) -> None:
        self.stored = picture.width, picture.height, picture.format.name
        self.pixel_aspect = pixel_aspect
        self._turn: np.ndarray = _orientation(picture, earlier._turn if earlier else _UPRIGHT)
        self._sideways = bool(abs(self._turn[0, 0]) < 0.02)
        self._stretched = max(round(picture.width * pixel_aspect), 1), picture.height
        self.width, self.height = self._stretched[::-1] if self._sideways else self._stretched
        check_frame_size(picture.width, picture.height)
        check_frame_size(self.width, self.height)
        self._as_stored = self._stretched[0] == picture.width and np.allclose(self._turn, _UPRIGHT, atol=0.01)

        luma_first = _LUMA_FIRST.fullmatch(picture.format.name)
        self._bits = int(luma_first[1] or 8) if luma_first else 0
        self._hdr = picture.color_trc if picture.color_trc in (tone.PQ, tone.HLG) else 0
        self._known_matrix = picture.colorspace in _KNOWN_MATRICES and not picture.format.is_rgb
        self._ready = picture.format.name == "yuv420p" and picture.color_range != FULL

        self.matrix = BT709 if self._hdr else picture.colorspace if self._known_matrix else BT601
        """With the next two, what the values of `planes` mean, in FFmpeg's numbers."""
        self.primaries = BT709 if self._hdr else picture.color_primaries or UNSPECIFIED
        self.transfer = BT709 if self._hdr else picture.color_trc or UNSPECIFIED

    def luma(self, picture: av.VideoFrame) -> np.ndarray:
        if self._bits == 8:
            luma = view(picture.planes[0])
        elif self._bits:
            luma = cv2.convertScaleAbs(view(picture.planes[0], np.uint16), alpha=2.0 ** (8 - self._bits))
        else:
            luma = view(convert(picture, "gray").planes[0])
        if self._hdr:
            luma = cv2.LUT(luma, tone.luma_curve(self._hdr, 8))
        return self._place(luma, picture)

    def planes(self, picture: av.VideoFrame) -> Planes:
        if self._hdr:
            deep = convert(picture, "yuv420p10le", dst_color_range=LIMITED)
            y, u, v = (view(plane, np.uint16) for plane in deep.planes)
            y, u, v = tone.tone_map(y, u, v, self._hdr)
        elif self._ready:
            y, u, v = map(view, picture.planes)
        else:
            matrix = None if self._known_matrix else "itu601"
            y, u, v = map(view, convert(picture, "yuv420p", dst_color_range=LIMITED, dst_colorspace=matrix).planes)
        return self._place(y, picture), self._place(u, picture, 2), self._place(v, picture, 2)

    def rgb(self, picture: av.VideoFrame) -> np.ndarray:
        if self._hdr:
            return to_rgb(self.planes(picture), self.matrix)
        converted = convert(picture, "rgb24")
        rgb = self._place(converted.to_ndarray(), picture)
        return rgb.copy() if converted is picture else np.ascontiguousarray(rgb)

    def _place(self, plane: np.ndarray, picture: av.VideoFrame, step: int = 1) -> np.ndarray:
        """Put a plane that has a sample for each `step` pixels into the display's geometry."""
        if picture.interlaced_frame:  # blend the two fields
            plane = cv2.GaussianBlur(plane, (1, 3), 0)
        if self._as_stored:
            return plane
        width, height = (-(-side // step) for side in self._stretched)
        if width != plane.shape[1]:
            plane = cv2.resize(plane, (width, height), interpolation=cv2.INTER_LINEAR)
        if not self._sideways and abs(self._turn[0, 1]) > 0.02:  # a slant, which players show in the same rectangle
            centre = np.array([width - 1, height - 1]) / 2
            warp = np.column_stack([self._turn, centre - self._turn @ centre])
            return cv2.warpAffine(plane, warp, (width, height), borderValue=[128 if step == 2 else 0])
        if self._sideways:
            plane = cv2.transpose(plane)
        mirror, flip = self._turn.sum(axis=1) < 0
        return cv2.flip(plane, -1 if mirror and flip else int(mirror)) if mirror or flip else plane


def _orientation(picture: av.VideoFrame, default: np.ndarray) -> np.ndarray:
    """The 2×2 matrix that takes a stored (x, y) to its place on the screen. EXIF orientation arrives this way too."""
    stated = picture.side_data.get("DISPLAYMATRIX")
    if stated is None:
        return default
    turn = np.frombuffer(stated, np.int32).reshape(3, 3)[:2, :2].T.astype(float)  # type: ignore[call-overload]
    scales = np.hypot(*turn.T)
    return turn / scales[:, None] if scales.all() else default
