"""Learning the filter bank and the verifier. Only this package imports torch."""
