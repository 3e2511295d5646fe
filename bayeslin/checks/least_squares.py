"""A linear fit beside least squares on the same data."""

import numpy as np

from bayeslin.checks.inputs import line_plus_noise
from bayeslin.data.design import Design
from bayeslin.errors import fraction, listing
from bayeslin.gaussian.system import System, system_of
from bayeslin.inference.ols import least_squares
from bayeslin.model.distributions import standard as dist
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.flat import Flat
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table, summary_table


def flat_system(design: Design, intercept: bool) -> System:
    """The least-squares problem of these data."""
    level = dist.Flat() if intercept else 0.0
    return system_of(LinearModel.build(design, Flat(), NormalNoise(), level, None, True))


def compare_ols(fit: Fit, level: float = 0.95) -> Table:
    """A pandas table that shows what the prior did to each coefficient.

    `ols` is the least-squares estimate, which is also maximum likelihood under normal noise.
    `distance` is the fit's estimate minus that, in the standard errors of least squares.
    `attrs["shrinkage"]` is the fraction by which the standardized coefficients are shorter.

    Examples
    --------
    >>> import bayeslin as bl
    >>> same = bl.fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols")
    >>> compare_ols(same).attrs["shrinkage"]
    0.0
    """
    model = line_plus_noise(fit)
    intercept = "intercept" not in model.fixed
    system = flat_system(model.design, intercept)
    baseline = least_squares(system)
    terms = intercept + len(fit.names)
    theirs = summary_table(baseline, fraction("level", level)).iloc[:terms]
    ours = fit.summary(level).iloc[:terms]

    names = {"estimate": "ols", "lower": "ols_lower", "upper": "ols_upper"}
    columns = {new: theirs[old].to_numpy() for old, new in names.items() if old in theirs}
    columns |= {name: ours[name].to_numpy() for name in names if name in ours}
    if "sd" in theirs:
        errors = theirs["sd"].where(theirs["sd"] > 0).to_numpy()
        columns["distance"] = (columns["estimate"] - columns["ols"]) / errors
    columns |= {name: ours[name].to_numpy() for name in ("r_hat", "ess") if name in ours}
    table = Table(columns, index=ours.index)

    spread = model.scaling.spread
    before, after = (np.linalg.norm(c * spread) for c in (baseline.estimates["coef"], fit.coef))
    shrinkage = float(1 - after / before) if before else 0.0
    change = f"{abs(shrinkage):.1%} {'shorter' if shrinkage >= 0 else 'longer'}"
    notes = [f"The standardized coefficients are {change} than those of least squares."]
    if system.dependent:
        notes.append(
            f"Least squares is not unique, as {listing(system.dependent, 6)} are linearly "
            "dependent. The solution of least norm is shown."
        )
    header = [f"Least squares beside {fit.method}, with {100 * level:g}% intervals"]
    table.attrs = {"header": header, "notes": notes, "shrinkage": shrinkage}
    return table
