"""A fit in plain sentences, for a reader who did not make it."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.factors import Factor, Numeric
from bayeslin.errors import Doubt, counted, listing
from bayeslin.inference.engines.convergence import WORST_R_HAT
from bayeslin.results.fit import Fit

PRIORS = {
    "Flat": "The prior is flat: it prefers no coefficient to any other.",
    "Normal": "A normal prior (ridge) pulls every coefficient a little towards {centre}, which "
    "guards against reading too much into noise.",
    "Laplace": "A Laplace prior (lasso) pulls weak coefficients close to {centre}, and lets a few "
    "strong ones stand.",
    "ElasticNet": "An elastic net prior pulls weak coefficients close to {centre}, and shares an "
    "effect among columns that move together.",
    "Horseshoe": "A horseshoe prior expects most coefficients to be almost zero, and leaves the "
    "few strong ones nearly as they are.",
    "GP": "A Gaussian process prior prefers smooth curves, and fixes no shape beforehand.",
}
NOISE = {
    "NormalNoise": "normal noise",
    "StudentT": "Student's t noise, whose heavy tails make outliers count for little",
    "Huber": "Huber noise, which limits the pull of an outlier",
}
METHODS = {
    "conjugate": "The posterior was computed exactly.",
    "nuts": "The posterior was sampled by the No-U-Turn sampler.",
    "gibbs": "The posterior was sampled by a Gibbs sampler.",
    "map": "The estimates are the posterior's most probable point.",
    "svi": "The estimates are the posterior's most probable point, found by variational inference.",
    "ols": "The estimates are those of least squares.",
    "mle": "The estimates are those of maximum likelihood.",
}
APPROXIMATED = "The posterior was approximated by variational inference, and may be too narrow."
MAX_EFFECTS = 5

Change = tuple[str, bool]  # what changes, and whether it is a number or a level


def number(value: Any, digits: int = 4) -> str:
    """A few significant digits, with no exponent for everyday sizes.

    >>> [number(x) for x in (123456.7, 0.0123456, 2e-9, np.nan)]
    ['123,457', '0.01235', '2e-09', '']
    """
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if 10**digits / 10 <= abs(value) < 1e12 else f"{value + 0.0:.{digits}g}"


def the_model(fit: Fit) -> list[str]:
    model, encoder, count = fit.model, fit.model.design.encoder, len(fit.names)
    form = "a smooth function" if model.kind == "gp" else "a weighted sum"
    form = f"{form} of {counted(count, 'column')}" if count else "a constant"
    noise = NOISE.get(type(model.likelihood).__name__, "noise")
    centre = "zero" if getattr(model.prior, "loc", None) is None else "its stated value"
    prior = PRIORS.get(type(model.prior).__name__, "").format(centre=centre)
    if components := model.prior.principal_components:
        prior = f"Only the first {components} principal directions of the columns are used."
    if free := getattr(model.prior, "free", ()):
        prior += f" It leaves these alone: {', '.join(map(str, free))}."
    if wide := getattr(model, "wide_names", ()):
        prior += f" These effects are too large for that, so it spares them: {listing(wide)}."
    learned = "The prior's strength was learned from the data." if "tau" in model.hypers else ""
    return [
        f"The model takes {encoder.response} to be {form}, plus {noise}. It was fitted to "
        f"{model.n:,.0f} rows. The noise has a scale (sigma) of {number(fit.sigma, 3)}.",
        f"{prior} {learned * ('tau' not in model.fixed)}",
        APPROXIMATED if _is_approximate(fit) else METHODS.get(fit.method, ""),
    ]


def _is_approximate(fit: Fit) -> bool:
    return fit.method == "svi" and fit.posterior.has_draws


def main_effects(fit: Fit, summary: Any) -> list[str]:
    """The largest effects for one sd of their column, among those whose sign is clear."""
    if fit.model.kind != "linear" or not fit.names or "intercept" in fit.model.fixed:
        return []  # without an intercept, a level's coefficient is no difference
    encoder, found = fit.model.design.encoder, []
    changes = _changes(encoder)
    table = summary.loc[fit.model.labels("coef")].reset_index(drop=True).loc[list(changes)]
    clear = table.lower * table.upper > 0 if "lower" in table else table.estimate != 0
    order = table.per_sd[clear].abs().sort_values(ascending=False).index[:MAX_EFFECTS]
    for j, row in table.loc[order].iterrows():
        (change, is_numeric), step = changes[j], 1
        if is_numeric:  # one unit says little of a column that runs to thousands
            step = 10 ** int(np.log10(max(fit.model.scaling.sd[j] / 10, 1)))
            change = f"A rise of {step:,} in {change}"
        ends = sorted(step * np.abs([row.lower, row.upper])) if "lower" in table else []
        interval = f" ({' to '.join(number(end, 3) for end in ends)})" if ends else ""
        size, way = number(step * abs(row.estimate), 3), "more" if row.estimate > 0 else "less"
        found.append(f"{change} goes with {size}{interval} {way} of {encoder.response}.")
    return found


def _changes(encoder: Encoder) -> dict[int, Change]:
    """For each column that can move alone: none of a product or a curve."""
    if (recipe := encoder.recipe) is None:
        return {j: (name, True) for j, name in enumerate(encoder.names)}
    factors = [[recipe.factors[j] for j in block.factors] for block in recipe.blocks]
    uses = Counter(name for each in factors for f in each for name in f.expression.columns)
    found: dict[int, Change] = {}
    start = 0
    for (first, *others), (term, names, _) in zip(factors, recipe.groups(), strict=False):
        if not others and all(uses[name] == 1 for name in first.expression.columns):
            found.update(enumerate(_steps(term, first), start))
        start += len(names)
    return found


def _steps(term: str, factor: Factor) -> list[Change]:
    if isinstance(factor, Numeric):
        return [(term, True)] * (len(factor.suffixes) == 1)
    base, levels = factor.levels[factor.reference], () if factor.contrasts else factor.levels
    return [(f"For {term}, {level} in place of {base}", False) for level in levels if level != base]


class Convergence(NamedTuple):
    is_doubtful: bool
    sentences: list[str]


def convergence(fit: Fit, summary: Any) -> Convergence:
    """A method that has a complaint leaves it among the fit's notes."""
    complaints = [note for note in fit.posterior.notes if isinstance(note, Doubt)]
    if fit.method in ("conjugate", "ols"):
        found = "The answer has a closed form, so there is nothing to converge."
    elif fit.is_mcmc:
        found = _the_chains(fit, summary)
    else:
        found = "The answer comes from an optimizer." + " It converged." * (not complaints)
    return Convergence(bool(complaints), [found, *complaints])


def _the_chains(fit: Fit, summary: Any) -> str:
    chains = fit.posterior.chains
    count, draws = chains.values["sigma"].shape[:2]
    diverged = int(np.sum(chains.stats.get("diverging", 0)))
    r_hat = summary.r_hat.max()
    agreement = (
        f" The largest R-hat is {r_hat:.3f}: it is 1 where chains agree, and a worry above "
        f"{WORST_R_HAT}."
    )
    return (
        f"The sampler made {counted(count, 'chain')} of {draws:,} draws, of which "
        f"{diverged or 'none'} diverged.{agreement * bool(np.isfinite(r_hat))} The least "
        f"effective sample size is {summary.ess.min():,.0f}, where 400 is enough."
    )
