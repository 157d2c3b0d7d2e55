"""Learning the backbone and the verifiers, with torch."""
