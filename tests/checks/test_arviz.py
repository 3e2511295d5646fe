import arviz_plots
import arviz_stats
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import regression

import bayeslin as bl

pytestmark = [
    pytest.mark.filterwarnings(
        "ignore:Data.* is deprecated:FutureWarning"
    ),  # ArviZ's own use of xarray
    pytest.mark.filterwarnings("ignore:Estimated shape parameter"),  # few draws, for speed
]
NAMES = ["living area", "m²", "a_b", "age"]


@pytest.fixture(scope="module")
def fit():
    X, y = regression()
    frame = pd.DataFrame(X, columns=NAMES, index=[f"id{i}" for i in range(60)])
    return bl.fit(frame, y, draws=200)


def test_the_summary_and_loo_of_arviz_carry_the_names(fit):
    table = arviz_stats.summary(fit.idata, round_to=5)
    means = table.loc[[f"coef[{name}]" for name in NAMES], "mean"].astype(float)
    assert np.all(np.abs(means - fit.coef) < 4.5 * fit.coef_sd / np.sqrt(800))
    found = arviz_stats.loo(fit.idata, pointwise=True)
    assert found.elpd == pytest.approx(bl.loo(fit).elpd, abs=0.5)
    assert found.elpd_i["row"][7] == "id7"


@pytest.mark.parametrize("plot", ["plot_trace", "plot_forest", "plot_ppc_dist", "plot_loo_pit"])
def test_the_plots_of_arviz_take_the_tree_as_it_is(fit, plot):
    figure = getattr(arviz_plots, plot)(fit.idata, backend="matplotlib").viz["figure"].item()
    texts = " ".join(text.get_text() for text in figure.findobj(plt.Text))
    drawn = any(ax.lines or ax.collections for ax in figure.axes)
    plt.close(figure)
    assert drawn
    assert ("living area" in texts) == (plot in ("plot_trace", "plot_forest"))


def test_counted_rows_are_repeated_in_the_tree(rng):
    (X, y), counts = regression(), rng.integers(1, 4, 60)
    counted = bl.fit(X, y, counts=counts, draws=200).idata
    np.testing.assert_array_equal(counted["observed_data"]["y"], y.repeat(counts))
    repeated = bl.fit(X.repeat(counts, axis=0), y.repeat(counts), draws=200).idata
    assert arviz_stats.loo(counted).elpd == pytest.approx(arviz_stats.loo(repeated).elpd, abs=0.5)
