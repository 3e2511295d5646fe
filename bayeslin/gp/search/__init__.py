"""Find the highest peak in the posterior of a Gaussian process's hyperparameters."""
