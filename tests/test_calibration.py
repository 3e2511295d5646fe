"""A small run of simulation-based calibration. `benchmarks/calibration.py` is the full one."""

import numpy as np
import pytest
from calibration import ALARM, Linear, Process, calibrate, dropped, elastic
from scipy import integrate, stats

LASSO = Linear("laplace", "tau", "normal", "nuts", "tall")


@pytest.mark.parametrize(
    ("case", "fits"),
    [
        (LASSO, 60),
        (Linear("elastic", "tau", "normal", "nuts", "tall"), 40),
        (Linear("horseshoe", "tau", "normal", "gibbs", "wide"), 25),
        (Linear("normal", "default", "normal", "conjugate", "wide"), 60),
        (Process("matern"), 12),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_truth_has_a_uniform_rank_among_the_draws(case, fits):
    assert calibrate(case, fits).p_value > ALARM


@pytest.mark.parametrize(("term", "fits"), [("constant", 30), ("jacobian", 150)])
def test_a_dropped_term_is_caught(term, fits):
    with dropped(term):
        assert calibrate(LASSO, fits).p_value < ALARM


@pytest.mark.parametrize(
    ("draw", "log_density"),
    [
        (lambda rng: elastic(1.5, 0.7, 5000, rng), lambda w: -1.5 * abs(w) - 0.35 * w**2),
        (
            lambda rng: LASSO._replace(likelihood="huber").noise(5000, None, rng),
            lambda z: np.where(abs(z) < 1.345, -(z**2) / 2, 1.345**2 / 2 - 1.345 * abs(z)),
        ),
    ],
    ids=["elastic net", "huber"],
)
def test_the_simulation_draws_from_the_stated_density(draw, log_density, rng):
    grid = np.linspace(-20, 20, 8001)
    below = integrate.cumulative_trapezoid(np.exp(log_density(grid)), grid, initial=0)
    assert stats.ks_1samp(draw(rng), lambda x: np.interp(x, grid, below / below[-1])).pvalue > ALARM
