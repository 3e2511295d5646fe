import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import bayeslin as bl
from bayeslin.cli import messages

FIT = "fit houses.csv -y price"


def test_least_squares_from_file_to_predictions_matches_statsmodels(run, houses):
    theirs = smf.ols("price ~ area + rooms + district", houses).fit()
    table = run(f"{FIT} --method ols --summary - -o fit.nc").table(index_col="parameter")
    table = table.rename({"intercept": "Intercept"}).loc[theirs.params.index]
    assert_allclose(table[["estimate", "sd"]], np.c_[theirs.params, theirs.bse], rtol=1e-9)
    frame = theirs.get_prediction(houses).summary_frame(alpha=0.2)
    for flag, kind in (("", "obs"), ("--no-noise", "mean")):
        ours = run(f"predict fit.nc houses.csv --level 0.8 {flag}").table()
        assert list(ours) == ["mean", "sd", "lower", "upper"]
        expected = frame[["mean", f"{kind}_ci_lower", f"{kind}_ci_upper"]]
        assert_allclose(ours.drop(columns="sd"), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("--prior LASSO --penalty 300 --method map", {"prior": bl.Laplace(penalty=300)}),
        (
            "--l1-ratio 0.7 --tau 0.1 --method map",
            {"prior": bl.ElasticNet(l1_ratio=0.7, tau=0.1)},
        ),
        ("--free district --sigma 20", {"prior": bl.Normal(free="district"), "sigma": 20}),
        ("--no-intercept --no-standardize", {"intercept": False, "standardize": False}),
        ("--weights rooms", {"weights": "rooms"}),
        ("--counts rooms", {"counts": "rooms"}),
        ("--set prior.scale=2 --set sigma=20", {"prior": bl.Normal(scale=2), "sigma": 20}),
        ("--set likelihood.df=4 --method mle", {"likelihood": bl.StudentT(4), "method": "mle"}),
        ("--likelihood huber --method mle", {"likelihood": "huber", "method": "mle"}),
    ],
)
def test_flags_give_the_fit_of_the_python_call(run, houses, flags, keywords):
    run(f"{FIT} {flags} -o fit.nc")
    expected = bl.fit(houses, "price", **{"method": "map"} if "map" in flags else {}, **keywords)
    assert bl.load("fit.nc").names == expected.names
    assert_allclose(bl.load("fit.nc").coef, expected.coef, rtol=1e-9)


def test_results_go_to_standard_output_and_progress_to_standard_error(run, houses):
    result = run(f"{FIT} -o fit.nc")
    assert result.stdout == f"{bl.fit(houses, 'price')!r}\n"
    assert result.stderr == "Read 120 rows of houses.csv\nWrote fit.nc\n"
    assert run(f"{FIT} --quiet").stderr == ""


def test_a_file_as_people_save_it_gives_the_clean_files_result(run, houses):
    expected = run(FIT).stdout
    text = "Sales\n\n" + houses.to_csv(sep=";", decimal=",", index=False)
    Path("saved.csv").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    houses.to_excel("saved.xlsx", index=False, startrow=2)
    houses.to_parquet("saved.parquet")
    for name in ("saved.csv", "saved.xlsx", "saved.parquet"):
        assert run(f"fit {name} -y price").stdout == expected


@pytest.mark.parametrize("form", ["%Y/%m/%d", "%d %b %Y", "%d-%b-%Y"])
def test_dates_whose_day_is_plain_need_no_format(run, houses, form):
    days = pd.date_range("2024-01-01", periods=120)
    houses.assign(sold=days).to_csv("iso.csv", index=False)
    houses.assign(sold=days.strftime(form)).to_csv("houses.csv", index=False)
    assert run(FIT).stdout == run("fit iso.csv -y price").stdout


def test_an_accent_typed_two_ways_is_one_level_and_lookalikes_are_pointed_out(run, houses):
    towns = ["K\u00f6ln", "Ko\u0308ln", "Bonn", "bonn."] * 30
    houses.assign(district=towns).to_csv("houses.csv", index=False)
    assert "The levels 'Bonn', 'bonn.' of district look alike" in run(f"{FIT} -o fit.nc").stderr
    assert bl.load("fit.nc").names[2:] == ["district[T.K\u00f6ln]", "district[T.bonn.]"]


def test_a_faulty_column_matters_only_if_the_model_uses_it(run, refused, houses):
    houses.assign(lot=[*range(119), "n.a."]).to_csv("houses.csv", index=False)
    assert "row 121 has 'n.a.'" in refused(FIT)
    for flags in ("-f 'price ~ area'", "-y price --ignore lot", "-f 'price ~ . - lot'"):
        assert "lot" not in run(f"fit houses.csv {flags}").stdout
    assert "lot[missing]" in run(f"{FIT} --na n.a. --missing fill").stdout


def test_predictions_keep_every_row_and_the_ids_as_typed(run, houses):
    run(f"{FIT} --missing drop -o fit.nc")
    Path("new.csv").write_text("id,district,rooms,area\n007,west,2,90\n08,west,2,\n9,south,2,90\n")
    result = run("predict fit.nc new.csv --keep id")
    table = result.table(dtype={"id": str})
    assert table.id.tolist() == ["007", "08", "9"]
    assert table["mean"].isna().tolist() == [False, True, False]
    assert result.stderr.count("Warning:") == 2
    assert "'south'" in result.stderr


def test_levels_that_look_like_numbers_are_found_again_in_predicting(run, houses):
    houses["district"] = houses.district.map({"east": "01", "north": "02", "west": "1"})
    houses.to_csv("houses.csv", index=False)
    run(f"{FIT} --text district -o fit.nc")
    expected = bl.fit(houses, "price").predict(houses).mean
    assert_allclose(run("predict fit.nc houses.csv").table()["mean"], expected)


def test_numbers_with_leading_zeros_stay_numbers_in_predicting(run, houses):
    houses.assign(rooms=houses.rooms.map("{:03}".format)).to_csv("houses.csv", index=False)
    run(f"{FIT} --numbers rooms -o fit.nc")
    result = run("predict fit.nc houses.csv --quiet")
    assert_allclose(result.table()["mean"], bl.fit(houses, "price").predict(houses).mean)
    assert result.stderr == ""


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
def test_each_kind_of_table_holds_the_same_predictions(run, houses, name):
    houses.set_axis([f"h{j}" for j in range(120)]).to_csv("labelled.csv")
    run(f"{FIT} -o fit.nc")
    assert run(f"predict fit.nc labelled.csv -o {name} --keep rooms").stdout == ""
    separator = "\t" if name.endswith("tsv") else ","
    table = pd.read_parquet(name) if name.endswith("et") else pd.read_csv(name, sep=separator)
    assert (table.row[119], table.rooms.tolist()) == ("h119", houses.rooms.tolist())
    assert_allclose(table.upper, bl.load("fit.nc").predict(houses).upper, rtol=1e-12)


def test_text_that_a_spreadsheet_would_run_stays_text(run, houses):
    ids = ["=1+1", "+A1", "-A1", "@SUM(A1)", "a\n=2", "-3"] * 20
    houses.rename(columns={"area": "=2*3"}).assign(**{"=id": ids}).to_csv("h.csv", index=False)
    summary = run("fit h.csv -y price --ignore =id --summary - -o fit.nc").table()
    assert "'=2*3" in summary.parameter.tolist()
    table = run("predict fit.nc h.csv --keep =id").table()
    assert table["'=id"][:6].tolist() == ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "a\n=2", "-3"]


def test_held_out_rows_are_scored_with_their_weights(run, houses):
    houses[:80].to_csv("old.csv", index=False)
    houses[80:].to_csv("new.csv", index=False)
    shown = run("fit old.csv -y price --weights rooms --held-out new.csv").stdout
    score = bl.fit(houses[:80], "price", weights="rooms").score(houses[80:], weights="rooms")
    assert f"rmse {score.rmse:.4g}, r2 {score.r2:.4g}, log_density {score.log_density:.4g}" in shown


def test_saved_fits_are_ranked_as_in_python(run, refused, houses):
    run("fit houses.csv -f 'price ~ rooms' -o poor.nc")
    run(f"{FIT} -o good.nc")
    table = run("compare poor.nc good.nc -o -").table(index_col="model")
    expected = bl.compare({name: bl.load(f"{name}.nc") for name in ("poor", "good")})
    assert table.index.tolist() == ["good", "poor"]
    assert_allclose(table.elpd, expected.elpd)
    run(f"{FIT} --method map -o mode.nc")
    assert "'mode' has no draws" in refused("compare poor.nc mode.nc")
    table = run("compare poor.nc mode.nc --held-out houses.csv -o -").table(index_col="model")
    assert table.index.tolist() == ["mode", "poor"]
    run("fit houses.csv -f 'log(price) ~ area' -o log.nc")
    assert "same scale" in refused("compare log.nc good.nc --held-out houses.csv")


def test_fits_are_compared_on_the_held_out_rows_that_all_can_predict(run, houses):
    houses.assign(rooms=houses.rooms.where(houses.index >= 50)).to_csv("gaps.csv", index=False)
    run("fit houses.csv -f 'price ~ area' -o area.nc")
    run(f"{FIT} --missing drop -o all.nc")
    table = run("compare area.nc all.nc --held-out gaps.csv -o -").table(index_col="model")
    assert table.rmse["area"] == pytest.approx(bl.load("area.nc").score(houses[50:]).rmse)


MISTAKES = {
    "fit": "Name the table",
    "fit absent.csv -y price": "Cannot read absent.csv",
    "fit houses.csv": "Say what to predict",
    "fit houses.csv -f area": "Say what to predict",
    "fit houses.csv -f '~ area'": "Say what to predict",
    "fit houses.csv -y prise": "Did you mean 'price'?",
    "fit houses.csv -y district": "district",
    "fit houses.csv -f 'price ~ aera'": "Did you mean 'area'?",
    "fit houses.csv -f 'price ~ (area'": "cannot be read",
    "fit houses.csv -f 'price ~ open(area)'": "neither a column nor a function",
    f"{FIT} -f 'price ~ area'": "in one way",
    f"{FIT} --prior laso": "Did you mean 'lasso'?",
    f"{FIT} --prior lasso --method conjugate": "--method conjugate does not exist",
    f"{FIT} --prior gp --penalty 1": "Unknown GP keyword 'penalty'",
    f"{FIT} --kernel rbf --inducing 9 --method gibbs": "GP(kernel=RBF(), inducing=9)",
    f"{FIT} --method gp": "--prior gp",
    f"{FIT} --solver newton": "Unknown option",
    f"{FIT} --penalty -1": "zero or more",
    f"{FIT} --missing dorp": "Did you mean 'drop'?",
    f"{FIT} --text distrct": "Did you mean 'district'?",
    f"{FIT} --ignore price": "both used and ignored",
    f"{FIT} --level 95": "--level",
    f"{FIT} --encoding nonsense": "Unknown encoding",
    f"{FIT} --set seed": "KEY=VALUE",
    f"{FIT} --held-out absent.csv": "Cannot read absent.csv",
    f"{FIT} -o nowhere/fit.nc": "there is no folder",
    f"{FIT} -o estimates.csv": "--summary",
    f"{FIT} --summary estimates.xlsx": ".csv or .tsv or .parquet",
    "predict absent.nc houses.csv": "absent.nc",
    "predict houses.csv fit.nc": "not a saved fit",
    "predict damaged.nc houses.csv": "damaged",
    "predict fit.nc short.csv": "short.csv lacks the columns 'district'",
    "predict fit.nc houses.csv --keep id": "Unknown column 'id'",
    "predict fit.nc gaps.csv": "--missing drop",
    "report damaged.nc": "damaged",
    "compare fit.nc": "two or more",
    "compare fit.nc fit.nc": "two or more",
}


@pytest.mark.parametrize(("line", "words"), MISTAKES.items(), ids=list(MISTAKES))
def test_a_mistake_gets_one_message_and_a_failing_status(refused, houses, line, words):
    if ".nc" in line:
        bl.fit(houses, "price", method="ols").save("fit.nc")
    Path("damaged.nc").write_text("not a fit")
    houses.drop(columns="district").to_csv("short.csv", index=False)
    houses.assign(area=houses.area.where(houses.index > 0)).to_csv("gaps.csv", index=False)
    assert words in refused(line)


@pytest.mark.parametrize(
    ("module", "line", "extra"),
    [
        ("pyarrow", f"{FIT} --summary out.parquet", "files"),
        ("pyarrow", "fit houses.parquet -y price", "files"),
        ("python_calamine", "fit houses.xlsx -y price", "files"),
        ("distributed", f"{FIT} --scheduler tcp://127.0.0.1:8786", "dask"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(refused, houses, monkeypatch, module, line, extra):
    houses.to_parquet("houses.parquet")
    houses.to_excel("houses.xlsx")
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in refused(line)


def test_each_phrase_that_is_reworded_for_the_command_line_is_still_in_some_message():
    files = set(Path(bl.__file__).parent.rglob("*.py")) - {Path(messages.__file__)}
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    texts = "".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert [phrase for phrase in messages.PHRASES if phrase not in texts] == []


def test_an_output_that_is_an_input_is_refused(run, refused, houses):
    run(f"{FIT} -o fit.nc")
    before = Path("houses.csv").read_bytes()
    Path("link.csv").symlink_to("houses.csv")
    for line in (
        f"{FIT} --summary ./houses.csv",
        f"{FIT} --summary link.csv",
        "predict fit.nc houses.csv -o houses.csv",
        "predict fit.nc . -o link.csv",
        "report fit.nc -o fit.nc",
    ):
        assert "is an input" in refused(line)
    assert "part of the data" in refused("predict fit.nc . -o new.csv")
    assert Path("houses.csv").read_bytes() == before


def test_a_failed_run_leaves_every_earlier_output_as_it_was(run, refused, houses, tmp_path):
    outputs = "-o fit.nc --summary estimates.csv"
    run(f"{FIT} {outputs}")
    run("predict fit.nc houses.csv -o out.csv")
    houses.assign(area=np.inf).to_csv("bad.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    refused(f"fit bad.csv -y price {outputs}")
    refused(f"{FIT} --method ols --held-out bad.csv {outputs}")
    refused("predict fit.nc bad.csv -o out.csv")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bayeslin", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_help_imports_no_numerical_library_and_a_closed_form_no_jax(run, houses):
    assert imported_by("fit", "--help") & {"click", "numpy", "pandas", "jinja2"} == {"click"}
    heavy = {"jax", "sklearn", "matplotlib", "xarray", "dask"}
    assert not heavy & imported_by(*FIT.split(), "-o", "fit.nc")
    assert not heavy & imported_by("predict", "fit.nc", "houses.csv")
