"""A small part of the honesty benchmark. `benchmarks/honesty.py` is the whole."""

import fixed_truths
import pytest
from fixed_truths import CASES, MIN_COVERAGE, Truth, measure


@pytest.mark.parametrize("case", [c for c in CASES if c is not fixed_truths.bad_leverage])
def test_the_default_covers_a_fixed_truth(case):
    found = measure(case, 60)
    assert found.runs == 60 and found.coverage >= MIN_COVERAGE
    assert found.silent == pytest.approx(1 - found.coverage)  # and not by warning


def test_student_t_covers_the_slope_under_bad_leverage():
    found = measure(fixed_truths.bad_leverage, 20, likelihood="student_t", draws=400, chains=2)
    assert found.coverage >= MIN_COVERAGE and found.error < 0.2


def test_the_measure_catches_plain_ridge_on_a_lone_effect():
    assert measure(fixed_truths.lone_effect, 20, prior="normal").silent > 0.5


@pytest.mark.parametrize("truth", [Truth("mixed", 200, 40, 40), Truth("sparse", 50, 100, 0)])
def test_large_effects_are_covered_and_the_error_falls(truth):
    ridge, default = truth.compare(60)
    assert default[0] >= MIN_COVERAGE and default[1] < ridge[1]


def test_where_ridge_is_the_truth_the_default_loses_little():
    ridge, default = Truth("dense", 200, 40, 0).compare(150)
    assert default[1] <= 1.02 * ridge[1]
