"""Student-t and Huber noise under every method."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from support import assert_same_posterior, plain_draws, regression

import bayeslin as bl

X, CLEAN = regression()
Y = CLEAN + 10 * (np.arange(60) % 10 == 0)
LIKELIHOODS = ["student_t", "huber"]


def terms(fit):
    return np.append(fit.intercept, fit.coef)


def test_huber_gives_the_published_stack_loss_fit(reference):
    table, known = reference("papers/stackloss")
    fit = bl.fit(table, "stack_loss", likelihood="huber", method="mle")
    np.testing.assert_allclose(terms(fit), known["huber"]["coef"], atol=1e-4)
    assert fit.sigma == pytest.approx(known["huber"]["scale"], abs=3e-4)
    assert list(fit.discounted().index) == [20]


@pytest.mark.parametrize("df", ["8", "4", "2", "1.1"])
def test_students_t_gives_the_stack_loss_fits(reference, df):
    table, known = reference("papers/stackloss")
    fit = bl.fit(table, "stack_loss", likelihood=bl.StudentT(float(df)), method="mle")
    expected = known["student_t_own"]["fits"][df]
    np.testing.assert_allclose(terms(fit), expected["coef"], atol=2e-5)
    assert fit.sigma == pytest.approx(expected["scale"], abs=2e-5)


def test_hubers_estimate_and_errors_are_those_of_statsmodels():
    theirs = sm.RLM(Y, sm.add_constant(X)).fit(conv="coefs", tol=1e-13, maxiter=500)
    fit = bl.fit(X, Y, likelihood="huber", method="mle")
    np.testing.assert_allclose(terms(fit), theirs.params, rtol=1e-6)
    np.testing.assert_allclose(fit.coef_sd, theirs.bse[1:], rtol=1e-5)


def test_a_learned_df_maximizes_the_weighted_likelihood():
    weights = np.linspace(1, 3, 60)
    fit = bl.fit(X, Y, likelihood="student_t", method="mle", weights=weights)

    def loss(v):
        scale = np.exp(v[5]) / np.sqrt(weights)
        return -stats.t.logpdf(Y, np.exp(v[6]), v[0] + X @ v[1:5], scale).sum()

    ours = np.append(terms(fit), np.log([fit.sigma, fit.summary().loc["df", "estimate"]]))
    assert loss(ours) < optimize.minimize(loss, ours + 0.05).fun + 1e-8


@pytest.mark.parametrize("method", ["map", "svi"])
@pytest.mark.parametrize("likelihood", [bl.StudentT(3), bl.Huber()])
def test_the_mode_meets_the_lassos_conditions_under_the_real_likelihood(likelihood, method):
    fit = bl.fit(
        X, Y, prior=bl.Laplace(penalty=15), likelihood=likelihood, sigma=1.2, method=method
    )
    z = (Y - fit.predict(X).mean) / 1.2
    pull = 4 * z / (3 + z**2) if isinstance(likelihood, bl.StudentT) else z.clip(-1.345, 1.345)
    slope, zero = 1.2 * pull @ (X - X.mean(0)) / X.std(0), fit.coef == 0
    assert 0 < zero.sum() < 4
    np.testing.assert_allclose(slope[~zero], 15 * np.sign(fit.coef[~zero]), atol=1e-5)
    assert np.all(np.abs(slope[zero]) < 15)
    assert pull.sum() == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_nuts_agrees_with_the_plain_program(likelihood):
    weights, counts = np.linspace(1, 3, 60), 1 + np.arange(60) % 2
    fit = bl.fit(X, Y, prior="laplace", likelihood=likelihood, weights=weights, counts=counts)
    assert fit.method == "nuts"
    for name, plain in plain_draws(fit.model).items():
        assert_same_posterior(fit.posterior.chains.values[name], plain)


def test_the_full_guide_is_close_to_nuts():
    exact = bl.fit(X, Y, prior="flat", likelihood="huber")
    guide = bl.fit(X, Y, prior="flat", likelihood="huber", method="svi", guide="full")
    assert guide.sigma == exact.sigma
    np.testing.assert_array_less(np.abs(guide.coef - exact.coef), 0.15 * exact.coef_sd)
    np.testing.assert_allclose(guide.coef_sd, exact.coef_sd, rtol=0.15)


@pytest.mark.parametrize("shift", [10, 100, 1000])
@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_robust_fits_recover_the_coefficients_and_the_normal_fit_does_not(likelihood, shift):
    rng, truth = np.random.default_rng(shift), np.array([5, 2, -1, 0, 0])
    X = rng.standard_normal((600, 4))
    y = 5 + X @ truth[1:] + rng.standard_normal(600) + shift * (np.arange(600) < 60)
    for method, prior in [("mle", "flat"), ("map", "lasso"), ("svi", "ridge"), ("nuts", "lasso")]:
        fit = bl.fit(X, y, prior=prior, likelihood=likelihood, method=method)
        assert np.abs(terms(fit) - truth).max() < 0.35
        assert set(fit.discounted().index[:60]) == set(range(60))
    assert np.abs(terms(bl.fit(X, y)) - truth).max() > 0.07 * shift


def test_hubers_sigma_is_the_noises_when_columns_are_many(rng):
    found = []
    for X in rng.standard_normal((40, 80, 50)):
        y = X[:, :3] @ [3, -2, 2] + rng.standard_normal(80)
        found.append(bl.fit(X, y, likelihood="huber", method="map").sigma)
    assert np.mean(found) == pytest.approx(1, abs=0.1) and min(found) > 0.5


def wide(shift):
    """60 rows of 100 columns with 6 outliers, and new rows with their true means."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((560, 3)) @ rng.standard_normal((3, 100)) / 2
    X += rng.standard_normal(X.shape)
    mean = X[:, :5] @ [3, -2, 2, 1, -1]
    y = mean[:60] + rng.standard_normal(60) + shift * (np.arange(60) < 6)
    return (X[:60], y), lambda fit: np.std(fit.predict(X[60:]).mean - mean[60:]) / mean.std()


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_with_more_columns_than_rows_the_mode_neither_fits_outliers_nor_gives_up(likelihood):
    lasso = {"prior": "laplace", "method": "map"}
    clean, error = wide(0)
    plain = error(bl.fit(*clean, **lasso))
    assert error(bl.fit(*clean, likelihood=likelihood, **lasso)) < 1.25 * plain < 0.5
    for shift in (30, 1e5):
        fit = bl.fit(*wide(shift)[0], likelihood=likelihood, **lasso)
        assert error(fit) < 0.6 and set(fit.discounted().index[:6]) == set(range(6))


def test_with_more_columns_than_rows_a_posterior_with_gross_outliers_needs_students_t():
    data, error = wide(1e5)
    with pytest.raises(bl.UnsupportedError, match=r"6 outliers.*student_t"):
        bl.fit(*data, prior="laplace", likelihood="huber")
    assert error(bl.fit(*data, prior="laplace", likelihood="student_t", draws=500)) < 0.6


def test_the_horseshoe_on_wide_data_refuses_to_guess_hubers_sigma(rng):
    X = rng.standard_normal((50, 100))
    y = X[:, :3] @ [10, -10, 2] + rng.standard_normal(50)
    with pytest.raises(bl.UnsupportedError, match=r"student_t.*sigma="):
        bl.fit(X, y, prior="horseshoe", likelihood="huber")


@pytest.mark.filterwarnings("ignore:Most rows agree")  # so many on one side can tilt Huber's fit
@pytest.mark.parametrize("signs", [[1], [1, -1]])
def test_hubers_sigma_does_not_jump_as_columns_of_noise_are_added(rng, signs):
    X = rng.standard_normal((100, 40))
    y = X[:, :3] @ [2, -1, 1] + rng.standard_normal(100)
    y[:25] += 30 * np.resize(signs, 25)
    options = {"likelihood": "huber", "method": "map"}
    sigmas = np.array([bl.fit(X[:, :p], y, **options).sigma for p in range(22, 30)])
    assert np.all((sigmas > 0.8) & (sigmas < 2.5))
    assert np.abs(np.diff(np.log(sigmas))).max() < 0.2


def test_a_response_that_is_mostly_one_value_still_gets_hubers_usual_sigma():
    y = 1.0 * (CLEAN.argsort().argsort() >= 34)
    theirs = sm.RLM(y, sm.add_constant(X)).fit(conv="coefs", tol=1e-13, maxiter=500)
    assert bl.fit(X, y, likelihood="huber", method="mle").sigma == pytest.approx(theirs.scale)


def test_every_method_and_the_prior_predictive_share_hubers_sigma():
    for prior, method in [(None, "map"), ("laplace", "svi"), (None, "nuts")]:
        drawn = bl.prior_predictive(X, Y, prior=prior, likelihood="huber")
        assert np.isfinite(drawn.y).all()
        fit = bl.fit(X, Y, prior=prior, likelihood="huber", method=method)
        assert np.all(drawn.values["sigma"] == fit.sigma)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize("method", ["mle", "map"])
def test_counts_are_repeats_and_units_do_not_matter(likelihood, method):
    counts, options = np.arange(60) % 3, {"likelihood": likelihood, "method": method}
    fit = bl.fit(X, Y, counts=counts, **options)
    repeated = bl.fit(X.repeat(counts, 0) + 1000, 1e6 * Y.repeat(counts), **options)
    np.testing.assert_allclose(repeated.coef / 1e6, fit.coef, rtol=1e-4)


@pytest.mark.parametrize("method", ["mle", "nuts"])
def test_predictions_follow_the_likelihood(method):
    fit = bl.fit(X, Y, prior="flat", likelihood=bl.StudentT(2), method=method)
    found = fit.predict(X.mean(0, keepdims=True), level=0.99)
    width = (found.upper - found.mean) / fit.sigma
    assert width == pytest.approx(stats.t.ppf(0.995, 2), rel=0.05)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize("wild", [0, 5])
def test_rows_exactly_on_a_plane_collapse_sigma_with_a_warning(likelihood, wild):
    y = X @ [1, 2, 3, 4] + 50 * (np.arange(60) < wild)
    with pytest.warns(bl.DataWarning, match="collapses"):
        fit = bl.fit(X, y, likelihood=likelihood, method="mle")
    np.testing.assert_allclose(fit.coef, [1, 2, 3, 4], atol=1e-6)
    with pytest.raises(ValueError, match="sigma="):
        bl.fit(X, y, likelihood=likelihood)


@pytest.mark.parametrize("method", ["ols", "conjugate", "gibbs"])
def test_methods_that_need_normal_noise_say_so(method):
    with pytest.raises(bl.UnsupportedError, match=r"normal noise.*'nuts'"):
        bl.fit(X, Y, likelihood="huber", method=method)


@pytest.mark.parametrize("likelihood", [bl.StudentT(4), bl.Huber()])
def test_far_from_the_data_a_new_row_is_as_uncertain_as_the_line(likelihood):
    fit, far = bl.fit(X, Y, likelihood=likelihood, method="mle"), 1000 * X[:1]
    for level in (0.5, 0.95, 0.999):
        row, line = (fit.predict(far, level, noise) for noise in (True, False))
        assert 1 <= (row.upper - row.lower) / (line.upper - line.lower) < 1.02


def test_the_history_descends_the_problem_of_the_settled_row_weights():
    options = {"likelihood": "huber", "method": "map", "solver": "gradient", "history": True}
    fit = bl.fit(X, Y, prior=bl.Normal(penalty=3), standardize=False, tol=1e-6, **options)
    residuals = Y - fit.predict(X).mean
    rss = np.minimum(1, 1.345 * fit.sigma / np.abs(residuals)) @ residuals**2
    assert len(fit.history.objective) > 10 and np.all(np.diff(fit.history.objective) < 1e-9)
    assert fit.history.objective[-1] == pytest.approx((rss + 3 * fit.coef @ fit.coef) / 2, 1e-4)


def test_the_header_of_maximum_likelihood_lists_no_prior_on_sigma_or_df():
    assert bl.fit(X, Y, likelihood="student_t", method="mle").describe()[3:] == []
    assert "df = 4" in repr(bl.fit(X, Y, likelihood=bl.StudentT(4), method="mle"))
    assert "sigma ~" not in repr(bl.fit(X, Y, prior="gp", method="mle"))
    assert "df ~" in repr(bl.fit(X, Y, likelihood="student_t", method="map"))


def test_an_unknown_keyword_of_a_likelihood_gets_the_nearest():
    with pytest.raises(TypeError, match="Did you mean 'df'"):
        bl.StudentT(dff=3)


@pytest.mark.parametrize("slope", [1, 100])
def test_under_a_heavy_lasso_penalty_hubers_sigma_is_still_that_of_the_noise(slope):
    y = Y + slope * X[:, 0] / X[:, 0].std()
    fit = bl.fit(X, y, prior=bl.Laplace(penalty=20), likelihood="huber", method="map")
    assert fit.sigma == pytest.approx(sm.RLM(y, sm.add_constant(X)).fit().scale, rel=0.05)
    assert set(fit.discounted().index[:6]) == set(range(0, 60, 10))


def test_one_row_and_a_known_sigma_give_a_robust_estimate_with_no_errors():
    fit = bl.fit(X[:1], Y[:1], likelihood="huber", method="mle", sigma=1)
    assert fit.intercept == Y[0] and "sd" not in fit.summary()
