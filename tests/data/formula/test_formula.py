import copy
import json
import math
import pickle

import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import make_lsq_spline

import bayeslin as bl
from bayeslin.data.chunks.joining import difference
from bayeslin.data.design import read_design
from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.parsing import check_formula

FORMULAS = [
    "area + district + garden",
    "area * district * kind",
    "district:kind",
    "0 + district:kind",
    "area:district + kind - 1",
    "district / area",
    "kind %in% district",
    "(area + age + district)**2",
    "np.log(area) + I(age ** 2) + {area / (age + 1)}",
    "bs(area, df=6) + poly(age, 3):kind",
    "cr(area, df=4, constraints='center') + cc(age, df=3)",
    "scale(area) + center(age) + standardize(log(area))",
    "C(district, Treatment('west')) * area",
    "C(district, Sum) * C(kind, contr.helmert)",
    "C(district, Poly) + C(garden)",
    "C(district, contr.SAS) + C(kind, levels=['house', 'flat'])",
    "1",
]


def design_of(formula, table, **options):
    return read_design(formula, None, table, **options)


def assert_matches_formulaic(formula, table):
    design = design_of(formula, table)
    matrix = formulaic.model_matrix(formula, table).rhs
    theirs = pd.DataFrame(matrix).drop(columns="Intercept", errors="ignore")
    assert design.encoder.intercept == ("Intercept" in matrix)
    assert list(design.encoder.names) == list(theirs)
    assert_allclose(design.rows.X, theirs.to_numpy(float), atol=1e-12)


@pytest.mark.parametrize("right", FORMULAS)
def test_the_columns_and_names_are_formulaics(houses, right):
    assert_matches_formulaic(f"price ~ {right}", houses)


@pytest.mark.parametrize("seed", range(25))
def test_any_interactions_have_full_rank_and_span_what_formulaics_do(houses, seed):
    rng = np.random.default_rng(seed)
    factors = ["area", "district", "kind", "C(garden)"]
    terms = [":".join(rng.choice(factors, rng.integers(1, 4), replace=False)) for _ in range(3)]
    formula = f"price ~ {seed % 2} + " + " + ".join(terms)
    table = pd.concat(
        [houses.assign(garden=flag, area=houses.area + 9 * flag) for flag in (True, False)]
    )
    ours = design_of(formula, table).rows.X
    ours = np.column_stack([ours, np.ones((160, seed % 2))])
    theirs = formulaic.model_matrix(formula, table.reset_index()).rhs.to_numpy(float)
    assert ours.shape == theirs.shape
    assert (
        np.linalg.matrix_rank(np.hstack([ours, theirs]))
        == np.linalg.matrix_rank(ours)
        == len(ours.T)
    )


@pytest.mark.parametrize("right", FORMULAS)
def test_an_encoder_repeats_its_columns_after_json_pickle_and_copy(houses, right):
    design = design_of(f"scale(log(price)) ~ {right}", houses)
    encoder = design.encoder
    stored = Encoder.from_json(json.loads(json.dumps(encoder.to_json(), allow_nan=False)))
    for again in (stored, pickle.loads(pickle.dumps(encoder)), copy.deepcopy(encoder)):
        assert again == encoder and difference(again, encoder) is None
        rows = again.rows(houses[5:7], "price")
        assert_allclose(rows.X, design.rows.X[5:7], atol=1e-14)
        assert_allclose(rows.y, design.rows.y[5:7], atol=1e-14)


@pytest.mark.parametrize("left", ["`sale price`", "scale(`sale price`)", "log(Q('sale price'))"])
def test_the_dot_leaves_out_the_response_and_the_weights(houses, left):
    table = houses.rename(columns={"price": "sale price"})
    encoder = design_of(f"{left} ~ . - kind - district", table, weights="age").encoder
    assert encoder.names == ("area", "garden")


@pytest.mark.parametrize(
    "name", ["class", "m²", "µg", "Sepal.Length", "1st", "it's (a) b~c", "np", "C", "_0"]
)
def test_any_name_works_inside_a_call(houses, name):
    table = houses.rename(columns={"area": name})
    design = design_of(f"price ~ `{name}` + np.log(`{name}`) + C(kind)", table)
    assert design.encoder.names[0] == name
    assert_allclose(design.rows.X[:, 1], np.log(houses.area))


def test_names_that_differ_only_in_symbols_stay_apart(houses):
    table = houses.rename(columns={"area": "a b", "age": "a_b", "kind": "a.b"})
    encoder = design_of("price ~ scale(`a b`) + scale(a_b) + C(a.b)", table).encoder
    numbers = houses[["area", "age"]]
    assert_allclose(
        encoder.rows(table[:3]).X[:, :2], ((numbers - numbers.mean()) / numbers.std())[:3]
    )


def test_a_spline_continues_outside_its_training_range(houses):
    table = houses.sort_values("area")
    fit = bl.fit("price ~ bs(area, knots=[100, 150])", data=table, method="ols")
    knots = [table.area.min()] * 4 + [100, 150] + [table.area.max()] * 4
    new = np.array([20.0, 120, 230])
    assert_allclose(fit.predict(new).mean, make_lsq_spline(table.area, table.price, knots)(new))
    assert_allclose(fit.model.design.raw, table.area)


def test_logic_on_flags_and_text(houses):
    X = design_of("price ~ I(garden & (kind == 'flat')) + I(~garden)", houses).rows.X
    assert_allclose(X.T, [houses.garden & (houses.kind == "flat"), ~houses.garden])


def test_a_gap_in_a_marked_column_of_numbers_is_a_level_and_not_the_median():
    table = {"g": [1, 2, 2, None], "y": [1, 2, 3, 4]}
    assert design_of("y ~ C(g)", table, missing="fill").encoder.names == (
        "C(g)[T.2]",
        "C(g)[T.(missing)]",
    )


def test_scores_are_on_the_formulas_scale_however_y_is_given(houses):
    fit = bl.fit("log(price) ~ area + district", data=houses[:60])
    new = houses[60:]
    error = np.sqrt(np.mean((fit.predict(new).mean - np.log(new.price)) ** 2))
    for X in (new, new.drop(columns="price")):
        for y in (new.price, np.log(new.price), *((None, "price") if X is new else ())):
            assert_allclose(fit.score(X, y)["rmse"], error)


def test_score_does_not_take_a_column_for_a_y_that_was_given_apart(houses):
    with pytest.raises(bl.InputError, match="y is missing"):
        bl.fit(houses[["area"]], np.log(houses.price)).score(houses)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("price ~ log(age - age)", "log.* is not a finite number in the rows 100, 101"),
        ("log(price - price) ~ age", "not a finite number"),
        ("price ~ aera", "Did you mean 'area'"),
        ("price ~ log(aera)", "Did you mean 'area'"),
        ("price ~ area**2", r"I\(x\*\*2\)"),
        ("price ~ log(area, age)", "takes 1 argument"),
        ("price ~ I(district == 1)", "compares text with a number"),
        ("price ~ I(age != '1')", "compares text with a number"),
        ("price ~ log(district)", "cannot be computed"),
        ("price ~ area + (1 | district)", "Add the group as a term"),
        ("price ~ area +", "cannot be read"),
        ("price ~ log(area", "cannot be read"),
        ("price ~ area ~ age", "cannot be read"),
        ("price + age ~ area", "one response"),
        ("price ~ price + area", "both sides"),
        ("district ~ area", "must hold real numbers"),
        ("~ area", "y is missing"),
        ("price ~ (area + age + kind)**40", "limit"),
        ("price ~ C(district, Treatment('south'))", "reference level"),
        ("price ~ C(district, levels=['east'])", "lacks the levels 'north', 'west'"),
        ("price ~ I(area - area.mean())", "depends on the other rows"),
        ("price ~ I(area / np.std(area))", "depends on the other rows"),
        ("price ~ pd.cut(area, 3)", "depends on the other rows"),
        ("price ~ poly(garden, 2)", "at most 1 here"),
        ("price ~ bs(area, df=1000000000)", "at most 1,000"),
        ("price ~ lag(area)", "Unknown column or function 'lag'"),
        ("price ~ exp10(area)", "Unknown column or function 'exp10'"),
    ],
)
def test_a_faulty_formula_is_refused_with_its_cause(houses, formula, cause):
    with pytest.raises(bl.InputError, match=cause):
        bl.fit(formula, data=houses, missing="drop")


def halved(x):
    return x / 2


@pytest.mark.parametrize(
    "term", ["halved(area)", "I(area * math.sqrt(0.25))", "np.divide(area, 2)", "area.div(2)"]
)
def test_other_functions_fit_and_pickle_but_are_not_stored(houses, term):
    encoder = pickle.loads(pickle.dumps(design_of(f"price ~ {term}", houses).encoder))
    assert_allclose(encoder.rows({"area": 9}).X, math.sqrt(81) / 2)
    with pytest.raises(bl.InputError, match="Compute that column beforehand"):
        encoder.to_json()


def test_the_callers_constants_are_written_into_the_formula(houses):
    knots = np.array([90.0, 140.0])
    encoder = read_design("price ~ bs(area, knots=knots)", None, houses).encoder
    assert len(Encoder.from_json(encoder.to_json()).names) == 3 + len(knots)


BEYOND = [
    "open(PATH, 'w')",
    "np.save(PATH, X)",
    "X.to_csv(PATH)",
    "log(X, out=X)",
    "I([open][0](PATH, 'w'))",
    "I(X.__class__)",
    "I(lambda: X)",
    "scale(X, _state=X)",
    "np.std(X)",
    "lag(X)",
    "exp10(X)",
]


@pytest.mark.parametrize("code", BEYOND)
def test_code_beyond_the_list_is_refused_unrun_in_configs_and_stored_encoders(
    houses, tmp_path, code
):
    def spelled(column):
        return code.replace("X", column).replace("PATH", repr(str(tmp_path / "written")))

    for formula in (
        f"price ~ {spelled('area')}",
        f"{spelled('price')} ~ .",
        f"price ~ C(kind, {spelled('age')})",
    ):
        with pytest.raises(bl.InputError, match="may call"):
            check_formula(formula, list(houses))
    for place in (lambda recipe: recipe["factors"][0], lambda recipe: recipe["response"]["factor"]):
        stored = design_of("log(price) ~ log(area)", houses).encoder.to_json()
        place(stored["recipe"])["expression"]["code"] = spelled("_0")
        with pytest.raises(bl.InputError, match="may not"):
            Encoder.from_json(stored)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("right", FORMULAS)
def test_the_listed_functions_pass_the_check(houses, right):
    assert check_formula(f"price ~ {right}", list(houses)) is None


@pytest.mark.parametrize(
    "change", [{"names": ["other"]}, {"names": 3}, {"recipe": {}}, {"more": 1}]
)
def test_a_damaged_encoder_is_refused(houses, change):
    stored = design_of("price ~ district", houses).encoder.to_json()
    with pytest.raises(bl.InputError, match="damaged"):
        Encoder.from_json(stored | change)


def test_the_difference_between_encoders_is_named(houses):
    def between(formula, other, table=houses):
        return difference(
            design_of(formula, houses).encoder, design_of(other or formula, table).encoder
        )

    assert "'west' of district" in between(
        "price ~ district", None, houses[houses.district != "west"]
    )
    assert "scale(area) was learned" in between("price ~ scale(area)", None, houses[:40])
    assert "columns 'age'" in between("price ~ area", "price ~ area + age")
    assert "order" in between("price ~ age + area", "price ~ area + age")
    assert "responses" in between("price ~ area", "log(price) ~ area")
    assert between("price ~ log(area) + district", None, houses[:40]) is None


def test_a_y_that_may_be_on_either_scale_is_refused_unless_the_table_shows_which(houses):
    houses["price"] = np.linspace(0.1, 2, 80)
    fit, X = bl.fit("sqrt(price) ~ area", data=houses), houses[["area"]]
    for y in (houses.price, np.sqrt(houses.price)):
        assert_allclose(fit.score(houses, y), fit.score(houses))
        with pytest.raises(bl.InputError, match=r"may hold price or sqrt\(price\)"):
            fit.score(X, y)
