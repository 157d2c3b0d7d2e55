"""Saved events in other tools' formats. Each writer reads the events once, and its memory grows only with the tracks."""
