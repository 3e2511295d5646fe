"""A large X is shared with the caller, so any later edit of it must be noticed."""

import copy
import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from support import regression

import bayeslin as bl
from bayeslin.data import design


@pytest.fixture(autouse=True)
def every_x_is_large(monkeypatch):
    monkeypatch.setattr(design, "COPIED_CELLS", 0)


EDITS = {
    "the last digit of one number": (np.s_[501, 2], lambda x: np.nextafter(x, np.inf)),
    "the signs of one row": (np.s_[501], np.negative),
    "two rows swapped": (np.s_[501:503], np.flipud),
    "two cells swapped": (np.s_[501, :2], np.flip),
}
LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[:, ::2]]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("edit", EDITS)
def test_the_least_edit_of_a_shared_x_is_noticed(edit, layout):
    X, y = regression(1000)
    X, (where, change) = layout(X), EDITS[edit]
    fit = bl.fit(X, y)
    X[where] = np.copy(change(X[where]))
    with pytest.raises(bl.InputError, match="X has been changed in place"):
        bl.loo(fit)


def test_an_edit_of_a_shared_sparse_x_is_noticed():
    X, y = regression(1000)
    X = csr_array(X)
    fit = bl.fit(X, y)
    X.data[2001] += 1
    with pytest.raises(bl.InputError, match="X has been changed in place"):
        bl.loo(fit)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_copy_of_the_fit_is_not_taken_for_an_edit(layout):
    X, y = regression(1000)
    fit = bl.fit(layout(X), y)
    for other in (copy.deepcopy(fit), pickle.loads(pickle.dumps(fit))):
        np.testing.assert_array_equal(other.model.design.rows.X, X)


def test_a_robust_fit_keeps_the_rows_that_it_was_given():
    X, y = regression(1000)
    mine = X.copy()
    fit = bl.fit(mine, y, likelihood="huber", method="map")
    mine[501] = 0
    np.testing.assert_array_equal(fit.model.design.rows.X, X)
