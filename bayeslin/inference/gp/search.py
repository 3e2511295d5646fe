"""Find the highest peak with no help: many starts on few rows, then one climb on them all."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController

from bayeslin.errors import ConvergenceWarning, warn, whole
from bayeslin.inference.gp.ascent import Peak, climb, measured_curvature
from bayeslin.inference.gp.objective import Objective
from bayeslin.model.covariance import LogNormal
from bayeslin.model.gp_data import Observed
from bayeslin.model.hyperparameters import HalfStudentT
from bayeslin.results.gp import GPPoint

FIRST_ROWS, SECOND_ROWS, GROWTH = 200, 600, 5
NOISE_SHARES = (0.5, 0.03)  # of the variance of y, at a start
ROUGH = 1e-2  # the gain in log density that is not worth a step, while comparing peaks
RIVAL = 5.0  # a peak this close to the highest, in log density, is tried on more rows
THREADED_ROWS = 1000  # below this, BLAS is faster on one thread


def best_point(objective: Objective, seed: int, starts: Any, max_iter: Any) -> GPPoint:
    """The fit at the highest peak."""
    starts, max_iter = whole("starts", starts), whole("max_iter", max_iter)
    peak, notes = highest(objective, seed, starts, max_iter), []
    if not peak.converged:
        notes.append(
            f"The search has not converged after {max_iter} steps. "
            "Raise max_iter=, or fix some of the kernel's parameters."
        )
        warn(notes[0], ConvergenceWarning)
    with threads_for(objective.data):
        return GPPoint.at(objective.model, objective.values(peak.logs), tuple(notes))


def highest(objective: Objective, seed: int, starts: int = 3, max_iter: int = 500) -> Peak:
    if not objective.places:
        return Peak(0.0, objective.centre, np.empty((0, 0)), True)
    stages = list(_stages(objective, np.random.default_rng(seed)))
    begun: list[tuple[np.ndarray, Any]] = []
    for number, stage in enumerate(stages):
        found: list[Peak] = []
        with threads_for(stage.data):
            if number < 2:
                begun += [(logs, None) for logs in _starts(stage, starts)]
            if stage is objective and len(begun) == 1:
                break
            for logs, curvature in begun:
                found.append(climb(stage, logs, curvature, ROUGH, max_iter, found))
            peaks = _rivals(found)
            if stage is objective:
                begun = [(peaks[0].logs, peaks[0].curvature)]
                break
            if number == 1 and len(objective.centre) <= 30:
                measured = measured_curvature(stage, peaks[0].logs, 1e-2)
                peaks[0] = peaks[0]._replace(curvature=measured)
        ratio = len(stages[number + 1].data.y) / len(stage.data.y)
        begun = [(peak.logs, _grown(peak.curvature, stage, ratio)) for peak in peaks]
    tolerance = 1e-9 if len(objective.data.y) <= SECOND_ROWS else 1e-6
    with threads_for(objective.data):
        return climb(objective, *begun[0], tolerance, max_iter)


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


def _starts(objective: Objective, count: int) -> list[np.ndarray]:
    """The best guess in each of `count` bands of lengthscale, and with one column short."""
    model, Z = objective.model, objective.data.X / objective.model.unit
    places = [
        place
        for name, place in objective.places.items()
        if name.endswith("lengthscale")
        and not name.startswith("periodic")
        and (name in model.defaults or not isinstance(objective.hypers[name], LogNormal))
    ]
    if not places or len(Z) < 2:
        return _screened(objective, [[objective.centre]])
    gaps = np.partition(cdist(Z[:: len(Z) // 100 + 1], Z), 1, axis=1)[:, 1]
    shortest = np.clip(np.median(gaps), 1e-6, 0.3)
    rungs = np.linspace(np.log(2), np.log(shortest), 2 * count)
    unit = np.log(model.unit)

    def guesses(shift: Any) -> list[np.ndarray]:
        """The terms of a sum start at different scales, or they would stay alike."""
        shares = np.arange(1, len(places) + 1) / len(places)
        found = np.tile(objective.centre, (min(len(places), 2), 1))
        for logs, order in zip(found, (shares, shares[::-1]), strict=False):
            for place, share in zip(places, order, strict=True):
                logs[place] = np.squeeze(unit + share * shift)
        return list(found)

    bands = [[g for rung in band for g in guesses(rung)] for band in np.split(rungs, count)]
    bands[0].append(objective.centre)
    varies = np.flatnonzero(np.ptp(Z, axis=0))
    if count > 1 and 1 < len(varies) <= 20:
        alone = [np.where(np.arange(len(unit)) == j, -3.0, 2.0) for j in varies]
        bands.append([g for shift in alone for g in guesses(shift)])
    return _screened(objective, bands)


def _screened(objective: Objective, bands: list[list[np.ndarray]]) -> list[np.ndarray]:
    """The highest point of each band, over a few levels of noise, and the highest first."""
    winners = []
    for band in bands:
        points = [point for logs in band for point in _noise_levels(objective, logs)]
        points = [np.clip(point, objective.lower, objective.upper) for point in points]
        values = [objective(point)[0] for point in points]
        winners.append((max(values), points[int(np.argmax(values))]))
    return [point for _, point in sorted(winners, key=lambda winner: -winner[0])]


def _noise_levels(objective: Objective, logs: np.ndarray) -> Iterator[np.ndarray]:
    sigma = objective.hypers["sigma"]
    if not isinstance(sigma, HalfStudentT):
        yield logs
    if "sigma" in objective.places and not isinstance(sigma, LogNormal):
        for share in NOISE_SHARES:
            point = logs.copy()
            point[objective.places["sigma"]] = np.log(objective.model.noise_unit * np.sqrt(share))
            yield point


def threads_for(data: Observed) -> AbstractContextManager[Any]:
    """A context that keeps BLAS on one thread where more would only wait for each other."""
    return one_thread() if len(data.y) < THREADED_ROWS else nullcontext()


def one_thread() -> AbstractContextManager[Any]:
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
