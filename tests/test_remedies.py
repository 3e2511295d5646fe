"""A habit from another package gets a message that names the remedy, and the remedy works."""

import re

import numpy as np
import pandas as pd
import pytest

import bayeslin as bl


@pytest.fixture
def data(rng):
    table = pd.DataFrame(rng.normal(size=(60, 3)), columns=["x", "z", "y"])
    return table.assign(g=np.resize(["North", "South", "West"], 60))


@pytest.mark.parametrize(
    "power", ["x**(2)", "x^((2))", "x**(+2)", "(x)**(2)", "(x:z)**2", "I(x^2)"]
)
def test_a_power_that_would_not_be_one_names_the_way_to_write_it(data, power):
    with pytest.raises(bl.InputError, match=re.escape("I(x**2)")):
        bl.fit(f"y ~ {power}", data)


def test_a_bracketed_power_of_a_sum_and_an_exclusive_or_still_work(data):
    assert bl.fit("y ~ (x + z)**(2)", data).names == ["x", "z", "x:z"]
    rows = bl.fit("y ~ I((x > 0) ^ (z > 0))", data).model.design.rows
    np.testing.assert_array_equal(rows.X[:, 0], data.x * data.z < 0)


@pytest.mark.parametrize("term", ["factor(g)", "as.factor(g)"])
def test_rs_factor_names_c(data, term):
    with pytest.raises(bl.InputError, match=re.escape("C(g)")):
        bl.fit(f"y ~ {term}", data)


def test_family_names_likelihood(data):
    with pytest.raises(TypeError, match="likelihood="):
        bl.fit("y ~ x", data, family="gaussian")


@pytest.mark.parametrize("prior", [bl.Normal, bl.Laplace, bl.Horseshoe])
def test_a_prior_given_numbers_by_position_names_its_keywords(prior):
    with pytest.raises(TypeError, match=re.escape("bl.Normal(loc=0, scale=2)")):
        prior(0, 2)


def test_comparing_fits_that_dropped_different_rows_names_dropna(data):
    data.loc[:3, "z"] = np.nan

    def compared(table):
        return bl.compare({f: bl.fit(f, table, missing="drop") for f in ("y ~ x", "y ~ x + z")})

    with pytest.raises(bl.InputError, match="dropna"):
        compared(data)
    assert len(compared(data.dropna(subset=["x", "z"]))) == 2


def test_a_level_that_differs_only_in_case_names_the_known_one(data):
    with pytest.warns(bl.DataWarning, match="if 'south' is 'South'"):
        bl.fit("y ~ g", data).predict({"g": ["East", "south"]})
