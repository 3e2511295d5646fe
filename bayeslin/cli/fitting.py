"""`bayeslin fit`: from settings to a fit, and from the fit to the screen and to files."""

from collections import defaultdict
from unicodedata import normalize

import click

from bayeslin import api
from bayeslin.cli.config import Settings
from bayeslin.cli.inputs import held_out_rows, input_paths, pieces_in
from bayeslin.cli.messages import is_quiet, say, show_table
from bayeslin.cli.outputs import SCREEN, check_outputs, labelled, write_table, write_text
from bayeslin.cli.specification import Variables, model_of, variables_of
from bayeslin.cli.workers import with_progress, workers
from bayeslin.data.encoding import Encoder
from bayeslin.data.files.reading import read_whole
from bayeslin.errors import InputError, fraction, listing, warn
from bayeslin.methods import require_options
from bayeslin.model.priors.base import LinearPrior
from bayeslin.results.fit import Fit

STREAMED_BYTES = 100_000_000  # a larger table is summarized, if the model allows it
MAX_HELD_BYTES = 2_000_000_000  # reading and encoding take several times this


def run_fit(settings: Settings) -> None:
    if "models" in settings:
        raise InputError("This config has several [models]. Run it with `bayeslin compare`.")
    output, summary, report = map(settings.get, ("output", "summary", "report"))
    check_outputs({"fit": output, "table": summary, "report": report}, input_paths(settings))
    if summary == report == SCREEN:
        raise InputError("Only one of --summary and --report can go to standard output.")
    level = fraction("level", settings.get("level", 0.95))
    if "held_out" in settings:
        pieces_in(settings["held_out"], settings, whole=True)  # find a wrong path before fitting
    fit = fit_of(settings)

    # All that can fail comes before the first file is replaced.
    table, held_out, page = fit.summary(level), held_out_rows(settings, fit), ""
    scores = fit.score(**held_out) if held_out else {}
    if report:
        from bayeslin.cli.report import report_of

        page = report_of(fit, level, held_out)
    if output:
        fit.save(output, data=settings.get("rows", True))
        say(f"Wrote {output}")
    if report:
        write_text(report, page)
    if summary:
        write_table(summary, [labelled(table, "parameter")])
    elif report != SCREEN:
        show_table(table)
    if held_out:
        shown = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
        click.echo(f"On the held-out rows: {shown}", err=SCREEN in (summary, report))


def fit_of(settings: Settings) -> Fit:
    """Read the table, whole or in pieces, and fit the model."""
    if "data" not in settings:
        raise InputError("Name the table, as in `bayeslin fit houses.csv`, or as data in a config.")
    model, path = model_of(settings), settings["data"]
    pieces = pieces_in(path, settings, whole=True)
    variables = variables_of(settings, pieces[0].names)
    if _streams(settings, model, variables, sum(piece.size for piece in pieces)):
        from bayeslin.cli.large import summary_of

        require_options(model["method"], LinearPrior, settings.get("options", {}))
        say(f"Summarizing {path}. The fit will use every row, and keep none.")
        with workers(settings.get("scheduler")) as pool:
            intercept = model.get("intercept") is not False
            summary = summary_of(pieces_in(path, settings), variables, intercept, pool)
        given: Settings = {"X": summary}
    else:
        frame = read_whole(with_progress(pieces, pieces, "Reading"), variables.needed)
        say(f"Read {len(frame):,} rows of {path}")
        given = variables.arguments(frame)
    fit = api.fit(**given, **model, progress=False if is_quiet() else None)
    _warn_of_lookalikes(fit.model.design.encoder)
    return fit


def _warn_of_lookalikes(encoder: Encoder) -> None:
    """Levels such as "East" and "east." are often one level, but "M" and "m" may be two."""
    for factor in encoder.recipe.factors if encoder.recipe else ():
        spellings = defaultdict(list)
        for level in getattr(factor, "levels", ()):
            plain = " ".join(normalize("NFKC", level).casefold().split()).rstrip(".")
            spellings[plain].append(level)
        if alike := [level for levels in spellings.values() if levels[1:] for level in levels]:
            warn(
                f"The levels {listing(alike, 6)} of {factor.expression.label} look alike, but each "
                "has its own effect. If they mean the same, spell them the same in the file."
            )


def _streams(settings: Settings, model: Settings, variables: Variables, size: int) -> bool:
    asked = settings.get("stream", True if "scheduler" in settings else None)
    if asked is False and "scheduler" in settings:
        raise InputError("A cluster sends back only a summary. Drop --no-stream or --scheduler.")
    if not isinstance(model.get("prior"), LinearPrior | None):
        cause, remedy = "A Gaussian process", "a linear prior on terms such as bs(x, df=20)"
    elif not model["likelihood"].is_normal:
        cause, remedy = "Noise that is not normal", "--likelihood normal"
    elif variables.special_terms:
        cause, remedy = f"The term {variables.special_terms[0]}", "a formula without it"
    else:
        return size > STREAMED_BYTES if asked is None else asked
    if asked or (asked is None and size > MAX_HELD_BYTES):
        raise InputError(
            f"{cause} needs all the rows in memory, so it cannot stream this table "
            f"({size / 1e6:,.1f} MB). Fit fewer rows, give --no-stream if there is room, or use "
            f"{remedy}, which takes any number of rows."
        )
    return False
