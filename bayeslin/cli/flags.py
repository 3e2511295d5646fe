"""The flags that commands share. Each is also a key of a config."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path, readable=False)
LEVEL = click.FloatRange(0, 1, min_open=True, max_open=True)

Command = Callable[..., None]
Flag = Callable[[Command], Command]


def flag(*names: str, help: str, **settings: Any) -> Flag:
    """A flag that is None when left out, so that a config's value stands."""
    return click.option(*names, help=help, **{"default": None, **settings})


def together(*flags: Flag) -> Flag:
    def decorate(command: Command) -> Command:
        for each in reversed(flags):
            command = each(command)
        return command

    return decorate


def columns(name: str, help: str) -> Flag:
    return flag(name, metavar="COLUMN", multiple=True, default=(), help=f"{help} Repeatable.")


level = flag("--level", type=LEVEL, metavar="SHARE", help="Of the intervals.  [default: 0.95]")
quiet = flag("-q", "--quiet", is_flag=True, default=False, help="Show no progress.")
held_out = flag("--held-out", type=PATH, help="A table of other rows, to score predictions on.")
new_weights = flag(
    "--weights", metavar="COLUMN", help="Each new row's precision, if not as fitted."
)
scheduler = flag("--scheduler", metavar="ADDRESS", help="Let this Dask scheduler's workers read.")
change = flag(
    "--set",
    "changes",
    metavar="KEY=VALUE",
    multiple=True,
    default=(),
    help="Any key of a config, such as options.tol=1e-9. Repeatable.",
)

model = together(
    flag("-y", "--response", metavar="COLUMN", help="Predict this from all the other columns."),
    flag("-f", "--formula", help="Such as 'log(price) ~ area + district'."),
    columns("--ignore", "A column that is no predictor."),
    flag("--weights", metavar="COLUMN", help="Each row's precision."),
    flag("--counts", metavar="COLUMN", help="How many times each row was seen."),
    flag("--missing", metavar="RULE", help="raise (the default), drop or fill."),
    flag(
        "--prior",
        metavar="NAME",
        help="ridge, lasso, elastic_net, horseshoe, weak, flat or gp. The default is a ridge that "
        "spares large effects. For one column's own prior, --set prior.by_name.COLUMN=weak.",
    ),
    flag("--penalty", type=float, help="A fixed strength of the prior. By default it is learned."),
    flag("--tau", type=float, help="The same, as the prior's width over sigma."),
    flag("--l1-ratio", type=float, help="The elastic net's share of lasso."),
    columns("--free", "A column or term that is not shrunk."),
    flag("--kernel", metavar="NAME", help="Of a Gaussian process, such as matern or rbf."),
    flag("--inducing", type=int, help="Inducing points, for a Gaussian process on many rows."),
    flag("--likelihood", metavar="NAME", help="normal (default), student_t or huber."),
    flag("--sigma", type=float, help="The noise's sd, if it is known."),
    flag("--intercept/--no-intercept", help="By default there is one."),
    flag("--standardize/--no-standardize", help="By default the prior acts on columns of sd 1."),
    flag("--method", metavar="NAME", help="auto, conjugate, nuts, gibbs, map, svi, ols or mle."),
    flag("--draws", type=int, help="In each chain."),
    flag("--chains", type=int, help="Of a sampler."),
    flag("--warmup", type=int, help="Steps before the draws."),
    flag("--target-accept", type=float, help="Of nuts."),
    flag("--solver", metavar="NAME", help="Of map."),
    flag("--guide", metavar="NAME", help="Of svi: delta, diagonal or full."),
    flag("--seed", type=int, help="The same seed gives the same draws."),
)

file = together(
    flag("--encoding", metavar="NAME", help="Of text that is not UTF-8, such as cp1252."),
    flag("--separator", metavar="MARK", help="One character, or tab or space."),
    flag("--decimal", metavar="MARK", help="The decimal mark."),
    flag("--thousands", metavar="MARK", help="The mark between thousands."),
    flag("--sheet", metavar="NAME", help="Of a workbook: a name, or a number from 1."),
    flag("--header-row", type=int, help="The row of the names, from 1. 0 means none."),
    flag("--first-row", type=int, help="The first row of values."),
    flag("--footer-rows", type=int, help="How many rows at the end are not data."),
    flag("--na", metavar="MARK", multiple=True, default=(), help="Means missing. Repeatable."),
    columns("--text", "A column of categories that look like numbers."),
    columns("--numbers", "A column of numbers whose leading zeros look like codes."),
    flag("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y."),
    flag("--keep-totals", is_flag=True, help="A row that looks like a total is data."),
)
