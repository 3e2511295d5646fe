"""Fixed priors for some terms or columns by name, and another prior for the rest."""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.encoding import Encoder
from bayeslin.errors import InputError, listing
from bayeslin.model.distributions.base import Distribution
from bayeslin.model.priors.base import Column, Context, LinearPrior, NamedPrior, Placement
from bayeslin.model.priors.density import Density

ELSEWHERE: dict[Column, str] = {
    "intercept": "intercept=",
    "sigma": "sigma=",
    "...": "the key ... without quotes",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ByName(LinearPrior):
    """What `prior={"treat": Normal(loc=1800, scale=500), ...: "laplace"}` stands for."""

    named: dict[Column, LinearPrior | Distribution]
    others: LinearPrior

    def __post_init__(self) -> None:
        for name, prior in self.named.items():
            if isinstance(prior, LinearPrior) and not (prior.is_flat or prior.ignores_sigma):
                raise InputError(
                    f"The prior {prior} on {name!r} needs a scale in the data's units, as in "
                    "Normal(scale=10), or give 'weak' or 'flat'. Only the prior of the rest, "
                    "whose key is ..., may learn a strength or have a penalty."
                )
            if getattr(prior, "free", ()):
                raise InputError(
                    f"The prior on {name!r} has free=. Give those columns the prior 'flat' under "
                    "their own names instead."
                )
        priors = (self.others, *self.named.values())
        if any(isinstance(prior, LinearPrior) and prior.principal_components for prior in priors):
            raise InputError("components= mixes all the columns, so none can have its own prior.")

    def by_name(self, encoder: Encoder) -> list[NamedPrior]:
        """Each key with its columns. A column's own key takes it out of its term's."""
        for key in ELSEWHERE.keys() & self.named.keys() - {*encoder.names, *encoder.terms()}:
            raise InputError(f"There is no column {key!r}. For that prior, give {ELSEWHERE[key]}.")
        found = [
            NamedPrior(str(key), encoder.positions([key]), prior)
            for key, prior in self.named.items()
        ]
        owners: dict[int, NamedPrior] = {}
        for each in sorted(found, key=lambda each: -len(each.columns)):
            for column in each.columns.tolist():
                if column in owners and len(owners[column].columns) == len(each.columns):
                    raise InputError(
                        f"The priors on {listing([owners[column].name, each.name])} are both for "
                        f"the column {encoder.names[column]!r}. Keep one of them."
                    )
                owners[column] = each
        return [
            each._replace(columns=each.columns[[owners[j] is each for j in each.columns.tolist()]])
            for each in found
        ]

    def flat_columns(self, encoder: Encoder) -> np.ndarray:
        is_flat = np.zeros(len(encoder.names), dtype=bool)
        is_flat[self.others.flat_columns(encoder)] = True
        for _, columns, prior in self.by_name(encoder):
            is_flat[columns] = isinstance(prior, LinearPrior) and prior.is_flat
        return np.flatnonzero(is_flat)

    def density(self, form: str, strength: float) -> Density:
        return self.others.density(form, strength)

    def place(self, context: Context) -> Placement:
        return self.others.place(context)

    @property
    def rest(self) -> LinearPrior:
        return self.others

    @property
    def _names_only_flat_priors(self) -> bool:
        return all(isinstance(p, LinearPrior) and p.is_flat for p in self.named.values())

    @property
    def ignores_sigma(self) -> bool:
        return self.others.ignores_sigma or not self._names_only_flat_priors

    @property
    def acts_on_terms(self) -> bool:
        return self.others.acts_on_terms

    @property
    def is_flat(self) -> bool:
        return self.others.is_flat and self._names_only_flat_priors

    @property
    def widens(self) -> bool:
        return self.others.widens

    def __repr__(self) -> str:
        pairs = [f"{name!r}: {prior!r}" for name, prior in self.named.items()]
        return f"{{{', '.join([*pairs, f'...: {self.others!r}'])}}}"
