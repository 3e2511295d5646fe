"""Summarize a table that is too large to hold, a piece at a time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from bayeslin.cli.specification import Variables
from bayeslin.cli.workers import Here, same
from bayeslin.data.chunk import Chunk, Reading
from bayeslin.data.files.source import Kinds, Piece, alike, has_labels, kinds_in
from bayeslin.data.formula import parse
from bayeslin.data.streaming import summarize_chunks
from bayeslin.errors import InputError
from bayeslin.results.compressed import Compressed

Found = tuple[Any, Kinds]  # a result, and what the columns behind it held


@dataclass
class FileChunks:
    """The pieces, as the chunks that `bayeslin.compress` goes through."""

    pieces: Sequence[Piece]
    variables: Variables
    workers: Here
    columns: list[str] | None = None

    def first(self, work: Callable[[Chunk], Any]) -> Any:
        task = partial(_on_piece, self.variables, lambda chunk, number: work(chunk))
        return next(self.workers.map(task, self.pieces[:1], ""))[0]

    def fold(self, work: Callable[[Chunk, int], Any], merge: Any, finish: Any = None) -> Any:
        title = "Finding the levels" if finish else "Reading"
        steps = (partial(_merged, merge), partial(_finished, finish or same))
        return self.workers.fold(
            partial(_on_piece, self.variables, work), self.pieces, title, *steps
        )


def summary_of(
    pieces: Sequence[Piece], variables: Variables, intercept: bool, workers: Here
) -> Compressed:
    chunks, formula = FileChunks(pieces, variables, workers), None
    if variables.formula:
        names = chunks.first(lambda chunk: list(chunk.X.columns))
        taken = {name for name in (variables.weights, variables.counts) if name}
        formula = parse(variables.formula, names, taken)
    return Compressed(summarize_chunks(chunks, Reading(formula, variables.missing, intercept)))


def _on_piece(variables: Variables, work: Any, piece: Piece, number: int) -> Found:
    frame = variables.table(piece.read(variables.needed))
    chunk = Chunk(frame, variables.response, variables.weights, variables.counts)
    try:
        return work(chunk, number), kinds_in(
            frame[frame.columns.intersection(variables.needed)], piece
        )
    except InputError as error:
        numbered = len(frame) and not has_labels(frame)
        rows = f"rows {frame.index[0]:,} to {frame.index[-1]:,} of " if numbered else "a part of "
        reason = re.sub(r"^In chunk \d+: ", "", str(error))
        raise InputError(f"In {rows}{piece.part.path}: {reason}") from None


def _merged(merge: Any, first: Found, second: Found) -> Found:
    kinds = alike(first[1], second[1])
    return merge(first[0], second[0]), kinds


def _finished(finish: Any, found: Found) -> Any:
    return finish(found[0])
