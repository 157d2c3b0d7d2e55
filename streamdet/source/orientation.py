"""Which way up each picture of a stream is shown. EXIF orientation arrives as a display matrix too."""

import av
import av.filter
import numpy as np
from av.sidedata.sidedata import SideDataContainer

Turn = tuple[float, float, float, float]
"""The rows of the 2×2 matrix that takes a stored (x, y) to its place on the screen."""
UPRIGHT: Turn = (1, 0, 0, 1)


class Orientation:
    """A container's matrix comes with every picture. One in the bitstream comes now and then, and holds in between."""

    def __init__(self, codec: str) -> None:
        self._is_png = codec in ("png", "apng")
        self._turn = UPRIGHT
        self._keyframes_with_matrix = 0

    def of(self, picture: av.VideoFrame) -> Turn:
        # `picture.side_data` would tie the picture into a cycle, which keeps its memory until the collector runs.
        side_data = SideDataContainer(_without_profile(picture) if self._is_png else picture)  # type: ignore[call-arg]
        if (matrix := side_data.get("DISPLAYMATRIX")) is not None:
            self._keyframes_with_matrix += picture.key_frame
            turn = np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2].T.astype(float)  # type: ignore[call-overload]
            if (scales := np.hypot(*turn.T)).all():
                self._turn = tuple((turn / scales[:, None]).flat)
        elif picture.key_frame:
            # FFmpeg does not pass on a matrix that turns nothing. The signs of one are that a stream stops repeating
            # its matrix, or that an encoder's banner opens a new recording.
            if self._keyframes_with_matrix > 1 or "SEI_UNREGISTERED" in side_data:
                self._turn = UPRIGHT
            self._keyframes_with_matrix = 0
        return self._turn


def _without_profile(picture: av.VideoFrame) -> av.VideoFrame:
    """PyAV frees the name of a PNG's colour profile twice, and crashes, if any of the picture's side data is read."""
    graph = av.filter.Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add("buffer", f"{picture.width}:{picture.height}:{picture.format.name}:time_base=1"),
        graph.add("sidedata", "mode=delete:type=ICC_PROFILE"),
        graph.add("buffersink"),
    ).configure()
    graph.vpush(picture)
    return graph.vpull()
