"""Simulation-based calibration (Talts et al. 2018), for the tests and for the full run.

Parameters drawn from the prior, with data simulated from them, are a draw from their own
posterior. So the rank of the truth among a right sampler's draws is uniform. The simulation
here uses NumPy and SciPy alone, and the package is reached only through `bayeslin.fit`.
"""

import os
import warnings
import zlib
from collections import OrderedDict
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest import mock

import numpy as np
import numpyro.distributions as dist
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist

import bayeslin as bl

KEPT = 100  # draws of each fit, far enough apart to be nearly independent
ALARM = 1e-4  # a case fails below this p-value, so 100 right cases all pass 99 times in 100
SHAPES = {"tall": (30, 4), "wide": (10, 14)}
PRIORS = {"normal": (bl.Normal, 0.0), "laplace": (bl.Laplace, 1.0), "elastic": (bl.ElasticNet, 0.5)}
SHORT = {"conjugate": 50, "gibbs": 150, "nuts": 250}  # draws in each of two chains
PENALTY, DELTA, EXPECTED = 2.0, 1.345, 2


class Linear(NamedTuple):
    """A linear model.

    `form` is "tau", "scale" or "penalty" for a short run under stated priors,
    or "default" for a full run under the defaults that do not depend on y.

    A flat intercept and the default prior 1/sigma are improper. They look the same after any
    shift or rescaling of y, so the ranks are uniform wherever the truth is put.
    """

    prior: str
    form: str
    likelihood: str
    method: str
    shape: str
    intercept: str = "flat"  # or "none", or "stated"

    @property
    def name(self):
        intercept = "" if self.intercept == "flat" else f", intercept {self.intercept}"
        noise = "" if self.likelihood == "normal" else f", {self.likelihood}"
        return f"{self.prior} {self.form}{noise}, {self.method}, {self.shape}{intercept}"

    def replicate(self, rng):
        """A fit to simulated data, and a table of the truth followed by the fit's draws."""
        X, weights = design(*SHAPES[self.shape])
        truth, stated = {"sigma": rng.lognormal(0, 0.5)}, {}
        if self.form != "default":
            stated = {"chains": 2, "draws": SHORT[self.method]}
        if self.form != "default" or self.prior == "horseshoe":
            stated["sigma"] = bl.near(1, 0.5)
        if self.intercept == "none":
            stated["intercept"] = False
        else:
            truth["intercept"] = 1 + 2 * rng.standard_t(4)
        if self.intercept == "stated":
            stated["intercept"] = dist.StudentT(4.0, 1.0, 2.0)
        if self.likelihood == "student_t":
            truth["df"] = 2 + rng.gamma(2, 10)
        stated["prior"], coef, hypers = self.coefficients(X, weights, truth["sigma"], rng)
        names = [f"x{j}" for j in range(len(coef))]
        noise = truth["sigma"] / np.sqrt(weights) * self.noise(len(X), truth.get("df"), rng)
        y = truth.get("intercept", 0) + X @ coef + noise

        stated |= {"likelihood": self.likelihood, "method": self.method, "weights": weights}
        fit = bl.fit(X, y, seed=int(rng.integers(2**31)), **stated)
        table = beside_draws(truth | hypers | dict(zip(names, coef, strict=True)), fit)
        scale = table[["sigma"]].to_numpy() / np.sqrt(weights)
        mean = (
            table[names].to_numpy() @ X.T + table.filter(["intercept"]).to_numpy().sum(1)[:, None]
        )
        each = self.log_density((y - mean) / scale, table.filter(["df"]).to_numpy())
        return fit, table.assign(log_likelihood=np.sum(each - np.log(scale), axis=1))

    def coefficients(self, X, weights, sigma, rng):
        """The prior as it is stated, and a draw of the coefficients and hyperparameters."""
        (n, p), per_tau = X.shape, sigma / np.sqrt(weights.mean())
        centre = np.average(X, axis=0, weights=weights) * (self.intercept != "none")
        unit = np.sqrt(np.average((X - centre) ** 2, axis=0, weights=weights))
        if self.prior == "horseshoe":
            tau = abs(rng.standard_t(4)) * EXPECTED / (p - EXPECTED) / np.sqrt(n)
            slab, local = rng.lognormal(np.log(2), 0.5), np.abs(rng.standard_cauchy(p))
            w = rng.normal(0, ((per_tau * tau * local) ** -2 + slab**-2) ** -0.5)
            prior = bl.Horseshoe(expected=EXPECTED, slab=bl.near(2, 0.5))
            return prior, w / unit, {"tau": tau, "slab": slab}
        family, a = PRIORS[self.prior]
        if self.form == "penalty":
            w = elastic(PENALTY * a / sigma**2, PENALTY * (1 - a) / sigma**2, p, rng)
            return family(penalty=PENALTY), w / unit, {}
        if self.form == "scale":
            loc, scale = np.linspace(-0.5, 0.5, p) / unit, np.linspace(0.2, 1, p) / unit
            return family(loc=loc, scale=scale), loc + scale * elastic(a, 1 - a, p, rng), {}
        if self.form == "tau":
            prior, tau = family(tau=bl.near(0.4)), rng.lognormal(np.log(0.4), 1)
        else:
            prior, tau = family(), abs(rng.standard_cauchy()) / np.sqrt(p)
        s = per_tau * tau
        return prior, elastic(a / s, (1 - a) / s**2, p, rng) / unit, {"tau": tau}

    def noise(self, size, df, rng):
        if self.likelihood != "huber":
            return rng.standard_t(df, size) if df else rng.standard_normal(size)
        z = rng.laplace(0, 1 / DELTA, 10 * size)  # by rejection, from the law of Huber's tails
        excess = np.maximum(DELTA - np.abs(z), 0) ** 2 / 2
        return z[rng.exponential(size=len(z)) > excess][:size]

    def log_density(self, z, df):
        """Of the noise, up to a constant."""
        if self.likelihood == "student_t":
            return stats.t.logpdf(z, df)
        outside = np.maximum(np.abs(z) - DELTA, 0) * (self.likelihood == "huber")
        return -(z**2 - outside**2) / 2


class Process(NamedTuple):
    """A Gaussian process on 20 rows of two columns, with a flat intercept, by NUTS."""

    prior: str  # "matern", or "rbf+linear"

    @property
    def name(self):
        return f"gp {self.prior}, nuts"

    def covariance(self, X, values):
        if self.prior == "matern":
            Z = X / [values["lengthscale[x0]"], values["lengthscale[x1]"]]
            s = np.sqrt(5) * cdist(Z, Z)
            return values["variance"] * (1 + s + s**2 / 3) * np.exp(-s)
        Z = X / [values["rbf_lengthscale[x0]"], values["rbf_lengthscale[x1]"]]
        smooth = values["rbf_variance"] * np.exp(-cdist(Z, Z, "sqeuclidean") / 2)
        return smooth + values["linear_variance"] * X @ X.T

    def replicate(self, rng):
        X, weights = design(21, 2)  # the last row is new
        X, prefix = X / X.std(axis=0), "" if self.prior == "matern" else "rbf_"
        truth = {f"{prefix}lengthscale[x{j}]": rng.gamma(3, 1 / 2) for j in range(2)}
        truth |= {f"{prefix}variance": rng.lognormal(0, 1), "sigma": rng.uniform(0.1, 1)}
        priors = {"lengthscale": dist.Gamma(3.0, 2.0), "variance": bl.near(1)}
        kernel = bl.kernels.Matern(**priors)
        if self.prior != "matern":
            kernel = bl.kernels.RBF(**priors) + bl.kernels.Linear(bl.near(0.2))
            truth["linear_variance"] = rng.lognormal(np.log(0.2), 1)
        truth["intercept"] = 5.0
        f = rng.multivariate_normal(np.full(21, 5.0), self.covariance(X, truth))
        X, new, weights = X[:-1], X[-1:], weights[:-1]
        y = rng.normal(f[:-1], truth["sigma"] / np.sqrt(weights))

        stated = {"prior": bl.GP(kernel), "sigma": dist.Uniform(0.1, 1.0), "weights": weights}
        short = {"chains": 2, "draws": 150, "thin": 1, "target_accept": 0.98}
        fit = bl.fit(X, y, method="nuts", seed=int(rng.integers(2**31)), **stated, **short)

        def log_likelihood(values):
            cov = self.covariance(X, values) + np.diag(values["sigma"] ** 2 / weights)
            residual = y - values["intercept"]
            return -(residual @ np.linalg.solve(cov, residual) + np.linalg.slogdet(cov)[1]) / 2

        table = beside_draws(truth, fit)
        table["log_likelihood"] = [log_likelihood(row) for row in table.to_dict("records")]
        table["f(new)"] = [f[-1], *thinned(fit.sample(new, noise=False)[:, 0])]
        return fit, table


def design(rows, columns):
    """Correlated columns in mixed units, away from the origin, and uneven weights."""
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((rows, columns)) + 0.7 * rng.standard_normal((rows, 1))
    return (Z + 1) * 10 ** rng.uniform(-1, 1, columns), rng.uniform(1, 4, rows)


def elastic(l1, l2, size, rng):
    """Draws from `exp(-l1 |w| - l2 w^2 / 2)`, each half of which is a normal's tail."""
    if l2 == 0:
        return rng.laplace(0, 1 / l1, size)
    tail = stats.truncnorm.rvs(l1 / np.sqrt(l2), np.inf, size=size, random_state=rng)
    return (tail / np.sqrt(l2) - l1 / l2) * rng.choice([-1, 1], size)


def thinned(draws):
    return draws[:: len(draws) // KEPT]


def beside_draws(truth, fit):
    draws = thinned(fit.draws())
    assert set(draws) == set(truth)
    return pd.DataFrame({name: [truth[name], *draws[name]] for name in draws})


class Result(NamedTuple):
    p_value: float  # the smallest of any test of any quantity, times the number of them
    worst: str  # that quantity
    coverage: float  # of central 90% intervals, over all the quantities
    warned: int  # the fits that gave a ConvergenceWarning
    diverged: int  # the fits with any divergence


def calibrate(case, replications):
    """Test that each quantity's ranks are uniform: in their mean, their spread and their shape."""
    rng, ranks = np.random.default_rng(zlib.crc32(case.name.encode())), []
    warned = diverged = 0
    for _ in range(replications):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", bl.ConvergenceWarning)
            fit, table = case.replicate(rng)
        ranks.append(np.sum(table.to_numpy()[1:] < table.to_numpy()[0], axis=0))
        warned += any(issubclass(w.category, bl.ConvergenceWarning) for w in caught)
        diverged += bool(np.any(fit.posterior.chains.stats.get("diverging", False)))
    uniform = (ranks + rng.random(np.shape(ranks))) / (KEPT + 1)
    z = stats.norm.ppf(uniform)
    squares, law = np.sum(z**2, axis=0), stats.chi2(replications)
    tests = np.array(
        [
            2 * stats.norm.sf(np.abs(z.sum(axis=0)) / np.sqrt(replications)),
            2 * np.minimum(law.cdf(squares), law.sf(squares)),
            stats.ks_1samp(uniform, stats.uniform.cdf).pvalue,
        ]
    )
    worst, coverage = table.columns[tests.min(axis=0).argmin()], np.mean(abs(uniform - 0.5) < 0.45)
    return Result(min(tests.min() * tests.size, 1.0), worst, coverage, warned, diverged)


@contextmanager
def dropped(term):
    """Break the package on purpose: drop the prior's "constant", or the sampler's "jacobian"."""
    from bayeslin.gaussian.sampling import coordinates
    from bayeslin.gp import target
    from bayeslin.inference.runtime import compiling
    from bayeslin.model.namespace import namespace
    from bayeslin.model.priors import elastic_net

    def without_jacobian(u, lower, upper, right=coordinates.bounded):
        value, log_jacobian = right(u, lower, upper)
        return value, log_jacobian - namespace(value).log(value)

    faults = {
        "constant": [(elastic_net, "log_normalizer", lambda l1, l2: 0 * l1)],
        "jacobian": [(module, "bounded", without_jacobian) for module in (coordinates, target)],
    }
    # A right program must not be found in the caches, and a wrong one must not be left there.
    with (
        ExitStack() as patches,
        # A broken Gibbs chain drifts to NaN, which the guard would stop before the ranks show it.
        mock.patch("bayeslin.inference.gibbs.require_same_density"),
        mock.patch.object(compiling, "_programs", OrderedDict()),
        mock.patch.dict(os.environ, BAYESLIN_CACHE=""),
    ):
        for fault in faults[term]:
            patches.enter_context(mock.patch.object(*fault))
        yield
