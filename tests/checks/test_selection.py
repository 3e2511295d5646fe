import numpy as np
import pytest
from scipy import stats

import bayeslin as bl


@pytest.fixture
def data(rng):
    X = rng.standard_normal((200, 8)) + 0.5 * rng.standard_normal((200, 1))
    return (X + 5) * np.geomspace(0.01, 100, 8), X[:, [6, 2]] @ [3, -1.5] + rng.standard_normal(200)


def test_the_order_is_forward_selection_on_the_fits_predictions(data):
    X, y = data
    fit = bl.fit(X, y)
    found, target = bl.select(fit), fit.sample(X, noise=False).mean(axis=0)
    chosen = []

    def error(j):
        columns = np.column_stack([np.ones(200), X[:, [*chosen, j]]])
        return np.linalg.lstsq(columns, target)[1][0]

    for _ in range(3):
        chosen.append(min(set(range(8)) - set(chosen), key=error))
    assert found.order[:3] == [f"x{j}" for j in chosen]
    assert found.names == ["x6", "x2"]


def test_the_loss_runs_from_that_of_the_mean_alone_to_nothing(data):
    X, y = data
    fit = bl.fit(X[:, [0, 2, 6]], y)
    loss = bl.select(fit).table["loss"]
    alone = stats.norm.logpdf(y, y.mean(), y.std()).sum()
    assert loss[0] == pytest.approx(bl.loo(fit).elpd - alone, abs=3)
    assert loss[3] == pytest.approx(0, abs=1e-6)


def test_a_free_column_is_always_kept(data):
    assert bl.select(bl.fit(*data, prior=bl.Normal(free=["x0"]))).names == ["x0", "x6", "x2"]


def test_a_search_cut_short_says_so(data):
    assert "Raise most=" in repr(bl.select(bl.fit(*data), most=1))


@pytest.mark.parametrize("name", ["select", "compare_ols"])
def test_the_wrong_kind_of_object_is_named(data, name):
    with pytest.raises(bl.InputError, match=r"result of bl\.fit"):
        getattr(bl, name)(data)


def test_a_fit_without_draws_is_refused(data):
    with pytest.raises(bl.UnsupportedError, match="nuts"):
        bl.select(bl.fit(*data, method="map"))
