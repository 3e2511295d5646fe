"""The modes along a range of penalties, and their error on held-out rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bayeslin.checks.inputs import require
from bayeslin.errors import flag
from bayeslin.plot import style
from bayeslin.plot.style import BLUE, COLOURS, DASHES, GREY, INK
from bayeslin.results.path import Path


def path(found: Path, *, show: str = "coef", per_sd: bool = True, ax: Axes | None = None) -> Axes:
    """Plot each coefficient against the penalty. The seven that matter most are named.

    Parameters
    ----------
    found
        The result of `bayeslin.path`. If it was cross-validated, a line marks the best penalty.
    show
        "coef", or "error" for the held-out error with its standard error.
    per_sd
        Whether to show the effect of one sd of each column, and not of one unit.

    Examples
    --------
    >>> import bayeslin as bl
    >>> X = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]]
    >>> path(bl.path(X, [1, 3, 2, 4, 6, 5])).get_xlabel()
    'penalty'
    """
    order = np.argsort(require(found, Path, "bl.path").penalties)
    x = found.penalties[order]
    if style.choice(show, ("coef", "error")) == "error":
        error, se, ax = found.error[order], found.error_se[order], style.axes(ax)
        (line,) = ax.plot(x, error, color=BLUE, marker="o" if len(x) < 20 else "", ms=4)
        band = ax.fill_between(x, error - se, error + se, color=BLUE, alpha=0.2, lw=0)
        entries: list[style.Entry] = [(line, "cross-validated error"), (band, "one standard error")]
        ax.set_ylabel("mean squared error on held-out rows")
    else:
        unit = found.column_sd if flag("per_sd", per_sd) else 1
        ax = style.axes(ax)
        entries = _coefficients(ax, found, x, (found.coef * unit)[order])
        ax.set_ylabel(f"change in the response for one {'sd' if per_sd else 'unit'}")
    if found.validation is not None:
        best = found.best.penalty or 0.0
        entries.append((ax.axvline(best, color=INK, lw=1, ls=":"), f"best, {best:.3g}"))
    if x[0] > 0:
        ax.set_xscale("log")
    elif x[-1] > 0:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(x[x > 0][0])))
    ax.margins(x=0.02)
    ax.set_xlabel("penalty")
    style.legend(ax, entries=entries)
    return ax


def _coefficients(ax: Axes, found: Path, x: np.ndarray, coef: np.ndarray) -> list[style.Entry]:
    """A column matters by the area under its curve, which favours those that enter first."""
    ranked = np.argsort(-np.abs(found.coef * found.column_sd).sum(axis=0), kind="stable")
    named, others = ranked[: len(COLOURS)], ranked[len(COLOURS) :]
    ax.axhline(0, color=GREY, lw=0.8)
    entries: list[style.Entry] = []
    marker = "o" if len(x) < 10 else ""
    for i, j in enumerate(named):
        look: style.Look = {"color": COLOURS[i], "ls": DASHES[i // 4], "marker": marker, "ms": 4}
        entries.append((ax.plot(x, coef[:, j], **look)[0], style.literal(found.names[j])))
    if len(others):
        curves = [np.column_stack([x, coef[:, j]]) for j in others if coef[:, j].any()]
        rest = ax.add_collection(LineCollection(curves, color=GREY, lw=0.6, alpha=0.7, zorder=1))
        ax.autoscale_view()
        entries.append((rest, f"{len(others):,} more"))
    return entries
