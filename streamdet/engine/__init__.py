"""From a grey picture to scored boxes: pyramid, features, tree, merge, verifier.

Note [Coordinates]: a pixel is a unit square and (0, 0) is the picture's top-left corner, so the first pixel's centre
is (0.5, 0.5). A box is x, y, width, height. An object's size is its box's height. Tilt is in degrees, clockwise on
the screen.

Note [Seven bits]: every feature and activation is a byte from 0 to 127. Such a byte means the same signed or
unsigned, and two products with signed weights fit in 16 bits, so all forms of the vector operations agree exactly.
"""
