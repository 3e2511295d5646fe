"""The commands. Each imports its work only when it runs, so that --help is instant."""

from pathlib import Path
from typing import Any

import click

from bayeslin import __version__
from bayeslin.cli import flags
from bayeslin.cli.flags import PATH, flag
from bayeslin.cli.messages import plain_messages


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="bayeslin")
def main() -> None:
    """Bayesian regression on CSV, Parquet and Excel files.

    \b
      bayeslin fit houses.csv -y price -o fit.nc
      bayeslin predict fit.nc new.csv -o prices.csv
      bayeslin report fit.nc -o report.html
    """


@main.command()
@click.argument("data", type=PATH, required=False)
@flag("-c", "--config", type=PATH, help="A TOML file of settings. Flags take precedence.")
@flags.model
@flags.change
@flag("-o", "--output", type=PATH, help="Save the fit here, as in fit.nc.")
@flag("--rows/--no-rows", help="Whether the saved fit holds the training rows. By default it does.")
@flag("--summary", type=PATH, help="Write the estimates to this table, and not to the screen.")
@flag("--report", type=PATH, help="Write an HTML report here.")
@flags.held_out
@flags.level
@flag("--stream/--no-stream", help="Keep only a summary of the rows. By default, above 100 MB.")
@flags.scheduler
@flags.file
@flags.quiet
@plain_messages()
def fit(data: Path | None, config: Path | None, **given: Any) -> None:
    """Fit a model, and print its estimates.

    DATA is a CSV, TSV, Parquet or Excel file, a folder of them, or a TOML config that names one.

    \b
      bayeslin fit houses.csv -y price --missing fill -o fit.nc
      bayeslin fit houses.csv -f "log(price) ~ area + district" --prior lasso
      bayeslin fit configs/lasso.toml --report report.html
    """
    from bayeslin.cli.config import is_config, settings_of
    from bayeslin.cli.fitting import run_fit

    if data and is_config(data) and not config:
        data, config = None, data
    run_fit(settings_of(config, data=data, **given))


@main.command()
@click.argument("fit", type=PATH)
@click.argument("data", type=PATH)
@flag("-o", "--output", type=PATH, help="A .csv, .tsv or .parquet file. By default, the screen.")
@flags.columns("--keep", "A column to copy beside the predictions, such as an id.")
@flags.level
@flag("--noise/--no-noise", default=True, help="Intervals for a new row (default) or for its mean.")
@flags.new_weights
@flags.scheduler
@flags.file
@flags.quiet
@plain_messages()
def predict(fit: Path, data: Path, keep: tuple[str, ...], noise: bool, **given: Any) -> None:
    """Predict each row of a table from a saved fit.

    DATA is a file or a folder, of any size. The result has the mean, sd, lower and upper of
    each row, in order.
    """
    from bayeslin.cli.config import settings_of
    from bayeslin.cli.predicting import run_predict

    run_predict(fit, settings_of(None, data=data, **given), keep, noise)


@main.command()
@click.argument("fit", type=PATH)
@flag("-o", "--output", type=PATH, help="The HTML file. By default, standard output.")
@flags.held_out
@flags.new_weights
@flags.level
@flags.file
@flags.quiet
@plain_messages()
def report(fit: Path, **given: Any) -> None:
    """Describe a saved fit in one HTML file that needs nothing else."""
    from bayeslin.cli.config import settings_of
    from bayeslin.cli.report import run_report

    run_report(fit, settings_of(None, **given))


@main.command()
@click.argument("fits", type=PATH, nargs=-1)
@flag("-c", "--config", type=PATH, help="A TOML file with a [models.NAME] table for each model.")
@flag("--data", type=PATH, help="The table to fit the config's models to.")
@flags.change
@flag("-o", "--output", type=PATH, help="A .csv, .tsv or .parquet file. By default, the screen.")
@flags.held_out
@flags.new_weights
@flags.file
@flags.quiet
@plain_messages()
def compare(fits: tuple[Path, ...], config: Path | None, **given: Any) -> None:
    """Rank models by how well they predict rows that were left out.

    FITS are two or more saved fits, or a TOML config. The ranking is by leave-one-out
    cross-validation, or by the rows of --held-out.
    """
    from bayeslin.cli.comparing import run_compare
    from bayeslin.cli.config import is_config, settings_of

    if fits and is_config(fits[0]) and not config:
        config, fits = fits[0], fits[1:]
    run_compare(fits, settings_of(config, **given))
