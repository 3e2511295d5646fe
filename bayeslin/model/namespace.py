"""Let one formula serve NumPy and JAX, without importing JAX for NumPy's sake."""

import sys
from importlib import import_module
from typing import Any

import numpy as np


def namespace(*values: Any) -> Any:
    """`jax.numpy` if any of the values is a JAX array, and otherwise `numpy`."""
    # ArviZ lists "jax" among the modules before it is loaded, and a look at that would load it.
    array_type = sys.modules["jax"].Array if "jax.numpy" in sys.modules else ()
    return import_module("jax.numpy") if any(isinstance(v, array_type) for v in values) else np


def special(xp: Any) -> Any:
    """The special functions that go with a namespace."""
    return import_module("scipy.special" if xp is np else "jax.scipy.special")
