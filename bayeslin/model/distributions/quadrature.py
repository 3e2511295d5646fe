"""Integrate, maximize and invert the density of one positive number, on a grid that finds it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayeslin.errors import InputError
from bayeslin.model.namespace import Array

NEGLIGIBLE = 30.0  # a log density this far below the highest adds nothing
REACH = 48.0  # the first search covers a factor of e^48 on each side of the guess
MAX_NODES = 4097

LogDensity = Callable[[np.ndarray], np.ndarray]


class Grid(NamedTuple):
    """Evenly spaced `u`, and the log density of u, each (..., nodes).

    Far from the bounds, u is the logarithm of the number. The density falls smoothly to nothing
    at both ends, and there the plain sum converges faster than any power of the spacing.
    """

    u: np.ndarray
    logs: np.ndarray
    lower: float
    upper: float

    @property
    def nodes(self) -> np.ndarray:
        return _number(self.u, self.lower, self.upper)

    @property
    def mass(self) -> np.ndarray:
        heights = np.exp(self.logs - self.logs.max(axis=-1, keepdims=True))
        return heights / heights.sum(axis=-1, keepdims=True)

    @property
    def log_integral(self) -> Array:
        spacing = (self.u[..., -1] - self.u[..., 0]) / (self.u.shape[-1] - 1)
        return np.logaddexp.reduce(self.logs, axis=-1) + np.log(spacing)

    def quantile(self, q: np.ndarray) -> np.ndarray:
        """Quantiles from a smooth curve through the log density. Each grid has a row of q."""
        from scipy.interpolate import CubicSpline

        u, logs = np.atleast_2d(self.u, self.logs)
        logs = np.maximum(logs - logs.max(axis=1, keepdims=True), -3 * NEGLIGIBLE)
        share = np.linspace(0, 1, np.clip(2**21 // len(u), u.shape[1], 8193))
        heights = np.exp(CubicSpline(np.linspace(0, 1, u.shape[1]), logs, axis=1)(share))
        below = np.pad(np.cumsum(heights[:, 1:] + heights[:, :-1], axis=1), ((0, 0), (1, 0)))
        rows = zip(np.reshape(q, (len(u), -1)), below / below[:, -1:], strict=True)
        found = u[:, :1] + (u[:, -1:] - u[:, :1]) * [np.interp(*row, share) for row in rows]
        return _number(found.reshape(np.shape(q)), self.lower, self.upper)


def integrate(log_density: LogDensity, guess: Array, lower: float, upper: float) -> Grid:
    """A grid fine enough for about ten digits. An array of guesses makes one grid for each."""
    grid = _search(log_density, guess, lower, upper)
    for _ in range(40):
        matters = grid.logs > grid.logs.max(axis=-1, keepdims=True) - NEGLIGIBLE
        first, last = matters.argmax(-1) - 1, matters.shape[-1] - matters[..., ::-1].argmax(-1)
        ends = _at(grid.u, first), _at(grid.u, last)
        grid = _evaluate(log_density, *ends, 33, lower, upper)
        if np.all(last - first > 0.75 * matters.shape[-1]):
            break
    while (nodes := grid.u.shape[-1]) < MAX_NODES:
        # Halving the spacing at least squares the error, which every other node reveals.
        if np.all(np.abs(grid.mass[..., ::2].sum(axis=-1) - 0.5) < 1e-6):
            break
        grid = _evaluate(log_density, grid.u[..., 0], grid.u[..., -1], 2 * nodes - 1, lower, upper)
    return grid


def mode(log_density: LogDensity, guess: float, lower: float, upper: float) -> float:
    """The number at which the density of its logarithm is highest."""

    def of_logarithm(x: np.ndarray) -> np.ndarray:
        above = x - lower  # take out the Jacobian of the bounds that the grid puts in
        return log_density(x) + np.log(x / above) - np.log1p(-above / (upper - lower))

    grid = _search(of_logarithm, guess, lower, upper)
    while grid.u[1] - grid.u[0] > 2e-4:
        best = int(grid.logs.argmax())
        grid = _evaluate(
            of_logarithm, _at(grid.u, best - 1), _at(grid.u, best + 1), 25, lower, upper
        )
    best = int(np.clip(grid.logs.argmax(), 1, len(grid.u) - 2))
    left, middle, right = grid.logs[best - 1 : best + 2]
    bend = 2 * middle - left - right if np.isfinite(left + right) else 0.0
    vertex = np.clip((right - left) / (2 * bend), -1, 1) if bend > 0 else 0.0
    return float(_number(grid.u[best] + vertex * (grid.u[1] - grid.u[0]), lower, upper))


def _search(log_density: LogDensity, guess: Array, lower: float, upper: float) -> Grid:
    """A coarse grid whose highest point is well inside it, if there is one."""
    centre = np.log(np.minimum(guess, upper - lower))
    for _ in range(4):
        grid = _evaluate(log_density, centre - REACH, centre + REACH, 193, lower, upper)
        best = _at(grid.u, grid.logs.argmax(axis=-1))
        if np.all(np.abs(best - centre) < REACH / 2) or upper < np.inf:
            break
        centre = best
    if not np.all(np.isfinite(grid.logs.max(axis=-1))):
        raise InputError("The priors on sigma and tau rule out these data. Give wider ones.")
    return grid


def _evaluate(
    f: LogDensity, first: Array, last: Array, nodes: int, lower: float, upper: float
) -> Grid:
    u = (
        np.multiply.outer(last - first, np.arange(nodes) / (nodes - 1))
        + np.asarray(first)[..., None]
    )
    with np.errstate(all="ignore"):
        logs = f(_number(u, lower, upper)) + u - 2 * np.log1p(np.exp(u) / (upper - lower))
    return Grid(u, np.where(np.isfinite(logs), logs, -np.inf), lower, upper)


def _number(u: np.ndarray, lower: float, upper: float) -> np.ndarray:
    return lower + 1 / (np.exp(-u) + 1 / (upper - lower))


def _at(u: np.ndarray, position: Array) -> np.ndarray:
    """The node at each grid's position, or at its nearer end."""
    steps = u.shape[-1] - 1
    share = np.minimum(np.maximum(position, 0), steps) / steps
    return u[..., 0] + share * (u[..., -1] - u[..., 0])
