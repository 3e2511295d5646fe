"""How the user's columns become the model's, in fitting and again in predicting."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayeslin.data.arrays import as_matrix, index_of, require_finite
from bayeslin.data.chunk import Chunk
from bayeslin.data.columns import Columns, as_column, read_as
from bayeslin.data.formula.recipe import Recipe, Response, Source, Special
from bayeslin.data.gaps import Unencoded
from bayeslin.data.records import from_plain, to_plain
from bayeslin.data.rows import Rows
from bayeslin.data.spelling import Spelling, require_as_trained, spellings_in
from bayeslin.data.table import Table, as_table, from_matrix, is_series, require_width
from bayeslin.errors import InputError, counted, unknown, warn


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
    spellings: tuple[Spelling, ...] = field(default=(), compare=False)  # from read_table
    weights: str | None = field(default=None, compare=False)  # the column that held them
    weight_range: tuple[float, ...] = field(default=(), compare=False)  # the least and greatest
    # Those of the `notes` that tell of dropped rows, and of text columns that were left out.
    note_on_rows: str = field(default="", compare=False)
    notes_on_columns: tuple[str, ...] = field(default=(), compare=False)

    def following(self, recipe: Recipe) -> Encoder:
        """The encoder with this recipe, and the columns that it makes."""
        recipe.require_room(0)
        flags = [(name, flag) for _, names, flag in recipe.groups() for name in names]
        indicators = tuple(j for j, (_, flag) in enumerate(flags) if flag)
        return replace(self, names=tuple(n for n, _ in flags), indicators=indicators, recipe=recipe)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a table of new rows must have."""
        return tuple(s.name for s in self.recipe.sources) if self.recipe else self.names

    @property
    def specials(self) -> tuple[Special, ...]:
        """The formula's terms that make no column of X."""
        return self.recipe.specials if self.recipe else ()

    @property
    def file_spellings(self) -> tuple[Spelling, ...]:
        """How to read a file of new rows. A column that came from no file goes by its kind."""
        sources = self.recipe.sources if self.recipe else [Source(n, "number") for n in self.names]
        kinds = {"text": "text", "number": "numbers"}
        found = {s.name: Spelling(s.name, kinds.get(s.kind, "")) for s in sources}
        return tuple((found | {spelling.name: spelling for spelling in self.spellings}).values())

    def with_dropped(self, dropped: int) -> Encoder:
        """The encoder with this count of incomplete rows, and a note that replaces the last one."""
        notes = tuple(note for note in self.notes if note != self.note_on_rows)
        note = f"Left out {dropped:,} incomplete rows." if dropped else ""
        notes = (*notes, note) if note else notes
        return replace(self, dropped=dropped, notes=notes, note_on_rows=note)

    def weighted(self, weights: np.ndarray) -> Encoder:
        """The encoder with the range of these training weights."""
        return replace(self, weight_range=(float(weights.min()), float(weights.max())))

    def weights_for(self, columns: Collection[str], noisy: bool) -> str | None:
        """The column that held the weights in fitting, if new rows have it. Otherwise they are 1.

        `noisy` says whether the answer includes the noise, which the weights scale.
        """
        if self.weights in columns:
            return self.weights
        low, high = self.weight_range or (1, 1)
        if noisy and not low <= 1 <= high:
            remedy = f"Add the column {self.weights!r}, or give" if self.weights else "Give"
            warn(
                f"The new rows get the weight 1, but the training weights ran from {low:.3g} to "
                f"{high:.3g}, so their noise may be far off. {remedy} weights= for them."
            )
        return None

    def new_weights(self, X: object, noisy: bool) -> np.ndarray | None:
        """The weights of new rows that were given none, as `weights_for` finds them."""
        table = self._table(X) if self.weights else None
        if not (name := self.weights_for(table.keys if table else (), noisy)) or not table:
            return None
        weights = as_column(name, table[name])
        if (lacking := np.isnan(weights) | (weights == 0)).any():
            rows = counted(lacking.sum(), "row")
            warn(f"Column {name!r} is empty or 0 in {rows}, where the weight is taken as 1.")
        return np.where(lacking, 1.0, weights)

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
        found: list[int] = []
        known: dict[str, list[int]] = {}
        for column in columns:
            if isinstance(column, int | np.integer) and not isinstance(column, bool):
                if not -len(self.names) <= column < len(self.names):
                    raise InputError(f"There is no column {column}: X has {len(self.names)}.")
                found.append(int(column) % len(self.names))
                continue
            known = known or {name: [j] for j, name in enumerate(self.names)} | self.terms()
            alike = [column] if column in known else [n for n in known if _same_term(n, column)]
            if len(alike) != 1:
                raise InputError(unknown("column", column, known))
            found.extend(known[alike[0]])
        return np.array(list(dict.fromkeys(found)), dtype=int)

    def rows(
        self, X: object, y: object = None, weights: object = None, counts: object = None
    ) -> Rows:
        """Encode and check rows. Only `missing="drop"` or a missing y leaves any out, and warns.

        `y` may be values or a column's name. It comes out on the formula's scale.
        """
        given = self.read(Chunk(X, y, weights, counts))
        if not self.recipe:
            return given.rows
        (kept, blamed), total = given.complete(self.recipe.missing), len(given.rows)
        rows = self.encoded(given.take(kept))
        if len(kept) == total:
            return rows
        fate = "are left out" if given.targets else "get NaN as their prediction"
        warn(f"{total - len(kept):,} of {total:,} rows {fate}, for gaps in {blamed}.")
        return replace(rows, given=(given.rows.index, kept))

    def read(self, chunk: Chunk) -> Unencoded:
        """The columns that the model uses, each as the kind that it was in fitting."""
        table = self._table(chunk.X)
        if table and self.spellings:
            require_as_trained(self.spellings, spellings_in(table.source))
        if not self.recipe:
            matrix = _matrix(table, self.names) if table else as_matrix(chunk.X)
            require_width(matrix, self.names)
            require_finite("X", matrix, self.names)
            return Unencoded(chunk._replace(X=table or chunk.X).rows(matrix), {}, {})
        sources, target = self.recipe.sources, self.recipe.response
        dtype = float if all(source.kind == "number" for source in sources) else object
        table = table or from_matrix(chunk.X, self.columns, dtype)
        chunk, predictors = chunk._replace(X=table), _cells(sources, table)
        if target and chunk.y is not None and (targets := _targets(target, chunk)):
            return Unencoded(chunk._replace(y=None).rows(gaps=True), predictors, targets)
        rows = chunk.rows(gaps=True)
        return Unencoded(rows, predictors, {} if chunk.y is None else {self.response: rows.y})

    def encoded(self, given: Unencoded) -> Rows:
        """These rows with their X and y. They may have only such gaps as can be filled."""
        rows = given.rows
        if not self.recipe:
            return rows
        if self.recipe.response and given.targets and len(rows.y) < len(rows):
            rows = replace(rows, y=self.recipe.response.values(given))
        matrix, unseen = self.recipe.matrix(given.predictors, rows.index)
        require_finite("X", matrix, self.names)
        inputs = self.recipe.inputs(given.predictors, rows.index)
        return replace(rows, X=matrix, unseen=unseen, inputs=inputs)

    def held_out(self, y: object) -> object:
        """The y to give `rows`. If y is None, that is the name under which fitting found it."""
        if y is None and not self.finds_y:
            raise InputError("y is missing. The fit was given it apart from X, so give it as y.")
        return self.response if y is None else y

    def _table(self, X: object) -> Table | None:
        """X by name, or None where its columns go by position."""
        if is_series(X) and _is_one_row(X, self.columns):
            X = X.to_frame().T.infer_objects()
        table = as_table(X)
        if table and not self.named and not set(self.columns) <= table.keys.keys():
            require_width(np.empty((0, len(table.keys))), self.columns)
            return replace(table, keys=dict(zip(self.columns, table.keys.values(), strict=True)))
        return table

    def to_json(self) -> dict[str, Any]:
        """Plain JSON values. A formula that goes beyond the listed functions is refused."""
        self._require_listed()
        return to_plain(self)

    @classmethod
    def from_json(cls, plain: object) -> Encoder:
        """The encoder that `to_json` described. Its formula is checked, and none of it is run."""
        try:
            encoder = from_plain(cls, plain)
            encoder._require_listed()
            if encoder.recipe and encoder.following(encoder.recipe) != encoder:
                raise TypeError("its names do not match its terms")
            if not all(isinstance(key, str) for each in encoder.specials for key in each.options):
                raise TypeError("an option has no name")
        except InputError:
            raise
        except (TypeError, ValueError, LookupError, SyntaxError, RecursionError) as error:
            raise InputError(
                f"The stored encoding of the columns is damaged ({error}). Save the fit again."
            ) from None
        return encoder

    def _require_listed(self) -> None:
        for factor in self.recipe.all_factors if self.recipe else ():
            factor.expression.require_listed()


def _is_one_row(series: object, columns: tuple[str, ...]) -> bool:
    """Whether the series is labelled by these columns, as `frame.iloc[0]` is."""
    index = index_of(series)
    if index is None or index.dtype.kind != "O" or not columns:
        return False
    return all(name in index for name in columns)


def _same_term(name: str, given: object) -> bool:
    """Spaces, backticks, the kind of quotes and the order of an interaction do not matter."""
    plain = str.maketrans('"', "'", " `")
    ours, theirs = (sorted(str(text).translate(plain).split(":")) for text in (name, given))
    return ours == theirs


def _matrix(table: Table, names: tuple[str, ...]) -> np.ndarray:
    table.require(names)
    if (numeric := table.packed().numeric(names)) is not None:
        return numeric
    return np.reshape([as_column(n, table[n]) for n in names], (len(names), table.length)).T


def _cells(sources: tuple[Source, ...], table: Table) -> Columns:
    table.require(source.name for source in sources)
    return {s.name: read_as(s.kind, s.name, table[s.name]) for s in sources}


def _targets(target: Response, chunk: Chunk) -> Columns:
    """The columns that the formula's left side is computed from, or none if y already is it."""
    (source, *others), table, expression = target.sources, chunk.X, target.factor.expression
    if isinstance(chunk.y, str) and chunk.y in (expression.label, source.name):
        return _cells(target.sources, table)
    y = chunk.rows(gaps=True).y
    if others or source.kind != "number" or expression.is_column or np.isnan(y).all():
        return {}
    if source.name in table.keys:
        column = as_column(source.name, table[source.name])
        if np.array_equal(y, column, equal_nan=True):
            return {source.name: y}
        computed = np.asarray(expression.evaluate({source.name: column}))
        if np.allclose(y, computed, equal_nan=True):
            return {}
    ranges = (target.raw_range, target.range)
    is_raw, is_computed = (low <= np.nanmedian(y) <= high for low, high in ranges)
    if is_raw == is_computed:
        raise InputError(
            f"y may hold {source.name} or {expression.label}, and its values do not show which. "
            f"Leave y out, and give {source.name} as a column of X."
        )
    return {source.name: y} if is_raw else {}
