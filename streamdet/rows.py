"""Detections as rows of a float64 array, the form in which they pass from the engine to the tracker.

See Note [Coordinates]. Inside the engine SCORE holds log-odds; what it returns holds a chance, from 0 to 1.
"""

X, Y, WIDTH, HEIGHT, SCORE = range(5)
EYES = 5
"""x and y of the eye on the left of an upright face, then of the other. NaN for objects without eyes."""
COLUMNS = 9
