"""Summarize many chunks under one encoding, wherever they are and however they are read."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import Any, Protocol

from bayeslin.data.chunk import Chunk, Reading, summary_like, summary_of
from bayeslin.data.design import Design, check_missing, formula_and_table, named_roles
from bayeslin.data.encoding import Encoder
from bayeslin.data.factors import Category
from bayeslin.data.formula import Formula, parse
from bayeslin.data.joining import joined
from bayeslin.data.learning import LEFT_OUT, NO_ROWS, NoRows
from bayeslin.data.table import as_table, is_dask
from bayeslin.errors import InputError, warn

Learned = tuple[Encoder, list[str]]  # with the warnings that learning it gave


class Chunks(Protocol):
    """Rows that come in parts. The functions run where the parts are."""

    columns: list[str] | None

    def first(self, work: Callable[[Chunk], Any]) -> Any:
        """`work` of the first chunk."""

    def fold(self, work: Callable[[Chunk, int], Any], merge: Any, finish: Any = None) -> Any:
        """`work` of each chunk and its number, merged two at a time, and then finished."""


class Stream:
    """Tables that are read one at a time: an iterator, or a function that returns one."""

    def __init__(self, given: Chunk) -> None:
        if not all(value is None or isinstance(value, str) for value in given[1:]):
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
        self.head, self.columns = head, list(table.keys) or None
        self.unread: Iterable[Any] | None = chain([head], tables)

    def first(self, work: Callable[[Chunk], Any]) -> Any:
        return work(self.given._replace(X=self.head))

    def fold(self, work: Callable[[Chunk, int], Any], merge: Any, finish: Any = None) -> Any:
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


def comes_in_chunks(X: Any) -> bool:
    return is_dask(X) or isinstance(X, Iterator) or (callable(X) and not hasattr(X, "shape"))


def summarize(
    X: Any,
    y: Any,
    data: Any,
    weights: Any,
    counts: Any,
    missing: str,
    intercept: bool,
    like: Encoder | None = None,
) -> Design:
    """The encoder and the moments of any input, with none of its rows."""
    check_missing(missing)
    text, X, y = formula_and_table(X, y, data)
    given, chunks = Chunk(X, y, weights, counts), None
    if comes_in_chunks(X):
        chunks = _partitions(given) if is_dask(X) else Stream(given)
    formula = None
    if text is not None:
        table = None if chunks else as_table(X)
        columns = chunks.columns if chunks else list(table.keys) if table else None
        if columns is None:
            raise InputError(f"The formula {text!r} needs data=, a table with named columns.")
        formula = parse(text, columns, named_roles(y, weights, counts))
    reading = Reading(formula, missing, intercept)
    if like:
        _require_same(reading, like)
    if chunks is None:
        return summary_like(like, given) if like else summary_of(reading, given)
    return summarize_chunks(chunks, reading, like)


def summarize_chunks(chunks: Chunks, reading: Reading, like: Encoder | None = None) -> Design:
    """The summary of them all, under the encoder `like` or one that is learned from them."""
    encoder = like or _encoder_of(chunks, reading)
    summary = chunks.fold(partial(_numbered, encoder), joined)
    if reading.missing == "fill" and summary.encoder.dropped:
        warn(f"{summary.encoder.notes[-1]} Only predictors can be filled.")
    return summary


def _partitions(given: Chunk) -> Chunks:
    from bayeslin.data.partitions import Partitions

    return Partitions(given)


def _numbered(encoder: Encoder, chunk: Chunk, number: int) -> Design:
    try:
        return summary_like(encoder, chunk)
    except InputError as error:  # its positions and counts are those within the chunk
        raise type(error)(f"In chunk {number + 1}: {error}") from None


def _encoder_of(chunks: Chunks, reading: Reading) -> Encoder:
    """From the first chunk if that leaves nothing to learn, and otherwise from a survey of all."""
    found = chunks.first(partial(_if_settled, reading))
    if found is None:
        from bayeslin.data.survey import merged, sample_of

        steps = (sample_of, merged, _from_sample)
        found = chunks.fold(*(partial(step, reading) for step in steps))
    encoder, messages = found
    for message in messages:
        warn(message)
    return encoder


def _learned(reading: Reading, chunk: Chunk) -> Learned:
    """The warnings are kept for the caller, who may be on another machine."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        encoder = reading.design(chunk, encode=False).encoder
    messages = [str(warning.message) for warning in caught]
    return encoder, [message for message in messages if not message.startswith(LEFT_OUT)]


def _if_settled(reading: Reading, chunk: Chunk) -> Learned | None:
    try:
        encoder, messages = _learned(reading, chunk)
    except InputError as error:
        has_response = chunk.y is not None or (reading.formula and reading.formula.response)
        if not has_response or (as_table(chunk.X) is None and not isinstance(error, NoRows)):
            raise
        return None  # other chunks may have the rows or the levels that this one lacks
    factors = encoder.recipe.factors if encoder.recipe else ()
    has_levels = any(isinstance(factor, Category) for factor in factors)
    return None if messages or has_levels or _has_estimates(encoder) else (encoder, messages)


def _has_estimates(encoder: Encoder) -> bool:
    """Whether the encoding holds medians, centres or knots."""
    if (recipe := encoder.recipe) is None:
        return False
    return recipe.missing == "fill" or any(f.expression.states != "[]" for f in recipe.all_factors)


def _from_sample(reading: Reading, sample: Any) -> Learned:
    encoder, messages = _learned(reading, sample.chunk)
    if len(sample.keys) < sample.total and _has_estimates(encoder):
        note = (
            f"Medians, centres and knots were learned from a sample of {len(sample.keys):,} of "
            f"the {sample.total:,} rows. The fit uses every row."
        )
        encoder = replace(encoder, notes=(*encoder.notes, note))
    return encoder, messages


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
    """Whether the encoder has the formula's terms, but for text that "." found and it left out."""
    terms = {":".join(p.expression.label for p in term): term for term in formula.terms}
    written = {label for label, term in terms.items() if all(part.written for part in term)}
    response = formula.response.label if formula.response else encoder.response
    same_ends = response == encoder.response and formula.intercept >= encoder.intercept
    return same_ends and written <= encoder.terms().keys() <= terms.keys()
