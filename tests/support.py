"""Data and comparisons that many tests use."""

import subprocess
import sys

import numpy as np
from arviz_stats.base import array_stats

from bayeslin.gaussian.priors import priors_of


def regression(rows=60, columns=4, seed=0):
    """Correlated columns in mixed units, away from the origin, of which the first two matter."""
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    y = 5 + Z[:, :2] @ [2.0, -1.0][:columns] + rng.standard_normal(rows)
    return (Z + 3) * 10 ** rng.uniform(-1, 1, columns), y


def monte_carlo_error(draws, method="mean", **options):
    """The standard error of a statistic of draws shaped (chain, draw, ...)."""
    draws = np.asarray(draws)
    if method == "sd":  # ArviZ 0.8 takes the ESS of the draws, where that of their squares belongs
        squares = (draws - draws.mean(axis=(0, 1))) ** 2
        return monte_carlo_error(squares) / (2 * draws.std(axis=(0, 1)))
    return array_stats.mcse(draws, chain_axis=0, draw_axis=1, method=method, **options)


def assert_draws_match(draws, mean, sd=None, their_error=0.0):
    """The draws have this mean and sd, within 4.5 standard errors of Monte Carlo noise."""
    draws = np.asarray(draws)
    gap = np.abs(draws.mean(axis=(0, 1)) - mean) / np.hypot(monte_carlo_error(draws), their_error)
    assert np.all(gap < 4.5), f"means are {np.max(gap):.1f} standard errors apart"
    if sd is not None:
        error = np.hypot(monte_carlo_error(draws, "sd"), their_error)
        gap = np.abs(draws.std(axis=(0, 1)) - sd) / error
        assert np.all(gap < 4.5), f"sds are {np.max(gap):.1f} standard errors apart"


def assert_same_posterior(ours, theirs):
    """Two sets of draws agree in mean and sd, within the Monte Carlo error of both."""
    theirs = np.asarray(theirs)
    error = np.maximum(monte_carlo_error(theirs), monte_carlo_error(theirs, "sd"))
    assert_draws_match(ours, theirs.mean(axis=(0, 1)), theirs.std(axis=(0, 1)), error)


def in_new_process(code, env=None):
    """What this code prints in a new Python."""
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def plain_draws(model, draws=6000):
    """The learned parameters from a long run of NumPyro's own MCMC on the plain program."""
    import jax
    import numpyro
    from numpyro.infer.reparam import LocScaleReparam

    from bayeslin.model.program import linear_program

    rows, noise = (
        model.design.rows,
        None if model.likelihood.is_normal else model.likelihood.noise(),
    )
    program = linear_program
    if model.is_horseshoe:
        program = numpyro.handlers.reparam(program, {"w": LocScaleReparam(0)})
    accept = 0.99 if model.is_horseshoe else 0.9
    kernel = numpyro.infer.NUTS(
        program, dense_mass=not model.is_horseshoe, target_accept_prob=accept
    )
    mcmc = numpyro.infer.MCMC(kernel, num_warmup=1000, num_samples=draws, progress_bar=False)
    centre = model.scaling.centre  # moving the origin changes only the intercept
    with jax.enable_x64(True):
        data = (
            model.coefficients.to_basis(rows.X - centre),
            rows.y,
            rows.weights,
            rows.counts,
            noise,
        )
        mcmc.run(jax.random.key(0), priors_of(model), *data)
        found = {name: np.asarray(v) for name, v in mcmc.get_samples(True).items()}
    found["coef"] = model.coefficients.from_basis(found["coef"])
    found["intercept"] = found["intercept"] - found["coef"] @ centre
    return {name: found[name] for name in ("intercept", "coef", *model.hypers) if name in found}
