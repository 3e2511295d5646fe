"""A Gaussian process on a design: its merged rows, and its kernel with the defaults filled in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, UnsupportedError, warn
from bayeslin.gp.defaults import with_defaults
from bayeslin.gp.design import with_every_level, without_copies
from bayeslin.gp.kernels.base import Kernel, LogNormal, listed, shown
from bayeslin.gp.kernels.standard import Constant, Linear
from bayeslin.gp.observations import ConstantMean, Observed, merged, spread_out
from bayeslin.gp.prior import GP
from bayeslin.model.base import Model
from bayeslin.model.distributions import standard as dist
from bayeslin.model.distributions.base import Shape
from bayeslin.model.families.base import Family
from bayeslin.model.hyperparameters import Hyper, drawn, is_fixed
from bayeslin.model.namespace import Values
from bayeslin.model.parameters import Parameter

MAX_EXACT = 15_000  # distinct rows: their covariance takes 1.8 GB
EPS = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class GPModel(Model):
    """A `GP` placed on a design, with every default filled in.

    `data` has x measured from `origin` and y from `offset`, wherever that changes nothing but
    the rounding error.
    """

    prior: GP
    kernel: Kernel
    sigma: Hyper
    intercept: Hyper  # flat, normal, or the number 0 for none
    data: Observed
    origin: np.ndarray
    offset: float
    unit: np.ndarray  # for each column, the length in which two rows are typically about 1 apart
    noise_unit: float  # what sigma would be if y were all noise
    y_varies: bool

    @classmethod
    def build(
        cls,
        design: Design,
        prior: GP,
        likelihood: Family,
        intercept: Hyper,
        sigma: Hyper | None,
        standardize: bool,
    ) -> Self:
        if not likelihood.is_normal:
            raise UnsupportedError(
                "A Gaussian process is integrated out exactly, which needs likelihood='normal'. "
                "For outliers, lower their weights=, or use a linear prior on a spline basis."
            )
        design = with_every_level(design, prior.kernel_or_default)
        if prior.inducing is None and (sigma is None or not is_fixed(sigma)):
            design = without_copies(design, prior.kernel_or_default)
        if prior.kernel:
            names = design.encoder.names if design.encoder.named else None
            prior = replace(prior, kernel=prior.kernel_or_default.ordered(names))
        rows, kernel = design.rows, prior.kernel_or_default
        if not rows.X.shape[1]:
            raise InputError("A Gaussian process is a function of X. Give at least one column.")
        kernel.require_columns(rows.X.shape[1])
        each = rows.weights * rows.counts
        (centre, x_sd), (mean, y_sd) = _moments(rows.X, each), _moments(rows.y, each)
        unit = np.where(x_sd > 0, x_sd, np.abs(centre) + (centre == 0))
        varying = np.count_nonzero(x_sd) or 1
        # The more columns there are, the less each may bend, or together they would fit any noise.
        unit, lengthscale = unit * np.sqrt(varying), unit * varying
        # A flat intercept absorbs a shift of x in a linear term, though not in a product.
        is_flat = not (is_fixed(intercept) or intercept.is_proper)
        movable = is_flat and all(
            isinstance(term, Linear) or all(leaf.stationary for leaf in term.leaves())
            for term in kernel.terms()
        )
        origin, offset = centre * movable, float(mean) * (not is_fixed(intercept))
        data = merged(rows, origin, offset, ConstantMean.of(intercept, offset))
        data = data._replace(inducing=_inducing(prior.inducing, design, data.X, origin, unit))
        spread = float(y_sd or abs(mean) or 1)
        noise_unit = spread * float(each.sum() / rows.counts.sum()) ** 0.5
        variance = spread**2 + (mean - offset) ** 2 * bool(y_sd)
        kernel = with_defaults(kernel, data.X, lengthscale, variance)
        if y_sd and not all(map(is_fixed, kernel.hypers().values())):
            # Else noiseless y would reward too small a variance, for the jitter that it saves.
            data = data._replace(reference=10 * spread**2)
        sigma = dist.HalfStudentT(3.0, noise_unit) if sigma is None else sigma
        if listed(sigma):
            raise InputError("sigma is one number. For noise that differs by row, give weights=.")
        placed = (data, origin, offset, unit, noise_unit, bool(y_sd))
        model = cls(
            design, prior, likelihood, float(rows.counts.sum()), kernel, sigma, intercept, *placed
        )
        for note in model.notes():
            warn(note)
        return model

    def list_parameters(self) -> list[Parameter]:
        """A lengthscale that is learned has a value for each column."""
        found, names = [Parameter("intercept", prior=self.intercept)], self.design.encoder.names
        for name, given in (self.kernel.hypers() | {"sigma": self.sigma}).items():
            hyper = _scalar(given)
            learns_each = name.endswith("lengthscale") and not is_fixed(hyper) and len(names) > 1
            if learns_each or listed(hyper):
                found.append(Parameter(name, "positive", hyper, "feature", names))
            else:
                found.append(Parameter(name, "positive", hyper))
        return found

    def program(self) -> Callable[[], None]:
        """Its sites are the learned hyperparameters. The intercept is integrated out with f."""
        from bayeslin.gp.program import gp_program

        return partial(gp_program, self.kernel, self.hypers, self.shapes, self.data)

    @property
    def shapes(self) -> dict[str, Shape]:
        """The shape of each learned hyperparameter."""
        learned = (name for name, hyper in self.hypers.items() if not is_fixed(hyper))
        return {name: self.parameters[name].shape for name in learned}

    @property
    def defaults(self) -> set[str]:
        """The kernel's parameters that the user left out."""
        return {n for n, hyper in self.prior.kernel_or_default.hypers().items() if hyper is None}

    @property
    def is_conjugate(self) -> bool:
        return not self.shapes

    @property
    def work_per_draw(self) -> float:
        rows, size = len(self.data.y), len(self.data.support)
        return float(rows * size * (size + 200))  # with few rows, the kernel's entries weigh most

    @property
    def integrated_out(self) -> set[str]:
        return {"intercept"}

    @property
    def can_bend(self) -> bool:
        return not all(isinstance(term, Linear | Constant) for term in self.kernel.terms())

    @property
    def learns_level(self) -> bool:
        has_constant = any(isinstance(term, Constant) for term in self.kernel.terms())
        return has_constant or not is_fixed(self.intercept)

    @property
    def _priors(self) -> dict[str, Hyper]:
        return self.hypers | {"intercept": self.intercept}

    def log_priors(self, values: Values) -> Values:
        found = {}
        for name, prior in self._priors.items():
            if not is_fixed(prior) and prior.is_proper:
                logs = prior.log_prob(values[name])
                found[name] = logs.sum(axis=-1) if self.parameters[name].shape else logs
        return found

    def draw_prior(self, count: int, rng: np.random.Generator) -> Values:
        """A flat intercept is held at y's mean."""
        return {
            name: drawn(prior, rng, (count, *self.parameters[name].shape), held=self.offset)
            for name, prior in self._priors.items()
        }

    def simulate(
        self, values: Values, rows: Rows, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        # Opening any saved fit imports this file, and a linear one should not load SciPy.
        from bayeslin.gp.exact import covariance, normal_draws

        X, count = self.shifted(rows), len(values["sigma"])
        if self.is_conjugate:
            f = normal_draws(covariance(self.kernel, X, X), count, rng)
        else:
            kernels = (self.kernel.at({n: v[i] for n, v in values.items()}) for i in range(count))
            f = np.vstack([normal_draws(covariance(kernel, X, X), 1, rng) for kernel in kernels])
        mean = values["intercept"][:, None] + f
        return mean, rng.normal(mean, values["sigma"][:, None] / np.sqrt(rows.weights))

    def describe(self) -> list[str]:
        lines = [f"f ~ GP({self.kernel.at(dict.fromkeys(self.hypers))})"]
        if self.data.inducing is not None:
            lines[0] += f", through {len(self.data.inducing):,} inducing points"
        if not is_fixed(self.intercept):
            lines.append(f"intercept ~ {self.intercept}")
        return lines + [
            f"{n} {'=' if is_fixed(h) else '~'} {shown(h)}" for n, h in self.hypers.items()
        ]

    def notes(self) -> list[str]:
        if self.y_varies or self.is_conjugate:
            return []
        cause = "There is one row" if self.n <= 1 else "y is constant"
        return [
            f"{cause}, so the data cannot show the size of the function or of the noise, and "
            "the bands mean little. State sigma= and the kernel's parameters if you know them."
        ]

    def shifted(self, rows: Rows) -> np.ndarray:
        """The rows' x as `data` holds it."""
        return rows.X - self.origin


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and sd. A spread that is only rounding error counts as none."""
    mean = values[0] + np.average(values - values[0], axis=0, weights=weights)
    sd = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
    return mean, np.where(sd > 4 * EPS * np.abs(mean), sd, 0.0)


def _scalar(hyper: Hyper) -> Hyper:
    """With one column, a prior for each column is a prior on one number."""
    if isinstance(hyper, LogNormal) and listed(hyper) == 1:
        return replace(hyper, median=float(hyper.median[0]))
    return hyper


def _inducing(
    given: int | ArrayLike | None,
    design: Design,
    X: np.ndarray,
    origin: np.ndarray,
    unit: np.ndarray,
) -> np.ndarray | None:
    if given is None and len(X) > MAX_EXACT:
        raise InputError(
            f"An exact Gaussian process takes at most {MAX_EXACT:,} distinct rows, and X has "
            f"{len(X):,}. Give prior=GP(inducing=256), whose cost is linear in the rows."
        )
    if given is None:
        return None
    if isinstance(given, int):
        return spread_out(X, unit, given)
    return design.encoder.rows(given).X - origin
