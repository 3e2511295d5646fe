"""Split the rows for cross-validation, and reduce each part to its moments."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from bayeslin.data.compression import Moments, moments_of
from bayeslin.data.design import Design
from bayeslin.errors import InputError, is_number, whole

Folds = Iterator[tuple[Moments, Moments]]  # the training rows and the held-out rows


def folds_of(design: Design, cv: Any, seed: int) -> Folds:
    """`cv` is a number of shuffled folds, a scikit-learn splitter, or pairs of row positions."""
    rows = design.rows
    if not is_number(cv):
        return _separately(design, _given_splits(design, cv))
    if whole("cv", cv, 2) > len(rows):
        raise InputError(f"cv={cv} folds need as many rows, but there are {len(rows)}. Give fewer.")
    fold = np.random.default_rng(seed).permutation(len(rows)) % int(cv)
    tests = [np.flatnonzero(fold == k) for k in range(int(cv))]
    if len(rows) < 2 * cv * rows.X.shape[1]:
        return _separately(design, ((np.flatnonzero(fold != k), t) for k, t in enumerate(tests)))
    # Many rows are read only once: each training set is the sum of the other folds.
    parts = [moments_of(rows, test) for test in tests]
    before, after = list(accumulate(parts)), list(accumulate(parts[:0:-1]))[::-1]
    vars(design).setdefault("moments", before[-1])
    between = [first + last for first, last in zip(before, after[1:], strict=False)]
    return zip([after[0], *between, before[-2]], parts, strict=True)


def _separately(design: Design, splits: Any) -> Folds:
    rows = design.rows
    return ((moments_of(rows, train), moments_of(rows, test)) for train, test in splits)


def _given_splits(design: Design, cv: Any) -> list[list[np.ndarray]]:
    """The user's positions count the rows as given. These count the rows that are fitted."""
    rows, left_out = design.rows, design.left_out
    if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        raise InputError(f"cv must be a number of folds or a scikit-learn splitter, not {cv!r}.")
    is_fitted = np.ones(len(rows), bool)
    if left_out is not None:
        is_fitted = ~np.isin(np.arange(len(rows) + len(left_out)), left_out)
    given, place = np.arange(len(is_fitted)), np.maximum(np.cumsum(is_fitted) - 1, 0)
    try:
        if hasattr(cv, "split"):
            shown = rows if left_out is None else rows.take(place)  # a neighbour fills each gap
            cv = cv.split(shown.X, shown.y)
        splits = [[given[train], given[test]] for train, test in cv]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"cv cannot split the {len(given)} rows ({error}). Give a number of folds, or "
            "(train, test) pairs of positions, such as list(cv.split(X, y, groups))."
        ) from error
    # A fold whose test rows were all left out has nothing to score.
    splits = [[train, test] for train, test in splits if not test.size or is_fitted[test].any()]
    if not splits or not all(p.ndim == 1 and is_fitted[p].any() for pair in splits for p in pair):
        raise InputError("cv gives a fold with no rows to fit or to test. Give each some rows.")
    return [[place[part[is_fitted[part]]] for part in pair] for pair in splits]
