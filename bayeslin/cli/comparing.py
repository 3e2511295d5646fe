"""`bayeslin compare`: rank saved fits, or the models of a config."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bayeslin.cli.config import Settings, overlaid
from bayeslin.cli.fitting import fit_of
from bayeslin.cli.inputs import held_out_rows, input_paths, load_fit
from bayeslin.cli.messages import say, show_table
from bayeslin.cli.outputs import check_outputs, labelled, write_table
from bayeslin.cli.specification import model_of
from bayeslin.errors import InputError, listing
from bayeslin.posteriors.base import Collapsed
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table


def run_compare(paths: Sequence[Path], settings: Settings) -> None:
    models, output = settings.get("models", {}), settings.get("output")
    check_outputs({"table": output}, [*paths, *input_paths(settings)])
    if unused := [key for key in ("summary", "report", "rows", "level") if key in settings]:
        raise InputError(f"A comparison has no use for {listing(unused)}. Remove it.")
    stems = [*(path.stem for path in paths), *models]
    names = [path.stem if stems.count(path.stem) == 1 else str(path) for path in paths]
    if len({*names, *models}) < 2:
        raise InputError(
            "A comparison needs two or more models. Give saved fits, or a config that has a "
            "[models.NAME] table for each."
        )
    fits = dict(zip(names, map(load_fit, paths), strict=True))
    specified = {name: overlaid(settings, model) for name, model in models.items()}
    for name, model in specified.items():  # find a mistake in the last before fitting the first
        _naming(name, model_of, model)
    for name, model in specified.items():
        say(f"Fitting {name}")
        fits[name] = _naming(name, fit_of, model)
    table = _by_held_out(fits, settings) if "held_out" in settings else _by_loo(fits)
    if output:
        write_table(output, [labelled(table, "model")])
    else:
        show_table(table)


def _naming[Result](name: str, step: Callable[[Settings], Result], settings: Settings) -> Result:
    try:
        return step(settings)
    except InputError as error:
        raise InputError(f"In the model {name!r}: {error}") from None


def _by_loo(fits: dict[str, Fit]) -> Table:
    from bayeslin.checks.cross_validation import compare

    for name, fit in fits.items():
        has_draws = fit.posterior.has_draws or isinstance(fit.posterior, Collapsed)
        if not (has_draws and fit.model.design.has_rows):
            lack, remedy = ("rows", "--no-stream") if has_draws else ("draws", "--method auto")
            raise InputError(
                f"{name!r} has no {lack}, which leave-one-out needs. Fit it with {remedy}, or "
                "give --held-out, which ranks fits of any kind."
            )
    return compare(fits)


def _by_held_out(fits: dict[str, Fit], settings: Settings) -> Table:
    if len(responses := {fit.model.design.encoder.response for fit in fits.values()}) > 1:
        raise InputError(
            f"The fits predict {listing(sorted(responses))}, so their scores cannot be compared. "
            "Fit the same response, on the same scale."
        )
    tables = {name: held_out_rows(settings, fit)["X"] for name, fit in fits.items()}
    shared = np.logical_and.reduce([_scored(fits[name], rows) for name, rows in tables.items()])
    weights = settings.get("weights")
    found = [fits[name].score(rows[shared], weights=weights) for name, rows in tables.items()]
    scores = pd.DataFrame(found, index=list(fits))
    by_density = "log_density" in scores and scores.log_density.notna().all()
    key = "log_density" if by_density else "rmse"
    table = Table(scores.sort_values(key, ascending=not by_density))
    table.attrs = {"header": [f"Scores on the held-out rows, best first by {key}"]}
    return table


def _scored(fit: Fit, rows: pd.DataFrame) -> np.ndarray:
    """Which rows the fit can predict. Under missing="drop", that depends on its columns."""
    encoded = fit.model.design.encoder.rows(rows)
    return np.isfinite(encoded.padded(np.zeros(len(encoded))))
