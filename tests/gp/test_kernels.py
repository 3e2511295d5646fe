from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest

import bayeslin as bl
from bayeslin.gp.kernels.base import from_outline
from bayeslin.gp.kernels.standard import (
    KERNELS,
    RBF,
    Constant,
    Linear,
    Matern,
    Periodic,
    RationalQuadratic,
)


def fixed(name):
    kernel = KERNELS[name]
    return kernel(**dict.fromkeys(kernel.parameters, 1.3))


@pytest.mark.parametrize("name", KERNELS)
def test_every_kernel_is_a_covariance_on_several_columns(name, rng):
    X, kernel = rng.normal(size=(40, 3)), fixed(name)
    K = kernel(X)
    np.testing.assert_allclose(K, K.T, atol=1e-13)
    assert np.linalg.eigvalsh(K).min() > -1e-12
    np.testing.assert_allclose(kernel.linearize(X, None)[0], np.diag(K))


@pytest.mark.parametrize("name", KERNELS)
def test_every_kernel_has_the_gradient_that_differences_give(name, rng):
    A, B, W = rng.normal(size=(5, 2)), rng.normal(size=(4, 2)), rng.normal(size=(5, 4))
    kernel = fixed(name)
    (slopes,) = kernel.linearize(A, B)[1](W)
    for parameter, value in kernel.hypers().items():
        up, down = (replace(kernel, **{parameter: value * np.exp(h)}) for h in (1e-5, -1e-5))
        expected = np.sum(W * (up(A, B) - down(A, B))) / 2e-5
        assert np.sum(slopes[parameter]) == pytest.approx(expected, rel=1e-6)


def test_periodic_sums_squared_sines_over_the_columns(rng):
    A, B, period, scale = rng.normal(size=(5, 2)), rng.normal(size=(4, 2)), [2, 3], [0.7, 1.5]
    sines = np.sin(np.pi * (A[:, None] - B) / period) / scale
    expected = 2 * np.exp(-2 * np.sum(sines**2, axis=2))
    np.testing.assert_allclose(Periodic(period, scale, 2)(A, B), expected)


@pytest.mark.parametrize("name", [name for name in KERNELS if KERNELS[name].stationary])
def test_a_stationary_kernel_loses_no_digits_far_from_the_origin(name):
    x = np.arange(6.0)
    np.testing.assert_allclose(fixed(name)(x + 1e12), fixed(name)(x), rtol=1e-13)


def test_names_and_tables_give_the_same_kernel_as_objects():
    table = {
        "sum": [
            "Linear",
            {"product": [{"name": "matern", "nu": 1.5}, {"name": "periodic", "period": 7}]},
            {"name": "rational-quadratic", "alpha": {"near": 2}},
        ]
    }
    kernel = Linear() + Matern(nu=1.5) * Periodic(7) + RationalQuadratic(alpha=bl.near(2))
    assert repr(bl.GP(table).kernel) == repr(kernel)
    assert repr(from_outline(kernel.outline())) == repr(
        kernel.at(dict.fromkeys(kernel.hypers(), 1))
    )


def test_a_printed_kernel_is_the_code_that_makes_it():
    kernel = (RBF([1, 2], bl.near(3)) + Constant(2)) * Linear()
    assert repr(eval(repr(kernel), vars(bl.kernels) | {"near": bl.near})) == repr(kernel)
    assert repr(kernel).startswith("(RBF(lengthscale=[1, 2], variance=near(3")


def test_parameters_of_like_kernels_are_numbered():
    names = list((RBF() + RBF() * Linear()).hypers())
    assert names[1:] == ["rbf1_variance", "rbf2_lengthscale", "rbf2_variance", "linear_variance"]


def test_near_is_the_log_normal_distribution():
    x = np.array([0.5, 3.0, 40.0])
    theirs = dist.LogNormal(np.log(3), 0.5).log_prob(x)
    np.testing.assert_allclose(bl.near(3, 0.5).log_prob(x), theirs, rtol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RBF(-1), "above zero"),
        (lambda: RBF([1, 0]), "Each lengthscale"),
        (lambda: RBF("long"), "must be a number"),
        (lambda: RBF(variance=[1, 2]), "same for every column"),
        (lambda: Matern(nu=2), "0.5, 1.5 or 2.5"),
        (lambda: Periodic(), "needs a period"),
        (lambda: 2 * RBF(), "variance="),
        (lambda: bl.near(0), "above zero"),
        (lambda: RBF()([1, 2]), "give a number for 'lengthscale'"),
        (lambda: RBF([1, 2], 1)([1, 2]), "X has 1 columns"),
        (lambda: bl.GP("rfb"), "Did you mean 'rbf'"),
        (lambda: bl.GP({"name": "rbf", "length_scale": 1}), "Did you mean 'lengthscale'"),
        (lambda: bl.GP({"sum": "rbf"}), "list of kernels"),
        (lambda: bl.GP(3), "bayeslin.kernels"),
        (lambda: bl.GP(inducing=0), "whole number"),
        (lambda: bl.GP(inducing=10**6), "5,000"),
    ],
)
def test_a_bad_kernel_is_refused_with_its_cause(make, message):
    with pytest.raises(bl.InputError, match=message):
        make()
