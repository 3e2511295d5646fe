"""The search for the mode and for the maximum of the marginal likelihood."""

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from support import in_new_process

import bayeslin as bl
from bayeslin.gp.kernels.standard import RBF, Linear, Matern, Periodic

both = pytest.mark.parametrize("method", ["map", "mle"])


def sine(rng, rows=80, frequency=6, noise=0.2):
    x = rng.uniform(size=rows)
    return x, np.sin(frequency * x) + noise * rng.standard_normal(rows)


def error(fit, x, truth):
    return np.sqrt(np.mean((fit.predict(x).mean - truth) ** 2))


@pytest.mark.parametrize("rows", [100, 350])
def test_mle_reaches_the_optimum_of_scikit_learn(rows, rng):
    X = rng.uniform(-2, 2, (rows, 2))
    y = np.sin(2 * X[:, 0]) + np.cos(X[:, 1]) + 0.2 * rng.standard_normal(rows)
    fit = bl.fit(X, y, prior=bl.GP("rbf"), method="mle", intercept=False)
    peer = GaussianProcessRegressor(1.0 * sk.RBF([1, 1]) + sk.WhiteKernel(0.1), alpha=0).fit(X, y)
    assert fit.log_evidence >= peer.log_marginal_likelihood_value_ - 1e-7
    ours = [fit.kernel.variance, *fit.kernel.lengthscale, fit.sigma**2]
    np.testing.assert_allclose(ours, np.exp(peer.kernel_.theta), rtol=2e-3)


def test_the_mode_under_stated_priors_has_no_jacobian(rng):
    x, y = sine(rng, 20)
    prior = bl.GP(RBF(dist.Gamma(3.0, 6.0), dist.Uniform(0.01, 0.1)))
    fit = bl.fit(x, y, prior=prior, sigma=dist.HalfNormal(0.5), intercept=False)

    def loss(point):
        scale, variance, sigma = point
        cov = variance * sk.RBF(scale)(x[:, None]) + sigma**2 * np.eye(20)
        priors = stats.gamma(3, scale=1 / 6).logpdf(scale) + stats.halfnorm(0, 0.5).logpdf(sigma)
        return -stats.multivariate_normal(cov=cov).logpdf(y) - priors

    best = optimize.minimize(loss, [0.3, 0.05, 0.3], bounds=[(0.01, 9), (0.01, 0.1), (0.01, 9)])
    assert best.x[1] == 0.1
    np.testing.assert_allclose(fit.summary().estimate, best.x, rtol=1e-3)


@both
@pytest.mark.parametrize(("rows", "frequency"), [(60, 40), (200, 150), (1000, 700)])
def test_a_short_wiggle_is_not_taken_for_noise(rows, frequency, method, rng):
    fit = bl.fit(*sine(rng, rows, frequency), prior="gp", method=method)
    assert fit.sigma < 0.3


def test_a_wiggle_is_found_on_top_of_a_trend(rng):
    x, y = sine(rng, 300, 150)
    assert bl.fit(x, 30 * x + y, prior=bl.GP("rbf")).sigma < 0.3


def test_the_one_column_that_matters_is_found_among_eight(rng):
    X = rng.uniform(size=(200, 8))
    fit = bl.fit(X, np.sin(60 * X[:, 3]) + 0.2 * rng.standard_normal(200), prior="gp")
    assert fit.kernel.lengthscale[3] < 0.1 < 1 < np.delete(fit.kernel.lengthscale, 3).min()
    assert fit.summary().estimate["lengthscale[x3]"] == fit.kernel.lengthscale[3]


@both
@pytest.mark.parametrize("guess", [bl.near(3), bl.near(4), dist.Uniform(2, 6)])
def test_a_period_is_found_from_a_rough_guess(guess, method, rng):
    x, y = sine(rng, 150, 2 * np.pi * 50 / 3.3)
    fit = bl.fit(50 * x, y, prior=bl.GP(Periodic(guess)), method=method)
    assert fit.kernel.period == pytest.approx(3.3, rel=0.01)


def test_the_terms_of_a_sum_take_different_scales(rng):
    x, y = sine(rng, 200, 100, noise=0.1)
    fit = bl.fit(x, y + 5 * np.sin(4 * x), prior=bl.GP(RBF() + RBF()))
    short, long = sorted(leaf.lengthscale for leaf in fit.kernel.leaves())
    assert short < 0.05 < 0.2 < long


def test_a_product_learns_one_variance(rng):
    def variances(kernel):
        return [n for n in bl.fit(*sine(rng), prior=bl.GP(kernel)).summary().index if "var" in n]

    assert variances(RBF() * Periodic(1)) == ["rbf_variance"]
    assert variances(RBF(variance=1) * Periodic(1)) == ["periodic_variance"]
    assert variances(RBF() * Periodic(1, variance=bl.near(2))) == ["periodic_variance"]
    assert variances(RBF() * (Matern() + Linear())) == ["matern_variance", "linear_variance"]


@pytest.mark.parametrize("kernel", [Matern(), RBF() + Linear()])
@pytest.mark.parametrize(
    ("x_unit", "x_zero", "y_unit", "y_zero"),
    [(1e3, 1.7e9, 1, 1e8), (1e-9, 0, 1e-12, 0), (1, 0, 1e15, 0)],
)
def test_the_fit_is_the_same_in_any_units(kernel, x_unit, x_zero, y_unit, y_zero, rng):
    (x, y), new = sine(rng), np.array([0.3, 1.2])
    plain = bl.fit(x, y, prior=bl.GP(kernel)).predict(new)
    moved = bl.fit(x * x_unit + x_zero, y * y_unit + y_zero, prior=bl.GP(kernel))
    moved = moved.predict(new * x_unit + x_zero)
    np.testing.assert_allclose((moved.mean - y_zero) / y_unit, plain.mean, atol=1e-4)
    np.testing.assert_allclose(moved.sd / y_unit, plain.sd, rtol=1e-3)


def test_the_fitted_kernel_gives_the_same_fit_as_input(rng):
    x, y = sine(rng)
    fit = bl.fit(x, y, prior=bl.GP(RBF() + Linear()))
    again = bl.fit(x, y, prior=bl.GP(fit.kernel), sigma=fit.sigma)
    assert (fit.method, again.method) == ("map", "conjugate")
    assert again.log_evidence == pytest.approx(fit.log_evidence, abs=1e-9)
    np.testing.assert_allclose(again.predict([0.5, 2]).upper, fit.predict([0.5, 2]).upper)


def test_counts_learn_what_repeated_rows_do(rng):
    (x, y), counts = sine(rng), rng.integers(0, 4, 80)
    counted = bl.fit(x, y, prior="gp", counts=counts)
    repeated = bl.fit(np.repeat(x, counts), np.repeat(y, counts), prior="gp")
    np.testing.assert_allclose(counted.summary().estimate, repeated.summary().estimate, rtol=1e-5)
    assert counted.log_evidence == pytest.approx(repeated.log_evidence)


def test_held_out_bands_cover_draws_from_the_prior(rng):
    covered = []
    for _ in range(60):
        x = rng.uniform(0, 10, 130)
        cov = Matern(2.5, rng.lognormal(0, 0.5), 4)(x) + rng.lognormal(-2, 1) * np.eye(130)
        y = 50 + np.linalg.cholesky(cov) @ rng.standard_normal(130)
        covered.append(bl.fit(x[:60], y[:60], prior="gp").score(x[60:], y[60:]).coverage_95)
    assert 0.93 < np.mean(covered) < 0.97


def test_inducing_points_find_the_exact_fit(rng):
    (x, y), new = sine(rng, 1000), np.linspace(0, 1, 9)
    exact, sparse = (bl.fit(x, y, prior=bl.GP("rbf", m)) for m in (None, 25))
    assert exact.log_evidence - 0.01 < sparse.log_evidence < exact.log_evidence + 0.01
    np.testing.assert_allclose(sparse.predict(new).upper, exact.predict(new).upper, atol=1e-3)


def test_the_motorcycle_fit_follows_the_crash(published):
    table = pd.read_csv(published / "papers/mcycle.csv")
    fit = bl.fit(table, "accel", prior="gp")
    np.testing.assert_allclose(fit.predict([5, 21, 32]).mean, [0, -118, 38], atol=8)
    assert 0.9 < fit.score(table, "accel").coverage_95 < 0.99


@both
@pytest.mark.parametrize("prior", [bl.GP("rbf"), bl.GP(), bl.GP("rbf", inducing=20)])
def test_noiseless_y_is_interpolated_and_the_jitter_is_reported(prior, method, rng):
    fit, new = bl.fit(*sine(rng, noise=0), prior=prior, method=method), np.linspace(0.1, 0.9, 50)
    assert error(fit, new, np.sin(6 * new)) < 1e-3
    assert np.all(fit.predict(new, noise=False).sd > 0)
    assert fit.predict([50]).sd > 0.7  # jitter does not pull the variance below y's own
    assert "jitter" in repr(fit)


def test_ordinary_noise_needs_no_jitter(rng):
    assert "jitter" not in repr(bl.fit(*sine(rng, noise=0.01), prior="gp"))


@both
@pytest.mark.parametrize(("rows", "value"), [(6, 7.0), (6, 0.0), (6, 0.1), (1, 7.0)])
def test_a_constant_y_or_one_row_is_predicted_with_a_warning(rows, value, method):
    with pytest.warns(bl.DataWarning, match="y is constant" if rows > 1 else "one row"):
        fit = bl.fit(np.arange(rows), [value] * rows, prior="gp", method=method)
    found = fit.predict([0.5, 99])
    np.testing.assert_allclose(found.mean, value)
    assert np.isfinite([*found.sd, *fit.summary().estimate, fit.log_evidence]).all()


def test_a_constant_column_changes_nothing(rng):
    x, y = sine(rng)
    X = np.column_stack([x, np.full(80, 0.1)])
    expected = bl.fit(x, y, prior="gp").predict(x).upper
    np.testing.assert_allclose(bl.fit(X, y, prior="gp").predict(X).upper, expected, atol=1e-5)


def test_with_one_distinct_x_sigma_is_the_sd_of_y(rng):
    y = rng.standard_normal(9)
    assert bl.fit(np.ones(9), y, prior="gp", method="mle").sigma == pytest.approx(
        y.std(ddof=1), 1e-4
    )


def test_far_from_few_rows_the_sd_is_about_that_of_y():
    y = np.array([31, 42, 39, 55, 61, 48, 52, 70]) * 1000
    assert 0.5 < bl.fit(np.arange(8), y, prior="gp").predict([1000]).sd[0] / y.std() < 3


@both
def test_the_history_falls_from_the_start_to_the_fit(method, rng, tmp_path):
    x, y = sine(rng)
    X = np.column_stack([x, rng.uniform(size=80)])
    fit = bl.fit(X, y, prior="gp", method=method, history=True)
    objective, values = fit.history
    assert len(objective) > 5
    assert np.all(np.diff(objective) < 0)
    np.testing.assert_allclose(values["lengthscale"][-1], fit.kernel.lengthscale)
    kernel = Matern(2.5, values["lengthscale"][0], values["variance"][0])
    start = bl.fit(X, y, prior=bl.GP(kernel), sigma=values["sigma"][0])
    if method == "mle":
        assert objective[[0, -1]] == pytest.approx([-start.log_evidence, -fit.log_evidence])
    plain = bl.fit(X, y, prior="gp", method=method)
    assert (plain.sigma, plain.history) == (fit.sigma, None)
    fit.save(tmp_path / "fit.nc")
    np.testing.assert_array_equal(bl.load(tmp_path / "fit.nc").history.objective, objective)


def test_the_interval_at_an_unseen_level_allows_for_its_unknown_effect(rng):
    (x, y), group = sine(rng, 200), np.arange(200) % 4
    effects = np.array([0, 3, -2, 1])
    fit = bl.fit("y ~ x + C(g)", data={"x": x, "g": group, "y": y + effects[group]}, prior="gp")
    with pytest.warns(bl.DataWarning, match="not seen"):
        found = fit.predict({"x": [0.5, 0.5], "g": [-1, 1]})
    np.testing.assert_allclose(found.sd, [np.hypot(effects.std(), 0.2), 0.2], rtol=0.2)


def test_a_search_that_is_cut_short_warns(rng):
    with pytest.warns(bl.ConvergenceWarning, match="max_iter"):
        bl.fit(*sine(rng), prior="gp", max_iter=1)


def test_the_default_fit_never_imports_jax():
    code = "import sys, bayeslin as bl; bl.fit([1, 2, 3], [1, 3, 2], prior='gp').predict([4])"
    assert in_new_process(f"{code}; print('jax' in sys.modules)") == "False"


def held_out(function, noise, seeds=20):
    """Sigma, the coverage of 95% bands and the error of the curve, over fits of 40 x 10."""
    found = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(340, 10))
        y = function(X) + noise * rng.normal(size=340)
        fit = bl.fit(X[:40], y[:40], prior="gp")
        band = fit.predict(X[40:])
        covered = np.mean((band.lower < y[40:]) & (y[40:] < band.upper))
        found.append((fit.sigma, covered, np.std(band.mean - function(X[40:]))))
    return np.mean(found, axis=0)


def test_pure_noise_in_many_columns_is_not_taken_for_a_curve():
    sigma, coverage, _ = held_out(lambda X: 0 * X[:, 0], noise=1.0)
    assert sigma == pytest.approx(1, abs=0.15)
    assert coverage > 0.9


def test_a_curve_in_one_of_many_columns_is_still_found():
    *_, error = held_out(lambda X: np.sin(2 * X[:, 0]), noise=0.3)
    assert error < 0.3  # the curve's own sd is 0.7
