"""Paths, their cross-validation, and the sums of moments that it rests on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, LeaveOneOut, PredefinedSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import regression

import bayeslin as bl
from bayeslin.data.compression import equivalent_rows, moments_of
from bayeslin.data.rows import Rows


@pytest.mark.parametrize("shape", [(60, 8), (20, 40)])
@pytest.mark.parametrize("a", [1, 0.5])
def test_the_path_is_that_of_scikit_learn(shape, a):
    X, y = regression(*shape)
    found = bl.path(X, y, bl.ElasticNet(l1_ratio=a))
    Z, alphas = (X - X.mean(axis=0)) / X.std(axis=0), found.penalties / len(y)
    coef = linear_model.enet_path(
        Z, y - y.mean(), l1_ratio=a, alphas=alphas, tol=1e-13, max_iter=10**6
    )[1].T
    assert_allclose(found.coef * found.column_sd, coef, atol=1e-6)
    assert not found.coef[0].any() and found.coef[1].any()
    assert_allclose(found.intercept + found.coef @ X.mean(axis=0), y.mean())


@pytest.mark.parametrize(("a", "name"), [(0, "ridge"), (1, "lasso")])
def test_the_ends_of_the_mix_are_ridge_and_lasso(a, name):
    X, y = regression()
    mixed, pure = bl.path(X, y, bl.ElasticNet(l1_ratio=a), cv=3), bl.path(X, y, name, cv=3)
    assert_array_equal(mixed.coef, pure.coef)
    assert pure.error.argmin() > 0 and np.abs(pure.coef[0] * pure.column_sd).max() < 0.03
    assert_allclose(pure.coef[-1], bl.fit(X, y, method="ols").coef, rtol=0.1, atol=0.01)


@pytest.mark.parametrize("a", [0, 0.5, 1])
def test_each_point_is_the_mode_at_its_penalty_in_the_order_given(rng, a):
    (X, y), settings = regression(), {"weights": rng.uniform(1, 2, 60), "intercept": False}
    found = bl.path(X, y, bl.ElasticNet(l1_ratio=a, free=[2]), [3, 0, 40], cv=4, **settings)
    for penalty, coef in zip([3, 0, 40], found.coef, strict=True):
        prior = bl.ElasticNet(l1_ratio=a, free=[2], penalty=penalty)
        assert_allclose(coef, bl.fit(X, y, prior=prior, method="map", **settings).coef, atol=1e-8)
    assert found.best.penalty == found.penalties[found.error.argmin()]
    assert_allclose(found.best.coef, found.coef[found.error.argmin()])


@pytest.mark.parametrize("cv", [2, 4, 10, TimeSeriesSplit(3)])
def test_each_fold_standardizes_its_own_rows_and_takes_its_share_of_the_penalty(rng, cv):
    (X, y), weights = regression(), rng.uniform(0.2, 3, 60)
    found = bl.path(X, y, penalties=[30, 3], cv=cv, weights=weights, seed=5)
    if isinstance(cv, int):
        fold = np.random.default_rng(5).permutation(60) % cv
    splits = [(fold != k, fold == k) for k in range(cv)] if isinstance(cv, int) else cv.split(X)
    squares, total = np.zeros(2), 0
    for train, test in splits:
        total += weights[test].sum()
        for at, penalty in enumerate([30, 3]):
            lasso = linear_model.Lasso(penalty / weights.sum(), tol=1e-13)
            given = {
                f"{step}__sample_weight": weights[train] for step in ("standardscaler", "lasso")
            }
            peer = make_pipeline(StandardScaler(), lasso).fit(X[train], y[train], **given)
            squares[at] += weights[test] @ (y[test] - peer.predict(X[test])) ** 2
    assert_allclose(found.error, squares / total)
    assert_allclose(found.coef, bl.path(X, y, penalties=[30, 3], weights=weights).coef)


def test_folds_are_shuffled_so_sorted_rows_do_no_harm(reference):
    table, published = reference("papers/prostate")
    found = bl.path(table[published["terms"][1:]], table["lpsa"], cv=10)
    assert found.error.min() == pytest.approx(0.54, abs=0.04)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prior": "flat"}, "cannot use the prior"),
        ({"prior": bl.Laplace(penalty=3)}, "penalties="),
        ({"penalties": [1, -1]}, "zero or more"),
        ({"cv": 1}, "2 or more"),
        ({"cv": 61}, "there are 60"),
        ({"cv": "five"}, "number of folds"),
        ({"cv": GroupKFold(2)}, "groups"),
        ({"cv": [(range(60), [])]}, "cv"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(bl.InputError, match=message):
        bl.path(*regression(), **settings)


def test_a_path_without_folds_says_how_to_get_the_best_fit():
    with pytest.raises(bl.UnsupportedError, match="cv=5"):
        _ = bl.path(*regression()).best


@pytest.mark.parametrize("cut", [1, 3, 30])
def test_moments_add_far_from_the_origin_and_turn_back_into_rows(rng, cut):
    X, y = regression()
    rows = Rows(X + 1e7, y, rng.uniform(1, 2, 60), rng.integers(1, 4, 60) * 1.0, range(60))
    whole = moments_of(rows)
    joined = moments_of(rows, np.arange(cut)) + moments_of(rows, np.arange(cut, 60))
    for other in (joined, moments_of(equivalent_rows(whole))):
        assert (other.n, other.weight) == pytest.approx((whole.n, whole.weight))
        assert_allclose(other.mean, whole.mean, rtol=1e-14)
        assert_allclose(other.root.T @ other.root, whole.root.T @ whole.root, rtol=1e-6)
    assert joined.log_weights == pytest.approx(whole.log_weights)


@pytest.mark.parametrize("cause", ["counts", "gaps", "both"])
@pytest.mark.parametrize("as_splitter", [False, True])
def test_fold_positions_count_the_rows_as_given(cause, as_splitter):
    (X, y), fold = regression(), np.arange(60) // 15
    counts, holed = np.ones(60), X.copy()
    counts[[0, 20, 21]] = cause == "gaps"
    holed[[3, 40], 0] = X[[3, 40], 0] if cause == "counts" else np.nan
    kept = (counts > 0) & ~np.isnan(holed[:, 0])
    cv = PredefinedSplit(fold) if as_splitter else list(PredefinedSplit(fold).split())
    missing = "raise" if cause == "counts" else "drop"
    found = bl.path(holed, y, penalties=[30, 3], cv=cv, counts=counts, missing=missing)
    expected = bl.path(X[kept], y[kept], penalties=[30, 3], cv=PredefinedSplit(fold[kept]))
    np.testing.assert_allclose(found.error, expected.error)


def test_a_fold_whose_only_row_has_no_weight_is_skipped():
    X, y = regression(12, 2)
    found = bl.path(X, y, penalties=[3], cv=LeaveOneOut(), weights=np.arange(12) > 0)
    expected = bl.path(X[1:], y[1:], penalties=[3], cv=LeaveOneOut())
    np.testing.assert_allclose(found.error, expected.error)
