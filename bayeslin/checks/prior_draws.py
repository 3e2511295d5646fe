"""What the model expects before it has seen y."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.api import model_of
from bayeslin.checks.inputs import some
from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, UnsupportedError, fraction, listing, whole
from bayeslin.gaussian.priors import priors_of
from bayeslin.gp.exact import covariance
from bayeslin.gp.kernels.base import LogNormal
from bayeslin.gp.posteriors import normal_draws
from bayeslin.model.distributions.standard import HalfStudentT, InverseChi, ScaleFree, ShiftedGamma
from bayeslin.model.hyperparameters import Hyper, describe, is_fixed
from bayeslin.model.namespace import Values
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table

MAX_ROWS = 2_000
MAX_GP_ROWS = 200  # its covariance is factored again at each draw
MAX_CELLS = 100_000_000  # draws times rows and columns: 800 MB

SAMPLERS = {
    HalfStudentT: lambda p, rng, size: p.scale * np.abs(rng.standard_t(p.df, size)),
    InverseChi: lambda p, rng, size: p.scale * np.sqrt(p.df / rng.chisquare(p.df, size)),
    ShiftedGamma: lambda p, rng, size: p.lower_bound + rng.gamma(p.shape, 1 / p.rate, size),
    LogNormal: lambda p, rng, size: rng.lognormal(np.log(p.median), p.spread, size),
}


@dataclass(frozen=True, eq=False, repr=False)
class PriorPredictive:
    """Draws from the prior, and the data that each would give.

    Attributes
    ----------
    y, mean
        The response and the regression function, each (draws, rows).
    rows
        The rows drawn at, with the observed y.
    values
        The draws of each parameter, (draws, ...).
    notes
        What was held fixed, and whether the rows are a subsample.
    """

    model: Any
    rows: Rows
    values: Values
    mean: np.ndarray
    y: np.ndarray
    notes: tuple[str, ...]

    def summary(self, level: float = 0.95) -> Table:
        """A pandas table that sets features of the observed y beside the prior's range for them."""
        tail = (1 - fraction("level", level)) / 2
        features: dict[str, Any] = {"mean": np.mean, "sd": np.std, "min": np.min, "max": np.max}
        table = Table(
            [
                [f(self.rows.y), *np.quantile(f(self.y, axis=1), [0.5, tail, 1 - tail])]
                for f in features.values()
            ],
            index=list(features),
            columns=["observed", "median", "lower", "upper"],
        )
        title = (
            f"{self.model.design.encoder.response} under the prior: {len(self.y):,} draws of "
            f"{len(self.rows):,} rows, {100 * level:g}% intervals"
        )
        header = [title, *(f"  {line}" for line in self.model.describe())]
        table.attrs = {"header": header, "notes": list(self.notes)}
        return table

    @cached_property
    def idata(self) -> Any:
        """An ArviZ `DataTree` with `prior`, `prior_predictive` and `observed_data`."""
        from bayeslin.results.tree import prior_tree

        return prior_tree(self.model, self.values, self.rows, self.y)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def prior_predictive(
    X: Any, y: Any = None, *, draws: int = 1000, seed: int = 0, **settings: Any
) -> PriorPredictive:
    """Draw responses from the prior, to see whether it expects anything absurd.

    It takes the data and the model as `fit` does, or a `Fit` alone. y sets the units of the
    default priors and, if no prior is named, which terms get a wide one.
    An improper prior cannot be drawn from, so a flat intercept is held at
    y's mean, and a scale-free sigma at y's sd.

    Examples
    --------
    >>> import bayeslin as bl
    >>> drawn = prior_predictive([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], prior=bl.Normal(scale=2))
    >>> drawn.y.shape
    (1000, 4)
    """
    draws, seed = whole("draws", draws), whole("seed", seed, 0)
    if isinstance(X, Fit) and (y is not None or settings):
        raise InputError("A fit brings its own data and model. Give it alone, or give X and y.")
    model = X.model if isinstance(X, Fit) else model_of(X, y, **settings)
    rows, rng = model.design.rows, np.random.default_rng(seed)
    most = MAX_GP_ROWS if model.kind == "gp" else MAX_ROWS
    sampled, rows = len(rows) > most, rows.take(some(len(rows), most, seed))
    if draws * sum(rows.X.shape) > MAX_CELLS:
        limit = MAX_CELLS // sum(rows.X.shape)
        raise InputError(f"{draws:,} draws would fill the memory. Give at most {limit:,}.")
    values, notes = draw_parameters(model, draws, rng)
    if sampled:
        notes.append(f"The draws are at a random subsample of {most:,} rows.")
    mean = _means(model, values, np.asarray(rows.X), rng)
    shape = {name: values[name][:, None] for name in model.likelihood.hypers()}
    noise = model.likelihood.draw(rng, mean.shape, **shape) / np.sqrt(rows.weights)
    response = mean + values["sigma"][:, None] * noise
    return PriorPredictive(model, rows, values, mean, response, tuple(notes))


def draw_parameters(model: Any, count: int, rng: np.random.Generator) -> tuple[Values, list[str]]:
    """Prior draws of each parameter in the user's units, (count, ...), and what was held fixed."""
    is_linear, notes = model.kind == "linear", []
    if is_linear and len(priors_of(model).free) and not len(model.coefficients.shrunk):
        raise UnsupportedError(
            "A flat prior has no draws, as it spreads over all numbers. "
            "Give a proper one, such as prior='normal'."
        )
    moments, values = model.design.moments, {}
    for name, hyper in model.hypers.items():
        if isinstance(hyper, ScaleFree):
            hyper = float(moments.sd[-1] or 1) * moments.mean_weight**0.5
            notes.append(f"sigma's prior is improper, so it is held at y's sd, {hyper:.4g}.")
        shape = () if is_linear else model.shapes.get(name, ())
        values[name] = _draw(hyper, (count, *shape), rng)
    offset = np.zeros(count)
    if is_linear:
        values |= model.coefficients.values_of(_coefficients(model, values, rng))
        offset = values["coef"] @ model.scaling.centre
        if free := [model.design.encoder.names[j] for j in model.coefficients.flat]:
            notes.append(f"The prior on {listing(free)} is flat, so they are held at 0.")
    intercept = priors_of(model).intercept if is_linear else model.intercept
    if intercept is True:
        values["intercept"] = moments.mean[-1] - offset
        notes.append(
            "The intercept's prior is improper, so the response at the centre of the columns is "
            f"held at y's mean, {moments.mean[-1]:.4g}."
        )
    else:
        values["intercept"] = _draw(intercept or 0.0, (count,), rng, above=-np.inf)
    return values, notes


def _draw(
    hyper: Hyper, size: tuple[int, ...], rng: np.random.Generator, above: float = 0.0
) -> np.ndarray:
    """A NumPyro distribution is cut off at `above`, as it is in fitting."""
    if is_fixed(hyper):
        return np.full((*size, *np.shape(hyper)), hyper, dtype=float)
    if type(hyper) in SAMPLERS:
        return SAMPLERS[type(hyper)](hyper, rng, size)
    import jax

    needed, kept = int(np.prod(size)), np.empty(0)
    for _ in range(100):
        with jax.enable_x64(True):
            try:
                more = np.asarray(
                    hyper.sample(jax.random.key(rng.integers(2**31)), (needed + 999,))
                )
            except NotImplementedError:
                break
        kept = np.append(kept, more[more > above])
        if len(kept) >= needed:
            return kept[:needed].reshape(size)
    raise UnsupportedError(
        f"The prior {describe(hyper)} is improper, or almost never positive, so it has no draws. "
        "Give one such as HalfNormal(1.0)."
    )


def _coefficients(model: Any, values: Values, rng: np.random.Generator) -> np.ndarray:
    priors, sigma = priors_of(model), values["sigma"][:, None]
    size = (len(sigma), len(priors.shrunk))
    tau = values["tau"][:, None] if "tau" in model.hypers else 1.0
    if model.is_horseshoe:
        local = np.abs(rng.standard_cauchy(size))
        w = rng.normal(0, priors.density.sd(local, sigma, tau, values["slab"][:, None]))
    else:
        w = priors.density.draw(rng, size, sigma, tau)
    coef = np.zeros((len(sigma), len(model.basis_names)))
    coef[:, priors.shrunk] = priors.loc + w / priors.unit
    widths = np.where(priors.is_wide, priors.widths, 0.0)
    coef[:, priors.free] = rng.normal(0, sigma * widths)
    return coef


def _means(model: Any, values: Values, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The regression function at each draw, (draws, rows)."""
    level = values["intercept"][:, None]
    if model.kind == "linear":
        return level + values["coef"] @ X.T
    X = X - model.origin
    if model.is_conjugate:
        return level + normal_draws(covariance(model.kernel, X, X), len(level), rng)
    kernels = (model.kernel.at({n: v[i] for n, v in values.items()}) for i in range(len(level)))
    return level + np.vstack([normal_draws(covariance(k, X, X), 1, rng) for k in kernels])
