"""One sweep of the Gibbs sampler for the scale-mixture priors. JAX traces all of this.

A plain Gibbs sampler draws each scale given the coefficients, and a coefficient near zero then
holds its scale near zero for a long time. Here each scale moves with its coefficients
integrated out, by a Metropolis step:

1. tau, with all the coefficients integrated out, followed by a joint draw of them;
2. each local scale, with its own coefficient integrated out, followed by a draw of that;
3. sigma and the slab, which the coefficients do not pin down, given them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bayeslin.inference.local_scales import Hypers
from bayeslin.model.scale_mixture import Mixing, Ridge

ACCEPTANCE = 0.33  # the best rate for steps of nearly fixed length


class Target(NamedTuple):
    ridge: Ridge
    mixing: Mixing
    hypers: Hypers
    sizes: Any  # for each column, the size that its coefficient has if it matters
    collapsed_moves: Any  # directions in the hyperparameters' coordinates, a row for each step
    given_moves: Any


class State(NamedTuple):
    position: Any  # of sigma, tau and the slab
    log_local: Any
    w: Any
    collapsed_steps: Any  # the log length of each move
    given_steps: Any


def sweep(target: Target, state: State, key: Any, gain: Any) -> State:
    """The next state. `gain` is how fast the moves' lengths adapt, and 0 after warm-up."""
    keys = jax.random.split(key, 4)
    state = move_collapsed(target, state, keys[0], keys[1], gain)
    if target.mixing.law != "constant":
        state = move_local(target, state, keys[2])
    return move_given(target, state, keys[3], gain)


def move_collapsed(target: Target, state: State, key: Any, noise_key: Any, gain: Any) -> State:
    noise = jax.random.normal(noise_key, (target.ridge.noise_size,))

    def density(position: Any) -> tuple[Any, Any]:
        values, prior = target.hypers.at(position)
        sd = target.mixing.sd(state.log_local, *values)
        evidence, w = target.ridge.solve(sd, values[0], noise)
        return prior + evidence, w

    position, w, steps = _metropolis(
        density, state.position, state.w, target.collapsed_moves, state.collapsed_steps, key, gain
    )
    return state._replace(position=position, w=w, collapsed_steps=steps)


def move_given(target: Target, state: State, key: Any, gain: Any) -> State:
    ridge = target.ridge
    rss = jnp.sum((ridge.b - state.w @ ridge.columns) ** 2)

    def density(position: Any) -> tuple[Any, Any]:
        values, total = target.hypers.at(position)
        sigma, sd = values[0], target.mixing.sd(state.log_local, *values)
        total -= ridge.dof * jnp.log(sigma) + rss / (2 * sigma**2)
        return total - jnp.sum(jnp.log(sd) + (state.w / sd) ** 2 / 2), ()

    position, _, steps = _metropolis(
        density, state.position, (), target.given_moves, state.given_steps, key, gain
    )
    return state._replace(position=position, given_steps=steps)


def move_local(target: Target, state: State, key: Any) -> State:
    """Update each column's local scale and coefficient in turn, given the other coefficients."""
    columns, mixing, old = target.ridge.columns, target.mixing, state.log_local
    values, _ = target.hypers.at(state.position)
    sigma, information = values[0], jnp.sum(columns**2, axis=1) / values[0] ** 2
    choice, jump, threshold, noise = _open_uniform(key, (4, len(old)))

    # Propose from a half-Cauchy at the prior's scale or at the data's, or else take a short step.
    matters = jnp.log(target.sizes / mixing.common(*values[:2]))
    jump = jnp.log(jnp.tan(np.pi / 2 * jump))
    new = jnp.where(choice < 0.4, 0.0, jnp.where(choice < 0.8, matters, old)) + jump

    def terms(log_local: Any) -> tuple[Any, Any]:
        """The coefficient's conditional variance, and what of the log ratio is known already."""
        variance = mixing.sd(log_local, *values) ** 2
        proposal = jnp.log(1 / jnp.cosh(log_local) + 1 / jnp.cosh(log_local - matters))
        known = mixing.log_prob(log_local) - jnp.log1p(variance * information) / 2
        return variance / (1 + variance * information), known - jnp.where(choice < 0.8, proposal, 0)

    (before, old_terms), (after, new_terms) = terms(old), terms(new)
    margin = new_terms - old_terms - jnp.log(threshold)
    table = jnp.stack(
        [state.w, information, before, after, margin, jax.scipy.special.ndtri(noise)], 1
    )

    def update(residual: Any, given: Any) -> tuple[Any, Any]:
        column, (w, information, before, after, margin, noise) = given
        pull = jnp.sum(column * residual) / sigma**2 + information * w
        accepted = margin + pull**2 * (after - before) / 2 > 0
        variance = jnp.where(accepted, after, before)
        drawn = variance * pull + jnp.sqrt(variance) * noise
        return residual - (drawn - w) * column, (accepted, drawn)

    _, (accepted, w) = jax.lax.scan(update, target.ridge.b - state.w @ columns, (columns, table))
    return state._replace(log_local=jnp.where(accepted, new, old), w=w)


def _open_uniform(key: Any, shape: tuple[int, ...]) -> Any:
    return jax.random.uniform(key, shape, minval=1e-17)


def _metropolis(
    density: Callable[[Any], Any],
    position: Any,
    extra: Any,
    moves: Any,
    steps: Any,
    key: Any,
    gain: Any,
) -> tuple[Any, Any, Any]:
    """A Metropolis step along each move, keeping what `density` returns beside its value.

    The first move is empty and always accepted, which evaluates the density at the start.
    """
    side, threshold = _open_uniform(key, (2, len(moves)))
    lengths = jnp.exp(steps) * (jnp.sign(side - 0.5) * 0.6 + 1.6 * (side - 0.5))

    def step(current: Any, given: Any) -> tuple[Any, Any]:
        move, bar = given
        proposed = (current[0] + move, *density(current[0] + move))
        accepted = proposed[1] > current[1] + bar
        return jax.tree.map(lambda a, b: jnp.where(accepted, a, b), proposed, current), accepted

    start, proposals = (position, -np.inf, extra), (moves * lengths[:, None], jnp.log(threshold))
    (position, _, extra), accepted = jax.lax.scan(step, start, proposals)
    return position, extra, jnp.minimum(steps + gain * (accepted - ACCEPTANCE), 5.0)
