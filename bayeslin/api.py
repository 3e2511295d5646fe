"""The front door: input to design, design to model, model through a method to a `Fit`."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from bayeslin import methods
from bayeslin.catalog import TERMS, resolve_likelihood, resolve_prior
from bayeslin.data.chunks.joining import ready
from bayeslin.data.chunks.streaming import comes_in_chunks, summarize
from bayeslin.data.design import Design, formula_and_table, read_design
from bayeslin.errors import InputError, UnsupportedError, canonical, flag, whole
from bayeslin.gaussian.settling.steps import settled_model
from bayeslin.inference.options import Run
from bayeslin.limits import require_within_limits
from bayeslin.model.base import Model
from bayeslin.model.distributions import standard as dist
from bayeslin.model.distributions.stated import as_distribution, is_distribution
from bayeslin.model.families.base import Family
from bayeslin.model.hyperparameters import Hyper, checked_positive, is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.base import LinearPrior
from bayeslin.results.compressed import Compressed
from bayeslin.results.fit import Fit
from bayeslin.results.path import Path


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
        An array, list or SciPy sparse matrix of shape (rows, columns), a pandas or Polars frame,
        a dict of columns, or a formula such as "price ~ area + district". One dimension is one
        column. For more rows than fit in memory: a Dask array or frame, a function that returns
        the chunks of a table, or the result of `compress`.
    y
        The response, (rows,), or the name of a column of X. So may `weights` and `counts` be.
    data
        The table that a formula refers to, in any form that X may have.
    prior
        "flat", "normal" (ridge), "laplace" (lasso), "elastic_net", "horseshoe" (for few effects
        among many) or "gp" (a Gaussian process), or an object such as `Laplace(penalty=30)`.
        The default is ridge, but with a wide prior for the few terms whose effects are too
        large for it, which the summary names. For least squares it is "flat". "weak" is fixed
        and wide, for estimating one effect while adjusting for others. A dict gives terms or
        columns priors of their own, as `{"treat": Normal(loc=1800, scale=500), ...: "laplace"}`.
    likelihood
        The distribution of the noise: "normal", or against outliers "student_t" or "huber",
        or an object such as `StudentT(df=4)`.
    method
        "conjugate" for the exact posterior under a flat or normal prior, "nuts" for draws
        under any, "gibbs" for draws under a normal, Laplace or horseshoe prior, "map" or "svi"
        for the mode, "ols" for least squares and "mle" for maximum likelihood. "auto" takes
        "conjugate" where it exists, "map" for a Gaussian process, and otherwise a sampler.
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
    missing
        "raise" refuses incomplete rows. "drop" leaves them out, counts them, and predicts them
        as NaN. "fill" uses the median and an indicator, or a "(missing)" level.
    seed
        The same seed gives the same draws.
    progress
        Whether to show a progress bar. By default, a long run in a terminal or notebook does.
    **options
        For the method. "conjugate" takes `draws` and `chains`. "nuts" adds `warmup` and
        `target_accept`, and "gibbs" `warmup` and `thin`.
        "map" takes `solver` ("auto", "coordinate", "proximal", "owlqn", "lbfgs", "newton" or
        "gradient", which has a `step`), `history`, `tol` and `max_iter`. "svi" takes those
        three, and `guide` ("delta", "diagonal" or "full").

    Examples
    --------
    >>> line = fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols")
    >>> line.coef.round(2)
    array([1.94])
    >>> shop = {"sales": [3.0, 5.1, 6.9, 9.2, None], "price": [4, 3, 2, 1, 2]}
    >>> fit("sales ~ price", data=shop, missing="drop", method="ols").coef.round(2)
    array([-2.04])
    """
    if str(method).strip().lower() == "gp":
        raise UnsupportedError("A Gaussian process is a prior, not a method. Give prior='gp'.")
    method = canonical("method", method, methods.NAMES)
    if prior is None and method in methods.WITHOUT_PRIORS:
        prior = "flat"
    run = Run(whole("seed", seed, 0), None if progress is None else flag("progress", progress))
    model = model_of(
        X,
        y,
        data=data,
        prior=prior,
        likelihood=likelihood,
        intercept=intercept,
        sigma=sigma,
        weights=weights,
        counts=counts,
        standardize=standardize,
        missing=missing,
        admit=partial(require_within_limits, method=method, options=options),
    )
    chosen = methods.choose(method, model)
    return Fit(chosen.fit(model, run, options), chosen.name, run.seed)


def path(
    X: Any,
    y: Any = None,
    prior: Any = "laplace",
    penalties: Any = None,
    cv: Any = None,
    *,
    data: Any = None,
    intercept: bool = True,
    weights: Any = None,
    counts: Any = None,
    standardize: bool = True,
    missing: str = "raise",
    seed: int = 0,
) -> Path:
    """Minimize `RSS/2 + penalty * (a * L1 + (1-a) * L2^2 / 2)` at each of many penalties.

    Use it to see the order in which columns enter, or to choose the penalty by held-out error.
    The arguments not listed are those of `fit`.

    Parameters
    ----------
    prior
        "laplace" (lasso), "normal" (ridge) or "elastic_net", or an object that has no
        strength, such as `ElasticNet(l1_ratio=0.9, free=["treated"])`.
    penalties
        By default 100 of them, from where the coefficients vanish down towards least squares.
    cv
        A number of shuffled folds, a scikit-learn splitter, or (train, test) pairs of row
        positions. Each fold standardizes its own rows, and scales the penalties by its share
        of the weight. The result then has `error` and `best`.
    seed
        The same seed gives the same folds.

    Examples
    --------
    >>> X = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 0]]
    >>> path(X, [1.1, 2.3, 3.2, 3.9, 5.4, 6.0], penalties=[20, 5, 0.1]).coef.round(2)
    array([[0.  , 0.  ],
           [0.5 , 0.  ],
           [0.98, 0.26]])
    """
    from bayeslin.inference.path import path_of

    prior, intercept = resolve_prior(prior), flag("intercept", intercept)
    settings = (flag("standardize", standardize), whole("seed", seed, 0))
    design = _design(X, y, data, weights, counts, missing, intercept)
    found = path_of(design, prior, penalties, cv, _intercept(design.encoder.intercept), *settings)
    return Path.of(found, settings[1])


def compress(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    weights: Any = None,
    counts: Any = None,
    intercept: bool = True,
    missing: str = "raise",
    like: Compressed | Fit | None = None,
) -> Compressed:
    """Reduce rows to all that a linear fit with normal noise needs: their mean and scatter.

    Summaries add with `+`, in any order, and `fit` and `path` take the total as X. Use it for
    more rows than fit in memory, or to update a fit. The arguments are those of `fit`.

    Parameters
    ----------
    like
        An earlier summary or fit, whose formula, levels, medians and knots encode these rows too.

    Examples
    --------
    >>> total = compress([1, 2], [2.1, 3.9]) + compress([3, 4], [6.2, 7.8])
    >>> fit(total, method="ols").coef.round(2)
    array([1.94])
    """
    if isinstance(X, Compressed):
        _require_alone(X, missing, y=y, data=data, weights=weights, counts=counts, like=like)
        return X
    if not isinstance(like, Compressed | Fit | None):
        raise InputError(f"like must be a summary or a fit, but got {type(like).__name__}.")
    earlier = like.model.design if isinstance(like, Fit) else like.design if like else None
    encoder = earlier.encoder if earlier and (earlier.encoder.names or earlier.moments.n) else None
    settings = (missing, flag("intercept", intercept), encoder)
    return Compressed(summarize(X, y, data, weights, counts, *settings, special=TERMS))


def model_of(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    prior: Any = None,
    likelihood: Any = "normal",
    intercept: Any = True,
    sigma: Any = None,
    weights: Any = None,
    counts: Any = None,
    standardize: bool = True,
    missing: str = "raise",
    admit: Callable[[Design, LinearPrior, Family], None] | None = None,
) -> Model:
    """The model of these arguments of `fit`. `admit` may refuse a linear one before the work."""
    prior, likelihood = resolve_prior(prior), resolve_likelihood(likelihood)
    intercept, sigma = _intercept(intercept), checked_positive("sigma", sigma)
    standardize = flag("standardize", standardize)
    is_linear = isinstance(prior, LinearPrior)
    special = TERMS if is_linear else ()
    design = _design(X, y, data, weights, counts, missing, not is_fixed(intercept), special)
    if not design.encoder.intercept:
        if not is_fixed(intercept) and intercept.is_stated:
            raise InputError(
                "The formula removes the intercept, but intercept= gives it a prior. Keep only one."
            )
        intercept = 0.0
    if not is_linear:
        from bayeslin.gp.model import GPModel

        return GPModel.build(design.dense(), prior, likelihood, intercept, sigma, standardize)
    if admit:
        admit(design, prior, likelihood)
    if not likelihood.is_normal:
        design = design.dense()
    terms = tuple(
        TERMS[s.function].of(s.label, design, **s.options) for s in design.encoder.specials
    )
    model = LinearModel.build(design, prior, likelihood, intercept, sigma, standardize, terms)
    return settled_model(model, sigma)


def _design(
    X: Any,
    y: Any,
    data: Any,
    weights: Any,
    counts: Any,
    missing: str,
    intercept: bool,
    special: Collection[str] = (),
) -> Design:
    """The rows if they are in memory, and otherwise their summary."""
    if isinstance(X, Compressed):
        _require_alone(X, missing, y=y, data=data, weights=weights, counts=counts)
        return ready(X.design, intercept)
    if comes_in_chunks(formula_and_table(X, y, data)[1]):
        return ready(
            summarize(X, y, data, weights, counts, missing, intercept, special=special), intercept
        )
    return read_design(X, y, data, weights, counts, missing, intercept, special)


def _require_alone(summary: Compressed, missing: str, **given: Any) -> None:
    recipe = summary.design.encoder.recipe
    given["missing"] = None if missing in ("raise", recipe and recipe.missing) else missing
    for name, value in given.items():
        if value is not None:
            raise InputError(
                f"X is a summary, so it is too late for {name}=. Give that to compress."
            )


def _intercept(given: object) -> Hyper:
    """The intercept's prior. Where there is no intercept, it is fixed at 0."""
    if is_distribution(given):
        return as_distribution("the intercept", given)
    if type(given).__name__ != "bool":
        raise InputError(
            f"intercept must be True, False or a NumPyro distribution, but got {given!r}. "
            "For a known intercept, subtract it from y and give False."
        )
    return dist.Flat() if given else 0.0
