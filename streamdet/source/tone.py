"""High dynamic range, brought down to what an ordinary screen shows.

Without this, PQ and HLG video looks grey and washed out. Luma goes through one curve. Colour is worked out in linear
light at the resolution of the colour planes, which is a quarter of the work. FFmpeg's scaler can do the same, but
takes seconds to set up and several times as long for each frame.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from streamdet.source.pixels import Planes

PQ, HLG = 16, 18
"""FFmpeg's numbers for the two transfer curves of ITU-R BT.2100."""

_WHITE_NITS = 203.0
_KNEE = 0.5
"""Light up to this share of white is kept as it is, and all that is brighter shares the rest."""
_GAMMA = 2.4
_BANDS = 32

_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_YUV_TO_RGB = np.array([[1, 0, 1.4746], [1, -0.16455, -0.57135], [1, 1.8814, 0]]) * 1023 / [876, 896, 896]
_TEN_BIT_TO_RGB = np.column_stack([_YUV_TO_RGB, -_YUV_TO_RGB @ [64, 512, 512]])
_RGB_TO_UV = np.column_stack([224 * np.array([[-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]]), [128, 128]])


def _light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Linear light on an ordinary screen, from 0 to 1, for a signal from 0 to 1."""
    signal = signal.clip(0, 1)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    light = nits / _WHITE_NITS
    excess = (light - _KNEE).clip(0)
    return np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (excess + 1 - _KNEE)


@cache
def luma_curve(transfer: int, bits: int) -> np.ndarray:
    """8-bit luma for each code of `bits` bits, both of limited range."""
    signal = (np.arange(1 << bits) / (1 << bits - 8) - 16) / 219
    return np.rint(16 + 219 * _light(signal, transfer) ** (1 / _GAMMA)).astype(np.uint8)


@cache
def _light_curve(transfer: int) -> np.ndarray:
    return _light(np.arange(1024) / 1023, transfer).astype(np.float32)


def tone_map(y: np.ndarray, u: np.ndarray, v: np.ndarray, transfer: int) -> Planes:
    """8-bit BT.709 planes from 10-bit BT.2020 planes, both 4:2:0."""
    small = cv2.resize(y, u.shape[::-1], interpolation=cv2.INTER_AREA)
    signal: np.ndarray = cv2.transform(cv2.merge([small, u, v]), _TEN_BIT_TO_RGB)
    light = cv2.transform(_light_curve(transfer).take(signal, mode="clip"), _BT2020_TO_BT709)
    colour = cv2.convertScaleAbs(cv2.transform(light.clip(1e-6, 1) ** np.float32(1 / _GAMMA), _RGB_TO_UV))
    return luma_curve(transfer, 10).take(y, mode="clip"), colour[..., 0], colour[..., 1]


def quick_colour(y: np.ndarray, u: np.ndarray, v: np.ndarray, transfer: int, bits: int) -> Sequence[np.ndarray]:
    """The U and V of `tone_map`, from a table, to within a level or two. That is enough for the search."""
    band = cv2.convertScaleAbs(cv2.resize(y, u.shape[::-1], interpolation=cv2.INTER_NEAREST), alpha=_BANDS / 2**bits)
    across, down = (cv2.addWeighted(each, 2.0 ** (9 - bits), each, 0, -128, dtype=cv2.CV_8U) for each in (u, v))
    places = cv2.merge([across.astype(np.int16), cv2.addWeighted(band, 256, down, 1, 0, dtype=cv2.CV_16S)])
    return cv2.split(cv2.remap(_colour_table(transfer), places, None, cv2.INTER_NEAREST))


@cache
def _colour_table(transfer: int) -> np.ndarray:
    """For each band of luma, 256×256 colours at steps of half a level. Those beyond them are garish, and rare."""
    chroma = np.arange(256, 768, 2, dtype=np.uint16)
    u, v = np.meshgrid(chroma, np.tile(chroma, _BANDS + 1))
    y = np.repeat(np.arange(_BANDS + 1, dtype=np.uint16) * (1024 // _BANDS), 256 * 256).reshape(u.shape)
    return cv2.merge(tone_map(y, u, v, transfer)[1:])
