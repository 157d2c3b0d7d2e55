"""Saved events in other tools' formats. A writer reads them once, and its memory grows only with the tracks."""
