"""The listed distributions, against NumPyro's own."""

import jax
import numpy as np
import numpyro.distributions as dist
import pytest

from bayeslin.errors import InputError
from bayeslin.model.distributions.stated import DISTRIBUTIONS, from_table, to_table
from bayeslin.model.hyperparameters import bounds, log_prior

VALUES = {"loc": 0.25, "scale": 1.5, "df": 5.0, "rate": 2.5, "low": 0.125, "high": 3.0}
VALUES |= {"concentration": 3.5, "concentration1": 2.0, "concentration0": 4.0}
TABLES = [
    {"name": name} | {key: VALUES[key] for key in listed.defaults}
    for name, listed in DISTRIBUTIONS.items()
]
TABLES += [
    {"name": "TruncatedNormal", "loc": 1.0, "scale": 2.0, "low": 0.5, "high": np.inf},
    {"name": "TruncatedNormal", "loc": 1.0, "scale": 2.0, "low": -np.inf, "high": 3.0},
]


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table["name"])
def test_a_table_survives_numpyro_and_has_its_density_without_it(table):
    ours = Dormant(table, "")
    with jax.enable_x64(True):  # some distributions compute constants as they are made
        theirs = from_table(table)
        assert to_table(theirs) == table
        assert bounds(ours) == pytest.approx(bounds(theirs), rel=1e-12)
    x = np.array([0.01, 0.3, 0.9, 2.0, 7.0])
    np.testing.assert_allclose(log_prior(ours, x), log_prior(theirs, x), rtol=1e-6)


@pytest.mark.parametrize("name", ["Normal", "HalfCauchy", "LogNormal", "Exponential", "Uniform"])
def test_the_defaults_are_numpyros(name):
    assert to_table(from_table({"name": name.lower()})) == to_table(getattr(dist, name)())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"name": "HalfNorml"}, "Did you mean 'HalfNormal'"),
        ({"scale": 1}, "Unknown distribution"),
        ({"name": "HalfNormal", "sd": 1}, "Unknown HalfNormal parameter 'sd'"),
        ({"name": "HalfNormal", "scale": -1}, "above zero"),
        ({"name": "HalfNormal", "scale": "1"}, "finite number"),
        ({"name": "Normal", "loc": np.nan}, "finite number"),
        ({"name": "Gamma"}, "needs concentration"),
        ({"name": "Uniform", "low": 2}, "low below high"),
    ],
)
def test_a_bad_table_names_its_fault(table, message):
    with pytest.raises(InputError, match=message):
        from_table(table)


def test_a_lookalike_of_a_listed_distribution_is_refused():
    class Normal(dist.Normal):
        pass

    for other in (Normal(), dist.TruncatedCauchy(low=0.0)):
        with pytest.raises(InputError, match="cannot hold"):
            to_table(other)
