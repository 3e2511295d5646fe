"""Learn an encoder from the training rows: kinds, medians, levels and knots."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from bayeslin.data.arrays import as_matrix, has, require_finite
from bayeslin.data.chunk import Chunk, Reading
from bayeslin.data.columns import Cells, Columns, Labels, as_column, gaps_in, read
from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.expressions import Expression
from bayeslin.data.formula.factors import learn_factor, learn_number
from bayeslin.data.formula.parsing import Formula, Part, SpecialCall, columns_of, of_columns
from bayeslin.data.formula.rank import blocks_of
from bayeslin.data.formula.recipe import Recipe, Response, Source, Special, filled
from bayeslin.data.gaps import Unencoded
from bayeslin.data.rows import Rows
from bayeslin.data.scaling import weighted_median
from bayeslin.data.sparse import SparseRows
from bayeslin.data.spelling import spellings_in
from bayeslin.data.table import Table, from_matrix, repeated
from bayeslin.errors import InputError, listing, warn

IDENTIFIER_ROWS = 8  # in fewer rows, even a true category may never repeat
IDENTIFIER_SHARE = 0.95  # text with this many distinct values per row is an identifier
NO_ROWS = "There are no rows to fit. Give at least one whose weight is not zero."
Y_TWICE = "The response is given twice: in the formula and as y. Leave y out."
Terms = tuple[tuple[Part, ...], ...]


class NoRows(InputError):
    """No row is left to fit. For one chunk among many, the caller catches this and goes on."""

    def __init__(self, message: str = NO_ROWS, dropped: int = 0) -> None:
        super().__init__(message)
        self.dropped = dropped


def learn(reading: Reading, chunk: Chunk, keep_unused: bool = False) -> tuple[Encoder, Unencoded]:
    """The encoder, and the rows that it keeps. `keep_unused` keeps levels that no row has."""
    chunk = chunk.tabled()
    encoder, given = _learned(reading, chunk, keep_unused)
    if isinstance(chunk.X, Table) and (spellings := spellings_in(chunk.X.source)):
        used = {*encoder.columns, *given.targets, encoder.response, *chunk.roles}
        encoder = replace(encoder, spellings=tuple(s for s in spellings if s.name in used))
    return encoder.weighted(given.rows.weights), given


def _learned(reading: Reading, chunk: Chunk, keep_unused: bool) -> tuple[Encoder, Unencoded]:
    formula, missing, _ = reading
    encoder = _outline(reading, chunk)
    if formula is None:
        if isinstance(chunk.X, Table):
            encoder = _with_predictors(encoder, chunk)
            chunk = chunk._replace(X=chunk.X.packed())
            matrix = chunk.X.numeric(encoder.names) if missing == "raise" else None
        else:
            matrix = as_matrix(chunk.X)
            encoder = replace(encoder, names=tuple(f"x{j}" for j in range(matrix.shape[1])))
        if matrix is not None and missing == "raise":  # plain numbers need no recipe
            require_finite("X", matrix, encoder.names)
            return encoder, _used(Unencoded(chunk.rows(matrix), {}, {}))
        if isinstance(matrix, SparseRows):
            raise InputError(
                f"A sparse X cannot take missing={missing!r}. Remove the rows that hold NaN or "
                "fill in their values, and leave missing= out."
            )
        formula = of_columns(encoder.names)
        chunk = chunk if encoder.named else chunk._replace(X=from_matrix(chunk.X, encoder.names))
    return _with_recipe(encoder, formula, chunk, missing, keep_unused)


def warn_of_losses(encoder: Encoder, columns: bool = True) -> None:
    """Warn of the columns and rows that were left out without the user's asking.

    `learn` only writes notes, because it may run on a Dask worker, where no one sees a warning.
    """
    for note in encoder.notes_on_columns if columns else ():
        warn(f'{note} Drop it or make it the index; .astype("category") would keep it.')
    if encoder.note_on_rows and encoder.recipe and encoder.recipe.missing == "fill":
        warn(f"{encoder.note_on_rows} Only predictors can be filled.")


def _outline(reading: Reading, chunk: Chunk) -> Encoder:
    """An encoder that knows its response, but no columns yet."""
    formula, y = reading.formula, chunk.y
    left = formula.response if formula else None
    if left and y is not None:
        raise InputError(Y_TWICE)
    if not left and y is None:
        raise InputError(
            'y is missing. Give the response as in fit(X, y), or fit("y ~ x", data=frame).'
        )
    label = left.label if left else y if isinstance(y, str) else getattr(y, "name", None)
    return Encoder(
        names=(),
        response="y" if label in (None, "") else str(label),
        named=isinstance(chunk.X, Table),
        intercept=reading.intercept and (formula is None or formula.intercept),
        finds_y=y is None or isinstance(y, str),
        weights=chunk.weights_column,
    )


def _with_predictors(encoder: Encoder, chunk: Chunk) -> Encoder:
    """Name as predictors all columns but y, the weights and the counts.

    A series y counts as one of the columns if it has that name, as in fit(frame, frame.y).
    """
    table, y, name, taken = chunk.X, chunk.y, encoder.response, chunk.roles
    if name in table.keys and has(y, "equals") and str(getattr(y, "name", None)) == name:
        if type(y) is not type(table[name]) or not y.equals(table[name]):
            raise InputError(
                f"y is named {name!r}, and so is a column of X that has other values. If y was "
                "made from it, drop that column, or it would predict itself. Otherwise rename y."
            )
        note = f"The column {name!r} is the response, so it is not a predictor."
        encoder, taken = replace(encoder, notes=(note,), finds_y=True), [*taken, name]
    return replace(encoder, names=tuple(name for name in table.keys if name not in taken))


def _used(given: Unencoded) -> Unencoded:
    if not len((given := given.used()).rows):
        raise NoRows
    return given


def _with_recipe(
    encoder: Encoder, formula: Formula, chunk: Chunk, missing: str, keep_unused: bool
) -> tuple[Encoder, Unencoded]:
    """Read the formula's columns, choose the terms and the rows, and learn the recipe from them."""
    rows = chunk.rows(gaps=True)
    kinds, cells = _read(formula.parts, chunk.X)
    target_kinds, targets = _read_response(formula.response, chunk.X)
    given = _used(Unencoded(rows, cells, targets or {encoder.response: rows.y}))

    terms, notes_on_columns = _informative(formula.terms, given)
    formula = replace(formula, terms=terms)
    needed = {name: given.predictors[name] for name in columns_of(formula.parts)}
    total = len(given.rows)
    given, note_on_rows = _complete(replace(given, predictors=needed), missing)

    recipe = _recipe(formula, kinds, given, missing, encoder.intercept, keep_unused)
    if formula.response:
        recipe = replace(recipe, response=_response(formula.response, target_kinds, given))
    remarks = _remarks(recipe.sources, given.predictors)
    encoder = replace(
        encoder.following(recipe),
        notes=tuple(filter(None, [*encoder.notes, *notes_on_columns, note_on_rows, *remarks])),
        dropped=total - len(given.rows),
        note_on_rows=note_on_rows,
        notes_on_columns=notes_on_columns,
    )
    if names := repeated(encoder.names):
        raise InputError(f"Two of the model's columns are named {listing(names)}. Rename one.")
    return encoder, given


def _complete(given: Unencoded, missing: str) -> tuple[Unencoded, str]:
    """The rows that `missing` keeps, and a note on the others if there are any."""
    (kept, blamed), total = given.complete(missing), len(given.rows)
    if not len(kept):
        other = 'Leave out the emptiest columns, or give missing="fill"'
        remedy = "Give those values" if missing == "fill" else other
        raise NoRows(f"No row is complete: values are missing in {blamed}. {remedy}.", total)
    note = f"Left out {total - len(kept):,} of {total:,} rows for gaps in {blamed}."
    return given.take(kept), note if len(kept) < total else ""


def _recipe(
    formula: Formula,
    kinds: dict[str, str],
    given: Unencoded,
    missing: str,
    intercept: bool,
    keep_unused: bool,
) -> Recipe:
    """The recipe for the formula's right side."""
    rows, cells = given.rows, given.predictors
    sources = tuple(_source(name, kinds[name], cells[name], rows.counts, missing) for name in cells)
    complete = filled(sources, cells)
    parts = {part: j for j, part in enumerate(dict.fromkeys(chain(*formula.terms)))}
    factors = tuple(
        learn_factor(part, cells if part.is_marked else complete, rows, keep_unused)
        for part in parts
    )
    terms = [[parts[part] for part in term] for term in formula.terms]
    blocks = tuple(blocks_of(terms, factors, intercept))
    specials = tuple(_special(call, complete, rows) for call in formula.specials)
    return Recipe(sources, factors, blocks, missing, specials=specials)


def _read_response(response: Expression | None, table: Table) -> tuple[dict[str, str], Columns]:
    if response and response.is_column:
        (name,) = response.columns
        return {name: "number"}, {name: as_column(name, table[name])}
    return _read([Part(response)] if response else [], table)


def _read(parts: list[Part], table: Table) -> tuple[dict[str, str], Columns]:
    """The kind and the cells of each column that these parts use."""
    unmarked = columns_of(part for part in parts if not part.is_marked)
    found = {name: read(name, table[name], name not in unmarked) for name in columns_of(parts)}
    return {name: found[name][0] for name in found}, {name: found[name][1] for name in found}


def _informative(terms: Terms, given: Unencoded) -> tuple[Terms, tuple[str, ...]]:
    """Leave out, with a note, text that differs in each row: it says nothing of a new row."""
    useless, notes = set(), []
    for part in dict.fromkeys(chain(*terms)):
        name = part.expression.columns[0]
        column = given.predictors[name]
        if part.options or not part.expression.is_column or not isinstance(column, Labels):
            continue
        present = column.codes >= 0
        rows = np.fmax(given.rows.counts[present], 1).sum()
        distinct = np.count_nonzero(np.bincount(column.codes[present]))
        if column.declared or rows < IDENTIFIER_ROWS or distinct < IDENTIFIER_SHARE * rows:
            continue
        cause = f"{name!r} is text with {distinct:,} different values in {rows:,.0f} rows"
        if part.written:
            raise InputError(f"{cause}. Leave it out, or write C(`{name}`) for a level each.")
        useless.add(part)
        notes.append(f"{cause}, so it was left out.")
    return tuple(term for term in terms if useless.isdisjoint(term)), tuple(notes)


def _source(name: str, kind: str, column: Cells, counts: np.ndarray, missing: str) -> Source:
    if missing != "fill" or isinstance(column, Labels):
        return Source(name, kind)
    present = ~np.isnan(column)
    if not present.any():
        return Source(name, kind, 0.0)
    median = float(weighted_median(column[present], counts[present]))
    return Source(name, kind, median, not present.all())


def _response(expression: Expression, kinds: dict[str, str], given: Unencoded) -> Response:
    if (factor := learn_number(Part(expression), given.targets, given.rows)) is None:
        raise InputError(f"The response {expression.label} must be one number for each row.")
    return Response(
        factor, tuple(map(Source, kinds, kinds.values(), strict=True)), (), ()
    ).spanning(given)


def _special(call: SpecialCall, cells: Columns, rows: Rows) -> Special:
    if (argument := learn_number(call.argument, cells, rows)) is None:
        raise InputError(
            f"{call.label} needs one number for each row, but {call.argument.expression.label} "
            "is a category or has several columns. Give it a numeric column or expression."
        )
    return Special(call.function, call.label, argument, call.keywords)


def _remarks(sources: tuple[Source, ...], cells: Columns) -> Iterator[str]:
    if gaps := sum(gaps_in(column).any() for column in cells.values()):
        yield (
            f"Filled the gaps in {gaps} of {len(cells)} columns: numbers with the median and an "
            "indicator, categories with the level (missing)."
        )
    for source in sources:
        if source.kind in ("date", "duration"):
            since = " since 1970" if source.kind == "date" else ""
            yield f"The {source.kind} {source.name!r} counts in days{since}."
