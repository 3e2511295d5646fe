"""What must not change a fit, on data that Hypothesis chooses, under every kind of method."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import assert_same_posterior

import bayeslin as bl

MODELS = {
    "ols": {"method": "ols"},
    "ridge": {},
    "lasso": {"prior": "laplace", "method": "map"},
    "elastic net": {"prior": bl.ElasticNet(tau=0.3), "method": "map", "solver": "coordinate"},
    "student_t": {"likelihood": bl.StudentT(df=5), "method": "mle"},
    "huber": {"likelihood": "huber", "method": "map"},
    "gp": {"prior": bl.GP(bl.kernels.RBF())},
    "nuts": {"prior": "laplace", "method": "nuts", "draws": 500, "chains": 2},
}
TAKE_WIDE = ("ridge", "lasso", "elastic net")
TAKE_SUMMARIES = [name for name in MODELS if name not in ("student_t", "huber", "gp")]


class Data(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    counts: np.ndarray

    def take(self, rows):
        return Data(*(part[rows] for part in self))


@st.composite
def data_for(draw, model):
    """The sampler keeps one shape, since it is compiled anew for each."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    rows = draw(st.integers(20, 40))
    columns = 4 if model == "nuts" else draw(st.integers(1, 60 if model in TAKE_WIDE else 3))
    X = rng.standard_normal((rows, columns)) + draw(st.floats(0, 2)) * rng.random((rows, 1))
    weights = rng.uniform(0.3, 3, rows) if draw(st.booleans()) else np.ones(rows)
    y = 3 + X[:, 0] * draw(st.floats(0.5, 3)) + rng.standard_normal(rows) / np.sqrt(weights)
    # Repeats with as many columns as rows are an exact fit, which has tests of its own.
    repeats = columns < rows / 2 and model != "gp" and draw(st.booleans())
    return Data(X, y, weights, rng.integers(1, 4, rows) if repeats else np.ones(rows, int))


def across(models):
    """Run a test of (model, draw) a few times for each model, the same way on every run."""
    quiet = settings(derandomize=True, database=None, deadline=None, max_examples=6)
    quiet = settings(quiet, suppress_health_check=list(HealthCheck))
    return lambda test: pytest.mark.parametrize("model", models)(quiet(given(st.data())(test)))


def fit(model, data):
    return bl.fit(data.X, data.y, weights=data.weights, counts=data.counts, **MODELS[model])


def assert_same(ours, theirs, X, our_X=None, shift=0.0, unit=1.0, weight=1.0):
    """Both predict alike at X, which `ours` knows as `our_X`, with y as `shift + unit * y`."""
    our_X = X if our_X is None else our_X
    if theirs.is_mcmc:
        one, other = (f.sample(x[:3], noise=False) for f, x in ((ours, our_X), (theirs, X)))
        return assert_same_posterior(
            ((one - shift) / unit).reshape(2, -1, 3), other.reshape(2, -1, 3)
        )
    one, other = ours.predict(our_X, weights=weight), theirs.predict(X)
    close = {"atol": 2e-3 if theirs.kernel else 1e-5, "rtol": 0}  # in sds of the noise
    np.testing.assert_allclose((one.mean - shift) / unit, other.mean, **close)
    np.testing.assert_allclose(ours.sigma / abs(unit) / weight**0.5, theirs.sigma, **close)
    if theirs.posterior.has_spread:
        np.testing.assert_allclose(
            (one.upper - one.lower) / abs(unit), other.upper - other.lower, **close
        )


def new_rows(data):
    return np.random.default_rng(0).standard_normal((5, data.X.shape[1]))


@across(MODELS)
def test_the_order_of_rows_and_columns_does_not_matter(model, source):
    data = source.draw(data_for(model))
    rows, columns = (source.draw(st.permutations(range(size))) for size in data.X.shape)
    shuffled = data._replace(X=data.X[:, columns]).take(rows)
    new = new_rows(data)
    assert_same(fit(model, shuffled), fit(model, data), new, new[:, columns])


@across(MODELS)
def test_other_units_give_the_same_fit_in_those_units(model, source):
    data, power = source.draw(data_for(model)), st.integers(-12, 12)
    count = data.X.shape[1]
    units = 10.0 ** np.resize(source.draw(st.lists(power, min_size=3, max_size=3)), count)
    origin, level = source.draw(st.floats(-1e4, 1e4)), source.draw(st.floats(-1e4, 1e4))
    unit = 10.0 ** source.draw(power) * source.draw(st.sampled_from([1, -1]))
    weight = source.draw(st.sampled_from([unit**-2, 1.0, 1e6]))
    moved = Data(
        (data.X + origin) * units, (data.y + level) * unit, data.weights * weight, data.counts
    )
    new = new_rows(data)
    converted = ((new + origin) * units, level * unit, unit, weight)
    assert_same(fit(model, moved), fit(model, data), new, *converted)


@across(MODELS)
def test_counts_are_repeated_rows_and_zero_drops_one(model, source):
    data = source.draw(data_for(model))
    counts = np.resize(source.draw(st.permutations([0, 1, 1, 2, 3])), len(data.y))
    data = data._replace(X=data.X[:, : 4 if model == "nuts" else 8], counts=counts)
    repeated = data._replace(counts=counts > 0).take(np.repeat(np.arange(len(counts)), counts))
    assert_same(fit(model, repeated), fit(model, data), new_rows(data))


@across(TAKE_SUMMARIES)
def test_chunks_in_any_order_give_the_fit_of_all_their_rows(model, source):
    data = source.draw(data_for(model))
    cuts = source.draw(st.sets(st.integers(1, len(data.y) - 1), min_size=1, max_size=5))
    chunks = source.draw(st.permutations(np.split(np.arange(len(data.y)), sorted(cuts))))
    parts = [data.take(rows) for rows in chunks]
    total = sum(bl.compress(p.X, p.y, weights=p.weights, counts=p.counts) for p in parts)
    assert_same(bl.fit(total, **MODELS[model]), fit(model, data), new_rows(data))


@across(MODELS)
def test_a_loaded_fit_is_the_fit_that_was_saved(model, tmp_path, source):
    data, path = source.draw(data_for(model)), tmp_path / "fit.nc"
    saved = fit(model, data)
    saved.save(path, data=model == "gp" or source.draw(st.booleans()))
    loaded, new = bl.load(path), new_rows(data)
    np.testing.assert_allclose(loaded.summary(), saved.summary(), rtol=1e-8)
    np.testing.assert_allclose(loaded.predict(new).to_frame(), saved.predict(new).to_frame(), 1e-8)
