"""The general route: coordinates for the NumPyro program of any family and any terms."""
