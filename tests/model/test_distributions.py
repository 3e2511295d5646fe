"""The listed distributions, against NumPyro's own."""

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import integrate

from bayeslin.errors import InputError
from bayeslin.model.distributions import standard
from bayeslin.model.distributions.stated import (
    DISTRIBUTIONS,
    Unlisted,
    as_distribution,
    from_table,
    to_table,
)
from bayeslin.model.priors.elastic_net import ElasticNetDistribution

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
    ours, x = from_table(table), np.array([0.01, 0.3, 0.9, 2.0, 7.0])
    with jax.enable_x64(True):  # some distributions compute constants as they are made
        theirs = Unlisted(ours.numpyro())
        assert to_table(as_distribution("x", theirs.distribution)) == table
        assert ours.bounds == pytest.approx(theirs.bounds, rel=1e-12)
    np.testing.assert_allclose(ours.log_prob(x), theirs.log_prob(x), rtol=1e-6)


OURS = [
    standard.Normal(0.5, 2.0),
    standard.Laplace(0.5, 2.0),
    standard.Rescaled(standard.Laplace(0.0, 1.0), 0.5, 2.0),
    standard.HalfStudentT(3.0, 2.0),
    standard.InverseChi(4.0, 2.0),
    standard.ShiftedGamma(2.0, 2.0, 0.1),
    ElasticNetDistribution(0.7, 0.2),
    ElasticNetDistribution(1.0, 1e-12),
]


@pytest.mark.parametrize("ours", OURS, ids=repr)
def test_the_density_the_draws_and_the_numpyro_form_are_one_distribution(rng, ours):
    draws = ours.draw(rng, (20_000,))
    with jax.enable_x64(True):
        theirs = Unlisted(ours.numpyro())
        np.testing.assert_allclose(ours.log_prob(draws[:9]), theirs.log_prob(draws[:9]), rtol=1e-6)
        assert ours.bounds == theirs.bounds
    quartiles = np.quantile(draws, [0.25, 0.75])
    mass = integrate.quad(lambda x: np.exp(ours.log_prob(np.float64(x))), *quartiles)[0]
    assert mass == pytest.approx(0.5, abs=4.5 * 0.5 / len(draws) ** 0.5)


@pytest.mark.parametrize("name", ["Normal", "HalfCauchy", "LogNormal", "Exponential", "Uniform"])
def test_the_defaults_are_numpyros(name):
    assert to_table(from_table({"name": name.lower()})) == to_table(
        as_distribution("x", getattr(dist, name)())
    )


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
            to_table(as_distribution("x", other))
