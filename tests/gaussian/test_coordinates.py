"""The sampler's fast form is the plain NumPyro program in other coordinates."""

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density
from support import regression

import bayeslin as bl
from bayeslin.data.design import read_design
from bayeslin.gaussian.priors import priors_of
from bayeslin.gaussian.sampling.start import locate
from bayeslin.gaussian.sampling.target import parameters, target_of
from bayeslin.gaussian.system import system_of
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.program import linear_program

SHAPES = {"tall": (12, 7), "wide": (5, 7)}
STRENGTHS = {
    "learned": {},
    "fixed tau": {"tau": 0.7},
    "tau's prior": {"tau": dist.Uniform(0.1, 3.0)},
    "scale": {"scale": np.linspace(0.5, 2, 7), "loc": 0.3},
    "penalty": {"penalty": 2.5},
}
SETTINGS = {
    "no intercept": (False, None, True),
    "intercept's prior": (dist.StudentT(3.0, 1.0, 2.0), dist.HalfNormal(3.0), True),
    "known sigma, raw columns": (True, 0.8, False),
}


def gaps(prior, shape, intercept=True, sigma=None, standardize=True):
    """At several positions: the fast log density, less the plain one and the log Jacobian."""
    X, y = regression(*SHAPES[shape])
    rng = np.random.default_rng(1)
    design = read_design(X, y, weights=rng.uniform(1, 3, len(y)), counts=[2] + [1] * (len(y) - 1))
    if shape == "wide":  # a repeated row would make it an exact fit
        design = read_design(X, y, weights=design.rows.weights)
    model = LinearModel.build(design, prior, NormalNoise(), intercept, sigma, standardize)
    system, form = target_of(system_of(model), None, 0.85)
    priors, rows = priors_of(model), design.rows
    idle = np.zeros(form.size, dtype=bool)
    idle[:3] = is_fixed(priors.sigma), is_fixed(priors.tau), intercept is False

    def sites(position):
        values = parameters(system, form, position)
        found = {name: values[name] for name in values if name not in {"coef", *model.fixed}}
        w = (values["coef"][priors.shrunk] - priors.loc) * priors.unit
        return found | {"w": w, "free": values["coef"][priors.free]}

    def gap(position):
        def slope(step):  # by a five-point stencil, so that nothing is shared with the fast form
            a, b, c, d = (
                np.hstack(list(sites(position + k * step).values())) for k in (-2, -1, 1, 2)
            )
            return a - 8 * b + 8 * c - d

        jacobian = [slope(1e-3 * unit) for unit in np.eye(form.size)[~idle]]
        arguments = (priors, rows.X, rows.y, rows.weights, rows.counts)
        plain = log_density(linear_program, arguments, {}, sites(position))[0]
        fast = form.log_density(position) + np.sum(position[idle] ** 2) / 2
        return float(fast - plain - np.linalg.slogdet(jacobian)[1])

    with jax.enable_x64(True):
        return [gap(position) for position in rng.standard_normal((3, form.size))]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize("prior", [bl.Normal, bl.Laplace, bl.ElasticNet])
def test_the_fast_form_has_the_plain_density(prior, strength, shape):
    assert np.ptp(gaps(prior(**STRENGTHS[strength]), shape)) < 1e-7


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("setting", SETTINGS)
def test_so_it_does_with_free_columns_and_other_settings(setting, shape):
    assert np.ptp(gaps(bl.ElasticNet(free=[1]), shape, *SETTINGS[setting])) < 1e-7


@pytest.mark.parametrize("setting", SETTINGS)
def test_so_it_does_under_a_flat_prior(setting):
    assert np.ptp(gaps(bl.Flat(), "tall", *SETTINGS[setting])) < 1e-7


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (300, 1e-4), (-5e4, 2e3)])
def test_locate_finds_a_density_wherever_it_is(mean, sd):
    found = locate(lambda x: -(((x - mean) / sd) ** 2) / 2)
    assert found == pytest.approx((mean, sd), abs=0.02 * sd)
