"""The distributions of the response, given its linear predictor."""
