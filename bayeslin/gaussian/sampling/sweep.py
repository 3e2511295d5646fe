"""One sweep of the Gibbs sampler for the scale-mixture priors. JAX traces all of this.

A plain Gibbs sampler draws each scale given the coefficients, and a coefficient near zero then
holds its scale near zero for a long time. Here each scale moves with its coefficients
integrated out, by a Metropolis step:

1. `move_collapsed`: sigma and tau with all the coefficients integrated out, then a joint draw
   of those;
2. `move_local`: each local scale with its own coefficient integrated out, then a draw of that;
3. `move_given`: sigma, tau and the slab, with the small coefficients following tau;
4. `swap`: two correlated columns exchange their roles.

The first needs a Cholesky factor. The others cost one pass over the columns each, so they repeat.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bayeslin.gaussian.sampling.local_scales import Hypers
from bayeslin.gaussian.sampling.ridge import Ridge
from bayeslin.model.namespace import Array, namespace
from bayeslin.model.priors.density import GlobalLocal, ScaleMixture

ACCEPTANCE = 0.33  # the best rate for steps of nearly fixed length
REPEATS = 3


class SweepTarget(NamedTuple):
    """The posterior that a sweep keeps, with what guides its proposals."""

    ridge: Ridge
    mixing: ScaleMixture
    hypers: Hypers
    visible: Array  # for each column, the size at which its coefficient shows above the noise
    sizes: Array  # and the size that it has if it matters
    partners: Array  # (columns, a few): the columns most correlated with each
    collapsed_moves: Array  # directions in the hyperparameters' coordinates, a row for each step
    given_moves: Array


class State(NamedTuple):
    """Where one chain stands."""

    position: Array  # of sigma, tau and the slab
    log_local: Array
    w: Array
    collapsed_steps: Array  # the log length of each move
    given_steps: Array


def sweep(target: SweepTarget, state: State, key: Array, gain: Array) -> State:
    """The next state. `gain` is how fast the moves' lengths adapt, and 0 after warm-up."""
    columns, uniforms = len(state.w), _uniforms(target, key)

    def cheap_moves(state: State, uniforms: Array) -> tuple[State, None]:
        if target.mixing.has_local_scales:
            state = move_local(target, state, uniforms[: 4 * columns].reshape(4, -1))
        return move_given(target, state, uniforms[4 * columns :], gain), None

    state = move_collapsed(target, state, uniforms[0], gain)
    state, _ = jax.lax.scan(cheap_moves, state, uniforms[1].reshape(REPEATS, -1))
    return swap(target, state, uniforms[2]) if isinstance(target.mixing, GlobalLocal) else state


def log_density(target: SweepTarget, state: State) -> Array:
    """The log posterior density that every move keeps, up to a constant, in NumPy or JAX."""
    values, total = target.hypers.at(state.position)
    total += target.mixing.log_prob_of_local(state.log_local).sum()
    return total + _given_scales(target, values, state.log_local, state.w)


def _given_scales(target: SweepTarget, values: Array, log_local: Array, w: Array) -> Array:
    """The log density of the coefficients and the data, given all the scales."""
    xp, ridge, sigma = namespace(w), target.ridge, values[0]
    sd = target.mixing.sd(xp.exp(log_local), *values)
    rss = xp.sum((ridge.b - w @ ridge.columns) ** 2)
    prior = -xp.sum(xp.log(sd) + (w / sd) ** 2 / 2)
    return prior - ridge.dof * xp.log(sigma) - rss / (2 * sigma**2)


def _uniforms(target: SweepTarget, key: Array) -> list[Array]:
    """The uniform draws for each kind of move, drawn at once because each call is costly."""
    columns = len(target.sizes)
    counts = np.cumsum(
        [
            target.ridge.noise_size + 2 * len(target.collapsed_moves),
            REPEATS * (4 * columns + 2 * len(target.given_moves)),
            2 * columns,
        ]
    )
    return jnp.split(jax.random.uniform(key, (counts[-1],), minval=1e-17), counts[:-1])


def _carried(
    target: SweepTarget, state: State, position: Array
) -> tuple[Array, Array, Array, Array]:
    """Carry the local scales along to other hyperparameters.

    A scale `s * local` that the data cannot see grows with the common scale s, and a visible
    one stays put, so that neither holds s back. Returns the hyperparameters, the log local
    scales, the log growth of each `s * local`, and the log prior density with the Jacobian.
    """
    mixing, (values, total) = target.mixing, target.hypers.at(position)
    if not mixing.has_local_scales:
        return values, state.log_local, 0 * state.w, total
    before = mixing.common(*target.hypers.at(state.position)[0][:2])
    change = jnp.log(mixing.common(*values[:2]) / before)
    # With q the squared scale in visible units, expm1(q) grows as s^2 does.
    q = (before * jnp.exp(state.log_local) / target.visible) ** 2 + 1e-200
    added = jnp.log1p(-jnp.expm1(2 * change) * jnp.expm1(-q))
    growth = jnp.log1p(added / q) / 2
    log_local = state.log_local + growth - change
    total += jnp.sum(mixing.log_prob_of_local(log_local) + 2 * (change - growth) - added)
    return values, log_local, growth, total


def move_collapsed(target: SweepTarget, state: State, uniforms: Array, gain: Array) -> State:
    noise, uniforms = jnp.split(uniforms, [target.ridge.noise_size])
    noise = jax.scipy.special.ndtri(noise)

    def density(position: Array) -> tuple[Array, State]:
        values, log_local, _, prior = _carried(target, state, position)
        evidence, w = target.ridge.solve(
            target.mixing.sd(jnp.exp(log_local), *values), values[0], noise
        )
        return prior + evidence, state._replace(position=position, log_local=log_local, w=w)

    state, steps = _metropolis(
        density, state, target.collapsed_moves, state.collapsed_steps, uniforms, gain
    )
    return state._replace(collapsed_steps=steps)


def move_given(target: SweepTarget, state: State, uniforms: Array, gain: Array) -> State:
    def density(position: Array) -> tuple[Array, State]:
        values, log_local, growth, total = _carried(target, state, position)
        w = state.w * jnp.exp(growth)
        total += jnp.sum(growth) + _given_scales(target, values, log_local, w)
        return total, state._replace(position=position, log_local=log_local, w=w)

    state, steps = _metropolis(
        density, state, target.given_moves, state.given_steps, uniforms, gain
    )
    return state._replace(given_steps=steps)


def swap(target: SweepTarget, state: State, uniforms: Array) -> State:
    """Offer each column the coefficient and local scale of a partner. The prior is indifferent."""
    columns, (count, few) = target.ridge.columns, target.partners.shape
    sigma = target.hypers.at(state.position)[0][0]
    choice, threshold = uniforms.reshape(2, -1)
    partner = target.partners[jnp.arange(count), (choice * few).astype(int)]
    sign = jnp.where(jnp.sum(columns * columns[partner], axis=1) < 0, -1.0, 1.0)

    def offer(carry: Array, given: Array) -> tuple[Array, None]:
        (residual, pairs), (j, k, sign, bar) = carry, given
        ours, theirs = pairs[j], pairs[k]
        change = (sign * theirs[0] - ours[0]) * (columns[j] - sign * columns[k])
        accepted = jnp.sum(change * (2 * residual - change)) > bar
        flip = jnp.array([sign, 1.0])
        pairs = pairs.at[j].set(jnp.where(accepted, flip * theirs, ours))
        pairs = pairs.at[k].set(jnp.where(accepted, flip * ours, theirs))
        return (residual - accepted * change, pairs), None

    start = (target.ridge.b - state.w @ columns, jnp.stack([state.w, state.log_local], 1))
    offers = (jnp.arange(count), partner, sign, 2 * sigma**2 * jnp.log(threshold))
    (_, pairs), _ = jax.lax.scan(offer, start, offers)
    return state._replace(w=pairs[:, 0], log_local=pairs[:, 1])


def move_local(target: SweepTarget, state: State, uniforms: Array) -> State:
    """Update each column's local scale and coefficient in turn, given the other coefficients."""
    columns, mixing, old = target.ridge.columns, target.mixing, state.log_local
    values, _ = target.hypers.at(state.position)
    sigma, information = values[0], jnp.sum(columns**2, axis=1) / values[0] ** 2
    choice, jump, threshold, noise = uniforms

    # Propose from a half-Cauchy at the prior's scale or at the data's, or else take a short step.
    matters = jnp.log(target.sizes / mixing.common(*values[:2]))
    jump = jnp.log(jnp.tan(np.pi / 2 * jump))
    new = jnp.where(choice < 0.4, 0.0, jnp.where(choice < 0.8, matters, old)) + jump

    def terms(log_local: Array) -> tuple[Array, Array]:
        """The coefficient's conditional variance, and what of the log ratio is known already."""
        variance = mixing.sd(jnp.exp(log_local), *values) ** 2
        proposal = jnp.log(1 / jnp.cosh(log_local) + 1 / jnp.cosh(log_local - matters))
        known = mixing.log_prob_of_local(log_local) - jnp.log1p(variance * information) / 2
        return variance / (1 + variance * information), known - jnp.where(choice < 0.8, proposal, 0)

    (before, old_terms), (after, new_terms) = terms(old), terms(new)
    margin = new_terms - old_terms - jnp.log(threshold)
    table = jnp.stack(
        [state.w, information, before, after, margin, jax.scipy.special.ndtri(noise)], 1
    )

    def update(residual: Array, given: Array) -> tuple[Array, Array]:
        column, (w, information, before, after, margin, noise) = given
        pull = jnp.sum(column * residual) / sigma**2 + information * w
        accepted = margin + pull**2 * (after - before) / 2 > 0
        variance = jnp.where(accepted, after, before)
        drawn = variance * pull + jnp.sqrt(variance) * noise
        return residual - (drawn - w) * column, (accepted, drawn)

    _, (accepted, w) = jax.lax.scan(update, target.ridge.b - state.w @ columns, (columns, table))
    return state._replace(log_local=jnp.where(accepted, new, old), w=w)


def _metropolis(
    density: Callable[[Array], tuple[Array, State]],
    state: State,
    moves: Array,
    steps: Array,
    uniforms: Array,
    gain: Array,
) -> tuple[State, Array]:
    """A Metropolis step along each move. `density` gives a position's log density and state.

    The first move is empty and always accepted, which evaluates the density at the start.
    """
    side, threshold = uniforms.reshape(2, -1)
    lengths = jnp.exp(steps) * (jnp.sign(side - 0.5) * 0.6 + 1.6 * (side - 0.5))

    def step(current: Array, given: Array) -> tuple[Array, Array]:
        move, bar = given
        proposed = density(current[1].position + move)
        accepted = proposed[0] > current[0] + bar
        return jax.tree.map(lambda a, b: jnp.where(accepted, a, b), proposed, current), accepted

    proposals = (moves * lengths[:, None], jnp.log(threshold))
    (_, state), accepted = jax.lax.scan(step, (-np.inf, state), proposals)
    return state, jnp.minimum(steps + gain * (accepted - ACCEPTANCE), 5.0)
