"""Drawing an example the more often, the worse a network has done on it."""

import numpy as np

_CEILING = 0.3  # keeps wrong labels, which stay hard for ever, from taking over


class HardExamples:
    """Examples with a running measure, from 0 to 1, of how wrong the network is about each.

    An example's weight is its `chances` times its `hardness` plus `floor`. One result moves its hardness by `pace`.
    """

    def __init__(self, chances: np.ndarray, hardness: np.ndarray, *, floor: float, pace: float) -> None:
        self.hardness, self._floor, self._pace = hardness, floor, pace
        self._ladder = np.cumsum(chances)

    @classmethod
    def of_objects(cls, chances: np.ndarray) -> "HardExamples":
        """Objects that the network has not seen yet."""
        return cls(chances, np.full(len(chances), 0.2, np.float32), floor=0.04, pace=0.3)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The numbers of `count` examples."""
        offered = np.searchsorted(self._ladder, rng.random(int(count / self._floor / 3)) * self._ladder[-1])
        weights = np.minimum(self.hardness[offered], _CEILING).astype(np.float64) + self._floor
        return rng.choice(offered, count, replace=False, p=weights / weights.sum())

    def note(self, examples: np.ndarray, wrongness: np.ndarray) -> None:
        """Record how wrong the network has just been."""
        self.hardness[examples] += self._pace * (wrongness - self.hardness[examples])
