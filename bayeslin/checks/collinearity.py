"""Can the data tell the columns apart?"""

import numpy as np
from scipy import stats

from bayeslin.checks.evidence import ALPHA, FLAGGED, NOT_APPLICABLE, Evidence, Finding, judged
from bayeslin.checks.inputs import linear_model
from bayeslin.data.rows import blocks
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.density import GlobalLocal

MIN_INFLATION = 10.0  # the customary limit, which two columns reach at a correlation of 0.95
MAX_PAIRED = 10_000  # columns of wide data that are compared with one another


def collinearity(evidence: Evidence) -> Finding:
    """Variance inflation factors, beyond what unrelated columns have by chance.

    A term of several columns, such as a category or a spline, is judged as a whole.
    """
    model = evidence.fit.model
    if not isinstance(model, LinearModel):
        return Finding(NOT_APPLICABLE, "A Gaussian process has no coefficients to tell apart.")
    varies = model.scaling.varies
    terms = {
        name: kept
        for name, columns in model.design.encoder.terms().items()
        if (kept := [j for j in columns if varies[j]])
    }
    if len(terms) < 2:
        return Finding(NOT_APPLICABLE, "It takes two columns or terms that vary.")
    columns, n = int(varies.sum()), model.n - evidence.has_intercept
    if columns >= min(n, len(evidence.rows) - evidence.has_intercept):
        return _pairs(evidence, n)
    system = evidence.least_squares.system
    if system.dependent:
        text = f"{len(system.dependent):,} of the columns are linearly dependent."
        return Finding(FLAGGED, text, 0.0, system.dependent, _step(evidence))
    root = system.unshrunk.root
    scatter = model.design.moments
    where, centre = np.cumsum(varies) - 1, model.scaling.centre
    inflation, others = np.empty((2, len(terms)))
    for i, own in enumerate(terms.values()):
        shift = np.sqrt(scatter.weight) * (scatter.mean[own] - centre[own])
        block, inverse = np.vstack([scatter.root[:, own], shift]), root[where[own]]
        inflation[i] = np.sum((block.T @ block) * (inverse @ inverse.T)) / len(own)
        others[i] = columns - len(own)
    p = len(terms) * stats.f.sf((inflation - 1) * (n - others) / others, others, n - others)
    # What the largest factor typically is among unrelated columns.
    chance = 1 + stats.f.isf(0.5 / len(terms), others, n - others) * others / (n - others)
    faulty = (p < ALPHA) & (inflation / chance >= MIN_INFLATION)
    order, names = np.lexsort((-inflation, ~faulty)), list(terms)
    worst = order[0]
    return judged(
        p[worst],
        faulty.any(),
        f"The largest variance inflation factor is {inflation[worst]:.3g}, for {names[worst]}.",
        [names[j] for j in order if faulty[j]],
        _step(evidence),
    )


def _pairs(evidence: Evidence, n: float) -> Finding:
    """Wide data are always dependent, but two columns that nearly coincide are still news."""
    model, names = linear_model(evidence.fit), evidence.fit.names
    varying = np.flatnonzero(model.scaling.sd > 4e-16 * model.scaling.spread)
    kept = varying[model.scaling.varies[varying]][:MAX_PAIRED]
    root = model.design.moments.root[:, kept]
    root = root / np.linalg.norm(root, axis=0)
    nearest = np.zeros(len(kept))
    for part in blocks(len(kept), len(kept)):
        r = np.abs(root[:, part].T @ root)
        np.fill_diagonal(r[:, part], 0)
        nearest[part] = r.max(axis=1, initial=0)
    inflation, dof = 1 / np.maximum(1 - nearest**2, 1e-15), max(n - 1, 1)
    p = len(kept) ** 2 / 2 * stats.f.sf((inflation - 1) * dof, 1, dof)
    faulty = (p < ALPHA) & (inflation >= MIN_INFLATION) & (n > 2)
    among = f" among the first {MAX_PAIRED:,}" * (len(varying) > MAX_PAIRED)
    text = f"The closest two{among} have a correlation of {nearest.max(initial=0):.3f}."
    text = f"With as many columns as rows, all are dependent and the prior decides. {text}"
    if not faulty.any():
        return Finding(NOT_APPLICABLE, text)
    return judged(p.min(), True, text, [names[j] for j in kept[faulty]], _step(evidence))


def _step(evidence: Evidence) -> str:
    model = linear_model(evidence.fit)
    term = model.coefficients
    if len(term.flat) and (model.prior.rest.is_flat or not len(term.shrunk)):
        return "Drop or combine some, or fit with prior='normal', which steadies the estimates."
    step = "Predictions hold, but these coefficients lean on the prior: read them together."
    if isinstance(term.density, GlobalLocal):
        return step
    select = "bl.select(fit) or " if evidence.fit.posterior.has_draws else ""
    return f"{step} To keep fewer, use {select}prior='horseshoe'."
