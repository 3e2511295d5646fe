"""Dask collections, on a real cluster of worker processes."""

import os
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import regression

import bayeslin as bl

distributed = pytest.importorskip("dask.distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its HTTP server's
    local["local_directory"] = str(tmp_path_factory.mktemp("dask"))
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


@pytest.fixture
def sales(rng):
    frame = pd.DataFrame({"x": rng.normal(5, 1, 120), "w": rng.uniform(0.5, 2, 120)})
    frame["shop"] = np.repeat(list("dcba"), [50, 40, 25, 5])
    frame["y"] = np.exp(frame.x / 3 + (frame.shop == "b") + rng.normal(0, 0.3, 120))
    return frame.set_index(np.arange(120) * 3)


def test_an_array_in_any_chunks_gives_the_posterior_in_memory(client, rng):
    (X, y), weights = regression(), rng.uniform(0.5, 2, 60)
    lazy_X, lazy_y = da.from_array(X, ((1, 0, 3, *[7] * 8), 3)), da.from_array(y, 25)
    expected = bl.fit(X, y, weights=weights).summary()
    found = bl.fit(lazy_X, lazy_y, weights=weights).summary()
    assert_allclose(found, expected, rtol=1e-8, atol=1e-14)  # a probability is 1 minus another
    assert_allclose(bl.path(lazy_X, y).coef, bl.path(X, y).coef, atol=1e-8)


def test_arrays_of_unknown_length_are_paired_by_partition(client):
    X, y = regression()
    lazy_X, lazy_y = da.from_array(X, (20, 4)), da.from_array(y, 20)
    fit = bl.fit(lazy_X[lazy_y > 4], lazy_y[lazy_y > 4])
    assert_allclose(fit.coef, bl.fit(X[y > 4], y[y > 4]).coef)


@pytest.mark.parametrize("kind", ["str", "category"])
def test_levels_medians_and_knots_are_those_of_the_whole_frame(client, sales, kind):
    sales.loc[270::5, "x"] = np.nan
    lazy, sales = dd.from_pandas(sales, 7).astype({"shop": kind}), sales.astype({"shop": kind})
    formula, settings = "log(y) ~ bs(x, df=4) + shop", {"weights": "w", "missing": "fill"}
    ours, theirs = (bl.fit(formula, data=data, **settings) for data in (lazy, sales))
    assert ours.names == theirs.names
    assert_allclose(ours.summary(), theirs.summary(), rtol=1e-7)


def test_the_response_of_a_frame_may_be_a_series(client, sales):
    lazy, expected = dd.from_pandas(sales, 5), bl.fit(sales, "y").coef
    for y in (lazy.y, sales.y, sales.y.to_numpy()):
        assert_allclose(bl.fit(lazy.drop(columns="y"), y).coef, expected)
    with pytest.raises(bl.InputError, match="5 partitions and y has 2"):
        bl.fit(lazy.drop(columns="y"), lazy.y.repartition(npartitions=2))


def test_rows_never_reach_the_client(client, monkeypatch):
    def partition(number):
        rng = np.random.default_rng(number)
        frame = pd.DataFrame({"x": rng.normal(size=20_000), "g": rng.choice(["a", "b"], 20_000)})
        return frame.assign(y=frame.x + rng.normal(size=20_000))

    lazy, sizes, gather = dd.from_map(partition, range(6), meta=partition(0)[:0]), [], client.gather

    def measured(*args, **options):
        found = gather(*args, **options)
        sizes.append(len(distributed.protocol.pickle.dumps(found)))
        return found

    monkeypatch.setattr(client, "gather", measured)
    assert bl.compress("y ~ x + g", data=lazy).n == 120_000
    assert sizes and max(sizes) < 10_000


def test_predictions_are_lazy_and_keep_the_index(client, sales, tmp_path):
    def noted(part):
        (tmp_path / "read").touch()
        return part

    fit, lazy = bl.fit("y ~ x + shop", data=sales), dd.from_pandas(sales, 4)
    found = fit.predict(lazy.map_partitions(noted, meta=lazy), level=0.8, weights="w")
    assert "Dask" in repr(found) and not (tmp_path / "read").exists()
    expected = fit.predict(sales, level=0.8, weights="w").to_frame()
    pd.testing.assert_frame_equal(found.to_frame().compute(), expected)
    assert_allclose(found.upper.compute(), expected.upper)


def test_an_array_is_predicted_as_an_array_also_by_a_mode(client):
    X, y = regression()
    lazy, fit, mode = da.from_array(X, (25, 2)), bl.fit(X, y), bl.fit(X, y, method="map")
    assert_allclose(fit.predict(lazy).sd.compute(), fit.predict(X).sd)
    assert_allclose(mode.predict(lazy).to_frame().compute(), mode.predict(X).to_frame())
    assert_allclose(bl.BayesLinRegressor().fit(lazy, y).predict(lazy), fit.predict(X).mean)
    with pytest.raises(bl.InputError, match="compute"):
        fit.sample(lazy)


def test_bad_rows_on_a_worker_raise_the_usual_error(client):
    X, y = regression()
    X[45, 1] = np.nan
    with pytest.raises(bl.InputError, match=r"In chunk 3: X has NaN.*'x1'"):
        bl.fit(da.from_array(X, (20, 4)), y)


def test_a_worker_killed_in_the_middle_changes_nothing(client, tmp_path):
    def fatal(block, block_id):
        if block_id[0] == 9 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        time.sleep(0.01)
        return block

    X, y = regression(600)
    lazy = da.from_array(X, (30, 4))
    interrupted = bl.fit(lazy.map_blocks(fatal, meta=X[:0]), y)
    assert (tmp_path / "died").exists()
    client.wait_for_workers(2)
    assert np.array_equal(interrupted.coef, bl.fit(lazy, y).coef)
