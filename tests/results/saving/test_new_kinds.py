"""A family, a prior or a term with a row in its table is saved, with no code for that."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from saved_fits import X, answers, assert_same_answers, y

import bayeslin as bl
from bayeslin.catalog import LIKELIHOODS, PRIORS, TERMS
from bayeslin.model.distributions import standard
from bayeslin.model.distributions.base import Distribution
from bayeslin.model.distributions.stated import Listed
from bayeslin.model.families.base import Family
from bayeslin.model.namespace import namespace
from bayeslin.model.parameters import Parameter
from bayeslin.model.priors.scaled import Scaled
from bayeslin.model.terms.base import SpecialTerm
from bayeslin.results.saving import storage
from bayeslin.results.saving.values import from_stored, to_stored


@dataclass(frozen=True, eq=False)
class Spread(Family):
    width: float = 1.0

    def distribution(self, eta, weights, values):
        return Listed("Normal", {"loc": eta, "scale": self.width / weights**0.5})


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Student(Scaled):
    df: float = 3.0

    @staticmethod
    def log_density(z, df):
        return bl.StudentT.log_density(z, df=df)


@dataclass(frozen=True, eq=False)
class Waves(SpecialTerm):
    rates: np.ndarray = field(default_factory=lambda: np.array([1.0, 2.0]))
    prior: Distribution = field(default_factory=lambda: standard.Normal(0.0, 1.0))

    def parameters(self, design):
        return [Parameter("height", dimension="rate", coordinates=("1/s", "2/s"))]

    def sample(self, sample, values):
        return {"height": sample("height", self.prior, (2,))}

    def predictor(self, values, rows):
        x = rows.inputs[self.label]
        return values["height"] @ namespace(x, self.rates).sin(self.rates[:, None] * x)


@pytest.fixture(autouse=True)
def rows(monkeypatch):
    monkeypatch.setitem(LIKELIHOODS, "spread", Spread)
    monkeypatch.setitem(PRIORS, "student", Student)
    monkeypatch.setitem(TERMS, "waves", Waves)


@pytest.mark.filterwarnings("ignore::bayeslin.ConvergenceWarning")
def test_a_fit_with_a_new_family_prior_and_term_is_the_same_when_loaded(tmp_path):
    frame, path = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y), tmp_path / "fit.nc"
    prior = {"a": Student(df=2, loc=1, scale=3), ...: Student(df=5)}
    few = {"draws": 20, "warmup": 20, "chains": 1}
    fit = bl.fit("y ~ a + b + waves(c)", frame, prior=prior, likelihood=Spread(2.0), **few)
    fit.save(path)
    loaded = bl.load(path)
    assert repr(loaded) == repr(fit)
    assert_same_answers(answers(loaded, frame), answers(fit, frame), 1e-12)
    xr.testing.assert_equal(loaded.idata, fit.idata)
    with xr.open_dataset(path, group="posterior") as found:
        xr.testing.assert_equal(found["height"], fit.idata["posterior"]["height"])

    del TERMS["waves"]
    with pytest.raises(bl.InputError, match=r"the term 'waves'.*upgrade"):
        bl.load(path)


@pytest.mark.parametrize(
    "value",
    [
        np.array(["north", "söder"]),
        np.array([["a", 1], [None, (2.5, "b")]], dtype=object),
        {1: "one", (2, "b"): np.float64("inf"), "@array": {"@float": 1}},
        {"name": ((), (True, None)), "kind": range(3)},
        standard.Rescaled(Listed("StudentT", {"df": 3.0}), np.zeros(2), 2.0),
    ],
    ids=["text", "objects", "any keys", "tuples", "distributions"],
)
def test_a_field_may_hold_any_plain_value(value, tmp_path):
    term = Waves("waves(x)", rates=value)
    storage.write(tmp_path / "term.nc", to_stored(term))
    assert repr(from_stored(storage.read(tmp_path / "term.nc")[0])) == repr(term)
