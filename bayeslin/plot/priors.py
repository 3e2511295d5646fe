"""What the data changed: each parameter's prior beside its posterior."""

from collections.abc import Iterable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bayeslin.errors import InputError, UnsupportedError
from bayeslin.model.distributions.base import REAL, Distribution
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.plot import style
from bayeslin.plot.marginals import Marginals, centres_of
from bayeslin.plot.parameters import Element, elements_of, largest, model_with_columns
from bayeslin.plot.smoothing import bulk, density
from bayeslin.plot.style import BLUE, GREEN
from bayeslin.results.fit import Fit

MAX_SHOWN = 9


def prior_posterior(
    fit: Fit, names: str | Iterable[str] | None = None, *, ax: Axes | None = None
) -> np.ndarray:
    """Plot the prior and the posterior of a few parameters, a panel each.

    A coefficient's prior is averaged over the priors of tau and sigma. For a fit without
    draws, a line marks the estimate.

    Parameters
    ----------
    names
        Labels from the fit's summary. By default, the hyperparameters and the largest
        coefficients, nine in all.
    ax
        Axes to draw in, if there is one name.

    Returns
    -------
    The axes, as a flat array.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.3])
    >>> [ax.get_xlabel() for ax in prior_posterior(line)]
    ['x0', 'sigma', 'tau']
    """
    every = elements_of(fit, names)
    if not fit.uses_priors:
        raise UnsupportedError(
            f"method={fit.method!r} uses no prior. Fit again with a prior, and method='auto'."
        )
    shown, notes = every if names is not None else _default(fit, every), []
    if not shown:
        raise InputError("This fit learned no parameter to show. Use bl.plot.predictive.")
    marginals, sigma = Marginals(fit), fit.model.hypers.get("sigma", 1.0)
    priors = [marginals.of(element) for element in shown]
    if marginals.has_drawn and not is_fixed(sigma) and not sigma.is_proper:
        notes.append("the coefficients' prior holds sigma at the sd of the response")
    grid = style.panels(ax, len(shown), 3, (2.7, 2.0))
    for element, prior, panel in zip(shown, priors, grid, strict=True):
        _panel(fit, element, prior, panel)
    if ax is not None:
        style.legend(ax, "".join(notes))
        return grid
    left = [each for each in every if each not in shown and each.parameter.dimension]
    if left:
        kind = "smaller coefficients" if all(e.is_coefficient for e in left) else "more parameters"
        notes.append(f"{len(left):,} {kind} are not shown")
    handles: dict[str, Artist] = {}
    for panel in grid:
        drawn, labels = panel.get_legend_handles_labels()
        handles.update(zip(labels, drawn, strict=True))
    figure = grid[0].figure
    figure.set_size_inches(max(figure.get_figwidth(), 5.4), figure.get_figheight() + 0.7)
    key = {"frameon": False, "fontsize": "small", "title_fontsize": "small", "ncols": 3}
    title = "\n".join(notes) or None
    figure.legend(handles.values(), handles, loc="outside lower center", title=title, **key)
    return grid


def _default(fit: Fit, every: list[Element]) -> list[Element]:
    """The hyperparameters, then the largest coefficients, then other vectors while room is left."""
    coefs = [each for each in every if each.is_coefficient]
    others = [each for each in every if each.parameter.name not in ("intercept", "coef")]
    hypers = [each for each in others if each.is_positive or not each.parameter.dimension]
    effects = [coefs[j] for j in largest(fit)] if coefs else []
    effects += [each for each in others if each.parameter.dimension and not each.is_positive]
    if len(hypers) > MAX_SHOWN:
        return [*hypers[: MAX_SHOWN - 1], hypers[-1]]
    return [*effects[: MAX_SHOWN - len(hypers)], *hypers] or every


def _panel(fit: Fit, element: Element, prior: Distribution, ax: Axes) -> None:
    estimate = element.estimate(fit)
    draws = element.draws(fit).ravel() if fit.posterior.has_draws else np.array([estimate])
    is_point = np.ptp(draws) == 0
    logarithmic = element.is_positive and draws.min() > 0
    logarithmic &= is_point or draws.max() > 10 * draws.min()
    back = np.exp if logarithmic else np.asarray
    with np.errstate(divide="ignore"):  # the logarithm has no bound where the number has 0
        bounds = tuple(np.log(np.maximum(prior.bounds, 0))) if logarithmic else prior.bounds
    values, top = np.log(draws) if logarithmic else draws, 0.0
    if is_point:
        reach = 4.0 if logarithmic else 2 * abs(estimate) or _typical_size(fit, element)
        low, high = values[0] - reach, values[0] + reach
        ax.axvline(estimate, color=BLUE, label="estimate")
    else:
        low, high, width = bulk(values, bounds)
        x, height = density(values, low, high, width, bounds)
        ax.fill_between(back(x), height, color=BLUE, alpha=0.5, lw=0, label="posterior")
        low, high, top = low - (high - low) / 4, high + (high - low) / 4, height.max()
    if element.is_coefficient and prior.is_proper and prior.bounds == REAL:
        # Show the prior's centre, unless it is very far.
        centre = centres_of(model_with_columns(fit).coefficients)[element.position]
        span = high - low
        if low - 3 * span < centre < high + 3 * span:
            low, high = min(low, centre - span / 4), max(high, centre + span / 4)
    elif element.is_positive and not logarithmic:
        low = max(low, 1e-3 * high)
    x = back(np.linspace(low, high, 401))
    height = np.exp(prior.log_prob(x)) * (x if logarithmic else 1)
    if prior.is_proper:
        ax.plot(x, height, color=GREEN, label="prior")
        top = max(top, min(height.max(), 2 * top or np.inf))  # a spike must not flatten the rest
    else:
        height *= 0.15 * (top or 1) / height.max()
        ax.plot(x, height, ":", color=GREEN, label="improper prior, any height")
    if logarithmic:
        ax.set_xscale("log")
        ax.tick_params(which="minor", labelbottom=False)
    ax.set(xlabel=style.literal(element.label), yticks=[], ylim=(0, 1.08 * (top or 1)))
    ax.spines["left"].set_visible(False)


def _typical_size(fit: Fit, element: Element) -> float:
    """A size for a number that is estimated as exactly zero."""
    if not element.is_coefficient:
        return 1.0
    scaling = model_with_columns(fit).scaling
    return (scaling.y_spread or 1.0) / scaling.scale[element.position]
