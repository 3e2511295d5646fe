"""Plots of a `Fit`, in matplotlib. Each returns its axes, and none calls `show`."""

from bayeslin.plot.coefficients import coef
from bayeslin.plot.predictions import predictive

__all__ = ["coef", "predictive"]
