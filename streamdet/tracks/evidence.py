"""How sure it is that a track follows a real object.

Note [Evidence]: scores are calibrated, so their log-odds above the threshold's are evidence for the object, and below
it against. But a thousand frames of a fridge magnet are one view of it, not a thousand tries. So scores are averaged
while the object looks the same, and only different views add up, the older ones counting less. A frame in which it is
not found counts against it.
"""

from streamdet.rows import log_odds, times_odds
from streamdet.tracks.descriptor import Patch, pattern_distance

_SURE, _CLEAR = 0.8, 1.6  # log-odds over the threshold: to be reported, and to be carried by weak detections
_CERTAIN = 2.0  # log-odds that are enough for both, however high the threshold is
_MISS, _MAX = -2.0, 4.0  # the range of one frame's evidence
_NEW_VIEW = 0.12  # the appearance distance at which a view is another
_JUMP = 2.5  # and the change of score: more than noise gives
_MEMORY = 0.6  # the share of the evidence that is kept when a new view begins
_MAX_AGAINST = 3.0  # however long a face was turned away, a clear view of it outweighs that
_MAX_FRAMES = 50  # in the running mean of one view
_MIN_WEAK = 0.01


def weak_threshold(threshold: float, times_lower: float = 8) -> float:
    """The least score that the search must pass on. Detections from there up to `threshold` only carry a track.

    Its odds are `times_lower` than the threshold's.
    """
    return min(threshold, max(times_odds(threshold, 1 / times_lower), _MIN_WEAK))


class Evidence:
    """The evidence for one track. `total` is 0 for a track that scores the threshold."""

    __slots__ = ("_earlier", "_frames", "_mean", "_room", "_threshold", "_view", "clear", "total")

    def __init__(self, threshold: float) -> None:
        self._threshold = log_odds(threshold)
        self._room = max(_CERTAIN - self._threshold, 0.0)
        self._view: Patch | None = None
        self._earlier = self._mean = self.total = 0.0
        self._frames = 0
        self.clear = False  # whether it has ever been beyond doubt

    @property
    def sure(self) -> bool:
        """Whether it is enough to begin reporting the track."""
        return self.clear or self.total >= min(_SURE, self._room)

    def add(self, score: float, patch: Patch) -> None:
        """Take in a detection."""
        value = min(max(log_odds(score) - self._threshold, _MISS), _MAX)
        if self._view is None or abs(value - self._mean) > _JUMP or pattern_distance(self._view, patch) > _NEW_VIEW:
            self._view, self._earlier, self._frames = patch, _MEMORY * max(self.total, -_MAX_AGAINST), 0
        self._average(value)
        self.clear = self._frames > 1 and self.total >= min(_CLEAR, self._room + _SURE)

    def add_miss(self) -> None:
        """Take in a frame in which the object was not found."""
        self._average(_MISS)

    def _average(self, value: float) -> None:
        frames = self._frames = min(self._frames + 1, _MAX_FRAMES)
        self._mean += (value - self._mean) / frames
        self.total = self._earlier + self._mean * frames / (frames + 1)  # a view of few frames is worth less
