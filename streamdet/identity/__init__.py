"""Telling which appearances show one person. This is biometric data: nothing here runs unless it is asked for."""
