"""Factor the weighted matrix [1, X, y] of a sparse X, in time that follows its nonzeros."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.data.rows import BLOCK_CELLS, blocks


def sparse_factor(
    X: Any, y: np.ndarray, weights: np.ndarray, shift: np.ndarray, condition: float
) -> np.ndarray:
    """The triangle R of the QR decomposition of `A = sqrt(weights) * [1, X - shift, y - shift]`.

    The cross-products of A are quick, but hold only the directions within `condition` of the
    strongest. The weak ones, such as indicators that sum to 1, are measured on the rows again.
    """
    width = X.shape[1] + 2
    gram = np.zeros((width, width))
    for A in _shifted(X, y, weights, shift):
        gram += (A.T @ A).toarray()
    size = np.sqrt(np.diag(gram))
    unit = np.divide(1, size, out=np.zeros(width), where=size > 0)[:, None]
    gram *= unit * unit.T
    gram[size == 0, size == 0] = 1  # a column of zeros is no weak direction
    squares, V = np.linalg.eigh(gram)
    count = np.count_nonzero(squares * condition**2 < squares[-1])
    weak, strong, squares = V[:, :count], V[:, count:], squares[count:, None]
    root = np.sqrt(squares) * strong.T
    if count:
        along = unit * weak
        overlap = sum(A.T @ (A @ along) for A in _shifted(X, y, weights, shift, count))
        leak = strong.T @ (unit * overlap) / squares  # what rounding left of the strong directions
        along, rest = unit * (weak - strong @ leak), np.empty((0, count))
        for A in _shifted(X, y, weights, shift, count):
            rest = np.linalg.qr(np.vstack([rest, A @ along]), mode="r")
        root = np.vstack([root + np.sqrt(squares) * leak @ weak.T, rest @ weak.T])
    root *= size
    return np.linalg.qr(root, mode="r")


def _shifted(
    X: Any, y: np.ndarray, weights: np.ndarray, shift: np.ndarray, least_width: int = 1
) -> Iterator[Any]:
    """Sparse blocks of A, whose products with `least_width` dense columns stay small."""
    offset = sparse.csr_array(shift[None, :-1])
    cells = max(X.nnz // X.shape[0] + offset.nnz + 2, least_width)
    for part in blocks(len(y), min(cells, BLOCK_CELLS // (4 * least_width))):
        ones = sparse.csr_array(np.ones((len(y[part]), 1)))
        response = sparse.csr_array(y[part, None] - shift[-1])
        block = sparse.hstack([ones, X[part] - ones @ offset, response], format="csr")
        yield sparse.diags_array(np.sqrt(weights[part])) @ block
