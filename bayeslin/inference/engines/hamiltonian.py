"""NumPyro's NUTS on any log density whose coordinates are roughly standard normal."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from bayeslin.inference.engines.normal_fit import LogDensity
from bayeslin.inference.options import Sampling
from bayeslin.inference.runtime.compiling import compiled, on_device
from bayeslin.inference.runtime.guard import require_same_density
from bayeslin.inference.runtime.threads import PIECE_STEPS, Runner
from bayeslin.model.namespace import Array

# A chain starts as if on a peak this high, so its first step leaves for a point whose potential is
# really computed. Computing it at the start would put a second copy of the model in the program.
START_POTENTIAL = 1e30
WARMUP_STAGES = (0.25, 0.45, 0.3)  # find the posterior; measure its spread; settle the step size


class Chain(NamedTuple):
    """Where one chain stands."""

    key: Array
    position: Array
    potential: Array
    gradient: Array
    gradient_squares: Array  # summed over the current stage
    averaging: Array  # dual averaging's state, which begins with the log step size and its average


def sample(
    target: LogDensity,
    starts: np.ndarray,
    plan: Sampling,
    rng: np.random.Generator,
    progress: bool | None,
    reference: Callable[[np.ndarray], float] | None = None,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Positions, (chain, draw, coordinate), and the sampler's statistics, (chain, draw).

    `target` is a named tuple of arrays with a method `log_density(position)`. `starts` has a
    row for each chain. The chains pool what they learn in warm-up, so it can be short.
    `reference` is the same log density in NumPy, for a target whose own method needs JAX.
    """
    (draws, chains, warmup, target_accept), size = plan, starts.shape[1]
    keys = rng.integers(2**32, size=(chains, 2), dtype=np.uint32)
    zeros, scales, log_step = np.zeros(size), np.ones(size), -np.log(size) / 4
    states = [
        Chain(*each, START_POTENTIAL, zeros, zeros, None) for each in zip(keys, starts, strict=True)
    ]
    reference, target = reference or target.log_density, on_device(target)
    program = compiled(_advance, target, _restart(states[0], 0.0), scales, 0.0, 0.0)

    def stage(steps: int, accept: float) -> tuple[list[Chain], dict[str, np.ndarray]]:
        fresh = [_restart(state, log_step) for state in states]
        return runner.run(lambda state, n: program(target, state, scales, accept, n), fresh, steps)

    with Runner(chains * (warmup + draws), progress) as runner:
        ends = np.round(np.cumsum([0, *WARMUP_STAGES]) * warmup).astype(int)
        for number, steps in enumerate(np.diff(ends)):
            if steps:
                states, record = stage(int(steps), target_accept)
                log_step = np.mean([state.averaging[1] for state in states])
            if number == 1 and steps * chains >= 20:
                scales = _scales(record["position"], states)
        states, record = stage(draws, 0.0)
    moved = [state for state in states if state.potential != START_POTENTIAL]
    with jax.enable_x64(True):  # a user's density may call JAX even on NumPy arrays
        expected = [reference(state.position) for state in moved]
    require_same_density([-state.potential for state in moved], expected)
    record["step_size"] = np.full((chains, draws), np.exp(log_step))
    return record.pop("position"), record


def _restart(chain: Chain, log_step: float) -> Chain:
    averaging = (log_step, log_step, 0.0, 0.0, log_step)
    return chain._replace(gradient_squares=0 * chain.position, averaging=averaging)


def _scales(positions: np.ndarray, states: list[Chain]) -> np.ndarray:
    """The inverse mass: sd(position) / sd(gradient) is a normal's variance, with little noise."""
    squares = sum(state.gradient_squares for state in states) / np.prod(positions.shape[:2])
    return np.sqrt((positions.var(axis=(0, 1)) + 1e-8) / (squares + 1e-8))


def _advance(
    target: LogDensity, chain: Chain, scales: Array, accept: Array, count: Array
) -> tuple[Chain, Any]:
    """Take `count` steps, steering the step size to the acceptance rate `accept` unless it is 0."""
    # Imported here, because a program found on disk runs without NumPyro.
    import jax.numpy as jnp
    from numpyro.infer.hmc import hmc
    from numpyro.infer.hmc_util import dual_averaging
    from numpyro.infer.util import ParamInfo

    def potential(position: Array) -> Array:
        return -target.log_density(position)

    start, transition = hmc(potential, algo="NUTS")
    _, steer = dual_averaging(gamma=0.1)
    key = jax.random.wrap_key_data(chain.key, impl="threefry2x32")
    state = start(
        ParamInfo(chain.position, chain.potential, chain.gradient),
        num_warmup=0,
        inverse_mass_matrix=scales,
        adapt_step_size=False,
        adapt_mass_matrix=False,
        trajectory_length=None,
        rng_key=key,
    )._replace(rng_key=key)

    def recorded(state: Array) -> dict[str, Any]:
        return {
            "position": state.z,
            "diverging": state.diverging,
            "energy": state.energy,
            "n_steps": state.num_steps,
            "acceptance_rate": state.accept_prob,
        }

    def step(i: Array, carry: Array) -> Array:
        state, squares, averaging, record = carry
        adapted = state.adapt_state._replace(step_size=jnp.exp(averaging[0]))
        state = transition(state._replace(adapt_state=adapted))
        averaging = steer(jnp.where(accept > 0, accept - state.accept_prob, 0.0), averaging)
        record = jax.tree.map(lambda rows, row: rows.at[i].set(row), record, recorded(state))
        return state, squares + state.z_grad**2, averaging, record

    record = jax.tree.map(lambda v: jnp.zeros((PIECE_STEPS, *v.shape), v.dtype), recorded(state))
    carry = (state, chain.gradient_squares, chain.averaging, record)
    state, squares, averaging, record = jax.lax.fori_loop(0, count.astype(int), step, carry)
    key = jax.random.key_data(state.rng_key)
    return Chain(key, state.z, state.potential_energy, state.z_grad, squares, averaging), record
