"""Choose a few terms that predict as the whole fit does (Piironen et al. 2020).

The small models are fitted to the full model's predictions, and not to y. Those are free of
noise, so the search overfits far less than stepwise regression does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from bayeslin.checks.importance import good_k, log_sum, psis, require_draws
from bayeslin.checks.inputs import line_plus_noise, some, thinned
from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.monomials import powers_of
from bayeslin.errors import whole
from bayeslin.model.linear import LinearModel
from bayeslin.posteriors.draws import Draws
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table

MAX_ROWS = 2000
MAX_DRAWS = 1000
SIZES_BEYOND = 5  # how far the search goes on past the suggested size, to show the plateau


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """`names` is the suggested subset: the first `size` of the terms in `order`.

    `table` has a row for each size. Its `loss` is how much lower the leave-one-out log density
    of all the rows is than the full fit's, and `se` is the standard error of that.
    """

    order: list[str]
    size: int
    table: Table

    @property
    def names(self) -> list[str]:
        return self.order[: self.size]

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def select(fit: Fit, most: int = 100) -> Selection:
    """Projection-predictive forward selection from a linear fit that has draws.

    Each step adds the term that best reproduces the fit's predictions. A category or a spline
    enters whole, and an interaction or a power only after its main effects. The suggested size
    is the smallest whose loss is within one standard error of none. Terms that the prior leaves
    `free` come first and are always kept. The best fit to select from is usually the horseshoe.

    Parameters
    ----------
    most
        The search ends at this many terms.

    Examples
    --------
    >>> import bayeslin as bl
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 6))
    >>> select(bl.fit(X, 3 * X[:, 4] + X[:, 1] + rng.normal(size=100))).names
    ['x4', 'x1']
    """
    model = line_plus_noise(fit)
    posterior = require_draws(fit.posterior)
    terms = _Terms.of(model.design.encoder)
    shrinks = len(model.coefficients.shrunk) and not model.prior.rest.is_flat
    free = set(model.coefficients.flat) if shrinks else set()
    kept = terms.with_parents([name for name, own in terms.columns.items() if free & set(own)])
    most = max(whole("most", most), len(kept))
    judge = _Judge(model, posterior)
    order: list[str] = []
    found, size = [], None
    for term, mean, left in _projections(model, judge, terms, kept):
        order += [] if term is None else [term]
        found.append(judge.loss(mean, left))
        if size is None and len(order) >= len(kept) and found[-1][0] <= found[-1][1]:
            size = len(order)
        if len(order) >= (most if size is None else min(most, size + SIZES_BEYOND)):
            break
    notes = list(judge.notes)
    if size is None:
        size = len(order)
        if size == most < len(terms.columns):
            notes.append(f"No subset of {most} terms predicts as well. Raise most= to go on.")
    loss, se = np.transpose(found)
    table = Table({"added": ["", *order], "loss": loss, "se": se})
    table.index.name = "size"
    table.attrs = {
        "header": [f"Suggested: the first {size} of {len(terms.columns):,} terms"],
        "notes": notes,
    }
    return Selection(order, size, table)


class _Terms(NamedTuple):
    """For each term, the positions of its columns, and the terms that must enter before it."""

    columns: dict[str, list[int]]
    parents: dict[str, list[str]]

    @classmethod
    def of(cls, encoder: Encoder) -> _Terms:
        """A term's parents are the products of fewer of its factors, and the columns it uses."""
        columns, recipe = encoder.terms(), encoder.recipe
        parents: dict[str, list[str]] = {name: [] for name in columns}
        if recipe is None:
            return cls(columns, parents)
        factors = {block.term: frozenset(block.factors) for block in recipe.blocks}
        named = {own: term for term, own in factors.items()}
        expressions = [factor.expression for factor in recipe.factors]
        plain = {e.columns[0]: j for j, e in enumerate(expressions) if e.is_column}
        powers = {j: powers_of(e) for j, e in enumerate(expressions) if not e.is_column}
        powers = dict(sorted(powers.items(), key=lambda item: item[1].total()))
        for term, own in factors.items():
            used = (name for j in sorted(own) for name in expressions[j].columns)
            parts = [(plain[name],) for name in used if name in plain]
            if len(own) == 1:  # x**3 comes after x**2
                parts += [
                    (j,) for j, lower in powers.items() if lower < powers.get(min(own), lower)
                ]
            smaller = (part for size in range(len(own)) for part in combinations(sorted(own), size))
            found = (named.get(frozenset(part), term) for part in chain(parts, smaller))
            parents[term] = [name for name in dict.fromkeys(found) if name != term]
        return cls(columns, parents)

    def with_parents(self, names: list[str]) -> list[str]:
        """These terms, each after its parents."""
        return list(dict.fromkeys(each for name in names for each in (*self.parents[name], name)))


class _Judge:
    """Scores a projection by the full fit's importance weights for leaving each row out."""

    def __init__(self, model: LinearModel, posterior: Draws) -> None:
        every, few = model.design.rows, thinned(posterior, MAX_DRAWS)
        self.model, self.draws = model, few.flat
        self.rows = every.take(some(len(every), MAX_ROWS))
        pointwise = few.log_likelihood(self.rows)
        self.log_weights, k = psis(pointwise, self.rows.counts)
        self.reference, self.notes = log_sum(self.log_weights + pointwise), []
        if len(every) > MAX_ROWS:
            self.notes.append(f"The loss is measured on {MAX_ROWS:,} of the {len(every):,} rows.")
        if poor := int(np.sum(k > good_k(len(pointwise)))):
            self.notes.append(
                f"Leaving out is only roughly approximated for {poor} rows (high Pareto k)."
            )

    def loss(self, mean: np.ndarray, left: np.ndarray) -> tuple[float, float]:
        """The loss and its error, for these draws of the mean. What is `left` joins the noise."""
        rows, values = (
            self.rows,
            {name: self.draws[name][:, None] for name in self.model.family_hypers},
        )
        added = np.maximum(left, 0)[:, None] / self.model.n
        values["sigma"] = np.sqrt(values["sigma"] ** 2 + added + 1e-200)
        logs = self.model.likelihood.distribution(mean, rows.weights, values).log_prob(rows.y)
        gaps, n = self.reference - log_sum(self.log_weights + logs), self.model.n
        average = np.average(gaps, weights=rows.counts)
        spread = np.average((gaps - average) ** 2, weights=rows.counts)
        return n * average, n * np.sqrt(spread / rows.counts.sum())


def _projections(
    model: LinearModel, judge: _Judge, terms: _Terms, first: list[str]
) -> Iterator[tuple[str | None, np.ndarray, np.ndarray]]:
    """For each size: the term added, each draw's projected mean, and the squares left out.

    Gram-Schmidt runs on the root of the scatter, so its cost does not grow with the rows. The
    judge's rows ride along beneath it.
    """
    moments, centre, coef = model.design.moments, model.scaling.centre, judge.draws["coef"]
    root = moments.root[:, :-1]
    root = np.vstack([root, np.sqrt(moments.weight) * (moments.mean[:-1] - centre)])
    columns, fitted = np.vstack([root, np.asarray(judge.rows.X) - centre]), coef @ root.T
    mean = np.tile((judge.draws["intercept"] + coef @ centre)[:, None], len(judge.rows))
    left, original, waiting = np.sum(fitted**2, axis=1), np.sum(root**2, axis=0), list(first)
    yield None, mean, left
    entered: set[str] = set()
    top, new = columns[: len(root)], model.scaling.varies.copy()
    while True:
        new &= np.sum(top**2, axis=0) > 1e-16 * original
        waiting = waiting or _best_step(terms, entered, top, new, fitted.mean(axis=0))
        if not waiting:
            return
        entered.add(term := waiting.pop(0))
        for j in terms.columns[term]:
            if new[j] and (square := top[:, j] @ top[:, j]) > 1e-16 * original[j]:
                direction = columns[:, j] / np.sqrt(square)
                along = fitted @ direction[: len(root)]
                mean, left = mean + np.outer(along, direction[len(root) :]), left - along**2
                columns -= np.outer(direction, direction[: len(root)] @ top)
        yield term, mean, left


def _best_step(
    terms: _Terms, entered: set[str], columns: np.ndarray, new: np.ndarray, target: np.ndarray
) -> list[str]:
    """The term, after any parents it still needs, that explains the most for each new column.

    Judging them together finds an interaction whose main effects explain nothing alone.
    """
    units = columns / np.where(new, np.linalg.norm(columns, axis=0), np.inf)
    alone = (target @ units) ** 2

    def gain(step: list[str]) -> float:
        own = [j for name in step for j in terms.columns[name] if new[j]]
        if len(own) == 1:
            return alone[own[0]]
        weights, _, rank, _ = np.linalg.lstsq(units[:, own], target, rcond=1e-8)
        return np.sum((units[:, own] @ weights) ** 2) / rank

    useful = (name for name, own in terms.columns.items() if any(new[j] for j in own))
    steps = [[n for n in (*terms.parents[name], name) if n not in entered] for name in useful]
    return max(filter(None, steps), key=gain, default=[])
