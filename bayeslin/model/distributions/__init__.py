"""One small type for every distribution: a density, draws, and the same in NumPyro."""
