"""`fit.program()` is a NumPyro model of real distributions, which a user can run and build on."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpyro.infer.util import log_density
from scipy import stats
from support import regression, sites_at

import bayeslin as bl
from bayeslin.api import model_of

X, Y = regression(20, 3)
TABLE = pd.DataFrame(X, columns=list("abc")).assign(g=list("pqrs") * 5, y=Y)


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


def test_the_lasso_is_the_program_that_a_student_would_write():
    def by_hand():
        sigma = numpyro.sample("sigma", dist.HalfNormal(2.0))
        tau = numpyro.sample("tau", dist.HalfCauchy(3**-0.5))
        w = numpyro.sample("w", dist.Laplace(0, sigma * tau).expand([3]))
        intercept = numpyro.sample("intercept", dist.Normal(0.0, 10.0))
        numpyro.sample("y", dist.Normal(intercept + X @ (w / X.std(axis=0)), sigma), obs=Y)

    priors = {"sigma": dist.HalfNormal(2.0), "intercept": dist.Normal(0.0, 10.0)}
    program = bl.fit(X, Y, prior="laplace", method="map", **priors).program()
    at = {"sigma": 1.3, "tau": 0.7, "w": np.array([1.0, -2.0, 0.1]), "intercept": 0.4}
    ours, trace = log_density(program, (), {}, at)
    assert ours == pytest.approx(float(log_density(by_hand, (), {}, at)[0]), rel=1e-12)
    assert type(getattr(trace["w"]["fn"], "base_dist", trace["w"]["fn"])) is dist.Laplace
    assert type(trace["y"]["fn"]) is dist.Normal


def test_it_records_the_parameters_under_the_names_and_in_the_units_of_idata():
    fit = bl.fit("y ~ a * g + b + c", TABLE, draws=4, chains=1)
    draw = {name: values[0, 0] for name, values in fit.posterior.chains.values.items()}
    trace = log_density(fit.program(), (), {}, sites_at(fit.model, draw))[1]
    assert set(fit.idata.posterior.data_vars) == {"intercept", "coef", "sigma", "tau"}
    for name, values in fit.idata.posterior.data_vars.items():
        np.testing.assert_allclose(trace[name]["value"], values[0, 0], rtol=1e-9)


@pytest.mark.parametrize(
    "prior",
    ["normal", "laplace", "horseshoe", {"a": dist.Gamma(2.0), "b": bl.Laplace(scale=3)}],
)
def test_prior_draws_in_numpy_are_those_of_the_program_in_numpyro(rng, prior):
    proper = {"sigma": dist.HalfNormal(2.0), "intercept": dist.Normal(0.0, 10.0)}
    model = model_of("y ~ a + b + g", TABLE, prior=prior, likelihood="student_t", **proper)
    ours = model.definition.draw_prior(4000, rng, {})
    theirs = numpyro.infer.Predictive(model.program(), num_samples=4000)(jax.random.key(0))
    for name in model.learned:
        assert np.min(stats.ks_2samp(ours[name], np.asarray(theirs[name])).pvalue) > 1e-4, name


def test_a_summary_of_the_rows_has_their_likelihood():
    at = {"sigma": 1.3, "tau": 0.7, "w": np.array([1.0, -2.0, 0.1]), "centred_intercept": 4.0}
    fits = [bl.fit(*given, prior="normal") for given in [(X, Y), (bl.compress(X, Y),)]]
    rows, summary = (float(log_density(fit.program(), (), {}, at)[0]) for fit in fits)
    assert summary == pytest.approx(rows, rel=1e-10)


def test_principal_components_have_no_program():
    with pytest.raises(bl.UnsupportedError, match="components="):
        bl.fit(X, Y, prior=bl.Flat(2)).program()
