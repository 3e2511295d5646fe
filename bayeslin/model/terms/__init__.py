"""The parts whose sum is the linear predictor."""
