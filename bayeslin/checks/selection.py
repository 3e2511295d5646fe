"""Choose a few columns that predict as the whole fit does (Piironen et al. 2020).

The small models are fitted to the full model's predictions, and not to y. Those are free of
noise, so the search overfits far less than stepwise regression does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.checks.importance import good_k, log_sum, psis, require_draws
from bayeslin.checks.inputs import require_linear, some, thinned
from bayeslin.errors import whole
from bayeslin.model.linear import LinearModel
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table

MOST_ROWS = 2000
MOST_DRAWS = 1000
SIZES_BEYOND = 5  # how far the search goes on past the suggested size, to show the plateau


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """`names` is the suggested subset: the first `size` of the columns in `order`.

    `table` has a row for each size. Its `loss` is how much lower the leave-one-out log density
    of all the rows is than the full fit's, and `se` is the standard error of that.
    """

    order: list[str]
    size: int
    table: Table

    @property
    def names(self) -> list[str]:
        return self.order[: self.size]

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def select(fit: Fit, most: int = 100) -> Selection:
    """Projection-predictive forward selection from a linear fit that has draws.

    Each step adds the column that best reproduces the fit's predictions. The suggested size is
    the smallest whose loss is within one standard error of none. Columns that the prior leaves
    `free` come first and are always kept. The best fit to select from is usually the horseshoe.

    Parameters
    ----------
    most
        The search ends at this many columns.

    Examples
    --------
    >>> import bayeslin as bl
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 6))
    >>> select(bl.fit(X, 3 * X[:, 4] + X[:, 1] + rng.normal(size=100))).names
    ['x4', 'x1']
    """
    model = require_linear(fit).model
    require_draws(fit.posterior)
    kept = list(model.priors.free) if len(model.priors.shrunk) else []
    most = max(whole("most", most), len(kept))
    judge = _Judge(fit.posterior)
    order: list[int] = []
    found, size = [], None
    for column, mean, left in _projections(model, judge, kept):
        order += [] if column is None else [column]
        found.append(judge.loss(mean, left))
        if size is None and len(order) >= len(kept) and found[-1][0] <= found[-1][1]:
            size = len(order)
        if len(order) >= (most if size is None else min(most, size + SIZES_BEYOND)):
            break
    notes = list(judge.notes)
    if size is None:
        size = len(order)
        if size == most < len(fit.names):
            notes.append(f"No subset of {most} columns predicts as well. Raise most= to go on.")
    names = [fit.names[j] for j in order]
    loss, se = np.transpose(found)
    table = Table({"added": ["", *names], "loss": loss, "se": se})
    table.index.name = "size"
    table.attrs = {
        "header": [f"Suggested: the first {size} of {len(fit.names):,} columns"],
        "notes": notes,
    }
    return Selection(names, size, table)


class _Judge:
    """Scores a projection by the full fit's importance weights for leaving each row out."""

    def __init__(self, posterior: Any) -> None:
        every, few = posterior.model.design.rows, thinned(posterior, MOST_DRAWS)
        self.model, self.draws = posterior.model, few.flat
        self.rows = every.take(some(len(every), MOST_ROWS))
        pointwise = few.log_likelihood(self.rows)
        self.log_weights, k = psis(pointwise, self.rows.counts)
        self.reference, self.notes = log_sum(self.log_weights + pointwise), []
        if len(every) > MOST_ROWS:
            self.notes.append(f"The loss is measured on {MOST_ROWS:,} of the {len(every):,} rows.")
        if poor := int(np.sum(k > good_k(len(pointwise)))):
            self.notes.append(
                f"Leaving out is only roughly approximated for {poor} rows (high Pareto k)."
            )

    def loss(self, mean: np.ndarray, left: np.ndarray) -> tuple[float, float]:
        """The loss and its error, for these draws of the mean. What is `left` joins the noise."""
        likelihood, rows = self.model.likelihood, self.rows
        values = {name: self.draws[name][:, None] for name in likelihood.hypers()}
        variance = self.draws["sigma"] ** 2 + np.maximum(left, 0) / self.model.n + 1e-200
        scale = np.sqrt(variance[:, None] / rows.weights)
        logs = likelihood.log_density((rows.y - mean) / scale, **values) - np.log(scale)
        gaps, n = self.reference - log_sum(self.log_weights + logs), self.model.n
        average = np.average(gaps, weights=rows.counts)
        spread = np.average((gaps - average) ** 2, weights=rows.counts)
        return n * average, n * np.sqrt(spread / rows.counts.sum())


def _projections(
    model: LinearModel, judge: _Judge, first: list[int]
) -> Iterator[tuple[int | None, np.ndarray, np.ndarray]]:
    """For each size: the column added, each draw's projected mean, and the squares left out.

    Gram-Schmidt runs on the root of the scatter, so its cost does not grow with the rows. The
    judge's rows ride along beneath it.
    """
    moments, centre, coef = model.design.moments, model.scaling.centre, judge.draws["coef"]
    root = moments.root[:, :-1]
    root = np.vstack([root, np.sqrt(moments.weight) * (moments.mean[:-1] - centre)])
    columns, fitted = np.vstack([root, np.asarray(judge.rows.X) - centre]), coef @ root.T
    mean = np.tile((judge.draws["intercept"] + coef @ centre)[:, None], len(judge.rows))
    left, original, waiting = np.sum(fitted**2, axis=1), np.sum(root**2, axis=0), list(first)
    yield None, mean, left
    while True:
        lengths = np.sum(columns[: len(root)] ** 2, axis=0)
        new = model.scaling.varies & (lengths > 1e-16 * original)
        if not new.any():
            return
        gains = (fitted.mean(axis=0) @ columns[: len(root)]) ** 2 / np.where(new, lengths, 1)
        best = waiting.pop(0) if waiting else int(np.argmax(np.where(new, gains, -1)))
        direction = columns[:, best] / np.sqrt(lengths[best])
        along = fitted @ direction[: len(root)]
        mean, left = mean + np.outer(along, direction[len(root) :]), left - along**2
        columns -= np.outer(direction, direction[: len(root)] @ columns[: len(root)])
        yield best, mean, left
