"""The exact posterior, against dense formulas, brute-force integration and NUTS."""

import pickle

import numpy as np
import numpyro.distributions as dist
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from support import assert_draws_match, in_new_process, regression

import bayeslin as bl


def test_it_is_the_default_and_imports_no_jax():
    code = (
        "import sys, bayeslin as bl; fit = bl.fit([1, 2, 3, 4, 5], [1, 3, 2, 5, 4]); "
        "fit.coef_sd, fit.predict([2]).upper, fit.sample([2]); "
        "bl.fit([1, 2, 3], [1, 3, 2], prior='laplace', method='map'); "
        "print(fit.method, 'jax' in sys.modules)"
    )
    assert in_new_process(code) == "conjugate False"


@pytest.mark.parametrize("shape", [(5, 2), (6, 15)])
def test_with_everything_known_it_is_the_textbook_normal(rng, shape):
    (X, y), weights = regression(*shape), rng.uniform(0.5, 2, shape[0])
    scale, loc = rng.uniform(0.5, 2, shape[1]), rng.normal(size=shape[1])
    prior, intercept = bl.Normal(scale=scale, loc=loc), dist.Normal(1.0, 3.0)
    fit = bl.fit(X, y, prior=prior, sigma=0.7, intercept=intercept, weights=weights)
    Z, mean, cov = np.c_[np.ones(len(y)), X], np.r_[1, loc], np.diag(np.r_[3, scale] ** 2)
    total = Z @ cov @ Z.T + np.diag(0.49 / weights)
    assert fit.log_evidence == pytest.approx(stats.multivariate_normal(Z @ mean, total).logpdf(y))
    gain = cov @ Z.T @ np.linalg.inv(total)
    mean, cov = mean + gain @ (y - Z @ mean), cov - gain @ Z @ cov
    assert_allclose([fit.intercept, *fit.coef], mean)
    assert_allclose([fit.intercept_sd, *fit.coef_sd], np.sqrt(np.diag(cov)))
    assert_allclose(fit.cov, cov[1:, 1:], atol=1e-10)
    new = np.c_[np.ones(3), 2 * X[:3] - 1]
    assert_allclose(fit.predict(new[:, 1:]).sd ** 2, np.diag(new @ cov @ new.T) + 0.49)


def test_the_evidence_without_an_intercept_is_the_density_of_y():
    X, y = regression(5, 2)
    fit = bl.fit(X, y, prior=bl.Normal(scale=1.5), sigma=2, intercept=False)
    density = stats.multivariate_normal(cov=4 * np.eye(5) + 2.25 * X @ X.T)
    assert fit.log_evidence == pytest.approx(density.logpdf(y))
    assert bl.fit(X, y, prior="flat").log_evidence is None


def test_a_normal_prior_on_the_mean_meets_four_rows_halfway():
    fit = bl.fit(np.empty((4, 0)), [1, 2, 3, 6], sigma=2, intercept=dist.Normal(0, 1))
    found = fit.intercept, fit.intercept_sd**2, fit.predict(np.empty((1, 0))).sd[0] ** 2
    assert fit.method == "conjugate" and found == pytest.approx((1.5, 0.5, 4.5))


@pytest.mark.parametrize("sigma", [None, dist.Normal(1.0, 2.0)])
def test_the_quadrature_agrees_with_a_dense_grid_over_sigma_and_tau(sigma):
    X, y = regression(12, 3)
    fit = bl.fit(X, y, intercept=False, sigma=sigma)
    Z = X / np.sqrt(np.mean(X**2, axis=0))
    s, tau = np.geomspace(0.1, 100, 700)[:, None], np.geomspace(1e-7, 1e4, 900)
    squares, U = np.linalg.eigh(Z @ Z.T)
    variance = 1 + tau[:, None] ** 2 * np.maximum(squares, 0)
    logs = -(np.log(variance).sum(1) + 12 * np.log(2 * np.pi * s**2)) / 2
    logs += -((y @ U) ** 2 / variance).sum(1) / (2 * s**2)
    logs += stats.halfcauchy.logpdf(tau, scale=3**-0.5) + np.log(tau)
    if sigma is not None:
        logs += stats.truncnorm.logpdf(s, -0.5, np.inf, 1, 2) + np.log(s)
    cell = np.log(s[1, 0] / s[0, 0]) * np.log(tau[1] / tau[0])
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs) + np.log(cell), abs=1e-6)
    mass, table = special.softmax(logs), fit.summary(0.9)
    ridge = tau[:, None] ** 2 * ((y @ U) / variance) @ U.T @ Z / np.sqrt(np.mean(X**2, axis=0))
    assert_allclose(fit.coef, mass.sum(0) @ ridge, rtol=1e-6)
    for name, grid, each in [("sigma", s[:, 0], mass.sum(1)), ("tau", tau, mass.sum(0))]:
        assert table.loc[name, "estimate"] == pytest.approx(each @ grid, rel=1e-5)
        below = integrate.cumulative_trapezoid(each, initial=0)
        ends = np.interp(table.loc[name, ["lower", "upper"]].to_numpy(float), grid, below)
        assert_allclose(ends, [0.05, 0.95], atol=1e-3)


@pytest.mark.parametrize(
    ("shape", "prior"),
    [
        ((60, 4), bl.Normal(free=[1])),
        ((60, 4), bl.Normal(scale=0.5, loc=0.2)),
        ((60, 4), bl.Normal(tau=dist.Uniform(0.1, 0.3))),
        ((60, 4), bl.Flat()),
        ((20, 40), bl.Normal(free=[0])),
    ],
)
def test_the_draws_have_the_exact_summaries(shape, prior):
    X, y = regression(*shape)
    fit = bl.fit(X, y, prior=prior)
    drawn, new = fit.posterior.chains.values, 1.1 * X[:4]
    assert_draws_match(drawn["coef"], fit.coef, fit.coef_sd)
    assert_draws_match(drawn["intercept"], fit.intercept, fit.intercept_sd)
    assert_draws_match(drawn["sigma"], fit.sigma, fit.posterior.sds["sigma"])
    assert_allclose(np.diag(fit.cov), fit.coef_sd**2)
    sample, exact = fit.sample(new).reshape(4, 1000, -1), fit.predict(new, level=0.8)
    assert_draws_match(sample, exact.mean, exact.sd)
    assert_draws_match(1.0 * ((exact.lower < sample) & (sample < exact.upper)), 0.8)
    assert len(np.unique(drawn["sigma"])) == 4000


def test_nuts_finds_the_same_posterior():
    exact, sampled = (bl.fit(*regression(), method=method) for method in ("conjugate", "nuts"))
    for name, draws in sampled.posterior.chains.values.items():
        assert_draws_match(draws, exact.posterior.estimates[name], exact.posterior.sds[name])


def test_with_many_rows_one_t_distribution_stands_in_for_the_mixture(monkeypatch):
    X, y = regression(5000, 4)
    fit = bl.fit(X, y)
    quick = fit.predict(X[:5])
    monkeypatch.setattr("bayeslin.posteriors.conjugate.INDISTINCT", -1)
    assert_allclose(quick.upper, fit.predict(X[:5]).upper, atol=1e-6)


def test_it_does_so_too_where_large_effects_leave_tau_uncertain(monkeypatch, rng):
    X = rng.normal(size=(20_000, 20))
    fit = bl.fit(X, 3 * X[:, 0] + rng.normal(size=len(X)))
    new = X[:50] * np.geomspace(1, 100, 50)[:, None]
    quick = fit.predict(new)
    monkeypatch.setattr("bayeslin.posteriors.conjugate.INDISTINCT", -1)
    assert np.max(np.abs(quick.upper - fit.predict(new).upper) / quick.sd) < 1e-4


def test_the_band_is_narrowest_at_the_centre_of_the_data(rng):
    x = np.linspace(200, 220, 30)
    fit = bl.fit(x, 2 * x + rng.normal(size=30))
    near, far = fit.predict([210, 0], noise=False).sd
    assert near == pytest.approx(fit.sigma / 30**0.5, rel=0.03) and far > 20 * near


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["conjugate", "map"])
@pytest.mark.parametrize("prior", [bl.Normal(), bl.Flat(), bl.Normal(scale=9)])
@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_gives_the_limit_and_warns(method, prior, slope):
    with pytest.warns(bl.DataWarning, match="fits y exactly"):
        fit = bl.fit(np.arange(6), 7 + slope * np.arange(6), prior=prior, method=method)
    assert fit.sigma == 0 and fit.predict([10]).mean == pytest.approx(7 + 10 * slope)
    assert not fit.summary()["estimate"].isna().any()
    if method == "conjugate":
        assert fit.predict([10]).sd < 1e-10 and fit.sample([10]) == pytest.approx(7 + 10 * slope)


def test_an_exact_wide_fit_is_the_limit_of_a_small_sigma():
    X, y = (np.concatenate([part, (part + part[::-1] * 2) / 3]) for part in regression(8, 20))
    with pytest.warns(bl.DataWarning, match="fits y exactly"):
        limit = bl.fit(X, y, prior="normal")
    near = bl.fit(X, y + 1e-6 * np.repeat([1, -1], 8), prior="normal")
    assert_allclose(limit.coef, near.coef, atol=1e-6)
    assert_allclose(limit.coef_sd, near.coef_sd, rtol=1e-3)


def test_wide_data_need_no_square_matrix(rng):
    fit = bl.fit(rng.normal(size=(10, 100_000)), rng.normal(size=10))  # 80 GB, if it were formed
    assert np.all(fit.coef_sd > 0)


def test_dependent_columns_need_a_proper_prior():
    X, y = regression(10, 2)
    X = np.c_[X, 2 * X[:, 0]]
    for method in ("conjugate", "map"):
        with pytest.raises(bl.InputError, match="'x0', 'x2' are linearly dependent"):
            bl.fit(X, y, prior="flat", method=method)
        fit = bl.fit(X, y, method=method)
        assert fit.coef[0] == pytest.approx(2 * fit.coef[2])


def test_a_fit_survives_pickling_and_has_a_tree():
    X, y = regression(20, 2)
    fit = pickle.loads(pickle.dumps(bl.fit(X, y[:, None], draws=50, chains=2)))
    assert fit.idata["log_likelihood"]["y"].shape == (2, 50, 20)
