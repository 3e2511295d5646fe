"""New rows get their weights from the column that held them in fitting."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from numpy.testing import assert_allclose

import bayeslin as bl
from bayeslin.cli.main import main

FAR_OFF = "get the weight 1, but the training weights ran from 0.0016 to 0.0625"


@pytest.fixture
def cars(rng):
    speed = np.linspace(4, 25, 60)
    return pd.DataFrame({"speed": speed, "dist": speed * rng.normal(3, 1, 60), "w": speed**-2})


@pytest.fixture
def fit(cars):
    return bl.fit(cars, "dist", weights="w", method="ols")


def test_intervals_are_those_of_weighted_least_squares(cars, fit, tmp_path):
    theirs = smf.wls("dist ~ speed", cars, weights=cars.w).fit()
    upper = theirs.get_prediction(cars, weights=cars.w).summary_frame().obs_ci_upper
    parts = dd.from_pandas(cars, npartitions=3)
    fit.save(tmp_path / "fit.nc", data=False)
    for each in (bl.load(tmp_path / "fit.nc"), bl.fit(parts, "dist", weights="w", method="ols")):
        assert_allclose(each.predict(cars).upper, upper)
        assert_allclose(each.predict(parts).upper.compute(), upper)


def test_scores_and_draws_use_the_column(cars):
    fit = bl.fit(cars, "dist", weights="w")
    assert fit.score(cars).equals(fit.score(cars, weights="w"))
    assert fit.score(cars).coverage_95 > 0.9 > 0.5 > fit.score(cars, weights=1).coverage_95
    assert_allclose(fit.sample(cars), fit.sample(cars, weights="w"))


def test_the_command_line_uses_the_column(cars, fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cars.to_csv("cars.csv", index=False)
    cars.drop(columns="w").to_csv("bare.csv", index=False)
    fit.save("fit.nc")
    CliRunner().invoke(main, "predict fit.nc cars.csv --keep w -o out.csv")
    assert_allclose(pd.read_csv("out.csv").upper, fit.predict(cars, weights="w").upper)
    assert FAR_OFF in CliRunner().invoke(main, "predict fit.nc bare.csv").stderr
    fit.save("twin.nc")
    CliRunner().invoke(main, "compare fit.nc twin.nc --held-out cars.csv -o out.csv")
    assert_allclose(pd.read_csv("out.csv").rmse, fit.score(cars, weights="w").rmse)


def test_without_the_column_only_an_answer_with_noise_warns(cars, fit):
    bare = cars.drop(columns="w")
    halves = [bl.compress(half, "dist", weights="w") for half in (cars[:30], cars[30:])]
    bayes = bl.fit(cars, "dist", weights="w")
    for call in (fit.predict, fit.score, bayes.sample, bl.fit(sum(halves)).predict):
        with pytest.warns(bl.DataWarning, match=FAR_OFF):
            call(bare)
    with pytest.warns(bl.DataWarning, match=FAR_OFF):
        lazy = fit.predict(dd.from_pandas(bare, npartitions=2))
    assert_allclose(lazy.sd.compute(), fit.predict(bare, weights=1).sd)
    assert_allclose(fit.predict(bare, noise=False).mean, lazy.mean.compute())
    assert len(bl.fit(cars, "dist", weights="w", method="map").predict(bare)) == 60
    assert len(bl.fit(cars.assign(w=100 * cars.w), "dist", weights="w").predict(bare)) == 60


def test_a_row_whose_weight_is_zero_or_missing_is_still_predicted(cars, fit):
    new = cars[:3].assign(w=[0, np.nan, 0.5])
    with pytest.warns(bl.DataWarning, match="'w' is empty or 0 in 2 rows"):
        assert_allclose(fit.predict(new).sd, fit.predict(new, weights=[1, 1, 0.5]).sd)
