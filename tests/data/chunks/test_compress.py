"""Summaries of chunks, added in any order, give the answer of the rows in memory."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from support import assert_same_posterior, regression

import bayeslin as bl
from bayeslin.data.chunks.joining import joined
from bayeslin.data.design import Design
from bayeslin.data.encoding import Encoder
from bayeslin.results.saving.format_1 import migrated


def in_chunks(X, y, size, seed=0, **by_row):
    """The total of the chunks' summaries, added in a shuffled order."""
    starts = np.random.default_rng(seed).permutation(np.arange(0, len(y), size))
    parts = [slice(start, start + size) for start in starts]
    return sum(bl.compress(X[p], y[p], **{k: v[p] for k, v in by_row.items()}) for p in parts)


def tables(frame, size):
    return lambda: (frame[start : start + size] for start in range(0, len(frame), size))


def assert_same_fit(ours, theirs, new):
    assert ours.names == theirs.names
    assert_allclose(ours.summary(), theirs.summary(), rtol=1e-7, atol=1e-10)
    assert_allclose(ours.predict(new).to_frame(), theirs.predict(new).to_frame(), rtol=1e-7)


@pytest.fixture
def sales(rng):
    """Sorted by shop, so that no chunk has every level, and the first lacks the reference."""
    frame = pd.DataFrame({"x": rng.normal(5, 1, 120), "z": rng.normal(size=120)})
    frame["shop"] = np.repeat(list("dcba"), [50, 40, 25, 5])
    frame["w"] = rng.uniform(0.5, 2, 120)
    return frame.assign(y=np.exp(frame.x / 3 + (frame.shop == "b") + rng.normal(0, 0.3, 120)))


@pytest.mark.parametrize("size", [1, 3, 7, 60])
def test_chunks_of_any_size_give_weighted_least_squares(rng, size):
    (X, y), weights, counts = regression(), rng.uniform(0.2, 5, 60), rng.integers(0, 3, 60)
    total = in_chunks(X, y, size, weights=weights, counts=counts)
    each = np.repeat(np.arange(60), counts)
    theirs = sm.WLS(y[each], sm.add_constant(X[each]), weights[each]).fit()
    fit = bl.fit(total, method="ols")
    assert total.n == len(each)
    assert_allclose([fit.intercept, *fit.coef], theirs.params, rtol=1e-10)
    assert_allclose([fit.intercept_sd, *fit.coef_sd], theirs.bse, rtol=1e-10)
    whole = bl.fit(X, y, weights=weights, counts=counts)
    assert_allclose(bl.fit(total).log_evidence, whole.log_evidence, rtol=1e-10)


@pytest.mark.parametrize("shape", [(60, 4), (20, 50)])
@pytest.mark.parametrize(
    "settings",
    [{}, {"intercept": False}, {"standardize": False}, {"prior": "laplace", "method": "map"}],
    ids=str,
)
def test_a_summary_gives_the_fit_of_its_rows(shape, settings):
    X, y = regression(*shape)
    ours, theirs = bl.fit(in_chunks(X, y, 7), **settings), bl.fit(X, y, **settings)
    assert_allclose(ours.coef, theirs.coef, rtol=1e-5, atol=1e-8)
    assert_allclose(ours.sigma, theirs.sigma, rtol=1e-5)


@pytest.mark.parametrize("method", ["nuts", "gibbs"])
def test_a_sampler_draws_the_same_posterior_from_a_summary(method):
    X, y = regression()
    ours = bl.fit(in_chunks(X, y, 7), prior="laplace", method=method, seed=1)
    theirs = bl.fit(X, y, prior="laplace", method=method)
    assert_same_posterior(*(fit.idata.posterior["coef"] for fit in (ours, theirs)))


def test_mle_svi_and_the_path_take_a_summary():
    X, y = regression()
    total = in_chunks(X, y, 7)
    for settings in ({"method": "mle"}, {"method": "svi", "prior": "laplace"}):
        assert_allclose(bl.fit(total, **settings).coef, bl.fit(X, y, **settings).coef, atol=1e-6)
    assert_allclose(bl.path(total).coef, bl.path(X, y).coef, atol=1e-8)


@pytest.mark.parametrize("size", [1, 5, 11])
@pytest.mark.parametrize(("name", "digits"), [("Longley", 12.5), ("Filip", 6.5)])
def test_ill_conditioned_designs_keep_their_digits_when_split(reference, name, digits, size):
    table, certified = reference(f"nist/{name}")
    y, X = table.to_numpy(float)[:, 0], table.to_numpy(float)[:, 1:]
    X = X if X.shape[1] > 1 else X ** np.arange(1, certified["degree"] + 1)
    for seed in range(5):
        fit = bl.fit(in_chunks(X, y, size, seed), method="ols")
        assert_allclose([fit.intercept, *fit.coef], certified["coef"], rtol=10**-digits)


def test_thousands_of_single_rows_keep_the_digits_too(reference, rng):
    table, certified = reference("nist/Filip")  # repeated rows have the same least squares
    y, x = table.to_numpy(float)[rng.permutation(82 * 40) % 82].T
    fit = bl.fit(in_chunks(x[:, None] ** np.arange(1, 11), y, 1), method="ols")
    assert_allclose([fit.intercept, *fit.coef], certified["coef"], rtol=10**-6.5)


def test_a_saved_total_of_single_rows_holds_only_their_scatter(tmp_path):
    in_chunks(*regression(), 1).save(tmp_path / "total.nc")
    assert bl.load(tmp_path / "total.nc").design.source.root.shape == (5, 5)


def test_columns_far_from_the_origin_merge_as_those_near_it():
    X, y = regression(2000)
    X, y = np.round(X * 1024) / 1024, np.round(y * 1024) / 1024  # so that the shift is exact
    far, near = bl.fit(in_chunks(X + 1e9, y + 1e9, 3), method="ols"), bl.fit(X, y, method="ols")
    assert np.all(np.abs(far.coef - near.coef) < 1e-9 * near.coef_sd)


def test_a_constant_column_stays_constant_across_chunks():
    X, y = regression()
    X[:, 2] = 0.1
    assert bl.fit(in_chunks(X, y, 7)).coef[2] == 0


def test_a_saved_summary_is_updated_by_new_rows(sales, tmp_path):
    shuffled, formula = sales.sample(frac=1, random_state=0), "log(y) ~ x + shop"
    bl.compress(formula, data=shuffled[:110]).save(tmp_path / "old.nc")
    old = bl.load(tmp_path / "old.nc")
    for new in (
        bl.compress(shuffled[110:], like=old),
        bl.compress(formula, data=shuffled[110:], like=bl.fit(old)),
    ):
        assert_same_fit(bl.fit(old + new), bl.fit(formula, data=sales), sales)


@pytest.mark.parametrize("formula", ["y ~ x * shop", "y ~ 0 + shop + z"])
def test_a_categorical_type_lets_single_rows_add_and_its_unused_levels_vanish(sales, formula):
    sales["shop"] = pd.Categorical(sales.shop, ["closed", *"abcd", "planned"])
    rows = (bl.compress(formula, data=row, weights="w") for row in tables(sales, 1)())
    ours, theirs = bl.fit(sum(rows)), bl.fit(formula, data=sales, weights="w")
    with pytest.warns(bl.DataWarning, match="planned"):  # it gets the average by the same shares
        assert_same_fit(ours, theirs, sales.assign(shop="planned"))


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        ("y ~ x", "y ~ x + z", "only one has the columns 'z'"),
        ("y ~ x + z", "y ~ z + x", "different order"),
        ("y ~ x", "log(y) ~ x", "the responses are"),
        ("y ~ x", "y ~ x - 1", "only one has an intercept"),
        ("y ~ shop", "y ~ shop", "only one has the levels 'a', 'b', 'd' of shop"),
        ("y ~ scale(x)", "y ~ scale(x)", r"scale\(x\) was learned from different rows"),
    ],
)
def test_summaries_that_differ_are_refused_with_the_difference(sales, first, second, difference):
    with pytest.raises(bl.InputError, match=difference):
        bl.compress(first, data=sales[:60]) + bl.compress(second, data=sales[60:])


def test_new_rows_that_an_old_encoding_cannot_hold_are_refused(sales):
    old = bl.compress("y ~ x + shop", data=sales[:60], missing="fill")
    with pytest.raises(bl.InputError, match="levels 'a', 'b' of shop"):
        bl.compress(sales[60:], like=old)
    with pytest.raises(bl.InputError, match="gaps in 'x'"):
        bl.compress(sales[:5].assign(x=np.nan), like=old)
    with pytest.raises(bl.InputError, match="another formula"):
        bl.compress("y ~ z + shop", data=sales[:5], like=old)


@pytest.mark.parametrize("size", [1, 25])
@pytest.mark.parametrize("missing", ["drop", "fill"])
def test_chunks_of_a_table_share_the_encoding_of_the_whole(sales, missing, size):
    sales.loc[90::7, "z"], sales.loc[:24, "shop"] = np.nan, None
    formula, settings = "log(y) ~ bs(x, df=4) + scale(z) + shop", {"weights": "w"}
    ours = bl.fit(formula, data=tables(sales, size), missing=missing, **settings)
    assert_same_fit(ours, bl.fit(formula, data=sales, missing=missing, **settings), sales.dropna())
    assert ("Left out 30 incomplete rows." in repr(ours)) == (missing == "drop")


def test_a_survey_finds_the_levels_and_gaps_that_its_sample_misses(rng, monkeypatch):
    monkeypatch.setattr("bayeslin.data.chunks.survey.SAMPLED_ROWS", 200)
    frame = pd.DataFrame({"x": rng.normal(size=5000), "g": "common", "k": 1})
    frame.loc[3100, "g"], frame.loc[1700, "x"], frame.loc[[9, 4200], "k"] = "rare", np.nan, [3, 2]
    frame["y"] = rng.normal(size=5000)
    settings = {"missing": "fill", "method": "ols"}
    ours = bl.fit("y ~ scale(x) + g + C(k)", data=tables(frame, 700), **settings)
    theirs = bl.fit("y ~ scale(x) + g + C(k)", data=frame, **settings)
    assert ours.names == theirs.names and "from a sample of" in repr(ours)
    assert_allclose(ours.predict(frame).mean, theirs.predict(frame).mean, atol=1e-10)


def test_a_chunk_is_encoded_in_blocks(sales, monkeypatch):
    monkeypatch.setattr("bayeslin.data.chunks.summaries.ENCODED_CELLS", 100)
    assert_same_fit(bl.fit(tables(sales, 90), "y"), bl.fit(sales, "y"), sales)


def test_text_that_names_each_row_is_left_out_of_chunks_too(sales):
    sales["id"] = [f"sale {j:x}z" for j in range(120)]
    with pytest.warns(bl.DataWarning, match="'id' is text with 120 different values"):
        assert "id" not in "".join(bl.compress(tables(sales, 5), "y").names)


def test_numbers_are_read_once_and_an_iterator_cannot_be_read_twice(sales):
    once = bl.fit("log(y) ~ x + I(z**2)", data=tables(sales, 25)())
    assert_same_fit(once, bl.fit("log(y) ~ x + I(z**2)", data=sales), sales)
    with pytest.raises(bl.InputError, match="only once"):
        bl.compress("y ~ shop", data=tables(sales, 25)())


def test_a_chunk_with_no_complete_row_adds_only_to_the_count(sales):
    empty = bl.compress("y ~ x", data=sales[:3].assign(x=np.nan), missing="drop")
    total = empty + bl.compress("y ~ x", data=sales, missing="drop")
    assert total.n == 120 and "Left out 3 incomplete rows" in repr(bl.fit(total))
    with pytest.raises(bl.InputError, match="no rows to fit"):
        bl.fit(empty)


def test_a_bad_cell_is_reported_with_its_chunk(sales):
    sales.loc[60, "x"] = np.inf
    with pytest.raises(bl.InputError, match=r"In chunk 3: .*infinity in 'x'"):
        bl.compress(tables(sales[["x", "y"]], 25), "y")


@pytest.mark.parametrize(
    "work",
    [
        lambda total: bl.fit(total, likelihood="student_t"),
        lambda total: bl.fit(total, likelihood="huber", method="map"),
        lambda total: bl.fit(total, prior="gp"),
        lambda total: bl.path(total, cv=5),
        lambda total: bl.check(bl.fit(total)),
        lambda total: bl.loo(bl.fit(total)),
    ],
)
def test_what_needs_the_rows_says_so(work):
    with pytest.raises(bl.UnsupportedError, match="only their summary"):
        work(bl.compress(*regression()))


def test_settings_that_a_summary_cannot_follow_are_refused(sales):
    total = bl.compress("y ~ x + shop", data=sales)
    for late in ({"weights": sales.w}, {"y": "y"}, {"missing": "drop"}, {"intercept": False}):
        with pytest.raises(bl.InputError, match="to compress"):
            bl.fit(total, **late)


@pytest.mark.parametrize("late", ["many", "2024-01-31"])
def test_a_column_that_changes_type_in_a_late_chunk_is_refused(sales, late):
    def chunks():
        return iter([sales[:100], sales[100:].assign(z=late)])

    for formula in ("y ~ z", "y ~ z + shop"):
        with pytest.raises(bl.InputError, match=f"'z' .*{late}"):
            bl.fit(formula, data=chunks)


def test_a_code_that_pandas_reads_as_a_number_in_one_chunk_is_one_level(sales):
    sales["shop"] = ["A", "01"] * 50 + ["01"] * 20
    ours = bl.fit("y ~ shop", data=lambda: iter([sales[:100], sales[100:].assign(shop=1)]))
    assert_same_fit(ours, bl.fit("y ~ shop", data=sales), sales)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("weighted", [False, True])
def test_the_pass_over_several_blocks_gives_numpys_mean_and_covariance(rng, order, weighted):
    table = np.array(rng.normal(1000, 1, (30_000, 21)), order=order)
    weights = rng.uniform(0.5, 2, len(table)) if weighted else None
    moments = bl.compress(table[:, :-1], table[:, -1], weights=weights).design.moments
    assert_allclose(moments.mean, np.average(table, axis=0, weights=weights), rtol=1e-13)
    expected = np.cov(table.T, aweights=weights, ddof=0)
    assert_allclose(moments.root.T @ moments.root / moments.weight, expected, atol=1e-12)


@pytest.mark.parametrize("is_older", [False, True])
def test_a_stored_summary_has_one_note_on_dropped_rows_after_it_grows(sales, is_older):
    sales.loc[:2, "x"] = np.nan
    design = bl.compress("y ~ x", data=sales, missing="drop").design
    stored = design.encoder.to_json()
    if is_older:
        del stored["note_on_rows"], stored["notes_on_columns"], stored["recipe"]["specials"]
        content = {"type": "dict", "items": {"design": {"type": "encoder", "encoder": stored}}}
        stored = migrated({"kind": "compressed", "content": content})["data"]
    loaded = Design(Encoder.from_json(stored), design.moments)
    assert loaded.encoder.notes == ("Left out 3 of 120 rows for gaps in 'x' (3).",)
    assert joined(loaded, design).encoder.notes == ("Left out 6 incomplete rows.",)
