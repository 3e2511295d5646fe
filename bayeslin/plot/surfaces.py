"""Bayes' rule as a picture: the likelihood times the prior is the posterior."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bayeslin.errors import counted
from bayeslin.model.priors.base import Column
from bayeslin.plot import style
from bayeslin.plot.plane import Plane, pair_of
from bayeslin.plot.style import BLUE, GREEN, GREY, INK, ORANGE, RED
from bayeslin.results.fit import Fit

POINTS = 201
MASSES = np.array([0.95, 0.5])
REACH = 3.0  # standard errors of the likelihood that the window shows
FARTHEST_CENTRE = 6.0  # the prior's centre is in the window if it is within this many of them


def contours(
    fit: Fit, columns: Column | Iterable[Column] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot the likelihood, the prior and the posterior of two coefficients.

    The bold contours of the likelihood and the prior touch at the posterior's mode: under the
    lasso, often at a corner. Sigma, tau and any other coefficients are held at the fit's
    estimates, so with more than two columns this is a slice, with its own MLE and mode. The
    mean is the fit's own if it has draws, and otherwise the slice's. A prior by name on either
    column must be normal.

    Parameters
    ----------
    columns
        Two columns, by name or position. By default, the two with the largest effects.

    Examples
    --------
    >>> import bayeslin as bl
    >>> X = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]]
    >>> lasso = bl.fit(X, [1, 3, 2, 4, 6, 5], prior=bl.Laplace(penalty=2), method="map")
    >>> contours(lasso).get_xlabel()
    'coefficient of x0'
    """
    plane = Plane.of(fit, pair_of(fit, columns))
    ax, window = style.axes(ax, (5.6, 5.6)), _window(plane)
    u, v = _grid(plane, window)
    has_prior = plane.has_prior.any()
    touching = plane.mode if has_prior else None

    entries: list[style.Entry] = [(Line2D([], [], color=ORANGE), "likelihood")]
    logs = plane.log_likelihood(u, v)
    ax.contour(u, v, logs, logs.max() + np.log(1 - MASSES), **_lines(ORANGE, 0.8))
    if touching is not None:
        _through(ax, u, v, logs, plane.log_likelihood(*touching[:, None]).item(), ORANGE)
    if has_prior:
        entries.append((Line2D([], [], color=GREEN, ls="--"), "prior"))
        logs = plane.log_prior(u, v)
        even = plane.log_prior(*np.linspace(window[0], window[1], POINTS).T)
        levels = np.unique(np.quantile(even, [0.45, 0.75, 0.95]))
        ax.contour(u, v, logs, levels, alpha=0.5, **_lines(GREEN, 0.7, "--"))
        if touching is not None:
            _through(ax, u, v, logs, plane.log_prior(*touching[:, None]).item(), GREEN, "--")
    marks = [(plane.mle, "MLE", "s", ORANGE, 7)]
    if fit.uses_priors:
        entries.append((Patch(color=BLUE, alpha=0.35, lw=0), "posterior, 50% and 95%"))
        on_grid = _posterior(ax, plane, window)
        mean = plane.origin if fit.posterior.has_draws else on_grid
        marks += [(plane.mode, "mode", "o", RED, 7), (mean, "mean", "P", BLUE, 6)]
    for at, label, marker, colour, size in marks:
        if at is not None:
            (mark,) = ax.plot(*at, marker, color=colour, ms=size, mec=INK, mew=0.5, label=label)
            entries.append((mark, label))
    frame(ax, fit, plane.pair, window)
    others = len(fit.names) - 2
    note = f"a slice, with {counted(others, 'other coefficient')} held fixed"
    style.legend(ax, note * bool(others), entries)
    return ax


def frame(ax: Axes, fit: Fit, pair: np.ndarray, window: np.ndarray) -> None:
    """Name the two coefficients, mark their zeros and set the limits."""
    ax.axvline(0, color=GREY, lw=0.6, zorder=0)
    ax.axhline(0, color=GREY, lw=0.6, zorder=0)
    first, second = (f"coefficient of {style.literal(fit.names[j])}" for j in pair)
    ax.set(xlabel=first, ylabel=second, xlim=window[:, 0], ylim=window[:, 1])


def _lines(colour: str, width: float, dashes: str = "-") -> style.Look:
    return {"colors": colour, "linewidths": width, "linestyles": dashes}


def _through(
    ax: Axes,
    u: np.ndarray,
    v: np.ndarray,
    logs: np.ndarray,
    level: float,
    colour: str,
    ls: str = "-",
) -> None:
    if logs.min() < level < logs.max():
        ax.contour(u, v, logs, [level], **_lines(colour, 1.8, ls))


def _window(plane: Plane) -> np.ndarray:
    """The lower and upper corner, (2, 2)."""
    # The ridge of nearly repeated columns is followed for 30 times its width, and no farther.
    information = plane.information + 1e-3 * np.diag(np.diag(plane.information))
    sd = np.sqrt(np.diag(np.linalg.inv(information)))
    sd *= 1 if plane.model.likelihood.is_normal else 1.4  # reweighting overstates the curvature
    peak = plane.origin if plane.mle is None else plane.mle
    near = plane.origin if plane.mode is None else plane.mode
    # A prior by name can pull the posterior far from the likelihood, so all of it needs room.
    room = np.where(np.isfinite(plane.widths), 2.5, 1.0) * sd
    corners = [peak - REACH * sd, peak + REACH * sd, near - room, near + room, plane.origin]
    loc, unit = plane.centre, plane.unit
    if plane.shrunk.all() and np.all(np.abs(near - loc) < FARTHEST_CENTRE * sd):
        radius = 1.15 * np.abs((near - loc) * unit).sum() / unit  # holds the bold contour
        corners += [loc - radius, loc + radius]
    return np.array([np.min(corners, axis=0), np.max(corners, axis=0)])


def _grid(plane: Plane, window: np.ndarray) -> list[np.ndarray]:
    """Even steps along each axis, and finer ones near the prior's centre, where it has a kink."""
    found = []
    for (low, high), loc in zip(window.T, plane.centre, strict=True):
        fine = (high - low) * np.append(0, np.geomspace(1e-6, 1e-2, 20))
        x = np.concatenate([np.linspace(low, high, POINTS), loc - fine, loc + fine])
        x = np.unique(x[(low <= x) & (x <= high)])
        found.append(x[np.diff(x, prepend=-np.inf) > 1e-9 * (high - low)])
    return found


def _posterior(ax: Axes, plane: Plane, window: np.ndarray) -> np.ndarray:
    """Shade the regions of highest density, and return the mean."""
    window = window + np.outer([-0.3, 0.3], np.ptp(window, axis=0))
    for _ in range(3):  # close in on the posterior, which may fill little of the window
        u, v = _grid(plane, window)
        logs = plane.log_posterior(u, v)
        mass = np.exp(logs - logs.max()) * np.outer(np.gradient(v), np.gradient(u))
        mass /= mass.sum()
        ends = []
        for x, marginal in ((u, mass.sum(axis=0)), (v, mass.sum(axis=1))):
            low, high = np.searchsorted(np.cumsum(marginal), [1e-5, 1 - 1e-5])
            ends.append(x[np.clip([low - 2, high + 2], 0, len(x) - 1)])
        window = np.transpose(ends)
    order = np.argsort(-logs, axis=None)
    levels = logs.flat[order[np.searchsorted(np.cumsum(mass.flat[order]), MASSES)]]
    shades = [to_rgba(BLUE, alpha) for alpha in (0.2, 0.45)]
    ax.contourf(u, v, logs, np.unique([*levels, logs.max() + 1]), colors=shades)
    return np.array([mass.sum(axis=0) @ u, mass.sum(axis=1) @ v])
