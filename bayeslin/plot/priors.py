"""What the data changed: each parameter's prior beside its posterior."""

from typing import Any

import numpy as np
from scipy.special import logsumexp

from bayeslin.checks.prior_draws import draw_parameters
from bayeslin.errors import InputError, UnsupportedError
from bayeslin.gaussian.priors import priors_of
from bayeslin.model.distributions.standard import ScaleFree
from bayeslin.model.hyperparameters import bounds, is_fixed, log_prior
from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Values
from bayeslin.model.terms.coefficients import on_basis
from bayeslin.plot import style
from bayeslin.plot.parameters import Parameter, bulk, density, largest, parameters_of
from bayeslin.plot.style import BLUE, GREEN
from bayeslin.results.fit import Fit

MOST = 9
PRIOR_DRAWS = 1000
LOCAL_SCALES = np.tan(np.pi / 2 * (np.arange(100) + 0.5) / 100)  # half-Cauchy quantiles


def prior_posterior(fit: Fit, names: Any = None, *, ax: Any = None) -> np.ndarray:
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
    every = parameters_of(fit, names)
    if fit.method in ("ols", "mle"):
        raise UnsupportedError(
            f"method={fit.method!r} uses no prior. Fit again with a prior, and method='auto'."
        )
    shown, notes = every if names is not None else _default(fit, every), []
    if not shown:
        raise InputError("This fit learned no parameter to show. Use bl.plot.predictive.")
    hypers: Values = {}
    if any(_is_shrunk(fit, parameter) for parameter in shown):
        hypers = draw_parameters(fit.model, PRIOR_DRAWS, np.random.default_rng(0))[0]
        if isinstance(fit.model.hypers["sigma"], ScaleFree):
            notes.append("the coefficients' prior holds sigma at the sd of the response")
    grid = style.panels(ax, len(shown), 3, (2.7, 2.0))
    for parameter, panel in zip(shown, grid, strict=True):
        _panel(fit, parameter, hypers, panel)
    entries = {
        b: a for panel in grid for a, b in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if ax is not None:
        style.legend(ax, "".join(notes))
        return grid
    if names is None and (left := sum(each.name == "coef" for each in every if each not in shown)):
        notes.append(f"{left:,} smaller coefficients are not shown")
    figure = grid[0].figure
    figure.set_size_inches(max(figure.get_figwidth(), 5.4), figure.get_figheight() + 0.7)
    key = {"frameon": False, "fontsize": "small", "title_fontsize": "small", "ncols": 3}
    title = "\n".join(notes) or None
    figure.legend(entries.values(), entries, loc="outside lower center", title=title, **key)
    return grid


def loadings_of(model: LinearModel, column: int) -> np.ndarray:
    """How this column's coefficient follows that of each of the prior's columns."""
    return model.coefficients.to_basis(
        (np.arange(len(model.scaling.scale)) == column).astype(float)
    )


def log_coef_prior(
    model: LinearModel, column: int, x: np.ndarray, hypers: Values, through: int
) -> np.ndarray:
    """The log prior density of a coefficient at x, averaged over the parameters in `hypers`.

    It gets to x by moving the prior's column `through`, while the others stay as they are.
    """
    priors, loading = priors_of(model), loadings_of(model, column)[through]
    own = on_basis(hypers)[..., through] + (x[:, None] - hypers["coef"][..., column]) / loading
    sigma, tau = (np.ravel(hypers.get(name, 1.0)) for name in ("sigma", "tau"))
    if through in priors.free:
        width = np.broadcast_to(priors.widths, len(priors.free))[priors.free == through]
        logs = Wide(width).log_prob(own, sigma)
        return logsumexp(logs, axis=1) - np.log(abs(loading) * logs.shape[1])
    at = list(priors.shrunk).index(through)
    w = (own - priors.loc[at]) * priors.unit[at]
    if not model.is_horseshoe:
        logs = priors.density.log_prob(w, sigma, tau)
    else:  # the horseshoe is normal given its local scale
        local = np.resize(LOCAL_SCALES, max(len(sigma), len(LOCAL_SCALES)))
        sd = priors.density.sd(local, sigma, tau, np.ravel(hypers.get("slab", np.inf)))
        logs = -((w / sd) ** 2 + np.log(2 * np.pi)) / 2 - np.log(sd)
    return logsumexp(logs, axis=1) + np.log(priors.unit[at] / abs(loading) / logs.shape[1])


def _default(fit: Fit, every: list[Parameter]) -> list[Parameter]:
    hypers = [each for each in every if each.is_positive]
    hypers = hypers if len(hypers) <= MOST else [*hypers[: MOST - 1], hypers[-1]]
    coefs = [each for each in every if each.name == "coef"]
    if not coefs:
        return hypers or every
    kept = largest(fit, np.flatnonzero(fit.model.scaling.varies))[: MOST - len(hypers)]
    return [*(coefs[j] for j in kept), *hypers]


def _is_shrunk(fit: Fit, parameter: Parameter) -> bool:
    """Whether this is a coefficient with a proper prior."""
    if parameter.name != "coef":
        return False
    used = np.flatnonzero(loadings_of(fit.model, parameter.position))
    proper = np.setdiff1d(
        [*fit.model.coefficients.shrunk, *priors_of(fit.model).free], fit.model.coefficients.flat
    )
    return bool(
        np.isin(used, proper).any() and not np.isin(used, fit.model.coefficients.flat).any()
    )


def _log_prior(fit: Fit, parameter: Parameter, x: np.ndarray, hypers: Values) -> Any:
    """The log density at x, or None if the prior is improper."""
    model = fit.model
    if _is_shrunk(fit, parameter):
        # The widest part of the coefficient smooths the draws of the other parts best.
        parts = np.median(np.abs(on_basis(hypers)), axis=0) * loadings_of(model, parameter.position)
        return log_coef_prior(model, parameter.position, x, hypers, int(np.abs(parts).argmax()))
    intercept = priors_of(model).intercept if model.kind == "linear" else model.intercept
    prior = (model.hypers | {"intercept": intercept, "coef": True})[parameter.name]
    if is_fixed(prior) or isinstance(prior, ScaleFree):
        return None
    lower, upper = bounds(prior) if parameter.is_positive else (-np.inf, np.inf)
    inside, logs = (lower < x) & (x < upper), np.full(len(x), -np.inf)
    each = log_prior(prior, x[inside, None])  # a lengthscale may have a prior for each column
    logs[inside] = each[:, min(parameter.position, each.shape[1] - 1)]
    support = getattr(prior, "support", None)
    if parameter.is_positive and support is not None and getattr(support, "lower_bound", -1) < 0:
        wide = x[-1] * np.geomspace(1e-8, 1e8, 20_000)  # it is cut at zero, which raises the rest
        logs -= np.log(np.trapezoid(np.exp(log_prior(prior, wide)), wide))
    return logs


def _panel(fit: Fit, parameter: Parameter, hypers: Values, ax: Any) -> None:
    estimate = np.ravel(fit.posterior.estimates[parameter.name])[parameter.position]
    draws = parameter.draws(fit).ravel() if fit.posterior.has_draws else np.array([estimate])
    is_point = np.ptp(draws) == 0
    logarithmic = parameter.is_positive and draws.min() > 0
    logarithmic &= is_point or draws.max() > 10 * draws.min()
    back = np.exp if logarithmic else np.asarray
    values, top = np.log(draws) if logarithmic else draws, 0.0
    if is_point:
        reach = 4.0 if logarithmic else 2 * abs(estimate) or _typical(fit, parameter)
        low, high = values[0] - reach, values[0] + reach
        ax.axvline(estimate, color=BLUE, label="estimate")
    else:
        low, high, width = bulk(values)
        x, height = density(values, low, high, width)
        ax.fill_between(back(x), height, color=BLUE, alpha=0.5, lw=0, label="posterior")
        low, high, top = low - (high - low) / 4, high + (high - low) / 4, height.max()
    if _is_shrunk(fit, parameter):  # show the prior's centre, unless it is very far
        priors = priors_of(fit.model)
        centre, span = priors.loc[priors.shrunk == parameter.position].sum(), high - low
        if low - 3 * span < centre < high + 3 * span:
            low, high = min(low, centre - span / 4), max(high, centre + span / 4)
    elif parameter.is_positive and not logarithmic:
        low = max(low, 1e-3 * high)
    x = back(np.linspace(low, high, 401))
    if (logs := _log_prior(fit, parameter, x, hypers)) is None:
        shape = x[0] / x if parameter.is_positive and not logarithmic else np.ones(len(x))
        ax.plot(x, 0.15 * (top or 1) * shape, ":", color=GREEN, label="improper prior, any height")
    else:
        height = np.exp(logs) * (x if logarithmic else 1)
        ax.plot(x, height, color=GREEN, label="prior")
        top = max(top, min(height.max(), 2 * top or np.inf))  # a spike must not flatten the rest
    if logarithmic:
        ax.set_xscale("log")
        ax.tick_params(which="minor", labelbottom=False)
    ax.set(xlabel=style.literal(parameter.label), yticks=[], ylim=(0, 1.08 * (top or 1)))
    ax.spines["left"].set_visible(False)


def _typical(fit: Fit, parameter: Parameter) -> float:
    """A size for a coefficient that is estimated as exactly zero."""
    if parameter.name != "coef":
        return 1.0
    scaling = fit.model.scaling
    return (scaling.y_spread or 1.0) / scaling.scale[parameter.position]
