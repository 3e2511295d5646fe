"""Summarize a table that is too large to hold, a piece at a time."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from bayeslin.cli.specification import Variables
from bayeslin.cli.workers import Here, same
from bayeslin.data.chunk import Chunk, Reading
from bayeslin.data.chunks.streaming import summarize_chunks
from bayeslin.data.design import Design
from bayeslin.data.files.cells import Tally, tally_of
from bayeslin.data.files.options import Options
from bayeslin.data.files.pieces import Piece, has_labels
from bayeslin.data.files.reading import agreed, refuse_totals, settled
from bayeslin.data.files.totals import Sums
from bayeslin.data.formula.parsing import parse
from bayeslin.errors import InputError
from bayeslin.results.compressed import Compressed

Tallies = dict[str, Tally]
Found = tuple[Any, dict[Path, Sums]]  # a result, and the sums of each file's rows behind it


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
        steps = (
            partial(_merged, merge),
            partial(_finished, finish or same, self.pieces[0].options),
        )
        return self.workers.fold(
            partial(_on_piece, self.variables, work), self.pieces, title, *steps
        )


def surveyed(pieces: Sequence[Piece], needed: Collection[str], workers: Here) -> list[Piece]:
    """The pieces with their spellings, which take a pass over all the cells of each file."""
    counted = zip(pieces, workers.map(partial(_tallies, needed), pieces, "Checking"), strict=True)
    files, by_path = {}, {piece.path: piece for piece in pieces}
    for path, group in groupby(counted, lambda pair: pair[0].path):
        tallies = reduce(_added, (found for _, found in group))
        files[path] = settled(by_path[path], tallies, needed)
    agreed(files.values(), needed)
    return [replace(piece, spellings=files[piece.path].spellings) for piece in pieces]


def _tallies(needed: Collection[str], piece: Piece, number: int) -> Tallies:
    return piece.tallies(piece.cells(needed))


def _added(first: Tallies, second: Tallies) -> Tallies:
    return {
        name: tally_of([*first.get(name, {}).items(), *second.get(name, {}).items()])
        for name in first | second
    }


def summary_of(
    pieces: Sequence[Piece], variables: Variables, intercept: bool, workers: Here
) -> Compressed:
    pieces = surveyed(pieces, needed := set(variables.needed), workers)
    chunks, formula = FileChunks(pieces, variables, workers), None
    if variables.formula:
        names = chunks.first(lambda chunk: list(chunk.X.columns))
        taken = {name for name in (variables.weights, variables.counts) if name}
        formula = parse(variables.formula, names, taken)
    summary = summarize_chunks(chunks, Reading(formula, variables.missing, intercept))
    encoder = replace(summary.encoder, spellings=agreed(pieces, needed))
    return Compressed(Design(encoder, summary.moments))


def _on_piece(variables: Variables, work: Any, piece: Piece, number: int) -> Found:
    frame, sums = piece.read(set(variables.needed))
    frame = variables.table(frame)
    chunk = Chunk(frame, variables.response, variables.weights, variables.counts)
    try:
        return work(chunk, number), {piece.path: sums}
    except InputError as error:
        numbered = len(frame) and not has_labels(frame)
        rows = f"rows {frame.index[0]:,} to {frame.index[-1]:,} of " if numbered else "a part of "
        reason = re.sub(r"^In chunk \d+: ", "", str(error))
        raise InputError(f"In {rows}{piece.path}: {reason}") from None


def _merged(merge: Any, first: Found, second: Found) -> Found:
    both = {path: first[1][path] + second[1][path] for path in first[1].keys() & second[1].keys()}
    return merge(first[0], second[0]), first[1] | second[1] | both


def _finished(finish: Any, options: Options, found: Found) -> Any:
    refuse_totals(found[1], options)
    return finish(found[0])
