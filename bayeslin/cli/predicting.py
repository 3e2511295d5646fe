"""`bayeslin predict`: one row of predictions for each row of a table, a piece at a time."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.cli.config import Settings
from bayeslin.cli.inputs import input_paths, load_fit, pieces_in, require_present
from bayeslin.cli.large import surveyed
from bayeslin.cli.messages import say
from bayeslin.cli.outputs import check_outputs, write_table
from bayeslin.cli.specification import require_columns
from bayeslin.cli.workers import workers
from bayeslin.data.files.pieces import Piece, has_labels
from bayeslin.errors import DataWarning, warn
from bayeslin.results.fit import Fit

BLOCK_CELLS = 2**24  # categories can make the model far wider than the table
ONE_AT_A_TIME = threading.Lock()  # the threads of a worker share its record of warnings


@dataclass(frozen=True)
class Predictor:
    """All that a worker needs to predict a piece."""

    fit: Fit
    needed: frozenset[str]
    keep: tuple[str, ...]
    weights: str | None
    level: float
    noise: bool

    def __call__(self, piece: Piece, number: int) -> tuple[Any, list[str]]:
        """The predictions with their warnings, which would otherwise stay in a worker's log."""
        frame, _ = piece.read(self.needed)
        step = max(BLOCK_CELLS // max(len(self.fit.names), 1), 1)
        with ONE_AT_A_TIME, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            if not has_labels(frame) and len(frame) and np.ptp(frame.index) >= len(frame):
                warn("Empty rows get no prediction. To tell the rows apart, --keep a column.")
            starts = range(0, len(frame) or 1, step)
            table = pd.concat(self._predicted(frame.iloc[j : j + step]) for j in starts)
        found = {"row": frame.index.array} if has_labels(frame) else {}
        kept = {f"{n}_given" if n in table or n in found else n: n for n in self.keep}
        found |= {new: frame[name].array for new, name in kept.items()}
        found |= {name: table[name].array for name in table}
        return pd.DataFrame(found), [str(warning.message) for warning in caught]

    def _predicted(self, frame: Any) -> Any:
        return self.fit.predict(frame, self.level, self.noise, self.weights).to_frame()


def run_predict(path: Path, settings: Settings, keep: tuple[str, ...], noise: bool) -> None:
    output, weights = settings.get("output"), settings.get("weights")
    check_outputs({"table": output}, [path, *input_paths(settings)])
    fit, level = load_fit(path), settings.get("level", 0.95)
    encoder = fit.model.design.encoder
    used = {*encoder.columns, weights or encoder.weights}
    copied = [name for name in keep if name not in used]
    pieces = pieces_in(settings["data"], settings, fit, copied)
    require_present(encoder.columns, pieces[0].names, settings["data"])
    require_columns([*keep, *filter(None, [weights])], pieces[0].names)
    spread = f"with {100 * level:g}% intervals" if fit.posterior.has_spread else "without intervals"
    say(f"Predicting {encoder.response}, {spread}")
    with workers(settings.get("scheduler")) as pool:
        needed = frozenset(name for name in pieces[0].names if name in used or name in keep)
        predictor = Predictor(fit, needed, keep, weights, level, noise)
        results = pool.map(predictor, surveyed(pieces, needed, pool), "Predicting")
        write_table(output, _tables(results))


def _tables(results: Iterable[tuple[Any, list[str]]]) -> Iterator[Any]:
    """All with the first one's columns, as perhaps only some files label their rows."""
    columns = None
    for table, messages in results:
        for message in messages:
            warn(message)
        columns = table.columns if columns is None else columns
        yield table.reindex(columns=columns)
