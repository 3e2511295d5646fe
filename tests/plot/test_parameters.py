import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import optimize, stats
from sklearn.linear_model import Lasso
from support import regression

import bayeslin as bl


def marked(ax):
    return {line.get_label(): line.get_xydata()[0] for line in ax.lines}


def test_prior_posterior_draws_the_stated_prior_and_the_exact_posterior():
    x, y = regression(30, 1)
    fit = bl.fit(x, y, prior=bl.Normal(loc=1, scale=0.5), sigma=1)
    (ax,) = bl.plot.prior_posterior(fit, "x0")
    grid, prior = ax.lines[0].get_data()
    np.testing.assert_allclose(prior, stats.norm(1, 0.5).pdf(grid))
    grid, height = ax.collections[0].get_paths()[0].vertices.T
    exact = stats.norm(fit.coef[0], fit.coef_sd[0]).pdf(grid[height > 0])
    assert np.abs(height[height > 0] - exact).max() < 0.1 * exact.max()


def test_a_prior_on_a_log_axis_is_the_density_of_the_logarithm():
    (ax,) = bl.plot.prior_posterior(bl.fit(*regression(), method="map"), "tau")
    tau, height = ax.lines[1].get_data()
    assert ax.get_xscale() == "log"
    np.testing.assert_allclose(height, tau * stats.halfcauchy(scale=0.5).pdf(tau))


def test_a_prior_that_is_cut_at_zero_is_drawn_as_it_acts():
    fit = bl.fit(*regression(), sigma=dist.Normal(0.0, 2.0), draws=100)
    sigma, height = bl.plot.prior_posterior(fit, "sigma")[0].lines[0].get_data()
    np.testing.assert_allclose(height, stats.halfnorm(scale=2).pdf(sigma), rtol=1e-4)


def test_an_improper_prior_is_called_so():
    (ax,) = bl.plot.prior_posterior(bl.fit(*regression(), prior="flat"), "x1")
    assert ax.lines[0].get_label().startswith("improper")


@pytest.mark.parametrize("seed", range(4))
def test_contours_mark_least_squares_and_the_lasso_of_scikit_learn(seed):
    X, y = regression(30, 2, seed)
    fit = bl.fit(X, y, prior=bl.Laplace(penalty=9), method="map", standardize=False)
    marks = marked(bl.plot.contours(fit))
    np.testing.assert_allclose(marks["MLE"], np.linalg.lstsq(X - X.mean(0), y)[0])
    np.testing.assert_allclose(marks["mode"], Lasso(9 / 30, tol=1e-13).fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("free", [[], [1]])
def test_under_a_normal_prior_the_mean_of_the_contours_is_the_mode(free):
    fit = bl.fit(*regression(30, 2), prior=bl.Normal(penalty=20, free=free), method="map")
    marks = marked(bl.plot.contours(fit))
    np.testing.assert_allclose(marks["mode"], fit.coef)
    np.testing.assert_allclose(marks["mean"], fit.coef, rtol=2e-3)


def test_the_shaded_region_holds_95_percent_of_the_posterior():
    fit = bl.fit(*regression(30, 2), prior=bl.Normal(penalty=20), sigma=1)
    outer = bl.plot.contours(fit).collections[-1].get_paths()[0].vertices - fit.coef
    distances = np.einsum("ij,jk,ik->i", outer, np.linalg.inv(fit.cov), outer)
    assert distances.max() == pytest.approx(stats.chi2(2).ppf(0.95), rel=0.02)


def test_contours_follow_a_robust_likelihood():
    X, y = regression(40, 2)
    y[:3] += 20
    fit = bl.fit(X, y, prior=bl.Normal(penalty=9), likelihood=bl.StudentT(4), method="map")
    level = fit.intercept + X.mean(0) @ fit.coef

    def cost(coef):
        return -stats.t(4, level + (X - X.mean(0)) @ coef, fit.sigma).logpdf(y).sum()

    marks = marked(bl.plot.contours(fit))
    np.testing.assert_allclose(marks["MLE"], optimize.minimize(cost, fit.coef).x, rtol=1e-3)
    np.testing.assert_allclose(marks["mode"], fit.coef, rtol=1e-3)


def test_repeated_columns_have_contours_but_no_mle():
    x, y = regression(30, 1)
    marks = marked(bl.plot.contours(bl.fit(np.hstack([x, 2 * x]), y)))
    assert "mode" in marks and "MLE" not in marks


def test_descent_draws_each_step_and_the_true_gap_of_a_run_cut_short():
    X, y = regression(30, 2)
    options = {"prior": bl.Normal(penalty=2), "method": "map", "history": True}
    with pytest.warns(bl.ConvergenceWarning):
        short = bl.fit(X, y, solver="gradient", max_iter=2, **options)
    np.testing.assert_array_equal(bl.plot.descent(short).lines[0].get_xydata(), short.history.coef)
    least = bl.fit(X, y, solver="newton", **options).history.objective[-1]
    gaps = bl.plot.descent(short, show="objective").lines[0].get_ydata()
    np.testing.assert_allclose(gaps, short.history.objective - least)


def test_descent_of_a_process_is_its_objective(rng):
    X = rng.uniform(0, 5, (20, 2))
    fit = bl.fit(X, np.sin(X[:, 0]) + rng.normal(0, 0.2, 20), prior="gp", history=True)
    gaps, objective = bl.plot.descent(fit).lines[0].get_ydata(), fit.history.objective
    np.testing.assert_allclose(gaps, objective - objective.min(), atol=1e-10)
    with pytest.raises(bl.UnsupportedError, match="no coefficients"):
        bl.plot.descent(fit, show="steps")


def test_path_names_the_first_columns_to_enter_and_marks_the_best_penalty():
    X, y = regression(200, 12)
    found = bl.path(X, y, cv=3)
    ax = bl.plot.path(found)
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels[:2] == ["x0", "x1"] and labels[7] == "5 more"
    np.testing.assert_allclose(ax.lines[1].get_ydata(), found.coef[::-1, 0] * X[:, 0].std())
    penalty, error = bl.plot.path(found, show="error").lines[0].get_data()
    assert ax.lines[-1].get_xdata()[0] == penalty[error.argmin()]


def test_a_path_that_reaches_zero_shows_it():
    ax = bl.plot.path(bl.path(*regression(), penalties=[0, 1, 30]))
    assert ax.get_xlim()[0] <= 0


def test_trace_picks_the_chain_that_is_stuck_and_marks_divergences():
    fit = bl.fit(*regression(60, 10), draws=200)
    chains = fit.posterior.chains
    chains.values["coef"][0, :, 8] = chains.values["coef"][..., 8].max()
    chains.stats["diverging"] = np.arange(800).reshape(4, 200) == 217
    panels = {ax.get_title(): ax for ax in bl.plot.trace(fit)[:, 0]}
    np.testing.assert_array_equal(panels["x8"].lines[2].get_ydata(), chains.values["coef"][2, :, 8])
    assert len(panels) == 6 and panels["x8"].lines[-1].get_xdata().tolist() == [17]


def test_selection_shows_the_loss_by_size_and_the_suggestion():
    found = bl.select(bl.fit(*regression(), draws=100))
    ax = bl.plot.selection(found)
    np.testing.assert_allclose(ax.containers[0][0].get_xdata().astype(float), found.table["loss"])
    assert [label.get_text() for label in ax.get_yticklabels()[1:3]] == ["1. x0", "2. x1"]
    assert ax.lines[-1].get_ydata()[0] == found.size
