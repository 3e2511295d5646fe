"""The posterior predictive distribution against the data."""

from typing import Any

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, fraction
from bayeslin.plot.style import BLUE, INK, ORANGE, axes, legend, literal, some_rows
from bayeslin.results.fit import Fit
from bayeslin.results.prediction import predict

CURVE_POINTS = 400


def predictive(
    fit: Fit, X: Any = None, y: Any = None, *, level: float = 0.95, ax: Any = None
) -> Any:
    """Plot what the fit predicts against what was seen.

    With one column, it draws the data, the mean, and bands for the mean and for a new
    observation. With more, it draws each row's prediction and interval against its observed
    value. Give `X` and `y` to show held-out rows and not the training rows.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols")
    >>> predictive(line).get_ylabel()
    'y'
    """
    design, level = fit.model.design, fraction("level", level)
    rows = design.rows if X is None else design.encoder.rows(X, y)
    if len(fit.names) > 1 and not len(rows.y):
        raise InputError("With several columns, the plot needs observed values. Give y too.")
    ax = axes(ax)
    (_curve if len(fit.names) == 1 else _against_observed)(fit, rows, level, ax)
    legend(ax)
    return ax


def _curve(fit: Fit, rows: Rows, level: float, ax: Any) -> None:
    grid = np.linspace(rows.X.min(), rows.X.max(), CURVE_POINTS)
    ones, weight = np.ones(CURVE_POINTS), rows.weights.mean()
    line = Rows(grid[:, None], np.empty(0), weight * ones, ones, range(CURVE_POINTS))
    mean = predict(fit.posterior, line, level, noise=False)
    if len(rows.y):
        shown, cut = some_rows(rows, 2000)
        size = 14 if len(shown) < 300 else 5
        ax.scatter(
            shown.X[:, 0], shown.y, s=size, color=INK, alpha=0.6, lw=0, label=f"data{cut}", zorder=2
        )
    ax.plot(grid, mean.mean, color=BLUE, label="mean", zorder=3)
    if fit.posterior.has_spread:
        new = predict(fit.posterior, line, level, noise=True)
        for band, alpha, name in ((mean, 0.35, "the mean"), (new, 0.13, "a new row")):
            label = f"{100 * level:g}% for {name}"
            ax.fill_between(
                grid, band.lower, band.upper, color=BLUE, alpha=alpha, lw=0, label=label
            )
    ax.set(xlabel=literal(fit.names[0]), ylabel=literal(fit.model.design.encoder.response))


def _against_observed(fit: Fit, rows: Rows, level: float, ax: Any) -> None:
    rows, cut = some_rows(rows, 500)
    found = predict(fit.posterior, rows, level, noise=True)
    missed = np.zeros(len(rows), dtype=bool)
    if fit.posterior.has_spread:
        missed = (rows.y < found.lower) | (rows.y > found.upper)
        label, alpha = f"{100 * level:g}% interval", 0.4 if len(rows) < 100 else 0.13
        ax.vlines(rows.y, found.lower, found.upper, color=BLUE, alpha=alpha, lw=1, label=label)
    ax.scatter(rows.y[~missed], found.mean[~missed], s=10, color=BLUE, lw=0, label="mean", zorder=2)
    if missed.any():
        label = f"missed ({missed.mean():.1%})"
        ax.scatter(
            rows.y[missed],
            found.mean[missed],
            s=16,
            color=ORANGE,
            marker="D",
            lw=0,
            label=label,
            zorder=3,
        )
    ends = [rows.y.min(), rows.y.max()]
    ax.plot(ends, ends, color=INK, lw=1, ls="--", label="predicted = observed")
    response = literal(fit.model.design.encoder.response)
    ax.set(xlabel=f"observed {response}{cut}", ylabel=f"predicted {response}")
