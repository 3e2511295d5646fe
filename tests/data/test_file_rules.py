"""The rules by which a file's columns are judged: the right values or a refusal, never others."""

import re
import shlex
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import bayeslin as bl
from bayeslin.cli import inputs
from bayeslin.cli.large import surveyed
from bayeslin.cli.main import main
from bayeslin.cli.workers import Here
from bayeslin.data.files.options import Options
from bayeslin.data.files.source import pieces_of


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bayeslin.cli.workers.is_quiet", lambda: True)

    def read(content, **options):
        Path("t.csv").write_text(content, "utf-8")
        return bl.read_table("t.csv", **options)

    return read


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def streamed(size, **options):
    pieces = pieces_of(Path("t.csv"), Options(**options).checked(), size)
    names = pieces[0].names
    frames = [piece.read(names)[0] for piece in surveyed(pieces, names, Here())]
    return pd.concat(frames, ignore_index=True)


def advice(read, content, **options):
    """Each option that the refusal offers, as a keyword."""
    with pytest.raises(bl.InputError) as refusal:
        read(content, **options)
    found = re.findall(r"--([a-z-]+)( '[^']*'| \d+)?", str(refusal.value))
    values = [(flag.replace("-", "_"), shlex.split(value) or [True]) for flag, value in found]
    return [{key: int(v) if "row" in key else v} for key, (v,) in values]


MARKS = {
    "a quoted comma elsewhere": (lines("a,x", '"1,3",2.137', '"1,2",3.174'), [2.137, 3.174]),
    "three decimals and tabs": (lines("a\tx", "1\t2.137", "2\t3.174"), [2.137, 3.174]),
    "commas between cells": (lines("a,x", "1,850", "2,1.200"), [850, 1.2]),
    "quoted thousands": (lines("a,x", "1,850", '2,"1,200"'), [850, 1200]),
    "the other columns": (lines("a\tx", "1,5\t2.137", "2\t3.174"), [2137, 3174]),
    "its own last cell": (lines("a;x", *["1;1.200"] * 300, "2;1.5"), [1.2] * 300 + [1.5]),
    "a zero before the mark": (lines("a;x", "1;-0.125", "2;-1.375"), [-0.125, -1.375]),
    "every digit": (lines("a,x", "1,0.000000000000000012345"), [1.2345e-17]),
}


@pytest.mark.parametrize(("content", "expected"), MARKS.values(), ids=MARKS)
def test_a_decimal_mark_comes_from_the_column_or_from_all_that_agree(read, content, expected):
    assert read(content).x.tolist() == expected


@pytest.mark.parametrize(
    "content",
    [
        lines("time;x", "8.30;850", "9.15;1.200"),
        lines("town\tx", "a\t850", "b\t1.200"),
        lines("x", "850", "1.200"),
        lines("a\tx", *["1\t850"] * 300, "2\t1.000"),
    ],
)
def test_decimals_or_thousands_is_refused_with_two_options_that_both_work(read, content):
    options = advice(read, content)
    as_decimals, as_thousands = (read(content, needed=["x"], **o).x.iloc[-1] for o in options)
    assert 1 <= as_decimals < 2 and as_thousands == 1000 * as_decimals


SHOPS = [f"s{j},{10 * j},{7 * j % 13 + 1}" for j in range(1, 13)]
TOTALS = {
    "last": [*SHOPS, "Summe,780,90"],
    "first": ["合計,780,90", *SHOPS],
    "unlabelled": [*SHOPS, ",780,90"],
    "above a note": [*SHOPS, "Total,780,90", ",,", "Source: census,,"],
    "beside an average": [*SHOPS, "Alle,780,7.5"],
    "rounded": [*SHOPS, "Alle,781,90.1"],
    "of averages": [*SHOPS, "Mean,65,7.5"],
}


@pytest.mark.parametrize("rows", TOTALS.values(), ids=TOTALS)
def test_a_total_is_refused_with_options_that_leave_it_out_or_keep_it(read, rows):
    content = lines("shop,area,sales", *rows)
    leave, keep = advice(read, content)
    assert read(content, **leave).area.tolist() == list(range(10, 130, 10))
    assert read(content, **keep).area.count() == 13


@pytest.mark.parametrize("flag", ["--stream", "--no-stream"])
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_a_total_among_the_rows_is_named_in_every_format(read, monkeypatch, rng, name, flag):
    monkeypatch.setattr(inputs, "PIECE_BYTES", 500)
    table = pd.DataFrame(rng.normal(1, 1, (200, 3)), columns=["a", "b", "y"])
    table.iloc[77] = table.drop(77).sum()
    writers = {"t.csv": table.to_csv, "t.xlsx": table.to_excel, "t.parquet": table.to_parquet}
    writers[name](name, index=False, **{"row_group_size": 30} if "parquet" in name else {})
    command = ["fit", name, "-y", "y", flag]
    row = 78 if "parquet" in name else 79
    assert f"Row {row} is the sum of the other rows" in CliRunner().invoke(main, command).stderr
    assert "200 rows" in CliRunner().invoke(main, [*command, "--keep-totals"]).stdout


def test_ordinary_rows_are_not_taken_for_totals(read, rng):
    for _ in range(40):
        rows = rng.integers(2, 40)
        columns = [rng.normal(size=rows), rng.lognormal(0, 2, rows), rng.poisson(1, rows)]
        table = pd.DataFrame(dict(zip("abc", columns, strict=True))).iloc[:, : rng.integers(1, 4)]
        assert len(read(table.to_csv(index=False))) == rows


@pytest.mark.parametrize(("first", "second"), [(300, 700), (300, 301), (5, 9), (5, 900), (998, 0)])
@pytest.mark.parametrize("form", ["{0},{1},{0}", "{1},{0},{0}", "{0},{0},{1}"])
def test_ditto_marks_are_refused_with_their_row(read, form, first, second):
    rows = [form.format(j, '"' if j in (first, second) else "a") for j in range(2, 1001)]
    with pytest.raises(bl.InputError, match=f"Row {first} opens a quote"):
        read(lines("a,b,c", *rows))


@pytest.mark.parametrize("step", [1, -1])
def test_codes_are_codes_wherever_their_leading_zeros_are(read, step):
    codes = (["10115", "20095"] * 150 + ["01067"] * 5)[::step]
    assert read(lines("code,y", *(f"{code},1" for code in codes))).code.tolist() == codes
    assert streamed(300).code.tolist() == codes


@pytest.mark.parametrize(
    "form",
    [
        *("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%m/%d/%y %H:%M", "%d%b%Y", "%d-%b-%y"),
        *("%Y-%m-%d %I:%M %p", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m", "%b-%y", "%B %Y"),
    ],
)
def test_dates_that_fit_one_order_are_read(read, form):
    days = pd.date_range("2020-01-01", periods=30, freq="5D" if "%d" in form else "MS")
    days += pd.Timedelta(hours=15 if "%M" in form else 0)
    assert list(read(lines("t,y", *(f"{day},1" for day in days.strftime(form)))).t) == list(days)


@pytest.mark.parametrize(
    ("cells", "firsts"),
    [
        (["01/02/2024", "03/04/2024"], ["2024-02-01", "2024-01-02"]),
        (["13/02/24", "14/04/24"], ["2024-02-13", "2013-02-24"]),
        (["Jan-28", "Jan-29", "Feb-01"], ["2028-01-01"]),
        (["1.22.10", "2.13.11"], ["2010-01-22"]),
        (["5/22/45", "6/23/81"], ["1945-05-22", "2045-05-22"]),
    ],
)
def test_dates_in_doubt_are_refused_with_each_format_that_fits(read, cells, firsts):
    content = lines("t,y", *(f"{cell},1" for cell in cells))
    *formats, as_text = advice(read, content)
    assert [read(content, **each).t[0] for each in formats] == list(pd.to_datetime(firsts))
    assert read(content, **as_text).t.tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["750-67-8428", "226-31-3081", "631-41-3108"],
        [*(f"A/5 2117{j}" for j in range(9)), *(f"{113803 + j}" for j in range(30))],
        ["2010-11", "2011-12", "2012-13"],
        ["2000-1", "2000-2", "2001-1"],
        ["Oct18", "Oct24", "Nov09"],
    ],
)
def test_identifiers_and_seasons_are_text(read, cells):
    table = read(lines("id,y", *(f"{cell},{j % 7}" for j, cell in enumerate(cells * 3))))
    assert table.id.tolist() == cells * 3
    assert len(bl.fit(table, "y").names) == len(cells) - 1


def test_a_title_as_wide_as_the_table_is_refused_with_the_row_of_the_names(read):
    content = lines("Sales by shop, May 2024", "shop,sales", "a,1", "b,2", "a,5")
    assert list(read(content, **advice(read, content)[0])) == ["shop", "sales"]


@pytest.mark.parametrize(("name", "cause"), [("t.dta", "Stata"), ("t.feather", "Feather")])
def test_a_format_that_is_not_read_is_named(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"\xff\0")
    with pytest.raises(bl.InputError, match=f"{cause} files are not read. Export"):
        bl.read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_each_option_is_obeyed_in_each_format(tmp_path, name):
    table = pd.DataFrame(
        {
            "score": [0, 1, -999, 3, 0],
            "region": ["-", "EU", "NA", "AS", "-"],
            "day": ["2024-01-03"] * 5,
            "angle": ["020", "020", "100", "020", "020"],
            "size": ["1.200"] * 5,
        }
    )
    writers = {"t.csv": table.to_csv, "t.xlsx": table.to_excel, "t.parquet": table.to_parquet}
    writers[name](tmp_path / name, index=False)
    options = {"na": "-999", "text": "region", "date_format": "%Y-%d-%m", "numbers": "angle"}
    rows = {"first_row": 2 if "parquet" in name else 3, "footer_rows": 1}
    found = bl.read_table(tmp_path / name, thousands=".", **options, **rows)
    assert_allclose(found[["score", "angle"]], [[1, 20], [np.nan, 100], [3, 20]])
    assert found.region.tolist() == ["EU", "NA", "AS"] and set(found["size"]) == {1200}
    assert set(found.day) == {pd.Timestamp("2024-03-01")}


def test_a_given_date_format_is_not_overruled_by_one_stray_cell(read):
    content = lines("t,y", *(f"0{j}/02/2024,1" for j in range(1, 9)), "01/13/2024,1")
    with pytest.raises(bl.InputError, match="row 10 has '01/13/2024'"):
        read(content, date_format="%d/%m/%Y")


def test_a_mark_is_not_assumed_in_one_file_of_a_folder_against_another(tmp_path):
    (tmp_path / "a.tsv").write_text(lines("a\tx", "1\t1.200,5"))
    (tmp_path / "b.tsv").write_text(lines("a\tx", "1\t3.400"))
    with pytest.raises(bl.InputError, match="Give --decimal"):
        bl.read_table(tmp_path)
    assert bl.read_table(tmp_path, decimal=",").x.tolist() == [1200.5, 3400]


def test_text_keeps_na_as_a_gap_among_digits(read):
    assert read(lines("code,y", "1,1", "NA,2", "2,4"), text="code").code.isna().sum() == 1


TRAINED = {
    "thousands": ("a\tx\ty\n", "1,5\t{0}.000\t{0}", {}, "a\tx\n2\t5.000\n", 5),
    "date order": ("a,x,y\n", "1,{0}/01/2024,{0}", {}, "a,x\n1,05/01/2024\n", 5),
    "percent": ("a,x,y\n", "1,{0}%,{0}", {}, "a,x\n1,0.05\n", 5),
    "own gap": ("a,x,y\n", "1,{0},{0}", {"na": "-999"}, "a,x\n1,-999\n", 10),
}


@pytest.mark.filterwarnings("ignore::bayeslin.DataWarning")
@pytest.mark.parametrize(("top", "row", "options", "new", "y"), TRAINED.values(), ids=TRAINED)
def test_a_saved_fit_reads_new_files_as_in_training(read, top, row, options, new, y):
    train = read(top + lines(*map(row.format, range(1, 20))), **options)
    bl.fit("y ~ x", data=train, method="ols", missing="fill").save("fit.nc")
    fit = bl.load("fit.nc")
    assert fit.predict(read(new, like=fit)).mean == pytest.approx([y])
    flags = [f"--{key}={value}" for key, value in options.items()]
    for stream in ("--stream", "--no-stream"):
        Path("train.csv").write_text(top + lines(*map(row.format, range(1, 20))))
        command = f"fit train.csv -f y~x --method ols --missing fill -o fit.nc {stream}"
        CliRunner().invoke(main, [*command.split(), *flags])
        shown = CliRunner().invoke(main, ["predict", "fit.nc", "t.csv"]).stdout
        assert float(shown.split()[1].split(",")[0]) == pytest.approx(y)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("{}%", "7", "%"), ("{}", "7%", "no unit"), ("${}", "7€", r"with \$ in training")],
)
@pytest.mark.parametrize("is_told", [False, True])
def test_another_unit_than_in_training_is_refused(read, old, new, cause, is_told):
    fit = bl.fit(read(lines("x,y", *(f"{old.format(j)},{j % 4}" for j in range(20)))), "y")
    with pytest.raises(bl.InputError, match=f"'x'.*{cause}"):
        fit.predict(read(lines("x", new), like=fit if is_told else None))


def test_a_mark_that_was_assumed_against_training_is_refused(read):
    fit = bl.fit(read(lines("a\tx\ty", *(f"{j},5\t{j}.158\t{j % 4}" for j in range(1, 20)))), "y")
    with pytest.raises(bl.InputError, match="like=fit"):
        fit.predict(read(lines("a\tx", "2\t5.200")))
    with pytest.raises(bl.InputError, match="decimals or thousands"):
        read(lines("a\tx", "2.5\t5.200"), like=fit)


def test_the_reference_files_are_read_or_refused_for_their_true_cause(published):
    def table(name, **options):
        return bl.read_table(published / "files" / name, **options)

    assert table("multi.csv").weight[0] == 2.137 and table("tiny.csv").a[0] == 1.2345e-17
    assert list(table("comments.csv")) == ["t", "x", "y"]
    assert table("p.parquet", na="-999").s.isna().sum() == 3
    assert (table("namibia.csv", text="region").region == "NA").sum() == 4
    assert table("ydm.csv", date_format="%Y-%d-%m").t[1] == pd.Timestamp("2024-03-02")
    assert table("bq.csv", date_format="%Y-%m-%d %H:%M:%S UTC").t[0].hour == 10
    assert table("ampm.csv", date_format="%Y-%m-%d %I:%M %p").t[0].hour == 15
    assert table("ym.csv").month.dtype.kind == table("stata.csv").t.dtype.kind == "M"
    fit = bl.fit(table("train.tsv"), "price")
    assert fit.predict(table("new.tsv", like=fit)).mean == pytest.approx([341], abs=1)
    causes = {
        "decimals or thousands": ["de_time.csv", "thousands_tab.tsv"],
        "sum of the other rows": ["total_de.csv", "total_first.csv"],
        "marked 'Total'.*--footer-rows 2": ["total_note.csv"],
        "--header-row 2": ["title_comma.csv"],
        "numbers in %": ["pct_new.csv"],
    }
    fit = bl.fit(table("pct.csv"), "y")
    for cause, names in causes.items():
        for name in names:
            with pytest.raises(bl.InputError, match=cause):
                table(name, like=fit)


def spelled(rng, rows, decimal):
    """A random column as a file might write it, and its values."""
    other, kind = "," if decimal == "." else ".", rng.integers(6)
    if kind == 0:
        form = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d.%m.%y"])
        days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 15, rows), "D")
        return list(days.strftime(str(form))), days
    if kind == 1:
        words = [["01067", "10115"], ["a b", "c"], ["None", "x"]][rng.integers(3)]
        cells = [*words, *rng.choice(words, rows - 2, p=[0.01, 0.99]).tolist()]
        return cells, cells
    places, grouping = rng.choice([0, 0, 1, 2, 3, 6]), rng.choice(["", ","])
    values = (rng.choice([1, -1]) * rng.uniform(1, 10 ** rng.uniform(1, 7), rows)).round(places)
    unit = rng.choice(["", "", "", " €", "%"])
    marks = str.maketrans({".": decimal, ",": rng.choice([other, other, "'"])})
    cells = [f"{value:{grouping}.{places}f}".translate(marks) + unit for value in values]
    gaps = (rng.random(rows) < rng.choice([0, 0.1])) & (np.arange(rows) > 1)
    return np.where(gaps, "NA", cells), np.where(gaps, np.nan, values / (100 if unit == "%" else 1))


@pytest.mark.parametrize("seed", range(60))
def test_any_spelling_in_any_order_gives_the_values_or_a_refusal(read, seed):
    rng = np.random.default_rng(seed)
    rows, (separator, decimal) = (
        rng.choice([6, 40, 300]),
        [",.", ";,", ";.", "\t.", "\t,"][seed % 5],
    )
    columns = {f"c{j}": spelled(rng, rows, decimal) for j in range(rng.integers(2, 5))}
    if separator + decimal == "\t,":  # or a column of 1.200 and 3.400 would count as decimals
        columns["rate"] = (["0,5"] * rows, [0.5] * rows)
    cells, values = (pd.DataFrame({name: c[k] for name, c in columns.items()}) for k in (0, 1))
    outcomes = set()
    for order in (np.arange(rows), rng.permutation(rows)):
        content = cells.iloc[order].to_csv(sep=separator, index=False)
        for reader in (lambda text=content: read(text), lambda: streamed(1500)):
            try:
                found = reader()
            except bl.InputError as error:
                assert re.search("decimals or thousands|order is open", str(error))
                outcomes.add("refused")
            else:
                expected = values.iloc[order].reset_index(drop=True)
                assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12)
                outcomes.add("read")
    assert len(outcomes) == 1


@pytest.mark.parametrize(
    ("old", "new", "decimal"),
    [
        ("x;y\n1,5;0\n2,25;11\n3,5;22\n4;9\n", "x,z\n2.125,1\n3.375,2\n", "."),
        ("x,y\n1.5,0\n2.25,11\n3.5,22\n4,9\n", "x;z\n2,125;1\n3,375;2\n", ","),
    ],
)
def test_trainings_mark_does_not_overrule_a_later_files_separator(read, old, new, decimal):
    fit = bl.fit(read(old), "y")
    assert {"decimal": decimal} in advice(read, new, like=fit)
    assert fit.predict(read(new, like=fit, decimal=decimal)).mean == pytest.approx(
        fit.predict({"x": [2.125, 3.375]}).mean
    )


def test_a_number_that_marked_gaps_in_training_is_not_predicted_from(read):
    train = read(lines("x,y", "-999,1", *(f"{j},{j % 4}" for j in range(20))), na="-999")
    with pytest.raises(bl.InputError, match=r"-999 marked a gap.*like=fit"):
        bl.fit(train, "y", missing="fill").predict(read(lines("x", "-999")))


@pytest.mark.parametrize(
    "below",
    [["Summe,780,90", "Mittel,65,7.5"], ["Average,65,7.5", "Source: census,,"], ["All,65,7.5"]],
)
def test_a_total_above_other_summaries_is_refused_with_all_of_them(read, below):
    content = lines("shop,area,sales", *SHOPS, *below)
    assert len(read(content, **advice(read, content)[0])) == len(SHOPS)


def test_a_subtotal_is_named_in_memory_and_in_pieces(read):
    content = lines("shop,area,sales", *SHOPS, "Nord,780,90", *SHOPS, "Süd,780,90", *SHOPS)
    with pytest.raises(bl.InputError, match="Row 14 is the sum of the rows above it"):
        read(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inputs, "PIECE_BYTES", 50)
        shown = CliRunner().invoke(main, ["fit", "t.csv", "-f", "sales ~ area", "--stream"]).stderr
    assert "Row 14 is the sum of the rows above it" in shown


def test_months_with_a_point_are_no_numbers_and_seasons_are_no_months(read):
    table = read(lines("m;s", "10.2020;2001-02", "11.2020;2002-03", "01.2021;2003-04"))
    assert list(table.m) == list(pd.to_datetime(["2020-10", "2020-11", "2021-01"]))
    assert list(table.s) == ["2001-02", "2002-03", "2003-04"]


def test_a_given_format_settles_the_order_in_every_column_of_dates(read):
    content = lines("a,b,c", "01/02/2024,01/02/2024 00:00:00,01/02/24", "03/04/2024,,03/04/24")
    assert set(read(content, **advice(read, content)[0]).iloc[0]) == {pd.Timestamp("2024-02-01")}
    with pytest.raises(bl.InputError, match="must be like"):
        read(content, date_format="mixed")


def test_a_workbooks_own_dates_stand_beside_dates_in_text(tmp_path):
    days = [pd.Timestamp("2024-03-01"), "20/03/2024", pd.Timestamp("2024-03-02")]
    pd.DataFrame({"day": days, "y": [1, 5, 2]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert list(bl.read_table(tmp_path / "t.xlsx").day.dt.day) == [1, 20, 2]
    days = [pd.Timestamp("2040-03-01"), "20/03/40", "21/03/63"]
    pd.DataFrame({"day": days, "y": [1, 5, 2]}).to_excel(tmp_path / "t.xlsx", index=False)
    found = bl.read_table(tmp_path / "t.xlsx", date_format="%d/%m/19%y")
    assert list(found.day.dt.year) == [2040, 1940, 1963]


def test_a_single_columns_quoted_gap_is_a_row_and_predict_tells_of_empty_rows(read):
    assert read(lines("x", "4", '""', "10")).x.isna().tolist() == [False, True, False]
    bl.fit(read(lines("x,y", *(f"{j},{j % 4}" for j in range(20)))), "y").save("fit.nc")
    read(lines("x,k", "4,1", ",", "10,2"))
    assert "Empty rows" in CliRunner().invoke(main, ["predict", "fit.nc", "t.csv"]).stderr


def test_a_line_break_in_a_number_does_not_cost_a_row(read):
    assert read(lines("x,y", '"1\n",5', "2,6", "", "3,", "4,8")).x.tolist() == [1, 2, 3, 4]


def test_codes_with_leading_zeros_may_have_a_letter(read):
    codes = [f"{j % 30:03}" for j in range(120)] + ["136A"]
    assert read(lines("family,y", *(f"{code},1" for code in codes))).family.tolist() == codes


@pytest.mark.parametrize("flag", ["--stream", "--no-stream"])
def test_many_words_among_numbers_are_text_that_a_fit_refuses(read, flag):
    table = read(lines("x;y", *(f"{j},5;{j % 4}" for j in range(20)), *["-;1"] * 5))
    assert table.x[0] == "0,5"
    command = ["fit", "t.csv", "-y", "y", "--missing", "drop", flag]
    assert (
        "but also '-'. Correct those cells, or give --na"
        in CliRunner().invoke(main, command).stderr
    )
    assert "20 rows" in CliRunner().invoke(main, [*command, "--na", "-"]).stdout


def test_amounts_with_a_currency_code_are_not_fitted_as_levels(read):
    table = read(lines("p;y", *(f"CHF {j % 20 + 1}'000.00;{j % 7}" for j in range(40))))
    with pytest.raises(bl.InputError, match="unit 'CHF'"):
        bl.fit(table, "y")


def test_one_cell_among_very_many_settles_the_column_in_memory_and_in_pieces(read):
    times = pd.date_range("2024-02-01", periods=25_000, freq="s").append(
        pd.DatetimeIndex(["2024-02-13"])
    )
    cells = [f"{j} €" for j in range(25_000)] + ["1,5 €"]
    content = pd.DataFrame({"t": times.strftime("%d/%m/%Y %H:%M:%S"), "x": cells})
    table = read(content.to_csv(sep=";", index=False))
    assert list(table.t) == list(times) and table.x.iloc[-1] == 1.5
    assert_frame_equal(streamed(200_000), table)


@pytest.mark.filterwarnings("ignore::bayeslin.DataWarning")
def test_a_century_is_kept_for_later_files_only_if_the_user_gave_it(read):
    def fitted(year, **options):
        rows = (f"{day}/5/{year},{day % 4}" for day in range(10, 31))
        return bl.fit(read(lines("t,y", *rows), **options), "y")

    new = lines("t", "2/5/63")
    assert read(new, like=fitted(70, date_format="%d/%m/19%y")).t[0] == pd.Timestamp("1963-05-02")
    assert read(new, like=fitted(70, date_format="%d/%m/%y")).t[0] == pd.Timestamp("2063-05-02")
    with pytest.raises(bl.InputError, match="century is open"):
        read(new, like=fitted(70))


def test_the_century_from_1932_reaches_into_this_one(read):
    content = lines("t,u", "29/2/64,2/1/63 10:00", "1/3/05,3/1/63 10:00")
    table = read(content, date_format="%d/%m/19%y")
    assert table.u[0] == pd.Timestamp("1963-01-02 10:00")
    assert list(table.t) == list(pd.to_datetime(["1964-02-29", "2005-03-01"]))


def test_versions_are_never_read_as_dates(read):
    cells = ["1.2.10", "1.0.11", "2.3.12", "2.4.13"]
    assert read(lines("v,y", *(f"{cell},1" for cell in cells))).v.tolist() == cells
    with pytest.raises(bl.InputError, match=r"'v' holds dates such as '1\.2\.10'"):
        read(lines("t,v", "01/02/2024,1.2.10"), date_format="%d/%m/%Y", needed=["v"])


def test_a_month_may_be_short_or_long(read):
    table = read(lines("t,y", "July-20,1", "Aug-20,2", "Sept-20,5"))
    assert list(table.t) == list(pd.date_range("2020-07", periods=3, freq="MS"))


@pytest.mark.parametrize("form", ["{} kg", "{}kg", "{}°C"])
def test_a_few_amounts_with_a_unit_are_not_fitted_as_levels(read, form):
    content = lines("x,y", *(f"{form.format(50 + j % 3 * 10)},{j % 4}" for j in range(20)))
    with pytest.raises(bl.InputError, match="numbers with the unit"):
        bl.fit(read(content), "y")
    assert len(bl.fit(read(content, text="x"), "y").names) == 2


@pytest.mark.parametrize(("old", "new"), [("+02:00", ""), ("", "Z")])
@pytest.mark.parametrize("is_told", [False, True])
def test_dates_have_a_time_zone_in_every_file_or_in_none(read, old, new, is_told):
    rows = [f"2024-05-{day} 10:00{old},{day % 4}" for day in range(10, 30)]
    fit = bl.fit(read(lines("t,y", *rows)), "y")
    with pytest.raises(bl.InputError, match="no time zone"):
        fit.predict(read(lines("t", f"2024-06-01 10:00{new}"), like=fit if is_told else None))
    with pytest.raises(bl.InputError, match="Only some dates"):
        read(lines("t,y", *rows, f"2024-06-01 10:00{new},1"))


@pytest.mark.parametrize("years", [range(2000, 2040), [2001, 1990, 2030, 2001] * 10])
def test_a_parquet_files_named_index_is_a_column(tmp_path, rng, years):
    table = pd.DataFrame({"y": rng.normal(size=40)}, pd.Index(years, name="year"))
    table.to_parquet(path := tmp_path / "t.parquet", row_group_size=7)
    assert_frame_equal(bl.read_table(path), table.reset_index())
    pieces = pieces_of(path, Options().checked(), 100)
    assert len(pieces) > 1
    assert list(pd.concat(piece.read(["year"])[0] for piece in pieces).year) == list(years)


@pytest.mark.parametrize("flag", ["--stream", "--no-stream"])
@pytest.mark.parametrize("kind", ["one sum", "a sum for each", "all again"])
def test_a_folders_file_of_totals_is_refused(read, rng, kind, flag):
    parts = [pd.DataFrame(rng.integers(1, 99, (9, 2)), columns=["x", "y"]) for _ in range(3)]
    sums = pd.DataFrame([part.sum() for part in parts])
    totals = {"one sum": sums.sum().to_frame().T, "a sum for each": sums}
    Path("folder").mkdir()
    for name, part in zip(
        ["a", "b", "c", "total"], [*parts, totals.get(kind, pd.concat(parts))], strict=True
    ):
        part.to_csv(f"folder/{name}.csv", index=False)
    command = ["fit", "folder", "-y", "y", flag]
    assert "total.csv is the sum of the other files" in CliRunner().invoke(main, command).stderr
    assert CliRunner().invoke(main, [*command, "--keep-totals"]).exit_code == 0
    Path("folder/total.csv").unlink()
    assert "27 rows" in CliRunner().invoke(main, command).stdout


def test_files_with_nearly_equal_sums_are_not_taken_for_totals(tmp_path, rng):
    for name, rows in {"a": 500, "b": 500, "c": 1000}.items():
        pd.DataFrame(rng.normal(100, 1, (rows, 3))).add_prefix("x").to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    assert len(bl.read_table(tmp_path)) == 2000


def test_a_long_row_is_refused_where_pandas_begins_a_new_block(read):
    with pytest.raises(bl.InputError, match="Row 262146 has 4 cells"):
        read("a,b,c\n" + "1,2,3\n" * 2**18 + "1,2,3,4\n1,2,3\n")


def test_a_file_long_enough_for_threads_is_read_as_a_short_one_is(read):
    rows = [f"{j % 30:03},2024-01-{j % 9 + 1:02},{'ab'[j % 2]} ,{j}.25%,{j}.5" for j in range(100)]
    top, body = "\ufeffcode,day,word,rate,x\r\n", "\r\n".join([*rows, ""])
    expected = pd.concat([read(top + body)] * 2000, ignore_index=True)
    assert expected.iloc[1].tolist() == ["001", pd.Timestamp("2024-01-02"), "b", 0.0125, 1.5]
    assert_frame_equal(read(top + body * 2000), expected)


def test_quotes_that_swallow_rows_are_named_even_if_one_of_those_rows_is_uneven(read):
    rows = [f"{j},a,{j % 7}" for j in range(50)]
    rows[10], rows[20], rows[40] = '10,"a,3', "20,a,b,6", '40,a",5'
    with pytest.raises(bl.InputError, match="Row 12 opens a quote"):
        read("x,g,y\n" + "\n".join(rows) + "\n")


def test_a_mark_for_a_gap_is_not_mistaken_for_a_percentage_of_the_same_value(read):
    assert read("p,y\n100%,4\n50%,2\n1,7\n20%,3\n", na="1").p.fillna(-1).tolist() == [
        1,
        0.5,
        -1,
        0.2,
    ]


def test_dotted_months_are_no_proof_of_a_decimal_point(read):
    with pytest.raises(bl.InputError, match="decimals or thousands"):
        read("month\tsales\n01.2020\t1.200\n02.2020\t35.400\n03.2020\t850\n")


def test_names_with_a_blank_are_not_passed_over_for_a_row_with_a_gap(read):
    table = read("id,,y\nA,a,\nB,b,2\nC,c,3\nD,d,4\n")
    assert list(table) == ["id", "column 2", "y"] and table.id.tolist() == list("ABCD")


@pytest.mark.parametrize(
    "rows",
    ['B,",2\nC,7,3\nD,8,3\nE,9",4', 'B,"big,2\nC,x,3\nD,small",4', 'B,"big,2\nC,small",4'],
)
def test_quotes_that_swallow_only_a_few_rows_are_named(read, rows):
    with pytest.raises(bl.InputError, match="Row 3 opens a quote"):
        read(f"n,size,y\nA,5,1\n{rows}\nF,3,5\n")


def test_an_address_of_several_lines_is_one_cell(read):
    address = "1 Main St, Flat 2\nEast, West, North\nLeeds, UK"
    assert read(f'n,address,y\nA,here,1\nB,"{address}",2\nC,there,3\n').address[1] == address


@pytest.mark.parametrize("at", [0, 12])
def test_a_total_at_either_end_is_named_though_most_of_its_cells_are_averages(read, at):
    rows = [f"r{j},{100 + j * j},{j % 5}.5,{j % 3}.25" for j in range(12)]
    rows.insert(at, f"Gesamt,{sum(100 + j * j for j in range(12))},2.3,1.25")
    with pytest.raises(
        bl.InputError, match=f"Row {at + 2} is the sum of the other rows in 'people'"
    ):
        read("place,people,income,rate\n" + "\n".join(rows) + "\n")


def test_options_act_on_the_decimal_and_dictionary_columns_of_parquet(tmp_path):
    amounts = [Decimal("1.50"), Decimal("-999.00"), None]
    pd.DataFrame({"a": amounts, "b": pd.Categorical(["01", "02", "01"])}).to_parquet(
        tmp_path / "t.parquet"
    )
    table = bl.read_table(tmp_path / "t.parquet", na="-999", numbers="b")
    assert table.a.fillna(0).tolist() == [1.5, 0, 0] and table.b.tolist() == [1, 2, 1]


def test_part_numbers_that_look_like_months_of_far_years_stay_text(read):
    assert read("part,y\n2001-01,1\n2040-02,2\n4711-12,4\n").part[2] == "4711-12"


@pytest.mark.parametrize(
    ("text", "bands"),
    [
        pytest.param(
            '"x" "band" "y"\n"1" 70 "[50,75)" 37\n"2" 40 "[40,50)" 40\n"3" 45 "[40,50)" 9\n',
            ["[50,75)", "[40,50)", "[40,50)"],
            id="R",
        ),
        pytest.param(
            'x band y\n0 70 "[50, 75)" 37\n1 40 "[40, 50)" 40\n2 45 "[40, 50)" 9\n',
            ["[50, 75)", "[40, 50)", "[40, 50)"],
            id="pandas",
        ),
    ],
)
def test_a_comma_that_stands_only_inside_quotes_is_not_the_separator(read, text, bands):
    assert read(text).to_dict("list") == {"x": [70, 40, 45], "band": bands, "y": [37, 40, 9]}


def test_rows_may_end_in_a_carriage_return_below_a_name_with_a_line_break(read):
    assert read('"a\nunit",b\r1,2\r3,4\r5,7\r').to_dict("list") == {
        "a unit": [1, 3, 5],
        "b": [2, 4, 7],
    }


def test_an_accountants_dash_is_zero(read):
    assert read("cost,y\n$1.50,1\n $-   ,2\n$3.00,4\n").cost.tolist() == [1.5, 0, 3]
