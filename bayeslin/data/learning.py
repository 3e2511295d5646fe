"""Learn an encoder from the training rows: kinds, medians, levels and knots."""

from collections import Counter
from collections.abc import Iterator, Sequence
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
from bayeslin.data.sparse import SparseRows
from bayeslin.data.spelling import spellings_in
from bayeslin.data.table import Table, from_matrix
from bayeslin.errors import InputError, listing, warn

NAMELIKE_ROWS = 8  # in fewer rows, even a true category may never repeat
NAMELIKE_SHARE = 0.95  # of the rows that are the first of their level
NO_ROWS = "There are no rows to fit. Give at least one whose weight is not zero."
Y_TWICE = "The response is given twice: in the formula and as y. Leave y out."
ROWS_LEFT_OUT = "Left out"  # how the note on incomplete rows begins
TEXT_LEFT_OUT = "so it was left out."  # how the note on a column of names ends
Terms = Sequence[tuple[Part, ...]]


class NoRows(InputError):
    """No row is left to fit, which is no fault in one chunk of many."""

    def __init__(self, message: str = NO_ROWS, dropped: int = 0) -> None:
        super().__init__(message)
        self.dropped = dropped


def learn(reading: Reading, chunk: Chunk, unused: bool = False) -> tuple[Encoder, Unencoded]:
    """The encoder, and the rows that it keeps. `unused` keeps the levels that no row has."""
    chunk = chunk.tabled()
    encoder, given = _learned(reading, chunk, unused)
    if isinstance(chunk.X, Table) and (spellings := spellings_in(chunk.X.source)):
        used = {*encoder.columns, *given.targets, encoder.response, *chunk.roles}
        encoder = replace(encoder, spellings=tuple(s for s in spellings if s.name in used))
    return encoder.weighted(given.rows.weights), given


def _learned(reading: Reading, chunk: Chunk, unused: bool) -> tuple[Encoder, Unencoded]:
    formula, missing, _ = reading
    encoder = _outline(reading, chunk)
    if formula is None:
        if isinstance(chunk.X, Table):
            encoder = _with_predictors(encoder, chunk)
            chunk = Chunk(chunk.X.packed(), *chunk[1:])
            matrix = chunk.X.numeric(encoder.names) if missing == "raise" else None
        else:
            matrix = as_matrix(chunk.X)
            encoder = replace(encoder, names=tuple(f"x{j}" for j in range(matrix.shape[1])))
        if matrix is not None and missing == "raise":  # numbers already: nothing to learn
            require_finite("X", matrix, encoder.names)
            return encoder, _used(Unencoded(chunk.rows(matrix), {}, {}))
        if isinstance(matrix, SparseRows):
            raise InputError(
                f"A sparse X cannot take missing={missing!r}. Remove the rows that hold NaN or "
                "fill in their values, and leave missing= out."
            )
        formula = of_columns(encoder.names)
        chunk = chunk if encoder.named else chunk._replace(X=from_matrix(chunk.X, encoder.names))
    return _with_recipe(encoder, formula, chunk, missing, unused)


def with_dropped(encoder: Encoder, dropped: int) -> Encoder:
    """The encoder with this count of incomplete rows, and a note of it in place of any other."""
    notes = [note for note in encoder.notes if not note.startswith(ROWS_LEFT_OUT)]
    notes += [f"{ROWS_LEFT_OUT} {dropped:,} incomplete rows."] if dropped else []
    return replace(encoder, dropped=dropped, notes=tuple(notes))


def warn_of_losses(encoder: Encoder, columns: bool = True) -> None:
    """Of what was left out unasked. Learning may happen on another machine, so it only notes."""
    for note in encoder.notes:
        if columns and note.endswith(TEXT_LEFT_OUT):
            warn(f'{note} Drop it or make it the index; .astype("category") would keep it.')
        if note.startswith(ROWS_LEFT_OUT) and encoder.recipe and encoder.recipe.missing == "fill":
            warn(f"{note} Only predictors can be filled.")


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
        weights=chunk.weights if isinstance(chunk.weights, str) else None,
    )


def _with_predictors(encoder: Encoder, chunk: Chunk) -> Encoder:
    """All the columns that have no other role, be it by name or as in fit(frame, frame.y)."""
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
    encoder: Encoder, formula: Formula, chunk: Chunk, missing: str, unused: bool
) -> tuple[Encoder, Unencoded]:
    left, rows, table = formula.response, chunk.rows(gaps=True), chunk.X
    kinds, cells = _read(formula.parts, table)
    targets: Columns
    if left and left.is_column:
        (name,) = left.columns
        target_kinds, targets = {name: "number"}, {name: as_column(name, table[name])}
    else:
        target_kinds, targets = _read([Part(left)] if left else [], table)
    given = _used(Unencoded(rows, cells, targets or {encoder.response: rows.y}))
    terms, notes = _informative(formula.terms, given)
    parts = {part: j for j, part in enumerate(dict.fromkeys(chain(*terms)))}
    needed = columns_of(replace(formula, terms=tuple(terms)).parts)
    given = replace(given, predictors={name: given.predictors[name] for name in needed})

    (kept, blamed), total = given.complete(missing), len(given.rows)
    if not len(kept):
        other = 'Leave out the emptiest columns, or give missing="fill"'
        remedy = "Give those values" if missing == "fill" else other
        raise NoRows(f"No row is complete: values are missing in {blamed}. {remedy}.", total)
    if dropped := total - len(kept):
        notes.append(f"{ROWS_LEFT_OUT} {dropped:,} of {total:,} rows for gaps in {blamed}.")
    given = given.take(kept)

    rows, cells = given.rows, given.predictors
    sources = tuple(_source(n, kinds[n], c, rows.counts, missing) for n, c in cells.items())
    complete = filled(sources, cells)
    factors = tuple(
        learn_factor(p, cells if p.is_marked else complete, rows, unused) for p in parts
    )
    blocks = blocks_of(
        [[parts[part] for part in term] for term in terms], factors, encoder.intercept
    )
    response = _response(left, target_kinds, given) if left else None
    specials = tuple(_special(call, complete, rows) for call in formula.specials)
    recipe = Recipe(sources, factors, tuple(blocks), missing, response, specials)
    notes = [*encoder.notes, *notes, *_remarks(sources, cells)]
    encoder = replace(encoder.following(recipe), notes=tuple(notes), dropped=dropped)
    if repeated := [name for name, times in Counter(encoder.names).items() if times > 1]:
        raise InputError(f"Two of the model's columns are named {listing(repeated)}. Rename one.")
    return encoder, given


def _read(parts: list[Part], table: Table) -> tuple[dict[str, str], Columns]:
    """The kind and the cells of each column that these parts use."""
    unmarked = columns_of(part for part in parts if not part.is_marked)
    found = {name: read(name, table[name], name not in unmarked) for name in columns_of(parts)}
    return {name: found[name][0] for name in found}, {name: found[name][1] for name in found}


def _informative(terms: Terms, given: Unencoded) -> tuple[Terms, list[str]]:
    """The terms without text that names each row, which can say nothing about a new one."""
    useless, notes = set(), []
    for part in dict.fromkeys(chain(*terms)):
        name = part.expression.columns[0]
        column = given.predictors[name]
        if part.options or not part.expression.is_column or not isinstance(column, Labels):
            continue
        present = column.codes >= 0
        rows = np.fmax(given.rows.counts[present], 1).sum()
        distinct = np.count_nonzero(np.bincount(column.codes[present]))
        if column.declared or rows < NAMELIKE_ROWS or distinct < NAMELIKE_SHARE * rows:
            continue
        cause = f"{name!r} is text with {distinct:,} different values in {rows:,.0f} rows"
        if part.written:
            raise InputError(f"{cause}. Leave it out, or write C(`{name}`) for a level each.")
        useless.add(part)
        notes.append(f"{cause}, {TEXT_LEFT_OUT}")
    return [term for term in terms if useless.isdisjoint(term)], notes


def _source(name: str, kind: str, column: Cells, counts: np.ndarray, missing: str) -> Source:
    if missing != "fill" or isinstance(column, Labels):
        return Source(name, kind)
    present = ~np.isnan(column)
    if not present.any():
        return Source(name, kind, 0.0)
    return Source(name, kind, _median(column[present], counts[present]), not present.all())


def _median(values: np.ndarray, counts: np.ndarray) -> float:
    """The median of the values, each repeated by its count."""
    if (counts == counts[0]).all():
        return float(np.median(values))
    order = np.argsort(values)
    below = np.cumsum(counts[order])
    middle = [np.sum(below < below[-1] / 2), np.sum(below <= below[-1] / 2)]
    return float(values[order[middle]].mean())


def _response(expression: Expression, kinds: dict[str, str], given: Unencoded) -> Response:
    if (factor := learn_number(Part(expression), given.targets, given.rows)) is None:
        raise InputError(f"The response {expression.label} must be one number for each row.")
    return Response(factor, tuple(map(Source, kinds, kinds.values())), (), ()).spanning(given)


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
