"""Priors by name and the weak prior, against linear algebra and quadrature written out here."""

import warnings

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import (
    assert_draws_match,
    assert_same_posterior,
    in_new_process,
    plain_draws,
    regression,
)

import bayeslin as bl
from bayeslin.checks.residuals import standardized_residuals

_rng = np.random.default_rng(0)
TRIAL = pd.DataFrame(
    {
        "treat": _rng.integers(0, 2, 40),
        "dose": _rng.normal(size=40),
        "age": _rng.normal(50, 10, 40),
        "site": _rng.choice(list("abc"), 40),
    }
)
TRIAL["y"] = 3 * TRIAL.treat + 0.1 * TRIAL.dose + 0.1 * TRIAL.age + _rng.normal(size=40)
PLAIN = "y ~ treat + dose + age"
X, Y = TRIAL[["treat", "dose", "age"]].to_numpy(float), TRIAL.y.to_numpy()


def exact(X, y, sigma, loc, sd):
    """The mean and covariance of the slopes under normal priors and a flat intercept."""
    X, y, precision = X - X.mean(axis=0), y - y.mean(), 1 / np.square(sd)
    cov = np.linalg.inv(X.T @ X / sigma**2 + np.diag(precision))
    return cov @ (X.T @ y / sigma**2 + precision * loc), cov


def moments_on_grid(grid, log_density):
    mass = np.exp(log_density - log_density.max())
    mean = np.sum(mass * grid) / mass.sum()
    return mean, np.sqrt(np.sum(mass * (grid - mean) ** 2) / mass.sum())


def test_the_weak_prior_is_two_and_a_half_sds_of_y_for_one_sd_of_x():
    fit = bl.fit(X, Y, prior="weak", sigma=4)
    mean, cov = exact(X, Y, 4, 0, 2.5 * Y.std() / X.std(axis=0))
    assert fit.method == "conjugate"
    assert_allclose(fit.coef, mean, rtol=1e-9)
    assert_allclose(fit.cov, cov, rtol=1e-9)


def test_the_weak_prior_follows_the_units_and_fits_dependent_columns():
    doubled = np.column_stack([X, X[:, 2]])
    fit, rescaled = bl.fit(doubled, Y, prior="weak"), bl.fit(doubled * 1e4, Y / 50, prior="weak")
    assert_allclose(rescaled.coef * 1e4 * 50, fit.coef, rtol=1e-6)
    assert fit.coef[2] == pytest.approx(fit.coef[3])


@pytest.mark.parametrize("method", ["conjugate", "map", "svi"])
def test_normal_priors_by_name_beside_a_ridge_have_their_closed_form(method):
    prior = {
        "treat": bl.Normal(loc=1, scale=0.3),
        "dose": dist.Normal(2.0, 0.5),
        ...: bl.Normal(tau=0.1),
    }
    fit = bl.fit(PLAIN, TRIAL, prior=prior, sigma=1.2, method=method)
    mean, cov = exact(X, Y, 1.2, [1, 2, 0], [0.3, 0.5, 1.2 * 0.1 / X[:, 2].std()])
    assert_allclose(fit.coef, mean, rtol=1e-6)
    if method == "conjugate":
        assert_allclose(fit.cov, cov, rtol=1e-9)


def test_fixed_normal_priors_stay_exact_and_import_no_jax_where_sigma_is_learned():
    prior = {"treat": bl.Normal(loc=1, scale=0.3), "dose": "flat", ...: "weak"}
    same = bl.Normal(loc=[1, 0, 0], scale=[0.3, 1, 2.5 * Y.std() / X[:, 2].std()], free=["dose"])
    fit = bl.fit(PLAIN, TRIAL, prior=prior)
    assert fit.method == "conjugate"
    pd.testing.assert_frame_equal(fit.summary(), bl.fit(PLAIN, TRIAL, prior=same).summary())
    code = """
import sys, bayeslin as bl
prior = {0: {"name": "normal", "scale": 2}, ...: "weak"}
bl.fit([[1, 0], [2, 1], [3, 1], [4, 0]], [1, 3, 2, 5], prior=prior).summary()
print("jax" in sys.modules)"""
    assert in_new_process(code) == "False"


def test_a_flat_prior_by_name_is_a_free_column():
    named = bl.fit("y ~ treat + dose + site", TRIAL, prior={"site": "flat", ...: "normal"})
    free = bl.fit("y ~ treat + dose + site", TRIAL, prior=bl.Normal(free="site"))
    pd.testing.assert_frame_equal(named.summary(), free.summary())


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_a_normal_prior_beside_a_learned_ridge_has_the_posterior_of_quadrature(method):
    prior = {"treat": bl.Normal(loc=1, scale=0.5), ...: "normal"}
    fit = bl.fit("y ~ treat + age", TRIAL, prior=prior, method=method)
    treat, age, y = (v - v.mean() for v in (X[:, 0], X[:, 2] / X[:, 2].std(), Y))
    b, sigma, tau = np.ix_(
        np.linspace(0, 5, 200), np.geomspace(0.5, 3, 60), np.geomspace(1e-3, 1e3, 90)
    )
    left, n = y @ y - 2 * b * (treat @ y) + b**2 * (treat @ treat), len(y)
    rss = left - (age @ y - b * (age @ treat)) ** 2 / (n + tau**-2)  # with age's slope integrated
    logs = (1 - n) * np.log(sigma) - rss / (2 * sigma**2) - np.log1p(n * tau**2) / 2
    logs += stats.norm.logpdf(b, 1, 0.5) + stats.t.logpdf(sigma, 3, 0, Y.std()) + np.log(sigma)
    logs += stats.halfcauchy.logpdf(tau) + np.log(tau)
    draws = fit.posterior.chains.values
    assert_draws_match(draws["coef"][..., 0], *moments_on_grid(b, logs))
    assert_draws_match(draws["sigma"], *moments_on_grid(sigma, logs))
    if method == "auto":
        assert fit.method == "conjugate"
        assert (fit.coef[0], fit.coef_sd[0]) == pytest.approx(moments_on_grid(b, logs), rel=1e-4)


@pytest.mark.parametrize("columns", [5, 30])
def test_the_exact_posterior_of_several_named_priors_is_that_of_nuts(columns):
    X, y = regression(20, columns)
    sds = 1 / X.std(axis=0)
    prior = {j: bl.Normal(loc=2 * sds[j], scale=0.6 * sds[j]) for j in (0, 1, 2)} | {3: "flat"}
    fit = bl.fit(X, y, prior=prior)
    sampled = bl.fit(X, y, prior=prior, method="nuts", target_accept=0.95)
    new = fit.predict(X[:3] + 1 / sds, noise=False)
    for each in (fit, sampled):
        draws = each.posterior.chains.values["coef"]
        assert_draws_match(draws, fit.coef, fit.coef_sd)
        contrast = np.append(sds[:5] ** -1 * [1, -1, 1, 1, 1], np.zeros(columns - 5))
        assert_draws_match(
            draws @ contrast, fit.coef @ contrast, (contrast @ fit.cov @ contrast) ** 0.5
        )
        lines = each.sample(X[:3] + 1 / sds, noise=False).reshape(4, -1, 3)
        assert_draws_match(lines, new.mean, new.sd)


@pytest.mark.parametrize(
    ("prior", "in_scipy"),
    [
        (dist.HalfNormal(0.5), stats.halfnorm(0, 0.5)),
        (dist.TruncatedNormal(0.0, 1.0, high=-0.1), stats.truncnorm(-np.inf, -0.1)),
        (dist.Uniform(0.0, 0.3), stats.uniform(0, 0.3)),
        (dist.Gumbel(0.5, 0.2), stats.gumbel_r(0.5, 0.2)),
        (bl.Laplace(loc=0.5, scale=0.1), stats.laplace(0.5, 0.1)),
    ],
    ids=["half normal", "upper bound", "two bounds", "unlisted", "our Laplace"],
)
def test_any_other_prior_has_the_posterior_of_quadrature(prior, in_scipy):
    fit = bl.fit(PLAIN, TRIAL, prior={"dose": prior, ...: "flat"}, sigma=1)
    mean, cov = exact(X, Y, 1, 0, np.full(3, np.inf))
    grid = np.linspace(-2, 2, 40_000)
    logs = stats.norm.logpdf(grid, mean[1], cov[1, 1] ** 0.5) + in_scipy.logpdf(grid)
    assert_draws_match(fit.posterior.chains.values["coef"][..., 1], *moments_on_grid(grid, logs))


def test_the_manuals_mixture_of_priors_agrees_with_plain_numpyro():
    prior = {"treat": bl.Normal(loc=2, scale=0.5), "dose": dist.HalfNormal(2.0), ...: "laplace"}
    fit = bl.fit("y ~ treat + dose + age + site", TRIAL, prior=prior)
    theirs = plain_draws(fit.model)
    for name in ("intercept", "coef", "sigma"):
        assert_same_posterior(fit.posterior.chains.values[name], theirs[name])
    assert "dose ~ HalfNormal(2)" in fit.describe()


def test_a_prior_is_on_the_reported_coefficient_even_beside_an_interaction():
    pinned = bl.Normal(loc=7, scale=1e-5)
    fit = bl.fit("y ~ treat * age + site", TRIAL, prior={"treat": pinned}, sigma=1)
    assert (fit.coef[0], fit.coef_sd[0]) == pytest.approx((7, 1e-5), rel=1e-4)


def test_a_column_takes_its_own_prior_before_its_terms():
    prior = {"site": bl.Normal(loc=5, scale=1e-6), "site[T.c]": bl.Normal(loc=-2, scale=1e-6)}
    fit = bl.fit("y ~ site + dose", TRIAL, prior=prior, sigma=1)
    assert_allclose(fit.coef[:2], [5, -2], rtol=1e-6)


def test_a_summary_of_the_rows_gives_the_fit_of_the_rows():
    prior = {"treat": bl.Normal(loc=1, scale=0.5)}
    rows = bl.fit(PLAIN, TRIAL, prior=prior, method="map")
    summary = bl.compress(PLAIN, data=TRIAL[:15]) + bl.compress(PLAIN, data=TRIAL[15:])
    assert_allclose(bl.fit(summary, prior=prior, method="map").coef, rows.coef, rtol=1e-6)


def test_under_conflict_the_mode_with_the_mass_is_found_or_both_are_reported():
    """The data say 3, to within 0.01. As the prior moves away, calling the gap noise wins."""
    x = np.linspace(-1, 1, 12)
    table = {"x": x, "z": np.cos(9 * x), "y": 3 * x + 0.02 * np.sin(40 * x)}
    sigmas = []
    for loc in np.arange(8.0, 16, 0.25):
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            prior = {"x": bl.Normal(loc=loc, scale=1), ...: bl.Normal(tau=1)}
            sigma = bl.fit("y ~ x + z", data=table, prior=prior, method="map").sigma
        sigmas.append(np.nan if any("two modes" in str(w.message) for w in seen) else sigma)
        exact = bl.fit("y ~ x + z", data=table, prior=prior).summary().loc["sigma"]
        if not np.isnan(sigmas[-1]):
            assert exact["lower"] < sigma < exact["upper"]
    first, last = np.flatnonzero(np.isnan(sigmas))[[0, -1]]
    assert max(sigmas[:first]) < 0.05 and min(sigmas[last + 1 :]) > 3


def test_the_checks_judge_the_named_prior_itself_where_it_conflicts_with_the_data():
    prior = {"treat": bl.Normal(scale=0.1), ...: "normal"}
    fit = bl.fit(PLAIN, TRIAL, prior=prior)
    refits = [
        bl.fit(PLAIN, TRIAL.drop(index=i), prior=prior).score(TRIAL.loc[[i]])["log_density"]
        for i in range(10)
    ]
    assert_allclose(bl.loo(fit).elpd_i[:10], refits, atol=0.05)
    assert_allclose(standardized_residuals(fit).fitted, fit.predict(TRIAL).mean)
    assert standardized_residuals(fit).scale == pytest.approx(fit.sigma, rel=0.1)


@pytest.mark.parametrize("rest", [None, "normal"])
def test_the_exact_posterior_withstands_the_dependent_columns_of_a_category(rest):
    table = TRIAL.assign(y=1000 * TRIAL.y, income=np.exp(8 + np.sin(TRIAL.index)))
    prior = {"treat": bl.Normal(loc=1800, scale=500), ...: rest}
    exact, sampled = (
        bl.fit("y ~ treat + age + site + income", table, prior=prior, method=method)
        for method in ("conjugate", "nuts")
    )
    assert_draws_match(sampled.posterior.chains.values["coef"], exact.coef, exact.coef_sd)
    assert_draws_match(sampled.posterior.chains.values["sigma"], exact.sigma)


@pytest.mark.parametrize("seed", range(8))
def test_the_exact_posterior_is_that_of_dense_algebra_on_awkward_designs(seed):
    """Tall or wide, in any units, with a repeated column, and with priors from tight to vague."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([8, 25]), rng.choice([4, 14])
    Z = rng.normal(size=(n, p))
    Z[:, -1] = Z[:, rng.integers(p - 1)]
    Z, units = (Z - Z.mean(axis=0)) / Z.std(axis=0), 10 ** rng.uniform(-5, 5, p + 1)
    y = Z[:, 0] + Z[:, 2] + rng.normal(size=n)
    loc, sd, ratios = rng.normal(size=2), 10 ** rng.uniform(-4, 3, 2), units[-1] / units[:-1]
    prior = {j: bl.Normal(loc=loc[j] * ratios[j], scale=sd[j] * ratios[j]) for j in (0, 1)}
    fit = bl.fit(Z * units[:-1], y * units[-1], prior=prior | {...: "normal"})

    grids = np.meshgrid(np.geomspace(1e-3, 100, 130), np.geomspace(1e-6, 1e4, 130))
    sigma, tau = (grid.ravel() for grid in grids)
    sds = np.column_stack([np.tile(sd, (len(tau), 1)), np.outer(sigma * tau, np.ones(p - 2))])
    left = y - y.mean() - Z[:, :2] @ loc
    U, values, Vt = np.linalg.svd(Z * sds[:, None], full_matrices=False)
    along, variances = left @ U, values**2 + sigma[:, None] ** 2
    misfit = np.sum(along**2 / variances, 1) + (left @ left - np.sum(along**2, 1)) / sigma**2
    logs = -(misfit + np.log(variances).sum(1)) / 2 - (n - 1 - min(n, p)) * np.log(sigma)
    logs += stats.t.logpdf(sigma, 3, 0, y.std()) + stats.halfcauchy.logpdf(tau, 0, (p - 2) ** -0.5)
    means = loc + sd * np.einsum("gi,gij->gj", along * values / variances, Vt[..., :2])
    for found, grid in [(fit.sigma / units[-1], sigma), (fit.coef[0] / ratios[0], means[:, 0])]:
        mean, spread = moments_on_grid(grid, logs + np.log(sigma * tau))
        assert found == pytest.approx(mean, abs=0.01 * spread + 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_mode_at_a_heavy_tailed_prior_is_reported_for_any_seed(seed):
    mean, cov = exact(X, Y, 1, 0, np.full(3, np.inf))
    sd = cov[0, 0] ** 0.5
    prior = {"treat": dist.StudentT(3.0, mean[0] + 7 * sd, sd / 300), ...: "flat"}
    with pytest.warns(bl.ConvergenceWarning, match="two modes"):
        bl.fit(PLAIN, TRIAL, prior=prior, sigma=1, seed=seed)


def test_the_weak_prior_warns_where_a_far_origin_makes_it_strong():
    table = TRIAL.assign(year=TRIAL.age + 2000)
    with pytest.warns(bl.DataWarning, match=r"stronger than the data for 'treat'.*center\(year\)"):
        bl.fit("y ~ year * treat", table, prior="weak")
    centred, flat = (bl.fit("y ~ center(year) * treat", table, prior=p) for p in ("weak", "flat"))
    assert np.all(np.abs(centred.coef - flat.coef) < 0.1 * flat.coef_sd)


def test_a_heavy_tailed_prior_gives_way_to_data_that_contradict_it():
    fit = bl.fit(PLAIN, TRIAL, prior={"treat": dist.Cauchy(50.0, 0.01), ...: "flat"})
    assert fit.coef[0] == pytest.approx(bl.fit(PLAIN, TRIAL, method="ols").coef[0], abs=0.1)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"trat": "weak"}, "Did you mean 'treat'"),
        ({"treat": "laplace"}, "needs a scale"),
        ({"treat": bl.Normal(tau=1)}, "may learn a strength"),
        ({"site": bl.Normal(scale=1, free=["dose"])}, "has free="),
        ({"sigma": dist.HalfNormal(1.0)}, "give sigma="),
        ({"treat": 3}, "or a NumPyro distribution"),
        ({"treat": "gp"}, "or a NumPyro distribution"),
        ({"treat": "weak", 0: "flat"}, "both for the column 'treat'"),
        ({"treat": "weak", ...: "gp"}, "one linear prior for the rest"),
        ({"treat": "weak", ...: bl.Flat(2)}, "components="),
        ({"treat": dist.Poisson(1.0)}, "one continuous number"),
        ({"site": bl.Normal(scale=[1, 2, 3])}, "one for each column"),
        (dist.Normal(0.0, 1.0), "a term or a column that you name"),
    ],
)
def test_a_mistake_is_named(prior, message):
    with pytest.raises(bl.InputError, match=message):
        bl.fit("y ~ treat + dose + site", TRIAL, prior=prior)
