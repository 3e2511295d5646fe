"""The modes along a range of penalties."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslin.errors import UnsupportedError, counted
from bayeslin.results.fit import Fit

if TYPE_CHECKING:
    from bayeslin.inference.path import Modes


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """The mode at each of the `penalties`, in the units of the data. `bayeslin.path` makes one.

    Attributes
    ----------
    coef, intercept
        (penalties, columns) and (penalties,).
    names, column_sd
        The name and sd of each column. `coef * column_sd` is the effect per sd.
    l1_ratio
        The `a` of `RSS/2 + penalty * (a * L1 + (1-a) * L2^2 / 2)`.
    """

    penalties: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    names: list[str]
    column_sd: np.ndarray
    l1_ratio: float
    validation: tuple[np.ndarray, np.ndarray, Fit] | None = None  # error, error_se and best

    @classmethod
    def of(cls, modes: Modes, seed: int) -> Path:
        penalties, coef, intercept, model, l1_ratio, validation = modes
        names, sd = list(model.design.encoder.names), model.scaling.sd
        best = validation and (*validation[:2], Fit(validation[2], "map", seed))
        return cls(penalties, coef, intercept, names, sd, l1_ratio, best)

    @property
    def error(self) -> np.ndarray:
        """The weighted mean squared error on held-out rows, at each penalty."""
        return self._validated(0)

    @property
    def error_se(self) -> np.ndarray:
        """The standard error of `error`, from how much the folds differ."""
        return self._validated(1)

    @property
    def best(self) -> Fit:
        """The fit to all the rows, at the penalty of least `error`."""
        return self._validated(2)

    def _validated(self, part: int) -> Any:
        if self.validation is None:
            raise UnsupportedError("This path was not cross-validated. Run it again with cv=5.")
        return self.validation[part]

    def __repr__(self) -> str:
        span = f"from {self.penalties.max():.4g} to {self.penalties.min():.4g}"
        best = f", best at {self.best.penalty:.4g}" if self.validation else ""
        columns = counted(len(self.names), "column")
        return f"Path of {columns} over {len(self.penalties)} penalties {span}{best}"
