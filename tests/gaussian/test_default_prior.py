"""The default prior is ridge, but for the few columns or terms that ridge cannot hold."""

import fixed_truths
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import assert_draws_match, assert_same_posterior, in_new_process, plain_draws

import bayeslin as bl
from bayeslin.gaussian.priors import priors_of


def lone_effect(rng, rows=1000, columns=100, size=0.3):
    X = rng.standard_normal((rows, columns))
    return X, size * X[:, 0] + rng.standard_normal(rows)


def test_a_lone_effect_is_not_halved_and_the_summary_names_it(rng):
    X, y = lone_effect(rng)
    fit, alone = bl.fit(X, y), bl.fit(X[:, 0], y, method="ols")
    assert abs(fit.coef[0] - alone.coef[0]) < 0.3 * alone.coef_sd[0]
    assert fit.coef_sd[0] == pytest.approx(alone.coef_sd[0], rel=0.05)
    assert "so given a wide one: 'x0'\n" in repr(fit)
    assert bl.fit(X, y, prior="normal").coef[0] < 0.7 * alone.coef[0]


def test_where_ridge_holds_every_column_the_default_is_ridge(rng):
    X = rng.standard_normal((200, 40))
    y = X @ rng.normal(0, 0.2, 40) + rng.standard_normal(200)
    assert_allclose(bl.fit(X, y).summary(), bl.fit(X, y, prior="normal").summary())


def test_the_posterior_and_evidence_are_those_of_the_priors_that_it_chose(rng):
    X, y = lone_effect(rng, 30, 12, 3.0)
    fit = bl.fit(X, y, sigma=1, intercept=False)
    assert fit.model.wide_names == ["x0"]
    taus = np.geomspace(1e-5, 1e2, 400)
    sds = taus[:, None] / np.sqrt(np.mean(X**2, axis=0))
    sds[:, 0] = priors_of(fit.model).widths[0]
    covs = np.eye(30) + (X * sds[:, None] ** 2) @ X.T
    joint = [stats.multivariate_normal(cov=cov).pdf(y) for cov in covs]
    mass = joint * stats.halfcauchy(scale=12**-0.5).pdf(taus) * taus * np.log(taus[1] / taus[0])
    means = sds**2 * (np.linalg.solve(covs, y) @ X)
    assert fit.log_evidence == pytest.approx(np.log(mass.sum()), abs=1e-3)
    assert_allclose(fit.coef, mass @ means / mass.sum(), atol=1e-4)


@pytest.mark.parametrize("method", ["nuts", "gibbs"])
def test_samplers_agree_with_the_closed_form(rng, method):
    X, y = lone_effect(rng, 60, 12, 2.0)
    exact, drawn = bl.fit(X, y), bl.fit(X, y, method=method)
    assert exact.model.wide_names == drawn.model.wide_names == ["x0"]
    assert_draws_match(drawn.idata.posterior["coef"], exact.coef, exact.coef_sd)


def test_under_robust_noise_nuts_agrees_with_the_plain_program(rng):
    table = pd.DataFrame(lone_effect(rng, 60, 6)[0]).add_prefix("x").assign(g=list("abc") * 20)
    y = 4 * table.x0 + np.append(rng.standard_normal(57), [30, -30, 25])
    fit = bl.fit(table, y.to_numpy(), likelihood=bl.StudentT(df=3), sigma=dist.HalfNormal(2.0))
    assert fit.model.wide_names == ["x0"]
    for name, draws in plain_draws(fit.model, 3000).items():
        if name != "df":
            assert_same_posterior(fit.posterior.chains.values[name], draws)


@pytest.mark.parametrize("size", [1e3, 1e8])
@pytest.mark.parametrize("shape", [(200, 20), (40, 100)])
def test_a_huge_effect_hides_neither_the_noise_nor_a_smaller_effect(rng, shape, size):
    X, y = lone_effect(rng, *shape, size)
    y += 2 * X[:, 1]
    fit, both = bl.fit(X, y), bl.fit(X[:, :2], y, method="ols")
    assert np.all(np.abs(fit.coef[:2] - both.coef) < both.coef_sd)
    assert fit.sigma == pytest.approx(both.sigma, rel=0.25)


def test_an_effect_of_the_difference_of_two_columns_is_found_among_many(rng):
    start, length = 1.7e9 + rng.uniform(0, 3e7, 400), rng.uniform(60, 3600, 400)
    X = np.column_stack([start, start + length, rng.standard_normal((400, 100))])
    fit = bl.fit(X, 0.002 * length + rng.standard_normal(400))
    assert_allclose(fit.coef[:2], [-0.002, 0.002], rtol=0.1)


def test_columns_that_the_data_cannot_tell_apart_share_the_doubt(rng):
    X, y = lone_effect(rng, size=0.5)
    X[:, 1] = X[:, 0] + 0.03 * rng.standard_normal(1000)
    fit = bl.fit(X, y)
    assert sorted(fit.model.wide_names) == ["x0", "x1"]
    assert np.all(np.abs(fit.coef[:2] - [0.5, 0]) < 2 * fit.coef_sd[:2])


def test_a_category_among_idle_columns_gets_its_own_strength(rng):
    table = pd.DataFrame(rng.standard_normal((500, 100))).add_prefix("x")
    table["g"], effects = pd.Categorical(np.arange(500) % 50), rng.standard_normal(50)
    fit = bl.fit(table, effects[table.g.cat.codes] + rng.standard_normal(500))
    assert fit.model.wide_names == ["g"]
    assert fit.sigma == pytest.approx(1, abs=0.1)


def test_a_panel_has_the_slope_of_least_squares_although_its_levels_are_pooled(rng):
    table = fixed_truths.panel(rng).table
    fit, within = bl.fit("y ~ x + g", table), bl.fit("y ~ x + g", table, method="ols")
    assert "x apart from the rest" in fit.model.wide_names
    assert abs(fit.coef[0] - within.coef[0]) < 0.3 * within.coef_sd[0]
    assert fit.coef_sd[0] == pytest.approx(within.coef_sd[0], rel=0.1)
    assert bl.fit("y ~ x + g", table, prior="normal").coef[0] > within.coef[0] + 3 * fit.coef_sd[0]


def test_a_fit_that_was_freed_of_confounding_is_sampled_saved_and_checked(rng, tmp_path):
    table = pd.DataFrame(rng.standard_normal((1000, 40))).add_prefix("x")
    total = table.sum(axis=1) / 40**0.5
    table = table.assign(t=total + rng.normal(0, 0.2, 1000), y=total + rng.normal(size=1000))
    fit = bl.fit(table, "y")
    assert fit.model.wide_names == ["t", "t apart from the rest"]
    drawn = bl.fit(table, "y", method="nuts")
    assert_draws_match(drawn.idata.posterior["coef"], fit.coef, fit.coef_sd)
    fit.save(tmp_path / "fit.nc")
    assert_allclose(bl.load(tmp_path / "fit.nc").summary(), fit.summary())
    assert bl.loo(fit).elpd == pytest.approx(bl.loo(drawn).elpd, abs=1)
    assert len(bl.plot.prior_posterior(fit)) == 9


def test_one_wild_row_does_not_free_its_level(rng):
    table = pd.DataFrame({"g": [*np.resize(list("abcdefgh"), 299), "rare"]})
    y = np.append(rng.standard_normal(299), 12)
    assert bl.fit(table, y).model.wide_names == []


def test_it_imports_no_jax():
    code = """
import sys, numpy as np, bayeslin as bl
X = np.random.default_rng(0).normal(size=(200, 31))
table = {f"x{j}": X[:, j] for j in range(30)} | {"g": ["a", "b", "c", "d"] * 50}
print(bl.fit(table, X[:, 0] + X[:, 30]).model.wide_names, "jax" in sys.modules)
"""
    assert in_new_process(code) == "['x0'] False"
