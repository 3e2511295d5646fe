"""Draws by a blocked Gibbs sampler, for the normal, Laplace and horseshoe priors."""

from typing import Any, NamedTuple

import jax
import numpy as np

from bayeslin.data.rows import blocks
from bayeslin.errors import whole
from bayeslin.gaussian.sampling.existence import sampled_system
from bayeslin.gaussian.sampling.local_modes import centred_on_best_mode, check_modes
from bayeslin.gaussian.sampling.local_scales import (
    LOCAL_WIDTH,
    NAMES,
    LocalCoordinates,
    local_coordinates,
)
from bayeslin.gaussian.sampling.sweep import State, SweepTarget, log_density, sweep
from bayeslin.inference.engines.convergence import check_convergence
from bayeslin.inference.options import Run, Sampling
from bayeslin.inference.runtime.compiling import compiled, on_device
from bayeslin.inference.runtime.guard import require_same_density
from bayeslin.inference.runtime.threads import PIECE_STEPS, Runner
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Array
from bayeslin.model.priors.density import GlobalLocal
from bayeslin.posteriors.base import Chains
from bayeslin.posteriors.draws import LinearDraws

PARTNERS = 3
GAINS = (1.0, 0.3, 0.05)  # how fast the Metropolis steps adapt, in each third of the warm-up


class Chain(NamedTuple):
    """Where one chain stands, and the log density that the compiled program gives that state."""

    key: Array  # its raw data, in NumPy or JAX
    state: State
    log_density: float


def fit(
    model: LinearModel,
    run: Run,
    *,
    draws: int = 1000,
    chains: int = 4,
    warmup: int = 100,
    thin: int = 3,
) -> LinearDraws:
    """Each kept draw and each step of warm-up is `thin` sweeps."""
    plan, thin = Sampling.checked(draws, chains, warmup), whole("thin", thin)
    rng, (system, _) = np.random.default_rng(run.seed), sampled_system(model)
    form = local_coordinates(system)
    if isinstance(form.mixing, GlobalLocal):
        form = centred_on_best_mode(form, system)
    record = _sample(form, plan, thin, rng, run.progress)
    scales = dict(zip(NAMES, form.hypers.at(record["position"])[0], strict=True))
    noise = rng.standard_normal((plan.chains, plan.draws, 1 + system.unshrunk.root.shape[1]))
    values = system.values(record["w"], scales["sigma"][..., None] * noise)
    found = Chains(values | {name: scales[name] for name in model.hypers}, {})
    return LinearDraws(
        model, found, notes=(*check_modes(form, values["coef"]), *check_convergence(model, found))
    )


def target_of(form: LocalCoordinates) -> SweepTarget:
    """Which hyperparameter moves in which way. Each list starts with the empty move."""
    learned = [not is_fixed(hyper) for hyper in form.hypers.priors]
    # Given the coefficients, sigma is pinned down only if they can fit the rows almost exactly.
    flexible = len(form.local_centre) > form.ridge.dof / 2
    collapsed, given = (
        [1, 0] if flexible or not isinstance(form.mixing, GlobalLocal) else [],
        [1, 0, 1, 2],
    )

    def moves(order: list[int]) -> np.ndarray:
        return np.vstack([np.zeros(3), np.eye(3)[[i for i in order if learned[i]]]])

    sizes = _noise_sizes(form, np.zeros(3))
    columns = (sizes, sizes, _partners(form.ridge.columns))
    return SweepTarget(
        form.ridge, form.mixing, form.hypers, *columns, moves(collapsed), moves(given)
    )


def _partners(columns: np.ndarray) -> np.ndarray:
    """For each column, the few others that are most correlated with it."""
    unit = columns / np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-100)
    few = min(PARTNERS, max(len(unit) - 1, 1))
    parts = (
        np.argsort(-np.abs(unit[part] @ unit.T))[:, : few + 1]
        for part in blocks(len(unit), len(unit))
    )
    return np.concatenate([nearest[:, -few:] for nearest in parts])


def _noise_sizes(form: LocalCoordinates, position: np.ndarray) -> np.ndarray:
    """For each column, the size of a coefficient that just stands out from the noise."""
    lengths = np.linalg.norm(form.ridge.columns, axis=1)
    return 2 * form.hypers.at(position)[0][0] / np.maximum(lengths, 1e-100)


def _sample(
    form: LocalCoordinates,
    plan: Sampling,
    thin: int,
    rng: np.random.Generator,
    progress: bool | None,
) -> dict[str, np.ndarray]:
    plain = target_of(form)
    target = on_device(plain)
    steps = np.zeros(len(target.collapsed_moves)), np.zeros(len(target.given_moves))
    keys = rng.integers(2**32, size=(plan.chains, 2), dtype=np.uint32)
    positions, offsets = np.hsplit(form.first_scales(plan.chains, rng), [3])
    log_locals = form.local_centre + LOCAL_WIDTH * offsets * form.mixing.has_local_scales
    chains = [
        Chain(key, State(position, log_local, 0 * log_local, *steps), 0.0)
        for key, position, log_local in zip(keys, positions, log_locals, strict=True)
    ]
    program = compiled(_advance, target, chains[0], 0.0, 0.0, 0.0)

    def stage(count: int, gain: float) -> tuple[list[Chain], dict[str, np.ndarray]]:
        ends, record = runner.run(lambda at, n: program(target, at, gain, thin, n), chains, count)
        require_same_density(
            [end.log_density for end in ends], [log_density(plain, end.state) for end in ends]
        )
        return ends, record

    with Runner(plan.chains * (plan.warmup + plan.draws), progress) as runner:
        parts = np.array_split(np.arange(plan.warmup), len(GAINS))
        for gain, part in zip(GAINS, parts, strict=True):
            if len(part):
                chains, record = stage(len(part), gain)
                seen = np.sqrt(np.mean(record["w"] ** 2, axis=(0, 1)))
                least = _noise_sizes(form, np.median(record["position"], axis=(0, 1)))
                target = on_device(target._replace(visible=least, sizes=np.maximum(seen, least)))
        return stage(plan.draws, 0.0)[1]


def _advance(
    target: SweepTarget, chain: Chain, gain: Array, thin: Array, count: Array
) -> tuple[Chain, Any]:
    """Take `count` draws, `thin` sweeps apart."""

    def step(i: Array, carry: Array) -> Any:
        key, state, record = carry
        key, used = jax.random.split(key)
        state, row = sweep(target, state, used, gain), i // thin.astype(int)
        record = {name: rows.at[row].set(getattr(state, name)) for name, rows in record.items()}
        return key, state, record

    key, state = jax.random.wrap_key_data(chain.key, impl="threefry2x32"), chain.state
    record = {n: jax.numpy.zeros((PIECE_STEPS, len(getattr(state, n)))) for n in ("position", "w")}
    sweeps = (count * thin).astype(int)
    key, state, record = jax.lax.fori_loop(0, sweeps, step, (key, state, record))
    return Chain(jax.random.key_data(key), state, log_density(target, state)), record
