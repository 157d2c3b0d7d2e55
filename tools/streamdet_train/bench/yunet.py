"""YuNet-n on onnxruntime, the peer that we measure ourselves against, made as quick as we know how."""

from pathlib import Path

import cv2
import numpy as np

from streamdet.errors import StreamdetError
from streamdet.rows import COLUMNS

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{name}_{stride}" for stride in _STRIDES for name in ("cls", "obj", "bbox", "kps")]


def scaled(rgb: np.ndarray, scale: float) -> np.ndarray:
    """A picture as YuNet is given it."""
    return rgb if scale == 1 else cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


class YuNet:
    """`path` is yunet_n_dynamic.onnx from the libfacedetection.train project. It runs on one thread."""

    def __init__(self, path: Path | str) -> None:
        import onnxruntime  # an extra

        if not Path(path).is_file():
            raise StreamdetError(f"{path}: no such file")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        self._input = np.zeros((1, 3, 0, 0), np.float32)
        self._shape = (0, 0)

    def detect(self, rgb: np.ndarray, *, scale: float = 1.0, threshold: float = 0.5) -> np.ndarray:
        """Rows (see streamdet.rows) for a uint8 RGB picture, searched at `scale`: from about 16 pixels over that."""
        rgb = scaled(rgb, scale)
        height, width = rgb.shape[:2]
        if self._shape != (height, width):
            self._shape = (height, width)
            self._input = np.zeros((1, 3, -(-height // 32) * 32, -(-width // 32) * 32), np.float32)
        for plane, colour in zip(self._input[0, ::-1], cv2.split(rgb), strict=True):  # it takes BGR
            plane[:height, :width] = colour
        outputs = self._session.run(_OUTPUTS, {"input": self._input})

        found = [np.empty((0, COLUMNS))]
        for level, stride in enumerate(_STRIDES):
            kind, presence, boxes, points = (output[0] for output in outputs[4 * level : 4 * level + 4])
            squared = (kind * presence)[:, 0]
            kept = np.flatnonzero(squared >= threshold**2)
            if len(kept):
                corner = np.stack(np.divmod(kept, self._input.shape[3] // stride)[::-1], 1)
                size, step = np.exp(boxes[kept, 2:]), stride / scale
                box = np.hstack([corner + boxes[kept, :2] - size / 2, size]) * step
                landmarks = (points[kept] + np.tile(corner, 5)) * step
                found.append(np.hstack([box, np.sqrt(squared[kept, None]), landmarks]))
        rows = np.concatenate(found)
        return rows[np.array(cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), 0, 0.3), int)]
