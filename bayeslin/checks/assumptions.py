"""The assumptions of a regression, each checked against the residuals."""

import textwrap

import numpy as np
import pandas as pd
from scipy import stats

from bayeslin.checks import noise, patterns
from bayeslin.checks.collinearity import collinearity
from bayeslin.checks.evidence import ALPHA, FLAGGED, NOT_APPLICABLE, Evidence, Finding
from bayeslin.checks.inputs import line_plus_noise, named, require
from bayeslin.posteriors.base import Collapsed
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table

CHECKS = {
    "linearity": patterns.linearity,
    "independence": noise.independence,
    "normality": noise.normality,
    "homoscedasticity": patterns.homoscedasticity,
    "collinearity": collinearity,
    "outliers": noise.outliers,
}
MIN_ROWS = 8
MIN_LEFT = 4  # residual degrees of freedom


class Assumptions(Table):
    """A pandas table with a row for each assumption."""

    @property
    def flagged(self) -> set[str]:
        """The assumptions that fail."""
        return set(self.index[self["verdict"] == FLAGGED])

    def __repr__(self) -> str:
        lines = list(self.attrs.get("header", []))
        for name, row in self.iterrows():
            lines.append(f"{name}: {row['verdict']}")
            details = [row["evidence"]]
            if row["at_fault"]:
                details.append(f"At fault: {named(row['at_fault'])}.")
            details += [f"Next: {row['next_step']}"] * bool(row["next_step"])
            lines += [textwrap.indent(textwrap.fill(text, 92), "    ") for text in details]
        return "\n".join([*lines, *(textwrap.fill(note, 96) for note in self._notes())])

    def _repr_html_(self) -> str:
        shown = Table(self.assign(at_fault=[named(labels) for labels in self["at_fault"]]))
        shown.attrs = self.attrs
        with pd.option_context("display.max_colwidth", None):
            return shown._repr_html_()


def check(fit: Fit) -> Assumptions:
    """Test what the model assumes, and say what to do where it fails.

    The rows are `linearity`, `independence` (in row order), `normality` (the noise follows the
    stated likelihood), `homoscedasticity`, `collinearity` and `outliers`. Each has a `verdict`
    ("ok", "flagged" or "does not apply"), the `evidence` with its `p_value`, the columns or
    rows `at_fault`, and a `next_step`. `.flagged` is the set of those that fail.

    A flag needs p < 0.01 and a departure large enough to matter, so clean data of any size
    seldom raise one.

    Examples
    --------
    >>> import bayeslin as bl
    >>> rng = np.random.default_rng(0)
    >>> x, noise = rng.uniform(-2, 2, 200), rng.normal(size=200)
    >>> table = check(bl.fit(x, x**2 + noise))
    >>> "linearity" in table.flagged, table.loc["linearity", "at_fault"]
    (True, ('x0',))
    """
    if not isinstance(require(fit).posterior, Collapsed):
        line_plus_noise(fit)
    evidence = Evidence(fit)
    obstacle = _obstacle(evidence)
    findings = {
        name: Finding(NOT_APPLICABLE, obstacle)
        if obstacle and name != "collinearity"
        else test(evidence)
        for name, test in CHECKS.items()
    }
    table = Assumptions(list(findings.values()), index=list(findings))
    outcome = f"{len(table.flagged)} of {len(table)} flagged" if table.flagged else "none flagged"
    header = f"Assumptions of the fit of {fit.model.design.encoder.response}: {outcome}"
    table.attrs = {"header": [header], "notes": [] if obstacle else _notes(evidence, table)}
    return table


def _obstacle(evidence: Evidence) -> str:
    """Why the residuals can show nothing, if that is so."""
    if evidence.rows.counts.sum() < MIN_ROWS:
        return f"It takes at least {MIN_ROWS} rows."
    if evidence.residuals.scale == 0:
        return "The model fits y exactly, so there is no noise to examine."
    if evidence.dof < MIN_LEFT and not (evidence.is_wide or evidence.is_curve):
        return "There are too few rows for these columns. Fit with a prior, such as 'normal'."
    return ""


def _notes(evidence: Evidence, table: Assumptions) -> list[str]:
    fit, notes = evidence.fit, []
    if len(table.flagged - {"collinearity"}) > 1:
        notes.append("One fault can raise several flags. Mend outliers and linearity first.")
    if evidence.is_wide:
        notes.append(
            "With so many columns, each row's residual is its error when predicted from the "
            "others. That holds signal as well as noise, so only large departures show."
        )
    if evidence.is_sampled:
        notes.append(
            f"Linearity and homoscedasticity use a random subsample of {evidence.most:,} rows."
        )
    if round(fit.model.n) > noise.SHAPIRO_ROWS:
        notes.append(f"Normality uses a random subsample of {noise.SHAPIRO_ROWS:,} rows.")
    if "sigma" in fit.model.fixed and not (evidence.is_wide or evidence.is_robust):
        ratio, dof = evidence.residuals.scale / fit.sigma, evidence.dof
        below = stats.chi2.cdf(dof * ratio**2, dof)
        if min(below, 1 - below) < ALPHA / 2 and abs(np.log(ratio)) > np.log(patterns.MIN_RATIO):
            notes.append(
                f"sigma is fixed at {fit.sigma:.3g}, but the residuals have an sd of "
                f"{evidence.residuals.scale:.3g}. Leave sigma out to have it learned."
            )
    return notes
