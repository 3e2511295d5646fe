"""The linear model as a NumPyro program: the definition that every method must agree with.

Each term and each family writes its own lines. Put together for the Bayesian lasso, they read

    sigma = numpyro.sample("sigma", ScaleFree())
    tau = numpyro.sample("tau", dist.HalfCauchy(p ** -0.5))
    w = numpyro.sample("w", dist.Laplace(0, sigma * tau).expand([p]))
    coef = w / column_sd
    intercept = numpyro.sample("centred_intercept", Flat()) - coef @ column_mean
    numpyro.sample("y", dist.Normal(intercept + X @ coef, sigma), obs=y)

The real lines are in `priors/elastic_net.py`, `terms/` and `families/normal.py`.

Those lines are given `sample` as an argument. So the one definition also draws from the prior in
NumPy, where importing and compiling JAX would take a hundred times as long as the draws.
"""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.model.distributions.base import Predictive, Shape
from bayeslin.model.families.base import Family
from bayeslin.model.hyperparameters import Hyper, drawn, is_fixed
from bayeslin.model.namespace import Array, Values, per_element
from bayeslin.model.priors.density import Sample
from bayeslin.model.terms.base import Term


@dataclass(frozen=True, eq=False)
class Program:
    """`y ~ family(sum of the terms)`, where `hypers` has the priors of the family's parameters."""

    terms: tuple[Term, ...]
    family: Family
    hypers: dict[str, Hyper]

    def sample(self, sample: Sample) -> Values:
        """Every parameter: the family's, and then those of each term."""
        values = {name: sample(name, prior) for name, prior in self.hypers.items()}
        for term in self.terms:
            values |= term.sample(sample, values)
        return values

    def predictor(self, values: Values, rows: Rows) -> Array:
        """eta, as (..., rows). The leading axes are those of the draws in `values`."""
        first, *others = (term.predictor(values, rows) for term in self.terms)
        return sum(others, first)

    def response(self, values: Values, rows: Rows) -> Predictive:
        """The distribution of y, as (..., rows)."""
        own = {name: per_element(values[name]) for name in self.hypers}
        return self.family.distribution(self.predictor(values, rows), rows.weights, own)

    def draw_prior(self, count: int, rng: np.random.Generator, held: Values) -> Values:
        """Draws of every parameter. A site with an improper prior is `held`, by default at 0."""

        def draw(name: str, prior: Hyper, shape: Shape = ()) -> np.ndarray:
            return drawn(prior, rng, (count, *shape), held.get(name, 0.0))

        return self.sample(draw)


def linear_program(program: Program, rows: Rows) -> None:
    """Run the program in NumPyro, on rows that are each observed `counts` times."""
    import numpyro

    sites = set()

    def sample(name: str, prior: Hyper, shape: Shape = ()) -> Array:
        if is_fixed(prior):
            return prior
        sites.add(name)
        return numpyro.sample(name, prior.numpyro().expand(shape))

    values = program.sample(sample)
    for name in values.keys() - sites:
        numpyro.deterministic(name, values[name])
    with numpyro.handlers.scale(scale=rows.counts):
        numpyro.sample("y", program.response(values, rows).numpyro(), obs=rows.y)
