"""The priors of the kernel parameters that the user left out. They follow the data's units."""

from dataclasses import replace

import numpy as np

from bayeslin.gp.kernels.base import Kernel, LogNormal, Product, Simple, Sum
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.namespace import Values

# The sd of each logarithm. A lengthscale of 1/7 of its median is two sds away.
SPREADS = {"lengthscale": 1.0, "variance": 2.0, "alpha": 1.5}


def with_defaults(kernel: Kernel, X: np.ndarray, unit: np.ndarray, variance: float) -> Kernel:
    """The kernel with a prior in every gap, so that it is expected to have this variance.

    `unit` is the median lengthscale of each column.
    """
    if isinstance(kernel, Sum):
        share = len(kernel.left.terms()) / len(kernel.terms())
        left = with_defaults(kernel.left, X, unit, variance * share)
        return Sum(left, with_defaults(kernel.right, X, unit, variance * (1 - share)))
    if isinstance(kernel, Product):
        return _product(kernel, X, unit, variance)
    assert isinstance(kernel, Simple)
    lengthscale = np.ones_like(unit) if "period" in kernel.parameters else unit
    medians = {"lengthscale": lengthscale, "variance": variance / _size(kernel, X)}
    gaps: Values = {
        name: LogNormal(medians.get(name, 1.0), SPREADS.get(name, 1.5))
        for name in kernel.parameters
        if getattr(kernel, name) is None
    }
    return replace(kernel, **gaps)


def _product(kernel: Product, X: np.ndarray, unit: np.ndarray, variance: float) -> Kernel:
    """Only the product of the factors' variances matters, so one of them is enough to learn."""
    swapped = _has_gap(kernel.left) and (
        not _has_gap(kernel.right) or len(kernel.right.terms()) > 1
    )
    first, second = (kernel.right, kernel.left) if swapped else (kernel.left, kernel.right)
    first = with_defaults(first, X, unit, variance)
    variances = [vars(leaf)["variance"] for leaf in first.leaves()]
    if isinstance(second, Simple) and _has_gap(second) and not all(map(is_fixed, variances)):
        settled: Values = {"variance": 1 / _size(second, X)}
        second = replace(second, **settled)
    typical_first = first.at({name: typical(hyper) for name, hyper in first.hypers().items()})
    second = with_defaults(
        second, X, unit, variance / (typical_first.linearize(X, None)[0].mean() or 1)
    )
    return Product(second, first) if swapped else Product(first, second)


def _has_gap(kernel: Kernel) -> bool:
    return all(vars(leaf)["variance"] is None for leaf in kernel.leaves())


def _size(leaf: Simple, X: np.ndarray) -> float:
    return float(leaf.diagonal(X).mean()) or 1.0


def typical(hyper: Hyper) -> float | np.ndarray:
    """A fixed value itself, and about the median of a prior."""
    if is_fixed(hyper):
        return hyper
    if not hyper.is_stated:
        return hyper.median if isinstance(hyper, LogNormal) else getattr(hyper, "scale", 1.0)
    # Few distributions have a quantile function, and all have a density.
    low, high = np.log(np.clip(hyper.bounds, 1e-60, 1e60))
    for _ in range(3):
        logs = np.linspace(low, high, 2001)
        density = np.nan_to_num(hyper.log_prob(np.exp(logs)) + logs, nan=-np.inf, posinf=-np.inf)
        mass = np.cumsum(np.exp(density - density.max()))
        first, middle, last = np.searchsorted(mass, mass[-1] * np.array([1e-6, 0.5, 1 - 1e-6]))
        low, high = logs[max(first - 1, 0)], logs[min(last + 1, 2000)]
    return float(np.exp(logs[middle]))
