"""The steps that optimizers take to the mode."""

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes

from bayeslin.checks.inputs import linear_model, require
from bayeslin.errors import InputError, UnsupportedError, counted
from bayeslin.gaussian.objective import objective_of
from bayeslin.inference.map import solve
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.base import Column
from bayeslin.plot import style
from bayeslin.plot.parameters import model_with_columns
from bayeslin.plot.plane import Plane, pair_of
from bayeslin.plot.style import COLOURS, DASHES, GREY, INK
from bayeslin.plot.surfaces import frame
from bayeslin.results.fit import Fit

ROUNDING = 1e-15  # of the objective's first value: a smaller gap is rounding error
MAX_MARKED = 60


def descent(
    fits: Fit | Mapping[str, Fit],
    columns: Column | Iterable[Column] | None = None,
    *,
    show: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how optimizers approach the mode. Each fit needs `history=True`.

    Parameters
    ----------
    fits
        One fit, or a dict of fits by name.
    columns
        The two columns whose coefficients the steps are drawn in. By default, the two with
        the largest effects.
    show
        "steps" draws each route over the contours of the first fit's objective. "objective"
        draws how far above its minimum that is, by iteration. The default is "steps" where
        there are two columns, or two are named.

    Examples
    --------
    >>> import bayeslin as bl
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]], [1, 3, 2, 4, 6, 5]
    >>> options = {"prior": bl.Normal(penalty=1), "method": "map", "history": True}
    >>> fits = {name: bl.fit(X, y, solver=name, **options) for name in ("gradient", "newton")}
    >>> descent(fits, show="objective").get_xlabel()
    'iteration'
    """
    named = dict(fits) if isinstance(fits, Mapping) else {"": fits}
    if not named:
        raise InputError("There are no fits to plot. Give one, or a dict of them by name.")
    for fit in named.values():
        if require(fit).history is None:
            raise UnsupportedError(
                "This fit kept no history. Fit again with method='map' or 'svi', and history=True."
            )
    first = next(iter(named.values()))
    if show is None:
        is_plane = "coef" in first.model.parameters and len(first.names) == 2
        show = "steps" if columns is not None or is_plane else "objective"
    is_steps = style.choice(show, ("steps", "objective")) == "steps"
    if is_steps and len({linear_model(fit).design.encoder.names for fit in named.values()}) > 1:
        raise InputError("The fits have different columns. Compare them with show='objective'.")
    pair = pair_of(first, columns) if is_steps else np.empty(0, dtype=int)
    ax = style.axes(ax, (5.6, 5.2) if is_steps else (6.4, 4.4))
    entries: list[style.Entry] = []
    for i, (name, fit) in enumerate(named.items()):
        count = len(fit.history.objective) - 1
        route = fit.history.coef[:, pair].T if is_steps else (np.arange(count + 1), _gaps(fit))
        look: style.Look = {
            "color": COLOURS[i % len(COLOURS)],
            "ls": DASHES[i % len(DASHES)],
            "lw": 1.3,
        }
        (line,) = ax.plot(*route, marker="o", ms=3, markevery=slice(MAX_MARKED), **look)
        steps = counted(count, "step")
        entries.append((line, f"{style.literal(name)}, {steps}" if name != "" else steps))
    if is_steps:
        _ground(ax, first, pair)
        entries.append((ax.plot(*first.coef[pair], "*", color=INK, ms=10)[0], "end"))
    else:
        if max(len(fit.history.objective) for fit in named.values()) > 100:
            ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        else:
            ax.locator_params("x", integer=True)
        ax.set(xlabel="iteration", ylabel="objective above its minimum", yscale="log")
    style.legend(ax, entries=entries)
    return ax


def _gaps(fit: Fit) -> np.ndarray:
    """The minimum is found afresh, since this optimizer may have stopped short of it."""
    values = fit.history.objective
    least = values.min()
    if isinstance(fit.model, LinearModel) and fit.model.likelihood.is_normal:
        objective = objective_of(fit.model)
        least = min(least, objective.problem().value(solve(objective).w))
    return np.maximum(values - least, ROUNDING * (abs(values[0]) or 1))


def _ground(ax: Axes, fit: Fit, pair: np.ndarray) -> None:
    """The objective's contours, under the routes that are already drawn."""
    model, corners = model_with_columns(fit), ax.dataLim.get_points()
    span, unit = np.ptp(corners, axis=0), model.scaling.scale[pair]
    margin = np.maximum(0.15 * span, 0.15 * (np.max(span * unit) or 1) / unit)
    window = corners + np.outer([-1, 1], margin)
    if fit.sigma and not model.prior.principal_components:
        u, v = np.linspace(window[0], window[1], 201).T
        logs = Plane.of(fit, pair).log_posterior(u, v)
        levels = logs.max() - np.ptp(logs) * np.linspace(1, 0.03, 12) ** 2.5
        ax.contour(u, v, logs, levels, colors=GREY, linewidths=0.5, linestyles="-", zorder=0)
    frame(ax, fit, pair, window)
