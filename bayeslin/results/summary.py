"""The tables of a fit, and how they are shown."""

import html
import textwrap
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Posterior
from bayeslin.posteriors.draws import Draws

FORMATS = {"p_positive": "{:.3f}", "r_hat": "{:.3f}", "ess": "{:.0f}"}
SHOWN_ROWS = 60


class Table(pd.DataFrame):
    """A pandas table that prints `attrs["header"]` above itself and `attrs["notes"]` below."""

    def _style(self) -> dict[str, Any]:
        formats = {name: FORMATS.get(name, "{:.4g}").format for name in self.select_dtypes(float)}
        return {"formatters": formats, "na_rep": "", "max_rows": SHOWN_ROWS}

    def _notes(self) -> list[str]:
        cut = [f"{len(self)} rows in all: to_string() shows each."] * (len(self) > SHOWN_ROWS)
        return [*cut, *self.attrs.get("notes", [])]

    def __repr__(self) -> str:
        notes = [textwrap.fill(note, 96) for note in self._notes()]
        body = [self.to_string(**self._style())] if len(self) else []
        return "\n".join([*self.attrs.get("header", []), *body, *notes])

    def _repr_html_(self) -> str:
        header = "<br>".join(html.escape(line) for line in self.attrs.get("header", []))
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        return f"<div><p>{header}</p>{self.to_html(border=0, **self._style())}{notes}</div>"


def summary_table(posterior: Posterior, level: float, diagnose: bool = False) -> Table:
    model, estimates = posterior.model, posterior.estimates
    columns: dict[str, Values] = {"estimate": estimates}
    intervals = posterior.intervals(level) if posterior.has_spread else {}
    if intervals:
        columns["sd"] = posterior.sds
        columns["lower"] = {name: found.lower for name, found in intervals.items()}
        columns["upper"] = {name: found.upper for name, found in intervals.items()}
    if isinstance(model, LinearModel):
        columns["per_sd"] = {"coef": estimates["coef"] * model.scaling.sd}
    if intervals:
        columns["p_positive"] = {
            n: each.positive
            for n, each in intervals.items()
            if model.parameters[n].support == "real"
        }
    if diagnose and isinstance(posterior, Draws):
        columns |= posterior.diagnostics
    labels = {name: model.labels(name) for name in posterior.model.learned}

    def stacked(values: Values) -> np.ndarray:
        parts = [np.broadcast_to(values.get(name, np.nan), len(labels[name])) for name in labels]
        return np.concatenate([[], *parts])

    index = [label for name in labels for label in labels[name]]
    return Table({column: stacked(values) for column, values in columns.items()}, index=index)


def draws_table(posterior: Posterior) -> pd.DataFrame:
    values, names = posterior.chains.values, posterior.model.learned
    draws = np.concatenate([np.atleast_3d(values[name]) for name in names], axis=2)
    index = pd.MultiIndex.from_product([range(n) for n in draws.shape[:2]], names=["chain", "draw"])
    columns = [label for name in names for label in posterior.model.labels(name)]
    return pd.DataFrame(draws.reshape(len(index), -1), index=index, columns=columns)
