"""The hierarchy of SVMs of Sahbi and Geman (2006), as the paper builds it."""

from streamdet_train.paper.training import fit

__all__ = ["fit"]
