"""ols, mle and principal components regression."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from support import regression

import bayeslin as bl

# The digits that a centred, scaled QR decomposition reaches.
NIST = {"NoInt1": 14.6, "NoInt2": 14.6, "Longley": 13.2, "Pontius": 12.0, "Norris": 11.9}
NIST |= {"Filip": 7.0} | {f"Wampler{i + 1}": d for i, d in enumerate([9.2, 12.6, 9.2, 7.6, 5.6])}


@pytest.mark.filterwarnings("ignore:The model fits y exactly")
@pytest.mark.parametrize("name", NIST)
def test_ols_reaches_the_certified_values(reference, name):
    table, certified = reference(f"nist/{name}")
    y, X = table.to_numpy(float)[:, 0], table.to_numpy(float)[:, 1:]
    X = X if X.shape[1] > 1 else X ** np.arange(1, certified["degree"] + 1)
    fit, first = bl.fit(X, y, method="ols", intercept=certified["intercept"]), 0
    first += not certified["intercept"]
    assert_allclose([fit.intercept, *fit.coef][first:], certified["coef"], 10 ** (0.5 - NIST[name]))
    assert_allclose([fit.intercept_sd, *fit.coef_sd][first:], certified["se"], rtol=1e-6)


@pytest.mark.parametrize("method", ["ols", "mle", "conjugate"])
def test_weighted_least_squares_and_its_intervals_are_those_of_statsmodels(rng, method):
    (X, y), weights = regression(), rng.uniform(0.2, 5, 60)
    fit = bl.fit(X, y, weights=weights, prior="flat", method=method)
    theirs = sm.WLS(y, sm.add_constant(X), weights).fit()
    assert_allclose([fit.intercept, *fit.coef], theirs.params)
    assert_allclose(fit.summary(0.9)[["lower", "upper"]][:5], theirs.conf_int(0.1))
    inflation = 55 / 53 if method == "conjugate" else 1  # a t distribution's variance
    assert_allclose(fit.cov, theirs.cov_params()[1:, 1:] * inflation)
    assert_allclose([fit.intercept_sd, *fit.coef_sd], theirs.bse * inflation**0.5)
    expected = theirs.get_prediction(sm.add_constant(X)[:3], weights=np.array([1.0, 2, 3]))
    for noise in (True, False):
        found = fit.predict(X[:3], weights=[1, 2, 3], noise=noise)
        assert_allclose(np.c_[found.lower, found.upper], expected.conf_int(obs=noise))


def test_no_jacobian_leaks_into_maximum_likelihood():
    fit = bl.fit(np.empty((4, 0)), [1, 2, 3, 6], method="mle")
    assert (fit.intercept, fit.sigma) == pytest.approx((3, 1.871), abs=5e-4)
    assert bl.fit(np.empty((4, 0)), [1, 2, 3, 6], method="ols").sigma == pytest.approx(2.160, 1e-3)


@pytest.mark.parametrize("times", [1, 10])
def test_the_likelihoods_maximum_does_not_depend_on_the_weights_units(times):
    (X, y), weights = regression(5, 1), np.arange(1.0, 6)
    fit = bl.fit(X, y, weights=times * weights, method="mle")
    mean = fit.predict(X, noise=False).mean
    found = stats.norm.logpdf(y, mean, fit.sigma / np.sqrt(times * weights)).sum()
    assert found == pytest.approx(sm.WLS(y, sm.add_constant(X), weights).fit().llf)


@pytest.mark.parametrize("method", ["ols", "mle"])
def test_dependent_columns_are_named_and_get_the_least_norm(method):
    X, y = regression(10, 2)
    X = np.c_[X, 2 * X[:, 0]]
    with pytest.warns(bl.DataWarning, match="'x0', 'x2' are linearly dependent"):
        fit = bl.fit(X, y, method=method)
    assert_allclose(fit.coef, np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ y)


def test_the_number_type_does_not_change_the_coefficients(rng):
    X = rng.integers(1000, 10_000, (1_000_000, 2))
    y = X @ [2, -1] + rng.integers(0, 100, len(X))
    fits = [bl.fit(X.astype(t), y.astype(t), method="ols") for t in ("f8", "f4", "i4")]
    assert_allclose(fits[0].coef, [2, -1], atol=1e-4)
    assert all(np.array_equal(fit.coef, fits[0].coef) for fit in fits)


@pytest.mark.parametrize(
    ("row", "prior", "method"),
    [
        ("ls", bl.Flat(), "ols"),
        ("pcr", bl.Flat(components=7), "ols"),
        ("pcr", bl.Flat(components=7), "map"),
        ("ridge", bl.Normal(penalty=24.172), "map"),
        ("ridge", bl.Normal(penalty=24.172), "conjugate"),
        ("lasso", bl.Laplace(penalty=14.664), "map"),
    ],
)
def test_the_prostate_slopes_are_the_published_ones(reference, row, prior, method):
    table, published = reference("papers/prostate")
    X, train = table[published["terms"][1:]], table["train"] == "T"
    X = (X - X.mean()) / X.std()
    fit = bl.fit(X[train], table["lpsa"][train], prior=prior, method=method, standardize=False)
    assert_allclose(fit.coef, published["table_3_3"][row]["coef"][1:], atol=0.02)


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("noise", [1, 1e-7])
def test_many_rows_keep_their_digits_near_the_origin_and_far_from_it(rng, offset, noise):
    X = rng.normal(size=(3000, 30)) + offset
    centred = X - X.mean(axis=0)
    y = centred @ rng.normal(size=30) + noise * rng.normal(size=3000) + 9
    fit, theirs = bl.fit(X, y, method="ols"), sm.OLS(y, sm.add_constant(centred)).fit()
    assert_allclose(fit.coef, theirs.params[1:], atol=1e-11)
    assert_allclose(fit.coef_sd, theirs.bse[1:], rtol=1e-6)
    assert fit.predict(X[:1]).mean == pytest.approx(theirs.fittedvalues[0])
