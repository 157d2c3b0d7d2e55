"""Distances between two views of a head and shoulders. They are slower than the descriptor's, but allow for a shift."""

from cmath import phase
from functools import cached_property
from math import degrees, exp, hypot, log

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamdet.rows import HEIGHT, POINTS
from streamdet.tracks.descriptor import COLUMNS, ROWS, planes_of
from streamdet.tracks.motion import centre_and_size
from streamdet.tracks.observation import Measurement

_FLAT = 0.03  # the energy of a block's noise: two blocks with no more than that are alike
_OTHER_SIZE = 0.15  # the log of how much another face in the same place may differ in height
_MAX_MOVEMENT = 0.8  # heights of the box: the picture about it changes no more for going farther

_SHAPE = ROWS // 2, COLUMNS // 2
_MIDDLE = 11.5, 9.5  # of the box in a patch


def _window(row: float, down: float, across: float) -> np.ndarray:
    y, x = np.indices(_SHAPE)
    weights = np.exp(-0.5 * (((y - row) / down) ** 2 + ((x - (_SHAPE[1] - 1) / 2) / across) ** 2)).ravel()
    return (weights / weights.sum()).astype(np.float32)


WEIGHTS = (2 * _window(4.4, 2.2, 1.7) + _window(12, 2.6, 2.8)) / 3  # the head, and the shoulders
_NEIGHBOURS = sliding_window_view(np.pad(np.arange(WEIGHTS.size).reshape(_SHAPE), 2, "edge"), _SHAPE).reshape(25, -1)
_SIDE, _SHIFT = 8, 3  # cells: of a block, and how far its match may lie
_BLOCKS = np.array(
    [
        np.pad(np.ones((_SIDE, _SIDE), np.float32), ((top, ROWS - _SIDE - top), (left, COLUMNS - _SIDE - left))).ravel()
        for top in (0, 4, 8, 12, 17, 22)
        for left in (3, 8, 13)
    ]
).T
_FINE_WEIGHTS = cv2.resize(WEIGHTS.reshape(_SHAPE), (COLUMNS, ROWS)).ravel() / 4
_PLANE = np.vstack((np.ones(ROWS * COLUMNS), np.indices((ROWS, COLUMNS)).reshape(2, -1)))
_FIT_PLANE = np.linalg.solve(_PLANE * _FINE_WEIGHTS @ _PLANE.T, _PLANE * _FINE_WEIGHTS)


class _Blocks:
    """Square parts of a patch's log luma. `sums` and `norms` are (shifts, blocks)."""

    def __init__(self, luma: np.ndarray) -> None:
        self.cells = np.log((luma + 8) / 100)
        padded = cv2.copyMakeBorder(self.cells, _SHIFT, _SHIFT, _SHIFT, _SHIFT, cv2.BORDER_REPLICATE)
        self._windows = sliding_window_view(padded, luma.shape)
        shifted = self._shifted()
        self.sums = shifted @ _BLOCKS
        self.norms = np.sqrt(shifted**2 @ _BLOCKS - self.sums**2 / _SIDE**2 + _FLAT)

    def best_correlations(self, other: "_Blocks") -> np.ndarray:
        unshifted = len(self.sums) // 2
        products = (
            other._shifted() @ (self.cells.reshape(-1, 1) * _BLOCKS) - other.sums * self.sums[unshifted] / _SIDE**2
        )
        return ((products + _FLAT) / other.norms).max(0) / self.norms[unshifted]

    def _shifted(self) -> np.ndarray:
        return self._windows.reshape(-1, ROWS * COLUMNS)


class View:
    """A detection's patch, place and pose."""

    def __init__(self, time: float, detection: Measurement) -> None:
        row, self.patch = detection
        self.time, self.height = time, row[HEIGHT]
        self.x, self.y, self.size, _ = centre_and_size(row)
        points = [complex(*row[k : k + 2]) for k in range(POINTS, len(row), 2)]
        self.tilt = degrees(phase(points[1] - points[0])) if len(points) > 1 else 0.0
        self.nose = (points[2] - complex(self.x, self.y)) / self.height if len(points) > 2 else 0j
        self.step = 0.0  # for whoever keeps a series: the structure distance from the view before

    @cached_property
    def luma(self) -> np.ndarray:
        return cv2.GaussianBlur(planes_of(self.patch)[0], (5, 5), 0.8)

    @cached_property
    def colours(self) -> np.ndarray:
        """Luma, which light changes most and so counts least, Cb and Cr: (3, cells)."""
        luma = 0.35 * cv2.resize(self.luma, _SHAPE[::-1], None, 0, 0, cv2.INTER_AREA)
        return np.concatenate((luma[None], planes_of(self.patch)[1])).reshape(3, -1)

    @cached_property
    def blocks(self) -> _Blocks:
        return _Blocks(self.luma)

    @cached_property
    def contrast(self) -> float:
        return float(self.luma.std()) + 1

    def is_far_from(self, other: "View") -> bool:
        return hypot(self.x - other.x, self.y - other.y) > 1.5 * self.size or abs(log(self.size / other.size)) > 0.35

    def movement(self, other: "View") -> float:
        """Of the box, and of the nose within it, in heights of the box. Growing by two thirds counts as one."""
        grown = max(abs(log(self.height / other.height)) - _OTHER_SIZE, 0)
        moved = hypot(self.x - other.x, self.y - other.y) / self.height + 3 * grown
        return min(moved, _MAX_MOVEMENT) + abs(self.nose - other.nose)


def colour_distance(view: View, other: View) -> float:
    """The geometric mean, in levels, of each cell's distance to the most similar one near it in the other view."""
    total = 0.0
    for cells, around in ((view.colours, other.colours), (other.colours, view.colours)):
        errors = around.take(_NEIGHBOURS, 1) - cells[:, None]
        total += np.log1p(np.einsum("cnk,cnk->nk", errors, errors).min(0)) @ WEIGHTS
    return exp(total / 4)


def tone_distance(view: View, other: View) -> float:
    """The mean difference of log luma that is left once light from one side, or all over, is allowed for."""
    ratio = np.log((view.luma + 16) / (other.luma + 16)).ravel()
    return float(abs(ratio - _FIT_PLANE @ ratio @ _PLANE) @ _FINE_WEIGHTS)


def structure_distance(view: View, other: View) -> float:
    """The mean of `_mismatches`. Each block may have tilted with the head, or stayed as it was."""
    turn = cv2.getRotationMatrix2D(_MIDDLE, view.tilt - other.tilt, 1)
    turned = _Blocks(cv2.warpAffine(view.luma, turn, (COLUMNS, ROWS), borderMode=cv2.BORDER_REPLICATE))
    return float(np.minimum(_mismatches(view.blocks, other.blocks), _mismatches(turned, other.blocks)).mean())


def step_distance(view: View, other: View) -> float:
    """`structure_distance` for views so close in time that the head has hardly tilted. It takes half as long."""
    return float(_mismatches(view.blocks, other.blocks).mean())


def _mismatches(first: _Blocks, second: _Blocks) -> np.ndarray:
    """For each block of both, 1 less its correlation with the best match nearby in the other."""
    return 1 - np.array((first.best_correlations(second), second.best_correlations(first)))
