"""The coefficients beside least squares."""

from typing import Any

import numpy as np

from bayeslin.checks.least_squares import compare_ols
from bayeslin.errors import InputError, whole
from bayeslin.plot.style import BLUE, GREY, ORANGE, axes, legend, literal
from bayeslin.results.fit import Fit


def coef(
    fit: Fit, *, level: float = 0.95, per_sd: bool = True, most: int = 30, ax: Any = None
) -> Any:
    """Plot each coefficient's estimate and interval beside those of least squares.

    With `per_sd`, each is the effect of one sd of its column, so that columns in different
    units can be compared. Of more than `most` coefficients, the largest are shown.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols")
    >>> coef(line, per_sd=False).get_xlabel()
    'change in y for one unit of the column'
    """
    table, count = compare_ols(fit, level), len(fit.names)
    if not count:
        raise InputError("This fit has no columns, so there is nothing to plot. Use summary.")
    sd = fit.model.scaling.sd
    shown = np.arange(count)
    if count > whole("most", most):
        shown = np.argsort(-np.abs(fit.coef * sd), kind="stable")[:most]
    values = table.iloc[-count:].mul(sd if per_sd else 1, axis=0).iloc[shown]

    ax = axes(ax, (6.4, 1.5 + 0.27 * len(shown)))
    ax.axvline(0, color=GREY, lw=0.8)
    series = [(fit.method, "estimate", "", BLUE, "o")]
    if "ols_lower" in values and fit.method != "ols":  # without errors it is not worth showing
        series.append(("least squares", "ols", "ols_", ORANGE, "s"))
    for i, (name, estimate, prefix, colour, marker) in enumerate(series):
        at = np.arange(len(shown)) + 0.3 * (i - (len(series) - 1) / 2)
        if f"{prefix}lower" in values:
            ax.hlines(at, values[f"{prefix}lower"], values[f"{prefix}upper"], color=colour, lw=1.5)
            name += f", {100 * level:g}% interval"
        ax.plot(values[estimate], at, marker, color=colour, ms=4, label=name)
    ax.set_yticks(range(len(shown)), [literal(fit.names[j]) for j in shown])
    response = literal(fit.model.design.encoder.response)
    ax.set_xlabel(f"change in {response} for one {'sd' if per_sd else 'unit'} of the column")
    ax.set_ylim(len(shown) - 0.4, -0.6)
    if len(shown) < count:
        ax.set_ylabel(f"the largest {len(shown)} of {count:,}")
    legend(ax)
    return ax
