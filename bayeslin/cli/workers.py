"""Work through the pieces of a table with a progress bar: here, or on a Dask cluster."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from typing import Any

from bayeslin.cli.messages import is_quiet
from bayeslin.data.files.pieces import Piece
from bayeslin.errors import InputError

CONNECT_SECONDS = 10
Task = Callable[[Piece, int], Any]  # takes a piece and its number
Pieces = Sequence[Piece]


class Here:
    """This process, one piece at a time."""

    def map(self, task: Task, pieces: Pieces, title: str) -> Iterator[Any]:
        """Each piece's result, in order."""
        return with_progress((task(piece, j) for j, piece in enumerate(pieces)), pieces, title)

    def fold(self, task: Task, pieces: Pieces, title: str, merge: Any, finish: Any) -> Any:
        """`finish` of all the results, which `merge` joins two at a time."""
        return finish(reduce(merge, self.map(task, pieces, title)))


@dataclass(frozen=True)
class Cluster(Here):
    """The workers read the files themselves. Dask repeats the work of any that is lost."""

    client: Any

    def map(self, task: Task, pieces: Pieces, title: str) -> Iterator[Any]:
        return with_progress(self._in_order(task, pieces), pieces, title)

    def _in_order(self, task: Task, pieces: Pieces) -> Iterator[Any]:
        """Only a few pieces are under way at once, so that results never pile up."""
        submit = self.client.submit
        shared = submit(same, task, pure=False)  # it may hold a large fit: send it once
        futures = (submit(_call, shared, _absolute(p), j, pure=False) for j, p in enumerate(pieces))
        waiting = deque(islice(futures, 2 * sum(self.client.nthreads().values()) + 1))
        while waiting:
            with _cluster_errors():
                result = waiting.popleft().result()
            waiting.extend(islice(futures, 1))
            yield result

    def fold(self, task: Task, pieces: Pieces, title: str, merge: Any, finish: Any) -> Any:
        from dask import delayed

        from bayeslin.data.chunks.partitions import merged_in_a_tree

        shared = delayed(task, traverse=False)
        leaves = [
            delayed(_call)(shared, delayed(_absolute(piece), traverse=False), j)
            for j, piece in enumerate(pieces)
        ]
        ticks = [delayed(bool)(leaf) for leaf in leaves]  # to follow without fetching the results
        root, *done = self.client.compute([merged_in_a_tree(leaves, merge, finish), *ticks])
        with _cluster_errors():
            deque(with_progress((tick.result() for tick in done), pieces, title), 0)
            return root.result()


def same(value: Any) -> Any:
    return value


def _call(task: Task, piece: Piece, number: int) -> Any:
    return task(piece, number)


def _absolute(piece: Piece) -> Piece:
    """A worker has its own working folder."""
    return replace(piece, path=piece.path.absolute())


def with_progress(results: Iterable[Any], pieces: Pieces, title: str) -> Iterator[Any]:
    if len(pieces) == 1 or is_quiet():
        yield from results
        return
    from tqdm import tqdm

    total = sum(piece.size for piece in pieces)
    pause = 0.1 if sys.stderr.isatty() else 30  # a log keeps every update
    with tqdm(desc=title, total=total, unit="B", unit_scale=True, mininterval=pause) as bar:
        for piece, result in zip(pieces, results, strict=True):
            bar.update(piece.size)
            yield result


@contextmanager
def workers(address: str | None) -> Iterator[Here]:
    """The cluster of the scheduler at this address, or else this process."""
    if address is None:
        yield Here()
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. Install it with `pip install ".[dask]"` in a clone of '
            "bayeslin, or leave the flag out: large files need no cluster."
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, as in tcp://HOST:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=3 * CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler has no workers. Start one with `dask worker {address}`."
            ) from None
        yield Cluster(client)


@contextmanager
def _cluster_errors() -> Iterator[None]:
    from distributed import CancelledError, KilledWorker

    try:
        yield
    except (KilledWorker, CancelledError, OSError, ImportError) as error:
        raise InputError(
            f"The cluster could not finish ({error}). Each worker needs this version of "
            "bayeslin, the files at the same path, and about 1 GB a thread."
        ) from None
