"""The variational guides, and SVI on a program other than the linear one."""

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import assert_draws_match, regression

import bayeslin as bl
from bayeslin.inference.engines.delta import find_mode
from bayeslin.inference.engines.variational import pareto_k
from bayeslin.inference.runtime import compiling

KNOWN = {"prior": bl.Normal(tau=0.5, free=[3]), "sigma": 1.1}


def tangled():
    X, y = regression()
    X[:, 1] += 3 * X[:, 0] * X[:, 1].std() / X[:, 0].std()
    return X, y


def test_the_full_guide_finds_a_normal_posterior_exactly(rng):
    settings = KNOWN | {"weights": rng.uniform(0.5, 2, 60)}
    exact = bl.fit(*tangled(), **settings)
    drawn = bl.fit(*tangled(), method="svi", guide="full", **settings).posterior.chains.values
    assert_draws_match(drawn["coef"], exact.coef, exact.coef_sd)
    assert_draws_match(drawn["intercept"], exact.intercept, exact.intercept_sd)


def test_the_diagonal_guide_finds_the_conditional_sds_and_warns_that_they_are_narrow():
    exact = bl.fit(*tangled(), **KNOWN)
    with pytest.warns(bl.ConvergenceWarning, match="poor approximation.*guide='full'"):
        fit = bl.fit(*tangled(), method="svi", guide="diagonal", **KNOWN)
    conditional = np.diag(np.linalg.inv(exact.cov)) ** -0.5
    assert_draws_match(fit.posterior.chains.values["coef"], exact.coef, conditional)


@pytest.mark.parametrize("guide", ["diagonal", "full"])
def test_with_many_independent_rows_a_guide_learns_sigma_and_tau_too(rng, guide):
    X = rng.normal(size=(2000, 4)) + 50
    y = X @ [1, -1, 0.5, 0] + rng.normal(size=2000)
    exact, fit = bl.fit(X, y), bl.fit(X, y, method="svi", guide=guide)
    for name in ("coef", "intercept", "sigma"):
        draws = fit.posterior.chains.values[name]
        assert_draws_match(draws, exact.posterior.estimates[name], exact.posterior.sds[name])
    assert fit.idata["posterior"]["tau"].shape == (4, 1000)


def test_pareto_k_tells_a_narrow_guide_from_a_wide_one(rng):
    z = rng.normal(size=(20_000, 1))
    narrow, wide = (stats.norm.logpdf(z, 0, sd) - stats.norm.logpdf(z) for sd in (6, 0.5))
    assert pareto_k(narrow[:, 0]) > 0.7 > pareto_k(wide[:, 0])


def test_a_repeated_fit_compiles_nothing_and_follows_its_own_data(monkeypatch):
    bl.fit(*regression(60, 8), prior="laplace", method="svi")
    monkeypatch.setattr(compiling, "_load_or_compile", lambda *_: pytest.fail("compiled again"))
    X, y = regression(90, 8, seed=1)
    for sign, prior in [(1, "elastic_net"), (-1, bl.Normal(penalty=3))]:
        ours, theirs = (bl.fit(X, sign * y, prior=prior, method=m) for m in ("svi", "map"))
        assert_allclose(ours.coef, theirs.coef, atol=1e-8)


def normal_sample(y):
    mean = numpyro.sample("mean", dist.ImproperUniform(dist.constraints.real, (), ()))
    sd = numpyro.sample("sd", dist.ImproperUniform(dist.constraints.positive, (), ()))
    numpyro.sample("y", dist.Normal(mean, sd), obs=y)


def test_the_delta_guide_adds_no_jacobian_and_shortens_a_step_that_is_too_long():
    y, start = np.array([1.0, 2, 3, 6]), {"mean": 0.0, "sd": 1.0}
    found = find_mode(normal_sample, (y,), start, step={"mean": 5.0, "sd": 5.0})
    assert found.converged
    assert (found.values["mean"], found.values["sd"]) == pytest.approx((3, 3.5**0.5), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guide": "ful"}, "Did you mean 'full'"),
        ({"guide": "full", "prior": bl.Flat(components=2)}, "method='conjugate'"),
        ({"draws": 100}, "no draws"),
        ({"guide": "full", "history": True}, "guide='delta'"),
        ({"intercept": dist.Cauchy(0, 1)}, "flat or Normal prior on the intercept"),
    ],
)
def test_options_that_do_not_fit_the_guide_are_refused(options, message):
    with pytest.raises(bl.InputError, match=message):
        bl.fit(*regression(), method="svi", **options)
