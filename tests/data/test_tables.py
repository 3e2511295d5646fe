import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import in_new_process

import bayeslin as bl
from bayeslin.data.design import read_design


def test_a_frame_gives_the_fit_of_its_reference_coding(houses):
    dummies = pd.get_dummies(houses.drop(columns="price"), drop_first=True).astype(float)
    ours, theirs = (
        bl.fit(X, y, method="ols") for X, y in [(houses, "price"), (dummies, houses.price)]
    )
    assert ours.names == [
        "area",
        "age",
        "district[T.north]",
        "district[T.west]",
        "kind[T.house]",
        "garden",
    ]
    assert_allclose(ours.coef[[0, 1, 5, 2, 3, 4]], theirs.coef)
    assert ours.model.design.encoder.indicators == (2, 3, 4)


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.convert_dtypes(),
        lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
        lambda t: t.astype(object),
        lambda t: t.astype({"district": "category", "kind": "string"}),
        lambda t: t.assign(area=t.area.map(decimal.Decimal)),
        lambda t: {name: t[name].tolist() for name in t},
        lambda t: t.to_dict("records"),
        lambda t: {name: pl.from_pandas(t).to_arrow()[name] for name in t},
        pl.from_pandas,
        lambda t: pl.from_pandas(t).lazy(),
        lambda t: pl.from_pandas(t).to_arrow(),
        lambda t: pl.from_pandas(t).cast(
            {"district": pl.Categorical, "kind": pl.Enum(["flat", "house"])}
        ),
        lambda t: pl.from_pandas(t).with_columns(pl.col("area").fill_null(np.nan)),
    ],
)
def test_every_kind_of_table_and_type_is_encoded_alike_gaps_included(houses, convert):
    holed = houses.astype({"garden": object})
    for row, name in enumerate(["area", "age", "district", "garden"]):
        holed.loc[100 + row, name] = None
    plain, other = (read_design(t, "price", missing="fill") for t in (holed, convert(holed)))
    assert other.encoder.names == plain.encoder.names
    assert {"area[missing]", "garden[missing]", "district[T.(missing)]"} < set(plain.encoder.names)
    assert_allclose(other.rows.X, plain.rows.X)
    assert_allclose(plain.encoder.rows(convert(holed)).X, plain.rows.X)


def test_a_polars_nan_counts_as_missing():
    with pytest.raises(bl.InputError, match="'x'"):
        bl.fit("y ~ x", data=pl.DataFrame({"x": [1.0, np.nan, 3.0], "y": [1, 2, 4]}))


@pytest.mark.parametrize("columns", [["area", "age"], ["area", "age", "district"]])
@pytest.mark.parametrize("convert", [lambda t: t, pl.from_pandas])
def test_new_rows_are_matched_by_name(houses, columns, convert):
    fit = bl.fit(convert(houses[[*columns, "price"]]), "price")
    expected = fit.predict(houses[columns]).mean
    assert_allclose(fit.predict(convert(houses.iloc[:, ::-1])).mean, expected)
    assert_allclose(fit.predict(houses.iloc[3].to_dict()).mean, expected[[3]])
    assert_allclose(fit.predict(houses.iloc[3]).mean, expected[[3]])
    assert_allclose(fit.predict(houses[columns].to_numpy()).mean, expected)
    assert fit.predict(houses).to_frame().index.equals(houses.index)
    assert len(fit.predict(houses.iloc[:0])) == 0
    with pytest.raises(bl.InputError, match="lacks the columns 'age'"):
        fit.predict(houses.drop(columns="age"))


@pytest.mark.parametrize(
    "formula", ["district", "C(district, Sum)", "0 + district", "area * district"]
)
def test_an_unseen_level_warns_and_gets_the_training_average(houses, formula):
    fit = bl.fit(f"price ~ {formula}", data=houses, method="ols")
    with pytest.warns(bl.DataWarning, match="'south' in .*district"):
        found = fit.predict({"district": "south", "area": 90}).mean
    assert_allclose(found, fit.predict(houses.assign(area=90)).mean.mean())


def test_levels_keep_their_declared_order_and_unused_ones_count_as_unseen(houses):
    houses["district"] = pd.Categorical(houses.district, ["south", "west", "north", "east"])
    assert read_design("price ~ district", None, houses).encoder.names == (
        "district[T.north]",
        "district[T.east]",
    )
    assert len(bl.compress("price ~ district", data=houses).names) == 3


def test_a_level_is_the_same_as_integer_or_float():
    fit = bl.fit("y ~ C(g)", data={"g": [2, 10, 2, 10], "y": [1, 5, 2, 6]}, method="ols")
    assert fit.names == ["C(g)[T.10]"]
    assert_allclose(fit.predict({"g": [10.0, 2.0]}).mean, [5.5, 1.5])


def test_gaps_are_refused_with_their_columns_and_the_choices(houses):
    fit = bl.fit(houses, "price")
    houses.loc[[100, 101], "area"] = houses.loc[105, "district"] = None
    for call in (lambda: bl.fit(houses, "price"), lambda: fit.predict(houses)):
        with pytest.raises(bl.InputError, match=r"'area' \(2\), 'district' \(1\).*drop.*fill"):
            call()


def test_drop_counts_the_rows_and_predicts_one_row_for_each_given(houses):
    houses.loc[101, "area"] = houses.loc[105, "district"] = houses.loc[107, "price"] = None
    fit = bl.fit(houses, "price", missing="drop")
    assert_allclose(fit.coef, bl.fit(houses.dropna(), "price").coef)
    assert "Left out 3 of 80 rows" in repr(fit)
    with pytest.warns(bl.DataWarning, match="2 of 80 rows get NaN"):
        table, draws = fit.predict(houses).to_frame(), fit.sample(houses)
    assert table.index.equals(houses.index)
    assert list(table.index[table.isna().all(axis=1)]) == [101, 105]
    assert_array_equal(np.isnan(draws).any(axis=0), table["mean"].isna())
    assert_allclose(table.dropna(), fit.predict(houses.drop([101, 105])).to_frame())
    with pytest.warns(bl.DataWarning, match="3 of 80 rows are left out"):
        assert_allclose(fit.score(houses), fit.score(houses.dropna()))
    with pytest.warns(bl.DataWarning, match="1 of 1 rows"):
        assert np.isnan(fit.predict(houses.loc[[101]]).mean).all()


def test_gaps_in_a_column_that_the_formula_does_not_use_do_not_matter(houses):
    assert bl.fit("price ~ area", data=houses.assign(age=np.nan), missing="drop").model.n == 80


def test_fill_uses_the_training_median_and_an_indicator_again_in_predicting():
    X = np.array([[1, 5], [2, 6], [np.nan, 7], [10, 9]])
    design = read_design(X, [1, 2, 3, 4], missing="fill")
    assert design.encoder.names == ("x0", "x1", "x0[missing]")
    assert_array_equal(design.rows.X[2], [2, 7, 1])
    assert_array_equal(
        design.encoder.rows([[np.nan, np.nan], [90, 90]]).X, [[2, 6.5, 1], [90, 90, 0]]
    )


def test_a_missing_response_is_never_filled(houses):
    houses.loc[100, "price"] = None
    with pytest.warns(bl.DataWarning, match="1 of 80 rows for gaps in 'price'"):
        assert bl.fit(houses, "price", missing="fill").model.n == 79


@pytest.mark.parametrize("missing", ["raise", "drop", "fill"])
def test_infinity_is_not_a_gap(houses, missing):
    houses.loc[104, "area"] = np.inf
    with pytest.raises(bl.InputError, match="area is not a finite number in the rows 104"):
        bl.fit(houses, "price", missing=missing)


@pytest.mark.parametrize("seed", range(4))
def test_counts_equal_repeated_rows_in_medians_levels_and_knots(houses, seed):
    rng = np.random.default_rng(seed)
    houses.loc[rng.random(80) < 0.2, "area"] = None
    houses["n"] = rng.integers(0, 4, 80) * (houses.district != "east")
    call = {"X": "price ~ bs(area, df=4) + scale(age) + district", "missing": "fill"}
    counted = bl.fit(**call, data=houses, counts="n")
    repeated = bl.fit(**call, data=houses.loc[houses.index.repeat(houses.n)])
    assert counted.names == repeated.names
    assert_allclose(counted.coef, repeated.coef, rtol=1e-6)


@pytest.mark.parametrize(
    "spell",
    [
        lambda d: d,
        lambda d: d.strftime("%Y-%m-%d"),
        lambda d: d.date,
        lambda d: d.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        lambda d: d.to_period("D"),
    ],
)
def test_a_date_is_a_trend_in_days(spell):
    days = pd.date_range("2024-01-01", periods=30, freq="2D")
    table = pd.DataFrame(
        {"day": spell(days), "y": np.arange(30) * 6 + np.resize([0.01, -0.01], 30)}
    )
    fit = bl.fit(table, "y", method="ols")
    assert_allclose(fit.coef, 3, rtol=1e-3)
    assert "'day' counts in days" in repr(fit)
    for day in ("2024-01-11", datetime.date(2024, 1, 11)):
        assert_allclose(fit.predict({"day": day}).mean, 30, rtol=1e-3)
    with pytest.raises(bl.InputError, match="'day' must hold dates"):
        fit.predict({"day": 2024})


@pytest.mark.parametrize(
    ("spell", "cause"),
    [
        (lambda j: "?" if j == 7 else j / 8, "holds numbers, but also '\\?'"),
        (lambda j: f"{j},5", "numbers as text"),
        (lambda j: f"{j // 2} kg", "the unit 'kg'"),
        (lambda j: f"{j % 28 + 1:02}/02/2024", "dates as text"),
        (lambda j: f"Feb {j % 28 + 1}, 2024", "dates as text"),
        (lambda j: f"CHF {j // 2}.50", "the unit 'CHF'"),
        (lambda j: "-" if j % 9 == 0 else str(j % 5), "holds numbers, but also '-'"),
        (lambda j: [j], "lists"),
    ],
)
def test_measurements_in_text_never_become_categories(houses, spell, cause):
    with pytest.raises(bl.InputError, match=f"'odd' .*{cause}"):
        bl.fit(houses.assign(odd=[spell(j) for j in range(80)]), "price")


def test_short_scales_and_postcodes_are_categories(houses):
    more = houses.assign(
        rooms=np.resize(["1", "2", "3+"], 80), code=[f"0{j % 10}50" for j in range(80)]
    )
    assert len(bl.fit("price ~ rooms + code", data=more).names) == 2 + 9


def test_text_that_differs_in_every_row_is_left_out_or_refused_by_name(houses):
    named = houses.assign(owner=[f"owner {j}" for j in range(80)])
    with pytest.warns(bl.DataWarning, match="'owner' is text with 80 different values"):
        fit = bl.fit(named, "price")
    assert_allclose(fit.predict(houses).mean, bl.fit(houses, "price").predict(houses).mean)
    with pytest.raises(bl.InputError, match="'owner' is text"):
        bl.fit("price ~ owner", data=named)


def test_too_many_levels_are_refused_by_name():
    table = pd.DataFrame({"g": np.arange(12_000) // 2, "y": 1.0})
    with pytest.raises(bl.InputError, match=r"C\(g\) has 6,000 levels"):
        bl.fit("y ~ C(g)", data=table)


@pytest.mark.parametrize("columns", [["area"], ["area", "district"]])
def test_different_indexes_are_never_paired_by_position(houses, columns):
    X, y, shuffled = houses[columns], houses.price, houses.price[::-1]
    calls = [
        lambda: bl.fit(X, shuffled),
        lambda: bl.fit(X, y, weights=shuffled),
        lambda: bl.fit(houses.area.to_numpy(), y, counts=shuffled),
        lambda: bl.fit({"area": houses.area, "price": shuffled}, "price"),
        lambda: bl.fit("log(price) ~ area", data=houses).score(houses, shuffled),
    ]
    for call in calls:
        with pytest.raises(bl.InputError, match="different indexes"):
            call()


def test_the_response_does_not_stay_among_the_predictors_in_silence(houses):
    assert "price" not in bl.fit(houses, houses.price).names
    assert "price" not in bl.fit("~ .", np.log(houses.price), data=houses).names
    with pytest.raises(bl.InputError, match="y is named 'price'"):
        bl.fit(houses, np.log(houses.price))


def test_without_an_intercept_every_level_has_its_own_mean(houses):
    means = houses.groupby("district").price.mean()
    assert_allclose(
        bl.fit(houses[["district"]], houses.price, intercept=False, method="ols").coef, means
    )
    assert_allclose(bl.fit("price ~ 0 + district", data=houses, method="ols").coef, means)


def test_a_whole_term_can_be_left_unshrunk(houses):
    prior = bl.Normal(penalty=1e12, free=["district"])
    fit = bl.fit("price ~ area + district", data=houses, prior=prior)
    assert_allclose(
        fit.coef[1:], bl.fit("price ~ district", data=houses, method="ols").coef, rtol=1e-6
    )


def test_a_gaussian_process_takes_a_table(houses):
    houses.loc[100, "area"] = None
    fit = bl.fit("log(price) ~ area + district", data=houses[:60], prior="gp", missing="fill")
    assert fit.score(houses[60:])["rmse"] < 0.15


def test_arrays_need_no_pandas_and_frames_no_formulaic():
    code = """
import sys, numpy as np
from bayeslin.data.design import read_design
read_design([[1, np.nan], [2, 3], [4, 4]], [1, 2, 3], missing="fill").encoder.rows([[1, 2]])
print("pandas" in sys.modules)
import pandas as pd
read_design(pd.DataFrame({"x": [1, 2], "g": ["a", "b"], "y": [1, 2]}), "y")
print("formulaic" in sys.modules)
"""
    assert in_new_process(code).split() == ["False", "False"]


def test_the_interval_at_an_unseen_level_allows_for_its_unknown_effect(rng):
    effects, group = rng.normal(0, 2, 200), np.repeat(np.arange(200), 5)
    table = {"g": group, "y": effects[group] + rng.standard_normal(1000)}
    fit = bl.fit("y ~ C(g)", data=table)
    with pytest.warns(bl.DataWarning, match="not seen"):
        found, draws = fit.predict({"g": [-1, 1]}).sd, fit.sample({"g": [-1, 1]})
    within = table["y"].reshape(200, 5).var(axis=1, ddof=1).mean()
    assert_allclose(found, [table["y"].std(), np.sqrt(within * (1 + 1 / 5))], rtol=0.05)
    assert_allclose(draws.std(axis=0), found, rtol=0.1)


def test_any_missing_value_in_a_dict_is_filled(houses):
    fit = bl.fit("price ~ area", data=houses, missing="fill")
    found = fit.predict({"area": [pd.NA, None, np.nan, houses.area.median()]}).mean
    assert_allclose(found, found[-1])


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (["01", "02"], [1, 2]),
        ([1, 2], ["01", "2.0"]),
        ([False, True], ["FALSE", "true"]),
        ([0, 1], [False, True]),
        (["1", "A"], [1, "A"]),
    ],
)
def test_a_level_is_the_same_in_another_type(fitted, given):
    fit = bl.fit("y ~ C(g)", data={"g": fitted * 2, "y": [1, 5, 2, 6]}, method="ols")
    assert_allclose(fit.predict({"g": given}).mean, [1.5, 5.5])


def test_levels_of_one_value_that_training_told_apart_stay_apart():
    fit = bl.fit("y ~ C(g)", data={"g": ["01", "1"] * 2, "y": [1, 5, 2, 6]}, method="ols")
    with pytest.warns(bl.DataWarning, match="'001' in"):
        assert_allclose(fit.predict({"g": ["01", "1", "001"]}).mean, [1.5, 5.5, 3.5])


def test_a_comparison_with_text_holds_for_a_new_row_that_has_the_number():
    table = {"g": ["1", "A"] * 2, "y": [1, 5, 2, 6]}
    fit = bl.fit("y ~ I(g == '1')", data=table, method="ols")
    assert_allclose(fit.predict({"g": [1]}).mean, 1.5)


def test_labels_that_are_named_like_attributes_are_only_labels(houses):
    names = ["cat", "columns", "tocsr", "null_count", "filled", "collect", "dtype"]
    table = houses.set_axis([*names, *range(73)]).set_axis([*names[1:-1], "price"], axis=1)
    assert_allclose(bl.fit(table, "price").coef, bl.fit(houses, "price").coef)


def test_times_of_day_never_become_hundreds_of_categories():
    times = [f"{minute // 60}:{minute % 60:02}" for minute in range(0, 1440, 7)] * 2
    with pytest.raises(bl.InputError, match="'at' holds times"):
        bl.fit({"at": times}, np.arange(len(times)))


def test_weights_given_as_an_array_warn_where_one_is_outside_them(houses):
    fit = bl.fit("price ~ area", data=houses, weights=1 / houses.area.to_numpy() ** 2)
    with pytest.warns(bl.DataWarning, match="get the weight 1.*Give weights="):
        fit.predict(houses)
