"""Labelled pictures: reading them, holding them in memory, and drawing augmented views of them."""
