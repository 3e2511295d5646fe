"""The exact posterior of a Gaussian process whose hyperparameters are all fixed."""

from bayeslin.gp.model import GPModel
from bayeslin.gp.posteriors import GPPoint
from bayeslin.inference.options import Run


def fit(model: GPModel, run: Run) -> GPPoint:
    return GPPoint.at(model, model.hypers)
