"""The NumPyro program in coordinates where its posterior is close to standard normal."""

from typing import Any, NamedTuple

import numpy as np

from bayeslin.errors import InputError
from bayeslin.gaussian.sampling.coordinates import Axis
from bayeslin.gp.blas_threads import one_thread, threads_for
from bayeslin.gp.kernels.base import from_outline
from bayeslin.gp.model import GPModel
from bayeslin.gp.observations import Observed
from bayeslin.gp.posteriors import Curve, GPDraws, numerical_notes
from bayeslin.gp.search.ascent import measured_curvature
from bayeslin.gp.search.objective import Objective
from bayeslin.gp.search.peaks import highest
from bayeslin.gp.sparse import condition
from bayeslin.model.distributions.standard import ScaleFree
from bayeslin.model.hyperparameters import Hyper, bounds, log_prior
from bayeslin.model.namespace import Values, namespace
from bayeslin.posteriors.base import Chains

MAX_CELLS = 10_000_000  # of the kernel's matrix, in a program that is run thousands of times
WIDEST = 2.0  # the largest sd, in a logarithm, that the curvature at the mode is trusted for


class Target(NamedTuple):
    """The hyperparameters lie at `root @ position` along `axis`, which has an entry for each."""

    outline: Any
    hypers: dict[str, Hyper]
    places: dict[str, np.ndarray]
    data: Observed
    axis: Axis
    root: np.ndarray

    def values(self, position: Any) -> tuple[dict[str, Any], Any]:
        """The learned hyperparameters, and the log Jacobian of the map to them."""
        flat, density = self.axis.at(ScaleFree(), position @ self.root.T)
        log_jacobian = (density + namespace(flat).log(flat)).sum(axis=-1)
        return {name: flat[..., place] for name, place in self.places.items()}, log_jacobian

    def log_joint(self, values: dict[str, Any]) -> Any:
        # Imported here, because a program found on disk runs without NumPyro.
        from numpyro.infer.util import log_density

        from bayeslin.gp.program import gp_program

        shapes = {name: place.shape for name, place in self.places.items()}
        return log_density(gp_program, (self.outline, self.hypers, shapes, self.data), {}, values)[
            0
        ]

    def log_density(self, position: Any) -> Any:
        values, log_jacobian = self.values(position)
        return self.log_joint(values) + log_jacobian

    def reference_density(self, position: np.ndarray) -> float:
        """`log_density` by NumPy's linear algebra, which shares no code with the program's."""
        learned, log_jacobian = self.values(position)
        values = self.hypers | learned
        solved = condition(self.data, from_outline(self.outline).at(values), values["sigma"])
        priors = sum(log_prior(self.hypers[name], value).sum() for name, value in learned.items())
        return solved.log_evidence + priors + log_jacobian


def target_of(objective: Objective, seed: int, diagonal: bool = False) -> Target:
    """Centre on the highest peak, found roughly, and whiten by the curvature there."""
    model = objective.model
    rows = len(model.data.y)
    width = rows if model.data.inducing is None else len(model.data.inducing)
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
    # A peak on a bound is infinitely far along the axis, so step inside.
    sd = np.linalg.norm(root, axis=1)
    margin = np.minimum(sd, (objective.upper - objective.lower) / 2) / 2
    value = np.exp(np.clip(logs, objective.lower + margin, objective.upper - margin))
    above, share = value - lower, (value - lower) / (upper - lower)
    stretch = np.minimum(value / above / (1 - share), WIDEST / sd)
    axis: Any = (np.log(above / (1 - share)), stretch, lower, upper)
    root = np.diag(np.diag(curvature) ** -0.5) if diagonal else root
    outline = model.kernel.outline()
    return Target(outline, objective.hypers, objective.places, model.data, Axis(*axis), root)


def require_spread(model: GPModel) -> None:
    if not model.y_varies and model.n > 1 and "sigma" in model.shapes:
        raise InputError(
            "y is constant, so sigma collapses to 0 and there is nothing to sample. "
            "Use method='map' for that limit, or state the noise with sigma=."
        )


def completed(model: GPModel, learned: Values, shape: Any, rng: np.random.Generator) -> Values:
    """Draws of every parameter, (chain, draw, ...): the intercept given each of the others."""
    values = {
        name: learned[name] if name in learned else np.full(shape + np.shape(hyper), hyper)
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
