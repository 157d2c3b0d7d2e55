"""Covering what was found. `job` runs it, `plan` decides where, and `styles` paints.

Whenever two readings are possible, the one that covers more is taken.
"""
