"""What every prior offers, as the user states it."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from bayeslin.data.encoding import Encoder
from bayeslin.model.distributions.base import Distribution
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.keywords import Keywords
from bayeslin.model.priors.density import Density

Column = int | str  # a position, or the name of a column or of a term


class Prior(Keywords):
    """The base of every prior: on the coefficients, or on the whole regression function."""

    def in_words(self) -> str:
        """What it does, in a sentence for the reader of a report."""
        return f"The prior is {self}."

    def __repr__(self) -> str:
        given: list[Any] = [(f, getattr(self, f.name)) for f in fields(self) if f.init]
        shown = [f"{f.name}={v!r}" for f, v in given if not np.array_equal(v, f.default)]
        return f"{type(self).__name__}({', '.join(shown)})"


class Context(NamedTuple):
    """What a prior may know of the data, in order to follow its units."""

    columns: np.ndarray  # the positions of those that the prior acts on
    scale: np.ndarray  # for every column: what standardizing divides by, or 1
    standard: np.ndarray  # the same, had standardizing been asked for
    spread: np.ndarray  # the sd of every column of X or, without an intercept, its rms
    n: float
    mean_weight: float
    predictor_spread: float  # the same for y, or 1 on the scale of a link
    encoder: Encoder


class Placement(NamedTuple):
    """A prior placed on the data: `density` acts on `w = (coef[columns] - loc) * unit`."""

    density: Density
    unit: np.ndarray
    loc: np.ndarray
    hypers: dict[str, Hyper]


class LinearPrior(Prior):
    """The base of every prior on the coefficients of a linear model."""

    def density(self, form: str, strength: float) -> Density:
        """The prior of the standardized coefficients, whose type tells what it can do."""
        raise NotImplementedError

    def place(self, context: Context) -> Placement:
        raise NotImplementedError

    def flat_columns(self, encoder: Encoder) -> np.ndarray:
        """The positions of the columns that it leaves unshrunk."""
        return np.empty(0, dtype=int)

    def by_name(self, encoder: Encoder) -> list[NamedPrior]:
        """The columns that have fixed priors of their own."""
        return []

    @property
    def rest(self) -> LinearPrior:
        """The prior of the other columns."""
        return self

    @property
    def ignores_sigma(self) -> bool:
        """Whether some of it is a proper prior that does not scale with sigma."""
        return False

    @property
    def acts_on_terms(self) -> bool:
        """Whether its strength is tau. Any other is the user's statement on the coded columns."""
        return False

    @property
    def is_flat(self) -> bool:
        return False

    @property
    def is_weak(self) -> bool:
        """Whether it is meant to leave the coefficients nearly as least squares has them."""
        return False

    @property
    def principal_components(self) -> int | None:
        """How many principal directions the flat columns are confined to, if they are."""
        return None

    @property
    def widens(self) -> bool:
        """Whether the columns whose effects are too large for it get a wide prior instead."""
        return False


class NamedPrior(NamedTuple):
    """The prior that the user gave to a term or a column."""

    name: str
    columns: np.ndarray
    prior: LinearPrior | Distribution


def as_columns(columns: Any) -> Sequence[Column]:
    """One column or several, as a tuple."""
    if columns is None:
        return ()
    return (columns,) if isinstance(columns, str) or not np.iterable(columns) else tuple(columns)
