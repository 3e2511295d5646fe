from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

import bayeslin as bl
from bayeslin.model.distributions.standard import InverseChi

Z = np.array([-30, -2, -0.3, 0, 1, 1.4, 7.0])


def area(function, delta, upper=np.inf):
    pieces = [-np.inf, *(edge for edge in (-delta, delta) if edge < upper), upper]
    return sum(integrate.quad(function, a, b)[0] for a, b in pairwise(pieces))


@pytest.mark.parametrize("delta", [0.2, 1.345, 5.0])
def test_hubers_density_integrates_to_one_and_its_functions_follow_from_it(delta):
    huber = bl.Huber(delta)

    def density(z):
        return np.exp(huber.log_density(z, delta=delta))

    assert area(density, delta) == pytest.approx(1, abs=1e-7)
    assert area(lambda z: z**2 * density(z), delta) == pytest.approx(huber.variance(), rel=1e-6)
    np.testing.assert_allclose(huber.cdf(Z), [area(density, delta, z) for z in Z], atol=1e-7)
    q = np.array([1e-6, 0.05, 0.4, 0.5, 0.9, 0.9999])
    np.testing.assert_allclose(huber.cdf(huber.quantile(q)), q, rtol=1e-8)


@pytest.mark.parametrize("df", [1.0, 4.0, 500.0, 1e6])
def test_students_t_is_scipys(df):
    np.testing.assert_allclose(bl.StudentT.log_density(Z, df=df), stats.t.logpdf(Z, df), rtol=1e-8)
    np.testing.assert_allclose(bl.StudentT().cdf(Z, df=df), stats.t.cdf(Z, df), atol=1e-11)


@pytest.mark.parametrize("likelihood", [bl.Huber(), bl.StudentT(3)])
def test_a_rows_weight_is_minus_the_slope_over_z(likelihood):
    z, values = Z[Z != 0], likelihood.hypers()
    up, down = (likelihood.log_density(z + step, **values) for step in (1e-6, -1e-6))
    np.testing.assert_allclose(likelihood.row_weights(z, **values), (down - up) / 2e-6 / z, 1e-6)


def test_the_default_priors_on_df_and_the_slab_are_the_stated_ones():
    x = np.array([2.5, 10, 80])
    np.testing.assert_allclose(
        bl.StudentT().hypers()["df"].log_prob(x), stats.gamma.logpdf(x, 2, loc=2, scale=10)
    )
    expected = stats.invgamma.logpdf(x**2, 2, scale=2 * 3**2) + np.log(2 * x)
    np.testing.assert_allclose(InverseChi(4, 3).log_prob(x), expected)
