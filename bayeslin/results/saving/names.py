"""The names by which a file refers to priors, likelihoods, terms, kernels and distributions.

They are the public tables' names, with a few more for what a user does not state by name.
A file can choose only among these, so it can have nothing else imported or called.
"""

from collections.abc import Mapping

from bayeslin.catalog import LIKELIHOODS, PRIORS, TERMS
from bayeslin.errors import InputError, UnsupportedError
from bayeslin.gp.kernels.base import LogNormal, Product, Sum
from bayeslin.gp.kernels.standard import KERNELS
from bayeslin.model.distributions import standard
from bayeslin.model.distributions.stated import PositivePart
from bayeslin.model.priors.by_name import ByName

# NumPyro's distributions, whose names begin with a capital, are in `stated.DISTRIBUTIONS`.
OWN_DISTRIBUTIONS: dict[str, type] = {
    "flat": standard.Flat,
    "scale_free": standard.ScaleFree,
    "normal": standard.Normal,
    "laplace": standard.Laplace,
    "rescaled": standard.Rescaled,
    "half_student_t": standard.HalfStudentT,
    "inverse_chi": standard.InverseChi,
    "shifted_gamma": standard.ShiftedGamma,
    "positive_part": PositivePart,
    "near": LogNormal,
}


class Unknown(InputError):
    """The file has a name or a field that a later version added."""


def tables() -> dict[str, Mapping[str, type]]:
    """Each table, under the key that marks its members in a file."""
    return {
        "@prior": {**PRIORS, "by_name": ByName},
        "@likelihood": LIKELIHOODS,
        "@term": TERMS,
        "@kernel": {**KERNELS, "sum": Sum, "product": Product},
        "@distribution": OWN_DISTRIBUTIONS,
    }


def name_in(table: Mapping[str, type], value: object) -> str:
    """The first name of the value's own class. A subclass may behave otherwise, so it has none."""
    for name, kind in table.items():
        if type(value) is kind:
            return name
    raise refused(value)


def look_up[Entry](table: Mapping[str, Entry], what: str, name: str) -> Entry:
    if name not in table:
        raise Unknown(f"the {what} {name!r}")
    return table[name]


def refused(value: object) -> UnsupportedError:
    return UnsupportedError(
        f"A file cannot hold a {type(value).__name__}, as loading it would run code that is not "
        "bayeslin's. Fit again with the built-in priors, kernels and likelihoods."
    )
