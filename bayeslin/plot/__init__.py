"""Plots in matplotlib. Each returns its axes, and none calls `show` or changes a setting."""

from bayeslin.plot.assumptions import residuals
from bayeslin.plot.chains import trace
from bayeslin.plot.coefficients import coef
from bayeslin.plot.penalties import path
from bayeslin.plot.predictions import predictive
from bayeslin.plot.priors import prior_posterior
from bayeslin.plot.replicates import calibration, ppc
from bayeslin.plot.routes import descent
from bayeslin.plot.subsets import selection
from bayeslin.plot.surfaces import contours

__all__ = [
    "calibration",
    "coef",
    "contours",
    "descent",
    "path",
    "ppc",
    "predictive",
    "prior_posterior",
    "residuals",
    "selection",
    "trace",
]
