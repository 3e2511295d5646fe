"""Find the highest peak with no help: many starts on few rows, then one climb on them all."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from bayeslin.errors import doubted, flag, whole
from bayeslin.gp.blas_threads import threads_for
from bayeslin.gp.observations import Observed
from bayeslin.gp.posteriors import GPHistory, GPPoint
from bayeslin.gp.search.ascent import Peak, climb, measured_curvature
from bayeslin.gp.search.objective import Objective
from bayeslin.gp.search.starts import lengthscale_bands, period_bands, screened

FIRST_ROWS, SECOND_ROWS, GROWTH = 200, 600, 5
FEW_HYPERPARAMETERS = 12
ROUGH = 1e-2  # the gain in log density that is not worth a step, while comparing peaks
RIVAL = 5.0  # a peak this close to the highest, in log density, is tried on more rows


def best_point(
    objective: Objective, seed: int, starts: int, max_iter: int, history: bool
) -> GPPoint:
    """The fit at the highest peak."""
    starts, max_iter = whole("starts", starts), whole("max_iter", max_iter)
    history, peak = flag("history", history), highest(objective, seed, starts, max_iter)
    fault = (
        f"The search has not converged after {max_iter} steps. "
        "Raise max_iter=, or fix some of the kernel's parameters."
    )
    return point_at(objective, peak.trail, history, None if peak.converged else fault)


def point_at(
    objective: Objective, trail: list[np.ndarray], history: bool, fault: str | None
) -> GPPoint:
    """The fit at the end of an optimizer's trail of logarithms, with any fault as a warning."""
    notes, count, rows = [fault] if fault else [], len(trail[-1]), objective.model.n
    if count > max(rows / 2, FEW_HYPERPARAMETERS):
        notes.append(
            f"{count} hyperparameters were tuned on {rows:,.0f} rows, so they may fit the noise "
            "and leave the bands too narrow. Use method='nuts', which averages over them."
        )
    point = GPPoint.at(objective.model, objective.values(trail[-1]), doubted(*notes))
    if history:
        with threads_for(objective.data):
            losses = np.array([-objective(logs)[0] for logs in trail])
        values = {name: np.exp(trail)[:, place] for name, place in objective.places.items()}
        point.extras["history"] = GPHistory(losses, values)
    return point


def highest(
    objective: Objective, seed: int, starts: int = 3, max_iter: int = 500, rough: bool = False
) -> Peak:
    """The highest peak that is found, with the steps that were taken to it on all the rows."""
    if not objective.places:
        return Peak(0.0, [objective.centre], np.empty((0, 0)), True)
    stages = list(_stages(objective, np.random.default_rng(seed)))
    begun: list[tuple[np.ndarray, np.ndarray | None]] = []
    earlier: list[np.ndarray] = []
    for number, stage in enumerate(stages):
        found: list[Peak] = []
        with threads_for(stage.data):
            if number < 2:
                bands = lengthscale_bands(stage, starts)
                if number == 0:
                    bands += period_bands(stage)
                elif stage is not objective and _explains_most(stage, begun[0][0]):
                    bands = bands[starts - 1 : starts]  # only finer detail can have been missed
                begun += [(logs, None) for logs in screened(stage, bands)]
            if stage is objective and len(begun) == 1:
                break
            for logs, curvature in begun:
                found.append(climb(stage, logs, curvature, ROUGH, max_iter, found))
            peaks = _rivals(found)
            if stage is objective:
                begun, earlier = [(peaks[0].logs, peaks[0].curvature)], peaks[0].trail[:-1]
                break
            if number == 1 and len(objective.centre) <= 30:
                measured = measured_curvature(stage, peaks[0].logs, 1e-2)
                peaks[0] = peaks[0]._replace(curvature=measured)
        ratio = len(stages[number + 1].data.y) / len(stage.data.y)
        begun = [(peak.logs, _grown(peak.curvature, stage, ratio)) for peak in peaks]
    tolerance = 1e-9 if len(objective.data.y) <= SECOND_ROWS else 1e-5
    with threads_for(objective.data):
        last = climb(objective, *begun[0], ROUGH if rough else tolerance, max_iter)
    return last._replace(trail=earlier + last.trail)


def _explains_most(objective: Objective, logs: np.ndarray) -> bool:
    return objective.values(logs)["sigma"] < objective.model.noise_unit / 2


def _rivals(found: list[Peak]) -> list[Peak]:
    """The highest peak, and the next of another height if it comes close."""
    best, *others = sorted(found, key=lambda peak: -peak.value)
    return [best, *[peak for peak in others if 0.3 < best.value - peak.value < RIVAL][:1]]


def _grown(curvature: np.ndarray, objective: Objective, ratio: float) -> np.ndarray:
    """Guess the curvature with more rows. Each tells of sigma, and less and less of the kernel."""
    growth = np.full(len(curvature), ratio**0.25)
    growth[objective.places.get("sigma", slice(0))] = ratio**0.5
    return curvature * np.outer(growth, growth)


def _stages(objective: Objective, rng: np.random.Generator) -> Iterator[Objective]:
    """The same objective on more and more of the rows."""
    data, size = objective.data, FIRST_ROWS
    while 1.5 * size < len(data.y):
        some = data.take(_subset(data, objective.model.unit, size, rng))
        if data.inducing is not None and len(data.inducing) >= size:
            some = some._replace(inducing=None)  # exact is then the cheaper
        yield replace(objective, data=some)
        size = SECOND_ROWS if size == FIRST_ROWS else size * GROWTH
    yield objective


def _subset(data: Observed, unit: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Rows at random, and a third in clumps: thinning alone makes short wiggles look like noise."""
    order = rng.permutation(len(data.y))
    if data.inducing is None:
        Z, each = data.X / unit, size // 18
        clumps = np.argpartition(cdist(Z[order[:6]], Z), each, axis=1)[:, :each].ravel()
        order = np.concatenate([np.unique(clumps), order[~np.isin(order, clumps)]])
    return np.sort(order[:size])
