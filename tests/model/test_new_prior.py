"""A contributor adds a prior with one class and one row of `PRIORS`."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy import stats
from support import assert_draws_match, regression

import bayeslin as bl
from bayeslin.catalog import PRIORS
from bayeslin.model.priors.scaled import Scaled

X, Y = regression(rows=12, columns=1)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MostlyLasso(bl.ElasticNet):
    l1_ratio: float = field(default=0.9, init=False)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Student(Scaled):
    df: float = 3.0

    @staticmethod
    def log_density(z, df):
        return bl.StudentT.log_density(z, df=df)


@pytest.fixture(autouse=True)
def rows(monkeypatch):
    monkeypatch.setitem(PRIORS, "mostly_lasso", MostlyLasso)
    monkeypatch.setitem(PRIORS, "student", Student)


def test_a_member_of_the_elastic_net_family_has_its_methods(tmp_path):
    fit = bl.fit(X, Y, prior="Mostly Lasso", method="map")
    assert fit.coef == bl.fit(X, Y, prior=bl.ElasticNet(l1_ratio=0.9), method="map").coef != 0
    assert bl.path(X, Y, prior="mostly_lasso").l1_ratio == 0.9
    fit.save(tmp_path / "fit.nc")
    assert "coef ~ MostlyLasso()" in repr(bl.load(tmp_path / "fit.nc"))


def test_a_new_density_is_sampled_from_its_exact_posterior(tmp_path):
    fit = bl.fit(X, Y, prior={"name": "student", "df": 2}, draws=3000, target_accept=0.95)
    assert fit.method == "nuts"

    # Sum over a grid of the standardized slope, log sigma and log tau.
    x, y = (X[:, 0] - X.mean()) / X.std(), Y - Y.mean()
    w, sigma, tau = np.ix_(
        np.linspace(-2, 6, 400), np.geomspace(0.2, 8, 60), np.geomspace(1e-2, 1e3, 80)
    )
    rss = y @ y - 2 * w * (x @ y) + w**2 * (x @ x)
    mass = sigma ** (1 - len(y)) * np.exp(-rss / (2 * sigma**2))
    mass = mass * stats.t.pdf(w, 2, scale=sigma * tau) * stats.halfcauchy.pdf(tau) * tau
    draws = fit.posterior.chains.values
    for found, grid in [
        (draws["coef"] * X.std(), w),
        (np.log(draws["sigma"]), np.log(sigma)),
        (np.log(draws["tau"]), np.log(tau)),
    ]:
        mean, square = (np.sum(mass * grid**power) / mass.sum() for power in (1, 2))
        assert_draws_match(found, mean, np.sqrt(square - mean**2))

    fit.save(tmp_path / "fit.nc")
    loaded = bl.load(tmp_path / "fit.nc")
    assert "coef ~ Student(df=2)" in repr(loaded)
    np.testing.assert_allclose(bl.sensitivity(loaded)["prior"], bl.sensitivity(fit)["prior"])


def test_a_new_density_can_be_drawn_from():
    drawn = bl.prior_predictive(X, Y, prior=Student(scale=2, loc=1), draws=20_000).values["coef"]
    assert stats.kstest(drawn[:, 0], stats.t(3, 1, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("method", ["conjugate", "gibbs", "map", "svi"])
def test_methods_that_need_a_special_form_refuse_a_new_density(method):
    with pytest.raises(bl.UnsupportedError, match=r"This model has 'nuts'\."):
        bl.fit(X, Y, prior="student", method=method)
