"""Look for a pattern in the mean or the spread of the residuals, along each column."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy import stats

from bayeslin.checks.evidence import ALPHA, BINARY, NOT_APPLICABLE, Evidence, Finding, judged, typed
from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.factors import Numeric
from bayeslin.data.rows import blocks
from bayeslin.gp.model import MAX_EXACT

MIN_CURVATURE = 0.01  # the share of the residual variance that a missing term must explain
MIN_RATIO = 1.2  # of the noise's size in one half of the rows to that in the other
FEW_COLUMNS = 3  # up to this many, faster waves are tried too
PAIRED = 12  # the products of this many of the strongest columns are tried
SHORTLIST = 150  # the most promising terms, for which the exact test is worth its cost
FITTED, ORDER, WEIGHTS = "(fitted values)", "(row order)", "(weights)"

Terms = Iterator[tuple[list[tuple[str, ...]], np.ndarray]]  # each term's sources, and its values


def linearity(evidence: Evidence) -> Finding:
    """Would a power, a wave or a product of the columns explain the residuals?

    On the fitted values, the powers make Ramsey's RESET.
    """
    if evidence.is_curve:
        return Finding(NOT_APPLICABLE, "A Gaussian process does not assume a straight line.")
    errors, root = evidence.errors[evidence.positions], np.sqrt(evidence.sample.weights)[:, None]
    sources: list[tuple[str, ...]] = []
    terms, tried = np.empty((len(errors), 0)), 0
    for more, values in _bends(evidence):
        values = _unit(values) * root
        values /= np.maximum(np.linalg.norm(values, axis=0), 1e-300)
        sources, terms, tried = sources + more, np.hstack([terms, values]), tried + len(more)
        best = np.argsort(-np.abs(errors @ terms), kind="stable")[:SHORTLIST]
        sources, terms = [sources[j] for j in best], terms[:, best]
    p, share = _added_terms(evidence, errors, terms)
    if np.isnan(share).all():
        return Finding(NOT_APPLICABLE, "The columns have too few distinct values to show a curve.")
    p, share = np.nan_to_num(p * tried, nan=1.0), np.nan_to_num(share)
    faulty = (p < ALPHA) & (share >= MIN_CURVATURE)
    order = np.lexsort((-share, ~faulty))
    worst = sources[order[0]]
    # A weaker term is often only the echo of the strongest, through correlated columns.
    named = [sources[j] for j in order if faulty[j] and share[j] > share[order[0]] / 4]
    columns = _columns(named)
    kind = f"product of {worst[0]} and {worst[1]}" if len(worst) > 1 else f"curve in {worst[0]}"
    return judged(
        p[order[0]],
        faulty.any(),
        f"The best missing term, a {kind}, explains {share[order[0]]:.1%} of what is left.",
        columns,
        _bend_step(evidence, [sources[j] for j in order if share[j]]),
    )


def _bend_step(evidence: Evidence, ranked: list[tuple[str, ...]]) -> str:
    """The best of the missing terms that a formula can state, and the other remedies that apply."""
    steps = (_formula_step(evidence, source) for source in ranked if FITTED not in source)
    step = next(filter(None, steps), "Look for a missing column or interaction.")
    if not evidence.is_robust:
        many = len(evidence.rows) > MAX_EXACT
        step += f" Or fit with prior={'bl.GP(inducing=256)' if many else repr('gp')}."
    return step + evidence.or_transform


def _formula_step(evidence: Evidence, source: tuple[str, ...]) -> str:
    """How to add a product of these two model columns or a curve in this one, or "" for no way."""
    encoder = evidence.fit.model.design.encoder
    terms, positions = encoder.terms(), [encoder.names.index(name) for name in source]
    owners = [next(term for term in terms if j in terms[term]) for j in positions]
    written = [typed(term) if term in encoder.columns else term for term in owners]
    if len(source) == 2:
        is_new = set(written[0].split(":")).isdisjoint(written[1].split(":"))
        return f"Add the term {':'.join(written)} to a formula." * is_new
    (term,), (column,) = owners, positions
    used = _numbers_in(encoder, term)
    if len(used) != 1:
        return ""
    size, name = 4 + len(terms[term]), typed(used[0])
    is_coarse = term == used[0] and len(np.unique(evidence.sample.X[:, column])) <= 2 * size
    better = f"C({name})" if is_coarse else f"bs({name}, df={size})"
    return f"In a formula, put {better} in place of {written[0]}."


def _numbers_in(encoder: Encoder, term: str) -> tuple[str, ...]:
    """The table's columns behind a term that is one numeric factor of numeric columns."""
    if not (recipe := encoder.recipe):
        return (term,)
    numeric = {source.name for source in recipe.sources if source.kind not in ("text", "label")}
    for factor in recipe.factors:
        used = factor.expression.columns
        if isinstance(factor, Numeric) and factor.expression.label == term and numeric >= set(used):
            return used
    return ()


def _added_terms(
    evidence: Evidence, errors: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each term added alone, its p-value and the share of the residuals that it explains.

    The p-value is the larger of the t test's and White's, so uneven noise is not taken for a bend.
    """
    Q = evidence.basis
    left = np.maximum(1 - np.sum(Q**2, axis=1), 1e-9)
    new = terms - Q @ (Q.T @ terms)
    length = np.einsum("ij,ij->j", terms, new)
    length[length < 1e-9 * min(left.mean(), 1)] = np.nan  # the model has this term already
    if not evidence.is_wide:  # a sample, or clipping, leaves a little of the columns in them
        errors = errors - Q @ (Q.T @ errors)
    dof = len(errors) - 1 if evidence.is_wide else left.sum()
    total = errors @ errors * dof / left.sum()
    score = errors @ terms
    share = np.minimum(score**2 / length / total, 1 - 1e-12)
    square = share / (1 - share) * (dof - 1)
    if not evidence.is_wide:
        after = errors[:, None] - new * (score / length)
        white = np.sum((new * after) ** 2 / left[:, None], axis=0)
        square = np.minimum(square, score**2 / np.maximum(white, 1e-300))
    return stats.f.sf(square, 1, dof - 1), share


def _bends(evidence: Evidence) -> Terms:
    X, names = evidence.sample.X, evidence.fit.names
    for labels, values in _variables(evidence):
        ordered = np.sort(values, axis=0)
        bendable = np.flatnonzero(np.count_nonzero(np.diff(ordered, axis=0), axis=0) >= 2)
        sources: list[tuple[str, ...]] = [(labels[j],) for j in bendable]
        x = _unit(values[:, bendable])
        square = _unit(x**2)
        yield sources, square
        yield sources, _apart(_apart(_unit(x * x * x), x), _unit(_apart(square, x)))
        if len(names) <= FEW_COLUMNS and len(sources):
            yield from ((sources, _apart(wave, x)) for wave in _waves(x, 8))
    strongest = np.arange(len(names))
    if len(names) > PAIRED:
        coef = evidence.smoother.system.coefficients(evidence.smoother.w)[1]
        strongest = np.sort(np.argsort(-np.abs(coef) * X.std(axis=0))[:PAIRED])
    x = _unit(X[:, strongest])
    first, second = np.triu_indices(len(strongest), 1)
    pairs: list[tuple[str, ...]] = [(names[i], names[j]) for i, j in combinations(strongest, 2)]
    yield pairs, x[:, first] * x[:, second]


def homoscedasticity(evidence: Evidence) -> Finding:
    """Does the size of the residuals follow a column, the fitted values or the row order?

    This is Koenker's form of the Breusch-Pagan test, on the cube root of the squares, which is
    nearly symmetric.
    """
    kept = evidence.residuals.informative[evidence.positions]
    size = np.abs(evidence.tamed[evidence.positions][kept])
    response = _unit(size[:, None] ** (2 / 3))[:, 0]
    others = {WEIGHTS: evidence.sample.weights}
    if np.all(evidence.rows.counts == 1) and not evidence.is_sorted:
        others[ORDER] = evidence.positions
    found = []
    for labels, values in [*_variables(evidence), (list(others), np.c_[*others.values()])]:
        for wave in _waves(values[kept], 4 if len(evidence.fit.names) <= FEW_COLUMNS else 2):
            for j in np.flatnonzero(wave.any(axis=0)):
                high = wave[:, j] > 0
                low, top = sorted([size[high].mean(), size[~high].mean()])
                found.append((abs(response @ wave[:, j]), top / max(low, 1e-12), labels[j]))
    if not found:
        return Finding(NOT_APPLICABLE, "Nothing varies that the noise could depend on.")
    r, ratio, sources = (np.array(part) for part in zip(*sorted(found, reverse=True), strict=True))
    dof = len(size) - 2
    p = len(r) * stats.f.sf(dof * r**2 / np.maximum(1 - r**2, 1e-12), 1, dof)
    faulty = (p < ALPHA) & (ratio >= MIN_RATIO)
    worst = int(faulty.argmax())
    named = [(str(name),) for name in sources[faulty & (r > r[worst] / 2)]]
    step = f"Give weights=, each one over its row's variance.{evidence.or_transform}"
    if evidence.is_binary:
        step = BINARY
    elif sources[worst] == WEIGHTS:
        step = "The weights do not match the noise: each should be one over its row's variance."
    return judged(
        p[worst],
        faulty.any(),
        f"The noise's size changes most along {sources[worst]}, by a factor of {ratio[worst]:.2f}.",
        _columns(named),
        step,
    )


def _variables(evidence: Evidence) -> Iterator[tuple[list[str], np.ndarray]]:
    """The columns in blocks, and the fitted values unless they hold much of the noise."""
    X, names, residuals = evidence.sample.X, evidence.fit.names, evidence.residuals
    for part in blocks(len(names), len(X)) if names else ():
        yield names[part], X[:, part]
    follows_noise = evidence.is_wide or (evidence.is_curve and residuals.leverage.mean() > 0.2)
    if len(names) > 1 and not follows_noise:
        fitted = residuals.fitted[evidence.positions, None]
        # Rounding error must not split rows that share their x.
        yield [FITTED], np.round((fitted - fitted.min()) / (np.ptp(fitted) or 1), 9)


def _waves(values: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Cosines of each column's ranks: a trend, a bowl, and so on."""
    ranks = (stats.rankdata(values, axis=0) - 0.5) / len(values)
    return (_unit(np.cos(np.pi * k * ranks)) for k in range(1, count + 1))


def _unit(values: np.ndarray) -> np.ndarray:
    """Columns of mean 0 and length 1, or zeros where one is constant."""
    centred = values - values.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    varies = length > 1e-13 * np.linalg.norm(values, axis=0)
    return centred / np.where(varies, length, np.inf)


def _apart(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each column less its projection on the matching unit column."""
    return values - units * np.einsum("ij,ij->j", values, units)


def _columns(sources: Sequence[tuple[str, ...]]) -> list[str]:
    return list(dict.fromkeys(n for s in sources for n in s if n not in (FITTED, ORDER, WEIGHTS)))
