"""Geweke's joint-distribution test of each Gibbs kernel.

Parameters from the prior, with data simulated from them, are a draw from their own posterior.
A kernel that is right leaves that joint distribution as it was.
"""

import jax
import numpy as np
import pytest
from scipy import stats

from bayeslin.gaussian.sampling import sweep
from bayeslin.gaussian.sampling.coordinates import Axis
from bayeslin.gaussian.sampling.local_scales import Hypers
from bayeslin.gaussian.sampling.ridge import Ridge
from bayeslin.model.distributions.standard import HalfStudentT, InverseChi
from bayeslin.model.priors.elastic_net import penalty_density
from bayeslin.model.priors.horseshoe import HorseshoeDensity

DRAWS, COLUMNS = 20_000, 4
MIXINGS = {
    "normal": penalty_density("tau", 1.0, 0.0),
    "laplace": penalty_density("tau", 1.0, 1.0),
    "horseshoe": HorseshoeDensity("tau", 1.0),
}
KERNELS = {
    "collapsed": lambda t, s, u: sweep.move_collapsed(t, s, u[: t.ridge.noise_size + 8], 0.0),
    "local": lambda t, s, u: sweep.move_local(t, s, u[:16].reshape(4, -1)),
    "given": lambda t, s, u: sweep.move_given(t, s, u[:8], 0.0),
    "swap": lambda t, s, u: sweep.swap(t, s, u[:8]),
}
CASES = [
    *[("horseshoe", kernel, 6) for kernel in KERNELS],
    *[("laplace", kernel, 6) for kernel in ("collapsed", "local", "given")],
    ("normal", "given", 6),
    ("normal", "collapsed", 3),
    ("horseshoe", "collapsed", 3),
]


def experiment(prior, kernel, rows):
    """The largest drift of any statistic, in standard errors: with the right data, and wrong."""
    rng, mixing = np.random.default_rng(0), MIXINGS[prior]
    A = rng.standard_normal((rows, COLUMNS)) + rng.standard_normal((rows, 1))
    sigma, tau = np.abs(rng.standard_t(5, (2, DRAWS)) * [[1.0], [0.5]])
    slab = 2 * np.sqrt(4 / rng.chisquare(4, DRAWS))
    local = {
        "normal": np.ones((DRAWS, COLUMNS)),
        "laplace": rng.rayleigh(1, (DRAWS, COLUMNS)),
        "horseshoe": np.abs(rng.standard_cauchy((DRAWS, COLUMNS))),
    }[prior]
    sd = (sigma * tau)[:, None] * local
    sd = (sd**-2 + slab[:, None] ** -2) ** -0.5 if prior == "horseshoe" else sd
    w = sd * rng.standard_normal((DRAWS, COLUMNS))
    b = w @ A.T + sigma[:, None] * rng.standard_normal((DRAWS, rows))

    priors = (HalfStudentT(5.0, 1.0), HalfStudentT(5.0, 0.5), InverseChi(4.0, 2.0))
    hypers = Hypers(priors, (Axis(0.0, 1.0, 0.0, np.inf),) * 3)
    moves, ones = np.vstack([np.zeros(3), np.eye(3)]), np.ones(COLUMNS)
    partners = (np.arange(COLUMNS)[:, None] + [1, 2]) % COLUMNS
    steps = np.zeros((DRAWS, 4))
    before = sweep.State(np.log([sigma, sigma * tau, slab]).T, np.log(local), w, steps, steps)

    def move_one(each):
        state, b, uniforms = each
        ridge = Ridge(jax.numpy.array(A.T), b, rows, A.T @ A if rows >= COLUMNS else None)
        target = sweep.SweepTarget(
            ridge, mixing, hypers, ones / 2, ones, jax.numpy.array(partners), moves, moves
        )
        return KERNELS[kernel](target, state, uniforms)

    # Large batches of LAPACK calls can deadlock JAX's thread pool.
    moved = jax.jit(lambda *every: jax.lax.map(move_one, every, batch_size=50))

    def statistics(state):
        misfit = np.sum((b - state.w @ A.T) ** 2, axis=1) / np.exp(2 * state.position[:, 0])
        return np.column_stack([state.position, state.log_local, np.abs(state.w), misfit])

    def drift(data):
        after = before
        with jax.enable_x64(True):
            for _ in range(3):
                after = jax.tree.map(np.asarray, moved(after, data, rng.random((DRAWS, 20))))
        ranks = stats.rankdata(np.vstack([statistics(before), statistics(after)]), axis=0)
        assert np.mean(np.any(ranks[:DRAWS] != ranks[DRAWS:], axis=1)) > 0.5, "it must move"
        both = np.hstack([ranks, (ranks - DRAWS) ** 2])
        change = both[DRAWS:] - both[:DRAWS]
        return np.max(np.abs(change.mean(0)) / (change.std(0) + 1e-9)) * np.sqrt(DRAWS)

    return drift(b), drift(0.6 * b)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_kernel_keeps_the_joint_distribution_and_a_wrong_conditional_does_not(case):
    right, wrong = experiment(*case)
    assert right < 4.5 < wrong


def test_a_wrong_law_for_the_local_scales_is_caught(monkeypatch):
    right = HorseshoeDensity.log_prob_of_local
    monkeypatch.setattr(
        HorseshoeDensity, "log_prob_of_local", lambda self, u: right(self, u) - 0.2 * u
    )
    assert experiment("horseshoe", "local", 6)[0] > 4.5
