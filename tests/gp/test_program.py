"""The NumPyro program, and the methods that run it."""

import os

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density
from scipy import stats
from support import assert_draws_match, in_new_process

import bayeslin as bl
from bayeslin.gp.kernels.standard import RBF, Constant, Linear, Matern, Periodic, RationalQuadratic
from bayeslin.gp.program import log_evidence
from bayeslin.gp.search.objective import Objective

EVERY_KERNEL = (
    RBF() * Periodic(bl.near([2, 3]))
    + (Matern(nu=0.5) + Constant()) * Linear()
    + Matern(nu=1.5)
    + Matern() * Periodic(bl.near(2))
    + RationalQuadratic()
)


def objective_for(rng, kernel, inducing=None, **options):
    X = rng.standard_normal((90, 2))
    X[1] = X[0]
    options |= {"weights": rng.uniform(0.5, 2, 90), "counts": rng.integers(1, 3, 90)}
    with pytest.warns(bl.ConvergenceWarning):
        prior = bl.GP(kernel, inducing)
        fit = bl.fit(X, rng.standard_normal(90), prior=prior, starts=1, max_iter=1, **options)
    return Objective.of(fit.model, "none")


def differentiated(objective, density, logs):
    def at(logs):
        values = objective.hypers | {n: jnp.exp(logs[p]) for n, p in objective.places.items()}
        return density(objective.model.kernel.at(values), values["sigma"], objective.data)

    with jax.enable_x64(True):
        return jax.tree.map(np.asarray, jax.jit(jax.value_and_grad(at))(logs))


def test_the_written_gradient_equals_automatic_differentiation_of_the_plain_model(rng):
    objective = objective_for(rng, EVERY_KERNEL, intercept=dist.Normal(1.0, 2.0))
    rows = objective.model.design.rows
    X, y, weights = (
        np.repeat(v, rows.counts.astype(int), 0) for v in (rows.X, rows.y, rows.weights)
    )

    def plain(kernel, sigma, _):
        cov = kernel.linearize(jnp.asarray(X), X)[0] + jnp.diag(sigma**2 / weights) + 4
        return dist.MultivariateNormal(1.0, cov).log_prob(y)

    logs = objective.centre + 0.3 * rng.standard_normal(len(objective.centre))
    expected, slope = differentiated(objective, plain, logs)
    value, gradient = objective(logs)
    for found in ((value, gradient()), differentiated(objective, log_evidence, logs)):
        assert found[0] == pytest.approx(expected, rel=1e-11)
        np.testing.assert_allclose(found[1], slope, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("sigma", [0.5, 1e-7])
def test_the_gradient_of_the_bound_equals_automatic_differentiation(sigma, rng):
    objective = objective_for(rng, Matern(nu=0.5) * Periodic(bl.near(2)) + Linear(), inducing=12)
    logs = np.append(objective.centre[:-1], np.log(sigma))
    expected, slope = differentiated(objective, log_evidence, logs)
    value, gradient = objective(logs)
    assert value == pytest.approx(expected, rel=1e-10)
    np.testing.assert_allclose(gradient(), slope, rtol=1e-6)


@pytest.mark.parametrize("inducing", [None, 8])
def test_the_users_program_has_the_density_of_the_evidence_and_the_priors(inducing, rng):
    X = rng.standard_normal((30, 2))
    y = np.sin(X[:, 0]) + 0.3 * rng.standard_normal(30)
    kernel = Matern(1.5, bl.near([1, 2]), dist.Gamma(2.0, 1.0)) + Linear(variance=0.5)
    fit = bl.fit(X, y, prior=bl.GP(kernel, inducing), sigma=dist.HalfNormal(1.0))
    values = {"matern_lengthscale": np.array([0.7, 1.9]), "matern_variance": 1.2, "sigma": 0.4}
    with jax.enable_x64(True):
        found, trace = log_density(fit.program(), (), {}, values)

    known = bl.GP(Matern(1.5, [0.7, 1.9], 1.2) + Linear(variance=0.5), inducing)
    expected = bl.fit(X, y, prior=known, sigma=0.4).log_evidence
    expected += stats.lognorm.logpdf([0.7, 1.9], 1, scale=[1, 2]).sum()
    expected += stats.gamma.logpdf(1.2, 2) + stats.halfnorm.logpdf(0.4)
    assert float(found) == pytest.approx(expected, rel=1e-9)
    assert trace.keys() - {"y"} == set(fit.model.learned) - {"intercept"}
    assert isinstance(trace["matern_variance"]["fn"], dist.Gamma)


def test_nuts_matches_the_reference_draws_of_posteriordb(reference):
    table, answers = reference("posteriordb/gp_pois_regr-gp_regr")
    # The square of HalfNormal(2) is this gamma, and their sigma is the noise's variance.
    kernel = RBF(dist.Gamma(25.0, 4.0), dist.Gamma(0.5, 1 / 8))
    sigma = dist.TransformedDistribution(dist.HalfNormal(1.0), dist.transforms.PowerTransform(0.5))
    fit = bl.fit(table, "y", prior=bl.GP(kernel), sigma=sigma, intercept=False, method="nuts")
    drawn = fit.posterior.chains.values
    ours = {
        "rho": drawn["lengthscale"],
        "alpha": drawn["variance"] ** 0.5,
        "sigma": drawn["sigma"] ** 2,
    }
    for name, theirs in answers["reference"].items():
        assert_draws_match(ours[name], theirs["mean"], theirs["sd"], theirs["sd"] / 100)


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=25)
    return x, 3 + np.sin(6 * x) + 0.3 * rng.standard_normal(25)


@pytest.fixture(scope="module")
def grid(small):
    """Closed-form fits over the lengthscale and sigma, and the posterior mass of each."""
    scales, sigmas = np.linspace(0.1, 0.3, 33)[1::2], np.geomspace(0.12, 0.8, 24)
    fits = [bl.fit(*small, prior=bl.GP(RBF(a, 1)), sigma=s) for a in scales for s in sigmas]
    mass = np.exp([f.log_evidence - np.log(f.sigma / 0.3) ** 2 / 2 for f in fits])
    return fits, mass / mass.sum()


STATED = {"prior": bl.GP(RBF(dist.Uniform(0.1, 0.3), 1)), "sigma": dist.LogNormal(np.log(0.3))}


def moments(mass, means, sds=0.0):
    mean = mass @ np.array(means)
    return mean, np.sqrt(mass @ ((np.array(means) - mean) ** 2 + np.array(sds) ** 2))


def test_nuts_and_its_predictions_match_quadrature(small, grid):
    fit, (fits, mass) = bl.fit(*small, method="nuts", thin=1, **STATED), grid
    drawn, new = fit.posterior.chains.values, [0.5, 1.2, 3]
    assert_draws_match(drawn["sigma"], *moments(mass, [f.sigma for f in fits]))
    assert_draws_match(drawn["lengthscale"], *moments(mass, [f.kernel.lengthscale for f in fits]))
    intercepts = [f.intercept for f in fits], [f.intercept_sd for f in fits]
    assert_draws_match(drawn["intercept"], *moments(mass, *intercepts))
    each = [f.predict(new) for f in fits]
    mean, sd = moments(mass, [p.mean for p in each], [p.sd for p in each])
    np.testing.assert_allclose((fit.predict(new).mean - mean) / sd, 0, atol=0.05)
    np.testing.assert_allclose(fit.predict(new).sd, sd, rtol=0.03)
    assert_draws_match(fit.sample(new).reshape(4, 1000, 3), mean, sd)
    assert fit.idata.log_likelihood["y"].shape == (4, 1000, 25)
    assert set(fit.idata.log_prior) == {"lengthscale", "sigma"}
    assert fit.log_evidence is None


@pytest.mark.parametrize("guide", ["diagonal", "full"])
def test_a_variational_posterior_is_close_to_quadrature(guide, small, grid):
    table, (fits, mass) = bl.fit(*small, method="svi", guide=guide, **STATED).summary(), grid
    mean, sd = moments(mass, [[f.kernel.lengthscale, f.sigma] for f in fits])
    np.testing.assert_allclose((table.estimate[1:] - mean) / sd, 0, atol=0.2)
    np.testing.assert_allclose(table.sd[1:], sd, rtol=0.2)


def test_svi_finds_the_mode_that_map_does(small):
    prior = bl.GP(Matern(lengthscale=dist.Gamma(3.0, 6.0)))
    svi, mode = (bl.fit(*small, prior=prior, method=m, history=True) for m in ("svi", "map"))
    assert svi.history.objective[-1] == pytest.approx(mode.history.objective[-1], abs=1e-6)
    np.testing.assert_allclose(svi.summary().estimate, mode.summary().estimate, rtol=3e-4)


def test_with_nothing_to_learn_nuts_draws_from_the_closed_form(small):
    exact, drawn = (
        bl.fit(*small, prior=bl.GP(RBF(0.2, 1)), sigma=0.3, method=m) for m in ("conjugate", "nuts")
    )
    assert_draws_match(drawn.idata.posterior["intercept"], exact.intercept, exact.intercept_sd)
    np.testing.assert_allclose(drawn.predict([0.5]).upper, exact.predict([0.5]).upper)


def test_a_sampler_refuses_a_constant_y():
    with pytest.warns(bl.DataWarning), pytest.raises(bl.InputError, match="sigma="):
        bl.fit([1, 2, 3], [7, 7, 7], prior="gp", method="nuts")


def test_a_cached_sampler_gives_the_same_draws_in_a_new_process_without_numpyro(tmp_path):
    code = """
import sys, numpy as np, bayeslin as bl
X = np.random.default_rng(0).normal(size=(40, 2))
y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * np.cos(np.arange(40))
fit = bl.fit(X, y, prior=bl.GP(inducing=10), method="nuts", draws=500)
print("numpyro" in sys.modules, fit.sigma, fit.idata.posterior["lengthscale"].dims[-1])
"""
    env = os.environ | {"BAYESLIN_CACHE": str(tmp_path)}
    cold, warm = (in_new_process(code, env).split() for _ in range(2))
    assert (cold[0], warm[0]) == ("True", "False")
    assert cold[1:] == warm[1:] == [cold[1], "feature"]
