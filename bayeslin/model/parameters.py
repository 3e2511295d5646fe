"""What a model says about each of its parameters, for tables, plots and files."""

from dataclasses import dataclass
from typing import Literal

from bayeslin.model.hyperparameters import Hyper, is_fixed


@dataclass(frozen=True, eq=False)
class Parameter:
    """One number, or a vector along a named `dimension` that has these `coordinates`."""

    name: str
    support: Literal["real", "positive"] = "real"
    prior: Hyper | None = None  # a number if it is fixed, and None if it depends on others
    dimension: str | None = None
    coordinates: tuple[str, ...] = ()
    shapes_a_prior: bool = False  # as tau does, which the likelihood never sees
    is_reported: bool = True  # otherwise a posterior keeps it, but shows it in no table

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.coordinates),) if self.dimension else ()

    @property
    def is_fixed(self) -> bool:
        return self.prior is not None and is_fixed(self.prior)
