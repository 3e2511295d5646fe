"""The residuals, drawn so that each assumption of the model can be seen to hold or fail."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from scipy.special import betaincinv

from bayeslin.checks.inputs import require, some
from bayeslin.checks.residuals import Residuals, standardized_residuals
from bayeslin.errors import UnsupportedError
from bayeslin.model.families.noise import Noise
from bayeslin.plot import style
from bayeslin.plot.style import BLUE, GREY, INK, RED
from bayeslin.results.fit import Fit

PANELS = {
    "fitted": "Linearity",
    "spread": "Constant variance",
    "quantiles": "Shape of the noise",
    "order": "Independence",
}
MAX_POINTS, EXTREMES, MAX_NAMED = 2000, 20, 3
RESIDUAL = "standardized residual"


def residuals(
    fit: Fit, *, show: str | Iterable[str] = tuple(PANELS), ax: Axes | None = None
) -> np.ndarray:
    """Plot the standardized residuals in the ways that show a broken assumption.

    The line through the points averages every row, also where only some are drawn. Rows far
    beyond what the noise should give are red, and the worst are named by their index.

    Parameters
    ----------
    show
        One or more of "fitted" (against the fitted value), "spread" (their size against it),
        "quantiles" (against those of the likelihood's noise) and "order" (in row order).
    ax
        Axes to draw in, if there is one panel.

    Returns
    -------
    The axes, as a flat array.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.3], method="ols")
    >>> residuals(line)[0].get_xlabel()
    'fitted y'
    """
    kinds = [style.choice(kind, PANELS) for kind in style.listed(show)]
    noise, found = residuals_to_show(fit)
    z, counts, count = found.z, found.rows.counts, len(found.z)
    extremes = np.argsort(-np.abs(z))[:EXTREMES]
    shown = np.union1d(some(count, MAX_POINTS), extremes)
    # Beyond this, the noise puts a row in about one data set of twenty.
    limit = noise.quantile(1 - 0.025 / max(counts.sum(), 1), **found.values)
    far = extremes[np.abs(z[extremes]) > limit]

    grid = style.panels(ax, len(kinds), 2, (4.1, 3.1))
    for kind, panel in zip(kinds, grid, strict=True):
        x, y, labels = found.fitted, z, (f"fitted {style.response(fit)}", RESIDUAL)
        if kind == "spread":
            y, labels = np.sqrt(np.abs(z)), (labels[0], "root of the residual's size")
        elif kind == "order":
            x, labels = np.arange(count), ("position of the row", RESIDUAL)
        if kind == "quantiles":
            x, labels = _quantiles(panel, noise, found, shown), ("quantile of the noise", RESIDUAL)
        else:
            cap = limit**0.5 if kind == "spread" else limit  # so that no one row bends the line
            panel.plot(*_trend(x, y.clip(-cap, cap), counts), color=INK, lw=1.5, zorder=3)
        if kind in ("fitted", "order"):
            panel.axhline(0, color=GREY, lw=0.8, zorder=0)
        panel.scatter(x[shown], y[shown], color=BLUE, **style.dots(len(shown)))
        panel.scatter(x[far], y[far], color=RED, marker="D", s=20, lw=0)
        panel.set(xlabel=labels[0], ylabel=labels[1])
        panel.set_title(PANELS[kind], fontsize="medium")
        _name(panel, [(found.rows.index[i], x[i], y[i]) for i in far])
    if len(shown) < count:
        note = f"{style.subsample_note(MAX_POINTS, count)}, and the {EXTREMES} largest residuals"
        if ax is None:
            grid[0].figure.supxlabel(note, fontsize="small")
        else:
            style.legend(ax, note)
    return grid


def residuals_to_show(fit: Fit) -> tuple[Noise, Residuals]:
    """The noise that the training rows' residuals should follow, and those residuals."""
    noise = require(fit).model.likelihood
    if not isinstance(noise, Noise) or fit.model.design.encoder.specials:
        raise UnsupportedError(
            "Standardized residuals need added noise and no special term, which this model does "
            "not meet. Use bl.plot.ppc, or bl.plot.calibration(fit, X, y) on held-out rows."
        )
    found = standardized_residuals(fit)
    if not found.scale:
        raise UnsupportedError(
            "The model fits its rows exactly, so they leave no residuals to show. "
            "Judge it on held-out rows, with bl.plot.predictive(fit, X, y)."
        )
    return noise, found


def _trend(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of x and y in runs of neighbouring x, each overlapping the next by half."""
    order, parts = np.argsort(x, kind="stable"), int(np.clip(len(x) ** 0.5 / 1.5, 3, 40))
    part = np.arange(len(x)) * parts // len(x)
    sums = [np.bincount(part, (counts * each)[order], parts) for each in (1, x, y)]
    total, along, height = (each[1:] + each[:-1] for each in sums)
    return along[total > 0] / total[total > 0], height[total > 0] / total[total > 0]


def _quantiles(ax: Axes, noise: Noise, found: Residuals, shown: np.ndarray) -> np.ndarray:
    """Draw the line and the 95% range of each order statistic, and give each row's place."""
    order, counts = np.argsort(found.z, kind="stable"), found.rows.counts
    rank, total = np.empty(len(order)), counts.sum()
    rank[order] = np.cumsum(counts[order]) - counts[order] / 2
    shown, x = shown[np.argsort(rank[shown])], np.zeros(len(order))
    band = betaincinv(rank[shown] + 0.5, total - rank[shown] + 0.5, [[0.025], [0.975]])
    q = np.vstack([rank[shown] / total, band])
    x[shown], lower, upper = noise.quantile(q, **found.values)
    ends = x[shown[[0, -1]]]
    ax.plot(ends, ends, color=INK, lw=1)
    extremes = np.append(ends, np.take(found.z, [order[0], order[-1]]))
    reach = 1.3 * np.abs(extremes).max()  # heavy tails would run far
    lower, upper = np.clip([lower, upper], -reach, reach)
    ax.fill_between(x[shown], lower, upper, color=GREY, alpha=0.3, lw=0)
    return x


def _name(ax: Axes, rows: list[tuple[object, float, float]]) -> None:
    """Label the worst rows, but none on a line of text that is already taken."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    gap, taken = 1.6 * style.points("small") / style.extent(ax)[1] * (top - bottom), [np.inf]
    for label, x, y in rows[:MAX_NAMED]:
        if np.abs(np.subtract(taken, y)).min() > gap:
            beside = [other for _, other, level in rows if abs(level - y) < gap and other != x]
            near = [other for other in beside if abs(other - x) < (right - left) / 6]
            is_left = x < near[0] if near else x > (left + right) / 2
            side, align = (-5, "right") if is_left else (5, "left")
            place: style.Look = {"textcoords": "offset points", "ha": align, "va": "center"}
            ax.annotate(style.literal(label), (x, y), (side, 0), fontsize="small", **place)
            taken.append(y)
