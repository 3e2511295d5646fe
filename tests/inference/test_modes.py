"""Every solver and SVI, against scikit-learn and against each other."""

from functools import cache

import numpy as np
import numpyro.distributions as dist
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, stats
from sklearn import linear_model
from support import regression

import bayeslin as bl
from bayeslin.model.priors.elastic_net import penalty_density

SPARSE = ["auto", "coordinate", "proximal", "owlqn", "svi"]
ALL = [*SPARSE, "lbfgs", "newton", "gradient"]
PAIRS = [(s, a) for s in SPARSE for a in (1.0, 0.5)] + [(s, 0.0) for s in ALL]


def mode(X, y, solver, **settings):
    route = {"method": "svi"} if solver == "svi" else {"method": "map", "solver": solver}
    return bl.fit(X, y, **route, **settings)


@cache
def case(name):
    X, y = regression(20, 40) if name == "wide" else regression(60, 8)
    rng = np.random.default_rng(1)
    if name == "collinear":
        X[:, 7] = X[:, 0] + 0.003 * X[:, 0].std() * rng.normal(size=60)
    return X, y, rng.uniform(0.2, 3, 60) if name == "weighted" else np.ones(len(y))


@cache
def by_scikit_learn(name, penalty, a):
    X, y, weights = case(name)
    sd = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal())
    peer = linear_model.Ridge(penalty, solver="svd") if penalty else linear_model.LinearRegression()
    if a:
        peer = linear_model.ElasticNet(penalty / weights.sum(), l1_ratio=a, tol=1e-14)
        peer.set_params(max_iter=10**7)
    peer.fit(X / sd, y, sample_weight=weights)
    return peer.coef_ / sd, peer.intercept_


@pytest.mark.parametrize("name", ["tall", "wide", "weighted", "collinear"])
@pytest.mark.parametrize(("solver", "a"), PAIRS)
def test_the_mode_is_that_of_scikit_learn(name, solver, a):
    (X, y, weights), (coef, intercept) = case(name), by_scikit_learn(name, 20.0, a)
    assert not a or 0 < np.count_nonzero(coef) < len(coef)
    fit = mode(X, y, solver, prior=bl.ElasticNet(penalty=20, l1_ratio=a), weights=weights)
    assert_allclose([fit.intercept, *fit.coef], [intercept, *coef], atol=1e-6, rtol=0)
    assert_array_equal(fit.coef == 0, coef == 0)
    assert (fit.penalty, fit.l1_ratio) == (20, a)


@pytest.mark.parametrize("name", ["tall", "weighted", "collinear"])
@pytest.mark.parametrize("solver", ALL)
def test_the_flat_mode_is_least_squares(name, solver):
    X, y, weights = case(name)
    if (name, solver) == ("collinear", "gradient"):
        with pytest.warns(bl.ConvergenceWarning, match="after 5,000 iterations"):
            mode(X, y, solver, prior="flat", max_iter=5000)
        return
    fit = mode(X, y, solver, prior="flat", weights=weights)
    assert_allclose(fit.coef, by_scikit_learn(name, 0.0, 0.0)[0], atol=1e-6, rtol=0)


@pytest.mark.parametrize("seed", range(40))
def test_the_optimality_conditions_hold_on_awkward_problems(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(3, 40), rng.integers(3, 300)
    X = rng.normal(size=(n, p)) + rng.choice([0, 3, 30]) * rng.normal(size=(n, 1))
    X = np.round(X) if seed % 3 == 0 else X  # ties
    X[:, 1], y = X[:, 0], X[:, :3].sum(axis=1) + rng.normal(size=n)
    X, y, a = X - X.mean(axis=0), y - y.mean(), rng.choice([1, 1, 0.99, 0.1])
    penalty = np.abs(y @ X).max() * 10 ** rng.uniform(-6, 0)
    coef = mode(
        X, y, "auto", prior=bl.ElasticNet(penalty=penalty, l1_ratio=a), standardize=False
    ).coef
    pull = ((y - X @ coef) @ X / penalty - (1 - a) * coef) / a
    assert np.all(np.abs(pull) < 1 + 1e-4)
    assert_allclose(pull[coef != 0], np.sign(coef[coef != 0]), atol=1e-4)


@pytest.mark.parametrize("solver", ALL)
def test_ridge_fits_the_numbers_one_to_thirty(rng, solver):
    X = np.arange(1, 31).reshape(10, 3)
    y = 2 * X[:, :1] + rng.normal(size=(10, 1))
    with pytest.warns(bl.DataWarning, match="'x0', 'x1', 'x2' are linearly dependent"):
        bl.fit(X, y, method="ols")
    fit = mode(X, y, solver, prior=bl.Normal(penalty=1), standardize=False)
    assert_allclose(fit.coef, linear_model.Ridge(1).fit(X, y[:, 0]).coef_, atol=1e-6)


@pytest.mark.parametrize("solver", ALL)
def test_the_history_runs_from_zero_to_the_mode_in_the_datas_units(solver):
    X, y, _ = case("tall")
    fit = mode(X, y, solver, prior=bl.Normal(penalty=9), history=True)
    objective, coef, intercept = fit.history
    rss = np.sum((y - intercept[:, None] - coef @ X.T) ** 2, axis=1)
    assert_allclose(objective, (rss + 9 * np.sum((coef * X.std(axis=0)) ** 2, axis=1)) / 2)
    assert not coef[0].any() and objective[-1] == pytest.approx(objective.min())
    assert_allclose(coef[-1], fit.coef)


def test_gradient_descent_takes_the_step_that_it_is_given_unless_it_diverges():
    X, y, _ = case("tall")
    fit = mode(X, y, "gradient", prior="flat", step=0.002, history=True)
    assert_allclose(fit.history.coef[1], 0.002 * (y - y.mean()) @ X / X.var(axis=0))
    with pytest.raises(bl.InputError, match=r"diverges with step=0\.1"):
        mode(X, y, "gradient", prior="flat", step=0.1)


@pytest.mark.parametrize("solver", ["lbfgs", "newton", "gradient"])
def test_a_smooth_solver_names_those_that_take_an_l1_term(solver):
    with pytest.raises(bl.UnsupportedError, match="'coordinate', 'proximal', 'owlqn'"):
        mode(*regression(), solver, prior="laplace")


@pytest.mark.parametrize("solver", ["coordinate", "proximal", "owlqn", "svi"])
def test_stopping_early_warns(solver):
    with pytest.warns(bl.ConvergenceWarning, match="not converged after 2 iterations"):
        mode(*case("tall")[:2], solver, prior="laplace", max_iter=2)


@pytest.mark.parametrize("a", [0, 0.4, 1])
def test_the_learned_strength_is_set_under_the_normal_prior_of_equal_variance(a):
    X, y, _ = case("tall")
    Z, centred = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
    moment = [
        integrate.quad(lambda w, k=k: w**k * np.exp(-a * w - (1 - a) * w**2 / 2), 0, np.inf)[0]
        for k in (0, 2)
    ]

    def at(log_tau):
        cov = np.eye(60) + np.exp(2 * log_tau) * moment[1] / moment[0] * Z @ Z.T
        rss = centred @ np.linalg.solve(cov, centred)
        prior = stats.halfcauchy.logpdf(np.exp(log_tau), scale=8**-0.5) + log_tau
        return (np.linalg.slogdet(cov)[1] + 59 * np.log(rss)) / 2 - prior, np.sqrt(rss / 59)

    log_tau = optimize.minimize_scalar(lambda u: at(u)[0], (-2, 0), tol=1e-10).x
    sigma = at(log_tau)[1]
    l1, l2 = a * sigma / np.exp(log_tau), (1 - a) / np.exp(2 * log_tau)
    fit, by_svi = (mode(X, y, s, prior=bl.ElasticNet(l1_ratio=a)) for s in ("auto", "svi"))
    assert (fit.sigma, fit.penalty) == pytest.approx((sigma, l1 + l2), rel=1e-5)
    assert fit.l1_ratio == pytest.approx(l1 / (l1 + l2), rel=1e-5)
    stated = mode(X, y, "auto", prior=bl.ElasticNet(penalty=fit.penalty, l1_ratio=fit.l1_ratio))
    assert_allclose([by_svi.coef, stated.coef], [fit.coef, fit.coef], atol=1e-8)
    if a in (0, 1):
        assert_array_equal(fit.coef, mode(X, y, "auto", prior="lasso" if a else "ridge").coef)


def test_the_priors_variance_is_continuous_where_its_formula_changes():
    ratios = 1 - np.geomspace(1e-6, 1e-3, 50)
    found = [penalty_density("scale", 1.0, a).variance(1.0, 1.0) for a in ratios]
    assert_allclose(found, 2 / (ratios**2 + 5 * (1 - ratios)), rtol=1e-4)


@pytest.mark.parametrize(
    ("prior", "method"),
    [("normal", "conjugate"), ("normal", "map"), ("laplace", "map"), ("elastic_net", "map")],
)
def test_units_and_repeated_rows_do_not_change_the_fit(rng, prior, method):
    (X, y, _), counts = case("tall"), rng.integers(0, 4, 60)
    fit = bl.fit(X.repeat(counts, axis=0), y.repeat(counts), prior=prior, method=method)
    stretch, settings = np.geomspace(1e-4, 1e4, 8), {"prior": prior, "method": method}
    other = bl.fit((X + 1e4) * stretch, 1e6 * y, counts=counts, weights=50, **settings)
    assert_allclose(other.coef * stretch / 1e6, fit.coef, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("family", [bl.Normal, bl.Laplace])
def test_a_very_strong_prior_leaves_the_intercept_alone(family):
    X, y = regression()
    fit = mode(X, y + 100, "auto", prior=family(penalty=1e12))
    assert np.abs(fit.coef).max() < 1e-7 and fit.intercept == pytest.approx(y.mean() + 100)


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_the_normal_mode_is_the_exact_mean_with_free_columns_and_an_intercept_prior(solver):
    X, y = regression()
    X[:, 3] = 4.0
    settings = {"prior": bl.Normal(scale=0.3, loc=0.1, free=[1]), "sigma": 1.2}
    settings["intercept"] = dist.Normal(0.0, 0.5)
    fit, exact = mode(X, y, solver, **settings), bl.fit(X, y, **settings)
    assert_allclose([fit.intercept, *fit.coef], [exact.intercept, *exact.coef], rtol=1e-8)
    assert fit.coef[3] == 0


def test_an_exact_wide_lasso_is_the_interpolation_of_least_l1_norm():
    X, y = (np.concatenate([part, (part + part[::-1] * 2) / 3]) for part in regression(8, 20))
    with pytest.warns(bl.DataWarning, match="fits y exactly"):
        fit = mode(X, y, "auto", prior="laplace")
    Z = ((X - X.mean(axis=0)) / X.std(axis=0))[:7]
    least = optimize.linprog(np.ones(40), A_eq=np.c_[Z, -Z], b_eq=(y - y.mean())[:7]).x
    assert_allclose(fit.coef * X.std(axis=0), least[:20] - least[20:], atol=1e-6)


def test_weights_in_the_units_of_a_huge_response_do_not_look_like_an_exact_fit():
    (X, y), lasso = regression(), {"prior": "laplace", "method": "map"}
    huge = bl.fit(X, 1e16 * y, weights=np.full(len(y), 1e-32), **lasso)
    assert huge.sigma == pytest.approx(bl.fit(X, y, **lasso).sigma)
