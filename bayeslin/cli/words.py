"""A fit in plain sentences, for a reader who did not make it."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.factors import Factor, Numeric
from bayeslin.errors import ConvergenceNote, counted, listing
from bayeslin.inference.engines.convergence import WORST_R_HAT
from bayeslin.model.families.noise import Noise
from bayeslin.model.linear import LinearModel
from bayeslin.results.fit import Fit
from bayeslin.results.summary import Table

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


def number(value: float, digits: int = 4) -> str:
    """A few significant digits, with no exponent for everyday sizes.

    >>> [number(x) for x in (123456.7, 0.0123456, 2e-9, np.nan)]
    ['123,457', '0.01235', '2e-09', '']
    """
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if 10**digits / 10 <= abs(value) < 1e12 else f"{value + 0.0:.{digits}g}"


def the_model(fit: Fit) -> list[str]:
    """A paragraph each on the likelihood, the priors and the method."""
    model = fit.model
    priors = _linear_priors(model) if isinstance(model, LinearModel) else [model.prior.in_words()]
    if "tau" in model.learned:
        priors.append("The prior's strength was learned from the data.")
    method = APPROXIMATED if _is_approximate(fit) else METHODS.get(fit.method, "")
    return [_likelihood(fit), " ".join(priors), method]


def _likelihood(fit: Fit) -> str:
    model, encoder, family = fit.model, fit.model.design.encoder, fit.model.likelihood
    form = "a weighted sum" if "coef" in model.parameters else "a smooth function"
    form = f"{form} of {counted(len(fit.names), 'column')}" if fit.names else "a constant"
    form += "".join(f", plus {special.label}" for special in encoder.specials)
    fitted = f"It was fitted to {model.n:,.0f} rows."
    if not isinstance(family, Noise):
        return (
            f"The model gives {encoder.response} the likelihood {type(family).__name__}, whose "
            f"linear predictor is {form}. {fitted}"
        )
    return (
        f"The model takes {encoder.response} to be {form}, plus {family.in_words}. {fitted} "
        f"The noise has a scale (sigma) of {number(fit.sigma, 3)}."
    )


def _linear_priors(model: LinearModel) -> list[str]:
    encoder, rest = model.design.encoder, model.prior.rest
    sentences, others = [], set(range(len(encoder.names)))
    if named := model.prior.by_name(encoder):
        priors = "; ".join(f"{each.name} ~ {each.prior}" for each in named)
        sentences.append(f"These have priors of their own: {priors}.")
        others.difference_update(*(each.columns for each in named))
        if not others:
            return sentences
        sentences.append("The other coefficients share one prior.")
    sentences.append(rest.in_words())
    if not rest.is_flat and (free := others.intersection(rest.flat_columns(encoder))):
        sentences.append(f"It leaves these alone: {', '.join(_names_of(free, encoder))}.")
    if wide := model.wide_names:
        sentences.append(
            f"These effects are too large for that, so it spares them: {listing(wide)}."
        )
    return sentences


def _names_of(columns: set[int], encoder: Encoder) -> list[str]:
    """A term's name stands for all of its columns."""
    names = []
    for term, own in encoder.terms().items():
        is_whole = columns.issuperset(own)
        names += [term] if own and is_whole else [encoder.names[j] for j in own if j in columns]
    return names


def _is_approximate(fit: Fit) -> bool:
    return fit.method == "svi" and fit.posterior.has_draws


def main_effects(fit: Fit, summary: Table) -> list[str]:
    """The largest effects for one sd of their column, among those whose sign is clear."""
    model = fit.model
    if not (isinstance(model, LinearModel) and model.is_line_plus_noise):
        return []  # a coefficient is then not all of the change in the response
    if not fit.names or not model.intercept.is_present:
        return []  # without an intercept, a level's coefficient is no difference
    encoder, found = model.design.encoder, []
    changes = _changes(encoder)
    for named in model.coefficients.named:
        lower, upper = named.prior.bounds
        if lower >= 0 or upper <= 0:  # the prior sets the sign, whatever the data say
            changes = {j: change for j, change in changes.items() if j not in named.columns}
    table = summary.loc[model.labels("coef")].reset_index(drop=True).loc[list(changes)]
    clear = table.lower * table.upper > 0 if "lower" in table else table.estimate != 0
    order = table.per_sd[clear].abs().sort_values(ascending=False).index[:MAX_EFFECTS]
    for j, row in table.loc[order].iterrows():
        (change, is_numeric), step = changes[j], 1
        if is_numeric:  # one unit says little of a column that runs to thousands
            step = 10 ** int(np.log10(max(model.scaling.sd[j] / 10, 1)))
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


def convergence(fit: Fit, summary: Table) -> Convergence:
    """A method that has a complaint leaves it among the fit's notes."""
    complaints = [note for note in fit.posterior.notes if isinstance(note, ConvergenceNote)]
    if fit.method in ("conjugate", "ols"):
        found = "The answer has a closed form, so there is nothing to converge."
    elif fit.is_mcmc:
        found = _the_chains(fit, summary)
    else:
        found = "The answer comes from an optimizer." + " It converged." * (not complaints)
    return Convergence(bool(complaints), [found, *complaints])


def _the_chains(fit: Fit, summary: Table) -> str:
    chains = fit.posterior.chains
    count, draws = chains.shape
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
