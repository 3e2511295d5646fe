import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from support import regression

import bayeslin as bl


def test_one_column_shows_the_mean_and_both_bands():
    x, y = regression(40, 1)
    fit = bl.fit(x, y, method="ols")
    ax = bl.plot.predictive(fit, level=0.8)
    grid, mean = ax.lines[0].get_data()
    np.testing.assert_allclose(mean, fit.predict(grid).mean)
    for band, noise in zip(ax.collections[1:], (False, True), strict=True):
        top = band.get_paths()[0].vertices[:, 1].max()
        np.testing.assert_allclose(top, fit.predict(grid, 0.8, noise).upper.max())


def test_many_columns_show_each_rows_interval_against_its_value():
    X, y = regression()
    fit = bl.fit(X, y, prior="laplace", method="nuts")
    given = plt.subplots()[1]
    assert bl.plot.predictive(fit, X[:9], y[:9], ax=given) is given
    segments = np.array(given.collections[0].get_segments())
    np.testing.assert_allclose(segments[:, 0], np.column_stack([y[:9], fit.predict(X[:9]).lower]))


def test_coef_shows_both_estimates_under_names_as_typed():
    X, y = regression()
    frame = pd.DataFrame(X, columns=["$a_$", "b", "c", "_d"])
    fit = bl.fit(frame, y, prior="laplace", method="nuts")
    ax = bl.plot.coef(fit)
    ax.figure.canvas.draw()  # would fail if the name were read as mathematics
    np.testing.assert_allclose(ax.lines[1].get_xdata(), fit.coef * X.std(0))
    np.testing.assert_allclose(ax.lines[2].get_xdata(), bl.fit(X, y, method="ols").coef * X.std(0))
