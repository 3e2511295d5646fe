import matplotlib.dates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import regression

import bayeslin as bl


def note(ax):
    return ax.get_legend().get_title().get_text()


def test_one_column_shows_the_mean_and_the_bands_of_statsmodels():
    x, y = regression(40, 1)
    ax = bl.plot.predictive(bl.fit(x, y, method="ols"), level=0.8)
    grid, mean = ax.lines[0].get_data()
    theirs = sm.OLS(y, sm.add_constant(x)).fit().get_prediction(sm.add_constant(grid))
    np.testing.assert_allclose(mean, theirs.predicted_mean)
    for band, noise in zip(ax.collections[1:], (False, True), strict=True):
        top = band.get_paths()[0].vertices[:, 1].max()
        np.testing.assert_allclose(top, theirs.conf_int(obs=noise, alpha=0.2).max())


@pytest.mark.parametrize("formula", ["y ~ bs(x, df=6)", "y ~ log(x)", "log(y) ~ x"])
def test_a_formula_in_one_column_is_a_curve_along_that_column(formula, rng):
    frame = pd.DataFrame({"x": rng.uniform(1, 9, 50), "y": rng.uniform(1, 2, 50)})
    fit = bl.fit(formula, data=frame)
    ax = bl.plot.predictive(fit)
    grid, mean = ax.lines[0].get_data()
    assert (ax.get_xlabel(), grid[0], grid[-1]) == ("x", frame.x.min(), frame.x.max())
    np.testing.assert_allclose(mean, fit.predict({"x": grid}).mean)
    held_out = bl.plot.predictive(fit, frame[:7]).collections[0].get_offsets()
    y = np.log(frame.y) if formula.startswith("log") else frame.y
    np.testing.assert_allclose(held_out, np.column_stack([frame.x, y])[:7])


def test_a_category_is_not_drawn_as_a_curve(rng):
    frame = pd.DataFrame({"x": np.tile([1, 2, 3], 9), "y": rng.standard_normal(27)})
    assert bl.plot.predictive(bl.fit("y ~ C(x)", data=frame)).get_xlabel() == "observed y"


def test_x_alone_extends_the_curve_and_keeps_the_training_rows(rng):
    x = rng.uniform(0, 5, 30)
    ax = bl.plot.predictive(bl.fit(x, np.sin(x) + rng.normal(0, 0.1, 30), prior="gp"), [20])
    assert ax.lines[0].get_xdata()[[0, -1]].tolist() == [x.min(), 20]
    assert len(ax.collections[0].get_offsets()) == 30


def test_dates_are_shown_as_dates(rng):
    frame = pd.DataFrame({"day": pd.date_range("2021-03-01", periods=40), "y": rng.random(40)})
    ax = bl.plot.predictive(bl.fit("y ~ day", data=frame))
    assert ax.lines[0].get_xdata()[0] == matplotlib.dates.date2num(frame.day[0])
    assert isinstance(ax.xaxis.get_major_formatter(), matplotlib.dates.ConciseDateFormatter)


def test_many_columns_show_each_rows_interval_and_mark_the_misses():
    X, y = regression()
    fit, given = bl.fit(X, y), plt.subplots()[1]
    y = y[:9] + 50 * (np.arange(9) == 4)
    assert bl.plot.predictive(fit, X[:9], y, ax=given) is given
    segments = np.array(given.collections[0].get_segments())
    np.testing.assert_allclose(segments[:, 0], np.column_stack([y, fit.predict(X[:9]).lower]))
    assert y[4] in given.collections[2].get_offsets()[:, 0]


def test_coef_shows_the_fit_beside_least_squares_per_sd():
    X, y = regression()
    fit = bl.fit(X, y, prior=bl.Laplace(penalty=20), method="map")
    ax, theirs = bl.plot.coef(fit), sm.OLS(y, sm.add_constant(X)).fit()
    np.testing.assert_allclose(ax.lines[1].get_xdata(), fit.coef * X.std(0))
    np.testing.assert_allclose(ax.lines[2].get_xdata(), theirs.params[1:] * X.std(0))
    ends = np.array(ax.collections[0].get_segments())[..., 0]
    np.testing.assert_allclose(ends, theirs.conf_int()[1:] * X.std(0)[:, None])


def test_of_many_coefficients_the_largest_are_shown_and_the_plot_says_so():
    X, y = regression(300, 80)
    ax = bl.plot.coef(bl.fit(X, y), most=2)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x0", "x1"]
    assert note(ax) == "the largest 2 of 80 coefficients"


@pytest.mark.parametrize("method", ["conjugate", "ols"])
def test_ppc_simulates_data_with_the_spread_of_y(method):
    X, y = regression(400)
    ax = bl.plot.ppc(bl.fit(X, y, method=method))
    x, observed = ax.lines[0].get_data()
    simulated = np.array(ax.collections[0].get_segments())[..., 1]
    assert len(simulated) == 50
    assert np.trapezoid(observed, x) == pytest.approx(1, abs=0.01)
    for moment in (x, (x - y.mean()) ** 2):
        each = np.trapezoid(moment * simulated, x)
        assert each.min() < np.trapezoid(moment * observed, x) < each.max()


def test_counts_give_the_plot_of_the_repeated_rows(rng):
    (X, y), counts = regression(), rng.integers(1, 4, 60)
    counted = bl.fit(X, y, counts=counts, method="ols")
    repeated = bl.fit(X.repeat(counts, axis=0), y.repeat(counts), method="ols")
    for plot in (bl.plot.ppc, bl.plot.calibration):
        np.testing.assert_allclose(
            plot(counted).lines[0].get_ydata(), plot(repeated).lines[0].get_ydata(), atol=1e-9
        )


def test_held_out_calibration_is_the_coverage_of_the_intervals():
    X, y = regression(200)
    fit = bl.fit(X[:40], y[:40], method="ols")
    covered = bl.plot.calibration(fit, X[40:], y[40:]).lines[0].get_ydata()
    theirs = sm.OLS(y[:40], sm.add_constant(X[:40])).fit().get_prediction(sm.add_constant(X[40:]))
    for level in (20, 50, 95):
        lower, upper = theirs.conf_int(obs=True, alpha=1 - level / 100).T
        assert covered[level] == pytest.approx(np.mean((lower < y[40:]) & (y[40:] < upper)))


def test_calibration_on_training_rows_shows_too_small_a_sigma_and_is_not_flattered_by_width():
    X, y = regression(300, 150)
    right, narrow = (bl.fit(X, y, method="ols", sigma=sigma) for sigma in (1, 0.5))
    assert bl.plot.calibration(right).lines[0].get_ydata()[50] == pytest.approx(0.5, abs=0.1)
    assert bl.plot.calibration(narrow).lines[0].get_ydata()[50] < 0.36


def test_residuals_are_those_of_statsmodels_and_an_outlier_is_named():
    X, y = regression()
    y[7] += 12
    fit = bl.fit(pd.DataFrame(X, index=[f"row {i}" for i in range(60)]), y, method="ols")
    ax, theirs = bl.plot.residuals(fit)[0], sm.OLS(y, sm.add_constant(X)).fit()
    x, z = ax.collections[0].get_offsets().T
    np.testing.assert_allclose(x, theirs.fittedvalues)
    np.testing.assert_allclose(z, theirs.get_influence().resid_studentized_internal)
    assert [text.get_text() for text in ax.texts] == ["row 7"]


def test_of_many_rows_some_are_drawn_with_every_extreme_and_the_plot_says_so():
    X, y = regression(30_000)
    y[12_345] += 30
    fit = bl.fit(X, y)
    for plot in (bl.plot.predictive, bl.plot.ppc, bl.plot.calibration):
        assert note(plot(fit)).endswith("of 30,000 rows")
    ax = bl.plot.residuals(fit, show="order")[0]
    assert len(ax.collections[0].get_offsets()) <= 2020
    assert ax.collections[1].get_offsets()[0, 0] == 12_345
    assert "of 30,000 rows" in ax.figure.get_supxlabel()
