"""What the model expects before it has seen y."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslin.api import model_of
from bayeslin.checks.inputs import some
from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, UnsupportedError, fraction, listing, whole
from bayeslin.model.base import Model
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Values
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table

if TYPE_CHECKING:
    from xarray import DataTree

MAX_ROWS = 2_000
MAX_FACTORED_ROWS = 200  # where their covariance is factored again at each draw
MAX_CELLS = 100_000_000  # draws times rows and columns: 800 MB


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

    model: Model
    rows: Rows
    values: Values
    mean: np.ndarray
    y: np.ndarray
    notes: tuple[str, ...]

    def summary(self, level: float = 0.95) -> Table:
        """A pandas table that sets features of the observed y beside the prior's range for them."""
        tail = (1 - fraction("level", level)) / 2
        features: dict[str, Callable[..., np.ndarray]] = {
            "mean": np.mean,
            "sd": np.std,
            "min": np.min,
            "max": np.max,
        }
        found = {}
        for name, feature in features.items():
            with np.errstate(over="ignore", invalid="ignore"):  # a draw may overflow under a link
                drawn = np.nan_to_num(feature(self.y, axis=1), nan=np.finfo(float).max)
            found[name] = [feature(self.rows.y), *np.quantile(drawn, [0.5, tail, 1 - tail])]
        columns = ["observed", "median", "lower", "upper"]
        table = Table(list(found.values()), index=list(found), columns=columns)
        title = (
            f"{self.model.design.encoder.response} under the prior: {len(self.y):,} draws of "
            f"{len(self.rows):,} rows, {100 * level:g}% intervals"
        )
        header = [title, *(f"  {line}" for line in self.model.describe())]
        table.attrs = {"header": header, "notes": list(self.notes)}
        return table

    @cached_property
    def idata(self) -> DataTree:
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
    most = MAX_FACTORED_ROWS if model.work_per_draw else MAX_ROWS
    sampled, rows = len(rows) > most, rows.take(some(len(rows), most, seed))
    if draws * sum(rows.X.shape) > MAX_CELLS:
        limit = MAX_CELLS // sum(rows.X.shape)
        raise InputError(f"{draws:,} draws would fill the memory. Give at most {limit:,}.")
    values, notes = draw_parameters(model, draws, rng)
    if sampled:
        notes.append(f"The draws are at a random subsample of {most:,} rows.")
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        mean, response = model.simulate(values, rows, rng)
    if overflowed := np.count_nonzero(~np.isfinite(response).all(axis=1)):
        notes.append(f"In {overflowed:,} of the draws y overflows. Try a narrower prior.")
    return PriorPredictive(model, rows, values, mean, response, tuple(notes))


def draw_parameters(model: Model, count: int, rng: np.random.Generator) -> tuple[Values, list[str]]:
    """Prior draws of each parameter in the user's units, (count, ...), and what was held fixed."""
    notes = _flat_columns_note(model) if isinstance(model, LinearModel) else []
    values = model.draw_prior(count, rng)
    for name, parameter in model.parameters.items():
        if parameter.prior is None or is_fixed(parameter.prior) or parameter.prior.is_proper:
            continue
        held = values[name].flat[0]
        if parameter.support == "positive" and not held:
            raise UnsupportedError(
                f"The prior on {name} is improper, so it has no draws. "
                "Give one such as HalfNormal(1.0)."
            )
        if name == "intercept":
            notes.append(
                "The intercept's prior is improper, so the response at the centre of the columns "
                f"is held at y's mean, {model.design.moments.mean[-1]:.4g}."
            )
        else:
            meaning = "y's sd, " if name == "sigma" else ""
            notes.append(f"{name}'s prior is improper, so it is held at {meaning}{held:.4g}.")
    return values, notes


def _flat_columns_note(model: LinearModel) -> list[str]:
    term = model.coefficients
    flat = [model.basis_names[j] for j in term.flat]
    if flat and not (len(term.shrunk) or len(term.wide) or term.named):
        raise UnsupportedError(
            "A flat prior has no draws, as it spreads over all numbers. "
            "Give a proper one, such as prior='normal'."
        )
    return [f"The prior on {listing(flat)} is flat, so they are held at 0."] if flat else []
