import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import integrate, special, stats

import bayeslin as bl
from bayeslin.catalog import resolve_prior
from bayeslin.model.distributions.standard import HalfStudentT
from bayeslin.model.priors.elastic_net import log_normalizer, penalty_density

W = np.linspace(-3, 3, 7)


@pytest.mark.parametrize("form", ["tau", "scale", "penalty"])
@pytest.mark.parametrize("l1_ratio", [0, 0.01, 0.5, 0.999999, 1])
def test_the_density_integrates_to_one(form, l1_ratio):
    density = penalty_density(form, 1.3, l1_ratio).distribution(2.0, 0.4)
    half = integrate.quad(lambda w: np.exp(density.log_prob(w)), 0, np.inf)[0]
    assert half == pytest.approx(0.5, abs=1e-9)


@pytest.mark.parametrize("l2", [0.0, 1.0])
def test_the_normalizer_and_its_gradient_have_no_gaps_in_jax(l2):
    l1 = np.append(np.linspace(0.05, 50, 1000), 1e8)
    with jax.enable_x64(True):
        found, slope = jax.jit(jax.vmap(jax.value_and_grad(log_normalizer), (0, None)))(l1, l2)
    expected = np.sqrt(2 * np.pi) * special.erfcx(l1 / np.sqrt(2)) if l2 else 2 / l1
    np.testing.assert_allclose(found, np.log(expected), rtol=1e-11, atol=1e-12)
    assert np.all(np.asarray(slope) < 0)


@pytest.mark.parametrize(("l1_ratio", "family"), [(0.0, stats.norm), (1.0, stats.laplace)])
def test_the_ends_of_the_mix_are_the_normal_and_the_laplace(l1_ratio, family):
    ours = penalty_density("tau", 0.5, l1_ratio).distribution(2.0, 0.7).log_prob(W)
    np.testing.assert_allclose(ours, family.logpdf(W, scale=2.0 * 0.7 * 0.5))


def test_the_default_hyperpriors_are_the_half_cauchy_and_the_half_t():
    x = np.array([0.1, 1, 30])
    np.testing.assert_allclose(HalfStudentT(1, 2).log_prob(x), stats.halfcauchy.logpdf(x, scale=2))
    np.testing.assert_allclose(HalfStudentT(3, 2).log_prob(x), np.log(2 * stats.t.pdf(x, 3, 0, 2)))


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        ("Elastic Net", bl.ElasticNet),
        ("elastic-net", bl.ElasticNet),
        ("LASSO", bl.Laplace),
        ("ridge", bl.Normal),
        (bl.Laplace, bl.Laplace),
        ({"name": "lasso", "penalty": 2}, bl.Laplace),
    ],
)
def test_strings_classes_and_tables_name_the_same_priors(given, kind):
    assert type(resolve_prior(given)) is kind


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"tau": 1, "penalty": 2}, "tau and penalty each set .* only one"),
        ({"loc": 1}, "needs scale"),
        ({"tau": -1}, "above zero"),
        ({"tau": "big"}, "NumPyro distribution"),
        ({"tau": dist.Poisson(1.0)}, "continuous"),
        ({"tau": dist.Uniform(-2.0, -1.0)}, "is positive"),
        ({"scale": [1, 0]}, "above zero"),
        ({"scale": dist.HalfNormal(1.0)}, "give tau the prior"),
        ({"penalty": np.nan}, "finite"),
        ({"l1_ratio": 2}, "from 0 to 1"),
    ],
)
def test_a_bad_strength_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        bl.ElasticNet(**keywords)


def test_alpha_gets_the_conversion_from_scikit_learn():
    with pytest.raises(TypeError, match=r"penalty=a\*n"):
        bl.Laplace(alpha=0.1)
