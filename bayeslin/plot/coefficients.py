"""The coefficients beside least squares."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes

from bayeslin.checks.least_squares import flat_system
from bayeslin.errors import flag, fraction, whole
from bayeslin.inference.ols import least_squares
from bayeslin.model.families.noise import Noise
from bayeslin.model.priors.base import Column
from bayeslin.plot import style
from bayeslin.plot.parameters import largest, model_with_columns
from bayeslin.plot.style import BLUE, GREY, ORANGE
from bayeslin.results.fit import Fit

MAX_SHOWN = 30
ROW_INCHES = 0.26


def coef(
    fit: Fit,
    columns: Column | Iterable[Column] | None = None,
    *,
    level: float = 0.95,
    per_sd: bool = True,
    most: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each coefficient's estimate and interval beside least squares, where that is unique.

    Least squares is left out if the model has a link or a special term.

    Parameters
    ----------
    columns
        The columns or terms to show, by name or position. By default, all of them.
    per_sd
        Whether to show the effect of one sd of each column, so that columns in different units
        can be compared.
    most
        Of more coefficients than this, the largest are shown. The default is 30, or as many
        as `ax` has room for.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols")
    >>> coef(line, per_sd=False).get_xlabel()
    'change in y for one unit of the column'
    """
    model = model_with_columns(fit)
    design, count = model.design, len(fit.names)
    wanted = (
        np.arange(count) if columns is None else design.encoder.positions(style.listed(columns))
    )
    if most is None:
        room = (
            MAX_SHOWN if ax is None else style.extent(style.axes(ax))[1] / style.points(None) / 1.3
        )
        most = int(np.clip(room, 1, MAX_SHOWN))
    shown = wanted if len(wanted) <= whole("most", most) else largest(fit, wanted)[:most]
    unit = model.scaling.sd if flag("per_sd", per_sd) else 1
    series, level = [(_estimate(fit), fit.posterior, BLUE, "o")], fraction("level", level)
    is_least_squares = not fit.uses_priors and model.likelihood.is_normal
    if model.is_line_plus_noise and not is_least_squares:
        system = flat_system(design, model.intercept.is_present)
        if system.dof > 0 and not system.dependent:  # otherwise it is one answer of many
            series.append(("least squares", least_squares(system), ORANGE, "s"))

    ax = style.axes(ax, (6.4, 1.3 + ROW_INCHES * max(len(shown), 2)))
    ax.axvline(0, color=GREY, lw=0.8)
    for i, (name, found, colour, marker) in enumerate(series):
        at = np.arange(len(shown)) + 0.3 * (i - (len(series) - 1) / 2)
        if found.has_spread:
            lower, upper, _ = found.intervals(level)["coef"]
            ax.hlines(at, (lower * unit)[shown], (upper * unit)[shown], color=colour, lw=1.5)
            name += f", {100 * level:g}% interval"
        ax.plot((found.estimates["coef"] * unit)[shown], at, marker, color=colour, ms=4, label=name)
    ax.set_yticks(range(len(shown)), [style.literal(fit.names[j]) for j in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    step = "sd" if per_sd else "unit"
    subject = style.response(fit) if isinstance(model.likelihood, Noise) else "the linear predictor"
    ax.set_xlabel(f"change in {subject} for one {step} of the column")
    cut = f"the largest {len(shown):,} of {len(wanted):,} coefficients"
    style.legend(ax, cut * (len(shown) < len(wanted)))
    return ax


def _estimate(fit: Fit) -> str:
    if fit.posterior.has_draws:
        return "posterior mean"
    return {"ols": "least squares", "mle": "maximum likelihood"}.get(fit.method, "posterior mode")
