"""Summarize many chunks under one encoding, wherever they are and however they are read."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol

from bayeslin.data.chunk import Chunk, Reading, holds_values
from bayeslin.data.chunks.joining import joined
from bayeslin.data.chunks.partitions import Finish, Merge, Partitions, Work
from bayeslin.data.chunks.summaries import summary_like, summary_of
from bayeslin.data.design import Design, check_missing, formula_and_table
from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.factors import Category
from bayeslin.data.formula.parsing import Formula
from bayeslin.data.learning import NO_ROWS, NoRows, learn, warn_of_losses
from bayeslin.data.table import as_table, is_dask
from bayeslin.errors import InputError, UnsupportedError

if TYPE_CHECKING:
    from bayeslin.data.chunks.survey import Sample


class Chunks(Protocol):
    """Rows that come in parts. The functions run where the parts are."""

    columns: list[str] | None

    def first[T](self, work: Callable[[Chunk], T]) -> T:
        """`work` of the first chunk."""

    def fold[T](self, work: Work[T], merge: Merge[T], finish: Finish[T] = None) -> Any:
        """`work` of each chunk and its number, merged two at a time, and then finished."""


class Stream:
    """Tables that are read one at a time: an iterator, or a function that returns one."""

    def __init__(self, given: Chunk) -> None:
        if any(map(holds_values, given[1:])):
            raise InputError("With chunks of a table, give y, weights and counts as column names.")
        self.given = given
        tables = iter(given.X() if callable(given.X) else given.X)
        if (head := next(tables, None)) is None:
            raise InputError(NO_ROWS)
        if (table := as_table(head)) is None:
            raise InputError(
                f"Each chunk must be a table, but the first is a {type(head).__name__}. "
                "For arrays, use sum(compress(X, y) for X, y in chunks)."
            )
        self.head = head
        self.columns: list[str] | None = list(table.keys)
        self.unread: Iterable[object] | None = chain([head], tables)

    def first[T](self, work: Callable[[Chunk], T]) -> T:
        return work(self.given._replace(X=self.head))

    def fold[T](self, work: Work[T], merge: Merge[T], finish: Finish[T] = None) -> Any:
        tables, self.unread = self.unread or self.given.X(), None
        if finish and not callable(self.given.X):
            raise InputError(
                "Levels, medians and knots are learned in a pass of their own, and an iterator "
                "can be read only once. Give a function that returns it, such as "
                "lambda: pandas.read_csv(path, chunksize=100_000)."
            )
        parts = (work(self.given._replace(X=X), number) for number, X in enumerate(tables))
        if (start := next(parts, None)) is None:
            raise InputError("The function gave no chunks when called again. Make it start anew.")
        found = reduce(merge, parts, start)
        return finish(found) if finish else found


def comes_in_chunks(X: object) -> bool:
    return is_dask(X) or isinstance(X, Iterator) or (callable(X) and not hasattr(X, "shape"))


def summarize(
    X: object,
    y: object,
    data: object,
    weights: object,
    counts: object,
    missing: str,
    intercept: bool,
    like: Encoder | None = None,
    special: Collection[str] = (),
) -> Design:
    """The encoder and the moments of any input, with none of its rows."""
    check_missing(missing)
    text, X, y = formula_and_table(X, y, data)
    given = Chunk(X, y, weights, counts)
    chunks: Chunks | None = None
    if comes_in_chunks(X):
        chunks = Partitions(given) if is_dask(X) else Stream(given)
    else:
        given = given.tabled()
    formula = given.formula(text, special, chunks.columns if chunks else None)
    reading = Reading(formula, missing, intercept)
    _refuse_specials(reading, like)
    if like:
        _require_same(reading, like)
    if chunks:
        return summarize_chunks(chunks, reading, like)
    summary = summary_like(like, given) if like else summary_of(reading, given)
    warn_of_losses(summary.encoder, columns=not like)
    return summary


def summarize_chunks(chunks: Chunks, reading: Reading, like: Encoder | None = None) -> Design:
    """The summary of them all, under the encoder `like` or one that is learned from them."""
    _refuse_specials(reading, like)
    encoder = like or chunks.first(partial(_encoder_if_final, reading))
    if encoder is None:
        from bayeslin.data.chunks.survey import merged, sample_of

        encoder = chunks.fold(
            partial(sample_of, reading), partial(merged, reading), partial(_from_sample, reading)
        )
    summary = chunks.fold(partial(_summary_of_chunk, encoder), joined)
    warn_of_losses(summary.encoder, columns=not like)
    return summary


def _refuse_specials(reading: Reading, like: Encoder | None) -> None:
    for source in (reading.formula, like):
        if source and source.specials:
            raise UnsupportedError(
                f"The term {source.specials[0].label} needs the rows, and compress, Dask and "
                "chunks keep only their summary. Fit a table that is in memory, such as a sample "
                "of the rows, or leave the term out."
            )


def _summary_of_chunk(encoder: Encoder, chunk: Chunk, number: int) -> Design:
    try:
        return summary_like(encoder, chunk)
    except InputError as error:  # its positions and counts are those within the chunk
        raise type(error)(f"In chunk {number + 1}: {error}") from None


def _encoder_if_final(reading: Reading, chunk: Chunk) -> Encoder | None:
    """The encoder of the first chunk, if the others can have nothing to add to it."""
    try:
        encoder = learn(reading, chunk)[0]
    except InputError as error:
        has_response = chunk.y is not None or (reading.formula and reading.formula.response)
        if not has_response or (as_table(chunk.X) is None and not isinstance(error, NoRows)):
            raise
        return None  # other chunks may have the rows or the levels that this one lacks
    factors = encoder.recipe.factors if encoder.recipe else ()
    has_levels = any(isinstance(factor, Category) for factor in factors)
    return None if has_levels or encoder.notes_on_columns or _has_estimates(encoder) else encoder


def _has_estimates(encoder: Encoder) -> bool:
    """Whether the encoding holds medians, centres or knots."""
    if (recipe := encoder.recipe) is None:
        return False
    return recipe.missing == "fill" or any(f.expression.has_state for f in recipe.all_factors)


def _from_sample(reading: Reading, sample: Sample) -> Encoder:
    encoder = learn(reading, sample.chunk)[0]
    if len(sample.keys) < sample.total and _has_estimates(encoder):
        note = (
            f"Medians, centres and knots were learned from a sample of {len(sample.keys):,} of "
            f"the {sample.total:,} rows. The fit uses every row."
        )
        encoder = replace(encoder, notes=(*encoder.notes, note))
    return encoder


def _require_same(reading: Reading, like: Encoder) -> None:
    """Refuse settings that an encoding which is already learned would silently ignore."""
    recipe = like.recipe
    if reading.missing not in ("raise", recipe and recipe.missing):
        raise InputError(f"The summary in like= was not made with missing={reading.missing!r}.")
    if like.intercept and not reading.intercept:
        raise InputError("The summary in like= has an intercept. Leave intercept= out.")
    if reading.formula and not _describes(reading.formula, like):
        raise InputError("The summary in like= has another formula. Give only the new rows.")


def _describes(formula: Formula, encoder: Encoder) -> bool:
    """Whether the encoder has the formula's terms. It may lack text columns that "." found."""
    terms = {":".join(p.expression.label for p in term): term for term in formula.terms}
    written = {label for label, term in terms.items() if all(part.written for part in term)}
    response = formula.response.label if formula.response else encoder.response
    if response != encoder.response or (encoder.intercept and not formula.intercept):
        return False
    return written <= encoder.terms().keys() <= terms.keys()
