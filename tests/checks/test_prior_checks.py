from dataclasses import dataclass

import arviz_stats
import numpy as np
import pytest
from scipy import integrate, stats
from support import regression

import bayeslin as bl
from bayeslin.api import model_of
from bayeslin.catalog import TERMS
from bayeslin.model.distributions.standard import HalfStudentT, Normal
from bayeslin.model.parameters import Parameter
from bayeslin.model.terms.base import SpecialTerm


def assert_follows(draws, cdf):
    assert stats.kstest(draws, cdf).pvalue > 1e-3


@pytest.mark.filterwarnings("ignore:Data.* is deprecated:FutureWarning")
@pytest.mark.parametrize(("tau", "top"), [(None, "tau"), (0.5, "coef")])
def test_sensitivity_is_that_of_arviz_for_the_top_of_the_prior(tau, top):
    X, y = regression()
    fit = bl.fit(X, y, prior=bl.Normal(tau=tau), weights=np.linspace(1, 2, 60))
    ours = bl.sensitivity(fit)
    theirs = arviz_stats.psense_summary(fit.idata, prior_var_names=[top], round_to=6)
    theirs.index = [name.removeprefix("coef[").removesuffix("]") for name in theirs.index]
    columns = ["prior", "likelihood"]
    np.testing.assert_allclose(ours[columns], theirs.loc[ours.index, columns], atol=1e-3)
    assert f"on {top!r}." in repr(ours)


def test_sensitivity_tells_a_conflict_from_weak_data_and_from_a_wide_prior(rng):
    x = rng.normal(size=50)
    X, y = np.column_stack([x, 1e-3 * rng.normal(size=50)]), 3 * x + rng.normal(size=50)
    table = bl.sensitivity(bl.fit(X, y, prior=bl.Normal(scale=0.3), sigma=1))
    assert list(table["diagnosis"][1:]) == ["prior and data pull apart", "the prior decides"]
    assert not bl.sensitivity(bl.fit(x, y, prior=bl.Normal(scale=100))).flagged


def test_sensitivity_needs_only_the_summary_of_the_rows():
    X, y = regression()
    whole, summary = (bl.sensitivity(bl.fit(*data)) for data in ((X, y), (bl.compress(X, y),)))
    np.testing.assert_allclose(summary["likelihood"], whole["likelihood"], atol=0.02)


def test_robust_horseshoe_fits_pass_through_every_check():
    fit = bl.fit(*regression(), prior="horseshoe", likelihood="student_t")
    assert not bl.sensitivity(fit).flagged & {"x0", "x1"}
    assert not bl.check(fit).flagged
    theirs = arviz_stats.loo(fit.idata, reff=1.0)
    assert bl.loo(fit).elpd == pytest.approx(theirs.elpd)


def test_a_flat_prior_is_refused():
    X, y = regression()
    with pytest.raises(bl.UnsupportedError, match="flat prior"):
        bl.sensitivity(bl.fit(X, y, prior="flat"))
    with pytest.raises(bl.UnsupportedError, match="flat prior"):
        bl.prior_predictive(X, y, prior="flat")


def test_improper_priors_are_held_at_the_mean_and_sd_of_y():
    X, y = regression()
    drawn = bl.prior_predictive(X, y, prior="normal")
    np.testing.assert_allclose(drawn.mean.mean(axis=1), y.mean())
    np.testing.assert_allclose(drawn.values["sigma"], y.std())
    shown = " ".join(repr(drawn).split())
    assert "y's mean" in shown and "y's sd" in shown
    assert_follows(drawn.values["tau"], stats.halfcauchy(scale=0.5).cdf)
    standard = drawn.values["coef"] * X.std(axis=0) / (y.std() * drawn.values["tau"][:, None])
    assert_follows(standard.ravel(), "norm")
    assert drawn.idata["prior_predictive"]["y"].shape == (1, 1000, 60)


@pytest.mark.parametrize("a", [0, 0.3, 1])
def test_coefficients_follow_the_stated_density(a):
    prior = bl.ElasticNet(l1_ratio=a, scale=2, loc=5)
    w = (bl.prior_predictive(*regression(), prior=prior).values["coef"].ravel() - 5) / 2
    grid = np.linspace(-20, 20, 8001)
    area = integrate.cumulative_trapezoid(np.exp(-a * abs(grid) - (1 - a) * grid**2 / 2), grid)
    assert_follows(w, lambda x: np.interp(x, grid[1:], area / area[-1]))


def test_noise_follows_the_likelihood_and_the_weights():
    weights = np.linspace(1, 50, 60)
    model = {"likelihood": bl.StudentT(df=3), "sigma": 2, "weights": weights}
    drawn = bl.prior_predictive(*regression(), **model, draws=100)
    assert_follows(((drawn.y - drawn.mean) * np.sqrt(weights) / 2).ravel(), stats.t(3).cdf)


def test_stated_and_default_hyperpriors_are_drawn_from():
    import numpyro.distributions as dist

    X, y = regression()
    model = {"sigma": dist.Normal(0, 2), "intercept": dist.Normal(-3, 1), "likelihood": "student_t"}
    values = bl.prior_predictive(X, y, prior="horseshoe", **model).values
    assert_follows(values["sigma"], stats.halfnorm(scale=2).cdf)
    assert_follows(values["intercept"], stats.norm(-3).cdf)
    assert_follows(values["df"], stats.gamma(2, loc=2, scale=10).cdf)
    assert_follows(values["slab"] ** 2, stats.invgamma(2, scale=8 * y.var()).cdf)


@pytest.mark.parametrize("variance", [4, bl.near(4, spread=1e-6)])
def test_a_process_has_the_covariance_of_its_kernel(variance):
    x, kernel = np.arange(4.0), bl.kernels.RBF(lengthscale=2, variance=variance)
    drawn = bl.prior_predictive(x, x**2, prior=bl.GP(kernel), draws=2000)
    expected = 4 * np.exp(-((x - x[:, None]) ** 2) / 8)
    np.testing.assert_allclose(np.cov(drawn.mean.T), expected, atol=4.5 * 4 * np.sqrt(2 / 2000))


def test_many_rows_are_subsampled_and_a_fit_gives_the_same_draws():
    X, y = regression(5000)
    drawn = bl.prior_predictive(X, y, draws=10)
    assert drawn.y.shape == (10, 2000) and "subsample" in repr(drawn)
    np.testing.assert_array_equal(bl.prior_predictive(bl.fit(X, y), draws=10).y, drawn.y)
    with pytest.raises(bl.InputError, match="at most"):
        bl.prior_predictive(X, y, draws=10**7)


def test_a_hierarchical_prior_that_is_true_flags_next_to_nothing(rng):
    X = rng.normal(size=(1000, 100))
    y = X @ rng.normal(0, 0.03, 100) + rng.normal(size=1000)
    assert len(bl.sensitivity(bl.fit(X, y, prior="normal")).flagged) <= 2


def test_a_prior_on_tau_that_the_data_contradict_is_still_flagged(rng):
    X = rng.normal(size=(50, 3))
    y = X @ [1.0, -1.0, 0.5] + rng.normal(size=50)
    fit = bl.fit(X, y, prior=bl.Normal(tau=bl.near(0.02, spread=0.5)))
    assert {"x0", "x1"} <= bl.sensitivity(fit).flagged


def test_a_term_with_a_learned_scale_is_scaled_only_at_its_top(monkeypatch, rng):
    @dataclass(frozen=True, eq=False)
    class Slope(SpecialTerm):
        """`slope * x`, where the site `z` is not a parameter."""

        def parameters(self, design):
            size = Parameter("size", "positive", HalfStudentT(3.0, 1.0), shapes_a_prior=True)
            return [size, Parameter("slope")]

        def sample(self, sample, values):
            size = sample("size", HalfStudentT(3.0, 1.0))
            return {"size": size, "slope": size * sample("z", Normal(0.0, 1.0))}

    monkeypatch.setitem(TERMS, "slope", Slope)
    model = model_of("y ~ slope(x)", data={"x": rng.normal(size=9), "y": rng.normal(size=9)})
    values = model.draw_prior(50, rng)
    found = model.top_log_priors(values)
    assert set(found) == {"size"}
    np.testing.assert_allclose(found["size"], np.log(2 * stats.t.pdf(values["size"], 3)))
