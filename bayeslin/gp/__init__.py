"""The Gaussian process: its kernels, model, posteriors and methods."""
