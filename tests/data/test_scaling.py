import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayeslin.data.scaling import weighted_median


@pytest.mark.parametrize("counts", [[2, 2, 2, 2], [1, 2, 3, 2], [1, 1, 1, 3], [0, 4, 1, 2]])
def test_the_weighted_median_is_that_of_the_repeated_rows(counts):
    values = np.array([[3.0, -1], [1, 5], [2, 0], [9, 7]])
    expected = np.median(np.repeat(values, counts, axis=0), axis=0)
    assert_array_equal(weighted_median(values, np.array(counts, dtype=float)), expected)
