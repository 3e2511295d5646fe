"""Read the rows once, and keep all that a linear fit with normal noise needs of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.data.sparse import SparseRows
from bayeslin.errors import InputError

# Cross-products square the condition number, so they serve only well-behaved data.
GRAM_CONDITION = 100
GRAM_UNEXPLAINED = 1e-5  # the smallest 1 - R^2 for which they serve
STACKED_CELLS = 2**14  # a running total gathers this many between two QR decompositions
CACHED_CELLS = 2**18  # a block that is used several times while in the processor's cache
SMALL_WORK = 10**6  # below this many multiplications, QR is instant anyway
MAX_SUMMARY = 250_000_000  # numbers in a summary: 2 GB, of which a fit makes a few working copies


@dataclass(frozen=True, eq=False)
class Moments:
    """The weighted mean and scatter of the columns [X, y].

    The scatter is kept as a square root: `root.T @ root` is the sum over the rows of
    `weight * count * outer(row - mean, row - mean)`. It has no more rows than columns,
    except in a `stacked` total, which is `reduced` before it is fitted or saved.
    """

    n: float  # the sum of the counts
    weight: float  # the sum of weight * count
    log_weights: float  # the sum of count * log(weight), a constant of the likelihood
    mean: np.ndarray
    root: np.ndarray
    residue: np.ndarray | float = 0.0  # the mean's rounding error, kept so that it cannot add up

    @property
    def mean_weight(self) -> float:
        return self.weight / self.n

    @cached_property
    def sd(self) -> np.ndarray:
        """The population sd of each column of [X, y]."""
        return np.sqrt(np.einsum("ij,ij->j", self.root, self.root) / self.weight)

    def __add__(self, other: Moments) -> Moments:
        return self.stacked(other).reduced()

    def stacked(self, other: Moments) -> Moments:
        """The moments of both sets of rows: each one's scatter, and that between their means.

        Each QR decomposition rounds the whole root, so small additions wait to share one.
        """
        weight = self.weight + other.weight
        gap = (other.mean - self.mean) + (other.residue - self.residue)
        mean, residue = _sum_and_residue(self.mean, self.residue + other.weight / weight * gap)
        between = np.sqrt(self.weight / weight * other.weight) * gap
        require_room(len(self.root) + len(other.root), len(gap) - 1)
        root = np.vstack([self.root, other.root, between])
        log_weights = self.log_weights + other.log_weights
        total = Moments(self.n + other.n, weight, log_weights, mean, root, residue)
        return total.reduced() if root.size > len(gap) ** 2 + STACKED_CELLS else total

    def reduced(self) -> Moments:
        """The same moments, with a root that has no more rows than columns."""
        is_tall = len(self.root) > len(self.mean)
        return replace(self, root=np.linalg.qr(self.root, mode="r")) if is_tall else self


def _sum_and_residue(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rounded sum, and exactly what it lacks (Knuth's two-sum)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def require_room(rows: int, columns: int) -> None:
    """Refuse a table that is both so long and so wide that even its summary is too large."""
    if min(rows, columns) * columns > MAX_SUMMARY:
        raise InputError(
            f"A linear fit of {columns:,} columns and this many rows needs a summary of "
            f"{min(rows, columns):,} x {columns:,} numbers, and the limit is {MAX_SUMMARY:,}. "
            f"Keep at most {max(MAX_SUMMARY // rows, int(MAX_SUMMARY**0.5)):,} columns. For a "
            "mode alone, scikit-learn's Lasso and Ridge(solver='lsqr') need no summary."
        )


def equivalent_rows(moments: Moments) -> Rows:
    """A few rows with these moments, and so with the same likelihood under normal noise."""
    root = moments.root if len(moments.root) else np.zeros((1, len(moments.mean)))
    table = moments.mean + np.vstack([root, -root]) * np.sqrt(len(root) / moments.weight)
    each = np.ones(len(table))
    counts = each * moments.n / len(table)
    return Rows(table[:, :-1], table[:, -1], each * moments.mean_weight, counts, range(len(table)))


def moments_of(rows: Rows, which: np.ndarray | None = None) -> Moments:
    """Factor the weighted matrix [1, X, y]: the first row gives the mean, the rest the scatter.

    `which` picks some of the rows by position, without a copy of them all.
    """
    chosen = slice(None) if which is None else which
    counts, precisions = rows.counts[chosen], rows.weights[chosen]
    is_even = (precisions == 1).all()
    n, p, weights = len(counts), rows.X.shape[1], counts if is_even else precisions * counts
    require_room(n, p)
    shift, step = _shift_for(rows, which), max(CACHED_CELLS // (p + 2), 8 * p)
    if n <= p + 2:
        factor = _reflected(next(_blocks(rows, which, weights, shift, n)))
    elif isinstance(rows.X, SparseRows):
        from bayeslin.data.sparse_factor import sparse_factor

        X = rows.X.csr if which is None else rows.X.csr[which]
        shift[:-1] *= np.bincount(X.indices, minlength=p) > n / 2  # shift only dense columns
        factor = sparse_factor(X, rows.y[chosen], weights, shift, GRAM_CONDITION)
    elif n * p * p > SMALL_WORK and (
        (quick := _from_gram(_gram(rows, which, weights, shift, step))) is not None
    ):
        factor = quick
    else:
        factor = np.empty((0, p + 2))
        for block in _blocks(rows, which, weights, shift, step):
            factor = np.linalg.qr(np.vstack([factor, block]), mode="r")
    mean, residue = _sum_and_residue(shift, factor[0, 1:] / factor[0, 0])
    logs = 0.0 if is_even else float(counts @ np.log(precisions))
    return Moments(float(counts.sum()), float(weights.sum()), logs, mean, factor[1:, 1:], residue)


def _shift_for(rows: Rows, which: np.ndarray | None) -> np.ndarray:
    """What to subtract from the columns of [X, y], so that their products lose no digits."""
    sample = _spaced_rows(rows, which)
    shift = sample[0] + (sample - sample[0]).mean(axis=0)  # exact for a constant column
    is_large = len(rows) >= CACHED_CELLS // len(shift)
    if is_large and np.all((np.abs(shift) <= sample.std(axis=0))[:-1]):
        shift[:-1] = 0  # X is already near zero, and leaving it there saves a copy
    return shift


def _spaced_rows(rows: Rows, which: np.ndarray | None) -> np.ndarray:
    """About 32 evenly spaced rows of [X, y]."""
    every = slice(None, None, max(len(rows if which is None else which) // 32, 1))
    some = every if which is None else which[every]
    return np.column_stack([rows.X[some], rows.y[some]])


def _shifted(
    rows: Rows, which: np.ndarray | None, weights: np.ndarray, shift: np.ndarray, buffer: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray | None]]:
    """Blocks of `X - shift`, `y - shift` and `sqrt(weights)`, which is None if they are all 1.

    Each block of X is written into the buffer, unless it needs neither a shift nor weights.
    """
    offset = shift[None, :-1]
    if buffer.size <= CACHED_CELLS and buffer.flags.c_contiguous:
        offset = offset.repeat(len(buffer), axis=0)  # broadcasting over short rows is slow
    for start in range(0, len(weights), len(buffer)):
        part = slice(start, start + len(buffer))
        source = part if which is None else which[part]
        X, is_weighted = rows.X[source], (weights[part] != 1).any()
        if is_weighted or shift[:-1].any():
            X = np.subtract(X, offset[: len(X)], out=buffer[: len(X)])
        yield X, rows.y[source] - shift[-1], np.sqrt(weights[part]) if is_weighted else None


def _gram(
    rows: Rows, which: np.ndarray | None, weights: np.ndarray, shift: np.ndarray, step: int
) -> np.ndarray:
    """The cross-products of the `_blocks`. It is quicker to keep X apart from their two ends."""
    gram, middle, outer = np.zeros((len(shift) + 1,) * 2), slice(1, -1), slice(0, None, len(shift))
    for X, y, roots in _shifted(rows, which, weights, shift, np.empty_like(rows.X[:step])):
        ends = np.array([np.ones(len(y)), y])
        if roots is not None:
            ends *= roots
            X *= roots[:, None]
        gram[middle, middle] += X.T @ X
        gram[outer, middle] += ends @ X
        gram[outer, outer] += ends @ ends.T
    gram[middle, outer] = gram[outer, middle].T
    return gram


def _blocks(
    rows: Rows, which: np.ndarray | None, weights: np.ndarray, shift: np.ndarray, step: int
) -> Iterator[np.ndarray]:
    """Blocks of `sqrt(weight) * [1, X - shift, y - shift]`, each written over the last."""
    buffer = np.empty((min(step, len(weights)), len(shift) + 1))
    for X, y, roots in _shifted(rows, which, weights, shift, buffer[:, 1:-1]):
        block = buffer[: len(X)]
        block[:, 1:-1] = X  # NumPy skips this if X is already there
        block[:, 0], block[:, -1] = 1, y
        if roots is not None:
            block *= roots[:, None]
        yield block


def _reflected(block: np.ndarray) -> np.ndarray:
    """One Householder step: wide data need only their first column cleared."""
    unit = block[:, 0] / np.linalg.norm(block[:, 0])
    first = unit @ block
    mirror = (first + block[0]) / (1 + unit[0])
    for row, share in zip(block[1:], unit[1:], strict=True):  # by rows, to stay in the cache
        row -= share * mirror
    block[0] = first
    return block


def _from_gram(gram: np.ndarray) -> np.ndarray | None:
    """The Cholesky factor of the cross-products, or None where it would lose digits."""
    size = np.sqrt(np.diag(gram))
    nonzero = np.flatnonzero(size > 0)
    if size[-1] == 0:
        return None
    unit = gram[np.ix_(nonzero, nonzero)] / np.outer(size[nonzero], size[nonzero])
    columns, vector = unit[:-1, :-1], np.cos(np.arange(len(unit) - 1))
    for _ in range(10):  # power iteration: a rough largest eigenvalue is enough here
        vector = columns @ (vector / np.linalg.norm(vector) + 1e-8)
    floor = np.linalg.norm(vector) / GRAM_CONDITION**2
    try:
        np.linalg.cholesky(columns - floor * np.eye(len(columns)))
        upper = np.linalg.cholesky(unit, upper=True)
    except np.linalg.LinAlgError:  # an eigenvalue is below the floor, or the fit is exact
        return None
    if upper[-1, -1] ** 2 < GRAM_UNEXPLAINED:
        return None
    factor = np.zeros((len(nonzero), len(gram)))
    factor[:, nonzero] = upper * size[nonzero]
    return factor
