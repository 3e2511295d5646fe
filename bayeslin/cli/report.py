"""One HTML file about a fit. Its pictures are inside it, and it has no script."""

import base64
import io
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
import pandas as pd

from bayeslin import __version__
from bayeslin.checks.assumptions import check
from bayeslin.checks.inputs import named
from bayeslin.checks.least_squares import compare_ols
from bayeslin.cli import words
from bayeslin.cli.config import Settings
from bayeslin.cli.inputs import held_out_rows, input_paths, load_fit
from bayeslin.cli.messages import as_flags
from bayeslin.cli.outputs import check_outputs, write_text
from bayeslin.errors import InputError
from bayeslin.model.families.noise import Noise
from bayeslin.results.fit import Fit

MAX_ROWS = 2_000  # of a table
SHOWN_ROWS = 25  # a longer table is folded away
DPI = 130
HEADINGS = {
    "ols": "least squares",
    "ols_lower": "from",
    "ols_upper": "to",
    "lower": "from",
    "upper": "to",
    "per_sd": "for one sd",
    "p_positive": "P(above 0)",
    "r_hat": "R-hat",
    "ess": "ESS",
    "rmse": "RMSE",
    "r2": "R\N{SUPERSCRIPT TWO}",
    "log_density": "log density",
    **{f"coverage_{level}": f"inside {level}%" for level in (50, 80, 95)},
}
FORMATS = {"p_positive": "{:.3f}", "r_hat": "{:.3f}", "ess": "{:,.0f}", "distance": "{:.2f}"}
NO_ROWS = "The fit holds no training rows: it was streamed, or saved without them."


class Picture(NamedTuple):
    data: str  # a PNG in base 64
    width: int  # in CSS pixels
    caption: str


class Grid(NamedTuple):
    """A table as text."""

    headings: list[str]
    rows: list[tuple[str, list[str]]]
    notes: list[str]


def run_report(path: Path, settings: Settings) -> None:
    check_outputs({"report": settings.get("output")}, [path, *input_paths(settings)])
    fit = load_fit(path)
    rows = held_out_rows(settings, fit)
    write_text(settings.get("output"), report_of(fit, settings.get("level", 0.95), rows))


def report_of(fit: Fit, level: float, held_out: Settings) -> str:
    """The page. A part that this kind of fit cannot have says why."""
    summary, model = fit.summary(level), fit.model
    is_linear, has_rows = "coef" in model.parameters, model.design.has_rows
    coefficients = [*model.labels("coef"), "intercept"] if is_linear else []
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayeslin.cli", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"listing": named, "as_flags": as_flags}
    response, adds_noise = model.design.encoder.response, isinstance(model.likelihood, Noise)
    is_robust = adds_noise and not model.likelihood.is_normal
    others = summary.drop(index=coefficients, columns=["per_sd", "p_positive"], errors="ignore")
    return environment.get_template("report.html").render(
        version=__version__,
        response=response,
        predictor=response if adds_noise else "the linear predictor",
        level=f"{100 * level:g}%",
        has_spread=fit.posterior.has_spread,
        shown_rows=SHOWN_ROWS,
        sentences=words.the_model(fit),
        effects=words.main_effects(fit, summary),
        priors=fit.describe(),
        notes=summary.attrs["notes"],
        coefficients=_coefficients(fit, summary, level) if is_linear else None,
        others=_grid(others.dropna(axis=1, how="all"), []),
        checks=_or_why(check, fit) if has_rows else NO_ROWS,
        discounted=_grid(fit.discounted(), []) if is_robust and has_rows else None,
        scores=_scores(fit, held_out) if held_out else None,
        convergence=words.convergence(fit, summary),
        pictures=_pictures(fit, level, held_out),
    )


def _or_why[**Arguments, Result](
    function: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs
) -> Result | str:
    """The result, or the reason that this fit has none."""
    try:
        return function(*arguments, **options)
    except InputError as error:
        return as_flags(str(error))


def _coefficients(fit: Fit, summary: pd.DataFrame, level: float) -> Grid:
    beside = _or_why(compare_ols, fit, level)
    if isinstance(beside, str):
        terms = summary.index.isin([*fit.model.labels("coef"), "intercept"])
        return _grid(summary[terms], [f"Least squares is not shown. {beside}"])
    order = ["estimate", "lower", "upper", "ols", "ols_lower", "ols_upper", "distance"]
    table = beside[[name for name in order if name in beside]]
    return _grid(table, beside.attrs["notes"])


def _scores(fit: Fit, held_out: Settings) -> Grid:
    return _grid(fit.score(**held_out).to_frame("held-out rows").T, [])


def _grid(table: pd.DataFrame, notes: list[str]) -> Grid:
    def text(column: str, value: float) -> str:
        form = "{:.1%}" if column.startswith("coverage") else FORMATS.get(column)
        shown = form.format(value) if form and np.isfinite(value) else words.number(value)
        return shown.replace("-", "\N{MINUS SIGN}")

    cells = table.iloc[:MAX_ROWS]
    rows = [(str(label), [text(*cell) for cell in row.items()]) for label, row in cells.iterrows()]
    if len(table) > MAX_ROWS:
        notes = [f"These are the first {MAX_ROWS:,} of {len(table):,} rows.", *notes]
    return Grid([HEADINGS.get(name, name) for name in table], rows, notes)


def _pictures(fit: Fit, level: float, held_out: Settings) -> dict[str, list[Picture | str]]:
    """By section. A plot that this kind of fit lacks is left out."""
    import matplotlib

    matplotlib.use("Agg")  # the command needs no display
    from bayeslin import plot

    sections = ("coefficients", "predictions", "checks", "convergence")
    found: dict[str, list[Picture | str]] = {section: [] for section in sections}

    def add(section: str, caption: str, draw: Callable[..., object], **options: object) -> None:
        axes = _or_why(draw, fit, **options)
        found[section].append(axes if isinstance(axes, str) else _picture(axes, caption))

    has_rows, rows = fit.model.design.has_rows, "held-out rows" if held_out else "training rows"
    if "coef" in fit.model.parameters and fit.names:
        caption = "The effect of one sd of each column, so that different units can be compared."
        add("coefficients", caption, plot.coef, level=level)
    if has_rows or held_out:
        caption = f"The predictions and the {rows}."
        add("predictions", caption, plot.predictive, level=level, **held_out)
        caption = f"Data simulated from the model should be spread as the {rows} are."
        add("predictions", caption, plot.ppc, **held_out)
        if fit.posterior.has_spread:
            caption = f"Intervals should hold the {rows} as often as they claim to."
            add("predictions", caption, plot.calibration, **held_out)
    else:
        found["predictions"].append(f"{NO_ROWS} Give --held-out to plot other rows.")
    if has_rows:
        add("checks", "What the model leaves unexplained should show no pattern.", plot.residuals)
    if fit.is_mcmc:
        add("convergence", "Chains that agree overlap, and look like noise.", plot.trace)
    return found


def _picture(axes: object, caption: str) -> Picture:
    import matplotlib.pyplot as plt

    figure, png = np.array(axes).flat[0].get_figure(root=True), io.BytesIO()
    figure.set_dpi(DPI)
    figure.canvas.print_png(png, metadata={"Software": None})  # savefig would draw it twice
    plt.close(figure)
    return Picture(
        base64.b64encode(png.getvalue()).decode(), round(88 * figure.get_figwidth()), caption
    )
