"""How the user's columns become the model's, in fitting and again in predicting."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayeslin.data.arrays import as_matrix, as_multipliers, as_vector, index_of, require_finite
from bayeslin.data.columns import TYPED_LEVEL, Cells, as_column, read_as
from bayeslin.data.factors import Category
from bayeslin.data.recipe import Recipe, Response, Source, incomplete
from bayeslin.data.records import from_plain, to_plain
from bayeslin.data.rows import Rows
from bayeslin.data.table import Table, as_table, from_matrix, is_series, paired, require_width
from bayeslin.errors import InputError, listing, unknown, warn


@dataclass(frozen=True)
class Encoder:
    """The model's columns by name, and the way to find them in new rows."""

    names: tuple[str, ...]
    response: str = "y"
    named: bool = False  # whether the names are the user's own, and so matched in new frames
    indicators: tuple[int, ...] = ()  # positions of the columns made from categories
    notes: tuple[str, ...] = field(default=(), compare=False)  # shown with the fit
    recipe: Recipe | None = None  # None where the user's columns are the model's as they are
    intercept: bool = True  # False if the formula or the caller removed it
    finds_y: bool = False  # whether the response came from the table, by name or by a formula
    dropped: int = field(default=0, compare=False)  # training rows left out for their gaps

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a table of new rows must have."""
        return tuple(s.name for s in self.recipe.sources) if self.recipe else self.names

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Those of them to read from a file as text, so that a level such as "01" stays itself."""
        if not self.recipe:
            return ()
        typed = {
            factor.expression.columns[0]
            for factor in self.recipe.factors
            if isinstance(factor, Category) and factor.expression.is_column
            if all(TYPED_LEVEL.fullmatch(level) for level in factor.levels)
        }
        return tuple(
            s.name for s in self.recipe.sources if s.kind == "label" and s.name not in typed
        )

    def terms(self) -> dict[str, list[int]]:
        """The positions of each term's columns, such as all the levels of a category."""
        if not self.recipe:
            return {name: [j] for j, name in enumerate(self.names)}
        found: dict[str, list[int]] = {}
        start = 0
        for term, names, _ in self.recipe.groups():
            found.setdefault(term, []).extend(range(start, start + len(names)))
            start += len(names)
        return found

    def positions(self, columns: Iterable[Any]) -> np.ndarray:
        """The positions of these columns or terms, each given by name or by position."""
        found: list[Any] = []
        known: dict[str, list[int]] = {}
        for column in columns:
            if isinstance(column, int | np.integer) and not isinstance(column, bool):
                if not -len(self.names) <= column < len(self.names):
                    raise InputError(f"There is no column {column}: X has {len(self.names)}.")
                found.append(column % len(self.names))
                continue
            known = known or {name: [j] for j, name in enumerate(self.names)} | self.terms()
            alike = [column] if column in known else [n for n in known if _same_term(n, column)]
            if len(alike) != 1:
                raise InputError(unknown("column", column, known))
            found.extend(known[alike[0]])
        return np.array(list(dict.fromkeys(found)), dtype=int)

    def rows(self, X: Any, y: Any = None, weights: Any = None, counts: Any = None) -> Rows:
        """Encode and check rows. Only `missing="drop"` or a missing y leaves any out, and warns.

        `y` may be values or a column's name. It comes out on the formula's scale.
        """
        if self.recipe is None:
            table = self._table(X)
            matrix = self._matrix(X, table)
            require_finite("X", matrix, self.names)
            return replace(unencoded(X, table, len(matrix), y, weights, counts), X=matrix)
        table = self.table_of(X)
        target, needed = self.recipe.response, {}
        if target and y is not None and (needed := _response_cells(target, X, table, y)):
            y = None
        rows = unencoded(X, table, table.length, y, weights, counts, gaps=True)
        cells = cells_of(self.recipe.sources, table)
        given = {"weights": rows.weights, "counts": rows.counts}
        given |= {} if y is None else {self.response: rows.y}
        everything = np.ones(len(rows), dtype=bool)
        dropped, blamed = incomplete(self.recipe.missing, cells, needed | given, everything)
        if dropped.any():
            fate = "are left out" if needed or y is not None else "get NaN as their prediction"
            warn(f"{dropped.sum():,} of {len(rows):,} rows {fate}, for gaps in {blamed}.")
            kept = np.flatnonzero(~dropped)
            rows = replace(rows.take(kept), given=(rows.index, kept))
            cells, needed = ({n: c[kept] for n, c in part.items()} for part in (cells, needed))
        if target and needed and len(rows):
            rows = replace(rows, y=target.factor.values(needed, rows.index)[:, 0].copy())
        matrix = self.recipe.matrix(cells, rows.index)
        require_finite("X", matrix, self.names)
        return replace(rows, X=matrix)

    def held_out(self, y: Any) -> Any:
        """The y to give `rows` in scoring: left out, it is found in the table as in fitting."""
        if y is None and not self.finds_y:
            raise InputError("y is missing. Give the held-out response, as in score(X, y).")
        return self.response if y is None else y

    def table_of(self, X: Any) -> Table:
        """X as a table that has the `columns`, be it by name or by position."""
        if (table := self._table(X)) is None:
            sources = self.recipe.sources if self.recipe else ()
            numeric = all(source.kind == "number" for source in sources)
            table = from_matrix(X, self.columns, float if numeric else object)
        table.require(self.columns)
        return table

    def _table(self, X: Any) -> Table | None:
        """X by name, or None where its columns go by position."""
        labelled = is_series(X) and index_of(X) is not None and X.index.dtype.kind == "O"
        if labelled and self.columns and all(name in X.index for name in self.columns):
            X = X.to_frame().T.infer_objects()  # one row, as from frame.iloc[0]
        table = as_table(X)
        if table and not self.named and not set(self.columns) <= table.keys.keys():
            require_width(np.empty((0, len(table.keys))), self.columns)
            keys = dict(zip(self.columns, table.keys.values(), strict=True))
            return replace(table, keys=keys)
        return table

    def _matrix(self, X: Any, table: Table | None) -> np.ndarray:
        if table is None:
            matrix = as_matrix(X)
            require_width(matrix, self.names)
            return matrix
        table.require(self.names)
        if (numeric := table.numeric(self.names)) is not None:
            return numeric
        matrix = np.empty((table.length, len(self.names)), order="F")
        for j, name in enumerate(self.names):
            matrix[:, j] = as_column(name, table[name])
        return matrix

    def difference(self, other: "Encoder") -> str | None:
        """Why rows encoded by the two cannot be joined, or None if they can."""
        if self.response != other.response:
            return f"the responses are {self.response!r} and {other.response!r}"
        if self.recipe and other.recipe and (found := self.recipe.difference(other.recipe)):
            return found
        if odd := set(self.names) ^ set(other.names):
            return f"only one has the columns {listing(sorted(odd))}"
        if self.names != other.names:
            return "the columns are in a different order"
        if self.intercept != other.intercept:
            return "only one has an intercept"
        plain = [encoder.recipe is None or encoder.recipe.is_plain for encoder in (self, other)]
        return None if plain[0] == plain[1] else "only one transforms or fills its columns"

    def to_json(self) -> dict[str, Any]:
        """Plain JSON values. A formula that goes beyond the listed functions is refused."""
        self._require_listed()
        return to_plain(self)

    @classmethod
    def from_json(cls, plain: Any) -> "Encoder":
        """The encoder that `to_json` described. Its formula is checked, and none of it is run."""
        try:
            encoder = from_plain(cls, plain)
            encoder._require_listed()
            if encoder.recipe:
                encoder.recipe.require_room(0)
                if encoder.names != named_columns(encoder.recipe)[0]:
                    raise TypeError("its names do not match its terms")
        except (TypeError, LookupError, SyntaxError, RecursionError) as error:
            raise InputError(
                f"The stored encoding of the columns is damaged ({error}). Save the fit again."
            ) from None
        return encoder

    def _require_listed(self) -> None:
        for factor in self.recipe.all_factors if self.recipe else ():
            factor.expression.require_listed()


def named_columns(recipe: Recipe) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The names of the model's columns, and the positions of the indicators among them."""
    flags = [(name, flag) for _, names, flag in recipe.groups() for name in names]
    return tuple(name for name, _ in flags), tuple(j for j, (_, flag) in enumerate(flags) if flag)


def unencoded(
    X: Any, table: Table | None, n: int, y: Any, weights: Any, counts: Any, gaps: bool = False
) -> Rows:
    """The rows with all but their X. With `gaps`, NaN is let through."""
    y, weights, counts = paired(X, table, y=y, weights=weights, counts=counts)
    index = index_of(X) if table is None else table.index
    return Rows(
        np.empty((n, 0)),
        np.empty(0) if y is None else as_vector("y", y, n, gaps),
        as_multipliers("weights", weights, n, gaps),
        as_multipliers("counts", counts, n, gaps),
        range(n) if index is None else index,
    )


def _same_term(name: str, given: Any) -> bool:
    """Spaces, backticks, the kind of quotes and the order of an interaction do not matter."""
    plain = str.maketrans('"', "'", " `")
    ours, theirs = (sorted(str(text).translate(plain).split(":")) for text in (name, given))
    return ours == theirs


def cells_of(sources: tuple[Source, ...], table: Table) -> dict[str, Cells]:
    table.require(source.name for source in sources)
    return {s.name: read_as(s.kind, s.name, table[s.name]) for s in sources}


def _response_cells(target: Response, X: Any, table: Table, y: Any) -> dict[str, Cells]:
    """The columns that the formula's left side is computed from, or none if y already is it."""
    name, *others = (source.name for source in target.sources)
    if isinstance(y, str) and y in (target.factor.expression.label, name):
        return cells_of(target.sources, table)
    if others or target.sources[0].kind != "number" or not table.length:
        return {}
    values = as_vector("y", paired(X, table, y=y)[0], table.length, gaps=True)
    if name in table.keys and np.array_equal(values, np.asarray(table[name])):
        return {name: values}
    middle = np.median(values[~np.isnan(values)]) if not np.isnan(values).all() else np.nan
    raw, computed = (low <= middle <= high for low, high in (target.raw_range, target.range))
    return {name: values} if raw and not computed else {}
