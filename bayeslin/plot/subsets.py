"""How much a fit loses when it is cut down to a few terms."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from bayeslin.checks.inputs import require
from bayeslin.plot import style
from bayeslin.plot.style import BLUE, GREY, RED
from bayeslin.results.fit import Fit

if TYPE_CHECKING:
    from bayeslin.checks.selection import Selection

MAX_STEPS = 30


def selection(found: "Selection | Fit", *, ax: Axes | None = None) -> Axes:  # noqa: UP037
    """Plot the predictive loss of each subset, as terms are added from the top down.

    Parameters
    ----------
    found
        The result of `bayeslin.select`, or a fit to run it on.

    Examples
    --------
    >>> import bayeslin as bl
    >>> X = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0], [7, 0], [8, 1]]
    >>> fit = bl.fit(X, [1.1, 2.3, 2.8, 3.9, 5.2, 6.0, 7.2, 7.8])
    >>> selection(fit).get_yticklabels()[1].get_text()
    '1. x0'
    """
    from bayeslin.checks.selection import Selection, select  # it imports ArviZ, which is slow

    found = select(found) if isinstance(found, Fit) else require(found, Selection, "bl.select")
    table = found.table.iloc[: max(MAX_STEPS, found.size + 5) + 1]
    sizes = table.index.to_numpy()
    ax = style.axes(ax, (6.4, 1.5 + 0.24 * min(len(table), MAX_STEPS)))
    ax.axvline(0, color=GREY, lw=0.8)
    look: style.Look = {
        "fmt": "o-",
        "color": BLUE,
        "ms": 4,
        "lw": 1,
        "label": "loss and its standard error",
    }
    ax.errorbar(table["loss"], sizes, xerr=table["se"], **look)
    ax.axhline(found.size, color=RED, lw=1, ls="--", label=f"suggested size, {found.size}")
    labels = [f"{k}. {style.literal(table['added'][k])}" if k else "no columns" for k in sizes]
    step = -(-len(table) // max(int(style.extent(ax)[1] / style.points(None) / 1.2), 1))
    ax.set_yticks(sizes[found.size % step :: step], labels[found.size % step :: step])
    ax.set(xlabel="loss in leave-one-out log density", ylim=(sizes[-1] + 0.6, -0.6))
    cut = f"the first {len(table) - 1} of {len(found.table) - 1:,} steps"
    style.legend(ax, cut * (len(table) < len(found.table)))
    return ax
