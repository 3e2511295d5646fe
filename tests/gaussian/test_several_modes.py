"""Posteriors with several modes: bad leverage under robust noise, and the horseshoe's pairs."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import assert_draws_match, regression

import bayeslin as bl
from bayeslin.api import model_of
from bayeslin.gaussian.robust.resistant import resistant_fit
from bayeslin.gaussian.sampling.local_modes import log_density_and_gradient
from bayeslin.gaussian.sampling.local_scales import local_coordinates
from bayeslin.gaussian.system import system_of


def leverage(rows=100, columns=1, moved=10, seed=0):
    """A slope of 2 and noise of 0.5, with the first rows moved to x near 8 and y near -5."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    y = 2 * X[:, 0] + 0.5 * rng.standard_normal(rows)
    X[:moved, 0], y[:moved] = rng.normal([[8], [-5]], 0.5, (2, moved))
    return X, y


def test_nuts_gives_the_posterior_that_quadrature_over_both_modes_does():
    X, y = leverage()
    fit = bl.fit(X, y, prior="flat", likelihood=bl.StudentT(3), intercept=False)
    slopes, sigmas = np.linspace(-1.5, 3, 451), np.geomspace(0.2, 5, 100)
    logs = stats.t.logpdf(y, 3, slopes[:, None, None] * X[:, 0], sigmas[:, None]).sum(-1)
    mass = special.softmax(logs).sum(1)
    assert np.sum(np.diff(np.sign(np.diff(special.logsumexp(logs, 1)))) < 0) == 2, "two modes"
    mean = mass @ slopes
    sd = np.sqrt(mass @ (slopes - mean) ** 2)
    assert_draws_match(fit.posterior.chains.values["coef"][..., 0], mean, sd)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "mle"},
        {"method": "map"},
        {"method": "map", "prior": "laplace"},
        {"method": "svi"},
        {"method": "svi", "guide": "full"},
        {"method": "nuts"},
        {"prior": "horseshoe"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:The full guide is a poor")  # only its centre is tested
def test_every_method_finds_the_mode_that_holds_the_mass(options):
    fit = bl.fit(*leverage(columns=4), likelihood="student_t", **options)
    np.testing.assert_allclose(fit.coef, [2, 0, 0, 0], atol=0.25)
    assert set(fit.discounted().index[:10]) == set(range(10))


def test_the_errors_of_maximum_likelihood_give_no_credit_to_rows_that_it_ignores():
    fits = [bl.fit(*leverage(seed=s), likelihood="student_t", method="mle") for s in range(40)]
    errors = np.array([(fit.coef[0] - 2) / fit.coef_sd[0] for fit in fits])
    assert np.mean(np.abs(errors) < 2) >= 0.85


def hidden_cluster(rng):
    """A fifth of the rows are ordinary in each column, but break the columns' correlation."""
    X = rng.standard_normal((200, 6)) + 4 * rng.standard_normal((200, 1))
    y = X[:, 0] - X[:, 1] + 0.3 * rng.standard_normal(200)
    X[:40, :2] += [4, -4]
    return X, y, 40


def two_clusters(rng):
    X, y = leverage(100, 5, 15)
    X[15:30, 1], y[15:30] = rng.normal([[-9], [7]], 0.5, (2, 15))
    return X, y, 30


def with_a_category(rng):
    X, y = leverage(150, 2, 15)
    level = np.append(np.arange(149) % 20, 20)  # the last level has one row
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "g": pd.Categorical(level)})
    return frame, y + 3 * rng.standard_normal(21)[level], 15


@pytest.mark.parametrize("prior", ["flat", "normal"])
@pytest.mark.parametrize(
    "case",
    [hidden_cluster, two_clusters, with_a_category, lambda _: (*leverage(5000, 8, 1500), 1500)],
)
def test_the_resistant_fit_leaves_out_the_bad_rows_and_few_others(rng, case, prior):
    X, y, bad = case(rng)
    far = resistant_fit(model_of(X, y, prior=prior)).far
    assert far[:bad].all() and far[bad:].mean() < 0.03


def test_the_resistant_fit_ignores_units_origins_and_the_order_of_the_rows(rng):
    X, y, _ = two_clusters(rng)
    order = rng.permutation(100)
    first = resistant_fit(model_of(X, y))
    second = resistant_fit(model_of((X * [1e3, -1, 1e-3, 1, 5] + 50)[order], 7 - 100 * y[order]))
    np.testing.assert_array_equal(second.far, first.far[order])
    assert second.sigma == pytest.approx(100 * first.sigma, rel=1e-3)


@pytest.mark.parametrize("shape", [(10, 2), (40, 30), (30, 60)])
def test_the_resistant_fit_seldom_finds_outliers_in_normal_noise(shape):
    found = [resistant_fit(model_of(*regression(*shape, seed))).far.any() for seed in range(20)]
    assert np.mean(found) <= 0.1


@pytest.mark.parametrize("method", ["mle", "map", "nuts"])
def test_a_huber_fit_that_bad_leverage_has_pulled_says_so(method):
    with pytest.warns(bl.DataWarning, match="Most rows agree.*'student_t'"):
        fit = bl.fit(*leverage(columns=4), likelihood="huber", method=method)
    assert fit.coef[0] < 1 and "student_t" in repr(fit)


def test_too_many_outliers_for_the_default_tails_get_a_remedy_that_works(rng):
    X = rng.standard_normal((100, 3))
    y = X @ [2, -1, 1] + rng.standard_normal(100) + 30 * (np.arange(100) < 33)
    with pytest.warns(bl.DataWarning, match=r"StudentT\(df=1\)"):
        bl.fit(X, y, likelihood="student_t", method="map")
    fit = bl.fit(X, y, likelihood=bl.StudentT(df=1), method="map")
    np.testing.assert_allclose(fit.coef, [2, -1, 1], atol=0.5)


def test_two_modes_of_like_mass_are_reported():
    # By quadrature of the likelihood, take the number of moved rows that best balances the two.
    slopes, sigmas = np.linspace(-1.5, 3, 226), np.geomspace(0.2, 5, 50)

    def log_odds(X, y):
        logs = stats.t.logpdf(y, 2, slopes[:, None, None] * X[:, 0], sigmas[:, None]).sum(-1)
        return special.logsumexp(logs[slopes > 1]) - special.logsumexp(logs[slopes <= 1])

    X, y = min((leverage(moved=m) for m in range(10, 22)), key=lambda data: abs(log_odds(*data)))
    assert abs(log_odds(X, y)) < 3
    with pytest.warns(bl.ConvergenceWarning, match="several modes"):
        bl.fit(X, y, prior="flat", likelihood=bl.StudentT(2), intercept=False, method="map")


def durations(noise_columns, effect=0.002):
    """Two times near 1.7e9, of which only the difference matters."""
    rng = np.random.default_rng(0)
    start, length = 1.7e9 + rng.uniform(0, 3e7, 400), rng.uniform(60, 3600, 400)
    X = np.column_stack([start, start + length, rng.standard_normal((400, noise_columns))])
    return X, effect * length + rng.standard_normal(400)


@pytest.mark.parametrize("noise_columns", [3, 30])
@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_the_horseshoe_finds_two_columns_that_matter_only_together(method, noise_columns):
    X, y = durations(noise_columns)
    fit, known = bl.fit(X, y, prior="horseshoe", method=method), bl.fit(X[:, :2], y, method="ols")
    np.testing.assert_allclose(fit.coef[:2], known.coef, atol=known.coef_sd[0] / 2)
    np.testing.assert_allclose(fit.coef_sd[:2], known.coef_sd, rtol=0.1)
    assert fit.sigma == pytest.approx(known.sigma, rel=0.02)


def test_the_horseshoe_leaves_such_a_pair_at_zero_if_it_has_no_effect():
    assert np.abs(bl.fit(*durations(3, 0.0), prior="horseshoe").coef[:2]).max() < 1e-7


def test_between_no_effect_and_a_clear_one_the_horseshoe_reports_both_modes(recwarn):
    effects = np.arange(4e-4, 8e-4, 2e-5)
    fits = [bl.fit(*durations(3, effect), prior="horseshoe", draws=200) for effect in effects]
    is_reported = np.array(["several modes" in " ".join(fit.posterior.notes) for fit in fits])
    is_found = np.array([fit.coef[1] > 1e-4 for fit in fits])
    first, last = np.flatnonzero(is_reported)[[0, -1]]
    assert not is_found[:first].any() and is_found[last:].all() and 0 < first <= last < 19


@pytest.mark.parametrize("shape", [(20, 4), (6, 9)])
def test_the_gradient_that_climbs_the_horseshoe_is_that_of_the_sampled_density(rng, shape):
    model = model_of(*regression(*shape), prior="horseshoe")
    form = local_coordinates(system_of(model))
    position = rng.standard_normal(form.scales_size)
    slopes = [
        (form.unfold(position + step).log_density - form.unfold(position - step).log_density) / 2e-5
        for step in 1e-5 * np.eye(len(position))
    ]
    np.testing.assert_allclose(log_density_and_gradient(form, position)[1], slopes, atol=1e-3)
