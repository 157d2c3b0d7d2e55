"""From a picture as it is stored to what a player shows: cropped, upright, with square pixels, 8-bit and opaque."""

import copy
import re
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane

from streamdet.limits import check_frame_size
from streamdet.source import tone
from streamdet.source.orientation import UPRIGHT, Orientation, Turn
from streamdet.source.pixels import BT601, BT709, FULL, LIMITED, UNSPECIFIED, Planes, convert, to_rgb, view
from streamdet.yuv import Yuv, to_yuv

_LUMA_FIRST = re.compile(r"(?:yuvj?4\d\dp|gray|nv\d\d)(?:(9|1[0246])le)?")
"""Opaque pixel formats whose first plane is luma and nothing else, and their depth if it is above 8 bits."""
_KNOWN_MATRICES = (BT709, UNSPECIFIED, 4, 5, BT601, 7, 9)
_QUARTER_TURN = np.array([[0, -1], [1, 0]])


class Presentation(NamedTuple):
    """What the container, the bitstream and the user say about showing a picture, in the order it is applied."""

    crop: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Pixels taken off the left, top, right and bottom."""
    pixel_aspect: float = 1.0
    turn: Turn = UPRIGHT
    rotate: int = 0
    """Degrees clockwise."""
    unused_alpha: bool = False
    """Whether an alpha of 0 throughout is only padding, as capture programs leave it."""


class Displays:
    """Gives each picture of a stream its Display. It can be pickled."""

    def __init__(self, context: av.VideoCodecContext, stated: Presentation) -> None:
        self._orientation: Orientation | None = Orientation(context.name)
        self._coded_aspect = float(context.sample_aspect_ratio or 0)
        self._stated_aspect = stated.pixel_aspect or self._coded_aspect or 1.0
        self._presentation = stated._replace(pixel_aspect=self._stated_aspect)
        self._display: Display | None = None
        self.mask: av.VideoFrame | None = None
        """A still's alpha, where it is stored apart."""

    def of(self, picture: av.VideoFrame, context: av.VideoCodecContext) -> "Display":
        """A broadcast changes the shape of its pixels between programmes. Until then the container's word counts."""
        aspect = self._presentation.pixel_aspect
        if picture.key_frame:
            coded = float(context.sample_aspect_ratio or 0)
            aspect = coded if coded and coded != self._coded_aspect else self._stated_aspect
        turn = self._orientation.of(picture) if self._orientation else self._presentation.turn
        self._presentation = self._presentation._replace(pixel_aspect=aspect, turn=turn)
        if not self._display or not self._display.suits(picture, self._presentation):
            self._display = Display(picture, self._presentation, self.mask)
        return self._display

    def fixed(self) -> "Displays":
        """A copy that stays the same way up, for a decoder that does not have the container's matrix."""
        fixed = copy.copy(self)
        fixed._orientation = None
        return fixed


class Display:
    """How to show pictures of one size and format. What is transparent is shown over black."""

    def __init__(self, picture: av.VideoFrame, presentation: Presentation, mask: av.VideoFrame | None = None) -> None:
        format, self._mask = picture.format, mask
        self._stored, self._presentation = (picture.width, picture.height, format.name), presentation
        left, top, right, bottom = presentation.crop
        if left + right >= picture.width or top + bottom >= picture.height:
            left = top = right = bottom = 0
        self._corner, self._cropped = (left, top), (picture.width - left - right, picture.height - top - bottom)
        self._turn = np.reshape(presentation.turn, (2, 2))
        self._slanted = bool(np.abs(self._turn[0]).min() > 0.02)
        quarters = np.linalg.matrix_power(_QUARTER_TURN, presentation.rotate // 90)
        self._quarters = quarters if self._slanted else quarters @ np.rint(self._turn)
        self._stretched = max(round(self._cropped[0] * presentation.pixel_aspect), 1), self._cropped[1]
        self.width, self.height = self._stretched if self._quarters[0, 0] else self._stretched[::-1]
        check_frame_size(picture.width, picture.height)
        check_frame_size(self.width, self.height)
        upright = not self._slanted and np.array_equal(self._quarters, np.eye(2))
        self._as_stored = upright and self._cropped == self._stretched == self._stored[:2]

        luma_first = _LUMA_FIRST.fullmatch(format.name) if mask is None else None
        self._bits = int(luma_first[1] or 8) if luma_first else 0
        self._hdr = picture.color_trc if picture.color_trc in (tone.PQ, tone.HLG) else 0
        self._has_alpha = (
            mask is not None or format.has_palette or any(component.is_alpha for component in format.components)
        )
        self._through_rgb = format.is_rgb or self._has_alpha
        self._known_matrix = picture.colorspace in _KNOWN_MATRICES and not self._through_rgb
        self._is_planar = bool(self._bits) and format.name.startswith("yuv")
        self._is_grey = format.name.startswith(("gray", "mono"))
        self._ready = format.name == "yuv420p" and picture.color_range != FULL and mask is None

        self.matrix = BT709 if self._hdr else picture.colorspace if self._known_matrix else BT601
        """With the next two, what the values of `planes` mean, in FFmpeg's numbers."""
        self.primaries = BT709 if self._hdr else picture.color_primaries or UNSPECIFIED
        self.transfer = BT709 if self._hdr else picture.color_trc or UNSPECIFIED

    def suits(self, picture: av.VideoFrame, presentation: Presentation) -> bool:
        stored = picture.width, picture.height, picture.format.name
        return stored == self._stored and presentation == self._presentation

    def luma(self, picture: av.VideoFrame) -> np.ndarray:
        if self._bits:
            luma = _to_bytes(self._samples(picture.planes[0]), self._bits)
        else:
            luma = view(convert(self._opaque(picture), "gray").planes[0])
        if self._hdr:
            luma = cv2.LUT(luma, tone.luma_curve(self._hdr, 8))
        return self._place(luma, picture)

    def yuv(self, picture: av.VideoFrame) -> Yuv:
        if self._is_planar:
            size = (picture.width + 1) // 2, (picture.height + 1) // 2
            y, *chroma = map(self._samples, picture.planes)
            cb, cr = (plane if plane.shape[::-1] == size else cv2.resize(plane, size) for plane in chroma)
            if self._hdr:
                cb, cr = tone.quick_colour(y, cb, cr, self._hdr, self._bits)
            else:
                cb, cr = _to_bytes(cb, self._bits), _to_bytes(cr, self._bits)
            return Yuv(self.luma(picture), self._place(cb, picture, 2), self._place(cr, picture, 2))
        if self._is_grey:
            return Yuv(self.luma(picture))
        return to_yuv(self.rgb(picture)) if self._through_rgb else Yuv(*self.planes(picture))

    def planes(self, picture: av.VideoFrame) -> Planes:
        if self._hdr:
            deep = convert(self._opaque(picture), "yuv420p10le", dst_color_range=LIMITED)
            y, u, v = (view(plane, np.uint16) for plane in deep.planes)
            y, u, v = tone.tone_map(y, u, v, self._hdr)
        elif self._ready:
            y, u, v = map(view, picture.planes)
        else:
            matrix = None if self._known_matrix else "itu601"
            converted = convert(self._opaque(picture), "yuv420p", dst_color_range=LIMITED, dst_colorspace=matrix)
            y, u, v = map(view, converted.planes)
        return self._place_planes(y, u, v, picture=picture)

    def rgb(self, picture: av.VideoFrame) -> np.ndarray:
        if self._hdr:
            return to_rgb(self.planes(picture), self.matrix)
        converted = convert(self._opaque(picture), "rgb24")
        rgb = self._place(converted.to_ndarray(), picture)
        return rgb.copy() if converted is picture else np.ascontiguousarray(rgb)

    def alpha(self, picture: av.VideoFrame) -> np.ndarray | None:
        rgba = self._rgba(picture)
        return None if rgba is None else self._place(np.ascontiguousarray(rgba[..., 3]), picture)

    def _samples(self, plane: VideoPlane) -> np.ndarray:
        return view(plane, np.uint8 if self._bits == 8 else np.uint16)

    def _rgba(self, picture: av.VideoFrame) -> np.ndarray | None:
        """None unless some of the picture is transparent."""
        if not self._has_alpha:
            return None
        rgba = convert(picture, "rgba").to_ndarray()
        if self._mask is not None:
            rgba[..., 3] = convert(self._mask, "gray", width=picture.width, height=picture.height).to_ndarray()
        alpha = rgba[..., 3]
        return None if alpha.min() == 255 or (self._presentation.unused_alpha and not alpha.any()) else rgba

    def _opaque(self, picture: av.VideoFrame) -> av.VideoFrame:
        """An eraser only sets alpha to 0, so dropping the alpha would bring back what was erased."""
        if (rgba := self._rgba(picture)) is None:
            return convert(picture, "rgb24") if self._has_alpha else picture
        over_black: np.ndarray = cv2.cvtColor(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), cv2.COLOR_RGBA2RGB)
        return av.VideoFrame.from_ndarray(over_black, "rgb24")

    def _place_planes(self, *planes: np.ndarray, picture: av.VideoFrame) -> Planes:
        y, u, v = planes
        return self._place(y, picture), self._place(u, picture, 2), self._place(v, picture, 2)

    def _place(self, plane: np.ndarray, picture: av.VideoFrame, step: int = 1) -> np.ndarray:
        """Put a plane that has a sample for each `step` pixels into the display's geometry."""
        if not self._as_stored:
            left, top = (offset // step for offset in self._corner)
            width, height = (-(-side // step) for side in self._cropped)
            plane = plane[top : top + height, left : left + width]
        if picture.interlaced_frame:  # blend the two fields
            plane = cv2.GaussianBlur(plane, (1, 3), 0)
        if self._as_stored:
            return plane
        width = -(-self._stretched[0] // step)
        if width != plane.shape[1]:
            plane = cv2.resize(plane, (width, height), interpolation=cv2.INTER_LINEAR)
        if self._slanted:  # players show it in the same rectangle
            centre = np.array([width - 1, height - 1]) / 2
            warp = np.column_stack([self._turn, centre - self._turn @ centre])
            plane = cv2.warpAffine(plane, warp, (width, height), borderValue=[128 if step == 2 else 0])
        if not self._quarters[0, 0]:
            plane = cv2.transpose(plane)
        mirror, flip = self._quarters.sum(axis=1) < 0
        return cv2.flip(plane, -1 if mirror and flip else int(mirror)) if mirror or flip else plane


def _to_bytes(samples: np.ndarray, bits: int) -> np.ndarray:
    return samples if bits == 8 else cv2.convertScaleAbs(samples, alpha=2.0 ** (8 - bits))
