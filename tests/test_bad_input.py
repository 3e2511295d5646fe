"""Bad input is refused with its cause, before anything is compiled."""

import numpy as np
import pytest
from support import in_new_process, regression

import bayeslin as bl
from bayeslin.data import design
from bayeslin.inference.engines import hamiltonian

X, Y = regression()


def spoiled(array, value):
    array = array.astype(type(value) if isinstance(value, float) else object)
    array.flat[5] = value
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": spoiled(X, np.nan)}, "'x1'"),
        ({"X": spoiled(X, np.inf)}, "infinit"),
        ({"y": spoiled(Y, np.nan)}, "NaN|missing"),
        ({"X": X * 1e200}, "too large"),
        ({"y": Y[1:]}, "60 rows"),
        ({"y": np.column_stack([Y, Y])}, "one number for each row"),
        ({"y": None}, "y is missing"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"X": X.reshape(60, 2, 2)}, "Reshape"),
        ({"X": [[1, 2], [3]], "y": [1, 2]}, "differ in length"),
        ({"X": spoiled(X, "high")}, "'high'"),
        ({"X": X + 1j}, "real numbers"),
        ({"weights": -np.ones(60)}, "negative"),
        ({"counts": np.zeros(60)}, "no rows"),
        ({"prior": "laplce"}, "Did you mean 'laplace'"),
        ({"prior": bl.Laplace(free=["x9"])}, "x9"),
        ({"prior": bl.Laplace(scale=[1, 2])}, "4 columns"),
        ({"method": "nut"}, "Did you mean 'nuts'"),
        ({"method": "gp"}, "prior='gp'"),
        ({"method": "ols"}, "This model has .*'nuts'"),
        ({"likelihood": "poisson"}, "Unknown likelihood"),
        ({"sigma": 0}, "above zero"),
        ({"intercept": 3.0}, "subtract it from y"),
        ({"standardize": "no"}, "True or False"),
        ({"draws": 10.5}, "whole number"),
        ({"target_accept": 1}, "between 0 and 1"),
        ({"seed": -1}, "whole number"),
    ],
)
def test_the_error_names_the_cause(monkeypatch, changes, message):
    monkeypatch.delattr(hamiltonian, "compiled")
    with pytest.raises(ValueError, match=message):
        bl.fit(**{"X": X, "y": Y, "prior": "laplace", "method": "nuts"} | changes)


@pytest.mark.parametrize(
    ("option", "message"),
    [("num_draws", "'draws', 'chains'"), ("penalty", "belongs to the prior"), ("alpha", "Lasso")],
)
def test_an_unknown_option_says_where_it_belongs(option, message):
    with pytest.raises(TypeError, match=message):
        bl.fit(X, Y, prior="laplace", method="nuts", **{option: 1})


def test_the_callers_arrays_are_never_written_to():
    given = [X.copy(), Y.copy(), np.linspace(0, 2, 60)]
    for array in given:
        array.flags.writeable = False
    fit = bl.fit(given[0], given[1], weights=given[2], prior="laplace", method="nuts")
    assert len(fit.predict(given[0])) == 60


def test_changing_x_afterwards_is_harmless_or_noticed(monkeypatch):
    mine = X.copy()
    small = bl.fit(mine, Y, method="ols")
    monkeypatch.setattr(design, "COPIED_CELLS", 0)
    large = bl.fit(mine, Y, method="ols")
    mine *= 2
    np.testing.assert_array_equal(small.model.design.rows.X, X)
    with pytest.raises(ValueError, match="changed in place"):
        bl.plot.predictive(large)


def test_the_type_of_the_numbers_does_not_matter(rng):
    whole = rng.integers(1000, 10_000, (1_000_000, 2))
    y = whole @ [0.5, -2] + rng.standard_normal(len(whole))
    fits = [bl.fit(whole.astype(t), y, method="ols") for t in ("float64", "float32", "int32")]
    np.testing.assert_allclose(fits[0].coef, [0.5, -2], atol=2e-6)
    assert fits[0].coef.tolist() == fits[1].coef.tolist() == fits[2].coef.tolist()


def test_importing_the_package_imports_no_library():
    assert in_new_process("import sys, bayeslin; print('numpy' in sys.modules)") == "False"
