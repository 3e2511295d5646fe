"""What the checks and the plots take from a fit: some of its rows or draws, and their labels."""

from collections.abc import Hashable, Iterable
from typing import overload

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, UnsupportedError, listing
from bayeslin.model.families.noise import Noise
from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Chains, Posterior
from bayeslin.posteriors.draws import Draws
from bayeslin.results.fit import Fit


@overload
def require(given: object) -> Fit: ...
@overload
def require[Result](given: object, kind: type[Result], maker: str) -> Result: ...
def require(given: object, kind: type = Fit, maker: str = "bl.fit") -> object:
    if not isinstance(given, kind):
        raise InputError(f"This takes the result of {maker}, but got {type(given).__name__}.")
    return given


def linear_model(fit: Fit) -> LinearModel:
    """The model of a fit that has coefficients."""
    model = require(fit).model
    if not isinstance(model, LinearModel):
        raise UnsupportedError(
            "A Gaussian process has no coefficients. Use a linear prior, or judge this fit by "
            "bl.compare and bl.plot.predictive."
        )
    return model


def line_plus_noise(fit: Fit) -> LinearModel:
    """The model, for the checks that rest on least squares."""
    model = linear_model(fit)
    if not model.is_line_plus_noise:
        terms = [term.label for term in model.special_terms]
        cause = listing(terms) if terms else f"the likelihood {model.likelihood}"
        raise UnsupportedError(
            f"This needs y to be a line in the columns plus noise, but the model has {cause}. "
            "Judge this fit by bl.loo, bl.compare and bl.sensitivity."
        )
    return model


def noise_family(fit: Fit) -> Noise:
    """The likelihood of a fit that is known to have residuals."""
    assert isinstance(fit.model.likelihood, Noise)
    return fit.model.likelihood


def is_exact(fit: Fit) -> bool:
    """Whether the model fits y with no error, so that its sigma is 0."""
    return bool(fit.posterior.estimates.get("sigma") == 0)


def noise_values(fit: Fit) -> Values:
    """The estimates of the likelihood's own hyperparameters, such as df."""
    return {name: fit.posterior.estimates[name] for name in fit.model.likelihood.hypers()}


def response_columns(fit: Fit) -> list[str]:
    """The columns of a table from which the response is computed."""
    encoder = fit.model.design.encoder
    target = encoder.recipe and encoder.recipe.response
    return [source.name for source in target.sources] if target else [encoder.response]


def thinned(posterior: Posterior, most: int) -> Draws:
    """The same posterior with at most this many draws, evenly spaced."""
    total = posterior.chains.count  # a fit that has no draws raises the error that names a method
    assert isinstance(posterior, Draws)
    if total <= most:
        return posterior
    kept = np.arange(most) * total // most
    values = {name: draws[kept][None] for name, draws in posterior.flat.items()}
    return posterior.with_draws(Chains(values, {}))


def some(count: int, most: int, seed: int = 0) -> np.ndarray:
    """The positions of at most this many rows, chosen at random and in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def copies(counts: np.ndarray, most: int, seed: int = 0) -> np.ndarray:
    """The same, where each row stands as often as it is counted."""
    chosen = some(round(counts.sum()), most, seed)
    return np.minimum(np.searchsorted(np.cumsum(counts), chosen + 0.5), len(counts) - 1)


def labels_at(rows: Rows, positions: np.ndarray) -> list[Hashable]:
    """The user's own labels of these rows."""
    found = [rows.index[i] for i in positions.tolist()]
    return [label.item() if isinstance(label, np.number) else label for label in found]


def named(labels: Iterable[Hashable], most: int = 12) -> str:
    """Labels of rows or columns, for a message. A date or a tuple is shown as its text."""
    return listing([label if isinstance(label, int) else str(label) for label in labels], most)


def named_rows(labels: list[Hashable]) -> str:
    """Such as "rows 3, 17"."""
    return f"row{'s' * (len(labels) > 1)} {named(labels, 8)}"
