"""A level that training never saw has an unknown effect, which adds to a new row's noise."""

from dataclasses import replace

import numpy as np

from bayeslin.data.rows import Rows, Unseen, blocks, rows_at
from bayeslin.posteriors.base import Posterior
from bayeslin.posteriors.draws import LinearDraws


def with_unseen_variance(posterior: Posterior, rows: Rows) -> Rows:
    """The rows, with the weights of those that have an unseen level lowered to match.

    Such a row holds the training shares in place of indicators. Its effect is taken to vary as
    that of a level drawn by those shares.
    """
    if not (rows.unseen and posterior.has_spread and "sigma" in posterior.estimates):
        return rows
    if isinstance(posterior, LinearDraws) and posterior.model.coefficients.basis:
        variance = np.zeros(len(rows))
        for unseen in rows.unseen:
            variance[unseen.rows] += _of_effects(posterior, unseen)
    else:
        variance = _of_indicators(posterior, rows)
    noise = float(posterior.estimates["sigma"]) ** 2
    if not (noise > 0 and variance.any() and np.isfinite(variance).all()):
        return rows
    return replace(rows, weights=1 / (1 / rows.weights + variance / noise))


def _of_effects(posterior: LinearDraws, unseen: Unseen) -> np.ndarray:
    """Where every level has effects of its own: the mean square by which they move each row."""
    columns = np.concatenate([each.ravel() for each in unseen.columns])
    coef = posterior.estimates["coef"][columns]
    moment = posterior.cov_of(columns) + np.outer(coef, coef)
    ends = np.cumsum([each.size for each in unseen.columns])
    places = [slice(end - each.size, end) for end, each in zip(ends, unseen.columns, strict=True)]
    codes = [
        (each - unseen.shares @ each) * np.sqrt(unseen.shares)[:, None] for each in unseen.codes
    ]
    variance = np.zeros(len(unseen.rows))
    for i, j in np.ndindex(len(places), len(places)):
        both = moment[places[i], places[j]].reshape(
            *unseen.columns[i].shape, *unseen.columns[j].shape
        )
        form = np.einsum("kl,kalb->ab", codes[i].T @ codes[j], both)
        variance += np.sum(unseen.others[i] @ form * unseen.others[j], axis=1)
    return np.maximum(variance, 0)


def _of_indicators(posterior: Posterior, rows: Rows) -> np.ndarray:
    """Where the model sees only the coded columns: the variance from each term's indicators."""
    encoder = posterior.model.design.encoder
    variance, indicators = np.zeros(len(rows)), set(encoder.indicators)
    for term in encoder.terms().values():
        columns = [j for j in term if j in indicators]
        shares = rows.X[:, columns]
        if len(unseen := np.flatnonzero(((shares > 0) & (shares < 1)).any(axis=1))):
            over_levels = _of_coefficients if "coef" in posterior.estimates else _of_any_curve
            variance[unseen] += over_levels(posterior, rows.X[unseen], columns)
    return variance


def _of_coefficients(posterior: Posterior, X: np.ndarray, columns: list[int]) -> np.ndarray:
    """The variance of a level's coefficient. The reference level's is 0."""
    coef, sd = posterior.estimates["coef"][columns], posterior.sds["coef"][columns]
    return np.maximum(X[:, columns] @ (coef**2 + sd**2) - (X[:, columns] @ coef) ** 2, 0)


def _of_any_curve(posterior: Posterior, X: np.ndarray, columns: list[int]) -> np.ndarray:
    """The mean square by which the mean of y at each level misses its value at the shares."""
    levels, variance = np.eye(len(columns) + 1, len(columns)), np.empty(len(X))
    for part in blocks(len(X), len(levels) * X.shape[1]):
        shares, each = X[part, columns], np.repeat(X[part, None], len(levels), axis=1)
        each[..., columns] = levels
        means = posterior.mean(rows_at(each.reshape(-1, X.shape[1]))).reshape(len(each), -1)
        shares = np.column_stack([shares, 1 - shares.sum(axis=1)])
        variance[part] = np.sum(
            shares * (means - posterior.mean(rows_at(X[part]))[:, None]) ** 2, axis=1
        )
    return variance
