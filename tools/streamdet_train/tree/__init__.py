"""Designing and training a g-network on any kind of features."""
