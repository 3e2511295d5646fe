"""One file for each method that fits a Gaussian process."""
