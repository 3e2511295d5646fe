"""With every hyperparameter fixed, a Gaussian process has closed forms to compare with."""

import pickle
import tracemalloc

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from support import assert_draws_match

import bayeslin as bl
from bayeslin.gp.kernels.standard import RBF, Constant, Linear, Matern, Periodic, RationalQuadratic
from bayeslin.model.families.student_t import StudentT

PAIRS = {
    "rbf": (RBF([0.7, 2], 3), 3 * sk.RBF([0.7, 2]), 2),
    **{
        f"matern {nu}": (Matern(nu, [1, 2], 3), 3 * sk.Matern([1, 2], nu=nu), 2)
        for nu in (0.5, 1.5, 2.5)
    },
    "rational quadratic": (RationalQuadratic(0.6, 0.8, 2), 2 * sk.RationalQuadratic(0.8, 0.6), 2),
    "periodic": (Periodic(1.7, 0.9, 2), 2 * sk.ExpSineSquared(0.9, 1.7), 1),
    "linear": (Linear(2), 2 * sk.DotProduct(0, "fixed"), 2),
    "constant": (Constant(2), sk.ConstantKernel(2), 2),
    "sum and product": (
        (RBF(1, 2) + Constant(3)) * Linear(0.5) + Periodic(2, 1, 1) * Matern(2.5, 3, 1),
        (2 * sk.RBF(1) + 3) * 0.5 * sk.DotProduct(0, "fixed")
        + sk.ExpSineSquared(1, 2) * sk.Matern(3, nu=2.5),
        1,
    ),
}
KERNEL = Matern(1.5, [1, 2], 1.5) + Linear(0.3)


def wavy(rng, rows=30, columns=2):
    X = rng.normal(1, 1, (rows, columns))
    return X, 2 + np.sin(2 * X[:, 0]) + 0.3 * rng.standard_normal(rows)


def assert_same_fit(ours, theirs, new, rtol=1e-8):
    for noise in (True, False):
        a, b = ours.predict(new, noise=noise), theirs.predict(new, noise=noise)
        np.testing.assert_allclose([a.mean, a.sd], [b.mean, b.sd], rtol=rtol)
    assert ours.log_evidence == pytest.approx(theirs.log_evidence, rel=rtol)


@pytest.mark.parametrize("name", PAIRS)
def test_mean_sd_and_evidence_equal_scikit_learn(name, rng):
    ours, theirs, columns = PAIRS[name]
    (X, y), new = wavy(rng, 250, columns), wavy(rng, 7, columns)[0]
    weights = rng.uniform(0.5, 2, len(y))
    fit = bl.fit(X, y, prior=bl.GP(ours), sigma=0.3, intercept=False, weights=weights)
    peer = GaussianProcessRegressor(theirs, alpha=0.09 / weights, optimizer=None).fit(X, y)
    mean, sd = peer.predict(new, return_std=True)
    assert fit.method == "conjugate"
    assert fit.log_evidence == pytest.approx(peer.log_marginal_likelihood_value_, rel=1e-10)
    np.testing.assert_allclose(fit.predict(new, noise=False).mean, mean, rtol=1e-8)
    np.testing.assert_allclose(fit.predict(new, noise=False).sd, sd, rtol=1e-8)
    np.testing.assert_allclose(fit.predict(new, weights=[4] * 7).sd, np.hypot(sd, 0.15), rtol=1e-8)


@pytest.mark.parametrize(("intercept", "shift"), [(True, 0), (True, 1e6), (False, 0)])
def test_a_linear_kernel_is_the_conjugate_linear_model(intercept, shift, rng):
    X, y = wavy(rng)
    X, shared = X + shift, {"sigma": 0.4, "intercept": intercept}
    process = bl.fit(X, y, prior=bl.GP(Linear(0.7**2)), **shared)
    line = bl.fit(X, y, prior=bl.Normal(scale=0.7), method="conjugate", **shared)
    assert_same_fit(process, line, X[:5] + 1, rtol=1e-7)
    assert process.intercept == pytest.approx(line.intercept)
    assert process.intercept_sd == pytest.approx(line.intercept_sd)


def test_a_normal_intercept_is_a_constant_kernel_about_its_mean(rng):
    X, y = wavy(rng)
    fit = bl.fit(X, y, prior=bl.GP(KERNEL), sigma=0.3, intercept=dist.Normal(1.0, 2.0))
    cov = (KERNEL + Constant(4))(X) + 0.09 * np.eye(len(y))
    assert fit.log_evidence == pytest.approx(stats.multivariate_normal(cov=cov).logpdf(y - 1))
    assert fit.intercept == pytest.approx(1 + 4 * np.linalg.solve(cov, y - 1).sum())
    assert fit.intercept_sd**2 == pytest.approx(4 - 16 * np.linalg.inv(cov).sum())


def test_counts_and_repeated_x_have_the_density_of_all_the_rows(rng):
    X, y = wavy(rng)
    X[:10] = X[10:20]
    counts, weights = rng.integers(0, 4, len(y)), rng.uniform(0.5, 2, len(y))
    shared = {"prior": bl.GP(KERNEL), "sigma": 0.3, "intercept": False}
    counted = bl.fit(X, y, weights=weights, counts=counts, **shared)
    X, y, weights = (np.repeat(values, counts, axis=0) for values in (X, y, weights))
    assert_same_fit(counted, bl.fit(X, y, weights=weights, **shared), X[:5] + 0.1)
    cov = KERNEL(X) + np.diag(0.09 / weights)
    assert counted.log_evidence == pytest.approx(stats.multivariate_normal(cov=cov).logpdf(y))


def test_the_kernel_of_the_book_gives_its_evidence_on_mauna_loa(reference):
    table, book = reference("papers/mauna_loa")
    t = book["theta"]

    def fit(given, **options):
        kernel = (
            RBF(given(t["t2"]), given(t["t1"] ** 2))
            + RBF(given(t["t4"]), given(t["t3"] ** 2)) * Periodic(1, given(t["t5"]), 1)
            + RationalQuadratic(given(t["t8"]), given(t["t7"]), given(t["t6"] ** 2))
            + RBF(given(t["t10"]), given(t["t9"] ** 2))
        )
        options |= {"prior": bl.GP(kernel), "sigma": given(t["t11"]), "intercept": False}
        return bl.fit(table.year, table.co2 - table.co2.mean(), **options)

    assert fit(float).log_evidence == pytest.approx(-108.63, abs=0.005)
    best = fit(bl.near, method="mle")
    assert best.log_evidence >= book["log_marginal_likelihood"]


@pytest.mark.parametrize("intercept", [True, False, dist.Normal(1.0, 2.0)])
def test_with_every_point_inducing_the_bound_is_the_evidence(intercept, rng):
    X, y = wavy(rng)
    shared = {"sigma": 0.3, "intercept": intercept, "weights": rng.uniform(0.5, 2, len(y))}
    exact = bl.fit(X, y, prior=bl.GP(KERNEL), **shared)
    for inducing in (len(y), 500, X):
        sparse = bl.fit(X, y, prior=bl.GP(KERNEL, inducing), **shared)
        assert_same_fit(sparse, exact, X[:5] + 0.2, rtol=1e-6)
        assert sparse.intercept == pytest.approx(exact.intercept)
        rows = exact.model.design.rows
        np.testing.assert_allclose(
            sparse.posterior.log_likelihood(rows), exact.posterior.log_likelihood(rows), atol=1e-6
        )


def test_the_bound_is_titsias_formula_and_lies_below_the_evidence(rng):
    X, y = wavy(rng)
    Z = pd.DataFrame(rng.normal(1, 1, (6, 2)), columns=["a", "b"])
    frame, shared = pd.DataFrame(X, columns=["a", "b"]), {"sigma": 0.3, "intercept": False}
    fit = bl.fit(frame, y, prior=bl.GP(KERNEL, Z[["b", "a"]]), **shared)
    Q = KERNEL(X, Z) @ np.linalg.solve(KERNEL(Z), KERNEL(Z, X))
    bound = stats.multivariate_normal(cov=Q + 0.09 * np.eye(len(y))).logpdf(y)
    assert fit.log_evidence == pytest.approx(bound - np.trace(KERNEL(X) - Q) / 0.18)
    assert fit.log_evidence < bl.fit(X, y, prior=bl.GP(KERNEL), **shared).log_evidence - 1
    assert "More of them" in repr(fit)


@pytest.mark.parametrize("noise", [True, False])
def test_samples_are_joint_across_rows(noise, rng):
    X, y = wavy(rng)
    new = np.array([[1, 1], [1.1, 1], [6, 6], [6.3, 6], [1, 1]])
    fit = bl.fit(X, y, prior=bl.GP(RBF(1, 2)), sigma=0.3, intercept=dist.Normal(0.0, 3.0))
    peer = GaussianProcessRegressor(2 * sk.RBF(1) + 9, alpha=0.09, optimizer=None).fit(X, y)
    mean, cov = peer.predict(new, return_cov=True)
    draws = fit.sample(new, noise=noise)
    assert draws.shape == (1000, 5)
    assert np.array_equal(draws[:, 0], draws[:, 4]) != noise
    mix = np.vstack([np.eye(5), [1, -1, 0, 0, 0], [0, 0, 1, -1, 0]])
    sd = np.sqrt(np.diag(mix @ (cov + noise * 0.09 * np.eye(5)) @ mix.T))
    assert_draws_match((draws @ mix.T)[None], mix @ mean, sd)


def test_log_likelihood_equals_refitting_without_one_copy_of_the_row(rng):
    X, y = wavy(rng, 8)
    X[1] = X[0]
    weights, counts = rng.uniform(0.5, 2, 8), np.array([1, 2, 3, 1, 1, 1, 1, 1])
    shared = {"prior": bl.GP(KERNEL), "sigma": 0.3, "weights": weights}
    fit = bl.fit(X, y, counts=counts, **shared)
    refits = [bl.fit(X, y, counts=counts - out, **shared) for out in np.eye(8)]
    held_out = [f.score(X[[i]], y[[i]], weights[[i]]).log_density for i, f in enumerate(refits)]
    np.testing.assert_allclose(fit.posterior.log_likelihood(fit.model.design.rows), [held_out])


def test_a_pickle_predicts_the_same_and_leaves_the_factorization_out(rng):
    X, y = wavy(rng, 300)
    fit = bl.fit(X, y, prior=bl.GP(KERNEL), sigma=0.3)
    stored = pickle.dumps(fit)
    assert len(stored) < 300 * 300
    assert_same_fit(pickle.loads(stored), fit, X[:5])


def test_memory_stays_small_with_many_rows_to_fit_and_to_predict(rng):
    X, y = wavy(rng, 60_000)
    tracemalloc.start()
    fit = bl.fit(X, y, prior=bl.GP(RBF(1, 1), inducing=200), sigma=0.3)
    error = fit.predict(X).mean - y
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 200 * 8 / 2
    assert error.std() == pytest.approx(0.3, rel=0.02)


def test_no_rows_give_empty_predictions(rng):
    fit = bl.fit(*wavy(rng), prior=bl.GP(KERNEL), sigma=0.3)
    assert fit.predict(np.empty((0, 2))).sd.shape == (0,)
    assert fit.sample(np.empty((0, 2))).shape == (1000, 0)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (15_001, {}, "inducing="),
        (4_000, {"method": "nuts"}, "method='map'"),
        (9, {"method": "conjugate"}, "a number for sigma"),
        (9, {"likelihood": StudentT()}, "likelihood='normal'"),
        (9, {"intercept": dist.Laplace()}, "must be normal"),
        (9, {"prior": bl.GP(RBF([1, 2, 3]))}, "3 values"),
        (9, {"prior": bl.GP(inducing=np.ones((3, 5)))}, "5 columns"),
        (9, {"starts": 0}, "whole number"),
    ],
)
def test_what_cannot_be_done_is_refused_with_a_remedy(rows, options, message, rng):
    with pytest.raises(bl.InputError, match=message):
        bl.fit(*wavy(rng, rows), **({"prior": "gp"} | options))
