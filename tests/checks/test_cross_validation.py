import tracemalloc

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from support import regression

import bayeslin as bl
from bayeslin.api import model_of
from bayeslin.checks import held_out
from bayeslin.checks.importance import psis
from bayeslin.posteriors.base import Chains
from bayeslin.posteriors.draws import LinearDraws

KERNEL = bl.kernels.RBF(lengthscale=5, variance=4)


def refitted(X, y, weights, **model):
    """The log density of each row under a fit to the others."""
    found = []
    for i in range(len(y)):
        rest = bl.fit(X, y, weights=weights * (np.arange(len(y)) != i), **model)
        found.append(rest.score(X[[i]], y[[i]], weights=weights[[i]])["log_density"])
    return np.array(found)


@pytest.mark.parametrize(
    ("shape", "model"),
    [
        ((12, 2), {"prior": "flat", "sigma": 1}),
        ((12, 30), {"prior": bl.Normal(scale=0.3, free=[0]), "sigma": 1}),
        ((12, 2), {"prior": bl.GP(KERNEL), "sigma": 1}),
    ],
)
def test_with_known_scales_loo_is_exactly_refitting(shape, model):
    (X, y), weights = regression(*shape), np.linspace(0.5, 2, 12)
    found = bl.loo(bl.fit(X, y, weights=weights, **model))
    np.testing.assert_allclose(found.elpd_i, refitted(X, y, weights, **model), rtol=1e-7)


@pytest.mark.parametrize("columns", [3, 60])
def test_with_learned_scales_loo_is_refitting_within_monte_carlo_error(columns):
    import numpyro.distributions as dist

    (X, y), weights = regression(25, columns), np.ones(25)
    model = {"prior": bl.Normal(tau=dist.HalfNormal(1.0)), "standardize": False}
    X = X / X.std(axis=0)
    found = bl.loo(bl.fit(X, y, draws=5000, **model))
    np.testing.assert_allclose(found.elpd_i, refitted(X, y, weights, **model), atol=0.05)


SDS = {
    "laplace": (bl.Laplace(tau=1.0), lambda rng, size: np.sqrt(2 * rng.exponential(size=size))),
    "horseshoe": (
        bl.Horseshoe(tau=0.5, slab=3.0),
        lambda rng, size: ((0.5 * rng.standard_cauchy(size)) ** -2 + 3.0**-2) ** -0.5,
    ),
}


@pytest.mark.filterwarnings("ignore:Pareto k")  # the scales of a horseshoe still follow each row
@pytest.mark.parametrize(("prior", "draw_sds"), SDS.values(), ids=list(SDS))
def test_wide_sparse_fits_match_the_evidence_with_and_without_each_row(rng, prior, draw_sds):
    """So few rows can be integrated by brute force, over sds drawn from the prior."""
    X, sds = rng.normal(size=(5, 12)), draw_sds(rng, (50_000, 12))
    y, cov = 3 * X[:, 0] + rng.normal(size=5), np.eye(5) + (X * sds[:, None] ** 2) @ X.T

    def evidence(rows):
        part = cov[:, rows][:, :, rows]
        square = np.linalg.solve(part, y[rows]) @ y[rows]
        return np.exp(-square / 2) / np.sqrt(np.linalg.det(2 * np.pi * part))

    each = evidence(np.arange(5))
    expected = [np.log(each.mean() / evidence(np.arange(5) != i).mean()) for i in range(5)]

    kept = rng.choice(len(each), 1000, p=each / each.sum())
    guess = sds[kept] * rng.normal(size=(1000, 12))
    missed = np.linalg.solve(cov[kept], (y - guess @ X.T - rng.normal(size=(1000, 5)))[..., None])
    draws = {"coef": guess + sds[kept] ** 2 * (missed[..., 0] @ X), "intercept": np.zeros(1000)}
    model = model_of(X, y, prior=prior, sigma=1, intercept=False, standardize=False)
    draws |= {name: np.full(1000, value) for name, value in model.hypers.items()}
    chains = Chains({name: values[None] for name, values in draws.items()}, {})
    found = bl.loo(bl.Fit(LinearDraws(model, chains), "gibbs", 0))
    assert "integrated out for 5 of the rows" in str(found)
    wrong = np.flatnonzero(np.abs(found.elpd_i - expected) > 0.05)
    assert set(wrong) <= set(found.unreliable) and len(found.unreliable) <= 1


def test_a_sampler_gives_what_arviz_finds_in_its_tree():
    X, y = regression()
    fit = bl.fit(X, y, prior="laplace", method="gibbs", weights=np.linspace(1, 2, 60))
    ours, theirs = bl.loo(fit), arviz_stats.loo(fit.idata, reff=1.0, pointwise=True)
    assert isinstance(ours, type(theirs))
    for field in ("elpd", "p", "elpd_i", "pareto_k", "good_k", "n_data_points"):
        np.testing.assert_allclose(ours[field], theirs[field], rtol=1e-6)
    assert ours.se == pytest.approx(theirs.se, rel=1 / 60)  # versions divide by n or n - 1


@pytest.mark.parametrize("model", [{}, {"prior": bl.GP(KERNEL), "sigma": 1}])
def test_counts_give_what_repeated_rows_give(rng, model):
    (X, y), counts = regression(30, 2), rng.integers(1, 4, 30)
    tables = []
    for data in ((X, y, counts), (X.repeat(counts, axis=0), y.repeat(counts), None)):
        fit = bl.fit(*data[:2], counts=data[2], **model)
        flat = bl.fit(*data[:2], counts=data[2], prior="flat")
        tables.append(bl.compare({"fit": fit, "flat": flat}).to_numpy(float))
    np.testing.assert_allclose(*tables, rtol=1e-4, atol=1e-4)


def test_many_rows_give_the_same_score_from_fewer_draws(monkeypatch):
    X, y = regression(1000)
    X[3] *= 20
    y[3] = 5 + (y[3] - 5) * 20
    fit = bl.fit(X, y, prior="laplace", method="gibbs", draws=250)
    with pytest.warns(bl.ConvergenceWarning, match="row 3"):
        full = bl.loo(fit)
        monkeypatch.setattr(held_out, "MAX_SMOOTHED", 500)
        quick = bl.loo(fit)
    assert quick.elpd == pytest.approx(full.elpd, abs=0.5)
    assert quick.unreliable == full.unreliable
    assert "subsample" in str(quick) and "subsample" not in str(full)


def test_many_rows_need_no_array_of_draws_by_rows():
    fit = bl.fit(*regression(40_000))
    tracemalloc.start()
    found = bl.loo(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 40_000 * 8 / 10
    assert found.p == pytest.approx(6, abs=1)


def test_a_row_that_the_fit_leans_on_is_named():
    X, y = regression()
    y[4] += 40
    frame = pd.DataFrame(X, index=[f"id{i}" for i in range(60)])
    with pytest.warns(bl.ConvergenceWarning, match="row 'id4'"):
        found = bl.loo(bl.fit(frame, y))
    assert found.unreliable == ("id4",) and found.warning
    assert found.pareto_k.sel(row="id4") > 0.7


def test_a_level_seen_once_under_a_flat_prior_is_unreliable_and_not_nan():
    X, y = regression()
    with pytest.warns(bl.ConvergenceWarning, match="row 8"):
        found = bl.loo(bl.fit(np.c_[X, np.arange(60) == 8], y, prior="flat"))
    assert np.isfinite(found.elpd)


def test_the_weights_of_each_row_sum_to_one_even_if_the_draws_agree(rng):
    log_weights, k = psis(np.column_stack([rng.normal(0, 0.1, 500), np.zeros(500)]))
    np.testing.assert_allclose(np.exp(log_weights).sum(axis=0), 1)
    assert k[0] < 0.5 and k[1] == 0


def test_the_ranking_is_that_of_arviz_across_lines_and_processes(rng):
    x, weights = rng.uniform(-3, 3, 80), rng.uniform(1, 3, 80)
    y = x + np.sin(2 * x) + rng.normal(0, 0.8 / np.sqrt(weights))
    fits = {
        "line": bl.fit(x, y, weights=weights),
        "unweighted": bl.fit(x, y),
        "curve": bl.fit(x, y, weights=weights, prior="gp"),
    }
    ours = bl.compare(fits)
    theirs = arviz_stats.compare({name: bl.loo(fit) for name, fit in fits.items()})
    assert list(ours.index) == list(theirs.index) and ours.index[0] == "curve"
    np.testing.assert_allclose(ours["weight"], theirs["weight"], atol=0.01)  # ArviZ rounds
    gaps = bl.loo(fits["line"]).elpd_i - bl.loo(fits["curve"]).elpd_i
    assert ours.loc["line", "elpd_diff"] == pytest.approx(float(gaps.sum()))
    assert ours.loc["line", "dse"] == pytest.approx(float(gaps.std(ddof=1)) * np.sqrt(80))


def test_fits_of_other_responses_or_rows_are_refused():
    X, y = regression()
    others = {
        "different responses": bl.fit(X, np.exp(y)),
        "60 and 50 rows": bl.fit(X[:50], y[:50]),
        "different rows": bl.fit(X[::-1], y[::-1]),
        "count their rows": bl.fit(X, y, counts=np.full(60, 2)),
    }
    for cause, other in others.items():
        with pytest.raises(bl.InputError, match=cause):
            bl.compare({"a": bl.fit(X, y), "b": other})
    with pytest.raises(bl.InputError, match="dict of two or more"):
        bl.compare(list(others.values()))


def test_a_fit_without_enough_draws_names_the_remedy():
    with pytest.raises(bl.UnsupportedError, match="method="):
        bl.loo(bl.fit(*regression(), method="map"))
    with pytest.raises(bl.InputError, match="draws=1000"):
        bl.loo(bl.fit(*regression(), draws=4))
