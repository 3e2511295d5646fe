"""The Gaussian process: a prior on the regression function itself.

Every fit imports this file, so the kernels are imported only where they are used.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayeslin.data.arrays import as_matrix, is_frame
from bayeslin.errors import InputError, whole
from bayeslin.model.priors.base import Prior

if TYPE_CHECKING:
    from bayeslin.gp.kernels.base import Kernel

MAX_INDUCING = 5_000


@dataclass(frozen=True, eq=False, repr=False)
class GP(Prior):
    """`y ~ Normal(intercept + f(x), sigma)`, where f is normal with covariance `kernel(x, x')`.

    Parameters
    ----------
    kernel
        One of `bayeslin.kernels`, its name, or a table such as `{"name": "matern", "nu": 1.5}`
        or `{"sum": ["linear", "rbf"]}`. The default is Matern 5/2.
    inducing
        For many rows: the number of inducing points, or their places as rows of X.

    Examples
    --------
    >>> GP("rbf", inducing=100)
    GP(kernel=RBF(), inducing=100)
    """

    kernel: "Kernel | type[Kernel] | str | Mapping[str, object] | None" = None  # noqa: UP037
    inducing: int | ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.kernel is not None:
            from bayeslin.gp.kernels.standard import resolve_kernel

            self.keep(kernel=resolve_kernel(self.kernel))
        if self.inducing is None:
            return
        if np.ndim(self.inducing) == 0:
            self.keep(inducing=whole("inducing", self.inducing))
        elif not is_frame(self.inducing):
            self.keep(inducing=np.array(as_matrix(self.inducing)))
        count = self.inducing if isinstance(self.inducing, int) else np.shape(self.inducing)[0]
        if not 1 <= count <= MAX_INDUCING:
            raise InputError(
                f"inducing takes from 1 to {MAX_INDUCING:,} points, but got {count:,}. "
                "A few hundred are usually enough."
            )

    def in_words(self) -> str:
        return "A Gaussian process prior prefers smooth curves, and fixes no shape beforehand."

    @property
    def kernel_or_default(self) -> Kernel:
        from bayeslin.gp.kernels.standard import Matern, resolve_kernel

        return resolve_kernel(self.kernel or Matern)
