"""Let one formula serve NumPy and JAX, without importing JAX for NumPy's sake."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

# A number, or an array of NumPy or JAX. The three share their arithmetic but no type.
type Array = Any
type Values = dict[str, Array]  # by parameter: "intercept", "coef", "sigma" and so on


def namespace(*values: Array) -> ModuleType:
    """`jax.numpy` if any of the values is a JAX array, and otherwise `numpy`."""
    # ArviZ lists "jax" among the modules before it is loaded, and a look at that would load it.
    array_type = sys.modules["jax"].Array if "jax.numpy" in sys.modules else ()
    return import_module("jax.numpy") if any(isinstance(v, array_type) for v in values) else np


def special(xp: ModuleType) -> ModuleType:
    """The special functions that go with a namespace."""
    return import_module("scipy.special" if xp is np else "jax.scipy.special")


def per_element(value: Array) -> Array:
    """The value with a last axis of length 1, so that each draw of it meets a whole vector."""
    return namespace(value).asarray(value)[..., None]
