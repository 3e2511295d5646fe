"""The front door: input to design, design to model, model through a method to a `Fit`."""

from typing import Any

from bayeslin.data.design import read_design
from bayeslin.errors import InputError, UnsupportedError, flag, whole
from bayeslin.inference import methods
from bayeslin.inference.options import Run
from bayeslin.model.gp import GPModel
from bayeslin.model.hyperparameters import checked_distribution, checked_positive, is_numpyro
from bayeslin.model.linear import LinearModel
from bayeslin.model.resolve import canonical, resolve_likelihood, resolve_prior
from bayeslin.results.fit import Fit

MODELS: dict[str, Any] = {"linear": LinearModel, "gp": GPModel}


def fit(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    prior: Any = None,
    likelihood: Any = "normal",
    method: str = "auto",
    intercept: Any = True,
    sigma: Any = None,
    weights: Any = None,
    counts: Any = None,
    standardize: bool = True,
    missing: str = "raise",
    seed: int = 0,
    progress: bool | None = None,
    **options: Any,
) -> Fit:
    """Fit `y ~ Normal(intercept + X @ coef, sigma / sqrt(weights))`.

    The prior and the likelihood make the model. The method changes only the computation.

    Parameters
    ----------
    X
        An array or list of shape (rows, columns), or a data frame. One dimension is one column.
    y
        The response, (rows,), or the name of a column of X.
    prior
        "flat", "normal" (ridge), "laplace" (lasso) or "elastic_net", or an object such as
        `Laplace(penalty=30)`. The default is "normal", or "flat" for least squares.
    likelihood
        The distribution of the noise.
    method
        "nuts" for draws from the posterior, or "ols" for least squares.
    intercept
        True for a flat prior, False for none, or a NumPyro distribution of the mean at x = 0.
    sigma
        The noise's sd: a number is fixed, a NumPyro distribution is its prior, and left out
        it is learned.
    weights
        The precision of each row, as in weighted least squares. Zero drops the row.
    counts
        How many times each row was seen, as scikit-learn's `sample_weight`.
    standardize
        Whether `tau` and `penalty` act on columns of unit sd. Results are always in the
        data's own units.
    seed
        The same seed gives the same draws.
    progress
        Whether to show a progress bar. By default, a long run in a terminal or notebook does.
    **options
        For the method. "nuts" takes `draws`, `chains`, `warmup` and `target_accept`.

    Examples
    --------
    >>> line = fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols")
    >>> line.coef.round(2)
    array([1.94])
    """
    if str(method).strip().lower() == "gp":
        raise UnsupportedError("A Gaussian process is a prior, not a method. Give prior='gp'.")
    method = canonical("method", method, methods.NAMES)
    if prior is None:
        prior = "flat" if method in ("ols", "mle") else "normal"
    run = Run(whole("seed", seed, 0), None if progress is None else flag("progress", progress))
    prior, likelihood = resolve_prior(prior), resolve_likelihood(likelihood)
    settings = (
        _intercept(intercept),
        checked_positive("sigma", sigma),
        flag("standardize", standardize),
    )
    design = read_design(X, y, data, weights, counts, missing)
    model = MODELS[prior.kind].build(design, prior, likelihood, *settings)
    chosen = methods.choose(method, model)
    return Fit(methods.compute(chosen, model, run, options), chosen.name, run.seed)


def _intercept(given: Any) -> Any:
    if is_numpyro(given):
        return checked_distribution("the intercept", given)
    if type(given).__name__ != "bool":
        raise InputError(
            f"intercept must be True, False or a NumPyro distribution, but got {given!r}. "
            "For a known intercept, subtract it from y and give False."
        )
    return bool(given)
