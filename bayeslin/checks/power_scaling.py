"""How much a posterior depends on its prior (Kallioinen and others, 2023)."""

from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from bayeslin.checks.importance import affordable, require_draws
from bayeslin.checks.inputs import count_of, require, thinned
from bayeslin.data.compression import equivalent_rows
from bayeslin.data.rows import blocks
from bayeslin.errors import UnsupportedError, listing
from bayeslin.gp.posteriors import Curve
from bayeslin.model.priors.flat import Flat
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table
from bayeslin.results.tree import work_of

POWERS = (0.99, 1.01)
THRESHOLD = 0.05
MAX_CELLS = 100_000_000  # draws times rows, where the likelihood must read every row
MAX_VALUES = 2_000_000  # draws times parameters
MIN_KEPT = 500
OK, CONFLICT, WEAK = "ok", "prior and data pull apart", "the prior decides"
PART_OF_PRIOR = "part of the prior"


class Sensitivity(Table):
    """A pandas table with a row for each learned parameter."""

    @property
    def flagged(self) -> set[str]:
        """The parameters that depend on the prior."""
        return set(self.index[self["diagnosis"].isin([CONFLICT, WEAK])])


def sensitivity(fit: Fit) -> Sensitivity:
    """How far each parameter moves when the prior, or the likelihood, is raised to a power.

    The columns `prior` and `likelihood` are ArviZ's power-scaling sensitivities, found by
    reweighting the draws. A `prior` of 0.05 or more is flagged: the `diagnosis` says whether
    the data pull the other way or say too little. Only the proper priors are scaled, and of a
    hierarchical prior only the top: where tau is learned, its prior and not the coefficients'.

    Examples
    --------
    >>> import bayeslin as bl
    >>> x = np.linspace(0, 1, 50)
    >>> y = 3 * x + np.random.default_rng(0).normal(0, 0.3, 50)
    >>> sensitivity(bl.fit(x, y, prior=bl.Normal(scale=100))).flagged
    set()
    >>> sensitivity(bl.fit(x, y, prior=bl.Normal(scale=0.3))).loc["x0", "diagnosis"]
    'prior and data pull apart'
    """
    model = require(fit).model
    posterior = _affordable(fit)
    if fit.sigma == 0:
        raise UnsupportedError("The model fits y exactly, so no prior can move it. Give sigma=.")
    # A Gaussian process integrates its intercept out, so the weights say nothing of that.
    names = [n for n in fit.posterior.model.learned if model.kind == "linear" or n != "intercept"]
    log_priors = {n: logs for n, logs in model.log_priors(posterior.flat).items() if n in names}
    if "tau" in names:
        # A power of the coefficients' density given tau would count once for every column, and
        # push tau far harder than any change of mind about the prior.
        log_priors.pop("coef", None)
    if isinstance(model.prior, Flat) and not log_priors:
        raise UnsupportedError(
            "A flat prior is the same at any power, so there is nothing to scale. "
            "Fit with a proper one, such as prior='normal'."
        )
    log_prior = sum(log_priors.values(), np.zeros(count_of(posterior)))
    weights = [_weights(log_prior), _weights(_log_likelihood(posterior))]
    found = []
    for name in names:
        for draws in posterior.flat[name].reshape(len(log_prior), -1).T:
            prior, likelihood = (_distance(draws, each) for each in weights)
            verdict = OK if prior < THRESHOLD else CONFLICT if likelihood >= THRESHOLD else WEAK
            is_scale = name in ("tau", "slab")  # they are meant to follow the prior's form
            found.append((prior, likelihood, PART_OF_PRIOR if is_scale else verdict))
    labels = [label for name in names for label in model.labels(name)]
    table = Sensitivity(found, index=labels, columns=["prior", "likelihood", "diagnosis"])
    notes = [f"The priors scaled are the proper ones, on {listing(log_priors) or 'nothing'}."]
    if model.kind == "linear" and model.is_horseshoe:
        notes.append("The horseshoe's local scales are left as they are.")
    if flagged := table.flagged:
        notes.append(
            f"The prior matters for {listing([n for n in labels if n in flagged], 6)}. That "
            "is what shrinkage is for, but if you did not mean it, try a wider prior or another "
            "kind, and set the fits side by side with bl.compare."
        )
    if posterior is not fit.posterior:
        notes.append(f"It uses a subsample of {count_of(posterior):,} of the draws.")
    header = f"Sensitivity to a power of the prior and the likelihood: {THRESHOLD} or more is high"
    table.attrs = {"header": [header], "notes": notes}
    return table


def _affordable(fit: Fit) -> Any:
    model = fit.model
    require_draws(fit.posterior)
    if model.kind == "gp":
        return affordable(fit.posterior, work_of(model))
    most = MAX_VALUES // (len(fit.names) + 1)
    if not model.likelihood.is_normal:
        most = min(most, MAX_CELLS // len(model.design.rows))
    return thinned(fit.posterior, max(most, MIN_KEPT))


def _log_likelihood(posterior: Any) -> np.ndarray:
    """The log density of all the rows together, at each draw."""
    model, draws = posterior.model, count_of(posterior)
    if model.kind == "gp":
        each = ({name: v[i] for name, v in posterior.flat.items()} for i in range(draws))
        return np.array([Curve(model, values).solved.log_evidence for values in each])
    rows = (
        equivalent_rows(model.design.moments) if model.likelihood.is_normal else model.design.rows
    )
    parts = (rows.take(part) for part in blocks(len(rows), draws + rows.X.shape[1]))
    return sum((posterior.log_likelihood(some) @ some.counts for some in parts), np.zeros(draws))


def _weights(log_density: np.ndarray) -> np.ndarray | None:
    """The weights of the draws at each power, or None where a power changes nothing."""
    if np.ptp(log_density) < 1e-9:
        return None
    return np.exp([array_stats.power_scale_lw(log_density, alpha=power) for power in POWERS])


def _distance(draws: np.ndarray, weights: np.ndarray | None) -> float:
    if weights is None or not np.ptp(draws):
        return 0.0
    order = np.argsort(draws)  # ArviZ sorts four times, which is quick once they are in order
    lower, upper = weights[:, None, order]
    return float(array_stats.power_scale_sense(draws[None, order], lower, upper, *POWERS))
