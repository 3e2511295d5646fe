"""Every fast route has the density of the NumPyro program, in other coordinates or integrated."""

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from jax.flatten_util import ravel_pytree
from numpyro.infer.util import log_density
from support import regression, sites_at

import bayeslin as bl
from bayeslin.api import model_of
from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.objective import objective_of
from bayeslin.gaussian.priors import priors_of
from bayeslin.gaussian.sampling import sweep
from bayeslin.gaussian.sampling.existence import sampled_system
from bayeslin.gaussian.sampling.local_scales import LOCAL_WIDTH, NAMES, local_coordinates
from bayeslin.gaussian.sampling.start import locate
from bayeslin.gaussian.sampling.target import parameters, target_of
from bayeslin.gaussian.system import system_of
from bayeslin.inference import gibbs
from bayeslin.model.hyperparameters import is_fixed, log_prior

SHAPES = {"tall": (12, 7), "wide": (5, 7), "long": (40, 4)}
STRENGTHS = {
    "learned": {},
    "fixed tau": {"tau": 0.7},
    "tau's prior": {"tau": dist.Uniform(0.1, 3.0)},
    "scale": {"scale": np.linspace(0.5, 2, 7), "loc": 0.3},
    "penalty": {"penalty": 2.5},
}
SETTINGS = {
    "no intercept": {"intercept": False},
    "intercept's prior": {"intercept": dist.StudentT(3.0, 1.0, 2.0), "sigma": dist.HalfNormal(3.0)},
    "known sigma, raw columns": {"sigma": 0.8, "standardize": False},
}
NAMED = {0: bl.Normal(loc=1, scale=2), 2: dist.Normal(-1.0, 0.5), 3: "flat"}
LINEAR_SITES = ("w", "flat", "wide", "coef[0]", "coef[2]", "centred_intercept")


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


def model_with(shape, **settings):
    X, y = regression(*SHAPES[shape])
    weights = np.random.default_rng(1).uniform(1, 3, len(y))
    counts = [2] + [1] * (len(y) - 1)  # on wide data, a repeated row would be counted once
    return model_of(X, y, weights=weights, counts=None if shape == "wide" else counts, **settings)


def plain_density(model, sites):
    return log_density(model.program(), (), {}, sites)[0]


def log_volume(function, position, moving):
    """The log Jacobian by a five-point stencil, so that nothing is shared with the fast form."""

    def slope(step):
        a, b, c, d = (ravel_pytree(function(position + k * step))[0] for k in (-2, -1, 1, 2))
        return a - 8 * b + 8 * c - d

    return np.linalg.slogdet([slope(1e-3 * unit) for unit in np.eye(len(position))[moving]])[1]


def nuts_gaps(shape, **settings):
    """At several positions: the sampler's log density, less the plain one and the log Jacobian."""
    model = model_with(shape, **settings)
    system, target = target_of(*sampled_system(model), 0.85)
    form, priors, first = target.form, priors_of(model), target.size - target.form.size
    has_locals = hasattr(form, "local_centre")
    hypers = [*priors.noise.values(), priors.sigma, priors.tau, *[priors.slab] * has_locals]
    idle = np.zeros(target.size, dtype=bool)
    idle[: len(hypers)] = list(map(is_fixed, hypers))
    level = form.scales_size + form.ridge.noise_size if has_locals else 2
    idle[first + level] = not model.intercept.is_present

    def sites(position):
        found = sites_at(model, parameters(system, target, position))
        if has_locals:
            offsets = position[first + 3 : first + form.scales_size]
            found["local"] = np.exp(form.local_centre + LOCAL_WIDTH * offsets)
        return found

    def gap(position):
        fast = target.log_density(position) + np.sum(position[idle] ** 2) / 2
        return fast - plain_density(model, sites(position)) - log_volume(sites, position, ~idle)

    return [gap(each) for each in np.random.default_rng(2).standard_normal((3, target.size))]


def integrated_density(model, scales):
    """The program's density with every linear site integrated out, which a parabola makes exact."""
    some = sites_at(model, {name: np.zeros(p.shape) for name, p in model.parameters.items()})
    start, unravel = ravel_pytree({name: some[name] for name in LINEAR_SITES if name in some})

    def density(x):
        return plain_density(model, scales | unravel(x))

    slope, curvature = jax.jit(lambda x: (jax.grad(density)(x), -jax.hessian(density)(x)))(start)
    height = density(start) + slope @ np.linalg.solve(curvature, slope) / 2
    return height - np.linalg.slogdet(curvature / (2 * np.pi))[1] / 2


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize("prior", [bl.Normal, bl.Laplace, bl.ElasticNet])
def test_nuts_samples_the_programs_density(prior, strength, shape):
    assert np.ptp(nuts_gaps(shape, prior=prior(**STRENGTHS[strength]))) < 1e-7


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize("setting", SETTINGS)
def test_so_it_does_with_free_columns_and_other_settings(setting, shape):
    assert np.ptp(nuts_gaps(shape, prior=bl.ElasticNet(free=[1]), **SETTINGS[setting])) < 1e-7


@pytest.mark.parametrize("setting", SETTINGS)
def test_so_it_does_under_a_flat_prior(setting):
    assert np.ptp(nuts_gaps("tall", prior="flat", **SETTINGS[setting])) < 1e-7


@pytest.mark.parametrize("likelihood", ["normal", "student_t", "huber"])
@pytest.mark.parametrize("prior", [None, "laplace", "horseshoe", NAMED, NAMED | {...: "horseshoe"}])
def test_so_it_does_for_the_horseshoe_named_priors_and_robust_noise(prior, likelihood):
    assert np.ptp(nuts_gaps("long", prior=prior, likelihood=likelihood)) < 1e-7


@pytest.mark.parametrize("setting", SETTINGS)
def test_so_it_does_for_robust_noise_with_other_settings(setting):
    settings = {"prior": NAMED, "likelihood": "student_t"} | SETTINGS[setting]
    assert np.ptp(nuts_gaps("long", **settings)) < 1e-7


@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_the_horseshoes_scales_have_the_programs_marginal_density(rng, shape):
    model = model_with(shape, prior="horseshoe")
    form = local_coordinates(system_of(model))

    def scales(position):
        local = np.exp(form.local_centre + LOCAL_WIDTH * position[3:])
        return dict(zip(NAMES, form.hypers.at(position[:3])[0], strict=True)) | {"local": local}

    def gap(position):
        plain = integrated_density(model, scales(position)) + log_volume(
            scales, position, slice(None)
        )
        return form.unfold(position).log_density - plain

    assert np.ptp([gap(each) for each in rng.standard_normal((3, form.scales_size))]) < 1e-7


@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_the_gibbs_sweep_keeps_the_programs_density(rng, shape):
    model = model_with(shape, prior="horseshoe")
    system = system_of(model)
    target = gibbs.target_of(form := local_coordinates(system))

    def gap(position, log_local, w):
        scales = dict(zip(NAMES, form.hypers.at(position)[0], strict=True))
        sites = sites_at(model, system.values(w) | scales) | {"local": np.exp(log_local)}
        # The intercept is integrated out, which leaves a factor of sigma.
        plain = plain_density(model, sites) + np.log(scales["sigma"]) + log_local.sum()
        plain += log_volume(lambda x: form.hypers.at(x)[0], position, slice(None))
        return sweep.log_density(target, sweep.State(position, log_local, w, None, None)) - plain

    assert np.ptp([gap(rng.normal(size=3), *rng.normal(size=(2, 7))) for _ in range(3)]) < 1e-7


@pytest.mark.parametrize("shape", ["long", "wide"])
@pytest.mark.parametrize("prior", [None, bl.Normal(free=[1]), NAMED])
def test_the_evidence_of_the_closed_form_is_the_programs_integral(prior, shape):
    model = model_with(shape, prior=prior, sigma=0.9)
    marginal = Marginal(system := system_of(model))
    constant = system.log_volume + model.design.moments.log_weights / 2
    for tau in (0.2, 3.0):
        exact = marginal.log_evidence(tau) + constant + log_prior(model.hypers["tau"], tau)
        assert exact == pytest.approx(float(integrated_density(model, {"tau": tau})), abs=1e-7)


@pytest.mark.parametrize(
    "prior",
    [
        bl.Laplace(tau=0.3, free=[2]),
        bl.ElasticNet(scale=0.5, loc=1),
        NAMED | {...: bl.Laplace(tau=1)},
    ],
)
def test_the_objective_of_a_mode_is_minus_the_programs_density(rng, prior):
    model = model_with("tall", prior=prior, sigma=1.3)
    objective = objective_of(model)
    gaps = [
        plain_density(model, sites_at(model, objective.system.values(w)))
        + objective.problem().value(w) / 1.3**2
        for w in rng.normal(size=(4, len(model.coefficients.shrunk)))
    ]
    assert np.ptp(gaps) < 1e-8


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (300, 1e-4), (-5e4, 2e3)])
def test_locate_finds_a_density_wherever_it_is(mean, sd):
    found = locate(lambda x: -(((x - mean) / sd) ** 2) / 2)
    assert found == pytest.approx((mean, sd), abs=0.02 * sd)
