import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse, stats
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson
from support import regression

import bayeslin as bl
from bayeslin.checks.residuals import standardized_residuals


def parts(rows=400, columns=4, seed=0):
    """Named columns, a true mean and unit noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((rows, columns))).add_prefix("c")
    return X, (X["c0"] - X["c1"]).to_numpy(), rng.standard_normal(rows)


def moved(noise, rows, by):
    return noise + by * np.isin(np.arange(len(noise)), rows)


def test_residuals_are_the_studentized_ones_of_weighted_least_squares():
    (X, y), weights = regression(), np.linspace(1, 9, 60)
    root = np.sqrt(weights)
    theirs = sm.OLS(y * root, sm.add_constant(X) * root[:, None]).fit().get_influence()
    ours = standardized_residuals(bl.fit(X, y, weights=weights, method="ols"))
    np.testing.assert_allclose(ours.leverage, theirs.hat_matrix_diag)
    np.testing.assert_allclose(ours.z, theirs.resid_studentized_internal)


@pytest.mark.parametrize("prior", [bl.Normal(penalty=5), bl.Laplace(penalty=5), "elastic_net"])
def test_the_residuals_of_a_mode_are_those_of_its_own_predictions(prior):
    X, y = regression(30, 50)
    fit = bl.fit(X, y, prior=prior, method="map")
    np.testing.assert_allclose(standardized_residuals(fit).fitted, fit.predict(X).mean, rtol=1e-6)


def test_the_residuals_of_a_process_are_its_errors_on_rows_left_out(rng):
    x, y, weights = rng.integers(0, 9, 12), rng.normal(size=12), rng.uniform(1, 3, 12)
    model = {"prior": bl.GP(bl.kernels.RBF(lengthscale=2, variance=1)), "sigma": 0.5}
    found = standardized_residuals(bl.fit(x, y, weights=weights, **model))
    for i in range(12):
        rest = bl.fit(x, y, weights=weights * (np.arange(12) != i), **model)
        guess = rest.predict(x[[i]], weights=weights[[i]])
        assert found.z[i] * found.scale / 0.5 == pytest.approx((y[i] - guess.mean[0]) / guess.sd[0])


def test_the_evidence_agrees_with_statsmodels_and_scipy():
    X, y = regression(200)
    table, design = bl.check(bl.fit(X, y)), sm.add_constant(X)
    theirs = sm.OLS(y, design).fit()
    inflation = max(variance_inflation_factor(design, j) for j in range(1, 5))
    assert f"is {inflation:.3g}," in table.loc["collinearity", "evidence"]
    shapiro = stats.shapiro(theirs.get_influence().resid_studentized_internal)
    assert table.loc["normality", "p_value"] == pytest.approx(shapiro.pvalue)
    r = float(table.loc["independence", "evidence"].split(" of ")[1].split()[0])
    assert r == pytest.approx(1 - durbin_watson(theirs.resid) / 2, abs=0.02)
    y[7] = theirs.fittedvalues[7] + 3.5
    bonferroni = sm.OLS(y, design).fit().outlier_test()[:, 2].min()
    assert bonferroni < 1
    assert bl.check(bl.fit(X, y)).loc["outliers", "p_value"] == pytest.approx(bonferroni)


PLANTED = {
    "square": ("linearity", lambda X, e: e + 0.5 * X["c2"] ** 2, ("c2",), "bs(c2, df=5)"),
    "product": ("linearity", lambda X, e: e + X["c1"] * X["c3"], ("c1", "c3"), "c1:c3"),
    "drift": ("independence", lambda X, e: e + 0.6 * np.roll(e, 1), (), "time"),
    "tails": ("normality", lambda X, e: e * np.abs(e), (), "student_t"),
    "skew": ("normality", lambda X, e: 100 + np.exp(e / 2), (), "log(y)"),
    "fan": ("homoscedasticity", lambda X, e: e * np.exp(X["c3"] / 2), ("c3",), "weights="),
    "wild": ("outliers", lambda X, e: moved(e, [5], 1e4), (5,), "student_t"),
}


@pytest.mark.parametrize("rows", [400, 30_000])
@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_flagged_with_its_source_and_a_remedy(fault, rows):
    flag, plant, at_fault, remedy = PLANTED[fault]
    X, mean, noise = parts(rows)
    table = bl.check(bl.fit(X, mean + np.asarray(plant(X, noise))))
    assert flag in table.flagged
    assert table.loc[flag, "at_fault"] == at_fault
    assert remedy in table.loc[flag, "next_step"]
    assert ("subsample" in repr(table)) == (rows > 10_000)


@pytest.mark.parametrize(("shape", "runs"), [((15, 2), 100), ((200, 6), 100), ((40, 120), 60)])
def test_clean_data_raise_a_flag_in_at_most_one_run_in_ten(shape, runs):
    draws = (parts(*shape, seed) for seed in range(runs))
    assert sum(bool(bl.check(bl.fit(X, m + e)).flagged) for X, m, e in draws) <= runs / 10


def test_a_million_rows_do_not_flag_what_is_too_small_to_matter(rng):
    x, noise = rng.normal(size=1_000_000), rng.standard_t(30, 1_000_000)
    y = x + 0.02 * x**2 + noise * np.exp(0.02 * x) + 0.02 * np.roll(noise, 1)
    table = bl.check(bl.fit(x, y))
    assert table.loc["independence", "p_value"] < 1e-10
    assert not table.flagged


def test_many_outliers_do_not_hide_one_another_and_keep_their_labels():
    X, mean, noise = parts(100)
    X.index = [f"id{i}" for i in range(100)]
    table = bl.check(bl.fit(X, mean + moved(noise, range(0, 100, 10), 12)))
    assert set(table.loc["outliers", "at_fault"]) == set(X.index[::10])


@pytest.mark.parametrize("shift", [0, 25])
def test_a_row_alone_in_its_level_is_judged_by_the_prior(shift):
    X, mean, noise = parts(columns=60)
    X["roof"] = np.where(np.arange(400) == 7, "clay", "slate")
    y = mean + moved(noise, [7], shift)
    assert bl.check(bl.fit(X, y)).loc["outliers", "at_fault"] == (7,) * bool(shift)
    assert "outliers" not in bl.check(bl.fit(X, y, prior="flat")).flagged


def test_the_worst_outlier_of_ames_is_named_though_no_other_house_has_its_roof(published):
    data = pd.read_csv(published / "real/ames_housing.csv", index_col=0)
    fit = bl.fit("log(SalePrice) ~ .", data=data, missing="fill")
    assert 1498 in bl.check(fit).loc["outliers", "at_fault"][:3]


def test_right_weights_clear_the_flag_and_wrong_ones_raise_it():
    X, mean, noise = parts()
    sd = np.exp(X["c3"].to_numpy() / 2)
    assert not bl.check(bl.fit(X, mean + sd * noise, weights=sd**-2)).flagged
    wrong = bl.check(bl.fit(X, mean + noise, weights=np.exp(np.roll(noise, 9))))
    assert "weights do not match" in wrong.loc["homoscedasticity", "next_step"]


@pytest.mark.parametrize("most", [4, 300])
def test_counts_give_what_repeated_rows_give(rng, most):
    (X, y), counts = regression(100), rng.integers(1, most, 100)
    counted = bl.check(bl.fit(X, y, counts=counts))
    repeated = bl.check(bl.fit(X.repeat(counts, axis=0), y.repeat(counts)))
    assert counted.loc["independence", "verdict"] == "does not apply"
    same = ["linearity", "normality", "collinearity"]
    np.testing.assert_allclose(counted.loc[same, "p_value"], repeated.loc[same, "p_value"], 1e-6)
    assert counted.flagged == repeated.flagged - {"independence"}


def test_units_sparsity_and_the_strength_of_the_prior_change_no_evidence():
    X, y = regression(100)
    expected = bl.check(bl.fit(X, y))["p_value"]
    for fit in (
        bl.fit(X * 1e-4 + 100, y * 1e6),
        bl.fit(sparse.csr_array(X), y),
        bl.fit(X, y, prior=bl.Laplace(penalty=1e4), method="map"),
    ):
        np.testing.assert_allclose(bl.check(fit)["p_value"], expected, rtol=1e-4)


def test_normality_follows_the_stated_likelihood(rng):
    X, mean, noise = parts(2000)
    heavy = mean + rng.standard_t(3, 2000)
    assert {"normality", "outliers"} <= bl.check(bl.fit(X, heavy)).flagged
    assert not bl.check(bl.fit(X, heavy, likelihood="student_t", method="mle")).flagged
    assert not bl.check(bl.fit(X, mean + noise, likelihood="huber", method="mle")).flagged
    skewed = bl.fit(X, mean + np.exp(noise), likelihood="student_t", method="mle")
    assert "normality" in bl.check(skewed).flagged


@pytest.mark.parametrize(("columns", "gap"), [(4, 0.1), (4, 0.0), (200, 0.1)])
def test_columns_that_nearly_coincide_are_named(columns, gap):
    X, mean, noise = parts(80, columns)
    X["c3"] = 2 * X["c2"] + gap * X["c3"]
    table = bl.check(bl.fit(X, mean + noise))
    assert set(table.loc["collinearity", "at_fault"]) == {"c2", "c3"}
    assert "bl.select" in table.loc["collinearity", "next_step"]


def test_wide_data_say_what_does_not_apply_and_still_show_an_outlier():
    X, mean, noise = parts(80, 200)
    table = bl.check(bl.fit(X, mean + moved(noise, [9], 25)))
    assert table.loc["collinearity", "verdict"] == "does not apply"
    assert table.loc["outliers", "at_fault"] == (9,)


def test_the_suggested_spline_clears_the_flag_and_counts_as_one_term(rng):
    data = pd.DataFrame(
        {"living area": rng.uniform(0, 5, 300), "g": ["a"] + ["b", "c"] * 149 + ["d"]}
    )
    data["y"] = np.sin(data["living area"]) + rng.normal(0, 0.3, 300)
    step = bl.check(bl.fit("y ~ .", data=data)).loc["linearity", "next_step"]
    term = step.split("put ")[1].split(" in place of")[0]
    table = bl.check(bl.fit(f"y ~ {term} + g", data=data))
    assert set(table.loc[["linearity", "collinearity"], "verdict"]) == {"ok"}


@pytest.mark.parametrize(("left", "advised"), [("y", True), ("log(y)", False), ("signed", False)])
def test_the_logarithm_is_advised_only_where_it_can_still_be_taken(left, advised):
    X, _, noise = parts()
    y = np.exp(3 + 0.2 * X["c0"] ** 2 + 0.1 * noise)
    table = bl.check(bl.fit(f"{left} ~ c0", data=X.assign(y=y, signed=y - 30)))
    assert "linearity" in table.flagged
    assert ("log(y)" in table.loc["linearity", "next_step"]) == advised


def test_a_process_is_checked_on_what_it_assumes(published):
    data = pd.read_csv(published / "papers/mcycle.csv")
    table = bl.check(bl.fit("accel ~ times", data=data, prior="gp"))
    assert "homoscedasticity" in table.flagged
    assert set(table.loc[["linearity", "collinearity"], "verdict"]) == {"does not apply"}
    assert "linearity" in bl.check(bl.fit("accel ~ times", data=data)).flagged


def test_rows_sorted_by_the_response_are_not_taken_for_dependence():
    X, y = regression(200)
    table = bl.check(bl.fit(X[np.argsort(y)], np.sort(y)))
    assert table.loc["independence", "evidence"] == "The rows are sorted by the response."


def test_degenerate_fits_say_why_nothing_applies():
    x = np.arange(20.0)
    with pytest.warns(bl.DataWarning):
        exact = bl.fit(x, 2 * x)
    assert "exactly" in bl.check(exact).loc["normality", "evidence"]
    assert set(bl.check(bl.fit(*regression(5, 1)))["verdict"]) == {"does not apply"}
    no_columns = bl.check(bl.fit(np.empty((50, 0)), parts(50)[2]))
    assert no_columns.loc["linearity", "verdict"] == "does not apply"


def test_a_wrong_fixed_sigma_is_noted():
    assert "sigma is fixed at 5" in repr(bl.check(bl.fit(*regression(), sigma=5)))


def test_a_name_stays_text_in_a_page():
    X, mean, noise = parts()
    y = mean + noise + X["c2"].to_numpy() ** 2
    page = bl.check(bl.fit(X.rename(columns={"c2": "<i>"}), y))._repr_html_()
    assert "<i>" not in page and "&lt;i&gt;" in page


@pytest.mark.parametrize("name", ["check", "loo"])
def test_it_needs_a_fit_that_has_rows(name):
    with pytest.raises(bl.UnsupportedError, match="training rows"):
        getattr(bl, name)(bl.fit(bl.compress(*regression())))
    with pytest.raises(bl.InputError, match="result of"):
        getattr(bl, name)(regression())
