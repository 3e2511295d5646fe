"""Data and comparisons that many tests use."""

import subprocess
import sys

import numpy as np
from arviz_stats.base import array_stats

from bayeslin.model.terms.coefficients import on_basis


def regression(rows=60, columns=4, seed=0):
    """Correlated columns in mixed units, away from the origin, of which the first two matter."""
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    y = 5 + Z[:, :2] @ [2.0, -1.0][:columns] + rng.standard_normal(rows)
    return (Z + 3) * 10 ** rng.uniform(-1, 1, columns), y


def monte_carlo_error(draws, method="mean", **options):
    """The standard error of a statistic of draws shaped (chain, draw, ...)."""
    draws = np.asarray(draws)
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


def sites_at(model, values):
    """The program's sites, at one value of the parameters that a posterior keeps."""
    term = model.coefficients
    sites = {name: values[name] for name in model.hypers.keys() - model.fixed}
    sites |= {name: on_basis(values)[columns] for name, columns, _ in term.unshrunk_priors(values)}
    if len(term.shrunk):
        sites["w"] = term.w_at(values)
    if model.intercept.is_flat:
        sites["centred_intercept"] = values["intercept"] + values["coef"] @ model.intercept.centre
    if model.intercept.has_prior:
        sites["intercept"] = values["intercept"]
    return sites


def plain_draws(model, draws=6000):
    """The learned parameters from a long run of NumPyro's own MCMC on the model's program."""
    import jax
    import numpyro
    from numpyro.infer.reparam import LocScaleReparam

    program, is_horseshoe = model.program(), "slab" in model.hypers
    if is_horseshoe:
        program = numpyro.handlers.reparam(program, {"w": LocScaleReparam(0)})
    accept = 0.99 if is_horseshoe else 0.9
    kernel = numpyro.infer.NUTS(program, dense_mass=not is_horseshoe, target_accept_prob=accept)
    mcmc = numpyro.infer.MCMC(kernel, num_warmup=1000, num_samples=draws, progress_bar=False)
    with jax.enable_x64(True):
        mcmc.run(jax.random.key(0))
        found = mcmc.get_samples(group_by_chain=True)
        return {name: np.asarray(found[name]) for name in model.learned}
