"""Is the noise independent, of the stated shape, and free of outliers?"""

from dataclasses import replace

import numpy as np
from scipy import special, stats

from bayeslin.checks.evidence import ALPHA, BINARY, NOT_APPLICABLE, Evidence, Finding, judged
from bayeslin.checks.inputs import copies, labels_at, named_rows
from bayeslin.model.linear import LinearModel

MIN_CORRELATION = 0.1  # it makes the standard error of a mean 10% too small
MIN_MISFIT = 0.01  # of 1 - W: about a skewness of 0.4, or a t with 7 degrees of freedom
SHAPIRO_ROWS = 5_000  # as far as SciPy's p-value holds
MAX_OUTLYING = 0.2  # the share of the rows that can be outliers
MIN_SHARE = 0.01  # of the squared residuals, for outliers to matter
GROSS = 1.5  # an outlier this many times further out than clean rows reach always matters


def independence(evidence: Evidence) -> Finding:
    """Durbin and Watson's test, as the correlation of each residual with the next."""
    if np.any(evidence.rows.counts != 1):
        return Finding(NOT_APPLICABLE, "Rows given with counts have no order.")
    if evidence.is_sorted:
        return Finding(NOT_APPLICABLE, "The rows are sorted by the response.")
    errors = evidence.errors
    if evidence.has_intercept:
        root = np.sqrt(evidence.rows.weights)
        errors = errors - root * (root @ errors) / (root @ root)
    r = errors[1:] @ errors[:-1] / (errors @ errors)
    mean, sd = 0.0, len(errors) ** -0.5
    if not (evidence.is_curve or evidence.is_sampled):
        mean, sd = _null_correlation(evidence.basis)
    # A curve through the rows makes neighbours' residuals alternate, so only r > 0 counts.
    excess = r if evidence.is_curve else abs(r - mean)
    return judged(
        (2 - evidence.is_curve) * special.ndtr(-excess / sd),
        excess >= MIN_CORRELATION,
        f"Each residual has a correlation of {r:.2f} with the next row's.",
        (),
        "If the order is time or place, add it as a column, with bs(t, df=8) in a formula or "
        "with prior='gp'. If rows come in groups, add the group. Until then, distrust intervals.",
    )


def _null_correlation(Q: np.ndarray) -> tuple[float, float]:
    """The mean and sd of `e'Ae / e'e`, where A averages neighbours and cov(e) = I - QQ'."""
    n, dof = len(Q), len(Q) - np.sum(Q**2)
    mean = -np.sum(Q[1:] * Q[:-1]) / dof
    BQ = -mean * Q  # with B = A - mean * I
    BQ[1:] += Q[:-1] / 2
    BQ[:-1] += Q[1:] / 2
    trace = (n - 1) / 2 + n * mean**2 - 2 * np.sum(BQ**2) + np.sum((Q.T @ BQ) ** 2)
    return float(mean), float(np.sqrt(2 * max(trace, 1e-300)) / dof)


def normality(evidence: Evidence) -> Finding:
    """Shapiro and Wilk's test, once the likelihood has carried the residuals to the normal."""
    counts = evidence.rows.counts * evidence.residuals.informative
    which = copies(counts, SHAPIRO_ROWS, evidence.fit.seed)
    scores = evidence.scores[which]
    if len(scores) < 3 or np.ptp(scores) < 1e-9:
        return Finding(NOT_APPLICABLE, "The residuals are all the same.")
    W, p = stats.shapiro(scores)
    skew, kurtosis = stats.skew(scores), stats.kurtosis(scores)
    text = f"Shapiro-Wilk W = {W:.3f}, skewness {skew:.2f}, excess kurtosis {kurtosis:.2f}"
    text += ", against the stated likelihood." if evidence.is_robust else "."
    if evidence.is_robust and p < ALPHA:
        plain = stats.shapiro(evidence.residuals.z[which])
        if plain.pvalue >= ALPHA or 1 - plain.statistic < MIN_MISFIT:
            text = "The noise looks normal, on which a robust likelihood loses little."
            return judged(plain.pvalue, False, text)
    if evidence.is_binary:
        step = BINARY
    elif skew**2 / 6 > kurtosis**2 / 24 or (abs(skew) > 1 and _is_lopsided(scores)):
        step = "The noise is skewed: look for a missing column, or for a limit at which y piles up."
        if skew > 0 and evidence.transformed:
            step = f"The noise is skewed to the right: model {evidence.transformed} in a formula."
    elif kurtosis > 0:
        step = f"The tails are heavy: {_robust_step(evidence)}."
    else:
        step = "The tails are light, as when a grouping is left out: add it as a column."
    return judged(p, 1 - W >= MIN_MISFIT, text, (), step)


def _is_lopsided(scores: np.ndarray) -> bool:
    """Whether the bulk is skewed too, and not only a few outliers."""
    low, middle, high = np.quantile(scores, [0.1, 0.5, 0.9])
    return bool(abs(high + low - 2 * middle) > 0.2 * (high - low))


def _robust_step(evidence: Evidence) -> str:
    if not isinstance(evidence.fit.model, LinearModel):
        return "lower the weights= of the far rows, or fit splines with likelihood='student_t'"
    if not evidence.is_robust:
        return "fit with likelihood='student_t'"
    if evidence.fit.model.likelihood.hypers().keys() - evidence.fit.model.fixed:
        return "look for a missing column, or leave the far rows out"
    return "use likelihood='student_t' with df learned, or leave the far rows out"


def outliers(evidence: Evidence) -> Finding:
    """Rows further out than the furthest should be, by Bonferroni's bound."""
    residuals, rows = evidence.residuals, evidence.rows
    size = np.abs(evidence.scores)
    order = np.argsort(-size, kind="stable")
    order = order[
        : max(np.searchsorted(np.cumsum(rows.counts[order]), MAX_OUTLYING * rows.counts.sum()), 1)
    ]
    order = order[size[order] >= min(1.0, size[order[0]])]
    far, p = _distances(evidence, order)
    beyond = np.flatnonzero(p < ALPHA / np.where(np.arange(len(p)) == 0, 1, 4))
    if not len(beyond):
        label = named_rows(labels_at(rows, order[:1]))
        return judged(p[0], False, f"The furthest is {label}, {far[0]:.1f} sds out.")
    found, far = order[: beyond[-1] + 1], far[: beyond[-1] + 1]
    if not (evidence.is_robust or evidence.is_curve or evidence.is_wide):
        found, far = _confirmed(evidence, found)
    leverage, squares = residuals.leverage[found], rows.counts * size**2
    moves_fit = np.any(size[found] ** 2 * leverage >= 1 - leverage)
    gross = far.max() >= GROSS * np.sqrt(2 * np.log(evidence.fit.model.n))
    matters = moves_fit or gross or squares[found].sum() >= MIN_SHARE * squares.sum()
    return judged(
        p[beyond].min(),
        bool(matters),
        f"Beyond what chance allows: {len(found):,} of the rows, up to {far.max():.1f} sds out.",
        labels_at(rows, found[np.argsort(-far, kind="stable")]),
        BINARY
        if evidence.is_binary
        else f"Look for errors in these rows. If they are real, {_robust_step(evidence)}.",
    )


def _distances(evidence: Evidence, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far out each of these rows is, and the chance that any row would be so far.

    Under normal noise each is measured by the sd of the nearer rows alone, as in Rosner (1983),
    so that outliers cannot hide one another. The first is the externally studentized residual.
    """
    counts, size = evidence.rows.counts[order], np.abs(evidence.scores[order])
    one = np.minimum(counts, 1)
    remaining = evidence.fit.model.n - np.cumsum(counts) + one
    if evidence.is_robust:
        return size, 2 * remaining * special.ndtr(-size)
    left, dof, total = 1 - evidence.residuals.leverage[order], evidence.dof, evidence.dof
    if evidence.is_wide or evidence.is_curve:  # each row keeps a residual of its own
        left, dof = np.ones(len(order)), evidence.fit.model.n
        total = evidence.rows.counts @ evidence.scores**2
    pull = one * (1 - left) * evidence.residuals.informative[order]
    total = total - np.cumsum(counts * left * size**2) - pull * size**2
    rest = dof - np.cumsum(counts * left) - pull
    usable = (total > 0) & (rest >= dof / 2) | (np.arange(len(order)) == 0)
    rest = np.maximum(rest, 1)
    far = size / np.sqrt(np.maximum(total, 1e-16 * dof) / rest)
    return far, np.where(usable, 2 * remaining * stats.t.sf(far, rest), 1.0)


def _confirmed(evidence: Evidence, suspects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those still far from a fit without them. An outlier drags the fit away from good rows."""
    rows = evidence.rows
    counts = rows.counts.copy()
    counts[suspects] = 0
    smoother, some = evidence.refit(replace(rows, counts=counts)), rows.take(suspects)
    system, (fitted, leverage) = smoother.system, smoother.at(some)
    dof = max(system.dof, 1)
    sigma = max(np.sqrt(system.b @ system.b / dof), 1e-8 * evidence.residuals.scale)
    far = np.abs(some.y - fitted) * np.sqrt(some.weights / (1 + leverage)) / sigma
    kept = (2 * evidence.fit.model.n * stats.t.sf(far, dof) < ALPHA) | (far == far.max())
    return suspects[kept], far[kept]
