"""The hierarchy of SVMs of Sahbi and Geman (2006), as the paper builds it."""
