"""How much a posterior depends on its prior (Kallioinen and others, 2023)."""

import numpy as np
from arviz_stats.base import array_stats

from bayeslin.checks.importance import affordable, require_draws
from bayeslin.checks.inputs import is_exact, require, thinned
from bayeslin.errors import UnsupportedError, listing
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.density import GlobalLocal
from bayeslin.posteriors.draws import Draws
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table

POWERS = (0.99, 1.01)
THRESHOLD = 0.05
TAIL = 0.05  # the quantile whose effective sample size sets how many weights are smoothed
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
    if is_exact(fit):
        raise UnsupportedError("The model fits y exactly, so no prior can move it. Give sigma=.")
    # The weights say nothing of a parameter that is integrated out.
    names = [name for name in model.learned if name not in model.integrated_out]
    # A power of the coefficients' density given tau would count once for every column, and push
    # tau far harder than any change of mind about the prior.
    log_priors = model.top_log_priors(posterior.flat)
    if isinstance(model, LinearModel) and model.prior.is_flat and not log_priors:
        raise UnsupportedError(
            "A flat prior is the same at any power, so there is nothing to scale. "
            "Fit with a proper one, such as prior='normal'."
        )
    log_prior = sum(log_priors.values(), np.zeros(posterior.chains.count))
    weights = [_weights(log_prior), _weights(posterior.total_log_likelihood())]
    found = []
    for name in names:
        for draws in posterior.flat[name].reshape(len(log_prior), -1).T:
            prior, likelihood = (_distance(draws, each) for each in weights)
            verdict = OK if prior < THRESHOLD else CONFLICT if likelihood >= THRESHOLD else WEAK
            is_scale = model.parameters[name].shapes_a_prior  # so it is meant to follow the prior
            found.append((prior, likelihood, PART_OF_PRIOR if is_scale else verdict))
    labels = [label for name in names for label in model.labels(name)]
    table = Sensitivity(found, index=labels, columns=["prior", "likelihood", "diagnosis"])
    notes = [f"The priors scaled are the proper ones, on {listing(log_priors) or 'nothing'}."]
    if isinstance(model, LinearModel) and isinstance(model.coefficients.density, GlobalLocal):
        notes.append("The horseshoe's local scales are left as they are.")
    if flagged := table.flagged:
        notes.append(
            f"The prior matters for {listing([n for n in labels if n in flagged], 6)}. That "
            "is what shrinkage is for, but if you did not mean it, try a wider prior or another "
            "kind, and set the fits side by side with bl.compare."
        )
    if posterior is not fit.posterior:
        notes.append(f"It uses a subsample of {posterior.chains.count:,} of the draws.")
    header = f"Sensitivity to a power of the prior and the likelihood: {THRESHOLD} or more is high"
    table.attrs = {"header": [header], "notes": notes}
    return table


def _affordable(fit: Fit) -> Draws:
    model, posterior = fit.model, require_draws(fit.posterior)
    if not isinstance(model, LinearModel):
        return affordable(posterior, model.work_per_draw)
    most = MAX_VALUES // (len(fit.names) + 1)
    if not model.is_summarized:
        most = min(most, MAX_CELLS // len(model.design.rows))
    return thinned(posterior, max(most, MIN_KEPT))


def _weights(log_density: np.ndarray) -> np.ndarray | None:
    """The weights of the draws at each power, or None where a power changes nothing."""
    if np.ptp(log_density) < 1e-9:
        return None
    smoothed = (array_stats.power_scale_lw(log_density, power, prob=TAIL) for power in POWERS)
    return np.exp([logs for logs, _ in smoothed])


def _distance(draws: np.ndarray, weights: np.ndarray | None) -> float:
    if weights is None or not np.ptp(draws):
        return 0.0
    order = np.argsort(draws)  # ArviZ sorts four times, which is quick once they are in order
    lower, upper = weights[:, None, order]
    return float(array_stats.power_scale_sense(draws[None, order], lower, upper, *POWERS))
