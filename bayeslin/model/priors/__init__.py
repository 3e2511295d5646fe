"""The priors on the coefficients."""
