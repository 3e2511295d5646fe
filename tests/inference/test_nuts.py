"""NUTS against closed forms, quadrature and its own invariances."""

import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import stats
from support import assert_draws_match, assert_same_posterior, monte_carlo_error, regression

import bayeslin as bl

X, Y = regression()


def nuts(X=X, y=Y, prior="laplace", **keywords):
    return bl.fit(X, y, prior=prior, method="nuts", **keywords)


def drawn(fit, name="coef"):
    return fit.posterior.chains.values[name]


@pytest.fixture(scope="module")
def lasso():
    return nuts()


def test_a_flat_prior_gives_the_classical_t_intervals():
    import statsmodels.api as sm

    X, y = regression(rows=12)
    fit = nuts(X, y, "flat", draws=2500)
    draws = np.dstack([drawn(fit, "intercept"), drawn(fit)])
    limits = sm.OLS(y, sm.add_constant(X)).fit().conf_int(0.1)
    for q, limit in zip((0.05, 0.95), limits.T, strict=True):
        error = monte_carlo_error(draws, "quantile", prob=q)
        assert np.all(np.abs(np.quantile(draws, q, axis=(0, 1)) - limit) < 4.5 * error)


@pytest.mark.parametrize("rows", [60, 3], ids=["tall", "wide"])
def test_draws_under_a_normal_prior_match_the_closed_form(rows):
    X, y = regression(rows)
    scale, weights = np.array([0.5, 2, 1, 0.1]), np.linspace(1, 3, rows)
    fit = nuts(X, y, bl.Normal(scale=scale, loc=0.2), sigma=1.5, weights=weights)
    D, precision = np.column_stack([np.ones(rows), X]), np.append(0, scale**-2)
    cov = np.linalg.inv(D.T * weights @ D / 1.5**2 + np.diag(precision))
    mean = cov @ (D.T * weights @ y / 1.5**2 + 0.2 * precision)
    draws = np.dstack([drawn(fit, "intercept"), drawn(fit)])
    assert_draws_match(draws, mean, np.sqrt(np.diag(cov)))


def test_a_lasso_of_one_column_matches_quadrature():
    x, y = regression(8, 1)
    fit = nuts(x, y, bl.Laplace(tau=dist.Uniform(0.05, 1.0)), draws=2500)
    z, centred = (x[:, 0] - x.mean()) / x.std(), y - y.mean()
    w, sigma, tau = np.meshgrid(
        np.linspace(-6, 8, 281),
        np.geomspace(0.1, 30, 120),
        np.linspace(0.05, 1, 121)[1::2],
        sparse=True,
    )
    rss = centred @ centred - 2 * w * (z @ centred) + w**2 * (z @ z)
    mass = sigma**-7 * np.exp(-rss / (2 * sigma**2)) * stats.laplace.pdf(w, scale=sigma * tau)
    for name, grid in (("coef", w / x.std()), ("sigma", sigma), ("tau", tau)):
        mean = np.sum(mass * grid) / mass.sum()
        sd = np.sqrt(np.sum(mass * (grid - mean) ** 2) / mass.sum())
        assert_draws_match(drawn(fit, name), mean, sd)


def test_known_sigma_and_a_prior_on_the_intercept():
    fit = nuts(np.empty((4, 0)), [1, 2, 3, 6], sigma=2, intercept=dist.Normal(0.0, 1.0))
    assert_draws_match(drawn(fit, "intercept"), 1.5, np.sqrt(0.5))
    assert fit.predict(np.empty((1, 0))).sd ** 2 == pytest.approx(4.5, abs=0.07)


def test_a_heavy_tailed_prior_on_the_intercept_gives_way_to_distant_data():
    fit = nuts(y=Y + 1e5, intercept=dist.StudentT(3.0, 0.0, 2.5))
    assert_same_posterior(drawn(fit), drawn(nuts()))


def test_the_same_seed_gives_the_same_draws_and_another_does_not(lasso):
    np.testing.assert_array_equal(drawn(nuts()), drawn(lasso))
    assert not np.any(drawn(nuts(seed=1)) == drawn(lasso))


def test_the_fit_is_the_same_in_other_units(lasso):
    factor = np.array([1e-6, 1, 1e6, 1])
    fit = nuts(X * factor + [0, 1e7, 0, 0], Y * 1e6)
    assert_same_posterior(drawn(fit) * factor / 1e6, drawn(lasso))
    assert_same_posterior(drawn(fit, "tau"), drawn(lasso, "tau"))


def test_counts_are_repeated_rows():
    counts = np.arange(60) % 3
    fit, repeated = nuts(counts=counts), nuts(X.repeat(counts, 0), Y.repeat(counts), seed=1)
    for name in ("coef", "sigma", "tau", "intercept"):
        assert_same_posterior(drawn(fit, name), drawn(repeated, name))


def test_weights_times_ten_change_only_sigma():
    weights = np.linspace(1, 5, 60)
    fit, tenfold = nuts(weights=weights), nuts(weights=10 * weights, seed=1)
    assert_same_posterior(drawn(fit), drawn(tenfold))
    assert_same_posterior(drawn(fit, "sigma") * np.sqrt(10), drawn(tenfold, "sigma"))


def test_a_very_strong_prior_leaves_the_intercept_at_the_mean():
    fit = nuts(y=Y + 95, prior=bl.Laplace(tau=1e-7))
    assert np.abs(fit.coef).max() < 1e-6
    assert_draws_match(drawn(fit, "intercept"), np.mean(Y + 95))


def test_a_free_column_escapes_a_very_strong_prior():
    fit = nuts(prior=bl.Laplace(tau=1e-7, free=["x0"]))
    assert_draws_match(drawn(fit)[..., 0], np.polyfit(X[:, 0], Y, 1)[0])


def test_each_fit_of_one_shape_follows_its_own_data(rng):
    for slope in (3, -3):
        fit = nuts(y=slope * X[:, 0] + 0.01 * rng.standard_normal(60))
        new = rng.permutation(X)
        np.testing.assert_allclose(fit.predict(new).mean, slope * new[:, 0], atol=0.03)


def test_a_constant_column_gets_zero(lasso):
    fit = nuts(np.column_stack([X, np.full(60, 0.1)]))
    assert fit.coef[-1] == 0
    assert_same_posterior(drawn(fit)[..., :-1], drawn(lasso))
    assert "constant, so given the coefficient 0: x4" in repr(fit)


def test_dependent_columns_need_a_proper_prior():
    twice = np.column_stack([X[:, :3], 2 * X[:, 0]])
    with pytest.raises(ValueError, match="'x0', 'x3' are linearly dependent"):
        nuts(twice, prior="flat")
    draws = drawn(nuts(twice))
    assert_same_posterior(draws[..., 0], 2 * draws[..., 3])


@pytest.mark.parametrize("y", [np.full(60, 7.0), X @ [1, 2, 3, 4] + 5], ids=["constant", "line"])
def test_an_exact_fit_points_to_the_closed_form_or_to_sigma(y):
    with pytest.raises(ValueError, match=r"conjugate.*sigma="):
        nuts(y=y)
    np.testing.assert_allclose(nuts(y=y, sigma=1e-4).predict(X).mean, y, atol=1e-3)


def test_wide_data_converge_and_the_summary_says_what_depends_on_the_prior():
    fit = nuts(*regression(20, 40))
    assert "horseshoe" in repr(fit)
    assert fit.summary()["r_hat"].max() < 1.02


def test_a_short_run_warns_and_says_what_to_try():
    with pytest.warns(
        bl.ConvergenceWarning, match="effective sample size.*Try.*draws=1000"
    ) as seen:
        fit = nuts(draws=10)
    assert seen[0].filename == __file__
    assert "not converged" in repr(fit)


def test_the_lasso_on_one_column_does_not_diverge():
    for seed in range(20):
        fit = bl.fit(*regression(200, 1, seed), prior="laplace", method="nuts", seed=seed)
        assert not fit.posterior.chains.stats["diverging"].any()
