import numpy as np
import pytest
import statsmodels.api as sm
from support import regression

import bayeslin as bl


def test_the_table_sets_statsmodels_beside_the_posterior():
    X, y = regression()
    weights = np.linspace(1, 3, 60)
    fit = bl.fit(X, y, prior=bl.Laplace(tau=0.1), sigma=1, method="nuts", weights=weights)
    table, theirs = bl.compare_ols(fit), sm.WLS(y, sm.add_constant(X), weights).fit()
    np.testing.assert_allclose(table["ols"], theirs.params)
    np.testing.assert_allclose(table[["ols_lower", "ols_upper"]], theirs.conf_int())
    ours = np.append(fit.intercept, fit.coef)
    np.testing.assert_allclose(table["distance"], (ours - theirs.params) / theirs.bse)
    sd = np.sqrt(np.diag(np.cov(X.T, aweights=weights)))
    lengths = [np.linalg.norm(coef[1:] * sd) for coef in (ours, theirs.params)]
    assert table.attrs["shrinkage"] == pytest.approx(1 - lengths[0] / lengths[1])
    assert table["ess"].min() > 400


def test_it_says_where_least_squares_is_not_unique():
    fit = bl.fit(*regression(3), prior=bl.Normal(scale=1), sigma=1, method="nuts")
    assert "not unique" in repr(bl.compare_ols(fit))


@pytest.mark.parametrize(
    "settings",
    [
        *({"method": method} for method in ("ols", "mle", "conjugate", "map", "svi")),
        {"method": "gibbs", "prior": "horseshoe"},
        {"method": "mle", "likelihood": "huber"},
    ],
    ids=str,
)
def test_every_linear_method_has_the_same_baseline(settings):
    X, y = regression()
    fit = bl.fit(X, y, **settings)
    table = bl.compare_ols(fit)
    np.testing.assert_allclose(table["ols"], sm.OLS(y, sm.add_constant(X)).fit().params)
    np.testing.assert_allclose(table["estimate"][1:], fit.coef)
