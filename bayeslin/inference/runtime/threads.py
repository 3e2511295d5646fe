"""Run chains side by side on threads, in pieces short enough for a progress bar and Ctrl-C."""

import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

PIECE_STEPS = 250  # the most steps that one call of a compiled program may return
PIECE_SECONDS = 0.1
QUIET_SECONDS = 2.0  # a shorter run needs no progress bar

# Take a chain's state some steps on. Returns the new state and arrays whose first rows are filled.
Advance = Callable[[Any, int], tuple[Any, dict[str, np.ndarray]]]


class Runner:
    """A context in which `run` advances all the chains. `total` is their steps in all."""

    def __init__(self, total: int, progress: bool | None) -> None:
        self._total, self._progress = total, progress
        self._done: list[int] = []
        self._piece = 2
        self._started = time.perf_counter()
        self._stop = threading.Event()
        self._bar: Any = None
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        self._pool = ThreadPoolExecutor(cores, thread_name_prefix="bayeslin")

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        if self._bar is not None:
            self._bar.close()

    def run(
        self, advance: Advance, states: Sequence[Any], steps: int
    ) -> tuple[list[Any], dict[str, np.ndarray]]:
        """The chains' final states, and what they recorded, each as (chain, step, ...)."""
        futures = [self._pool.submit(self._chain, advance, state, steps) for state in states]
        while wait(futures, timeout=PIECE_SECONDS).not_done:
            self._show()
        self._show()
        finals, records = zip(*(future.result() for future in futures), strict=True)
        return list(finals), {name: np.stack([r[name] for r in records]) for name in records[0]}

    def _chain(self, advance: Advance, state: Any, steps: int) -> tuple[Any, dict[str, np.ndarray]]:
        record: dict[str, np.ndarray] = {}
        done = 0
        while done < steps and not self._stop.is_set():
            count, start = min(self._piece, steps - done), time.perf_counter()
            state, piece = advance(state, count)
            for name, values in piece.items():
                if name not in record:
                    record[name] = np.empty((steps, *values.shape[1:]), values.dtype)
                record[name][done : done + count] = values[:count]
            done += count
            self._done.append(count)
            affordable = count * PIECE_SECONDS / (time.perf_counter() - start + 1e-9)
            self._piece = int(np.clip(affordable, 1, min(4 * self._piece, PIECE_STEPS)))
        return state, record

    def _show(self) -> None:
        if self._bar is None and self._wants_bar():
            from tqdm import tqdm

            self._bar = tqdm(
                total=self._total, initial=sum(self._done), desc="Sampling", unit="draw"
            )
        if self._bar is not None:
            self._bar.update(sum(self._done) - self._bar.n)

    def _wants_bar(self) -> bool:
        if self._progress is not None:
            return self._progress
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return watched and time.perf_counter() - self._started > QUIET_SECONDS
