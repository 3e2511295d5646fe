"""Repeated rows and rounding errors are not taken for evidence."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayeslin as bl


@pytest.fixture
def wide(rng):
    X = rng.standard_normal((50, 200))
    return X, X[:, :20].sum(axis=1) / 4 + rng.standard_normal(50)


@pytest.mark.parametrize(
    "settings",
    [{}, {"prior": "laplace", "method": "map"}, {"prior": bl.Normal(scale=0.1)}],
    ids=["default", "lasso", "scale"],
)
def test_a_bootstrap_sample_of_wide_data_gives_the_fit_of_its_distinct_rows(wide, rng, settings):
    (X, y), drawn = wide, rng.integers(50, size=50)
    distinct, counts = np.unique(drawn, return_counts=True)
    expected = bl.fit(X[distinct], y[distinct], **settings)
    repeated = bl.fit(X[drawn], y[drawn], **settings)
    counted = bl.fit(X[distinct], y[distinct], counts=counts, **settings)
    for fit in (repeated, counted):
        assert fit.sigma == pytest.approx(expected.sigma, rel=1e-5) and fit.sigma > 0.3
        assert_allclose(fit.coef, expected.coef, atol=1e-5)
        assert f"Left out as repeats: {50 - len(distinct)} rows" in repr(fit)


def test_it_is_so_where_only_the_distinct_rows_are_fewer_than_the_columns(wide):
    X, y = wide[0][:, :55], wide[1]
    twice = bl.fit(np.vstack([X, X]), np.append(y, y))
    assert_allclose(twice.coef, bl.fit(X, y).coef, atol=1e-8)


def test_a_sampler_takes_wide_data_with_a_repeated_row(wide):
    X, y = wide[0][:12, :20], wide[1][:12]
    rows = [*range(12), 3]
    ours, theirs = (bl.fit(X[at], y[at], prior="laplace") for at in (rows, slice(None)))
    assert_allclose(ours.coef, theirs.coef)


def test_a_summary_with_a_repeated_row_is_near_the_fit_of_the_distinct_rows(wide):
    (X, y), rows = wide, [*range(50), 3]
    ours, theirs = bl.fit(bl.compress(X[rows], y[rows])), bl.fit(X, y)
    assert abs(ours.sigma - theirs.sigma) < 0.5 * theirs.summary().sd["sigma"]
    assert np.all(np.abs(ours.coef - theirs.coef) < 0.2 * theirs.coef_sd)


def test_repeats_count_in_full_under_a_stated_penalty(wide):
    (X, y), rows = wide, [*range(50), 3, 3]
    fit = bl.fit(X[rows], y[rows], prior=bl.Normal(penalty=300), method="map", standardize=False)
    A, b = X[rows] - X[rows].mean(axis=0), y[rows] - y[rows].mean()
    assert_allclose(fit.coef, np.linalg.solve(A.T @ A + 300 * np.eye(200), A.T @ b))


@pytest.mark.parametrize("prior", [None, "flat"])
def test_a_column_that_differs_only_by_rounding_is_constant(rng, prior):
    x, steps = rng.standard_normal(500), np.diff(np.arange(501) * 0.1 + 1000)
    y = x + rng.standard_normal(500)
    assert np.ptp(steps) > 0
    fit = bl.fit(np.column_stack([x, steps]), y, prior=prior)
    assert_allclose(fit.coef, [bl.fit(x, y, prior=prior).coef[0], 0], rtol=1e-3)


@pytest.mark.parametrize("settings", [{}, {"method": "ols"}, {"prior": "laplace", "method": "map"}])
def test_long_ids_do_not_hide_small_noise(rng, settings):
    x, ids = rng.standard_normal(500), 4e15 + np.arange(500)
    fit = bl.fit(np.column_stack([x, ids]), x + rng.normal(0, 0.003, 500), **settings)
    assert fit.sigma == pytest.approx(0.003, rel=0.1)


def test_long_ids_do_not_make_other_columns_dependent(rng):
    x, gap, noise = rng.standard_normal((3, 500))
    X, y = np.column_stack([x, x + 1e-4 * gap, rng.permutation(500)]), gap + noise
    far = bl.fit(X + np.array([0, 0, 4e15]), y, method="ols")
    assert_allclose(far.coef, bl.fit(X, y, method="ols").coef, rtol=1e-6)


def test_a_spline_that_spans_the_intercept_is_refused_with_a_remedy_that_runs(rng):
    table = {"x": rng.random(50), "y": rng.standard_normal(50)}
    with pytest.raises(bl.InputError, match="constraints='center'"):
        bl.fit("y ~ cr(x, df=4)", data=table, prior="flat")
    assert len(bl.fit("y ~ cr(x, df=4, constraints='center')", data=table, prior="flat").coef) == 4


def test_a_gaussian_process_counts_exact_copies_once(rng):
    x = rng.uniform(0, 6, 40)
    y, rows = np.sin(x) + rng.normal(0, 0.3, 40), [*range(40), *range(10)]
    ours, theirs = (bl.fit(x[at], y[at], prior="gp") for at in (rows, slice(None)))
    assert ours.sigma == pytest.approx(theirs.sigma) and ours.sigma > 0.2
    assert bl.fit(x[rows], y[rows] + np.eye(50)[-1], prior="gp").model.n == 50


def test_a_copy_that_was_rounded_is_still_a_copy(wide):
    X, y = (np.concatenate([part, part[:5].astype(np.float32)]) for part in wide)
    assert bl.fit(X, y).sigma == pytest.approx(bl.fit(*wide).sigma)


def test_the_default_prior_fits_dependent_columns_far_from_their_origin(rng):
    seconds, noise = rng.uniform(0, 3600, 200), rng.normal(0, 0.001, 200)
    clock = 1.7e9 + seconds
    X = np.column_stack([clock, 1000 * clock, rng.standard_normal((200, 8))])
    assert bl.fit(X, seconds / 100 + noise).sigma == pytest.approx(noise.std(), rel=0.05)


def test_copies_do_not_vouch_for_each_other_in_a_robust_fit(rng):
    X = rng.standard_normal((120, 5)) @ rng.standard_normal((5, 70))
    X += 0.01 * rng.standard_normal(X.shape)
    y, rows = 100 * (X[:, 0] - X[:, 1:6].mean(axis=1)) + rng.normal(size=120), np.arange(160) % 120
    once, copied = (
        bl.fit(X[at], y[at], likelihood="huber", method="map") for at in (slice(None), rows)
    )
    assert copied.sigma == pytest.approx(once.sigma, rel=0.3)
