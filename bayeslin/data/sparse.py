"""A SciPy sparse X. It stays sparse, and hands out dense blocks of rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeGuard

import numpy as np

from bayeslin.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    from scipy.sparse import csr_array

MAX_DENSE = 250_000_000  # cells, for work that needs all the rows at once: 2 GB


def is_sparse(X: object) -> TypeGuard[Any]:
    return hasattr(type(X), "tocsr")


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Acts as an array of (rows, columns): `X[some rows]` is dense, and `X @ coef` is quick."""

    ndim: ClassVar[int] = 2

    csr: csr_array

    @classmethod
    def of(cls, X: Any) -> SparseRows:
        from scipy.sparse import csr_array

        if X.ndim > 2 or X.dtype.kind not in "biuf":
            raise InputError(
                f"X is a sparse array of {X.dtype} and shape {X.shape}. "
                "Give real numbers of shape (rows, columns)."
            )
        return cls(csr_array(X if X.ndim == 2 else X.reshape(-1, 1), dtype=float))

    @property
    def shape(self) -> tuple[int, int]:
        return self.csr.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, which: object) -> np.ndarray:
        found = self.csr[which]
        return _dense(found) if is_sparse(found) else found

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        return self.csr @ other

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return _dense(self.csr).astype(dtype or float, copy=False)


Matrix = np.ndarray | SparseRows


def _dense(matrix: csr_array) -> np.ndarray:
    if np.prod(matrix.shape, dtype=float) > MAX_DENSE:
        raise InputError(
            f"This needs {matrix.shape[0]:,} rows of a sparse X as a dense array, which passes the "
            f"limit of {MAX_DENSE:,} numbers. Give fewer rows or columns. Linear fits with normal "
            "noise, such as method='conjugate', keep a tall X sparse."
        )
    return matrix.toarray()
