"""The sampler's chains, draw by draw."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes

from bayeslin.inference.engines.convergence import split_statistics
from bayeslin.plot import style
from bayeslin.plot.parameters import Element, elements_of
from bayeslin.plot.smoothing import bulk, density
from bayeslin.plot.style import COLOURS, INK
from bayeslin.results.fit import Fit

MAX_SHOWN = 6
MAX_DRAWN = 2000  # of each chain: more would only overprint


def trace(fit: Fit, names: str | Iterable[str] | None = None) -> np.ndarray:
    """Plot each chain's draws in order, and its density, for a few parameters.

    Healthy chains overlap, and look like noise. Marks along the bottom are divergences.

    Parameters
    ----------
    names
        Labels from the fit's summary. By default, the six that mixed most slowly.

    Returns
    -------
    The axes, (parameters, 2).

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.3])
    >>> trace(line, ["x0", "sigma"]).shape
    (2, 2)
    """
    shown, note = elements_of(fit, names), ""
    chains = fit.posterior.chains
    if names is None and len(shown) > MAX_SHOWN:
        note = f"the {MAX_SHOWN} of {len(shown):,} parameters with the least effective sample size"
        ess = [split_statistics(_scaled(fit, each)[..., None])[1][0] for each in shown]
        shown = [shown[i] for i in np.sort(np.argsort(ess, kind="stable")[:MAX_SHOWN])]
    diverged = np.nonzero(np.atleast_2d(chains.stats.get("diverging", 0)))[1]
    grid = style.panels(None, 2 * len(shown), 2, (4.0, 1.25), width_ratios=(3, 1)).reshape(-1, 2)
    grid[0, 0].figure.set_figheight(1.25 * len(shown) + 0.9)
    for element, (left, right) in zip(shown, grid, strict=True):
        _panel(fit, element, left, right)
        if len(diverged):
            marks = {"transform": left.get_xaxis_transform(), "label": f"{len(diverged)} diverged"}
            left.plot(diverged, np.full(len(diverged), 0.04), "|", color=INK, **marks)
    grid[-1, 0].set_xlabel("draw")
    grid[-1, 0].tick_params(labelbottom=True)
    grid[-1, 1].set_xlabel("density")
    style.legend(grid[-1, 0], note)
    return grid


def _scaled(fit: Fit, element: Element) -> np.ndarray:
    draws = element.draws(fit)
    return np.log(draws) if element.is_positive and draws.all() else draws


def _panel(fit: Fit, element: Element, left: Axes, right: Axes) -> None:
    from arviz_stats.base import array_stats

    draws = element.draws(fit)
    logarithmic = element.is_positive and draws.max() > 30 * draws.min() > 0
    values = np.log(draws) if logarithmic else draws
    at = np.arange(0, draws.shape[1], -(-draws.shape[1] // MAX_DRAWN))
    low, high, width = bulk(values)
    for i, chain in enumerate(values):
        colour, label = COLOURS[i % len(COLOURS)], f"chain {i}" if i < len(COLOURS) else None
        left.plot(at, draws[i, at], color=colour, lw=0.5, alpha=0.7, label=label)
        x, height = density(chain, low, high, width * len(values) ** 0.2)
        right.plot(height, np.exp(x) if logarithmic else x, color=colour, lw=1)
    if logarithmic:
        left.set_yscale("log")
        right.set_yscale("log")
    right.sharey(left)
    right.set_xticks([])
    right.tick_params(which="both", labelleft=False)
    right.yaxis.offsetText.set_visible(False)
    left.tick_params(labelbottom=False)
    left.margins(x=0)
    left.set_title(style.literal(element.label), fontsize="medium")
    if not fit.is_mcmc:
        right.set_title("independent draws", fontsize="small")
    elif np.ptp(draws) > 0:
        axis = {"chain_axis": 0, "draw_axis": 1}
        r_hat = f"R-hat {array_stats.rhat(draws, **axis):.3f}, " if len(draws) > 1 else ""
        right.set_title(f"{r_hat}ESS {array_stats.ess(draws, **axis):,.0f}", fontsize="small")
