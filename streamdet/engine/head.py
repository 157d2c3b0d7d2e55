"""Linear functions of a vector of bytes, with real results: how poses and the verifier's answers are read off."""

from typing import NamedTuple

import numpy as np

from streamdet.engine.checks import require_array
from streamdet.engine.jit import inner_kernel
from streamdet.engine.nodes import padded_size
from streamdet.engine.vector import dot


class LinearHead(NamedTuple):
    """Output k is scales[k, 0] · (x · weights[k]) + scales[k, 1]."""

    weights: np.ndarray  # int8 (outputs, size padded to whole runs)
    scales: np.ndarray  # float64 (outputs, 2)

    def check(self, outputs: int, size: int) -> None:
        """Raise DamagedModelError unless this reads `outputs` numbers off `size` bytes."""
        require_array("a head's weights", self.weights, np.int8, outputs, padded_size(size))
        require_array("a head's scales", self.scales, np.float64, outputs, 2)


@inner_kernel
def head_output(values: np.ndarray, weights: np.ndarray, scales: np.ndarray, output: int) -> float:
    """One output of a LinearHead. `values` must be readable to the padded size."""
    size = weights.shape[1]
    return scales[output, 0] * dot(values, weights, output * size, size) + scales[output, 1]
