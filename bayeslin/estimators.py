"""scikit-learn estimators. They pass their parameters to `bayeslin.fit`, and add no logic."""

import sys
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bayeslin import api
from bayeslin.data.arrays import as_numbers, is_frame
from bayeslin.data.table import is_dask, is_series
from bayeslin.errors import warn
from bayeslin.gp.kernels.base import Kernel
from bayeslin.gp.prior import GP
from bayeslin.results.fit import Fit

type Data = Any  # an array, a sparse matrix, or a pandas, Polars or Dask collection
RandomState = int | np.random.RandomState | np.random.Generator | None


def _is_ready(array: object, axes: int) -> bool:
    """Whether scikit-learn's checks would have nothing to convert or refuse."""
    if type(array) is not np.ndarray:
        return False
    return array.dtype == np.float64 and array.ndim == axes and array.size > 0


def _seed(random_state: RandomState) -> int:
    """The seed itself, or one drawn from a generator, such as meta-estimators pass."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    return random_state or 0


def _warn_if_shares(sample_weight: ArrayLike) -> None:
    """Most estimators ignore the sum of the weights, but here it is the amount of evidence."""
    counts = as_numbers("sample_weight", sample_weight)
    total, rows = counts.sum(), np.count_nonzero(counts)
    if 0 < total < rows - 0.5:
        warn(
            f"sample_weight counts how often each row was seen, and sums to {total:.3g} over "
            f"{rows:,} rows, so the prior weighs as it would against {total:.3g} rows. If these "
            "are relative weights, give sample_weight / sample_weight.mean()."
        )


class _Regressor(RegressorMixin, BaseEstimator):
    """Frames go to `fit` as they are, so that text and gaps work. Arrays get the usual checks."""

    fit_: Fit
    missing: str

    def _arguments(self) -> dict[str, Any]:
        """The parameters, as keywords of `bayeslin.fit`."""
        arguments = self.get_params(deep=False)
        options = arguments.pop("options") or {}
        return {"seed": _seed(arguments.pop("random_state")), **arguments, **options}

    def _checked(self, X: Data, reset: bool) -> Data:
        if is_frame(X) and not reset:
            return X  # the fit matches the columns by name
        # fit refuses NaN itself, and a second pass over X would be a large part of its time.
        as_it_is = is_frame(X) or is_dask(X) or _is_ready(X, 2)
        allowed = {"ensure_all_finite": False, "accept_sparse": True}
        return validate_data(self, X, reset=reset, skip_check_array=as_it_is, **allowed)

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the model. `sample_weight` says how many times each row was seen."""
        X = self._checked(X, reset=True)
        if not (isinstance(y, str) or is_series(y) or is_dask(y) or _is_ready(y, 1)):
            y = column_or_1d(y, warn=True)
        if not (sample_weight is None or isinstance(sample_weight, str) or is_dask(sample_weight)):
            _warn_if_shares(sample_weight)
        self.fit_ = api.fit(X, y, counts=sample_weight, progress=False, **self._arguments())
        encoder = self.fit_.model.design.encoder
        self._inputs = [str(name) for name in X.columns] if is_frame(X) else encoder.columns
        return self

    def predict(
        self, X: Data, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The mean at each row and, with `return_std`, the sd of a new observation there."""
        check_is_fitted(self)
        X, fit = self._checked(X, reset=False), self.fit_
        if return_std or is_dask(X):
            prediction = fit.predict(X)
            return (prediction.mean, prediction.sd) if return_std else prediction.mean
        rows = fit.model.design.encoder.rows(X)  # intervals would cost many times the mean
        return rows.padded(fit.posterior.mean(rows))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "raise"
        tags.input_tags.sparse = self.missing == "raise"
        return tags


class BayesLinRegressor(_Regressor):
    """A Bayesian linear model for pipelines and searches. It needs no tuning.

    The parameters are those of `bayeslin.fit`. `random_state` is its `seed`, and `options`
    is a dict for the method, such as `{"draws": 500}`. A dict of priors by name has the columns
    of the X that reaches this step as its keys.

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
        prior: object = None,
        *,
        likelihood: object = "normal",
        method: str = "auto",
        intercept: object = True,
        sigma: object = None,
        standardize: bool = True,
        missing: str = "raise",
        random_state: RandomState = 0,
        options: dict[str, object] | None = None,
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
        encoder = self.fit_.model.design.encoder
        # scikit-learn's selectors take any `coef_` to have one number for each column of X, which
        # text and gaps make untrue. Finding none, they use `feature_importances_`. They
        # ask by `hasattr` alone, so only the caller's name tells them from a user.
        is_selector = (
            sys._getframe(1).f_globals.get("__name__") == "sklearn.feature_selection._base"
        )
        if is_selector and list(encoder.names) != list(self._inputs):
            raise AttributeError("coef_ does not follow the columns of X")
        return self.fit_.coef

    @property
    def feature_importances_(self) -> np.ndarray:
        """For each column of X, the sd over the training rows of what it adds to the mean."""
        design, coef = self.fit_.model.design, self.fit_.coef
        terms, moments = design.encoder.terms(), design.moments
        effects = (
            moments.root[:, own] @ coef[own] for own in (terms.get(n, []) for n in self._inputs)
        )
        return np.array([np.linalg.norm(effect) for effect in effects]) / np.sqrt(moments.weight)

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
        kernel: object = None,
        *,
        inducing: object = None,
        method: str = "auto",
        intercept: object = True,
        sigma: object = None,
        missing: str = "raise",
        random_state: RandomState = 0,
        options: dict[str, object] | None = None,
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
    def kernel_(self) -> Kernel:
        """The kernel with its fitted parameters."""
        return self.fit_.kernel
