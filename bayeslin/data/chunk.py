"""The data arguments of `fit`, sorted into some rows and the way to read them."""

from collections.abc import Collection
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from bayeslin.data.arrays import as_multipliers, as_vector, index_of
from bayeslin.data.formula.parsing import Formula, parse
from bayeslin.data.rows import Rows
from bayeslin.data.sparse import Matrix
from bayeslin.data.table import Table, as_table, is_series, shared_index
from bayeslin.errors import InputError, unknown


class Reading(NamedTuple):
    """How rows become a model's columns."""

    formula: Formula | None
    missing: str
    intercept: bool


class Chunk(NamedTuple):
    """Some rows as the user gave them. All but X may be a column's name, or None."""

    X: Any
    y: object
    weights: object
    counts: object

    @property
    def roles(self) -> list[str]:
        """The columns that are the response, the weights or the counts."""
        return [value for value in self[1:] if isinstance(value, str)]

    @property
    def weights_column(self) -> str | None:
        return self.weights if isinstance(self.weights, str) else None

    def tabled(self) -> Chunk:
        """The same rows, with X as a `Table` if its columns have names."""
        return self._replace(X=as_table(self.X) or self.X)

    def formula(
        self, text: str | None, special: Collection[str], columns: Collection[str] | None = None
    ) -> Formula | None:
        """The text parsed for these columns, which by default are those of the `Table` X."""
        if text is None:
            return None
        if columns is None and not isinstance(self.X, Table):
            raise InputError(
                f"The formula {text!r} needs data=, a data frame or a dict of columns, "
                f"but got {type(self.X).__name__}."
            )
        taken = [*self.roles, str(self.y.name)] if is_series(self.y) else self.roles
        return parse(text, self.X.keys if columns is None else columns, taken, special)

    def rows(self, matrix: Matrix | None = None, gaps: bool = False) -> Rows:
        """Checked rows with this matrix as X, which a `Table` may leave out. `gaps` allows NaN."""
        table = self.X if isinstance(self.X, Table) else None
        given = {"y": self.y, "weights": self.weights, "counts": self.counts}
        labels = table.labels if table else index_of(self.X)
        shared_index({"X": labels} | {role: index_of(value) for role, value in given.items()})
        y, weights, counts = (_values(role, value, table) for role, value in given.items())
        matrix = np.empty((self.X.length, 0)) if matrix is None else matrix
        n = table.length if table else len(matrix)
        return Rows(
            matrix,
            np.empty(0) if y is None else as_vector("y", y, n, gaps),
            as_multipliers("weights", weights, n, gaps),
            as_multipliers("counts", counts, n, gaps),
            range(n) if labels is None else labels,
        )


def holds_values(argument: object) -> TypeGuard[Any]:
    """Whether y, the weights or the counts were given as values, and not by name or not at all."""
    return argument is not None and not isinstance(argument, str)


def _values(role: str, value: object, table: Table | None) -> object:
    if not isinstance(value, str):
        return value
    if table is None:
        raise InputError(f"{role}={value!r} names a column, so X must be a data frame.")
    if value not in table.keys:
        raise InputError(unknown(f"column for {role},", value, table.keys))
    return table[value]
