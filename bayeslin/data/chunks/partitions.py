"""A Dask collection as chunks. The work goes to the workers, and only summaries come back."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslin.data.arrays import has, is_frame
from bayeslin.data.chunk import Chunk, holds_values
from bayeslin.data.table import is_dask
from bayeslin.errors import InputError

if TYPE_CHECKING:
    from dask.delayed import Delayed

type Work[T] = Callable[[Chunk, int], T]  # takes a chunk and its number
type Merge[T] = Callable[[T, T], T]
type Finish[T] = Callable[[T], object] | None

BRANCHES = 4  # of the tree in which results are merged


class Partitions:
    """The partitions of X, each with the same rows of y, the weights and the counts."""

    def __init__(self, given: Chunk) -> None:
        X = in_rows(given.X)
        self.columns = [str(name) for name in X.columns] if is_frame(X) else None
        # Optimizing each collection alone would hide the tasks that they share.
        self.parts = parts_of(X, optimize=not any(map(is_dask, given[1:])))
        roles = zip(given._fields[1:], given[1:], strict=True)
        self.others = [aligned(name, value, X, self.parts) for name, value in roles]

    def _tasks(self, work: Work[object], count: int | None = None) -> list[Delayed]:
        from dask import delayed

        shared, each = delayed(work, traverse=False), zip(self.parts, *self.others, strict=True)
        return [delayed(_on_chunk)(shared, j, *part) for j, part in enumerate(list(each)[:count])]

    def first[T](self, work: Callable[[Chunk], T]) -> T:
        return self._tasks(lambda chunk, number: work(chunk), 1)[0].compute()

    def fold[T](self, work: Work[T], merge: Merge[T], finish: Finish[T] = None) -> Any:
        return merged_in_a_tree(self._tasks(work), merge, finish).compute()


def merged_in_a_tree[T](level: list[Delayed], merge: Merge[T], finish: Finish[T] = None) -> Delayed:
    """The delayed total of these delayed results. Its order is fixed, and so is its rounding."""
    from dask import delayed

    while len(level) > 1:
        groups = (level[start : start + BRANCHES] for start in range(0, len(level), BRANCHES))
        level = [delayed(reduce)(merge, group) for group in groups]
    return delayed(finish)(level[0]) if finish else level[0]


def _on_chunk(work: Work[object], number: int, *parts: object) -> object:
    return work(Chunk(*parts), number)


def in_rows(X: Any) -> Any:
    """The collection, with each of its partitions made of whole rows."""
    if not has(X, "chunks"):
        if not has(X, "iloc") and not has(X, "to_frame"):
            raise InputError(f"A Dask {type(X).__name__} has no rows. Give an array or a frame.")
        return X
    if X.ndim not in (1, 2):
        raise InputError(f"X has shape {X.shape}. Reshape it to (rows, columns).")
    return X.rechunk({1: -1}) if X.ndim == 2 and X.numblocks[1] > 1 else X


def parts_of(collection: Any, optimize: bool = False) -> list[Delayed]:
    parts = collection.to_delayed(optimize_graph=optimize)
    return list(parts.ravel() if has(collection, "chunks") else parts)


def aligned(name: str, value: Any, X: Any, of_X: list[Delayed]) -> Sequence[object]:
    """The part of `value` that belongs to each of these partitions of X."""
    import dask

    count = len(of_X)
    if not holds_values(value) or np.isscalar(value):
        return [value] * count
    if is_dask(value):
        value = in_rows(value)
        if not has(value, "chunks") or np.isnan(value.shape[0]):
            if len(parts := parts_of(value)) != count:
                raise InputError(
                    f"X has {count} partitions and {name} has {len(parts)}, so their rows cannot "
                    f"be paired. Make {name} a column of X, and give its name."
                )
            return parts
    lengths = X.chunks[0] if has(X, "chunks") else (np.nan,)
    if np.isnan(lengths).any():
        lengths = dask.compute(*(part.shape[0] for part in of_X))
    if np.shape(value)[:1] != (sum(lengths),):
        raise InputError(
            f"{name} has shape {np.shape(value)}, but X has {sum(lengths)} rows. "
            "Give one number for each row."
        )
    if is_dask(value):
        return parts_of(value.rechunk({0: tuple(lengths)}))
    ends, rows = np.cumsum(lengths), value.iloc if has(value, "iloc") else np.asarray(value)
    return [rows[end - length : end] for end, length in zip(ends, lengths, strict=True)]
