"""The priors, families and terms by name, and the way from a string or a table to one of them."""

from collections.abc import Mapping
from typing import Any

from bayeslin.errors import InputError, canonical, is_among
from bayeslin.gp.prior import GP
from bayeslin.model.distributions.base import Distribution
from bayeslin.model.distributions.stated import as_distribution, is_distribution
from bayeslin.model.families.base import Family
from bayeslin.model.families.huber import Huber
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.families.student_t import StudentT
from bayeslin.model.keywords import Keywords
from bayeslin.model.priors.base import Column, LinearPrior, Prior
from bayeslin.model.priors.by_name import ByName
from bayeslin.model.priors.elastic_net import Default, ElasticNet, Laplace, Normal
from bayeslin.model.priors.flat import Flat
from bayeslin.model.priors.horseshoe import Horseshoe
from bayeslin.model.priors.weak import Weak
from bayeslin.model.terms.base import SpecialTerm

PRIORS: dict[str, type[Prior]] = {
    "default": Default,
    "flat": Flat,
    "weak": Weak,
    "normal": Normal,
    "gaussian": Normal,
    "ridge": Normal,
    "laplace": Laplace,
    "lasso": Laplace,
    "elastic_net": ElasticNet,
    "horseshoe": Horseshoe,
    "gp": GP,
}
LIKELIHOODS: dict[str, type[Family]] = {
    "normal": NormalNoise,
    "gaussian": NormalNoise,
    "student_t": StudentT,
    "huber": Huber,
}
TERMS: dict[str, type[SpecialTerm]] = {}  # by the function that stands for each in a formula


def resolve_prior(given: object) -> Prior:
    """A table describes one prior, and may hold more under `by_name`. Any other dict is by name."""
    if hasattr(given, "linearize"):  # a kernel, told without importing them all
        raise InputError(f"A kernel is not a prior by itself. Give prior=GP(kernel={given!r}).")
    if is_distribution(given) and not isinstance(given, Mapping):
        raise InputError(
            "A NumPyro distribution is the prior of a term or a column that you name, as in "
            "prior={'dose': HalfNormal(2)}. For all the columns, give one such as "
            "bl.Normal(loc=0, scale=2)."
        )
    if not isinstance(given, Mapping):
        return _resolve("prior", "default" if given is None else given, PRIORS, Prior)
    named = dict(given)
    if ... in named or not isinstance(named.get("name"), str):
        others = resolve_prior(named.pop(..., None))
    else:
        table, named = named, named.pop("by_name", {})
        others = _resolve("prior", table, PRIORS, Prior)
    if not named:
        return others
    if (
        not isinstance(named, Mapping)
        or not isinstance(others, LinearPrior)
        or others.rest is not others
    ):
        raise InputError(
            "Priors by name are a table of terms or columns, beside one linear prior for the rest, "
            "as in prior={'treat': 'weak', ...: 'laplace'}."
        )
    return ByName(named={key: _named(key, value) for key, value in named.items()}, others=others)


def resolve_likelihood(given: object) -> Family:
    return _resolve("likelihood", given, LIKELIHOODS, Family)


def _named(key: Column, given: Any) -> LinearPrior | Distribution:
    """A table's name is one of our priors if it can be, and otherwise NumPyro's distribution."""
    if is_distribution(given) and not (
        isinstance(given, Mapping) and is_among(given.get("name"), PRIORS)
    ):
        return as_distribution(repr(key), given)
    if isinstance(given, str | Prior | Mapping | type):
        prior = _resolve("prior", given, PRIORS, Prior)
        if isinstance(prior, LinearPrior):
            return prior
    raise InputError(
        f"The prior on {key!r} must be 'weak', 'flat', one with a scale such as Normal(scale=10), "
        f"or a NumPyro distribution, but got {given!r}. A dict that describes a single prior "
        "needs its name, as in {'name': 'laplace', 'penalty': 3}."
    )


def _resolve[Kind: Keywords](
    kind: str, given: Any, table: Mapping[str, type[Kind]], base: type[Kind]
) -> Kind:
    if isinstance(given, base):
        return given
    if isinstance(given, type) and given in table.values():
        return given()
    keywords = dict(given) if isinstance(given, Mapping) else {"name": given}
    name = keywords.pop("name", None)
    return table[canonical(kind, name, table)](**keywords)


def home_of(keyword: str) -> str:
    """Where a keyword belongs, if that is a prior or a likelihood."""
    for argument, table in (("prior", PRIORS), ("likelihood", LIKELIHOODS)):
        for owner in table.values():
            if owner is not Default and keyword in owner.keywords():
                example = f"{argument}=bayeslin.{owner.__name__}({keyword}=...)"
                return f"{keyword} belongs to the {argument}, as in {example}."
    return ""
