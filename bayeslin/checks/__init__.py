"""Functions of a `Fit` that say whether to trust it."""
