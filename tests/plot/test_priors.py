"""Priors by name, and the parameters of a contributed family or term."""

from dataclasses import dataclass
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import integrate, stats
from support import regression

import bayeslin as bl
from bayeslin.catalog import TERMS
from bayeslin.cli import words
from bayeslin.model.distributions.standard import Normal
from bayeslin.model.distributions.stated import Listed
from bayeslin.model.families.base import Family
from bayeslin.model.namespace import namespace, per_element
from bayeslin.model.parameters import Parameter
from bayeslin.model.terms.base import SpecialTerm

FEW = {"method": "svi", "guide": "full", "draws": 250}


@cache
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 3)), columns=["a", "b", "t"])
    frame["g"] = rng.choice(list("pqr"), 80)
    frame["y"] = frame.a + np.sin(frame.t) + rng.normal(0, 0.5, 80)
    return frame.assign(cost=rng.gamma(5, np.exp(0.5 * frame.a) / 5))


def prior_curve(fit, name):
    (ax,) = bl.plot.prior_posterior(fit, name)
    return ax.lines[-1].get_data()


@cache
def bounded():
    named = {"b": dist.HalfNormal(2.0), "g": bl.Laplace(loc=[1, -1], scale=[2, 3])}
    return bl.fit("y ~ a + b + t + g", data=table(), prior=named, **FEW)


def test_a_bounded_prior_and_its_posterior_end_at_the_bound():
    (ax,) = bl.plot.prior_posterior(bounded(), "b")
    x, height = ax.lines[0].get_data()
    assert x.min() < 0
    np.testing.assert_allclose(height, stats.halfnorm(scale=2).pdf(x))
    x, height = ax.collections[0].get_paths()[0].vertices.T
    assert x.min() >= 0
    assert abs(np.trapezoid(height, x)) == pytest.approx(1, abs=0.02)


def test_a_sign_that_the_prior_sets_is_not_reported_as_a_clear_effect():
    summary = bounded().summary()
    assert summary.lower["b"] > 0
    effects = words.main_effects(bounded(), summary)
    assert [effect.split(" goes")[0] for effect in effects] == [f"A rise of 1 in {x}" for x in "at"]


def test_each_column_of_a_term_shows_its_own_prior():
    x, height = prior_curve(bounded(), "g[T.r]")
    np.testing.assert_allclose(height, stats.laplace(-1, 3).pdf(x))


def test_contours_refuse_only_the_columns_whose_named_prior_is_not_normal():
    with pytest.raises(bl.UnsupportedError, match="that on 'b' is not"):
        bl.plot.contours(bounded(), ["a", "b"])
    assert not plt.get_fignums()
    assert bl.plot.contours(bounded(), ["a", "t"]).get_ylabel() == "coefficient of t"


def test_the_weak_prior_is_drawn_in_the_units_of_the_data():
    X, y = regression()
    x, height = prior_curve(bl.fit(X, y, prior="weak", draws=100), "x1")
    np.testing.assert_allclose(height, stats.norm(0, 2.5 * y.std() / X[:, 1].std()).pdf(x))


@pytest.mark.parametrize("rest", [bl.Normal(penalty=3), bl.Normal(scale=2), "flat"], ids=str)
def test_contours_under_a_named_normal_prior_peak_at_the_fits_mode(rest):
    X, y = regression(30, 2)
    named = {"x0": bl.Normal(loc=-1, scale=0.02), ...: rest}
    fit = bl.fit(X, y, prior=named, sigma=1.5, method="map")
    marks = {line.get_label(): line.get_xydata()[0] for line in bl.plot.contours(fit).lines}
    assert abs(marks["MLE"][0] - fit.coef[0]) > 0.5
    np.testing.assert_allclose(marks["mode"], fit.coef)
    np.testing.assert_allclose(marks["mean"], fit.coef, atol=2e-3)


def test_the_prior_of_a_lower_term_includes_what_a_named_product_adds():
    frame = table().assign(b=table().b + 5)
    named = {"a:b": bl.Normal(scale=3), ...: bl.Normal(tau=0.1)}
    fit = bl.fit("y ~ a * b", data=frame, prior=named, sigma=1)
    x, height = prior_curve(fit, "a")
    draws = bl.prior_predictive(fit, draws=20_000).values["coef"][:, 0]
    np.testing.assert_allclose(height, stats.norm(0, draws.std()).pdf(x), rtol=0.05)


@dataclass(frozen=True, eq=False)
class Gamma(Family):
    def hypers(self):
        return {"shape": Listed("HalfNormal", {"scale": 10.0})}

    def distribution(self, eta, weights, values):
        shape, mean = values["shape"] * weights, namespace(eta).exp(eta)
        return Listed("Gamma", {"concentration": shape, "rate": shape / mean})

    def link(self, mean):
        return namespace(mean).log(mean)


@dataclass(frozen=True, eq=False)
class Wave(SpecialTerm):
    """`amplitude * sin(x)`, where the amplitude's sd is learned."""

    def parameters(self, design):
        sd = Parameter("wave_sd", "positive", Listed("Uniform", {"low": 1.0, "high": 3.0}))
        return [Parameter("amplitude"), sd]

    def sample(self, sample, values):
        sd = sample("wave_sd", Listed("Uniform", {"low": 1.0, "high": 3.0}))
        return {"wave_sd": sd, "amplitude": sample("amplitude", Normal(0.0, sd))}

    def predictor(self, values, rows):
        x = rows.inputs[self.label]
        return per_element(values["amplitude"]) * namespace(x).sin(x)


@cache
def contributed(kind):
    if kind == "family":
        return bl.fit("cost ~ a + b", data=table(), likelihood=Gamma(), **FEW)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(TERMS, "wave", Wave)
        formula = {"term": "y ~ a + b + wave(t)", "curve": "y ~ wave(t)"}[kind]
        return bl.fit(formula, data=table(), **FEW)


@pytest.mark.parametrize("kind", ["family", "term"])
@pytest.mark.parametrize("name", ["contours", "residuals", "calibration"])
def test_a_plot_that_needs_a_line_plus_noise_is_refused(kind, name):
    with pytest.raises(bl.UnsupportedError, match=r"Use bl\.plot\."):
        getattr(bl.plot, name)(contributed(kind))
    assert not plt.get_fignums()


@pytest.mark.parametrize("kind", ["family", "term"])
def test_held_out_calibration_needs_only_predictions(kind):
    fit = contributed(kind)
    covered = bl.plot.calibration(fit, table()).lines[0].get_ydata()
    assert covered[80] == pytest.approx(fit.score(table()).coverage_80)


def test_under_a_link_the_coefficients_are_not_called_changes_in_the_response():
    fit = contributed("family")
    ax = bl.plot.coef(fit)
    assert ax.get_xlabel().startswith("change in the linear predictor")
    assert ax.get_legend_handles_labels()[1] == ["posterior mean, 95% interval"]
    assert not words.main_effects(fit, fit.summary())
    assert "likelihood Gamma" in words.the_model(fit)[0]


def test_a_parameter_that_depends_on_another_has_its_prior_from_draws():
    fit = contributed("term")
    shown = [ax.get_xlabel() for ax in bl.plot.prior_posterior(fit)]
    assert set(shown) == {"a", "b", "amplitude", "wave_sd", "sigma", "tau"}
    x, height = prior_curve(fit, "amplitude")
    exact = integrate.quad_vec(lambda sd: stats.norm(0, sd).pdf(x) / 2, 1, 3)[0]
    np.testing.assert_allclose(height, exact, rtol=0.15)


def test_a_special_term_alone_is_drawn_as_its_curve():
    fit = contributed("curve")
    x, mean = bl.plot.predictive(fit).lines[0].get_data()
    amplitude = fit.summary().estimate["amplitude"]
    np.testing.assert_allclose(mean, fit.intercept + amplitude * np.sin(x))
