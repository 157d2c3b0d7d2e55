"""Training, evaluation and benchmarks for streamdet."""
