"""The program's posterior as a density of one unbounded vector, for a sampler or a guide."""

from typing import NamedTuple

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.model.distributions.base import Bounds, Distribution, Shape, bounded
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.namespace import Array, Values, namespace
from bayeslin.model.program import Program, linear_program


class Interval(NamedTuple):
    """The support of a bounded site. One with only an upper bound is mirrored, by `sign`."""

    sign: float
    lower: float
    upper: float

    @classmethod
    def of(cls, bounds: Bounds) -> Interval:
        lower, upper = bounds
        return cls(1.0, lower, upper) if np.isfinite(lower) else cls(-1.0, -upper, np.inf)

    def value(self, u: Array, prior: Distribution) -> tuple[Array, Array]:
        """The site's value, and the log Jacobian of each element."""
        value, log_jacobian = bounded(u, self.lower, self.upper)
        return self.sign * value, log_jacobian


class Information(NamedTuple):
    """What the data say of a site, as a normal likelihood along the columns of `axes`.

    Times a normal like its prior, that gives the site a mean and an sd at any value of the
    hyperparameters, and its coordinate counts sds from that mean. So the site is non-centred where
    the prior decides it, and centred where the data do, and no funnel forms either way.
    """

    precision: np.ndarray
    pull: np.ndarray  # the precision times the estimate
    axes: np.ndarray | None  # None for the site's own elements
    follows_prior: float = 1.0  # 0 before the data have been measured

    def value(self, u: Array, prior: Distribution) -> tuple[Array, Array]:
        xp = namespace(u)
        of_prior: Array = prior.precision()
        precision = self.precision + self.follows_prior * of_prior
        value = self.pull / precision + u / xp.sqrt(precision)
        return value if self.axes is None else value @ self.axes.T, -xp.log(precision) / 2


class Site(NamedTuple):
    """Where a site's elements lie in a position, and how they map to its value."""

    places: np.ndarray
    transform: Interval | Information | None


class Unfolded(NamedTuple):
    """What a position stands for."""

    values: Values  # of the parameters
    sites: Values
    priors: dict[str, Distribution]  # of each site, given the earlier ones
    log_jacobians: Values


class ProgramTarget(NamedTuple):
    program: Program
    rows: Rows
    sites: dict[str, Site]

    def unfold(self, position: Array) -> Unfolded:
        """In NumPy, the position may have leading axes."""
        found = Unfolded({}, {}, {}, {})

        def value_of(name: str, prior: Hyper, shape: Shape = ()) -> Array:
            if is_fixed(prior):
                return prior
            places, transform = self.sites[name]
            value = position[..., places]
            if transform is not None:
                value, found.log_jacobians[name] = transform.value(value, prior)
            found.sites[name], found.priors[name] = value, prior
            return value

        return found._replace(values=self.program.sample(value_of))

    def log_density(self, position: Array) -> Array:
        """That of the NumPyro program. JAX traces this."""
        from numpyro.infer.util import log_density

        at = self.unfold(position)
        log_joint, _ = log_density(linear_program, (self.program, self.rows), {}, at.sites)
        return log_joint + sum(each.sum() for each in at.log_jacobians.values())

    def reference_density(self, position: np.ndarray) -> float:
        """The same from each distribution's own NumPy formula, without NumPyro."""
        at = self.unfold(position)
        total = self.rows.counts @ self.program.response(at.values, self.rows).log_prob(self.rows.y)
        total += sum(np.sum(prior.log_prob(at.sites[name])) for name, prior in at.priors.items())
        return total + sum(each.sum() for each in at.log_jacobians.values())


class Whitened(NamedTuple):
    """A target in the coordinates where `Normal(centre, root @ root.T)` is standard."""

    target: ProgramTarget
    centre: np.ndarray
    root: np.ndarray

    def position(self, z: Array) -> Array:
        return self.centre + namespace(z).inner(z, self.root)

    def log_density(self, z: Array) -> Array:
        return self.target.log_density(self.position(z))

    def reference_density(self, z: np.ndarray) -> float:
        return self.target.reference_density(self.position(z))
