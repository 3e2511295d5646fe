"""The largest linear problems that each method takes, checked before any work is done.

The size of the summary, which bounds them all, is checked where it is made.
"""

from collections.abc import Mapping

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, UnsupportedError
from bayeslin.model.families.base import Family
from bayeslin.model.priors.base import LinearPrior
from bayeslin.model.priors.density import GlobalLocal, Penalty
from bayeslin.posteriors.draws_limit import require_room_for_draws

MAX_FACTORED = 10**10  # min(rows, columns)^2 * columns, where every step pays that
MAX_REWEIGHTED = 250_000_000  # rows * columns under robust noise
MAX_REREAD = 50_000_000  # the same for a sampler or a guide, whose every step reads the rows
ESTIMATES = ("map", "mle", "ols")


def require_within_limits(
    design: Design,
    prior: LinearPrior,
    likelihood: Family,
    method: str,
    options: Mapping[str, object],
) -> None:
    columns, density = len(design.encoder.names), prior.density("tau", 1.0)
    rows = len(design.source if isinstance(design.source, Rows) else design.moments.root)
    is_estimate = method in ESTIMATES or (method == "svi" and not _has_guide(options))
    if not likelihood.is_normal:
        _require_rereadable(design, likelihood, is_estimate)
    work = min(rows, columns) ** 2 * columns
    if (method == "gibbs" or isinstance(density, GlobalLocal)) and work > MAX_FACTORED:
        raise InputError(
            f"Under method='gibbs' or the horseshoe, each step costs min(rows, columns)^2 * "
            f"columns. With {columns:,} columns that is {work:,}, and the limit is "
            f"{MAX_FACTORED:,}. Use prior='laplace' with method='nuts' or method='map'."
        )
    is_exact = likelihood.is_normal and isinstance(density, Penalty) and density.l1_ratio == 0
    if not (is_estimate or method == "conjugate" or (method == "auto" and is_exact)):
        require_room_for_draws(columns, options.get("chains", 4), options.get("draws", 1000))


def _has_guide(options: Mapping[str, object]) -> bool:
    return str(options.get("guide", "delta")).strip().lower() != "delta"


def _require_rereadable(design: Design, likelihood: Family, is_estimate: bool) -> None:
    if not design.has_rows:
        raise UnsupportedError(
            f"The likelihood {likelihood} needs each of the rows, and only their summary was "
            "kept. Use likelihood='normal', or fit a sample of the rows that fits in memory."
        )
    rows, columns = design.rows.X.shape
    most = MAX_REWEIGHTED if is_estimate else MAX_REREAD
    if rows * columns > most:
        mode = ", or method='map' for the mode" if rows * columns <= MAX_REWEIGHTED else ""
        raise InputError(
            f"The likelihood {likelihood} reads every row at every step, and {rows:,} rows of "
            f"{columns:,} columns pass this method's limit of {most:,} numbers. Use "
            "likelihood='normal' with "
            f"method='conjugate' or method='nuts', which read the rows once{mode}."
        )
