"""Following one model's objects through a job.

Note [Search in time]: the tree searches only key frames, a fifth of a second apart, and there only the blocks that
have changed. A job is the frames up to and including a key frame. Objects that are known are followed forwards through
it by the verifier alone, and objects that are new in the key frame are followed backwards to where they appeared, so
they are not reported late. The frames on both sides of a cut are searched in full.

Which frames are keys, and which blocks have changed, depends on the video alone. Key frames are searched by any
worker, but one worker does all the following, in order. So the results are the same for any number of workers.
"""

from collections.abc import Callable

import numpy as np

from streamdet.engine.jit import kernel
from streamdet.engine.search import Search
from streamdet.rows import COLUMNS, HEIGHT, WIDTH, X, Y

NO_ROWS = np.empty((0, COLUMNS))

_SAME = 0.45  # boxes are of one object if this share of the smaller lies in the larger
_UNLIKE = 9.0  # unless it has this many times the area


def follow_job(
    search: Search,
    weak: float,
    lumas: np.ndarray,
    cuts: list[bool],
    found: Callable[[int], np.ndarray | None],
    last: np.ndarray,
    at_key: np.ndarray,
) -> tuple[list[np.ndarray], np.ndarray]:
    """The rows of each frame, and those of the newest frame that was searched.

    `cuts` says which frames begin a shot, and `found` gives the tree's rows for a frame that was searched. `last` and
    `at_key` are the rows of the frame before the job, and of the last one searched.
    """

    def with_followed(rows: np.ndarray, luma: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        seeds = apart(seeds, rows)
        return np.concatenate((rows, apart(search.follow(luma, seeds, weak), rows))) if len(seeds) else rows

    frames: list[np.ndarray] = []
    for number, luma in enumerate(lumas):
        if cuts[number]:
            last = at_key = NO_ROWS
        if (rows := found(number)) is not None:
            # An object that was hidden for a moment may be back in blocks that now count as unchanged.
            last = at_key = with_followed(rows, luma, np.concatenate((last, apart(at_key, last))))
        elif len(last):
            last = search.follow(luma, last, weak)
        frames.append(last)
    for number in range(len(frames) - 1, 0, -1):
        if not cuts[number]:
            frames[number - 1] = with_followed(frames[number - 1], lumas[number - 1], frames[number])
    return frames, at_key


@kernel
def apart(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Those of `rows` whose object is not among `others`."""
    kept, count = np.empty_like(rows), 0
    for row in rows:
        for other in others:
            across = min(row[X] + row[WIDTH], other[X] + other[WIDTH]) - max(row[X], other[X])
            down = min(row[Y] + row[HEIGHT], other[Y] + other[HEIGHT]) - max(row[Y], other[Y])
            own, its = row[WIDTH] * row[HEIGHT], other[WIDTH] * other[HEIGHT]
            if down > 0 and across * down > _SAME * min(own, its) and max(own, its) < _UNLIKE * min(own, its):
                break
        else:
            for column in range(COLUMNS):
                kept[count, column] = row[column]
            count += 1
    return kept[:count]
