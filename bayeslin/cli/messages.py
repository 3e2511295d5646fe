"""Progress, warnings and errors: one line each on standard error, in the words of the flags."""

import errno
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from bayeslin.errors import ConvergenceWarning, DataWarning, InputError, UnknownKeyword

if TYPE_CHECKING:
    import pandas as pd

MAX_WARNINGS = 20  # each part of a large file may have its own
FLAGS = "missing|method|prior|likelihood|sigma|weights|counts|draws|chains|warmup|target_accept"
KEYWORD = re.compile(
    rf"(?<![\w(.'\"])({FLAGS}|solver|guide|inducing)=(?:(['\"])(\w+)\2|(\d[\d.]*\d|\d)|(?!\w))"
    r"(?![^()]*\))"  # but not inside a call, as in GP(kernel=RBF(), inducing=100)
)
PHRASES = {
    'Drop it or make it the index; .astype("category") would keep it': (
        "Give --ignore for it, or --text to keep it"
    ),
    '.astype("category")': "--text",
    'make them missing with read_table\'s na= or pandas.to_numeric(..., errors="coerce")': (
        "give --na"
    ),
    "convert them with pandas.to_datetime and their format": "give --date-format",
    "X lacks the columns": "The table lacks the columns",
    "bl.select(fit) or ": "",
    "with bl.check": "in the report",
    "with fit.score": "with --held-out",
    "Periodic(period=12)": "--set prior.kernel.period=12",
    "period=bayeslin.near(12)": "--set prior.kernel.period.near=12",
    "as in Normal(scale=10)": 'as in { name = "normal", scale = 10 }',
    "whose key is ...": "under [prior]",
    "data=True": "--rows",
    "data=False": "--no-rows",
}


def as_flags(message: str) -> str:
    """A message of the Python interface, with its keywords spelled as flags.

    >>> as_flags('Fit with missing="drop", or try target_accept=0.99.')
    'Fit with --missing drop, or try --target-accept 0.99.'
    """
    for python, plain in PHRASES.items():
        message = message.replace(python, plain)
    return KEYWORD.sub(
        lambda m: f"--{m[1].replace('_', '-')} {m[3] or m[4] or ''}".strip(), message
    )


def show_table(table: pd.DataFrame) -> None:
    """Print a table, with its notes in the words of the flags."""
    table.attrs["notes"] = [as_flags(note) for note in table.attrs.get("notes", [])]
    click.echo(repr(table).replace("to_string() shows each.", "--summary writes each."))


def is_quiet() -> bool:
    return bool(click.get_current_context().params["quiet"])


def say(message: str) -> None:
    """Report a step, unless the command is --quiet."""
    if not is_quiet():
        click.echo(message, err=True)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Show each warning once, and a user's mistake without a traceback."""
    shown: set[str] = set()

    def show(message: object, *_: object, **__: object) -> None:
        text = as_flags(str(message))
        if text not in shown and len(shown) <= MAX_WARNINGS:
            shown.add(text)
            text = text if len(shown) <= MAX_WARNINGS else "Further warnings are not shown."
            click.echo(f"Warning: {text}", err=True)

    with warnings.catch_warnings():
        for category in (DataWarning, ConvergenceWarning):
            warnings.simplefilter("always", category)
        warnings.showwarning = show
        try:
            yield
        except (InputError, UnknownKeyword) as error:
            raise click.ClickException(as_flags(str(error))) from None
        except MemoryError:
            raise click.ClickException(
                "The memory ran out. A linear model with normal noise can --stream any number of "
                "rows. Otherwise give fewer rows or columns."
            ) from None
        except OSError as error:
            if error.errno == errno.EPIPE:  # as under `| head`, which click ends quietly
                raise
            where = f": {error.filename}" if error.filename else ""
            raise click.ClickException(f"{error.strerror or error}{where}.") from None
