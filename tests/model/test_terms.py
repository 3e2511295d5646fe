"""A learned prior acts on terms: no level and no origin is special."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import assert_draws_match, assert_same_posterior

import bayeslin as bl

FORMULAS = [
    "y ~ g + h + x",
    "y ~ g * h",
    "y ~ g / h",
    "y ~ g:h",
    "y ~ 0 + g + h + x",
    "y ~ x * g",
    "y ~ g / x",
    "y ~ x * z * h",
    "y ~ x * g * two",
    "y ~ g * (x + I(x**2))",
    "y ~ I(x**3) + x + square(x) + z + I(x * z)",
    "y ~ poly(x, 3, raw=True) * two",
    "y ~ bs(x, df=4) * z",
    "y ~ C(g, Sum) * x + C(h, Helmert)",
]
MODELS = {
    "default": {},
    "ridge": {"prior": "normal", "standardize": False},
    "lasso": {"prior": "laplace", "method": "map"},
    "elastic net": {"prior": bl.ElasticNet(tau=0.2), "method": "map"},
}


def table_of(seed, rows=90):
    """Uneven levels, with one pair of them that no row has."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "z": rng.exponential(size=rows),
            "g": rng.choice(list("abcd"), rows, p=[0.4, 0.3, 0.2, 0.1]),
            "h": rng.choice(list("pqr"), rows),
            "two": rng.choice(["no", "yes"], rows, p=[0.7, 0.3]),
        }
    )
    table.loc[(table.g == "a") & (table.h == "q"), "h"] = "r"
    mean = table.x * (1 + 2 * (table.g == "b")) + 3 * (table.g == "a") + table.x * table.z
    return table.assign(y=mean + rng.normal(size=rows))


NEW = table_of(99, 20).assign(h=np.resize(list("qpr"), 20))


def recoded(table):
    """The same rows with the levels in another order, and other origins."""
    names = {"g": dict(zip("abcd", "tsru", strict=True)), "h": dict(zip("pqr", "mkl", strict=True))}
    names["two"] = {"no": "without", "yes": "with"}
    levels = {column: table[column].map(new) for column, new in names.items()}
    return table.assign(x=table.x + 200, z=table.z - 50, **levels)


def assert_same_predictions(ours, theirs, our_rows, tolerance=1e-5):
    one, other = ours.predict(our_rows).to_frame(), theirs.predict(NEW).to_frame()
    assert other["mean"].std() > 0.1
    assert_allclose(one, other, atol=tolerance)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("formula", FORMULAS)
def test_renaming_reordering_and_shifting_move_no_prediction(formula, model):
    table = table_of(FORMULAS.index(formula))
    moved = bl.fit(formula, data=recoded(table), **MODELS[model])
    assert_same_predictions(moved, bl.fit(formula, data=table, **MODELS[model]), recoded(NEW))


@pytest.mark.parametrize("free", ["g", "x:g", ["x", "x:g"]])
def test_a_free_term_has_no_special_level_or_origin_either(free):
    tables = (recoded(table_of(0)), table_of(0))
    moved, plain = (bl.fit("y ~ x * g + z", data=t, prior=bl.Normal(free=free)) for t in tables)
    assert_same_predictions(moved, plain, recoded(NEW))


@pytest.mark.parametrize(
    "formula", ["y ~ g + x", "y ~ x * h * g", "y ~ h / g", "y ~ x * C(g, Sum)"]
)
def test_the_interval_at_an_unseen_level_is_that_of_a_level_drawn_by_its_share(formula):
    table = table_of(0)
    moved, plain = (bl.fit(formula, data=each) for each in (recoded(table), table))
    with pytest.warns(bl.DataWarning, match="not seen"):
        ours, theirs = moved.predict(recoded(NEW).assign(g="?")), plain.predict(NEW.assign(g="?"))
    assert_allclose(ours.to_frame(), theirs.to_frame(), atol=1e-5)
    shares = table.g.value_counts(normalize=True)
    each = [plain.predict(NEW.assign(g=level)) for level in shares.index]
    variance = shares.to_numpy() @ [at.sd**2 + (at.mean - theirs.mean) ** 2 for at in each]
    assert_allclose(theirs.sd, variance**0.5, rtol=0.01)


def test_no_level_is_special_to_a_gaussian_process():
    table = table_of(0, 40)
    moved, plain = (bl.fit("y ~ x + g + two", data=t, prior="gp") for t in (recoded(table), table))
    assert_same_predictions(moved, plain, recoded(NEW), tolerance=2e-3)
    again = bl.fit("y ~ x + g + two", data=table, prior=bl.GP(plain.kernel), sigma=plain.sigma)
    assert_same_predictions(again, plain, NEW)


def test_the_coding_of_a_category_does_not_matter():
    formulas = ("y ~ x * C(g, Sum)", "y ~ x * C(g, Poly)", "y ~ C(g, Treatment('c')) * x")
    for formula in formulas:
        ours, theirs = (bl.fit(each, data=table_of(0)) for each in (formula, "y ~ x * g"))
        assert_same_predictions(ours, theirs, NEW)


@pytest.mark.parametrize(
    "settings",
    [
        {"prior": "laplace", "method": "nuts"},
        {"prior": "horseshoe", "method": "gibbs"},
        {"likelihood": "student_t", "method": "nuts"},
    ],
    ids=lambda settings: settings.get("prior", "student_t"),
)
def test_samplers_draw_the_same_predictions_after_recoding(settings):
    table = table_of(1)
    moved, plain = (bl.fit("y ~ x * g", data=t, **settings) for t in (recoded(table), table))
    ours, theirs = moved.sample(recoded(NEW), noise=False), plain.sample(NEW, noise=False)
    assert_same_posterior(ours.reshape(4, -1, len(NEW)), theirs.reshape(4, -1, len(NEW)))


@pytest.mark.parametrize("source", ["summaries", "chunks", "dask"])
def test_it_holds_without_the_rows(source):
    table, formula = recoded(table_of(2)), "y ~ g * (x + I(x**2)) + h"
    parts = [table[:40], table[40:]]
    if source == "summaries":
        first = bl.compress(formula, data=parts[0])
        fit = bl.fit(first + bl.compress(parts[1], like=first))
    else:
        fit = bl.fit(formula, data=dd.from_pandas(table, 3) if source == "dask" else lambda: parts)
    assert_same_predictions(fit, bl.fit(formula, data=table_of(2)), recoded(NEW))


def test_each_level_has_its_own_normal_effect_and_products_are_centred():
    table, sigma, tau = table_of(3), 1.3, 0.4
    fit = bl.fit("y ~ x * g", data=table, prior=bl.Normal(tau=tau), sigma=sigma)

    def columns(rows):
        x = ((rows.x - table.x.mean()) / table.x.std(ddof=0)).to_numpy()[:, None]
        levels = ((rows.g.to_numpy()[:, None] == list("abcd")) - 1 / 4) * 2**0.5
        return np.hstack([np.ones_like(x), x, levels, x * levels])

    Z, new = columns(table), columns(NEW)
    cov = np.linalg.inv(Z.T @ Z + np.diag([0, *[tau**-2] * 9]))
    found = fit.predict(NEW, noise=False)
    assert_allclose(found.mean, new @ cov @ Z.T @ table.y)
    assert_allclose(found.sd**2, sigma**2 * np.diag(new @ cov @ new.T))


@pytest.mark.parametrize("rows", [12, 90])
def test_the_exact_summaries_are_those_of_the_draws(rows):
    prior = bl.Normal(free=["z"])
    fit = bl.fit("y ~ x * g * two + z", data=table_of(4, rows), prior=prior, sigma=1, draws=5000)
    draws = fit.idata.posterior["coef"].to_numpy()
    assert_draws_match(draws, fit.coef, fit.coef_sd)
    assert_allclose(np.diag(fit.cov), fit.coef_sd**2)
    assert set(fit.idata.posterior) == {"intercept", "coef", "tau"}


def test_a_precise_fit_has_the_errors_of_least_squares():
    table = table_of(5)
    table["y"] = table.x + (table.g == "a") + 2 * (table.g == "c") + 1e-7 * table.y
    ours, theirs = (bl.fit("y ~ x + g", data=table, prior=prior) for prior in ("normal", "flat"))
    assert_allclose(ours.coef_sd, theirs.coef_sd, rtol=0.02)


@pytest.mark.parametrize("prior", [bl.Normal(scale=0.5), bl.Normal(penalty=4)])
def test_a_stated_strength_acts_on_the_columns_as_reported(prior):
    table, settings = table_of(6), {"prior": prior, "sigma": 1, "standardize": False}
    X = np.column_stack([table.x, table.two == "yes", table.x * (table.two == "yes")])
    fit = bl.fit("y ~ x * two", data=table, **settings)
    X, y = X - X.mean(axis=0), table.y - table.y.mean()
    assert_allclose(fit.coef, np.linalg.solve(X.T @ X + 4 * np.eye(3), X.T @ y))


def test_a_power_that_repeats_a_lower_one_gets_the_coefficient_zero():
    table = table_of(7).assign(x=lambda table: 3.0 + (table.x > 0))
    ours, theirs = (bl.fit(formula, data=table) for formula in ("y ~ x + I(x**2)", "y ~ x"))
    assert_allclose(ours.coef, [theirs.coef[0], 0])


def test_labelled_scales_are_matched_by_label():
    table = table_of(8)[["x", "z", "g", "y"]]
    expected = bl.fit(table, "y", prior=bl.Normal(scale=[50, 0.01, 1, 1, 1], loc=[0, 2, 0, 0, 0]))
    scale, loc = pd.Series({"z": 0.01, "g": 1, "x": 50}), {"g": 0, "x": 0, "z": 2}
    assert_allclose(bl.fit(table, "y", prior=bl.Normal(scale=scale, loc=loc)).coef, expected.coef)
    with pytest.raises(bl.InputError, match="has no number for 'x'"):
        bl.fit(table, "y", prior=bl.Normal(scale=scale.drop("x")))


@pytest.mark.parametrize("stated", [lambda values: values, bl.near], ids=["fixed", "near"])
def test_labelled_lengthscales_are_matched_by_label(stated, tmp_path):
    def fit(values):
        kernel = bl.kernels.RBF(stated(values), variance=2)
        return bl.fit("y ~ x + z", data=table_of(8, 30), prior=bl.GP(kernel), sigma=1)

    fit(pd.Series({"z": 30.0, "x": 0.5})).save(tmp_path / "fit.nc")
    assert_same_predictions(bl.load(tmp_path / "fit.nc"), fit([0.5, 30.0]), NEW)


@pytest.mark.parametrize("method", ["conjugate", "svi"])
def test_checks_and_plots_take_a_fit_with_terms(method):
    options = {"guide": "full"} if method == "svi" else {}
    prior = bl.Normal(tau=1.0) if options else None
    fit = bl.fit("y ~ x * (g + z)", data=table_of(0, 400), prior=prior, method=method, **options)
    exact = bl.fit("y ~ x * (g + z)", data=table_of(0, 400), prior=prior)
    assert_draws_match(fit.idata.posterior["coef"], exact.coef)
    assert bl.loo(fit).elpd == pytest.approx(bl.loo(exact).elpd, abs=2)
    assert bl.prior_predictive(fit).values["coef"].shape == (1000, 9)
    assert len(bl.plot.prior_posterior(fit)) == 9
    assert bl.plot.contours(fit, ["g[T.b]", "x:g[T.b]"]).get_xlabel() == "coefficient of g[T.b]"
