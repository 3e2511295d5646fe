"""The active-set method: guess the signs, and solve the linear equations that they leave.

Once it is known which coefficients are zero and which sign the others have, the L1 term is
linear, and one Newton step gives the exact answer. The guesses are made within a working set:
the coefficients that are not zero, and those that most want to leave it.
"""

from collections.abc import Callable

import numpy as np

from bayeslin.optimize.problem import Iterates, Problem

DAMPING = 1e-13  # added to the Hessian's diagonal, relatively, so that dependent columns factor
MIN_CANDIDATES = 60
MAX_STEPS = 2000  # Newton steps within one working set


class Columns:
    """The columns of A that have been in use, with their cross-products, each computed once."""

    def __init__(self, A: np.ndarray) -> None:
        self.A, self.count = A, 0
        self.slot = np.full(A.shape[1], -1)
        self.kept, self.cross = np.empty((0, len(A))), np.empty((0, 0))

    def slots(self, which: np.ndarray) -> np.ndarray:
        """Where these columns are among the rows of `kept` and `cross`."""
        if self.count > 1000 + 3 * len(which):
            self.slot[:], self.count = -1, 0
        new = which[self.slot[which] < 0]
        old, end = self.count, self.count + len(new)
        if end > len(self.kept):
            more = min(2 * end, len(self.slot)) - len(self.kept)
            self.kept = np.pad(self.kept, ((0, more), (0, 0)))
            self.cross = np.pad(self.cross, (0, more))
        self.kept[old:end] = self.A[:, new].T
        self.cross[old:end, :end] = self.kept[old:end] @ self.kept[:end].T
        self.cross[:old, old:end] = self.cross[old:end, :old].T
        self.slot[new], self.count = np.arange(old, end), end
        return self.slot[which]

    def gradient(self, problem: Problem, w: np.ndarray) -> np.ndarray:
        """The problem's gradient, without multiplying by the zeros."""
        used = np.flatnonzero(w)
        if len(used) > len(self.A) or np.any(self.slot[used] < 0):
            return problem.gradient(w)
        packed = np.zeros(self.count)
        packed[self.slot[used]] = w[used]
        return (packed @ self.kept[: self.count] - problem.b) @ self.A + problem.l2 * w


def iterates(
    problem: Problem,
    w: np.ndarray,
    gradient: np.ndarray | None = None,
    columns: Columns | None = None,
) -> Iterates:
    """Along a path of penalties, pass on the last solution's `gradient` and `columns`."""
    columns = columns or Columns(problem.A)
    gradient = columns.gradient(problem, w) if gradient is None else gradient
    stalls = 0
    while stalls < 10:
        yield w, gradient
        new = improve(problem, columns, w, gradient)
        stalls += np.array_equal(np.sign(new), np.sign(w))
        w, gradient = new, columns.gradient(problem, new)


def improve(problem: Problem, columns: Columns, w: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The solution when only a working set of the coefficients may change."""
    used = int(np.count_nonzero(w))
    size = used + max(used // 2, MIN_CANDIDATES) if problem.l1 else len(w)
    wish = np.where(w == 0, np.abs(gradient), np.inf)
    working = np.flatnonzero(wish > 0.8 * problem.l1)
    if len(working) > size:
        working = np.sort(working[np.argpartition(-wish[working], size)[:size]])
    w = w.copy()
    hessian = _hessian(problem, columns, working)
    # Without an L2 term, no more coefficients than there are rows need ever be in use.
    most = len(w) if problem.l2 else len(problem.A)
    w[working] = _settle(
        problem, hessian, w[working], gradient[working], problem.allowance(w)[working], most
    )
    return w


Hessian = tuple[Callable[..., np.ndarray], Callable[..., np.ndarray]]  # times, and solve


def _hessian(problem: Problem, columns: Columns, working: np.ndarray) -> Hessian:
    """Multiply by the working set's Hessian, and solve with some of its rows and columns."""
    l2, damping = problem.l2, DAMPING * problem.lengths[working] ** 2
    if len(working) > 2 * len(problem.A) + MIN_CANDIDATES:
        A = problem.A[:, working]

        def by_rows(which: np.ndarray, slope: np.ndarray) -> np.ndarray:
            some, ridge = A[:, which], l2 + damping.max()  # the Woodbury identity
            return (slope - _solve(some @ some.T, ridge, some @ slope) @ some) / ridge

        return lambda step: (A @ step) @ A + l2 * step, by_rows
    slots = columns.slots(working)
    cross = columns.cross.take(slots, axis=0).take(slots, axis=1)

    def by_columns(which: np.ndarray, slope: np.ndarray) -> np.ndarray:
        return _solve(cross.take(which, axis=0).take(which, axis=1), l2 + damping[which], slope)

    return lambda step: cross @ step + l2 * step, by_columns


def _solve(cross: np.ndarray, diagonal: np.ndarray | float, right: np.ndarray) -> np.ndarray:
    cross.flat[:: len(cross) + 1] += diagonal
    return np.linalg.solve(cross, right)


def _settle(
    problem: Problem,
    hessian: Hessian,
    w: np.ndarray,
    gradient: np.ndarray,
    allowance: np.ndarray,
    most: int,
) -> np.ndarray:
    """Newton steps within one orthant at a time. Every step lowers the objective."""
    times, solve = hessian
    arrived = True  # whether the last step went all the way, so that newcomers may enter
    for steps in range(MAX_STEPS):
        slope = problem.steepest(w, gradient)
        entering = np.flatnonzero((w == 0) & (np.abs(slope) > allowance) & arrived)
        if steps and arrived and not len(entering):
            break
        used = np.flatnonzero(w)
        entering = entering[np.argsort(-np.abs(slope[entering]))[: max(most - len(used), 1)]]
        if not len(used) + len(entering):
            arrived = True
            continue
        which = np.concatenate([used, entering])
        direction = np.zeros(len(w))
        direction[which] = -solve(which, slope[which])
        orthant = np.where(w == 0, -np.sign(slope), np.sign(w)) * (problem.l1 > 0)
        while (backwards := direction[entering] * orthant[entering] < 0).any():
            direction[entering[backwards]], entering = 0, entering[~backwards]
            which = np.concatenate([used, entering])
            direction[which] = -solve(which, slope[which])
        new, bend, arrived = _advance(times, w, direction, slope, orthant)
        w, gradient = new, gradient + bend
    return w


def _advance(
    times: Callable[..., np.ndarray],
    w: np.ndarray,
    direction: np.ndarray,
    slope: np.ndarray,
    orthant: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Go as far as helps, holding at zero what would change sign.

    Returns the new w, the change in the gradient, and whether nothing was in the way.
    """
    crossing = np.flatnonzero((w + direction) * orthant < 0)
    if not len(crossing):
        return w + direction, times(direction), True
    reached = -w[crossing] / direction[crossing]
    order = np.argsort(reached)
    best = None
    # Try stopping where the first reaches zero, which always helps, then the 2nd, 4th, 8th...
    for count in [*2 ** np.arange(len(order).bit_length()), len(order) + 1]:
        new = w + (reached[order[count - 1]] if count <= len(order) else 1.0) * direction
        new[crossing[order[:count]]] = 0
        new[new * orthant < 0] = 0
        bend = times(new - w)
        change = (new - w) @ (slope + bend / 2)
        if best is None or change < best[0]:
            best = change, new, bend
    assert best is not None
    return best[1], best[2], False
