"""What the checks and the plots take from a fit: some of its rows or draws, and their labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, UnsupportedError, listing
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Chains
from bayeslin.posteriors.conjugate import Conjugate
from bayeslin.posteriors.draws import LinearDraws
from bayeslin.results.fit import Fit


def require(given: Any, kind: type = Fit, maker: str = "bl.fit") -> Any:
    if not isinstance(given, kind):
        raise InputError(f"This takes the result of {maker}, but got {type(given).__name__}.")
    return given


def require_linear(fit: Any) -> Fit:
    if require(fit).model.kind != "linear":
        raise UnsupportedError(
            "A Gaussian process has no coefficients. Use a linear prior, or judge this fit by "
            "bl.compare and bl.plot.predictive."
        )
    return fit


def noise_values(fit: Fit) -> Values:
    """The estimates of the likelihood's own hyperparameters, such as df."""
    return {name: fit.posterior.estimates[name] for name in fit.model.likelihood.hypers()}


def response_columns(fit: Fit) -> list[str]:
    """The columns of a table from which the response is computed."""
    encoder = fit.model.design.encoder
    target = encoder.recipe and encoder.recipe.response
    return [source.name for source in target.sources] if target else [encoder.response]


def count_of(posterior: Any) -> int:
    """The number of draws. A fit that has none raises the error that names a method."""
    return int(posterior.chains.values["sigma"].size)


def thinned(posterior: Any, most: int) -> Any:
    """The same posterior with at most this many draws, evenly spaced."""
    total = count_of(posterior)
    if total <= most:
        return posterior
    kept = np.arange(most) * total // most
    drawn = Chains({name: draws[kept][None] for name, draws in posterior.flat.items()}, {})
    if isinstance(posterior, Conjugate):
        return LinearDraws(posterior.model, drawn)
    return replace(posterior, drawn=drawn)


def some(count: int, most: int, seed: int = 0) -> np.ndarray:
    """The positions of at most this many rows, chosen at random and in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def copies(counts: np.ndarray, most: int, seed: int = 0) -> np.ndarray:
    """The same, where each row stands as often as it is counted."""
    chosen = some(round(counts.sum()), most, seed)
    return np.minimum(np.searchsorted(np.cumsum(counts), chosen + 0.5), len(counts) - 1)


def labels_at(rows: Rows, positions: np.ndarray) -> list:
    """The user's own labels of these rows."""
    found = [rows.index[i] for i in positions.tolist()]
    return [label.item() if isinstance(label, np.number) else label for label in found]


def named(labels: Any, most: int = 12) -> str:
    """Labels of rows or columns, for a message. A date or a tuple is shown as its text."""
    return listing([label if isinstance(label, int) else str(label) for label in labels], most)


def named_rows(labels: list) -> str:
    """Such as "rows 3, 17"."""
    return f"row{'s' * (len(labels) > 1)} {named(labels, 8)}"
