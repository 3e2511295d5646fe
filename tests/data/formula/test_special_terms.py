"""Terms that make no column of X. The data layer carries their arguments, whatever their names."""

import json

import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayeslin as bl
from bayeslin.data.chunks.streaming import summarize
from bayeslin.data.design import read_design
from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.parsing import check_formula
from bayeslin.data.repeats import counted_once, distinct_rows
from bayeslin.errors import DataWarning, UnsupportedError

SPECIAL = {"wiggle"}


def design_of(formula, table, **options):
    return read_design(formula, None, table, special=SPECIAL, **options)


def test_a_special_term_is_carried_beside_the_columns(houses):
    label = "wiggle(log(area), k=20, ends=(-1, 2.5), by='x')"
    design = design_of(f"price ~ {label} + district + wiggle(age)", houses)
    plain = design_of("price ~ district", houses)
    assert design.encoder.names == plain.encoder.names
    assert_array_equal(design.rows.X, plain.rows.X)
    assert [(each.function, each.label, each.options) for each in design.encoder.specials] == [
        ("wiggle", label, {"k": 20, "ends": (-1, 2.5), "by": "x"}),
        ("wiggle", "wiggle(age)", {}),
    ]
    assert set(design.encoder.columns) == {"district", "area", "age"}
    assert_allclose(design.rows.inputs[label], np.log(houses.area))
    assert_array_equal(design.rows.inputs["wiggle(age)"], houses.age.astype(float), strict=True)


def test_other_designs_have_no_special_terms(houses):
    for design in (design_of("price ~ area", houses), read_design(houses[["age"]], houses.price)):
        assert design.encoder.specials == ()
        assert design.rows.inputs == {}


def test_a_special_term_may_stand_alone_and_does_not_follow_later_edits():
    table = {"x": np.array([1.0, 2, 4]), "y": [1, 2, 3]}
    design = design_of("y ~ wiggle(x)", table)
    table["x"][:] = 0
    assert design.rows.X.shape == (3, 0)
    assert_array_equal(design.rows.inputs["wiggle(x)"], [1, 2, 4])
    assert_array_equal(design.encoder.rows({"x": 7}).inputs["wiggle(x)"], [7])


def test_a_stored_encoder_gives_new_rows_the_training_transform(houses):
    encoder = design_of("price ~ age + wiggle(center(area), ends=(0, 1))", houses).encoder
    loaded = Encoder.from_json(json.loads(json.dumps(encoder.to_json())))
    assert loaded == encoder
    assert loaded.specials[0].options == {"ends": (0, 1)}
    (values,) = loaded.rows(houses[:3]).inputs.values()
    assert_allclose(values, houses.area[:3] - houses.area.mean())
    with pytest.raises(bl.InputError, match="lacks the columns 'area'"):
        loaded.rows(houses[["age"]])


@pytest.mark.parametrize("keywords", ["{'k': len('a')}", "[1]", "{", "{1: 2}"])
def test_damaged_stored_options_are_refused(houses, keywords):
    stored = design_of("price ~ wiggle(area)", houses).encoder.to_json()
    stored["recipe"]["specials"][0]["keywords"] = keywords
    with pytest.raises(bl.InputError, match="damaged"):
        Encoder.from_json(stored)


def test_the_argument_keeps_to_the_listed_functions_in_configs_and_files(houses):
    assert check_formula("price ~ wiggle(log(area), k=3)", list(houses), SPECIAL) is None
    with pytest.raises(bl.InputError, match="may call"):
        check_formula("price ~ wiggle(np.rint(area))", list(houses), SPECIAL)
    with pytest.raises(bl.InputError, match="plain values"):
        check_formula("price ~ wiggle(area, k=len('a'))", list(houses), SPECIAL)
    with pytest.raises(bl.InputError, match="may not"):
        design_of("price ~ wiggle(np.rint(area))", houses).encoder.to_json()


def test_the_dot_leaves_out_the_column_of_a_special_term(houses):
    table = houses[["area", "age", "price"]]
    assert design_of("price ~ . + wiggle(log(area))", table).encoder.names == ("age",)
    assert design_of("price ~ . + area + wiggle(area)", table).encoder.names == ("age", "area")


def test_gaps_in_the_argument_follow_missing(houses):
    houses.loc[:104, "area"] = np.nan
    formula, label = "price ~ age + wiggle(area)", "wiggle(area)"
    with pytest.raises(bl.InputError, match=r"missing \(NaN\) in 'area'"):
        design_of(formula, houses)
    dropped = design_of(formula, houses, missing="drop")
    assert_array_equal(dropped.rows.inputs[label], houses.area[5:])
    for count in (5, 7):
        with pytest.warns(DataWarning, match="5 of"):
            new = dropped.encoder.rows(houses[:count])
        assert_array_equal(new.inputs[label], houses.area[5:count])
    filled = design_of(formula, houses, missing="fill")
    assert_allclose(filled.rows.inputs[label], houses.area.fillna(houses.area.median()))
    assert filled.encoder.names == ("age", "area[missing]")


def test_inputs_follow_their_rows():
    table = {"x": [1, 1, 1, 1], "t": [5, 6, 5, 9], "y": [2, 2, 2, 2], "w": [1, 1, 1, 0]}
    design = design_of("y ~ x + wiggle(t)", table, weights="w")
    assert_array_equal(design.rows.take(np.array([1, 0])).inputs["wiggle(t)"], [6, 5])
    distinct = distinct_rows(design.rows, np.ones(1))
    assert (distinct.which.tolist(), distinct.places) == ([0, 1, 0], 2)
    assert_array_equal(counted_once(design, distinct).rows.inputs["wiggle(t)"], [5, 6])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("price ~ wiggle(area):kind", "part of an interaction"),
        ("price ~ age * wiggle(area)", "part of an interaction"),
        ("price ~ I(2 * wiggle(area))", "a term of its own"),
        ("wiggle(price) ~ area", "one response"),
        ("price ~ wiggle(district)", "one number for each row"),
        ("price ~ wiggle(C(age))", "one number for each row"),
        ("price ~ wiggle(poly(age, 2))", "one number for each row"),
        ("price ~ wiggle()", "exactly one argument"),
        ("price ~ wiggle(area, 3)", "exactly one argument"),
        ("price ~ wiggle(3)", "uses no column"),
        ("price ~ wiggle(area, by=kind)", "plain values"),
        ("price ~ wiggle(area, k=1, k=2)", "give it once"),
        ("price ~ wiggle(log(area - 100))", "not a finite number"),
        ("price ~ wiggle(area - area.mean())", "depends on the other rows"),
    ],
)
def test_a_faulty_special_term_is_refused_with_its_cause(houses, formula, cause):
    with pytest.raises(bl.InputError, match=cause):
        design_of(formula, houses)


def test_a_summary_cannot_hold_a_special_term(houses):
    formula, settings = "price ~ age + wiggle(area)", (None, None, "raise", True)
    for table in (houses, iter([houses]), dd.from_pandas(houses, npartitions=2)):
        with pytest.raises(UnsupportedError, match=r"wiggle\(area\) needs the rows"):
            summarize(formula, None, table, *settings, special=SPECIAL)
    with pytest.raises(UnsupportedError, match="needs the rows"):
        summarize(houses, None, None, *settings, like=design_of(formula, houses).encoder)
