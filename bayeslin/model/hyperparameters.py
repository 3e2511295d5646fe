"""One rule for every hyperparameter: a number is fixed, and a distribution is its prior."""

from typing import TypeIs

import numpy as np

from bayeslin.errors import InputError, is_number, positive
from bayeslin.model.distributions.base import POSITIVE, Bounds, Distribution, Shape
from bayeslin.model.distributions.standard import ScaleFree
from bayeslin.model.distributions.stated import PositivePart, as_distribution, is_distribution
from bayeslin.model.namespace import Array

type Hyper = float | Distribution


def is_fixed(hyper: Hyper) -> TypeIs[float]:
    return not isinstance(hyper, Distribution)


def checked_positive(name: str, value: object) -> Hyper | None:
    """A positive hyperparameter as the user gave it. None is left to mean "learn it"."""
    if value is None:
        return None
    if is_number(value):
        return positive(name, value)
    if not is_distribution(value):
        raise InputError(
            f"{name} must be a number (fixed), a NumPyro distribution (its prior) "
            f"or None (learned), but got {value!r}."
        )
    prior = as_distribution(name, value)
    lower, upper = prior.bounds
    if upper <= 0:
        raise InputError(f"{name} is positive, but its prior {prior} is not. Change it.")
    return prior if lower >= 0 else PositivePart(prior)


def bounds(hyper: Hyper) -> Bounds:
    """The range of a positive hyperparameter."""
    return POSITIVE if is_fixed(hyper) else hyper.bounds


def log_prior(hyper: Hyper, x: Array) -> Array:
    """The log density at x, which is 0 for a fixed hyperparameter."""
    return 0.0 * x if is_fixed(hyper) else hyper.log_prob(x)


def drawn(hyper: Hyper, rng: np.random.Generator, shape: Shape, held: float) -> np.ndarray:
    """Draws from a prior. A number stays as it is, and an improper prior is `held` at a value."""
    if is_fixed(hyper) or not hyper.is_proper:
        return np.full(shape, hyper if is_fixed(hyper) else held, dtype=float)
    return hyper.draw(rng, shape)


def describe(hyper: Hyper) -> str:
    """A short name for a fixed value or a prior."""
    return f"{hyper:.4g}" if is_fixed(hyper) else repr(hyper)


def statement(name: str, hyper: Hyper) -> str:
    """How a hyperparameter was treated, for the header of a fit."""
    if isinstance(hyper, ScaleFree):
        return f"p({name}) ~ 1/{name}"
    return f"{name} {'=' if is_fixed(hyper) else '~'} {describe(hyper)}"
