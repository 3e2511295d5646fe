import numpy as np
import pandas as pd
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


@pytest.fixture
def table(rng):
    data = pd.DataFrame(rng.normal(size=(300, 4)), columns=["u", "v", "z", "noise"])
    return data.assign(g=rng.choice(list("abcde"), 300))


def test_an_interaction_enters_after_main_effects_that_explain_nothing(table):
    table["y"] = 3 * table.u * table.v + table.z + table.noise
    found = bl.select(bl.fit("y ~ u * v + z + g", table))
    assert found.names[:4] == ["u", "v", "u:v", "z"]


def test_a_square_enters_after_its_column(table):
    table["y"] = table.u**2 + table.noise
    assert bl.select(bl.fit("y ~ z + I(u**2) + u", table)).order[:2] == ["u", "I(u ** 2)"]


def test_a_category_and_a_spline_enter_whole_and_lose_what_least_squares_loses(table):
    table["y"] = 4.0 * (table.g == "c") + np.sin(2 * table.u) + table.noise / 2
    fit = bl.fit("y ~ z + bs(u, df=7) + v + g", table, prior="flat")
    found = bl.select(fit)
    assert found.order[:2] == ["g", "bs(u, df=7)"]
    assert sorted(found.order) == ["bs(u, df=7)", "g", "v", "z"]
    gap = bl.loo(fit).elpd - bl.loo(bl.fit("y ~ g", table, prior="flat")).elpd
    assert found.table.loss[1] == pytest.approx(gap, abs=5)


def test_a_free_interaction_is_kept_with_its_main_effects(table):
    table["y"] = table.z + table.noise
    fit = bl.fit("y ~ z + u * g", table, prior=bl.Normal(free=["u:g"]))
    assert bl.select(fit).order[:4] == ["u", "g", "u:g", "z"]
