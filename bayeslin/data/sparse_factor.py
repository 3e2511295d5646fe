"""Factor the weighted matrix [1, X, y] of a sparse X, in time that follows its nonzeros."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from bayeslin.data.rows import BLOCK_CELLS, blocks


def sparse_factor(
    X: sparse.csr_array, y: np.ndarray, weights: np.ndarray, shift: np.ndarray, condition: float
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
    gram[size == 0, size == 0] = 1  # so that a column of zeros does not count as weak
    squares, V = np.linalg.eigh(gram[:-1, :-1])
    count = int(np.count_nonzero(squares * condition**2 < squares[-1]))
    # We treat y as the last weak direction. Its residual then has a row of its own, so the
    # rounding error of dependent columns does not appear to explain any of it.
    weak, strong = block_diag(V[:, :count], 1.0), np.pad(V[:, count:], ((0, 1), (0, 0)))
    squares = squares[count:, None]
    shared = strong.T @ (gram @ weak) / squares  # the weak directions regressed on the strong
    along = unit * (weak - strong @ shared)
    left = sum(A.T @ (A @ along) for A in _shifted(X, y, weights, shift, count + 1))
    shared += strong.T @ (unit * left) / squares  # one step of iterative refinement
    along, rest = unit * (weak - strong @ shared), np.empty((0, count + 1))
    for A in _shifted(X, y, weights, shift, count + 1):
        rest = np.linalg.qr(np.vstack([rest, A @ along]), mode="r")
    root = np.vstack([np.sqrt(squares) * (strong.T + shared @ weak.T), rest @ weak.T])
    root *= size
    return np.linalg.qr(root, mode="r")


def _shifted(
    X: sparse.csr_array, y: np.ndarray, weights: np.ndarray, shift: np.ndarray, min_width: int = 1
) -> Iterator[sparse.csr_array]:
    """Sparse blocks of A, whose products with `min_width` dense columns stay small."""
    offset = sparse.csr_array(shift[None, :-1])
    cells = max(X.nnz // X.shape[0] + offset.nnz + 2, min_width)
    for part in blocks(len(y), min(cells, BLOCK_CELLS // (4 * min_width))):
        ones = sparse.csr_array(np.ones((len(y[part]), 1)))
        response = sparse.csr_array(y[part, None] - shift[-1])
        block = sparse.hstack([ones, X[part] - ones @ offset, response], format="csr")
        yield sparse.diags_array(np.sqrt(weights[part])) @ block
