"""The posterior mode of a Gaussian process's hyperparameters."""

from bayeslin.inference.gp.objective import Objective
from bayeslin.inference.gp.search import best_point
from bayeslin.inference.options import Run
from bayeslin.model.gp import GPModel
from bayeslin.results.gp import GPPoint


def fit(
    model: GPModel, run: Run, *, starts: int = 3, max_iter: int = 500, history: bool = False
) -> GPPoint:
    return best_point(Objective.of(model, "mode"), run.seed, starts, max_iter, history)
