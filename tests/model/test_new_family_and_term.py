"""A contributor adds a family, or a term, with one class and one row of a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from support import assert_draws_match, assert_same_posterior, plain_draws

import bayeslin as bl
from bayeslin.catalog import LIKELIHOODS, TERMS
from bayeslin.model.distributions import standard as dist
from bayeslin.model.distributions.stated import Listed
from bayeslin.model.families.base import Family
from bayeslin.model.namespace import namespace, per_element
from bayeslin.model.parameters import Parameter
from bayeslin.model.terms.base import SpecialTerm


@dataclass(frozen=True, eq=False)
class Waiting(Family):
    """A Weibull waiting time, whose scale is `exp(eta)`."""

    def hypers(self):
        return {"shape": dist.HalfStudentT(3.0, 5.0)}

    def link(self, mean):
        return np.log(mean)

    def distribution(self, eta, weights, values):
        scale = namespace(eta).exp(eta)
        return Listed("Weibull", {"scale": scale, "concentration": values["shape"]})


@dataclass(frozen=True, eq=False)
class Decay(SpecialTerm):
    """`decay(t)` is `height * exp(-rate * t)`."""

    size: float = 10.0

    def parameters(self, design):
        height = Parameter("height", "real", dist.Normal(0.0, self.size))
        return [height, Parameter("rate", "positive", dist.InverseChi(4.0, 1.0))]

    def sample(self, sample, values):
        return {each.name: sample(each.name, each.prior) for each in self.parameters(None)}

    def predictor(self, values, rows):
        height, rate = per_element(values["height"]), per_element(values["rate"])
        return height * namespace(rate).exp(-rate * rows.inputs[self.label])


@pytest.fixture(autouse=True)
def rows(monkeypatch):
    monkeypatch.setitem(LIKELIHOODS, "waiting", Waiting)
    monkeypatch.setitem(TERMS, "decay", Decay)


def table_of(rng, count):
    table = pd.DataFrame({"x": rng.normal(5, 2, count), "t": rng.uniform(0, 4, count)})
    table["g"] = rng.choice(list("abc"), count)
    table["wait"] = np.exp(1 + 0.3 * table.x) * rng.weibull(2, count)
    table["y"] = 0.5 * table.x + 6 * np.exp(-1.5 * table.t) + rng.normal(0, 0.5, count)
    return table


def assert_it_does_what_a_fit_does(fit, new, path):
    score = fit.score(new)
    assert score["coverage_95"] == pytest.approx(0.95, abs=0.04)
    assert score["coverage_50"] == pytest.approx(0.5, abs=0.08)
    few, loo = new[:5], bl.loo(fit)
    error = np.hypot(loo.se / fit.model.n, np.std(loo.elpd_i) / len(new) ** 0.5)
    assert loo.elpd / fit.model.n == pytest.approx(score["log_density"], abs=4 * float(error))
    prediction, drawn = fit.predict(few), fit.sample(few)
    assert_draws_match(drawn.reshape(4, -1, 5), prediction.mean, prediction.sd)
    assert_draws_match(fit.sample(few, noise=False).reshape(4, -1, 5), prediction.mean)
    assert set(fit.idata.posterior.data_vars) == set(fit.model.learned)
    assert bl.prior_predictive(fit, draws=50).y.shape == (50, fit.model.n)

    assert len(bl.plot.coef(fit).get_yticklabels()) == len(fit.names)
    assert bl.plot.ppc(fit).has_data() and bl.plot.predictive(fit).has_data()
    own = fit.model.learned[-1]
    assert bl.plot.trace(fit, [own]).flat[0].has_data()
    assert bl.plot.prior_posterior(fit, [own])[0].get_xlabel() == own

    fit.save(path)
    loaded = bl.load(path)
    assert repr(loaded) == repr(fit)
    pd.testing.assert_frame_equal(loaded.predict(few).to_frame(), prediction.to_frame())


def test_a_new_family_is_fitted_predicted_checked_plotted_and_saved(rng, tmp_path):
    table = table_of(rng, 300)
    fit = bl.fit("wait ~ x + g", table, likelihood="waiting", prior="laplace")
    assert fit.method == "nuts" and list(fit.summary().index[-2:]) == ["shape", "tau"]
    with pytest.raises(bl.UnsupportedError, match="has no sigma"):
        _ = fit.sigma
    assert_it_does_what_a_fit_does(fit, table_of(rng, 1000), tmp_path / "fit.nc")


def test_a_new_family_has_the_posterior_of_quadrature(rng):
    waits = table_of(rng, 12).wait.to_numpy()
    fit = bl.fit("wait ~ 1", data={"wait": waits}, likelihood="waiting")
    level, shape = np.ix_(np.linspace(0, 5, 400), np.linspace(0.05, 6, 400))
    logs = sum(stats.weibull_min.logpdf(y, shape, scale=np.exp(level)) for y in waits)
    mass = np.exp(logs - logs.max()) * stats.t.pdf(shape, 3, scale=5)
    for name, grid in (("intercept", level), ("shape", shape)):
        mean, square = (np.sum(mass * grid**power) / mass.sum() for power in (1, 2))
        assert_draws_match(fit.posterior.chains.values[name], mean, np.sqrt(square - mean**2))


def test_a_new_term_is_fitted_predicted_checked_plotted_and_saved(rng, tmp_path):
    table = table_of(rng, 300)
    fit = bl.fit("y ~ x + decay(t, size=20)", table, prior="weak")
    assert fit.names == ["x"] and "height ~ Normal(0, 20)" in fit.describe()

    def curve(columns, intercept, slope, height, rate):
        return intercept + slope * columns[0] + height * np.exp(-rate * columns[1])

    best, cov = optimize.curve_fit(curve, table[["x", "t"]].to_numpy().T, table.y, [0, 0, 5, 1])
    ours = fit.summary().loc[["intercept", "x", "height", "rate"]]
    assert np.all(np.abs(ours["estimate"] - best) < 0.3 * ours["sd"])
    np.testing.assert_allclose(ours["sd"], np.sqrt(np.diag(cov)), rtol=0.1)
    assert_same_posterior(fit.posterior.chains.values["rate"], plain_draws(fit.model)["rate"])
    assert_it_does_what_a_fit_does(fit, table_of(rng, 1000), tmp_path / "fit.nc")


@pytest.mark.parametrize("method", ["conjugate", "gibbs", "map", "ols", "mle"])
def test_the_methods_that_need_a_gaussian_system_refuse_them(rng, method):
    table = table_of(rng, 20)
    for formula, likelihood in (("wait ~ x", "waiting"), ("y ~ x + decay(t)", "normal")):
        with pytest.raises(bl.UnsupportedError, match="This model has 'nuts'"):
            bl.fit(formula, table, likelihood=likelihood, method=method)


def test_a_family_without_noise_refuses_sigma_and_weights(rng):
    table = table_of(rng, 20)
    with pytest.raises(bl.InputError, match="has no sigma"):
        bl.fit("wait ~ x", table, likelihood="waiting", sigma=1)
    with pytest.raises(bl.InputError, match="counts="):
        bl.fit("wait ~ x", table, likelihood="waiting", weights="t")
