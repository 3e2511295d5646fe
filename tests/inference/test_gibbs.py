"""The Gibbs sampler and the horseshoe, against NUTS and the plain program."""

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from support import assert_same_posterior, plain_draws, regression

import bayeslin as bl
from bayeslin.inference import gibbs as sampler
from bayeslin.model.distributions.standard import HalfStudentT


def tame(name, draws):
    """The hyperparameters have heavy tails, so compare their logarithms."""
    return draws if name in ("intercept", "coef") else np.log(draws)


def assert_agree(fit, others):
    for name in others.keys() - fit.model.fixed:
        assert_same_posterior(
            tame(name, fit.posterior.chains.values[name]), tame(name, others[name])
        )


@pytest.mark.parametrize("prior", ["normal", "laplace", "horseshoe"])
def test_gibbs_nuts_and_the_plain_program_agree(prior):
    X, y = regression(20)
    gibbs, nuts = (bl.fit(X, y, prior=prior, method=method) for method in ("gibbs", "nuts"))
    plain = plain_draws(gibbs.model)
    assert_agree(gibbs, plain)
    assert_agree(nuts, plain)
    assert_agree(gibbs, nuts.posterior.chains.values)


@pytest.mark.parametrize(
    ("prior", "shape", "sigma"),
    [
        (bl.Laplace(penalty=5), (20, 4), None),
        (bl.Laplace(scale=0.3, loc=0.1), (20, 4), None),
        (bl.Horseshoe(slab=np.inf, expected=1, free=[0]), (10, 14), 1.0),
        (bl.Horseshoe(), (10, 14), None),
    ],
    ids=repr,
)
def test_gibbs_and_nuts_agree_in_other_forms_and_on_wide_data(prior, shape, sigma):
    X, y = regression(*shape)
    options = {"prior": prior, "sigma": sigma, "weights": np.linspace(1, 3, len(y))}
    nuts = bl.fit(X, y, method="nuts", target_accept=0.9, **options)
    assert_agree(bl.fit(X, y, method="gibbs", **options), nuts.posterior.chains.values)


def test_a_robust_horseshoe_agrees_with_the_plain_program():
    X, y = regression(20)
    fit = bl.fit(X, y + 10 * (np.arange(20) == 3), prior="horseshoe", likelihood="student_t")
    assert fit.method == "nuts"
    assert_agree(fit, plain_draws(fit.model))


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_the_horseshoe_converges_on_diabetes(method):
    fit = bl.fit(*load_diabetes(return_X_y=True), prior="horseshoe", method=method)
    assert fit.method == {"auto": "gibbs"}.get(method, method)
    assert not fit.idata.sample_stats["diverging"].any()
    assert fit.summary()["ess"].min() > 400


def test_the_horseshoe_converges_on_eyedata(published):
    fit = bl.fit(pd.read_csv(published / "real/eyedata.csv", index_col=0), "y", prior="horseshoe")
    assert not fit.idata.sample_stats["diverging"].any()
    assert fit.summary()["r_hat"].max() < 1.02


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore::bayeslin.ConvergenceWarning")  # the run is cut short
def test_five_strong_effects_of_a_thousand_are_recovered_and_selected(seed):
    rng, truth = np.random.default_rng(seed), np.append([3, -3, 2, -2, 2.5], np.zeros(995))
    X, noise = rng.standard_normal((100, 1000)), rng.standard_normal(100)
    fit = bl.fit(X, X @ truth + noise, prior="horseshoe", chains=2, draws=500, thin=1)
    assert np.abs(fit.coef - truth).max() < 0.45  # four standard errors if the five were known
    assert fit.sigma == pytest.approx(noise.std(), rel=0.25)
    names = bl.select(fit).names
    assert set(names[:5]) == {"x0", "x1", "x2", "x3", "x4"}
    assert len(names) <= 8


def test_the_same_seed_gives_the_same_draws():
    first, second = (bl.fit(*regression(20), prior="horseshoe").draws() for _ in range(2))
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("prior", "method"), [("horseshoe", "map"), ("horseshoe", "svi"), ("elastic_net", "gibbs")]
)
def test_a_missing_combination_names_those_that_exist(prior, method):
    with pytest.raises(bl.UnsupportedError, match=r"This model has .*'nuts'"):
        bl.fit(*regression(), prior=prior, method=method)


def test_more_expected_columns_than_there_are_is_refused():
    with pytest.raises(ValueError, match="4 columns are shrunk"):
        bl.fit(*regression(), prior=bl.Horseshoe(expected=4))


def test_a_sweep_that_runs_on_swapped_arguments_is_caught(monkeypatch):
    def is_prior(node):
        return isinstance(node, HalfStudentT)

    def swap(node):
        return HalfStudentT(node.scale, node.df) if is_prior(node) else node

    monkeypatch.setattr(sampler, "on_device", lambda t: jax.tree.map(swap, t, is_leaf=is_prior))
    with pytest.raises(RuntimeError, match="cannot be trusted"):
        bl.fit(*regression(20), prior="horseshoe")
