"""Open the tables and saved fits that a command names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayeslin.checks.inputs import response_columns
from bayeslin.cli.config import Settings
from bayeslin.cli.specification import require_columns
from bayeslin.data.files.options import Options
from bayeslin.data.files.pieces import Piece
from bayeslin.data.files.reading import as_trained, read_whole
from bayeslin.data.files.source import TABLES, files_in, pieces_of
from bayeslin.errors import InputError, listing
from bayeslin.results.fit import Fit
from bayeslin.results.loading import load

PIECE_BYTES = 16_000_000


def input_paths(settings: Settings) -> list[Path]:
    """Every file and folder that the settings read."""
    given = [settings[key] for key in ("config", "data", "held_out") if key in settings]
    return [*given, *(file for path in given if path.is_dir() for file in files_in(path))]


def pieces_in(
    path: Path,
    settings: Settings,
    fit: Fit | None = None,
    text: Iterable[str] = (),
    whole: bool = False,
) -> list[Piece]:
    """The table, with a fit's columns read as in training, and these others as text."""
    given = Options(**settings.get("file", {})).checked()
    pieces = pieces_of(
        path, replace(given, text=(*given.text, *text)), None if whole else PIECE_BYTES
    )
    if path == settings.get("data"):
        require_columns([*given.text, *given.numbers], pieces[0].names)
    return as_trained(pieces, fit.model.design.encoder.file_spellings if fit else ())


def held_out_rows(settings: Settings, fit: Fit) -> dict[str, Any]:
    """The `X` and `weights` of --held-out, read as the training table was, or nothing."""
    if "held_out" not in settings:
        return {}
    encoder = fit.model.design.encoder
    if not encoder.finds_y:
        raise InputError("This fit was given its response apart from its table. Use its score.")
    pieces = pieces_in(settings["held_out"], settings, fit, whole=True)
    weights = settings.get("weights") or encoder.weights_for(pieces[0].names, noisy=False)
    needed = [*encoder.columns, *response_columns(fit), *filter(None, [weights])]
    require_present(needed, pieces[0].names, settings["held_out"])
    frame = read_whole(pieces, needed)
    found = settings.get("weights") or encoder.new_weights(frame, fit.posterior.has_spread)
    return {"X": frame, "weights": found}


def require_present(needed: Iterable[str], names: Sequence[str], path: Path) -> None:
    if absent := [name for name in needed if name not in names]:
        raise InputError(
            f"{path} lacks the columns {listing(absent)}, which the fit uses. "
            f"Add them. It has {listing(names)}."
        )


def load_fit(path: Path) -> Fit:
    if path.suffix.lower() in (*TABLES, ".toml"):
        raise InputError(
            f"{path} is not a saved fit, and one must come first. Make one with "
            "`bayeslin fit DATA -y COLUMN -o fit.nc`."
        )
    if not isinstance(fit := load(path), Fit):
        raise InputError(f"{path} holds a summary of rows, and no fit. Fit it in Python first.")
    return fit
