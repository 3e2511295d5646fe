"""The posterior mode of a Gaussian process's hyperparameters."""

from bayeslin.gp.model import GPModel
from bayeslin.gp.posteriors import GPPoint
from bayeslin.gp.search.objective import Objective
from bayeslin.gp.search.peaks import best_point
from bayeslin.inference.options import Run


def fit(
    model: GPModel, run: Run, *, starts: int = 3, max_iter: int = 500, history: bool = False
) -> GPPoint:
    return best_point(Objective.of(model, "mode"), run.seed, starts, max_iter, history)
