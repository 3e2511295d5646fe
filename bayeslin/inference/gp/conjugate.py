"""The exact posterior of a Gaussian process whose hyperparameters are all fixed."""

from bayeslin.inference.options import Run
from bayeslin.model.gp import GPModel
from bayeslin.results.gp import GPPoint


def fit(model: GPModel, run: Run) -> GPPoint:
    return GPPoint.at(model, model.hypers)
