"""The mode of any NumPyro program, by SVI with a delta guide.

A delta guide has no spread, so the ELBO is the log joint density, with no Jacobian, and its
maximum is the mode. The optimizer is restarted FISTA (see `optimize.proximal`), whose soft
thresholding gives exact zeros. Adam gives none.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from bayeslin.inference.runtime.compiling import compiled, on_device
from bayeslin.model.namespace import Array, Values
from bayeslin.optimize.problem import EPS, soft_threshold

PIECE = 250  # steps in one call of the compiled loop, between which Ctrl-C works


class Found(NamedTuple):
    """The latent sites at the mode. `trail` is (iterations, unconstrained values by site name)."""

    values: Values
    converged: bool
    iterations: int
    trail: np.ndarray | None


def address_of(program: Callable[..., None]) -> str:
    """A program's address, which compiled code takes as a constant."""
    return f"{program.__module__}:{program.__qualname__}"


def flattened(like: Values, values: Values) -> np.ndarray:
    """One number for each element of each site, in the order of their names. The default is 0."""
    parts = [np.broadcast_to(values.get(n, 0.0), np.shape(like[n])).ravel() for n in sorted(like)]
    return np.concatenate([[], *parts])


def find_mode(
    program: Callable[..., None],
    args: tuple[Any, ...],
    start: Values,
    step: Values,
    l1: Values | None = None,
    tol: float = 1e-8,
    max_iter: int = 100_000,
    history: bool = False,
) -> Found:
    """Run SVI on `program(*args)` until every `|gradient| * sqrt(step)` is below `tol`.

    `step` is about one over the curvature in each unconstrained value, and shrinks if it proves
    too long. `l1` gives the terms `-l1 |x|` that the program's density holds.
    """
    steps, rates = flattened(start, step), flattened(start, l1 or {})
    fixed = (address_of(program), *on_device((args, start, steps, rates, tol)))
    blank = np.zeros((PIECE if history else 1, len(steps)))
    state = Fista(steps, steps, steps, steps, 0.0, 0.0, np.array(False))  # only the shapes matter
    advance = compiled(_advance, *fixed, state, 0, blank)
    done, trail = 0, []
    while done < max_iter and not state.converged:
        values, state, count, visited = advance(*fixed, state, min(PIECE, max_iter - done), blank)
        done += int(count)
        trail += [visited[: int(count)]] * history
    whole = np.vstack([*trail, state.x]) if history else None
    return Found(values, bool(state.converged), done, whole)


class Fista(NamedTuple):
    """The optimizer's state. The next gradient is taken at `ahead`, and the last was at `last`."""

    x: Array
    ahead: Array
    last: Array
    last_gradient: Array
    run: Array  # steps since the momentum was dropped
    shrink: Array  # the share of the given step that is in use, or 0 before the first
    converged: Array


def _step(state: Fista, gradient: Array, step: Array, l1: Array, tol: Array) -> Fista:
    x, ahead, last, last_gradient, run, shrink, _ = state
    gradient -= jax.grad(lambda v: l1 @ jnp.abs(v))(ahead)  # thresholding handles this term
    moved = jnp.linalg.norm((ahead - last) / jnp.sqrt(step))
    curvature = jnp.linalg.norm((gradient - last_gradient) * jnp.sqrt(step)) / moved
    failed = ~jnp.all(jnp.isfinite(gradient))
    too_long = failed | ((moved > 1e3 * tol) & (shrink * curvature > 1.3))
    shrink = jnp.where(too_long, jnp.maximum(shrink / 2, 1e-30), shrink)
    ahead, gradient = jnp.where(too_long, last, ahead), jnp.where(too_long, last_gradient, gradient)

    new = soft_threshold(ahead - shrink * step * gradient, shrink * step * l1)
    run = jnp.where(too_long | (((ahead - new) / step) @ (new - x) > 0), 0, run + 1)
    close = jnp.abs(new - ahead) <= shrink * (tol * jnp.sqrt(step) + 4 * EPS * jnp.abs(new))
    further = new + run / (run + 3) * (new - x)
    return Fista(new, further, ahead, gradient, run, shrink, jnp.all(close) & ~failed)


def _advance(
    name: str,
    args: Array,
    start: Array,
    step: Array,
    l1: Array,
    tol: Array,
    old: Fista,
    count: Array,
    trail: Array,
) -> Array:
    """Up to `count` updates of NumPyro's SVI. This is traced by JAX."""
    from numpyro.infer import SVI, Trace_ELBO, init_to_value
    from numpyro.infer.autoguide import AutoDelta
    from numpyro.optim import _NumPyroOptim

    program, unravel = resolve_name(name), ravel_pytree(start)[1]

    def flat(params: Values) -> Array:
        return ravel_pytree({site: params[f"{site}_auto_loc"] for site in start})[0]

    def named(x: Array) -> Values:
        return {f"{site}_auto_loc": value for site, value in unravel(x).items()}

    def init(params: Values) -> Fista:
        x = flat(params)
        fresh = Fista(x, x, x, jnp.zeros_like(x), 0.0, 1.0, False)
        return jax.tree.map(lambda a, b: jnp.where(old.shrink > 0, a, b), old, fresh)

    def update(_: Array, gradients: Values, state: Fista) -> Fista:
        return _step(state, flat(gradients), step, l1, tol)

    optimizer = _NumPyroOptim(lambda: (init, update, lambda state: named(state.ahead)))
    guide = AutoDelta(program, init_loc_fn=init_to_value(values=start))
    svi = SVI(program, guide, optimizer, Trace_ELBO())

    def unfinished(carry: Array) -> Array:
        done, fista = carry[0].optim_state
        return (done < count) & ~fista.converged

    def once(carry: Array) -> Array:
        done, fista = carry[0].optim_state
        return svi.update(carry[0], *args)[0], carry[1].at[done].set(fista.x, mode="drop")

    state, trail = jax.lax.while_loop(unfinished, once, (svi.init(jax.random.key(0), *args), trail))
    done, fista = state.optim_state
    return guide.median(svi.constrain_fn(named(fista.x))), fista, done, trail
