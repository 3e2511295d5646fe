"""A fit that is saved and loaded, pickled or copied, is the same fit."""

import copy
import datetime
import json
import pickle
from dataclasses import dataclass

import h5py
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from saved_fits import KINDS, NEW_X, TABLE, X, answers, assert_same_answers, fitted, y
from scipy.sparse import random_array
from support import in_new_process

import bayeslin as bl
from bayeslin.errors import ConvergenceNote
from bayeslin.results.saving import storage

LINEAR = [kind for kind in KINDS if not kind.startswith("gp")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.nc"


@pytest.fixture
def reloaded(path):
    def through_a_file(fit, data=True):
        fit.save(path, data)
        return bl.load(path)

    return through_a_file


def assert_same_fit(ours, theirs, new):
    assert_same_answers(answers(ours, new), answers(theirs, new), 1e-8)
    assert ours.summary().attrs == theirs.summary().attrs
    assert list(map(type, ours.posterior.notes)) == list(map(type, theirs.posterior.notes))
    for name in ("names", "seed", "penalty", "l1_ratio", "log_evidence", "kernel", "history"):
        assert repr(getattr(ours, name)) == repr(getattr(theirs, name))
    if theirs.posterior.has_draws:
        pd.testing.assert_frame_equal(ours.draws(), theirs.draws(), rtol=1e-7)
        np.testing.assert_allclose(ours.sample(new), theirs.sample(new), rtol=1e-7)
    if theirs.posterior.has_spread and "coef" in theirs.model.parameters:
        np.testing.assert_allclose(ours.cov, theirs.cov, rtol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_fit_is_the_same_fit_and_can_be_saved_again(kind, reloaded):
    fit, new = fitted(kind)
    loaded = reloaded(reloaded(fit))
    assert_same_fit(loaded, fit, new)
    assert loaded.model.design.has_rows == fit.model.design.has_rows
    for name in ("X", "y", "weights", "counts", "index") if fit.model.design.has_rows else ():
        ours, theirs = (getattr(each.model.design.rows, name) for each in (loaded, fit))
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_fit_pickles_and_copies(kind, reloaded):
    fit, new = fitted(kind)
    for each in (fit, reloaded(fit)):
        answers(each, new)  # whatever is cached on first use must be copied too
        for twin in (pickle.loads(pickle.dumps(each)), copy.deepcopy(each)):
            assert_same_answers(answers(twin, new), answers(fit, new), 1e-8)


def test_a_fit_pickles_after_its_arviz_tree_is_built():
    fit = bl.fit(X, y, draws=10)
    tree = fit.idata
    assert pickle.loads(pickle.dumps(fit)).idata.equals(tree)


@pytest.mark.parametrize(
    "kind", ["lasso_nuts", "ridge_stated_priors", "frame", "by_name_half_normal", "gp_svi"]
)
def test_a_loaded_fit_has_the_same_arviz_tree(kind, reloaded):
    fit = fitted(kind)[0]
    tree = reloaded(fit).idata
    assert tree.children.keys() == fit.idata.children.keys()
    for group, node in fit.idata.children.items():
        for name, values in node.data_vars.items():
            np.testing.assert_allclose(tree[group][name], values, rtol=1e-6)


def test_a_new_process_gives_the_same_answers_without_jax(tmp_path):
    for kind in LINEAR:
        fitted(kind)[0].save(tmp_path / f"{kind}.nc")
    given = json.dumps({str(tmp_path / f"{kind}.nc"): KINDS[kind][1] for kind in LINEAR})
    printed = in_new_process(f"""
import json, sys, bayeslin as bl
for path, new in json.loads({given!r}).items():
    fit = bl.load(path)
    print(json.dumps([repr(fit), repr(fit.predict(new))]))
assert "jaxlib" not in sys.modules  # ArviZ lists "jax" itself, without running it
""")
    for kind, line in zip(LINEAR, printed.splitlines(), strict=True):
        fit, new = fitted(kind)
        assert json.loads(line) == [repr(fit), repr(fit.predict(new))]


def test_xarray_reads_the_draws_with_their_labels(path):
    frame = pd.DataFrame(X, columns=["km/h", "area m²", "chain"])
    fit = bl.fit(frame, y, prior="laplace", method="gibbs")
    fit.save(path)
    with xr.open_dataset(path, group="posterior") as found:
        assert found["coef"].dims == ("chain", "draw", "feature")
        assert found["feature"].to_numpy().tolist() == list(frame)
        for name, draws in fit.idata["posterior"].data_vars.items():
            xr.testing.assert_equal(found[name], draws)


def test_a_doubt_about_convergence_is_still_one(reloaded):
    assert isinstance(reloaded(fitted("lasso_nuts")[0]).posterior.notes[0], ConvergenceNote)


def test_a_loaded_fit_keeps_its_priors_when_a_default_changes(path, monkeypatch):
    fit, new = fitted("weak")
    fit.save(path)
    monkeypatch.setattr("bayeslin.model.priors.weak.WIDTH", 0.01)
    with pytest.warns(bl.DataWarning, match="stronger than the data"):
        assert not np.allclose(bl.fit(X, y, prior="weak").coef, fit.coef, rtol=0.5)
    assert_same_answers(answers(bl.load(path), new), answers(fit, new), 1e-8)


@pytest.mark.parametrize(
    "prior",
    [
        {"x0": "weak", "x1": bl.Normal(scale=2), "x2": "flat", ...: "horseshoe"},
        {0: bl.Normal(loc=1, scale=0.5), ...: "default"},
        bl.Normal(scale={"x0": 1, "x1": 2, "x2": 3, "@array": 4}),
    ],
    ids=["no column left for the rest", "by position", "a reserved key"],
)
def test_priors_by_name_survive(prior, reloaded):
    frame = pd.DataFrame(X, columns=["x0", "x1", "x2"])
    fit = bl.fit(frame, y, prior=prior, method="map")
    loaded = reloaded(fit)
    assert_same_fit(loaded, fit, frame)
    assert repr(loaded.model.prior) == repr(fit.model.prior)
    assert repr(loaded.model.coefficients) == repr(fit.model.coefficients)
    assert loaded.model.sigma_guess == fit.model.sigma_guess


def test_a_polars_frame_and_its_inducing_points_are_saved(reloaded):
    frame = pl.DataFrame({"t": X[:, 0], "g": TABLE["zone/use"].tolist(), "y": y})
    prior = bl.GP(bl.kernels.RBF(1, 1), inducing=frame.head(5).drop("y"))
    fit = bl.fit(frame, "y", prior=prior, sigma=1)
    loaded = reloaded(fit)
    np.testing.assert_allclose(loaded.predict(frame).upper, fit.predict(frame).upper, rtol=1e-12)
    assert loaded.model.prior.inducing.to_dict("list") == prior.inducing.to_dict(as_series=False)


def test_sparse_rows_stay_sparse(path, reloaded, rng):
    sparse = random_array((20_000, 50), density=0.01, rng=rng)
    loaded = reloaded(bl.fit(sparse, rng.standard_normal(20_000), method="ols"))
    assert (loaded.model.design.rows.X.csr != sparse).nnz == 0
    assert path.stat().st_size < 20_000 * 50 * 8 / 10


def test_a_loaded_summary_joins_others_and_fits_as_the_rows_do(path):
    frame = TABLE.dropna()
    formula = "log(price) ~ age + `zone/use`"
    bl.compress(formula, data=frame[:15]).save(path)
    first = bl.load(path)
    rest = copy.deepcopy(pickle.loads(pickle.dumps(bl.compress(formula, data=frame[15:]))))
    ours, theirs = bl.fit(first + rest), bl.fit(formula, data=frame)
    np.testing.assert_allclose(ours.predict(frame).upper, theirs.predict(frame).upper, rtol=1e-8)


def test_the_best_fit_of_a_path_is_saved_and_the_path_pickles(reloaded):
    found = bl.path(X, y, cv=3)
    assert_same_fit(reloaded(found.best), pickle.loads(pickle.dumps(found)).best, NEW_X)


def test_the_stated_priors_of_a_loaded_fit_can_be_drawn_from(reloaded):
    fit = fitted("ridge_stated_priors")[0]
    ours, theirs = (bl.prior_predictive(each, draws=20).values for each in (reloaded(fit), fit))
    np.testing.assert_allclose(ours["coef"], theirs["coef"], rtol=1e-6)


def test_a_loaded_prior_serves_in_a_new_fit(reloaded):
    fit = fitted("ridge_stated_priors")[0]
    model = reloaded(fit).model
    again = bl.fit(X, y, prior=model.prior, sigma=model.hypers["sigma"])
    assert repr(again.model.hypers["tau"]) == "Uniform(0.1, 3)"
    np.testing.assert_allclose(again.coef, fit.coef, rtol=1e-10)


DAYS = pd.date_range("2021-03-20", periods=6, name="day")
INDEXES = {
    "range": pd.RangeIndex(3, 15, 2, name="n"),
    "integers": pd.Index([5, 2**60, -1, 5, 0, 1]),
    "floats": pd.Index([0.5, np.nan, np.inf, 1, 2, 3]),
    "booleans": pd.Index([True, False] * 3),
    "text": pd.Index(["a/b", "é😀", "", "nul\0", "01", "NA"], name=("two", 2)),
    "text with a gap": pd.Index(["a", None, "c", "d", "e", "f"], dtype="string"),
    "nullable": pd.Index([1, None, 3, 4, 5, 6], dtype="Int64"),
    "mixed": pd.Index([1, "1", 2.5, ("a", 1), datetime.date(2020, 1, 2), DAYS[0]]),
    "dates": DAYS.insert(2, pd.NaT)[:6],
    "zoned": DAYS.tz_localize("America/New_York"),
    "offset": DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=-3.5))),
    "durations": DAYS - DAYS[0],
    "periods": pd.period_range("2020-01", periods=6, freq="M"),
    "categories": pd.CategoricalIndex(list("abcabc"), categories=list("cbad"), ordered=True),
    "intervals": pd.interval_range(0, 6),
    "multi": pd.MultiIndex.from_arrays([list("aabbcc"), DAYS], names=["shop", None]),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_row_labels_survive(index, reloaded):
    fit = bl.fit(pd.DataFrame(X[:6], index=index), y[:6], method="ols")
    found = reloaded(fit).model.design.rows.index
    assert found.identical(index) or (found.dtype, found.names) == (index.dtype, index.names)
    assert found.equals(index)


@pytest.mark.parametrize("kind", LINEAR)
def test_without_its_rows_a_linear_fit_answers_the_same(kind, reloaded):
    fit, new = fitted(kind)
    loaded = reloaded(reloaded(reloaded(fit, data=False), data=False))
    assert_same_fit(loaded, fit, new)
    with pytest.raises(bl.UnsupportedError, match="training rows"):
        _ = loaded.model.design.rows


def arrays_in(path):
    with h5py.File(path) as file:
        return [found[...] for found in file.values() if found.dtype == float]


@pytest.mark.parametrize("method", ["conjugate", "map"])
@pytest.mark.parametrize("shape", [(8, 20), (9, 7), (12, 7), (40, 7)])
def test_without_its_rows_a_file_depends_only_on_their_moments(shape, method, rng, tmp_path):
    """Other rows with the same means and cross-products give the same file, but for signs."""
    rows = rng.standard_normal((shape[0], shape[1] + 1))
    rows[:, 0] = 3  # QR passes over a constant column, and would leave a row unrotated
    mean, n = rows.mean(axis=0), len(rows)
    turn = np.linalg.qr(np.column_stack([np.ones(n), rng.standard_normal((n, n - 1))]))[0][:, 1:]
    others = mean + turn[:, ::-1] @ turn.T @ (rows - mean)
    assert np.abs(others - rows).max() > 1
    for name, table in (("ours.nc", rows), ("theirs.nc", others)):
        fit = bl.fit(table[:, :-1], table[:, -1], prior=bl.Normal(penalty=2), method=method)
        fit.save(tmp_path / name, data=False)
    pairs = list(
        zip(*(arrays_in(tmp_path / name) for name in ("ours.nc", "theirs.nc")), strict=True)
    )
    assert len(pairs) > 5
    for ours, theirs in pairs:
        np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-8)


def test_without_its_rows_a_file_has_no_labels_or_raw_column(path):
    frame = pd.DataFrame({"x": X[:, 0], "y": y}, index=[f"patient {j}" for j in range(30)])
    fit = bl.fit("y ~ bs(x, df=4)", frame)
    for data in (True, False):
        fit.save(path, data)
        for secret in (b"patient", X[7, 0].tobytes(), y[7].tobytes()):
            assert (secret in path.read_bytes()) == data


def test_a_wide_mode_without_its_rows_is_small_and_says_what_it_lacks(rng, path, reloaded):
    wide = rng.standard_normal((30, 400))
    loaded = reloaded(bl.fit(wide, y, prior=bl.Laplace(penalty=3), method="map"), data=False)
    assert max(array.size for array in arrays_in(path)) <= 401
    with pytest.raises(bl.UnsupportedError, match="data=False"):
        bl.compare_ols(loaded)


def test_a_tall_fit_without_its_rows_still_compares_with_least_squares(reloaded):
    fit = fitted("ridge")[0]
    loaded = reloaded(fit, data=False)
    np.testing.assert_allclose(bl.compare_ols(loaded), bl.compare_ols(fit), rtol=1e-9)
    assert "observed_data" not in loaded.idata.children


@dataclass(frozen=True, eq=False, repr=False)
class Homemade(bl.kernels.RBF):
    pass


def test_what_a_file_cannot_hold_is_refused_and_the_old_file_kept(path):
    frame = pd.DataFrame({"x": X[:, 0], "y": y})
    refused = [
        (fitted("gp_fixed")[0], False, "data=True"),
        (bl.fit("y ~ np.sinc(x)", frame), True, r"np\.sinc.*Compute that column beforehand"),
        (bl.fit(X, y, sigma=dist.Pareto(0.1, 1.0)), True, "Pareto.*'HalfNormal'"),
        (bl.fit(X, y, prior=bl.GP(Homemade(1, 1)), sigma=1), True, "Homemade.*built-in"),
    ]
    path.write_bytes(b"old")
    for fit, data, remedy in refused:
        with pytest.raises(bl.InputError, match=remedy):
            fit.save(path, data)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def edited(path, kind, change):
    """Load a well-formed file in which each dict has been passed to `change`."""

    def visit(node):
        if isinstance(node, dict):
            change(node)
        for child in node.values() if isinstance(node, dict) else node:
            if isinstance(child, dict | list):
                visit(child)

    fitted(kind)[0].save(path)
    tree = storage.read(path)[0]
    visit(tree)
    storage.write(path, tree)
    return bl.load(path)


@pytest.mark.parametrize("code", ["open({!r}, 'w')", "np.save({!r}, _0)", "_0.to_csv({!r})"])
def test_a_stored_formula_beyond_the_list_is_refused_and_not_run(code, path):
    made = path.with_name("made.npy")
    with pytest.raises(bl.InputError, match="would run code from a file"):
        edited(path, "formula", lambda d: "code" in d and d.update(code=code.format(str(made))))
    assert not made.exists()


@pytest.mark.parametrize(
    ("kind", "key", "name"),
    [
        ("ols", "@prior", "pathlib.Path"),
        ("ols", "@likelihood", "zipf"),
        ("gp_fixed", "@distribution", "Delta"),
        ("gp_fixed", "@kernel", "spectral"),
        ("ols", "kind", "forest"),
    ],
)
def test_a_name_beyond_the_tables_is_refused_with_the_advice_to_upgrade(kind, key, name, path):
    with pytest.raises(bl.InputError, match=rf"'{name}'.*upgrade"):
        edited(path, kind, lambda d: key in d and "fill" not in d and d.update({key: name}))


def test_a_field_that_a_file_lacks_takes_its_default_or_is_reported(path):
    loaded = edited(path, "ols", lambda d: d.pop("special_terms", None))
    assert loaded.model.special_terms == ()
    np.testing.assert_array_equal(loaded.predict(NEW_X).sd, fitted("ols")[0].predict(NEW_X).sd)
    with pytest.raises(bl.InputError, match=r"damaged.*lacks the field dof"):
        edited(path, "ols", lambda d: d.pop("dof", None))


@pytest.mark.parametrize("beside", ["written_by", "encoder", "shrunk", "@prior", "dof"])
def test_a_field_from_a_later_version_is_not_ignored(beside, path):
    with pytest.raises(bl.InputError, match=r"the field 'offset'.*upgrade"):
        edited(path, "ols", lambda d: beside in d and d.update(offset=1.0))
