"""Training the face embedding, and choosing its thresholds."""
