"""The summary of some rows that `bayeslin.compress` returns."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from bayeslin.data.chunks.joining import joined
from bayeslin.data.design import Design
from bayeslin.errors import counted


@dataclass(frozen=True, eq=False, repr=False)
class Compressed:
    """All that a linear fit with normal noise needs of some rows: their mean and scatter.

    `fit` and `path` take it as X. `+` and `sum` join summaries that have the same columns.
    It does not anonymize: with few rows beside the columns, or in a level that only one row
    has, it gives rows away.
    """

    design: Design

    @property
    def names(self) -> list[str]:
        """The names of the model's columns."""
        return list(self.design.encoder.names)

    @property
    def n(self) -> float:
        """The number of rows, each by its count."""
        return self.design.moments.n

    def __add__(self, other: Compressed) -> Compressed:
        if not isinstance(other, Compressed):
            return NotImplemented
        return Compressed(joined(self.design, other.design))

    def __radd__(self, start: Any) -> Compressed:
        return self if isinstance(start, int) and start == 0 else NotImplemented

    def save(self, path: str | PathLike[str]) -> None:
        """Write the summary to one netCDF file, which `bayeslin.load` reads."""
        from bayeslin.results.saving.files import save_summary

        # A running total may still hold its last rows as they came.
        save_summary(path, Design(self.design.encoder, self.design.moments.reduced()))

    def __repr__(self) -> str:
        size = f"{counted(self.n, 'row')}, {counted(len(self.names), 'column')}"
        return f"Summary of {self.design.encoder.response}: {size}"
