"""From a detection in a picture to a vector that is alike for all pictures of one person."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamdet.engine.model import load_model
from streamdet.engine.search import Search
from streamdet.errors import StreamdetError
from streamdet.identity.align import align
from streamdet.identity.model import SHIPPED, load_embedding
from streamdet.rows import as_rows, points_of
from streamdet.yuv import Yuv, to_yuv

if TYPE_CHECKING:
    from streamdet import events
    from streamdet.detector import Detection

    Face = Detection | events.Detection | events.EventDict

_USUAL_EYES = np.array([[0.28, 0.4], [0.72, 0.4]])  # in shares of the box
_EYES_TO_MOUTH = 0.35  # in box heights


class Embedder:
    """The face embedding. Threads may share one. The dot product of two embeddings is their similarity."""

    def __init__(self, model: str | Path = SHIPPED) -> None:
        self.model = load_embedding(model)

    def embed(self, image: np.ndarray, face: Face, *, bgr: bool = False) -> np.ndarray:
        """float32 (128,), for a face in a uint8 RGB, BGR or grey picture: a Detection, or one from an event.

        Its length is at most 1, and less for a face that shows little, which is therefore similar to nobody.
        """
        return self.embed_all(image, [face], bgr=bgr)[0]

    def embed_all(self, image: np.ndarray, faces: Sequence[Face], *, bgr: bool = False) -> np.ndarray:
        """The same for several faces in one picture: (faces, 128)."""
        return self.model.embed(self.crops(image, faces, bgr=bgr))

    def crops(self, image: np.ndarray, faces: Sequence[Face], *, bgr: bool = False) -> list[np.ndarray]:
        """Each face as the network takes it: aligned, and in RGB."""
        image, picture = np.asarray(image), to_yuv(image, bgr)
        channels = [0, 0, 0] if picture.cb is None else [2, 1, 0] if bgr else [0, 1, 2]
        return [np.atleast_3d(align(image, self._points(picture, face)))[..., channels] for face in faces]

    def threshold(self, false_match_rate: float = 1e-4) -> float:
        """The similarity that this share of pairs of different people reach."""
        if not 0 < false_match_rate <= 0.1:
            raise StreamdetError(f"the false match rate is {false_match_rate}, but must be above 0 and at most 0.1")
        return self.model.header.thresholds.at(false_match_rate)

    def _points(self, picture: Yuv, face: Face) -> np.ndarray:
        """Its five landmarks, which the face model's verifiers supply if it has fewer."""
        label, box, eyes, landmarks = (
            face.get(name) if isinstance(face, dict) else getattr(face, name, None)
            for name in ("label", "box", "eyes", "landmarks")
        )
        if box is None or label not in (None, "face"):
            raise StreamdetError(
                f"only a face's detection can be embedded, and this is a {label or type(face).__name__}"
            )
        if landmarks is not None:
            return np.array(landmarks)
        rows = self._search.follow(picture, as_rows(np.array([[*box, 1.0]])), 0.0)
        if len(rows) and np.isfinite(rows).all():
            return points_of(rows)[0]
        eyes = points_of(rows)[0, :2] if len(rows) else np.array(eyes or box[:2] + box[2:] * _USUAL_EYES)
        return _with_mouth(eyes, box[3])

    @cached_property
    def _search(self) -> Search:
        return Search(load_model("face"))


def _with_mouth(eyes: np.ndarray, height: float) -> np.ndarray:
    """Landmarks with the mouth where it usually is. Eyes alone would enlarge a turned face, in which they are close."""
    across = eyes[1] - eyes[0]
    mouth = eyes.mean(0) + across[::-1] * [-1, 1] / max(float(np.hypot(*across)), 1e-6) * _EYES_TO_MOUTH * height
    return np.array([*eyes, [np.nan, np.nan], mouth - 0.41 * across, mouth + 0.41 * across])
