"""Whether the fit's predictions look like the data, and cover as often as they claim."""

import numpy as np
import scipy
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from bayeslin.checks.inputs import copies, linear_model, thinned
from bayeslin.data.rows import Rows
from bayeslin.errors import whole
from bayeslin.plot import style
from bayeslin.plot.assumptions import residuals_to_show
from bayeslin.plot.smoothing import bandwidth, density
from bayeslin.plot.style import BLUE, GREY, INK
from bayeslin.posteriors.base import Point
from bayeslin.posteriors.unseen import with_unseen_variance
from bayeslin.results.fit import Fit

MAX_REPLICATED, MAX_COVERED = 2000, 5000
FARTHEST = 6.0  # times the width of the middle 80% of y, beyond which a row would hide the rest


def ppc(
    fit: Fit,
    X: object = None,
    y: object = None,
    *,
    weights: object = None,
    draws: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """Plot the density of y over that of data sets simulated from the fit.

    If the model could have made the data, the observed curve looks like one of the others.
    A fit without draws simulates at its estimate.

    Parameters
    ----------
    X, y, weights
        Held-out rows, to use in place of the training rows.
    draws
        How many data sets to simulate, up to the fit's number of draws.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.3])
    >>> ppc(line, draws=20).get_legend_handles_labels()[1]
    ['20 simulated data sets', 'observed']
    """
    rows = style.rows_of(fit, X, y, weights)
    count, rows = rows.counts.sum(), rows.take(copies(rows.counts, MAX_REPLICATED))
    simulated, how = _simulated(fit, rows, whole("draws", draws))
    width, (first, last) = bandwidth(rows.y), np.quantile(rows.y, [0.1, 0.9])
    reach = FARTHEST * (last - first) or np.inf
    seen = rows.y[(first - reach <= rows.y) & (rows.y <= last + reach)]
    ends = [seen.min(), seen.max(), *np.quantile(simulated, [0.005, 0.995])]
    low, high = max(min(ends), first - reach) - 2 * width, min(max(ends), last + reach) + 2 * width
    curves = [np.column_stack(density(each, low, high, width)) for each in simulated]
    ax, label = style.axes(ax), f"{len(curves)} simulated data sets{how}"
    ax.add_collection(LineCollection(curves, color=BLUE, lw=0.8, alpha=0.25, label=label))
    ax.plot(*density(rows.y, low, high, width), color=INK, lw=2, label="observed")
    ax.set(xlabel=style.response(fit), ylabel="density", xlim=(low, high), ylim=(0, None))
    outside = f"{len(rows) - len(seen):,} observed off the scale" * (len(seen) < len(rows))
    style.legend(ax, "; ".join(filter(None, [style.subsample_note(len(rows), count), outside])))
    return ax


def _simulated(fit: Fit, rows: Rows, draws: int) -> tuple[np.ndarray, str]:
    """The data sets, (draws, rows), and what their label should add."""
    posterior, rng = fit.posterior, np.random.default_rng([fit.seed, 1])
    if isinstance(posterior, Point):
        response = linear_model(fit).definition.response(posterior.estimates, rows)
        return response.draw(rng, (min(draws, 1000), len(rows))), ", at the estimate"
    few = thinned(posterior, draws) if posterior.has_draws else posterior
    return few.sample(with_unseen_variance(posterior, rows), True, rng)[:draws], ""


def calibration(
    fit: Fit, X: object = None, y: object = None, *, weights: object = None, ax: Axes | None = None
) -> Axes:
    """Plot how often predictive intervals hold the observed value, against how often they claim.

    Below the diagonal the intervals are too narrow. The band holds a calibrated fit's curve 95%
    of the time at each level. Training rows are judged by their standardized residuals, which
    allow for each row's pull on its own prediction.

    Parameters
    ----------
    X, y, weights
        Held-out rows, to use in place of the training rows. They are the better test.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.3])
    >>> calibration(line, [6, 7], [12.1, 13.8]).get_xlabel()
    'level of the interval'
    """
    rows, posterior = style.rows_of(fit, X, y, weights), fit.posterior
    if not posterior.has_spread:
        raise posterior.lacks("intervals")
    chosen = copies(rows.counts, MAX_COVERED)
    note = style.subsample_note(len(chosen), rows.counts.sum())
    if X is None:
        noise, found = residuals_to_show(fit)
        sigma = getattr(posterior, "noise_sd", fit.sigma)  # maximum likelihood predicts with this
        judged = np.compress(found.informative[chosen], chosen)
        z = found.z[judged] * found.scale / sigma
        rank = noise.cdf(z, **found.values)
    else:
        rows, rank = rows.take(chosen), np.empty(len(chosen))
        rows = with_unseen_variance(posterior, rows)
        for which, mixture in posterior.predictive(rows, noise=True):
            rank[which] = mixture.cdf(rows.y[which])
    levels, count = np.linspace(0, 1, 101), len(rank)
    covered = np.searchsorted(np.sort(np.abs(2 * rank - 1)), levels, side="right") / count
    chance = scipy.stats.binom.ppf([[0.025], [0.975]], count, levels) / count
    ax, label = style.axes(ax, (4.8, 4.9)), "training rows" if X is None else "held-out rows"
    ax.plot(levels, covered, color=BLUE, lw=1.8, label=label, zorder=3)
    ax.plot([0, 1], [0, 1], color=INK, lw=0.8, ls="--", label="calibrated")
    ax.fill_between(levels, *chance, color=GREY, alpha=0.3, lw=0, label="95% range of chance")
    ax.set(xlabel="level of the interval", ylabel="rows inside it", xlim=(0, 1), ylim=(0, 1))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    style.legend(ax, note)
    return ax
