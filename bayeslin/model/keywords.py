"""What priors and likelihoods share as things that a user states by keyword."""

from dataclasses import dataclass, fields
from typing import Any

from bayeslin.errors import UnknownKeyword, listing, unknown


@dataclass(frozen=True, eq=False, repr=False)
class Keywords:
    """A frozen dataclass that answers an unknown keyword with the nearest one that it has."""

    def __new__(cls, *args: Any, **given: Any) -> Any:
        for name in given.keys() - set(cls.keywords()):
            message = unknown(f"{cls.__name__} keyword", name, cls.keywords())
            raise UnknownKeyword(f"{message} {hint(name)}".strip())
        if args and all(field.kw_only for field in fields(cls)):
            raise TypeError(
                f"bayeslin's {cls.__name__} takes only keywords: {listing(cls.keywords())}. "
                "Coefficients of mean 0 and sd 2 are bl.Normal(loc=0, scale=2). The prior of "
                "sigma, tau or the intercept is NumPyro's: numpyro.distributions.Normal(0, 2)."
            )
        return super().__new__(cls)

    @classmethod
    def keywords(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.init]

    def keep(self, **checked: Any) -> None:
        """In `__post_init__`, put checked values in the place of those that were given."""
        vars(self).update(checked)


def hint(keyword: str) -> str:
    """Help for a keyword that belongs to another library."""
    if keyword == "family":
        return "The distribution of the noise is likelihood=: 'normal', 'student_t' or 'huber'."
    if keyword not in ("alpha", "lam", "lambda_"):
        return ""
    return (
        "scikit-learn's Ridge(alpha=a) is Normal(penalty=a), and its Lasso(alpha=a) or "
        "ElasticNet(alpha=a) has penalty=a*n for n rows, all with standardize=False."
    )
