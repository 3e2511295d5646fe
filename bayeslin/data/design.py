"""The training data as a method sees it: an encoder, the rows, and their summary."""

import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.data.arrays import as_matrix, require_finite
from bayeslin.data.compression import Moments, moments_of
from bayeslin.data.encoding import Encoder, named_columns, unencoded
from bayeslin.data.formula import Formula, of_columns, parse
from bayeslin.data.learning import NoRows, learn
from bayeslin.data.recipe import Recipe
from bayeslin.data.rows import Rows
from bayeslin.data.sparse import SparseRows
from bayeslin.data.table import Table, as_table, from_matrix
from bayeslin.errors import InputError, UnsupportedError, listing, unknown, warn

COPIED_CELLS = 2**22  # a larger X is shared with the caller, to keep the peak memory low
MISSING_CHOICES = ("raise", "drop", "fill")


@dataclass(frozen=True, eq=False)
class Design:
    """An encoder with the training rows, or with only their moments.

    Where the model's columns all come from one column of numbers, as in `y ~ bs(x, df=6)`,
    `raw` holds its value in each of the rows, and `encoder.columns` its name.
    """

    encoder: Encoder
    source: Rows | Moments
    raw: np.ndarray | None = None
    fingerprint: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fingerprint", _fingerprint(self.source))

    @property
    def has_rows(self) -> bool:
        return isinstance(self.source, Rows)

    @property
    def rows(self) -> Rows:
        if not isinstance(self.source, Rows):
            raise UnsupportedError(
                "This needs the training rows, and only their summary was kept, as it is for "
                "compress, Dask and save(data=False). Fit again on the rows themselves, or on "
                "a sample of them that fits in memory."
            )
        if _fingerprint(self.source) != self.fingerprint:
            raise InputError(
                "X has been changed in place since it was fitted, and a large X is not copied. "
                "Fit again, on X.copy() if you mean to change it."
            )
        return self.source

    def dense(self) -> "Design":
        """The same design, for a model that needs all its rows as one array."""
        rows = self.rows
        if not isinstance(rows.X, SparseRows):
            return self
        return replace(self, source=replace(rows, X=np.asarray(rows.X)))

    @cached_property
    def moments(self) -> Moments:
        """All that a linear model with normal noise needs. The rows are read here, once."""
        return moments_of(self.source) if isinstance(self.source, Rows) else self.source


def _fingerprint(source: Rows | Moments) -> int:
    """A checksum of some evenly spaced rows: enough to notice a rescaled or shuffled X."""
    if not isinstance(source, Rows):
        return 0
    return zlib.crc32(source.X[:: max(len(source) // 32, 1)].tobytes())


def read_design(
    X: Any,
    y: Any,
    data: Any = None,
    weights: Any = None,
    counts: Any = None,
    missing: str = "raise",
    intercept: bool = True,
    to_join: bool = False,
    encode: bool = True,
) -> Design:
    """Check the user's input, and learn how to encode it.

    Without an `intercept`, the first category has a column for every level. X may be a formula
    that is already parsed. A design `to_join` with others keeps the levels of a categorical type
    that no row has, and no copy of X. Without `encode`, only the encoder is of use.
    """
    check_missing(missing)
    formula, X, y = formula_and_table(X, y, data)
    table = as_table(X)
    if isinstance(formula, str):
        table = _data(formula, X)
        formula = parse(formula, table.keys, named_roles(y, weights, counts))
    encoder = _outline(formula, table, y, intercept)
    if formula is None:
        if table is None:
            matrix: Any = as_matrix(X)
            encoder = replace(encoder, names=tuple(f"x{j}" for j in range(matrix.shape[1])))
        else:
            encoder = _with_predictors(encoder, table, y, named_roles(y, weights, counts))
            matrix = table.numeric(encoder.names) if missing == "raise" else None
        if isinstance(matrix, SparseRows) and missing != "raise":
            raise InputError(
                f"A sparse X cannot take missing={missing!r}. Remove the rows that hold NaN or "
                "fill in their values, and leave missing= out."
            )
        if matrix is not None and missing == "raise":  # numbers already: nothing to learn
            require_finite("X", matrix, encoder.names)
            rows = unencoded(X, table, len(matrix), y, weights, counts)
            return Design(encoder, _kept(replace(rows, X=matrix).used(), not to_join))
        formula = of_columns(encoder.names)
    columns = table or from_matrix(X, encoder.names)
    given = unencoded(X, table, columns.length, y, weights, counts, gaps=True)
    formula = replace(formula, intercept=encoder.intercept)
    recipe, rows, cells, notes = learn(formula, columns, given, encoder.response, missing, to_join)
    live = np.count_nonzero((given.weights != 0) & (given.counts != 0))
    if encode:
        rows = replace(rows, X=recipe.matrix(cells, rows.index))
    recipe.require_room(0)
    return _learned(replace(encoder, dropped=int(live) - len(rows)), recipe, rows, cells, notes)


def check_missing(missing: Any) -> None:
    if not isinstance(missing, str) or missing not in MISSING_CHOICES:
        raise InputError(unknown("value of missing=", missing, MISSING_CHOICES))


def formula_and_table(X: Any, y: Any, data: Any) -> tuple[Any, Any, Any]:
    """The formula if there is one, the rows, and y, whichever way they were passed."""
    if not isinstance(X, str | Formula):
        if data is not None:
            raise InputError('data= goes with a formula, as in fit("y ~ x", data=frame).')
        return None, X, y
    if data is None and hasattr(y, "columns"):  # as in fit("y ~ x", frame)
        return X, y, None
    return X, data, y


def named_roles(*values: Any) -> set[str]:
    return {value for value in values if isinstance(value, str)}


def _data(formula: str, data: Any) -> Table:
    if (table := as_table(data)) is None:
        raise InputError(
            f"The formula {formula!r} needs data=, a data frame or a dict of columns, "
            f"but got {type(data).__name__}."
        )
    return table


def _outline(formula: Formula | None, table: Table | None, y: Any, intercept: bool) -> Encoder:
    """An encoder that knows its response, but no columns yet."""
    left = formula.response if formula else None
    if left and y is not None:
        raise InputError("The response is given twice: in the formula and as y. Leave y out.")
    if not left and y is None:
        raise InputError(
            'y is missing. Give the response as in fit(X, y), or fit("y ~ x", data=frame).'
        )
    label = left.label if left else y if isinstance(y, str) else getattr(y, "name", None)
    return Encoder(
        names=(),
        response="y" if label in (None, "") else str(label),
        named=table is not None,
        intercept=intercept and (formula is None or formula.intercept),
        finds_y=y is None or isinstance(y, str),
    )


def _with_predictors(encoder: Encoder, table: Table, y: Any, taken: set[str]) -> Encoder:
    """All the columns that have no other role, be it by name or as in fit(frame, frame.y)."""
    name = encoder.response
    if name in table.keys and type(table[name]) is type(y) and hasattr(y, "equals"):
        if y.equals(table[name]):
            taken = taken | {name}
            note = f"The column {name!r} is the response, so it is not a predictor."
            encoder = replace(encoder, notes=(note,), finds_y=True)
        else:
            warn(
                f"y is named {name!r}, and so is a column of X, which is used as a predictor. "
                "If y was made from it, drop that column. Otherwise rename y."
            )
    return replace(encoder, names=tuple(name for name in table.keys if name not in taken))


def _learned(
    outline: Encoder, recipe: Recipe, rows: Rows, cells: dict[str, Any], notes: list[str]
) -> Design:
    names, indicators = named_columns(recipe)
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"Two of the model's columns are named {listing(repeated)}. Rename one.")
    require_finite("X", rows.X, names)
    require_finite(outline.response, rows.y[:, None], [outline.response])
    notes = [*outline.notes, *notes]
    encoder = replace(
        outline, names=names, indicators=indicators, notes=tuple(notes), recipe=recipe
    )
    alone = [source.kind for source in recipe.sources] == ["number"]
    return Design(encoder, rows, np.array(cells[encoder.columns[0]]) if alone else None)


def _kept(rows: Rows, copy: bool) -> Rows:
    if not len(rows):
        raise NoRows
    if isinstance(rows.X, SparseRows):
        small = copy and rows.X.csr.nnz <= COPIED_CELLS
        return replace(rows, X=SparseRows(rows.X.csr.copy())) if small else rows
    return replace(rows, X=np.array(rows.X)) if copy and rows.X.size <= COPIED_CELLS else rows
