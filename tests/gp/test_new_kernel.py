"""A kernel added as a contributor would add it: one class, and one row of the table."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from support import assert_draws_match

import bayeslin as bl
from bayeslin.gp.kernels.standard import KERNELS, Radial, RationalQuadratic
from bayeslin.model.hyperparameters import Hyper


@dataclass(frozen=True, eq=False, repr=False)
class Cauchy(Radial):
    """`variance / (1 + r^2 / 2)`."""

    name: ClassVar[str] = "cauchy"

    lengthscale: Hyper = None
    variance: Hyper = None

    def profile(self, r2):
        return 1 / (1 + r2 / 2)

    def decay(self, r2, shape):
        return shape**2


SAME = RationalQuadratic(alpha=1)
NEW = [0.3, 1.1]


@pytest.fixture
def data(monkeypatch, rng):
    monkeypatch.setitem(KERNELS, "cauchy", Cauchy)
    x = rng.uniform(size=25)
    return x, np.sin(6 * x) + 0.3 * rng.standard_normal(25)


@pytest.mark.parametrize("inducing", [None, 8])
@pytest.mark.parametrize("method", ["map", "mle"])
def test_it_is_fitted_by_name_and_saved(method, inducing, data, tmp_path):
    fit, same = (bl.fit(*data, prior=bl.GP(k, inducing), method=method) for k in ("cauchy", SAME))
    fit.save(tmp_path / "fit.nc")
    loaded = bl.load(tmp_path / "fit.nc")
    exact = bl.fit(*data, prior=bl.GP(loaded.kernel, inducing), sigma=fit.sigma, method="conjugate")
    for found in (fit, loaded, exact):
        np.testing.assert_allclose(found.predict(NEW).upper, same.predict(NEW).upper, rtol=1e-5)


def test_svi_finds_its_mode(data):
    svi, mode = bl.fit(*data, prior=bl.GP("cauchy"), method="svi"), bl.fit(*data, prior=bl.GP(SAME))
    np.testing.assert_allclose(svi.summary().estimate, mode.summary().estimate, rtol=1e-3)


def test_nuts_draws_its_posterior(data):
    fit = bl.fit(*data, prior=bl.GP(Cauchy(variance=1)), sigma=0.3, method="nuts", thin=1)
    logs = np.linspace(-4, 2, 80)
    fits = [bl.fit(*data, prior=bl.GP(RationalQuadratic(1, s, 1)), sigma=0.3) for s in np.exp(logs)]
    mass = np.exp([f.log_evidence for f in fits] - ((logs - np.log(data[0].std())) / 1.5) ** 2 / 2)
    mean = np.average(logs, weights=mass)
    sd = np.average((logs - mean) ** 2, weights=mass) ** 0.5
    assert_draws_match(np.log(fit.posterior.chains.values["lengthscale"]), mean, sd)
