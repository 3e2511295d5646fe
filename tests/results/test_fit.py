"""What a sampled fit reports, against its own draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import regression

import bayeslin as bl
from bayeslin.posteriors.mixture import Mixture, normal_or_t

NAMES = ["a", "<b>", "sigma", "d"]
X, Y = regression(300)
FRAME = pd.DataFrame(X, columns=NAMES, index=range(1000, 1300))
WEIGHTS = np.linspace(1, 5, 300)


@pytest.fixture(scope="module")
def fit():
    return bl.fit(FRAME, Y[:, None], prior="laplace", method="nuts", weights=WEIGHTS)


def means(fit, X):
    draws = fit.draws().to_numpy()
    return draws[:, :1] + draws[:, 1:5] @ X.T


def test_the_summary_describes_the_draws(fit):
    summary, draws = fit.summary(level=0.8), fit.draws()
    labels = ["intercept", "a", "<b>", "coef[sigma]", "d", "sigma", "tau"]
    assert list(summary.index) == list(draws) == labels
    np.testing.assert_allclose(summary["estimate"], draws.mean())
    np.testing.assert_allclose(summary[["lower", "upper"]].T, draws.quantile([0.1, 0.9]))
    np.testing.assert_allclose(summary["p_positive"][:5], (draws > 0).mean()[:5])
    sd = np.sqrt(np.diag(np.cov(X.T, aweights=WEIGHTS, ddof=0)))
    np.testing.assert_allclose(summary["per_sd"][1:5], fit.coef * sd)
    np.testing.assert_allclose(fit.cov, draws.iloc[:, 1:5].cov(ddof=0))
    np.testing.assert_allclose(fit.coef_sd**2, np.diag(fit.cov))


def test_the_displays_give_the_priors_and_keep_names_as_text(fit):
    assert "tau ~ HalfCauchy(0.5)" in repr(fit)
    assert "&lt;b&gt;" in fit._repr_html_()
    assert "<b>" not in fit._repr_html_()


def test_intervals_are_quantiles_of_the_mixture_near_the_data_and_far_away(fit):
    new, weights = np.vstack([X[:3], 30 * X[:3]]), np.arange(1, 7)
    found = fit.predict(new, level=0.9, weights=weights)
    mean, sd = means(fit, new), fit.draws()[["sigma"]].to_numpy() / np.sqrt(weights)
    np.testing.assert_allclose(found.mean, fit.intercept + new @ fit.coef)
    np.testing.assert_allclose(found.sd**2, mean.var(0) + np.mean(sd**2, 0))
    np.testing.assert_allclose(stats.norm.cdf(found.lower, mean, sd).mean(0), 0.05, atol=1e-4)
    np.testing.assert_allclose(stats.norm.cdf(found.upper, mean, sd).mean(0), 0.95, atol=1e-4)
    curve = fit.predict(new, level=0.9, noise=False)
    np.testing.assert_allclose(curve.upper, np.quantile(mean, 0.95, axis=0))


def test_intervals_are_quantiles_of_the_mixture_where_many_rows_pin_sigma_down():
    X, y = regression(6000)
    fit = bl.fit(X, y, prior="laplace")
    sigma, found = fit.draws()[["sigma"]].to_numpy(), fit.predict(X[:5], level=0.99)
    assert sigma.std() < 0.01 * sigma.mean()
    covered = stats.norm.cdf(found.upper, means(fit, X[:5]), sigma).mean(0)
    np.testing.assert_allclose(covered, 0.995, atol=1e-5)


def test_the_quantiles_of_a_lumpy_mixture_are_found(rng):
    mixture = Mixture(normal_or_t(rng.normal(0, 50, (40, 5)), rng.uniform(0.01, 3, (40, 5))))
    for q in (0.001, 0.3, 0.975):
        np.testing.assert_allclose(mixture.cdf(mixture.quantile(q)), q, rtol=1e-5)


def test_predictions_match_columns_by_name_and_keep_the_index(fit):
    found = fit.predict(FRAME[NAMES[::-1]].assign(extra="text")).to_frame()
    pd.testing.assert_frame_equal(found, fit.predict(FRAME).to_frame())
    assert found.index.equals(FRAME.index)
    with pytest.raises(ValueError, match="'d'"):
        fit.predict(FRAME.drop(columns="d"))


def test_samples_are_joint_draws_with_the_rows_own_noise(fit):
    np.testing.assert_allclose(fit.sample(X[:3], noise=False), means(fit, X[:3]))
    noise = fit.sample(X[:3], weights=[1, 4, 9]) - means(fit, X[:3])
    z = noise * [1, 2, 3] / fit.draws()[["sigma"]].to_numpy()
    assert stats.kstest(z.ravel(), "norm").pvalue > 1e-4


def test_the_score_is_that_of_the_predictions(fit):
    from sklearn.metrics import r2_score

    score, half = fit.score(X, Y), fit.predict(X, level=0.5)
    densities = stats.norm.pdf(Y, means(fit, X), fit.draws()[["sigma"]].to_numpy())
    assert score["r2"] == pytest.approx(r2_score(Y, half.mean))
    assert score["rmse"] == pytest.approx(np.sqrt(np.mean((Y - half.mean) ** 2)))
    assert score["log_density"] == pytest.approx(np.log(densities.mean(0)).mean(), abs=1e-4)
    assert score["coverage_50"] == np.mean((half.lower <= Y) & (half.upper >= Y))


def test_the_tree_is_labelled_and_its_likelihood_uses_the_weights(fit):
    tree, draws = fit.idata, fit.draws()
    assert tree.posterior["coef"].dims == ("chain", "draw", "feature")
    assert list(tree.posterior["feature"]) == NAMES
    assert not tree.sample_stats["diverging"].any()
    assert tree.posterior_predictive["y"].shape == (4, 1000, 300)
    expected = stats.norm.logpdf(Y, means(fit, X), draws[["sigma"]].to_numpy() / np.sqrt(WEIGHTS))
    np.testing.assert_allclose(tree.log_likelihood["y"].values.reshape(-1, 300), expected)
    tau = stats.halfcauchy.logpdf(draws["tau"], scale=0.5)
    np.testing.assert_allclose(tree.log_prior["tau"].values.ravel(), tau)


@pytest.mark.parametrize("method", ["ols", "nuts"])
def test_the_band_is_narrowest_at_the_centre_of_the_data(rng, method):
    x = np.linspace(200, 220, 30)
    line = bl.fit(x, 2 * x + rng.standard_normal(30), method=method)
    sd = line.predict([210, 200, 0], noise=False).sd
    assert sd[0] == pytest.approx(line.sigma / np.sqrt(30), rel=0.08)
    assert sd[0] < sd[1] < sd[2] / 10


def test_what_needs_draws_names_a_method_that_has_them():
    line = bl.fit(X, Y, method="ols")
    for ask in (line.draws, lambda: line.idata, lambda: line.sample(X)):
        with pytest.raises(bl.UnsupportedError, match="nuts"):
            ask()
