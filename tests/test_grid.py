"""Prior, likelihood, method and input, against every function of a fit and docs/what-works.md.

By default each kind of result meets each kind of input. BAYESLIN_FULL_GRID=1 runs every cell,
which takes several minutes.
"""

import os
import re
from functools import cache
from itertools import product
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression
from support import regression

import bayeslin as bl
from bayeslin import methods
from bayeslin.api import model_of
from bayeslin.catalog import LIKELIHOODS, PRIORS

# Short chains keep this quick, and their convergence is not the subject.
pytestmark = pytest.mark.filterwarnings("ignore::bayeslin.ConvergenceWarning")

PAGE = (Path(__file__).parents[1] / "docs" / "what-works.md").read_text()
BY_MODEL, _, RESULTS, OFFERS, OPTIONAL, KEEPS_ROWS = (
    [
        dict(zip(head, line, strict=True))
        for head, _, *lines in [[re.split(r" ?\| ?", row)[1:-1] for row in table.splitlines()]]
        for line in lines
    ]
    for table in re.findall(r"(?:^\|.*\n)+", PAGE, re.MULTILINE)
)


def names_in(cell):
    return re.findall(r"`(.+?)`", cell)


LISTED = {
    (names_in(row["Prior"])[0], likelihood): names_in(row[column])
    for row in BY_MODEL
    for likelihood, column in [
        ("normal", "Normal noise"),
        *product(["student_t", "huber"], ["Student-t or Huber noise"]),
    ]
}
HAS_ROWS = {row["X"]: row["Keeps the rows"] == "yes" for row in KEEPS_ROWS}

X, Y = regression()
FRAME = pd.DataFrame(X, columns=["x0", "x1", "x2", "x3"])
WHOLE = FRAME.assign(y=Y)
INPUTS = {  # what to fit, and the same rows to predict
    "NumPy array": ({"X": X, "y": Y}, X),
    "list": ({"X": X.tolist(), "y": Y.tolist()}, X.tolist()),
    "pandas frame": ({"X": WHOLE, "y": "y"}, FRAME),
    "Polars frame": ({"X": pl.DataFrame(WHOLE.to_dict("list")), "y": "y"}, pl.from_pandas(FRAME)),
    "formula": ({"X": "y ~ .", "data": WHOLE}, FRAME),
    "SciPy sparse matrix": ({"X": csr_array(X), "y": Y}, csr_array(X)),
    "`bl.compress`": ({"X": bl.compress(X[:25], Y[:25]) + bl.compress(X[25:], Y[25:])}, X),
    "Dask": ({"X": dd.from_pandas(WHOLE, 3), "y": "y"}, FRAME),
}
FEW = {"draws": 50, "chains": 2}


@cache
def fitted(prior, likelihood, method, kind="NumPy array"):
    """A method of "diagonal" or "full" is svi with that guide."""
    options = {"method": method}
    if method in ("diagonal", "full"):
        options = {"method": "svi", "guide": method} | ({"draws": 50} if prior == "gp" else FEW)
    elif method in ("conjugate", "nuts", "gibbs"):
        options |= FEW
    return bl.fit(**INPUTS[kind][0], prior=prior, likelihood=likelihood, **options)


def result_of(prior, method):
    """The column of the page's tables."""
    wanted = "`svi` with a guide" if method in ("diagonal", "full") else f"`{method}`"
    for row in RESULTS:
        process, _, listed = row["Comes from"].rpartition(": ")
        if bool(process) == (prior == "gp") and wanted in listed.split(", "):
            return row["Result"]


def functions_of(fit, new, path):
    """Each name on the page, as a call that returns numbers."""

    def saved():
        fit.save(path)
        again = bl.load(path).predict(new).to_frame()
        pd.testing.assert_frame_equal(again, fit.predict(new).to_frame(), rtol=1e-7)
        return again

    def checked():
        table = bl.check(fit)
        assert set(table["verdict"]) <= {"ok", "flagged", "does not apply"}
        return table["p_value"].dropna()

    def tree():
        groups = fit.idata.children.values()
        return np.concatenate([np.ravel(v) for node in groups for v in node.data_vars.values()])

    attributes = ["intercept", "sigma", "coef", "coef_sd", "cov", "intercept_sd"]
    return {name: lambda name=name: getattr(fit, name) for name in attributes} | {
        "summary": lambda: fit.summary()["estimate"],
        "predict": lambda: fit.predict(new).to_frame(),
        "predict().sd": lambda: fit.predict(new, noise=False).sd,
        "score": lambda: fit.score(new, Y),
        "save": saved,
        "program": lambda: [callable(fit.program()) or np.nan],
        "repr": lambda: [repr(fit).index(fit.method), fit._repr_html_().index(fit.method)],
        "sample": lambda: fit.sample(new),
        "draws": fit.draws,
        "idata": tree,
        "discounted": fit.discounted,
        "bl.compare_ols": lambda: bl.compare_ols(fit),
        "bl.check": checked,
        "bl.loo": lambda: bl.loo(fit).elpd_i,
        "bl.select": lambda: bl.select(fit).table[["loss", "se"]],
        "bl.sensitivity": lambda: bl.sensitivity(fit)[["prior", "likelihood"]],
    }


EVERY_MODEL = [
    (*model, name)
    for model, listed in LISTED.items()
    for name in [*listed, *["diagonal", "full"] * ("svi" in listed)]
]
# One of each kind of result, and each prior and likelihood. These meet every kind of input.
USUAL = [
    ("flat", "normal", "ols"),
    ("normal", "normal", "conjugate"),
    ("elastic_net", "huber", "map"),
    ("laplace", "normal", "nuts"),
]
# These, and whatever else needs no compiling, meet an array.
COMPILED = [
    ("laplace", "normal", "svi"),
    ("laplace", "student_t", "nuts"),
    ("flat", "huber", "full"),
    ("horseshoe", "normal", "gibbs"),
    ("gp", "normal", "diagonal"),
]
CELLS = [
    (*model, kind)
    for model, kind in product(EVERY_MODEL, INPUTS)
    if os.environ.get("BAYESLIN_FULL_GRID")
    or model in USUAL
    or (model == ("gp", "normal", "map") and kind in ("SciPy sparse matrix", "Dask"))
    or (kind == "NumPy array" and (model in COMPILED or model[2] in ("conjugate", "map", "mle")))
]


def test_the_page_lists_every_prior_likelihood_and_kind_of_input():
    assert {PRIORS[prior] for prior, _ in LISTED} == set(PRIORS.values())
    assert {LIKELIHOODS[likelihood] for _, likelihood in LISTED} == set(LIKELIHOODS.values())
    assert HAS_ROWS.keys() == INPUTS.keys()


def methods_of(**settings):
    """Those that exist, with auto's choice first. The others must name them."""
    model, found = model_of(X, Y, **settings), []
    for name in methods.NAMES:
        try:
            found.append(methods.choose(name, model).name)
        except bl.UnsupportedError:
            with pytest.raises(bl.UnsupportedError, match=f"This model has .*'{found[0]}'"):
                bl.fit(X, Y, method=name, **settings)
    return list(dict.fromkeys(found))


@pytest.mark.parametrize(("prior", "likelihood"), LISTED)
def test_a_model_has_the_listed_methods_and_no_others(prior, likelihood):
    listed = LISTED[prior, likelihood]
    if not listed:
        with pytest.raises(bl.UnsupportedError, match="likelihood='normal'"):
            bl.fit(X, Y, prior=prior, likelihood=likelihood)
        return
    found = methods_of(prior=prior, likelihood=likelihood)
    assert (found[0], set(found)) == (listed[0], set(listed))


def test_the_settings_change_the_methods_as_the_page_says():
    normal, cauchy, half = dist.Normal(0.0, 9.0), dist.Cauchy(0.0, 9.0), dist.HalfNormal(9.0)
    modes = {"map", "svi", "nuts"}
    assert set(methods_of(prior="flat", sigma=half)) == modes | {"conjugate"}
    assert set(methods_of(prior="flat", likelihood=bl.StudentT(half))) == modes
    for prior in ("flat", "normal"):
        assert set(methods_of(prior=prior, intercept=normal)) == modes
        assert set(methods_of(prior=prior, intercept=normal, sigma=1)) == modes | {"conjugate"}
        assert methods_of(prior=prior, intercept=cauchy) == ["nuts", "svi"]
    assert methods_of(prior=bl.GP(bl.kernels.RBF(1, 1)), sigma=1)[0] == "conjugate"
    for refused in (
        {"intercept": cauchy, "method": "svi"},
        {"intercept": cauchy, "prior": "gp"},
        {"prior": bl.Flat(2), "method": "svi", "guide": "full"},
    ):
        with pytest.raises(bl.UnsupportedError):
            bl.fit(X, Y, **refused)


@pytest.mark.parametrize(("prior", "likelihood", "method", "kind"), CELLS)
def test_a_fit_offers_what_the_page_says(prior, likelihood, method, kind, tmp_path):
    if not HAS_ROWS[kind] and (likelihood != "normal" or prior == "gp"):
        with pytest.raises(bl.UnsupportedError, match="only their summary was kept"):
            fitted(prior, likelihood, method, kind)
        return
    fit, new = fitted(prior, likelihood, method, kind), INPUTS[kind][1]
    has = {
        "": True,
        "robust noise": likelihood != "normal",
        "the rows": HAS_ROWS[kind],
        "a proper prior": prior != "flat" or likelihood == "student_t",  # df has one
    }

    def offered(table):
        for row in table:
            for name in names_in(row[""]):
                yield name, row[result_of(prior, method)] == "yes" and has[row["Also needs"]]

    functions = functions_of(fit, new, tmp_path / "fit.nc")
    for name, works in offered(OFFERS):
        if works:
            assert np.isfinite(np.asarray(functions[name](), dtype=float)).all(), name
        else:
            with pytest.raises(bl.UnsupportedError, match=r"\. [A-Z].*\.$"):  # cause and remedy
                functions[name]()
    for name, applies in offered(OPTIONAL):
        assert (getattr(fit, name) is not None) == applies, name
    assert ("r_hat" in fit.summary()) == (method in ("nuts", "gibbs"))

    # The noise has sd 1, and 87% of y's variance can be explained.
    score = fit.score(new, Y)
    assert 0.6 < fit.sigma < 1.3 and 0.6 < score["rmse"] < 1.2
    assert score.get("coverage_95", 1) > 0.85
    # Each fit is held to one of the array. That one is held to least squares, by scikit-learn:
    # no prior or noise here moves a prediction by much of the noise's sd.
    ours = fit.predict(new).mean
    if kind == "NumPy array":
        assert np.std(ours - LinearRegression().fit(X, Y).predict(X)) < 0.4
        return
    # Rounding sends a chain another way, so draws agree only within Monte Carlo error.
    theirs = fitted(prior, likelihood, method).predict(X).mean
    np.testing.assert_allclose(ours, theirs, atol=0.4 if fit.is_mcmc else 1e-4)
