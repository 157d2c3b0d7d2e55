"""From a picture to scored boxes: pyramid, features, tree, non-maximum suppression, verifiers.

Note [Coordinates]: a pixel is a unit square and (0, 0) is the picture's top-left corner, so the first pixel's centre
is (0.5, 0.5). A box is x, y, width, height. An object's size is its box's height. Tilt is in degrees, clockwise on
the screen.

Note [Seven bits]: every feature and activation is a byte from 0 to 127. Such a byte means the same signed or
unsigned, and two products with signed weights fit in 16 bits, so all backends of the vector operations agree exactly.
Backends without a dot-product instruction go faster by summing eight products of a convolution in 16 bits. A network's
weights are scaled so that no input can overflow such a sum, and that is checked as it is loaded.
"""
