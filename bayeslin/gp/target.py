"""The NumPyro program in coordinates where its posterior is close to standard normal."""

from typing import NamedTuple

import numpy as np

from bayeslin.errors import InputError
from bayeslin.gp.blas_threads import one_thread, threads_for
from bayeslin.gp.kernels.base import Outline, from_outline
from bayeslin.gp.model import GPModel
from bayeslin.gp.observations import Observed
from bayeslin.gp.posteriors import Curve, GPDraws, numerical_notes
from bayeslin.gp.search.ascent import measured_curvature
from bayeslin.gp.search.objective import Objective
from bayeslin.gp.search.peaks import highest
from bayeslin.gp.sparse import condition
from bayeslin.model.distributions.base import Shape, bounded
from bayeslin.model.hyperparameters import Hyper, bounds, log_prior
from bayeslin.model.namespace import Array, Values
from bayeslin.posteriors.base import Chains

MAX_CELLS = 10_000_000  # of the kernel's matrix, in a program that is run thousands of times
WIDEST = 2.0  # the largest sd, in a logarithm, that the curvature at the mode is trusted for


class WhitenedProgram(NamedTuple):
    """`centre + root @ position`, mapped into the bounds, has the learned hyperparameters."""

    outline: Outline
    hypers: dict[str, Hyper]
    places: dict[str, np.ndarray]
    data: Observed
    centre: np.ndarray
    root: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def vector(self, position: Array) -> tuple[Array, Array]:
        """The learned hyperparameters end to end, and the log Jacobian of the map to each."""
        return bounded(self.centre + position @ self.root.T, self.lower, self.upper)

    def values(self, position: Array) -> tuple[Values, Array]:
        """The same by name, and the sum of the log Jacobians."""
        vector, log_jacobians = self.vector(position)
        values = {name: vector[..., place] for name, place in self.places.items()}
        return values, log_jacobians.sum(axis=-1)

    def log_joint(self, values: Values) -> Array:
        # Imported here, because a program found on disk runs without NumPyro.
        from numpyro.infer.util import log_density

        from bayeslin.gp.program import gp_program

        shapes = {name: place.shape for name, place in self.places.items()}
        arguments = (from_outline(self.outline), self.hypers, shapes, self.data)
        return log_density(gp_program, arguments, {}, values)[0]

    def log_density(self, position: Array) -> Array:
        values, log_jacobian = self.values(position)
        return self.log_joint(values) + log_jacobian

    def reference_density(self, position: np.ndarray) -> float:
        """`log_density` by NumPy's linear algebra, which shares no code with the program's."""
        learned, log_jacobian = self.values(position)
        values: Values = self.hypers | learned
        solved = condition(self.data, from_outline(self.outline).at(values), values["sigma"])
        priors = sum(log_prior(self.hypers[name], value).sum() for name, value in learned.items())
        return solved.log_evidence + priors + log_jacobian


def whitened_program(objective: Objective, seed: int, diagonal: bool = False) -> WhitenedProgram:
    """Centre on the highest peak, found roughly, and whiten by the curvature there."""
    model = objective.model
    rows, width = len(model.data.y), len(model.data.support)
    if rows * width > MAX_CELLS:
        raise InputError(
            f"nuts and svi take a kernel matrix of at most {MAX_CELLS:,} cells, and this one is "
            f"{rows:,} x {width:,}. Use method='map', which differs little with so many rows, "
            f"or GP(inducing={max(min(MAX_CELLS // rows, 100), 1)})."
        )
    logs = highest(objective, seed, rough=True).logs
    with threads_for(model.data):
        curvature = measured_curvature(objective, logs, WIDEST**-2)
    root = np.linalg.cholesky(np.linalg.inv(curvature))
    lower, upper = np.empty((2, len(logs)))
    for name, place in objective.places.items():
        lower[place], upper[place] = bounds(objective.hypers[name])
    # A peak on a bound is infinitely far away in these coordinates, so step inside.
    sd = np.linalg.norm(root, axis=1)
    margin = np.minimum(sd, (objective.upper - objective.lower) / 2) / 2
    value = np.exp(np.clip(logs, objective.lower + margin, objective.upper - margin))
    above, share = value - lower, (value - lower) / (upper - lower)
    centre = np.log(above / (1 - share))
    # The curvature is that of the logarithms, which move more slowly than these coordinates.
    slope = np.minimum(value / above / (1 - share), WIDEST / sd)
    root = slope[:, None] * (np.diag(np.diag(curvature) ** -0.5) if diagonal else root)
    fixed_parts = (model.kernel.outline(), model.hypers, objective.places, model.data)
    return WhitenedProgram(*fixed_parts, centre, root, lower, upper)


def require_spread(model: GPModel) -> None:
    if not model.y_varies and model.n > 1 and "sigma" in model.shapes:
        raise InputError(
            "y is constant, so sigma collapses to 0 and there is nothing to sample. "
            "Use method='map' for that limit, or state the noise with sigma=."
        )


def completed(model: GPModel, learned: Values, shape: Shape, rng: np.random.Generator) -> Values:
    """Draws of every parameter, (chain, draw, ...): the intercept given each of the others."""
    values = {
        name: learned[name]
        if name in learned
        else np.full(shape + model.parameters[name].shape, hyper)
        for name, hyper in model.hypers.items()
    }
    moments = np.zeros((*shape, 2))
    if not learned:
        moments[:] = Curve(model, model.hypers).intercept()
    elif "intercept" not in model.fixed:
        with one_thread():
            for at in np.ndindex(shape):
                moments[at] = Curve(model, {n: v[at] for n, v in values.items()}).intercept()
    return {"intercept": rng.normal(moments[..., 0], moments[..., 1])} | values


def posterior_of(model: GPModel, chains: Chains, notes: tuple[str, ...]) -> GPDraws:
    """The result, whose `kernel` has the posterior medians: variances have long tails."""
    curve = Curve(model, {name: np.median(v, axis=(0, 1))[()] for name, v in chains.values.items()})
    notes = (*notes, *numerical_notes(curve))
    return GPDraws(model, chains, extras={"kernel": curve.kernel}, notes=notes)
