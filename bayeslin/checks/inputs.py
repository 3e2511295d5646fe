"""What a check takes from a fit: its rows, one entry for each copy, and their labels."""

from typing import Any

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, listing
from bayeslin.results.fit import Fit


def require_fit(function: str, fit: Any) -> Fit:
    if not isinstance(fit, Fit):
        raise InputError(
            f"{function} takes the result of bayeslin.fit, but got {type(fit).__name__}."
        )
    return fit


def copies(counts: np.ndarray, most: int, seed: int = 0) -> np.ndarray:
    """Positions in row order, each as often as it is counted, or a random `most` of those."""
    total = round(counts.sum())
    chosen = np.arange(min(total, most))
    if total > most:
        chosen = np.sort(np.random.default_rng(seed).choice(total, most, replace=False))
    return np.minimum(np.searchsorted(np.cumsum(counts), chosen + 0.5), len(counts) - 1)


def labels_at(rows: Rows, positions: np.ndarray) -> list:
    """The user's own labels of these rows."""
    found = [rows.index[i] for i in positions.tolist()]
    return [label.item() if isinstance(label, np.number) else label for label in found]


def named_rows(labels: list) -> str:
    """Such as "rows 3, 17", for a message."""
    plain = [label if isinstance(label, int | str) else str(label) for label in labels]
    return f"row{'s' * (len(labels) > 1)} {listing(plain, 8)}"
