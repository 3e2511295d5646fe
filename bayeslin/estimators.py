"""scikit-learn estimators. They pass their parameters to `bayeslin.fit`, and add no logic."""

from functools import cache
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bayeslin import api
from bayeslin.data.arrays import is_frame
from bayeslin.data.table import is_dask, is_series
from bayeslin.model.gp import GP
from bayeslin.results.fit import Fit
from bayeslin.results.prediction import means


def _is_ready(array: Any, axes: int) -> bool:
    """Whether scikit-learn's checks would have nothing to convert or refuse."""
    plain = type(array) is np.ndarray and array.dtype == np.float64
    return plain and array.ndim == axes and array.size > 0


@cache
def _parameters(kind: type) -> list[str]:
    """Found once, as `get_params` would take a tenth of a small fit's time."""
    return list(signature(kind).parameters)


class _Regressor(RegressorMixin, BaseEstimator):
    """Frames go to `fit` as they are, so that text and gaps work. Arrays get the usual checks."""

    fit_: Fit
    missing: str

    def _arguments(self) -> dict[str, Any]:
        """The parameters, as keywords of `bayeslin.fit`."""
        kind: type = type(self)
        arguments = {name: getattr(self, name) for name in _parameters(kind)}
        options = arguments.pop("options") or {}
        return {"seed": arguments.pop("random_state") or 0, **arguments, **options}

    def _checked(self, X: Any, reset: bool) -> Any:
        if is_frame(X) and not reset:
            return X  # the fit matches the columns by name
        # fit refuses NaN itself, and a second pass over X would be a large part of its time.
        as_it_is = is_frame(X) or is_dask(X) or _is_ready(X, 2)
        allowed = {"ensure_all_finite": False, "accept_sparse": True}
        return validate_data(self, X, reset=reset, skip_check_array=as_it_is, **allowed)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` says how many times each row was seen."""
        X = self._checked(X, reset=True)
        if not (isinstance(y, str) or is_series(y) or is_dask(y) or _is_ready(y, 1)):
            y = column_or_1d(y, warn=True)
        self.fit_ = api.fit(X, y, counts=sample_weight, progress=False, **self._arguments())
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean at each row and, with `return_std`, the sd of a new observation there."""
        check_is_fitted(self)
        X, fit = self._checked(X, reset=False), self.fit_
        if return_std or is_dask(X):
            prediction = fit.predict(X)
            return (prediction.mean, prediction.sd) if return_std else prediction.mean
        rows = fit.model.design.encoder.rows(X)  # intervals would cost many times the mean
        return rows.padded(means(fit.posterior, rows))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "raise"
        tags.input_tags.sparse = self.missing == "raise"
        return tags


class BayesLinRegressor(_Regressor):
    """A Bayesian linear model for pipelines and searches. By default, ridge with no tuning.

    The parameters are those of `bayeslin.fit`. `random_state` is its `seed`, and `options`
    is a dict for the method, such as `{"draws": 500}`.

    Attributes
    ----------
    fit_
        The whole `Fit`, for summaries, checks and plots.

    Examples
    --------
    >>> model = BayesLinRegressor(method="ols").fit([[1], [2], [3], [4]], [2.1, 3.9, 6.2, 7.8])
    >>> model.predict([[5]]).round(2)
    array([9.85])
    """

    def __init__(
        self,
        prior: Any = None,
        *,
        likelihood: Any = "normal",
        method: str = "auto",
        intercept: Any = True,
        sigma: Any = None,
        standardize: bool = True,
        missing: str = "raise",
        random_state: int | None = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.prior = prior
        self.likelihood = likelihood
        self.method = method
        self.intercept = intercept
        self.sigma = sigma
        self.standardize = standardize
        self.missing = missing
        self.random_state = random_state
        self.options = options

    @property
    def coef_(self) -> np.ndarray:
        """The coefficients, in the order of `fit_.names`."""
        return self.fit_.coef

    @property
    def intercept_(self) -> float:
        """The mean response at x = 0."""
        return self.fit_.intercept


class GPRegressor(_Regressor):
    """A Gaussian process for pipelines and searches.

    `kernel` and `inducing` are those of `bayeslin.GP`. The other parameters, and the attribute
    `fit_`, are as in `BayesLinRegressor`.

    Examples
    --------
    >>> x = np.linspace(0, 6, 40)[:, None]
    >>> model = GPRegressor(sigma=0.01).fit(x, np.sin(x[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        inducing: Any = None,
        method: str = "auto",
        intercept: Any = True,
        sigma: Any = None,
        missing: str = "raise",
        random_state: int | None = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.kernel = kernel
        self.inducing = inducing
        self.method = method
        self.intercept = intercept
        self.sigma = sigma
        self.missing = missing
        self.random_state = random_state
        self.options = options

    def _arguments(self) -> dict[str, Any]:
        arguments = super()._arguments()
        return {"prior": GP(arguments.pop("kernel"), arguments.pop("inducing")), **arguments}

    @property
    def kernel_(self) -> Any:
        """The kernel with its fitted parameters."""
        return self.fit_.kernel
