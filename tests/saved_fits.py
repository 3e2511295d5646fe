"""One small fit of each kind, and the saved copies that every later version must open.

Run this file to save the kinds that have no copy yet. It never rewrites one.
"""

import json
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import numpyro.distributions as dist
import pandas as pd
from scipy.sparse import csr_array

import bayeslin as bl
from bayeslin.results.saving import storage

SAVED = Path(__file__).parent / "results" / "saved"

_rng = np.random.default_rng(0)
X = _rng.standard_normal((30, 3)) * [1, 10, 0.1] + [0, 50, 1]
y = 2 + X @ [1.5, 0.1, 0] + _rng.standard_normal(30)
WIDE = _rng.standard_normal((8, 12))
TABLE = pd.DataFrame(
    {
        "area m²": 50 + 40 * _rng.random(30),
        "age": np.where(np.arange(30) % 9 == 4, np.nan, 30 * _rng.random(30)),
        "zone/use": _rng.choice(["north", "söder", "<b>"], 30),
        "lift": _rng.random(30) < 0.5,
        "price": np.exp(y / 5),
    },
    index=pd.date_range("2020-03-01", periods=30, tz="Europe/Paris", name="sold"),
)
NEW_X, NEW_WIDE = (X[:4] + 0.5).tolist(), (WIDE[:4] + 0.5).tolist()
NEW_TABLE = {
    "area m²": [45.0, 70.0, 95.0],
    "age": [3.0, float("nan"), 20.0],
    "zone/use": ["söder", "north", "<b>"],
    "lift": [True, False, True],
}
FEW = {"draws": 40, "chains": 2}


def _arrays(**options):
    return lambda: bl.fit(X, y, **options), NEW_X


def _wide(**options):
    return lambda: bl.fit(WIDE, y[:8], **options), NEW_WIDE


def _table(*given, **options):
    return lambda: bl.fit(*given, missing="fill", **options), NEW_TABLE


def compressed():
    return bl.compress(X[:12], y[:12]) + bl.compress(X[12:], y[12:])


k = bl.kernels
KINDS = {
    "ols": _arrays(method="ols", weights=np.arange(1.0, 31)),
    "principal_components": _arrays(prior=bl.Flat(2), intercept=False, **FEW),
    "ridge": _arrays(prior=bl.Normal(free=[1]), counts=np.arange(30) % 3, **FEW),
    "ridge_wide": _wide(**FEW),
    "ridge_exact": (lambda: bl.fit(X, X @ [1, 2, 3], **FEW), NEW_X),
    "ridge_stated_priors": _arrays(
        prior=bl.Normal(tau=dist.Uniform(0.1, 3.0)), sigma=dist.HalfNormal(2.0), **FEW
    ),
    "normal_in_own_units": _arrays(
        prior=bl.Normal(scale=[1, 2, 3], loc=0.5), sigma=1, intercept=dist.Normal(0, 9), **FEW
    ),
    "lasso_mode_wide": _wide(prior=bl.Laplace(penalty=1), method="map", history=True),
    "lasso_nuts": _arrays(prior="laplace", method="nuts", warmup=60, **FEW),
    "elastic_net_svi": _arrays(prior="elastic_net", method="svi", guide="diagonal", **FEW),
    "horseshoe_gibbs": _arrays(prior="horseshoe", method="gibbs", warmup=60, **FEW),
    "student_t_nuts": _arrays(likelihood="student_t", method="nuts", warmup=60, **FEW),
    "student_t_mode": _arrays(likelihood=bl.StudentT(df=4), method="map"),
    "huber_mle": _arrays(likelihood="huber", method="mle"),
    "sparse": (lambda: bl.fit(csr_array(np.maximum(X - X[0], 0)), y, **FEW), NEW_X),
    "from_compressed": (lambda: bl.fit(compressed(), **FEW), NEW_X),
    "frame": _table(TABLE, "price", **FEW),
    "formula": _table(
        "np.log(price) ~ bs(`area m²`, df=4) + poly(age, 2) + C(`zone/use`, Sum) + lift:scale(age)",
        TABLE,
        **FEW,
    ),
    "terms": _table(
        "price ~ `area m²` * `zone/use` + age",
        TABLE.assign(price=TABLE.price + TABLE.age.fillna(0)),
        **FEW,
    ),
    "weak": _arrays(prior="weak", **FEW),
    "by_name_normal": _table(
        "price ~ age + lift + `zone/use`",
        TABLE,
        prior={"lift": bl.Normal(loc=1, scale=2), ...: "normal"},
        sigma=2,
        **FEW,
    ),
    "by_name_half_normal": _arrays(
        prior={"x0": dist.HalfNormal(2.0), 1: bl.Laplace(loc=0.1, scale=1), ...: "laplace"},
        warmup=60,
        **FEW,
    ),
    "gp": _arrays(prior=bl.GP(k.Linear() + k.RBF(bl.near(5)) * k.Periodic(period=40))),
    "gp_fixed": _arrays(
        prior=bl.GP(k.RationalQuadratic(2, [1, 10, 1], 3) + k.Constant(1)),
        sigma=1,
        intercept=dist.Normal(0, 9),
    ),
    "gp_svi": _arrays(prior="gp", method="svi", guide="diagonal", draws=20),
    "gp_inducing": _table(TABLE, "price", prior=bl.GP(inducing=TABLE.iloc[:6, :4])),
}


@cache
def fitted(kind):
    """The fit, and new rows for it. So few draws need not converge to be saved."""
    make, new = KINDS[kind]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bl.ConvergenceWarning)
        warnings.filterwarnings("ignore", "The model fits y exactly")
        return make(), new


def answers(fit, new):
    """A fit's summary and predictions, as plain values."""
    tables = {"summary": fit.summary(0.9), "prediction": fit.predict(new, 0.9).to_frame()}
    found = {name: table.to_dict("list") for name, table in tables.items()}
    return {"method": fit.method, "labels": list(tables["summary"].index), **found}


def assert_same_answers(ours, theirs, rtol):
    """A later version may add columns to a table, but must keep those that there were."""
    assert (ours["method"], ours["labels"]) == (theirs["method"], theirs["labels"])
    for table in ("summary", "prediction"):
        for column, values in theirs[table].items():
            np.testing.assert_allclose(ours[table][column], values, rtol, 1e-10, err_msg=column)


def main():
    folder = SAVED / f"v{storage.VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        if not (folder / f"{kind}.nc").exists():
            fit, new = fitted(kind)
            fit.save(folder / f"{kind}.nc", data=not kind.endswith(("wide", "nuts")))
            (folder / f"{kind}.json").write_text(_by_line({"new": new} | answers(fit, new)))
    if not (folder / "compressed.nc").exists():
        compressed().save(folder / "compressed.nc")
        expected = {"new": NEW_X} | answers(bl.fit(compressed()), NEW_X)
        (folder / "compressed.json").write_text(_by_line(expected))


def _by_line(table):
    lines = [f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in table.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    main()
