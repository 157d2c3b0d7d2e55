"""Hard example mining: drawing an example the more often, the worse a network has done on it."""

import numpy as np


class HardExamples:
    """Examples with a running measure, from 0 to 1, of how wrong the network is about each.

    An example's weight is its prior times its `hardness` plus `floor`. One result moves its hardness by `pace`.
    Hardness counts only up to `ceiling`, or wrong labels and featureless blurs, which stay hard for ever, would take
    over. `priors` of None are all equal.
    """

    def __init__(
        self, priors: np.ndarray | None, hardness: np.ndarray, *, floor: float, ceiling: float, pace: float
    ) -> None:
        self.hardness, self._floor, self._ceiling, self._pace = hardness, floor, ceiling, pace
        self._ladder = None if priors is None else np.cumsum(priors)

    @classmethod
    def of_objects(cls, priors: np.ndarray) -> "HardExamples":
        """Objects that the network has not seen yet."""
        return cls(priors, np.full(len(priors), 0.2, np.float32), floor=0.05, ceiling=0.2, pace=0.2)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The numbers of `count` examples, by rejection sampling."""
        top, drawn = self._ceiling + self._floor, np.empty(0, np.int64)
        while len(drawn) < count:
            lots = rng.random(int(count * top / self._floor / 4) + 16)
            if self._ladder is None:
                offered = (lots * len(self.hardness)).astype(np.int64)
            else:
                offered = np.searchsorted(self._ladder, lots * self._ladder[-1])
            drawn = np.r_[drawn, offered[rng.random(len(offered)) * top < self.hardness[offered] + self._floor]]
        return drawn[:count]

    def note(self, examples: np.ndarray, wrongness: np.ndarray) -> None:
        """Record how wrong the network has just been."""
        self.hardness[examples] += self._pace * (wrongness - self.hardness[examples])
