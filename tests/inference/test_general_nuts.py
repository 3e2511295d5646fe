"""The general route, run on models whose posterior a closed form or a fast route gives too."""

import numpyro.distributions as dist
import pandas as pd
import pytest
from support import assert_draws_match, assert_same_posterior, regression

import bayeslin as bl
from bayeslin.inference import general_nuts
from bayeslin.inference.general import whitening
from bayeslin.inference.options import Run


def general_draws(fit):
    """Warnings are errors here, so this also shows that nothing diverged."""
    return general_nuts.fit(fit.model, Run(0, False)).chains.values


@pytest.mark.parametrize("signal", [0.0, 1.0, 1000.0])
def test_it_finds_the_exact_ridge_posterior_whether_the_prior_or_the_data_decide(rng, signal):
    table = pd.DataFrame(rng.normal(size=(60, 3)) * [1, 1e-6, 1] + [0, 0, 1e7], columns=list("abc"))
    table["g"] = rng.choice(list("pqrst"), 60)
    table["y"] = signal * (table.a + (table.g == "p") + table.c - 1e7) + rng.normal(size=60)
    exact = bl.fit("y ~ a + b + c + g", table, prior="normal")
    draws = general_draws(exact)
    assert_draws_match(draws["coef"], exact.coef, exact.coef_sd)
    assert_draws_match(draws["sigma"], exact.sigma)


def test_it_agrees_with_the_fast_route_on_robust_noise():
    X, y = regression()
    y[:4] += 15
    fast = bl.fit(X, y, prior="laplace", likelihood="student_t")
    draws = general_draws(fast)
    for name in ("intercept", "coef", "sigma", "df"):
        assert_same_posterior(draws[name], fast.posterior.chains.values[name])


def test_too_many_parameters_are_refused_before_any_compiling(monkeypatch):
    monkeypatch.setattr(whitening, "energy_of", lambda *_: pytest.fail("compiled"))
    with pytest.raises(bl.InputError, match="up to 2,000 parameters"):
        bl.fit(*regression(20, 2001), prior={0: dist.HalfNormal(1.0), ...: "normal"})
