import numpy as np
from numpy.testing import assert_array_equal

from bayeslin.data.design import read_design
from bayeslin.data.repeats import TOLERANCE, distinct_rows, groups_of


def test_rounded_copies_are_found():
    table = np.random.default_rng(0).normal(3, 1, (40, 4))
    both = np.vstack([table, table[:10].astype(np.float32)])
    distinct = distinct_rows(read_design(both[:, :3], both[:, 3]).rows, np.ones(3))
    assert_array_equal(distinct.which, [*range(40), *range(10)])


def test_close_neighbours_do_not_chain_into_one_group():
    values = np.random.default_rng(0).uniform(size=1_000_000)
    order, tolerance = np.argsort(values), TOLERANCE * values.std()
    assert np.mean(np.diff(values[order]) < tolerance) > 0.9
    groups = groups_of(values)[order]
    first_of_group = values[order][np.searchsorted(groups, groups)]
    assert np.max(values[order] - first_of_group) <= tolerance


def test_the_rows_of_one_long_column_stay_distinct_and_its_copies_are_found():
    x, y = np.random.default_rng(0).uniform(size=(2, 1_000_000))
    rows = read_design(np.append(x, x[:100]), np.append(y, y[:100])).rows
    distinct = distinct_rows(rows, np.ones(1))
    assert len(distinct.first) >= len(x) - 10
    assert_array_equal(distinct.which[-100:], distinct.which[:100])
