"""The kernels of a Gaussian process. Combine them with `+` and `*`."""

from bayeslin.gp.kernels.standard import RBF, Constant, Linear, Matern, Periodic, RationalQuadratic

__all__ = ["RBF", "Constant", "Linear", "Matern", "Periodic", "RationalQuadratic"]
