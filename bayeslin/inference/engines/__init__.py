"""Samplers and optimizers of a density or a NumPyro program. They know no model."""
