import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import bayeslin as bl
from bayeslin.cli import fitting, inputs
from bayeslin.data.files.options import Options
from bayeslin.data.files.source import pieces_of

FORMULA = "log(price) ~ bs(area, df=4) + rooms + district + sold + garden"
FLAGS = f"-f '{FORMULA}' --missing fill --weights trust"


@pytest.fixture(autouse=True)
def small_memory(monkeypatch):
    """A few kilobytes count as large."""
    monkeypatch.setattr(inputs, "PIECE_BYTES", 1000)
    monkeypatch.setattr(fitting, "STREAMED_BYTES", 2000)


@pytest.fixture
def sales(houses):
    """Sorted so that levels, gaps and whole columns appear only in some of the pieces."""
    table = houses.sort_values("district", ignore_index=True)
    table.loc[100:105, "area"] = np.nan
    table.loc[110:, "district"] = 'old\n"town", east'
    table["sold"] = pd.date_range("2024-01-01", periods=120)
    table["garden"] = pd.Series(["no", "yes"] * 60).where(table.index > 60)
    return table.assign(trust=1 + table.index % 3)


def write(table, form):
    if form == "sales.csv":
        text = table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
        Path(form).write_bytes(f"Sales\r\n\r\n{text}".encode("utf-8-sig"))
    elif form == "sales.parquet":
        table.to_parquet(form, row_group_size=16)
    else:
        Path(form).mkdir()
        Path(form, "_SUCCESS").touch()
        Path(form, "._0.csv").write_bytes(b"\0\5")
        table[:50].to_csv(f"{form}/0.csv", index=False)
        table[50:90].iloc[:, ::-1].to_csv(f"{form}/1.tsv", index=False, sep="\t")
        table[90:].to_parquet(f"{form}/2.parquet")


def assert_as_in_memory(run, table, form, more=""):
    expected = bl.fit(FORMULA, data=table, missing="fill", weights="trust")
    assert "100%" in run(f"fit {form} {FLAGS} -o fit.nc {more}").stderr
    fit = bl.load("fit.nc")
    assert not fit.model.design.has_rows
    assert_frame_equal(fit.summary(), expected.summary(), rtol=1e-6)
    result = run(f"predict fit.nc {form} {more}")
    assert "100%" in result.stderr
    assert_allclose(result.table(), expected.predict(table).to_frame(), rtol=1e-6)


@pytest.mark.parametrize("form", ["sales.csv", "sales.parquet", "folder"])
def test_a_large_table_is_streamed_by_default_and_gives_the_in_memory_fit(run, sales, form):
    write(sales, form)
    assert_as_in_memory(run, sales, form)
    run(f"fit {form} {FLAGS} --no-stream -o whole.nc")
    assert bl.load("whole.nc").model.design.has_rows
    assert_allclose(bl.load("whole.nc").coef, bl.load("fit.nc").coef, rtol=1e-6)


def test_the_workers_of_a_scheduler_give_the_in_memory_fit(run, refused, sales, tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    write(sales, "folder")
    sales[:1].assign(district="moon").to_csv("unseen.csv", index=False)
    sales.assign(rooms=[*range(119), "many"]).to_csv("stray.csv", index=False)
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        flag = f"--scheduler {cluster.scheduler_address}"
        assert_as_in_memory(run, sales, "folder", flag)
        assert cluster.scheduler.n_tasks > 20
        assert "Warning: Some levels" in run(f"predict fit.nc unseen.csv {flag}").stderr
        assert "has 'many'" in refused(f"fit stray.csv {FLAGS} {flag}")


def test_folders_named_for_a_value_are_a_column(run, houses):
    houses.to_parquet("parts", partition_cols=["district"])
    expected = bl.fit(houses, "price")
    for flag in ("--stream", "--no-stream"):
        run(f"fit parts -y price {flag} -o fit.nc")
        assert_allclose(bl.load("fit.nc").predict(houses).mean, expected.predict(houses).mean)


@pytest.mark.parametrize("flag", ["--stream", "--no-stream"])
def test_a_formula_may_remove_a_column_that_is_never_read(run, houses, flag):
    houses.to_parquet("houses.parquet", row_group_size=50)
    run(f"fit houses.parquet -f 'price ~ . - district' {flag} -o fit.nc")
    assert bl.load("fit.nc").names == ["area", "rooms"]


def test_a_footer_and_row_labels_are_left_out_of_a_streamed_file(run, refused, houses):
    Path("a.csv").write_text(houses.to_csv() + "Total,,,,1e6\n")
    assert "Row 122 is marked 'Total'" in refused("fit a.csv -y price")
    run("fit a.csv -f 'price ~ .' --footer-rows 1 -o fit.nc")
    assert_allclose(bl.load("fit.nc").coef, bl.fit(houses, "price").coef)


def test_a_fault_far_down_names_its_row_and_spares_the_old_output(run, refused, houses):
    run("fit houses.csv -y price -o fit.nc")
    run("predict fit.nc houses.csv -o out.csv")
    before = Path("out.csv").read_bytes()
    houses.assign(area=houses.area.astype(object).where(houses.index != 110, "n.a.")).to_csv(
        "bad.csv", index=False
    )
    assert "row 112 has 'n.a.'" in refused("fit bad.csv -y price")
    assert "row 112 has 'n.a.'" in refused("predict fit.nc bad.csv -o out.csv")
    assert Path("out.csv").read_bytes() == before


@pytest.mark.parametrize("flag", ["--stream", "--no-stream"])
def test_files_that_do_not_belong_together_are_refused(run, refused, houses, flag):
    Path("folder").mkdir()
    assert "has no file" in refused(f"fit folder -y price {flag}")
    houses.to_csv("folder/a.csv", index=False)
    houses.drop(columns="rooms").to_csv("folder/b.csv", index=False)
    assert "only one has the columns 'rooms'" in refused(f"fit folder -y price {flag}")
    houses.assign(district=houses.rooms).to_csv("folder/b.csv", index=False)
    assert "--text 'district'" in refused(f"fit folder -y price {flag}")
    assert "district[T.5]" in run(f"fit folder -y price {flag} --text district").stdout


@pytest.mark.parametrize("flags", ["--prior gp", "--likelihood huber --method mle"])
def test_a_model_that_needs_the_rows_holds_them_or_says_what_can_cope(
    run, refused, houses, monkeypatch, flags
):
    line = f"fit houses.csv -f 'price ~ area' {flags}"
    assert "Read 120 rows" in run(line).stderr
    assert "takes any number of rows" in refused(f"{line} --stream")
    monkeypatch.setattr(fitting, "MAX_HELD_BYTES", 2000)
    assert "takes any number of rows" in refused(line)


def test_a_misspelt_option_is_found_before_the_rows_are_read(run, houses):
    result = run("fit houses.csv -y price --method map --set options.solvr=newton", succeeds=False)
    assert "Did you mean 'solver'?" in result.stderr
    assert "Reading" not in result.stderr


def test_memory_does_not_grow_with_the_rows(run, monkeypatch, rng):
    monkeypatch.setattr(inputs, "PIECE_BYTES", 100_000)
    body = pd.DataFrame(rng.normal(size=(10_000, 4))).to_csv(index=False, header=False)
    peaks = []
    for times in (1, 1, 6):  # the first run imports
        Path("big.csv").write_text("a,b,c,y\n" + body * times)
        tracemalloc.start()
        run("fit big.csv -y y --method ols -o fit.nc")
        run("predict fit.nc big.csv -o out.parquet")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(pd.read_parquet("out.parquet")) == bl.load("fit.nc").model.n == 60_000
    assert peaks[2] < 1.5 * peaks[1]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    words=st.lists(st.text('ab",;\né', max_size=6), min_size=5, max_size=40),
    size=st.integers(20, 200),
    encoding=st.sampled_from(["utf-8", "cp1252", "utf-16"]),
)
def test_pieces_of_any_size_join_into_the_table(tmp_path_factory, words, size, encoding):
    table = pd.DataFrame({"n": range(len(words)), "word": [f"x{word}x" for word in words]})
    path = tmp_path_factory.getbasetemp() / "pieces.csv"
    table.to_csv(path, index=False, encoding=encoding)
    pieces = pieces_of(path, Options(encoding=encoding, separator=",").checked(), size)
    found = pd.concat(piece.cells(table.columns) for piece in pieces)
    found = found.astype({"n": int})
    assert found.to_numpy().tolist() == table.to_numpy().tolist()
