"""A sparse X gives the answers of the dense one, and is never dense as a whole."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Lasso

import bayeslin as bl


def problem(rows=400, columns=12, density=0.2):
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, columns), density=density, rng=rng, format="csr")
    return X, 3 + X @ rng.normal(size=columns) + rng.normal(size=rows)


@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csc_array", "coo_array", "dok_array", "lil_matrix"]
)
@pytest.mark.parametrize("shape", [(400, 12), (20, 40)])
def test_every_format_gives_the_dense_posterior(rng, kind, shape):
    X, y = problem(*shape)
    rows = {"weights": rng.uniform(0.5, 2, len(y)), "counts": rng.random(len(y)) > 0.1}
    given = getattr(sparse, kind)(X)
    ours, dense = bl.fit(given, y, **rows), bl.fit(X.toarray(), y, **rows)
    assert_allclose(ours.summary(), dense.summary(), rtol=1e-6, atol=1e-9)
    assert_allclose(ours.predict(given).to_frame(), dense.predict(X.toarray()).to_frame(), 1e-6)
    assert_allclose(ours.score(given, y), dense.score(X.toarray(), y), rtol=1e-6)
    assert ours.sample(given).shape == (4000, len(y))


def test_the_lasso_is_that_of_scikit_learn_and_the_path_that_of_dense_rows():
    X, y = problem()
    fit = bl.fit(X, y, prior=bl.Laplace(penalty=8), method="map", standardize=False)
    assert 0 < np.count_nonzero(fit.coef) < 12
    assert_allclose(fit.coef, Lasso(8 / 400, tol=1e-12).fit(X.toarray(), y).coef_, atol=1e-7)
    assert_allclose(fit.predict(X).mean, fit.intercept + X @ fit.coef)
    assert_allclose(bl.path(X, y, cv=5).error, bl.path(X.toarray(), y, cv=5).error, rtol=1e-7)


def test_indicators_that_sum_to_one_are_found_dependent_and_fit_under_a_prior(rng):
    level = rng.integers(0, 30, 20_000)
    X, y = sparse.csr_array(np.eye(30)[level]), level + rng.normal(size=20_000)
    with pytest.raises(bl.InputError, match="linearly dependent"):
        bl.fit(X, y, prior="flat")
    assert_allclose(bl.fit(X, y).summary(), bl.fit(X.toarray(), y).summary(), rtol=1e-6)


def test_the_rounding_error_of_dependent_columns_explains_nothing(rng):
    places = rng.integers(0, 5, (100_000, 10)) + np.arange(0, 50, 5)
    X = sparse.csr_array((np.ones(places.size), places.ravel(), np.arange(0, places.size + 1, 10)))
    y = X @ rng.normal(size=50) + rng.normal(size=100_000)
    parts = sum(bl.compress(X[j::4], y[j::4]) for j in range(4))
    dense = bl.fit(X.toarray(), y)
    for fit in (bl.fit(X, y), bl.fit(parts)):
        assert abs(fit.sigma - 1) < 0.01
        assert_allclose([fit.coef, fit.coef_sd], [dense.coef, dense.coef_sd], rtol=1e-5)


def test_empty_constant_and_distant_columns_are_as_in_dense_rows(rng):
    X, y = problem()
    X = np.column_stack([X.toarray(), 0 * y, 0 * y + 0.1, 1e8 + rng.normal(size=400)])
    ours, dense = bl.fit(sparse.csr_array(X), y), bl.fit(X, y)
    assert not ours.coef[12:14].any()
    assert_allclose([ours.coef, ours.coef_sd], [dense.coef, dense.coef_sd], rtol=1e-6)


def test_a_noiseless_sparse_problem_is_seen_to_be_exact():
    X = problem()[0]
    with pytest.warns(bl.DataWarning, match="exactly"):
        assert_allclose(bl.fit(X, 2 + X @ np.arange(12), method="ols").coef, range(12), atol=1e-12)


@pytest.mark.parametrize(("name", "digits"), [("Longley", 11), ("Filip", 6.5)])
def test_ill_conditioned_designs_keep_their_digits(reference, name, digits):
    table, certified = reference(f"nist/{name}")
    y, X = table.to_numpy(float)[:, 0], table.to_numpy(float)[:, 1:]
    X = X if X.shape[1] > 1 else X ** np.arange(1, certified["degree"] + 1)
    fit = bl.fit(sparse.csr_array(X), y, method="ols")
    assert_allclose([fit.intercept, *fit.coef], certified["coef"], rtol=10**-digits)


def test_fitting_and_predicting_take_a_small_part_of_the_dense_memory():
    X, y = problem(300_000, 300, 0.01)
    tracemalloc.start()
    try:
        fit = bl.fit(X, y, counts=np.arange(len(y)) % 9)
        fit.predict(X[:100_000])
        bl.path(X, y, penalties=[10], cv=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 300_000 * 300 / 5


@pytest.mark.parametrize("settings", [{"prior": "gp"}, {"likelihood": "huber", "method": "map"}])
def test_models_that_need_the_rows_take_a_small_sparse_x(settings):
    X, y = problem(60, 2, 0.5)
    ours, dense = bl.fit(X, y, **settings), bl.fit(X.toarray(), y, **settings)
    assert_allclose(ours.predict(X).mean, dense.predict(X.toarray()).mean, rtol=1e-6)


def test_sparse_summaries_add_to_dense_ones():
    X, y = problem()
    total = bl.compress(X[:100].toarray(), y[:100]) + bl.compress(X[100:], y[100:])
    assert_allclose(bl.fit(total).coef, bl.fit(X, y).coef)


def test_a_nan_is_refused_with_its_column():
    X, y = problem()
    X.data[0] = np.nan
    with pytest.raises(bl.InputError, match=f"NaN or infinity in 'x{X.indices[0]}'"):
        bl.fit(X, y)
    with pytest.raises(bl.InputError, match="sparse X cannot take missing="):
        bl.fit(X, y, missing="drop")
