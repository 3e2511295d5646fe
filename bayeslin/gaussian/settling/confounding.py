"""Keep the shrinking of the other columns from biasing a column that they predict.

If a treatment goes with many confounders, or a panel's x with its units' effects, ridge credits
the column with what it takes from those. Least squares does not, so Hausman's (1978) test of the
two estimates shows it. The part of the column that the others cannot predict then gets a wide
prior, and its coefficient is that of least squares again, whatever is done to the rest.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.data.formula.basis import Basis
from bayeslin.gaussian.priors import Priors
from bayeslin.gaussian.system import System
from bayeslin.model.linear import LinearModel

# Squared z scores that chance passes once in 40 and once in 400 tests. A reader trusts the few wide
# columns most, and to free one of them in error costs little.
CHANCE_IF_WIDE, CHANCE = 5.0, 9.0
MATERIAL = 2.0  # in posterior sds: a smaller bias leaves the interval nearly right


class LeastSquares(NamedTuple):
    """Of the shrunk columns w: `estimate`, with the covariance `sigma^2 * root @ root.T`."""

    priors: Priors
    estimate: np.ndarray
    root: np.ndarray
    sigma: float
    dof: float
    is_identified: np.ndarray  # False for a level's effect, or for a column that others repeat

    @classmethod
    def of(cls, system: System) -> LeastSquares | None:
        """None unless it leaves at least half of the rows to measure its errors by."""
        (V, values, projection, rss), seen = system.spectrum, system.seen
        if system.dof < 2 * system.rank or not system.rank:
            return None
        root, left = V[:, seen] / values[seen], rss + np.sum(projection[~seen] ** 2)
        dof = system.dof - system.rank
        is_identified = np.sum(V[:, seen] ** 2, axis=1) > 1 - 1e-6
        estimate = root @ projection[seen]
        return cls(system.priors, estimate, root, np.sqrt(left / dof), dof, is_identified)


def unconfounded(system: System, k: float, unshrunk: LeastSquares, slab: float) -> LinearModel:
    """The system's model, with a wide column for each one that the ridge penalty k biases."""
    model, columns, unit = system.model, unshrunk.priors.shrunk, unshrunk.priors.unit
    mean, variance = (part[columns] for part in system.moments_at(k))
    squares = (unshrunk.estimate - mean * unit) ** 2 / unshrunk.sigma**2
    ours, theirs = variance * unit**2, np.sum(unshrunk.root**2, axis=1)
    is_wide = np.isin(columns, model.coefficients.wide)
    tests = np.where(is_wide, is_wide.sum(), unshrunk.is_identified.sum())
    limits = np.where(is_wide, CHANCE_IF_WIDE, CHANCE) + 2 * np.log(np.maximum(tests, 1))
    limits = unshrunk.dof * np.expm1(np.minimum(limits / unshrunk.dof, 50))  # from z to Student's t
    is_biased = squares > limits * (theirs - ours)
    biased = np.flatnonzero(unshrunk.is_identified & is_biased & (squares > MATERIAL**2 * ours))
    # A wide column that is biased has taken the credit of others, and freeing it mends them too.
    biased = biased[is_wide[biased]] if is_wide[biased].any() else biased
    if not len(biased):
        return model

    from scipy import sparse

    directions = np.zeros((len(biased), len(model.basis_names)))
    directions[:, columns] = unshrunk.root[biased] @ unshrunk.root.T / theirs[biased, None] / unit
    names = tuple(f"{model.basis_names[j]} apart from the rest" for j in columns[biased])
    terms = {j: term for term, own in model.basis_terms().items() for j in own}
    before = (
        model.coefficients.basis.matrix
        if model.coefficients.basis
        else sparse.eye_array(len(terms))
    )
    basis = Basis(
        sparse.csr_array(
            sparse.hstack([before, sparse.csr_array(model.coefficients.from_basis(directions).T)])
        ),
        (*model.basis_names, *names),
        (*map(terms.__getitem__, range(len(terms))), *names),
        np.append(model.basis_scale, np.ones(len(names))),
    )
    added = len(terms) + np.arange(len(names))
    widened = model.coefficients.widened(added, slab * np.sqrt(squares[biased]))
    return replace(model, coefficients=replace(widened, basis=basis))
