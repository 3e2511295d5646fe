"""The posterior predictive distribution against the data."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from bayeslin.checks.inputs import require, response_columns, some
from bayeslin.data.arrays import as_matrix
from bayeslin.data.columns import as_column
from bayeslin.data.formula.factors import Category
from bayeslin.data.rows import Rows, rows_at
from bayeslin.data.table import as_table
from bayeslin.errors import fraction
from bayeslin.plot import style
from bayeslin.plot.style import BLUE, INK, RED
from bayeslin.results.fit import Fit
from bayeslin.results.prediction import predict

CURVE_POINTS = 600
MAX_POINTS, MAX_INTERVALS = 2000, 500


def predictive(
    fit: Fit,
    X: object = None,
    y: object = None,
    *,
    weights: object = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Plot what the fit predicts against what was seen.

    Where the model is a function of one numeric column, such as `y ~ bs(x, df=6)`, it draws the
    data, the mean, and bands for the mean and for a new observation. Otherwise it draws each
    row's prediction and interval against its observed value.

    Parameters
    ----------
    X, y, weights
        Held-out rows, to show in place of the training rows. For a curve, X alone sets how
        far it reaches.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols")
    >>> predictive(line, [0, 10]).lines[0].get_xdata()[[0, -1]]
    array([ 0., 10.])
    """
    level = fraction("level", level)
    if not _is_curve(require(fit)):
        rows = style.rows_of(fit, X, y, weights)
        return _against_observed(fit, rows, level, style.axes(ax))
    design, reach = fit.model.design, np.empty(0)
    if X is not None and y is None and not _has_response(fit, X):
        reach, X = _along(fit, design.encoder.rows(X), X), None
        if not design.has_rows:
            return _curve(fit, reach, design.moments.mean_weight, level, style.axes(ax))
    rows = style.rows_of(fit, X, y, weights)
    x, shown, ax = _along(fit, rows, X), some(len(rows), MAX_POINTS), style.axes(ax)
    label = "data" if X is None else "held-out data"
    ax.scatter(x[shown], rows.y[shown], color=INK, label=label, zorder=2, **style.dots(len(shown)))
    weight, note = (
        np.average(rows.weights, weights=rows.counts),
        style.subsample_note(len(shown), len(rows)),
    )
    return _curve(fit, np.append(reach, x), weight, level, ax, note)


def _is_curve(fit: Fit) -> bool:
    """Whether the mean is defined all along one numeric column."""
    design = fit.model.design
    recipe = design.encoder.recipe
    if recipe and any(isinstance(factor, Category) for factor in recipe.factors):
        return False
    is_one_column = len(fit.names) == len(design.encoder.columns) == 1
    return design.raw is not None or (is_one_column and not design.encoder.specials)


def _has_response(fit: Fit, X: object) -> bool:
    finds_y, table = fit.model.design.encoder.finds_y, as_table(X)
    return finds_y and table is not None and set(response_columns(fit)) <= table.keys.keys()


def _along(fit: Fit, rows: Rows, X: object) -> np.ndarray:
    """Where each row lies along the curve's column. X is None for the training rows."""
    design = fit.model.design
    if design.raw is None:
        return rows.X @ np.ones(1)
    if X is None:
        return design.raw
    name, table = design.encoder.columns[0], as_table(X)
    x = as_column(name, table[name]) if table and name in table.keys else as_matrix(X)[:, 0]
    return x if rows.given is None else x[rows.given[1]]


def _curve(fit: Fit, x: np.ndarray, weight: float, level: float, ax: Axes, note: str = "") -> Axes:
    design = fit.model.design
    grid, encoder = np.linspace(np.nanmin(x), np.nanmax(x), CURVE_POINTS), design.encoder
    if design.raw is None:
        line, name = rows_at(grid[:, None]), fit.names[0]
    else:
        name = encoder.columns[0]
        line = encoder.rows({name: grid})
    mean = predict(fit.posterior, line, level, noise=False)
    ax.plot(grid, mean.mean, color=BLUE, label="mean", zorder=3)
    if fit.posterior.has_spread:
        weighted = replace(line, weights=np.full(CURVE_POINTS, weight))
        new = predict(fit.posterior, weighted, level, noise=True)
        row = "a new row" if weight == 1 else f"a row of weight {weight:.3g}"
        for band, alpha, what in ((mean, 0.35, "the mean"), (new, 0.13, row)):
            label = f"{100 * level:g}% for {what}"
            ax.fill_between(
                grid, band.lower, band.upper, color=BLUE, alpha=alpha, lw=0, label=label
            )
    is_date = encoder.recipe and encoder.recipe.sources[0].kind == "date"
    if is_date and name == encoder.columns[0]:  # in days since 1970, as matplotlib's dates are
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ax.set(xlabel=style.literal(name), ylabel=style.response(fit))
    style.legend(ax, note)
    return ax


def _against_observed(fit: Fit, rows: Rows, level: float, ax: Axes) -> Axes:
    count, rows = len(rows), rows.take(some(len(rows), MAX_INTERVALS))
    found = predict(fit.posterior, rows, level, noise=True)
    missed, dots = np.zeros(len(rows), dtype=bool), style.dots(len(rows))
    dots["alpha"] = 1
    if fit.posterior.has_spread:
        rounding = 1e-12 * np.abs(rows.y).max()  # an exact fit's intervals have no width
        missed = (rows.y < found.lower - rounding) | (rows.y > found.upper + rounding)
        label, alpha = f"{100 * level:g}% interval", 0.4 if len(rows) < 150 else 0.15
        ax.vlines(rows.y, found.lower, found.upper, color=BLUE, alpha=alpha, lw=1, label=label)
    ax.scatter(rows.y[~missed], found.mean[~missed], color=BLUE, label="mean", zorder=2, **dots)
    if missed.any():
        label = f"missed ({np.average(missed, weights=rows.counts):.1%})"
        x, y = rows.y[missed], found.mean[missed]
        ax.scatter(x, y, s=1.4 * dots["s"], color=RED, marker="D", lw=0, label=label, zorder=3)
    ends = [rows.y.min(), rows.y.max()]
    ax.plot(ends, ends, color=INK, lw=1, ls="--", label="predicted = observed")
    ax.set(xlabel=f"observed {style.response(fit)}", ylabel=f"predicted {style.response(fit)}")
    style.legend(ax, style.subsample_note(len(rows), count))
    return ax
