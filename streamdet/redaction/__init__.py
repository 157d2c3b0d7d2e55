"""Covering what was found.

`job` runs it. `search` finds tracks, `judge` says which are covered, `plan` says where, `selection` applies a
reviewer's choices, and `paint` paints. Whenever two readings are possible, the one that covers more is taken.
"""
