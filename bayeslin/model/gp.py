"""The Gaussian process: a prior on the regression function itself."""

from dataclasses import dataclass
from typing import Any, ClassVar

from bayeslin.model.priors import Prior


@dataclass(frozen=True, eq=False, repr=False)
class GP(Prior):
    kind: ClassVar[str] = "gp"

    kernel: Any = None
    inducing: Any = None


class GPModel:
    kind: ClassVar[str] = "gp"
