"""Leave-one-out cross-validation, and the ranking of fits by it."""

import textwrap
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import arviz_stats
import numpy as np
import xarray as xr
from arviz_stats import utils

from bayeslin.checks.held_out import HeldOut, held_out
from bayeslin.checks.importance import good_k
from bayeslin.checks.inputs import copies, labels_at, named_rows, require
from bayeslin.errors import ConvergenceWarning, InputError, warn
from bayeslin.model.base import Model
from bayeslin.model.linear import LinearModel
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table
from bayeslin.results.tree import row_labels

MAX_STACKED = 20_000  # rows from which the stacking weights are found


@dataclass(repr=False, kw_only=True)
class Loo(utils.ELPDDataLOO):
    """ArviZ's `ELPDData`, with the labels of the `unreliable` rows and some `notes`."""

    unreliable: tuple[Hashable, ...] = ()
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *(textwrap.fill(note, 96) for note in self.notes)])


def loo(fit: Fit) -> Loo:
    """How well the fit predicts each row from all the others, without fitting again.

    `elpd` is the sum of those log densities (higher is better), `se` its standard error, and
    `p` the effective number of parameters. `elpd_i` and `pareto_k` are by row. The rows whose k
    is too high to trust are named in a warning, and in `unreliable`.

    It needs draws, or a Gaussian process. One copy of a counted row is left out at a time.

    Examples
    --------
    >>> import bayeslin as bl
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=100)
    >>> round(loo(bl.fit(x, 2 * x + rng.normal(size=100))).p)
    3
    """
    result = _result(fit, held_out(require(fit)))
    if result.warning:
        warn(result.notes[-1], ConvergenceWarning)
    return result


def _result(fit: Fit, found: HeldOut) -> Loo:
    rows, limit = fit.model.design.rows, good_k(found.draws)
    high = np.flatnonzero(found.k > limit)
    unreliable, notes = labels_at(rows, high[np.argsort(-found.k[high])]), list(found.notes)
    if unreliable:
        notes.append(
            f"Pareto k is above {limit:.2f} for {named_rows(unreliable)}. The fit leans on such a "
            f"row, so its score is too high. {_remedy(fit.model)} If such rows are many, score "
            "others with fit.score."
        )
    coords = {"row": row_labels(rows)}
    return Loo(
        elpd=float(rows.counts @ found.elpd),
        se=_error(found.elpd, rows.counts),
        p=float(rows.counts @ (found.lpd - found.elpd)),
        n_samples=found.draws,
        n_data_points=round(fit.model.n),
        scale="log",
        warning=bool(unreliable),
        good_k=limit,
        elpd_i=xr.DataArray(rows.counts * found.elpd, coords, name="y"),
        pareto_k=xr.DataArray(found.k, coords, name="y"),
        unreliable=tuple(unreliable),
        notes=tuple(notes),
    )


def _remedy(model: Model) -> str:
    if not isinstance(model, LinearModel):
        return "Look for outliers with bl.check, or try a stronger prior."
    if model.is_line_plus_noise:
        return "Look for outliers with bl.check, or try likelihood='student_t' or a stronger prior."
    return "Look for errors in it, or try a stronger prior."


def _error(values: np.ndarray, counts: np.ndarray) -> float:
    """The standard error of a sum over the rows."""
    n, squares = counts.sum(), counts @ (values - np.average(values, weights=counts)) ** 2
    return float(np.sqrt(squares * n / max(n - 1, 1)))


def compare[Name: Hashable](fits: Mapping[Name, Fit]) -> Table:
    """Rank fits of the same rows by `loo`, best first, in a pandas table.

    `elpd_diff` is each fit's score less the best, and `dse` the standard error of that. A gap
    under 4, or under twice `dse`, is not clear. `weight` is the fit's share in the mixture that
    predicts best (ArviZ's stacking), and `warning` marks a fit with a high Pareto k.

    Examples
    --------
    >>> import bayeslin as bl
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-3, 3, 60)
    >>> y = np.sin(2 * x) + rng.normal(0, 0.2, 60)
    >>> list(compare({"line": bl.fit(x, y), "curve": bl.fit(x, y, prior="gp")}).index)
    ['curve', 'line']
    """
    counts = _shared_counts(fits)
    found = {name: held_out(fit) for name, fit in fits.items()}
    results = {name: _result(fits[name], each) for name, each in found.items()}
    names = sorted(results, key=lambda name: -results[name].elpd)
    scores = np.array([found[name].elpd for name in names])
    table = Table(
        {
            "rank": range(len(names)),
            "elpd": [results[name].elpd for name in names],
            "se": [results[name].se for name in names],
            "p": [results[name].p for name in names],
            "elpd_diff": (scores - scores[0]) @ counts,
            "dse": [_error(each - scores[0], counts) for each in scores],
            "weight": _stacking(results[names[0]], scores, counts),
            "warning": [results[name].warning for name in names],
        },
        index=names,
    )
    close = [str(name) for name in names if -table.elpd_diff[name] < max(4, 2 * table.dse[name])]
    notes = [
        f"{names[0]} predicts best"
        + (f", but not clearly better than {', '.join(close[1:])}." if close[1:] else ".")
    ]
    for note in dict.fromkeys(note for name in names for note in results[name].notes):
        notes.append(f"{', '.join(str(n) for n in names if note in results[n].notes)}: {note}")
    if counts.sum() > MAX_STACKED:
        notes.append(f"The weights come from a random subsample of {MAX_STACKED:,} rows.")
    for name in names:
        if results[name].warning:
            warn(f"{name}: {results[name].notes[-1]}", ConvergenceWarning)
    table.attrs = {"header": ["Leave-one-out log density: higher is better"], "notes": notes}
    return table


def _shared_counts[Name: Hashable](fits: Mapping[Name, Fit]) -> np.ndarray:
    """The counts of the rows, once the fits are known to share them. Weights may differ."""
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError(
            "compare takes a dict of two or more fits, such as {'ridge': a, 'lasso': b}."
        )
    (first, ours), *others = ((name, require(fit).model.design.rows) for name, fit in fits.items())
    for name, theirs in others:
        if len(theirs) != len(ours):
            cause = f"have {len(ours):,} and {len(theirs):,} rows"
        elif not np.array_equal(theirs.counts, ours.counts):
            cause = "count their rows differently"
        elif np.abs(theirs.y - ours.y).max() > 1e-6 * np.ptp(ours.y):
            cause = "have different responses, or different rows"
        else:
            continue
        remedy = "Fit the same y, on the same scale, to the same rows in the same order."
        if any(fits[each].model.design.encoder.dropped for each in (first, name)):
            remedy += (
                " Each fit left out the rows with a gap in its own columns, so drop those of them "
                "all first, by data.dropna(subset=columns), or give missing='fill'."
            )
        elif len(theirs) != len(ours):
            remedy += " If a summary says that repeats were left out, use data.drop_duplicates()."
        raise InputError(
            f"{first!r} and {name!r} {cause}, so their densities cannot be compared. {remedy}"
        )
    return ours.counts


def _stacking(like: utils.ELPDDataLOO, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """ArviZ's stacking weights, from scores of shape (fits, rows)."""
    # The weights depend only on the proportions of the counts, and on each row's differences.
    if np.any(counts % 1):
        counts = counts * MAX_STACKED / counts.sum()
    scores = scores[:, copies(counts, MAX_STACKED)]
    scores = np.maximum(scores - scores.max(axis=0), -30)  # ArviZ exponentiates them as they are
    results = {
        str(i): replace(like, elpd=each.sum(), elpd_i=xr.DataArray(each), n_data_points=len(each))
        for i, each in enumerate(scores)
    }
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        weights = arviz_stats.compare(results)["weight"][list(results)].to_numpy(float)
    return weights / weights.sum()
