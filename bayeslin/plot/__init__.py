"""Plots of a `Fit`."""
