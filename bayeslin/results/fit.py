"""The one result type: the same object under every prior and method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.data.table import is_dask
from bayeslin.errors import InputError, UnsupportedError, counted, flag, fraction, whole
from bayeslin.methods import MARKOV_CHAINS, WITHOUT_PRIORS
from bayeslin.model.base import Model
from bayeslin.model.hyperparameters import statement
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Posterior
from bayeslin.posteriors.unseen import with_unseen_variance
from bayeslin.results import prediction

MAX_SAMPLED = 500_000_000  # draws times rows: 4 GB


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model, with everything in the units of the data. `bayeslin.fit` makes one.

    Attributes
    ----------
    method
        The method that ran, also where "auto" chose it.
    """

    posterior: Posterior
    method: str
    seed: int

    @property
    def model(self) -> Model:
        """The prior and likelihood, with every default filled in."""
        return self.posterior.model

    @property
    def is_mcmc(self) -> bool:
        """Whether the draws come from Markov chains. Any others are independent."""
        return self.method in MARKOV_CHAINS

    @property
    def uses_priors(self) -> bool:
        """False for least squares and maximum likelihood."""
        return self.method not in WITHOUT_PRIORS

    @property
    def names(self) -> list[str]:
        """The names of the columns, in the order of `coef`."""
        return list(self.model.design.encoder.names)

    @property
    def coef(self) -> np.ndarray:
        """The posterior mean or point estimate of the coefficients, (columns,)."""
        return np.array(_coef(self.posterior.estimates))

    @property
    def intercept(self) -> float:
        """The estimate of the mean response at x = 0."""
        return float(self.posterior.estimates["intercept"])

    @property
    def sigma(self) -> float:
        """The estimate of the noise's scale in a row of weight 1."""
        if "sigma" not in self.model.parameters:
            raise UnsupportedError(
                f"The likelihood {self.model.likelihood} has no sigma. See summary."
            )
        return float(self.posterior.estimates["sigma"])

    @property
    def coef_sd(self) -> np.ndarray:
        """The posterior sd or standard error of the coefficients, (columns,)."""
        return np.array(_coef(self.posterior.sds))

    @property
    def intercept_sd(self) -> float:
        """The posterior sd or standard error of the intercept."""
        return float(self.posterior.sds["intercept"])

    @property
    def cov(self) -> np.ndarray:
        """The covariance of the coefficients, (columns, columns)."""
        _coef(self.posterior.estimates)
        return self.posterior.cov

    @property
    def penalty(self) -> float | None:
        """For a mode, the strength in `RSS/2 + penalty * (a * L1 + (1-a) * L2^2 / 2)`.

        It acts on standardized columns, or under `scale=` on `(coef - loc) / scale`.
        """
        return self.posterior.extras.get("penalty")

    @property
    def l1_ratio(self) -> float | None:
        """For a mode, the `a` that goes with `penalty`. Under `tau` it is not the prior's own."""
        return self.posterior.extras.get("l1_ratio")

    @property
    def history(self) -> Any:
        """With `history=True`, the `objective`, `coef` and `intercept` at each iteration."""
        return self.posterior.extras.get("history")

    @property
    def log_evidence(self) -> float | None:
        """The log marginal likelihood where it is exact, and otherwise None."""
        return self.posterior.extras.get("log_evidence")

    @property
    def kernel(self) -> Any:
        """A Gaussian process's fitted kernel, usable as `GP(kernel=...)`, and otherwise None."""
        return self.posterior.extras.get("kernel")

    @cached_property
    def idata(self) -> Any:
        """The draws as an ArviZ `DataTree`, built on first use.

        It has `log_likelihood` and `posterior_predictive` up to 20 million draws times rows.
        """
        from bayeslin.results.tree import tree_of

        return tree_of(self.posterior, self._rng(None))

    def draws(self) -> Any:
        """A pandas table with a row for each draw and a column for each parameter.

        Any probability is then one line, such as `(draws["bmi"] > draws["age"]).mean()`.
        """
        from bayeslin.results.summary import draws_table

        return draws_table(self.posterior)

    def program(self) -> Callable[[], None]:
        """The model as a NumPyro program of no arguments, to read, run or build on.

        It records `coef` and the other parameters under the names and in the units of `idata`.
        Call `numpyro.enable_x64()` before running it.
        """
        return self.model.program()

    def describe(self) -> list[str]:
        """The model, a line for each prior or fixed value that the method really used."""
        lines = self.model.describe()
        if self.uses_priors:
            return lines
        hypers = self.model.hypers
        unused = [statement(name, hypers[name]) for name in hypers.keys() - self.model.fixed]
        return [line for line in lines if line not in unused]

    def summary(self, level: float = 0.95) -> Any:
        """A pandas table with a row for each learned parameter.

        The columns are the `estimate`, its `sd`, the central interval `lower` to `upper`, the
        effect `per_sd` of the column, `p_positive`, and for MCMC `r_hat` and the bulk `ess`.
        """
        from bayeslin.results.summary import summary_table

        model, encoder = self.model, self.model.design.encoder
        table = summary_table(self.posterior, fraction("level", level), diagnose=self.is_mcmc)
        size = f"{counted(model.n, 'row')}, {counted(len(self.names), 'column')}"
        title = f"{encoder.response} by {self.method}: {size}"
        if "lower" in table:
            title += f", {100 * level:g}% intervals"
        table.attrs["header"] = [title, *(f"  {line}" for line in self.describe())]
        table.attrs["notes"] = [*encoder.notes, *model.notes(), *self.posterior.notes]
        return table

    def predict(
        self, X: Any, level: float = 0.95, noise: bool = True, weights: Any = None
    ) -> prediction.Prediction:
        """The mean, sd and central interval at each row of X.

        With `noise`, they describe a new observation of weight `weights`: by default the column
        that held the weights in fitting, or else 1. Without `noise`, they describe the regression
        function. For a Dask collection they are Dask collections too, and nothing is computed yet.
        """
        level, noise = fraction("level", level), flag("noise", noise)
        noisy = noise and self.posterior.has_spread
        if is_dask(X):
            from bayeslin.results.lazy import predict_lazily

            columns = list(map(str, getattr(X, "columns", ())))
            if weights is None and not self.model.design.encoder.weights_for(columns, noisy):
                weights = 1.0  # any warning has been given here, and not by each partition
            lack = None if self.posterior.has_spread else self.posterior.lacks("intervals")
            return predict_lazily(partial(self.predict, level=level, noise=noise), X, weights, lack)
        rows = self._new_rows(X, None, weights, noisy)
        found = prediction.predict(self.posterior, rows, level, noise)
        spread = found.spread if isinstance(found.spread, Exception) else rows.padded(found.spread)
        return prediction.Prediction(rows.padded(found.mean), spread, rows.given_index)

    def sample(
        self, X: Any, noise: bool = True, weights: Any = None, seed: int | None = None
    ) -> np.ndarray:
        """Posterior predictive draws, (draws, rows), joint across the rows."""
        rows = self._new_rows(X, None, weights, flag("noise", noise))
        draws = self.posterior.chains.count if self.posterior.has_draws else 1000
        if draws * len(rows) > MAX_SAMPLED:
            raise InputError(
                f"{draws:,} draws of {len(rows):,} rows pass the limit of {MAX_SAMPLED:,} "
                "numbers. Use predict, which keeps only summaries, or sample fewer rows at a time."
            )
        drawn = self.posterior.sample(
            with_unseen_variance(self.posterior, rows), bool(noise), self._rng(seed)
        )
        return rows.padded(drawn)

    def score(self, X: Any, y: Any = None, weights: Any = None) -> Any:
        """A pandas series that says how well held-out rows are predicted.

        It has `rmse` and `r2` and, if the fit has intervals, the mean `log_density` and the
        share of rows inside them: `coverage_50`, `coverage_80` and `coverage_95`. Left
        out, y and the weights are found in the table as they were in fitting.
        """
        import pandas as pd

        y = self.model.design.encoder.held_out(y)
        rows = self._new_rows(X, y, weights, self.posterior.has_spread)
        return pd.Series(prediction.score(self.posterior, rows))

    def discounted(self) -> Any:
        """The rows that a robust likelihood weighted down, as a pandas table."""
        from bayeslin.results.discounted import discounted_rows

        return discounted_rows(self.posterior)

    def save(self, path: str | PathLike[str], data: bool = True) -> None:
        """Write the fit to one netCDF file, which `bayeslin.load` reads.

        With `data=False` the file holds no training rows.
        """
        from bayeslin.results.saving.files import SavedFit, save_fit

        save_fit(path, SavedFit(self.posterior, self.method, self.seed), flag("data", data))

    def _new_rows(self, X: Any, y: Any, weights: Any, noisy: bool) -> Rows:
        encoder = self.model.design.encoder
        if weights is None and (noisy or y is not None):  # a score's errors are weighted too
            weights = encoder.new_weights(X, noisy)
        rows = encoder.rows(X, y, weights)
        if not rows.weights.all():
            raise InputError("A new row of weight 0 has infinite noise. Give weights above zero.")
        return rows

    def _rng(self, seed: int | None) -> np.random.Generator:
        """A stream apart from the one that made the draws."""
        return np.random.default_rng([self.seed if seed is None else whole("seed", seed, 0), 1])

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _coef(values: Values) -> np.ndarray:
    if "coef" not in values:
        raise UnsupportedError("A Gaussian process has no coefficients. Use predict or summary.")
    return values["coef"]
