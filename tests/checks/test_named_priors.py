"""The checks of fits that have priors by name, or the weak prior."""

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats

import bayeslin as bl
from bayeslin.checks.integrated import given_local_scales, has_local_scales
from bayeslin.checks.residuals import standardized_residuals

ROWS = 24
TREAT = bl.Normal(loc=1.0, scale=0.3)


@pytest.fixture
def table(rng):
    table = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["treat", "a", "b"])
    return table.assign(y=1 + 2 * table.treat + table.a + rng.normal(size=ROWS))


@pytest.mark.parametrize("rest", [bl.Normal(tau=0.5), bl.Normal(scale=2), "flat"])
def test_loo_with_a_known_sigma_equals_refitting(rest, table):
    settings = {"prior": {"treat": TREAT, ...: rest}, "sigma": 1.0, "standardize": False}
    refitted = [
        bl.fit(table.drop(i), "y", **settings).score(table.loc[[i]])["log_density"]
        for i in table.index
    ]
    np.testing.assert_allclose(bl.loo(bl.fit(table, "y", **settings)).elpd_i, refitted, rtol=1e-8)


def test_loo_under_the_weak_prior_agrees_with_refitting(table):
    columns = table.drop(columns="y")
    same = bl.Normal(scale=2.5 * table.y.std(ddof=0) / columns.std(ddof=0))
    sigma = dist.HalfNormal(2.0)
    refitted = [
        bl.fit(table.drop(i), "y", prior=same, sigma=sigma).score(table.loc[[i]])["log_density"]
        for i in table.index
    ]
    found = bl.loo(bl.fit(table, "y", prior="weak", sigma=sigma))
    np.testing.assert_allclose(found.elpd_i, refitted, atol=0.03)


def test_integrating_the_coefficients_out_keeps_the_named_prior(table):
    settings = {"prior": {"treat": TREAT, ...: bl.Normal(tau=0.5)}, "sigma": 1.0}
    exact = bl.fit(table, "y", **settings)
    assert has_local_scales(exact.model)
    outside, _ = given_local_scales(exact.posterior, exact.model.design.rows)
    np.testing.assert_allclose(outside[0], bl.loo(exact).elpd_i, rtol=1e-8)


def test_the_coefficients_are_not_integrated_out_where_the_system_is_only_a_stand_in(table):
    learned_sigma = bl.prior_predictive(table, "y", prior={"treat": TREAT, ...: "laplace"})
    skewed = bl.prior_predictive(table, "y", prior={"treat": dist.HalfNormal(1.0)}, sigma=1.0)
    assert not has_local_scales(learned_sigma.model)
    assert not has_local_scales(skewed.model)


@pytest.mark.parametrize(("scale", "is_flagged"), [(0.2, True), (100, False)])
def test_sensitivity_scales_a_named_prior_beside_a_learned_one(scale, is_flagged, table):
    fit = bl.fit(table, "y", prior={"treat": bl.Normal(scale=scale), ...: "normal"}, sigma=1.0)
    found = bl.sensitivity(fit)
    assert ("treat" in found.flagged) == is_flagged
    assert "coef[treat]" in found.attrs["notes"][0]


def test_prior_draws_follow_each_named_prior(table):
    prior = {"treat": dist.Gamma(2.0, 1.0), "a": bl.Laplace(loc=3, scale=2), ...: "flat"}
    drawn = bl.prior_predictive(table, "y", prior=prior, draws=4000)
    treat, a, b = drawn.values["coef"].T
    assert stats.kstest(treat, stats.gamma(2).cdf).pvalue > 1e-3
    assert stats.kstest(a, stats.laplace(3, 2).cdf).pvalue > 1e-3
    assert not b.any()
    assert "'b' is flat" in drawn.notes[0]


def test_residuals_are_the_fits_own_where_a_named_prior_is_not_normal(table):
    against_the_data = {"treat": dist.Uniform(-1.0, 0.0), ...: "weak"}
    fit = bl.fit(table, "y", prior=against_the_data, chains=2, draws=500)
    np.testing.assert_allclose(standardized_residuals(fit).fitted, fit.predict(table).mean)
    assert bl.check(fit).equals(bl.check(bl.fit(table, "y", method="ols")))


def test_selection_may_drop_flat_columns_when_the_whole_rest_is_flat(table):
    found = bl.select(bl.fit(table, "y", prior={"treat": bl.Normal(scale=10), ...: "flat"}))
    assert found.order == ["treat", "a", "b"]
