"""What a method returns, and the `Fit` that presents it."""
