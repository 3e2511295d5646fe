"""The methods of a Gaussian process: each finds or draws its hyperparameters."""
