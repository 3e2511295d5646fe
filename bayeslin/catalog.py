"""Turn a string, an object or a config table into a prior or a likelihood."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayeslin.errors import InputError, canonical
from bayeslin.gp.kernels.base import Kernel
from bayeslin.gp.model import GP
from bayeslin.model.likelihoods import Huber, Likelihood, NormalNoise, StudentT
from bayeslin.model.priors.base import ElasticNet, Flat, Laplace, Normal, Prior
from bayeslin.model.priors.horseshoe import Horseshoe

PRIORS: dict[str, type[Prior]] = {
    "flat": Flat,
    "normal": Normal,
    "gaussian": Normal,
    "ridge": Normal,
    "laplace": Laplace,
    "lasso": Laplace,
    "elastic_net": ElasticNet,
    "horseshoe": Horseshoe,
    "gp": GP,
}
LIKELIHOODS: dict[str, type[Likelihood]] = {
    "normal": NormalNoise,
    "gaussian": NormalNoise,
    "student_t": StudentT,
    "huber": Huber,
}


def resolve_prior(given: Any) -> Prior:
    if isinstance(given, Kernel):
        raise InputError(f"A kernel is not a prior by itself. Give prior=GP(kernel={given!r}).")
    return _resolve("prior", given, PRIORS, Prior)


def resolve_likelihood(given: Any) -> Likelihood:
    return _resolve("likelihood", given, LIKELIHOODS, Likelihood)


def _resolve(kind: str, given: Any, table: Mapping[str, type], base: type) -> Any:
    if isinstance(given, base):
        return replace(given)  # type: ignore[type-var]  # checks it anew, which wakes a loaded one
    if given in list(table.values()):
        return given()
    keywords = dict(given) if isinstance(given, Mapping) else {"name": given}
    name = keywords.pop("name", None)
    return table[canonical(kind, name, table)](**keywords)


def home_of(keyword: str) -> str:
    """Where a keyword belongs, if that is a prior or a likelihood."""
    for argument, table in (("prior", PRIORS), ("likelihood", LIKELIHOODS)):
        for owner in table.values():
            if keyword in owner.keywords():
                example = f"{argument}=bayeslin.{owner.__name__}({keyword}=...)"
                return f"{keyword} belongs to the {argument}, as in {example}."
    return ""
