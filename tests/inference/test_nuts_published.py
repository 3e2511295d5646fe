"""NUTS against Stan's reference draws and Park and Casella's paper."""

import numpy as np
import numpyro.distributions as dist
import pytest
from support import assert_draws_match, monte_carlo_error

import bayeslin as bl

POSTERIORS = [
    "arK-arK",
    "diamonds-diamonds",
    "earnings-earn_height",
    "earnings-logearn_interaction",
    "kidiq-kidscore_interaction",
    "kidiq-kidscore_momhsiq",
    "kilpisjarvi_mod-kilpisjarvi",
    "sblrc-blr",
    "sblri-blr",
]
FAMILIES = {
    "normal": dist.Normal,
    "student_t": dist.StudentT,
    "half_normal": dist.HalfNormal,
    "half_cauchy": dist.HalfCauchy,
    "half_student_t": lambda df, scale: dist.FoldedDistribution(dist.StudentT(df, 0, scale)),
}


def distribution(stated, flat):
    if stated == "flat":
        return flat
    return FAMILIES[stated["dist"]](**{k: v for k, v in stated.items() if k != "dist"})


@pytest.mark.parametrize("name", POSTERIORS)
def test_the_posterior_matches_stans_reference_draws(reference, name):
    table, known = reference(f"posteriordb/{name}")
    priors = known["priors"]
    coef = priors["coef"]
    fit = bl.fit(
        table,
        known["response"],
        prior="flat" if coef == "flat" else bl.Normal(loc=coef["loc"], scale=coef["scale"]),
        intercept=known["intercept"] and distribution(priors["intercept"], True),
        sigma=distribution(
            priors["sigma"], dist.ImproperUniform(dist.constraints.positive, (), ())
        ),
        method="nuts",
    )
    draws = fit.draws()
    assert set(draws) == set(known["reference"])
    for parameter, stan in known["reference"].items():
        error = stan["sd"] / np.sqrt(known["ndraws"])
        assert_draws_match(draws[parameter].unstack(), stan["mean"], stan["sd"], error)


def test_lambda_matches_park_and_casella(reference):
    table, known = reference("papers/diabetes")
    paper = known["lambda_hyperprior"]
    X = table.drop(columns="y")
    X = (X - X.mean()) / np.linalg.norm(X - X.mean(), axis=0)
    squared = dist.Gamma(paper["prior"]["shape"], paper["prior"]["rate"])
    tau = dist.TransformedDistribution(squared, dist.transforms.PowerTransform(-0.5))
    fit = bl.fit(X, table["y"], prior=bl.Laplace(tau=tau), standardize=False, method="nuts")
    lam = 1 / fit.posterior.chains.values["tau"]
    for q, printed in zip(
        (0.5, 0.025, 0.975), (paper["median"], *paper["interval95"]), strict=True
    ):
        # The paper's own Gibbs run has an error about as large as ours.
        error = np.sqrt(2) * monte_carlo_error(lam, "quantile", prob=q)
        assert abs(np.quantile(lam, q) - printed) < 4.5 * error
