import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bayeslin as bl
from bayeslin.data.files import source
from bayeslin.data.files.reading import read_table

CLEAN = "area,town,price\n50.5,Köln,1200\n80,None,2450.25\n65,,990\n,Bonn,31000\n72.25,Bonn,1875\n"
TABLE = pd.DataFrame(
    {
        "area": [50.5, 80, 65, np.nan, 72.25],
        "town": ["Köln", "None", np.nan, "Bonn", "Bonn"],
        "price": [1200, 2450.25, 990, 31000, 1875],
    }
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
MARKED = CLEAN.replace(",,", ",NA,").replace("\n,", "\n?,")
BELOW = CLEAN.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def each_line(form, text=CLEAN):
    return "".join(form.format(line) + "\n" for line in text.splitlines())


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": each_line("  {} ", MARKED.replace(",", "   ")),
    "tabs and spaces mixed": MARKED.replace(",", "\t", 2).replace(",", "  "),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("31000", "31.000").replace("2450", "2.450"),
    "thousands spaces": SEMICOLONS.replace("31000", "31\u00a0000"),
    "thousands commas": CLEAN.replace("31000", '"31,000"'),
    "currency": CLEAN.replace("31000", '"$31,000.00"').replace("990", "$990"),
    "all quoted": each_line('"{}"', CLEAN.replace(",", '","')),
    "spaces round values": each_line(" {} ", MARKED.replace(",", " , ")),
    "NA and ?": MARKED,
    "title": "Prices, as of May\n\n" + CLEAN,
    "padded title": "Prices,,\nExported,2024,\n,,\n" + CLEAN,
    "line for Excel": "sep=;\n" + SEMICOLONS,
    "comments": "# made by a logger, version 2, site A\n# lat, lon, alt\n" + CLEAN,
    "empty rows": CLEAN.replace("\n65", "\n\n  \n,,\n65") + ",,\n\n",
    "a row of spaces": CLEAN.replace("\n65", "\n , , \n65"),
    "spaces before quotes": CLEAN.replace(",Bonn", ', "Bonn"'),
    "empty columns": each_line(",{},,"),
    "separators after values only": "area,town,price\n" + each_line("{},", BELOW),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_clean_table(read, content):
    assert_frame_equal(read(content), TABLE)


SETTLED = {
    "Windows encoding": (CLEAN.encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
    "Unicode text": (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    "units": ("area,town,price\nm2,,EUR\n" + BELOW, "--first-row 3", {"first_row": 3}),
    "groups": ("size,place,sale\n" + CLEAN, "--header-row 2", {"header_row": 2}),
    "note below": (CLEAN + "\nSource: the registry\n", "Row 8.*--footer-rows", {"footer_rows": 1}),
    "total": (CLEAN + "267.75,Total,37515.25\n", "--footer-rows 1", {"footer_rows": 1}),
    "own mark": (
        CLEAN.replace("\n,", "\nunknown,"),
        "row 5 has 'unknown'.*--na",
        {"na": ["unknown"]},
    ),
    "sheet error": (
        CLEAN.replace("\n,", "\n#DIV/0!,"),
        "'area'.*#DIV/0! in row 5",
        {"na": "#DIV/0!"},
    ),
}


@pytest.mark.parametrize(("content", "cause", "options"), SETTLED.values(), ids=SETTLED)
def test_an_ambiguous_file_is_refused_with_the_flag_that_settles_it(read, content, cause, options):
    with pytest.raises(bl.InputError, match=cause):
        read(content)
    assert_frame_equal(read(content, **options), TABLE)


@pytest.mark.parametrize("mark", ",.")
def test_three_digits_after_a_mark_are_not_guessed(read, mark):
    content = f"x;y\n1{mark}234;1\n5{mark}678;2\n9{mark}012;3\n"
    with pytest.raises(bl.InputError, match=r"--decimal.*--thousands"):
        read(content)
    assert read(content, decimal=mark).x[0] == 1.234
    assert read(content, thousands=mark).x[0] == 1234


LONG = "x,g,y\n" + "".join(f"{j}.5,a,{j % 5}\n" for j in range(400))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("x,y\n", "no rows below"),
        (BELOW, "--header-row"),
        ("x,x\n1,2\n", "More than one column is named 'x'"),
        ("x\n1,5\n2,5\n3,25\n", "--separator"),
        (LONG + "1.5,a\n2.5,a,1\n", "Row 402 has 2 cells"),
        (LONG + '1.5,"a,b",\n1.5,a\n', "Row 403 has 2 cells"),
        (LONG + "1,5,a,2\n", "Row 402 has 4 cells"),
        (CLEAN + "1,5,a,2\n", "Row 7 has 4 cells"),
        (LONG + '1.5,"a,2\n2.5,a,1\n', "quote"),
        (LONG + "1.5,a,x\n", "'y' holds numbers, but row 402 has 'x'"),
        (LONG + '"1,5",a,2\n', "row 402 has '1,5'.*--decimal"),
        (LONG + LONG, "row 402 has 'x'"),
        ((LONG + "1,Köln,2\n").encode("cp1252"), "--encoding"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(bl.InputError, match=f"table.csv.*{cause}"):
        read(content)


def test_a_fault_in_a_column_that_is_not_needed_does_not_matter(read):
    assert read(LONG + "1.5,a,x\n", needed=["x"]).x.iloc[-1] == 1.5


def test_a_single_column_keeps_its_name_and_its_missing_rows(read):
    assert_frame_equal(
        read("my value\n1.5\nNA\n\n3\n"), pd.DataFrame({"my value": [1.5, np.nan, 3]})
    )
    assert list(read("town\nNew York\nLos Angeles\n").town) == ["New York", "Los Angeles"]


def test_a_file_without_names_gets_numbered_ones(read):
    assert_frame_equal(read(BELOW, header_row=0), TABLE.set_axis(["x0", "x1", "x2"], axis=1))


@pytest.mark.parametrize("header", ['"","x","z"', '"x","z"'])
def test_an_unnamed_first_column_holds_row_labels(read, header):
    expected = pd.DataFrame({"x": [1, 3], "z": [2, 4]}, index=["a", "b"])
    assert_frame_equal(read(f'{header}\n"a",1,2\n"b",3,4\n'), expected)


def test_flags_percentages_codes_and_dates_get_their_types(read):
    content = (
        "on,rate,code,day\nTRUE,5%,01,01/02/2024\n,7.5%,02,02/02/2024\nFALSE,1%,01,03/02/2024\n"
    )
    with pytest.raises(bl.InputError, match=r"'day'.*--date-format"):
        read(content)
    table = read(content, text=["code"], date_format="%d/%m/%Y")
    assert table.on.equals(pd.Series([True, np.nan, False]))
    assert list(table.rate) == [0.05, 0.075, 0.01]
    assert list(table.code) == ["01", "02", "01"]
    assert list(table.day) == list(pd.date_range("2024-02-01", periods=3))


@pytest.mark.parametrize("seed", range(30))
def test_any_table_that_pandas_writes_is_read_back(read, seed):
    rng = np.random.default_rng(seed)
    rows, words = rng.integers(5, 300), ["a b", 'say "x"', "p, q", "u; v", "two\nlines", "None"]
    table = pd.DataFrame(
        {
            "size, m": rng.normal(0, 1e3, rows),
            "a note": rng.choice(words, rows),
            "n": rng.integers(0, 99, rows),
        }
    )
    table = table.mask(rng.random((rows, 3)) < [0.1, 0.1, 0])[rng.permutation(table.columns)]
    separator, decimal = [",.", ";,", ";.", "\t.", "\t,", ",,"][seed % 6]
    title = ["", "My data\n", "Sales, in May\n\n"][seed // 10]
    assert_frame_equal(
        read(title + table.to_csv(sep=separator, decimal=decimal, index=False)), table
    )


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [list(TABLE), *TABLE.astype(object).where(TABLE.notna(), None).to_numpy().tolist()]


def test_a_table_is_found_behind_a_cover_sheet_and_below_a_title(tmp_path):
    offset = [
        ["Prices"],
        [],
        *([None, *row] for row in ROWS[:3]),
        [],
        *([None, *row] for row in ROWS[3:]),
    ]
    path = workbook(tmp_path / "t.XLSX", cover=[["Report"], ["May"]], data=offset)
    assert_frame_equal(read_table(path), TABLE)


def test_two_sheets_with_tables_need_a_choice(tmp_path):
    path = workbook(tmp_path / "t.xlsx", old=ROWS[:3], new=ROWS)
    with pytest.raises(bl.InputError, match=r"'old', 'new'.*--sheet"):
        read_table(path)
    for sheet in ("new", 2, "2"):
        assert_frame_equal(read_table(path, sheet=sheet), TABLE)


def test_a_sheets_cells_are_typed_as_a_text_files_are(tmp_path):
    day = pd.Timestamp("2024-02-01")
    rows = [
        ["x", "day", "on"],
        [1.5, day, True],
        [" 2,5 ", day, False],
        ["?", None, True],
        [4, day, True],
    ]
    table = read_table(workbook(tmp_path / "t.xlsx", data=rows))
    assert table.x.equals(pd.Series([1.5, 2.5, np.nan, 4]))
    assert table.day[0] == day and table.day.dtype.kind == "M" and list(table.on) == [1, 0, 1, 1]
    with pytest.raises(bl.InputError, match="row 6 has 'lost'"):
        read_table(workbook(tmp_path / "u.xlsx", data=[*rows, ["lost", day, True]]))


def test_parquet_is_read_as_it_is(read, tmp_path):
    found = read(TABLE.to_parquet(), "t.parquet")
    assert_frame_equal(found, pd.read_parquet(tmp_path / "t.parquet"))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
def test_a_damaged_file_or_a_missing_reader_is_named(read, name, monkeypatch):
    with pytest.raises(bl.InputError, match="Save it again"):
        read(CLEAN, name)
    monkeypatch.setattr(source, "find_spec", lambda module: None)
    with pytest.raises(bl.InputError, match=r'pip install "\.\[files\]"'):
        read(CLEAN, name)


def test_a_wrong_path_or_option_is_named(read, tmp_path):
    with pytest.raises(bl.InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    for options in ({"encoding": "zip"}, {"separator": ";;"}, {"decimal": ",", "thousands": ","}):
        with pytest.raises(bl.InputError, match=list(options)[-1]):
            read(CLEAN, **options)


def test_levels_in_a_second_file_are_read_as_they_were_in_the_first(read):
    train = read("code,n,on,y\n01,1,TRUE,1\nA1,2,FALSE,2\n01,2,,4\nA1,1,TRUE,3\n")
    fit = bl.fit("y ~ code + C(n) + C(on)", data=train, missing="fill")
    encoder = fit.model.design.encoder
    new = read("code,n,on\n01,1.0,true\n", like=fit, needed=encoder.columns)
    assert fit.predict(new).mean == pytest.approx(fit.predict(train).mean[0])


def test_an_error_cell_is_named_and_only_not_available_is_missing(tmp_path):
    def sheet(area, town):
        rows = [*ROWS[:3], [65, town, 990], [area, "Bonn", 31000], ROWS[5]]
        return workbook(tmp_path / "t.xlsx", data=rows)

    assert openpyxl.load_workbook(sheet("#DIV/0!", "#N/A"))["data"]["A5"].data_type == "e"
    assert_frame_equal(read_table(sheet("#N/A", "#N/A")), TABLE)
    assert_frame_equal(read_table(sheet("#DIV/0!", "#REF!"), na=["#DIV/0!", "#REF!"]), TABLE)
    with pytest.raises(bl.InputError, match="'area' has the error #DIV/0! in row 5"):
        read_table(sheet("#DIV/0!", None))
    with pytest.raises(bl.InputError, match="'town' has the error #REF! in row 4"):
        read_table(sheet(None, "#REF!"))


def test_leading_zeros_mark_codes_and_are_never_lost_in_silence(read):
    repeated = "shop,y\n" + "".join(f"{j % 12:03},{j}\n" for j in range(40))
    assert list(read(repeated).shop[:2]) == ["000", "001"]
    assert list(read(repeated, numbers="shop").shop[:2]) == [0, 1]
    fit = bl.fit(read(repeated, numbers="shop"), "y")
    assert fit.predict(read(repeated)).mean[1] == pytest.approx(fit.predict({"shop": 1}).mean[0])
    distinct = "id,y\n" + "".join(f"{j:03},{j}\n" for j in range(40))
    with pytest.warns(bl.DataWarning, match="'id' has leading zeros.*--text.*--numbers"):
        assert read(distinct).id[7] == 7
    assert read(distinct, text="id").id[7] == "007" and read(distinct, numbers="id").id[7] == 7


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(
    ("form", "is_plain"),
    [
        *((form, True) for form in ("%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y/%m/%d", "%d-%b-%Y")),
        *((form, True) for form in ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")),
        *((form, False) for form in ("%d.%m.%Y", "%m/%d/%y %H:%M", "%Y%m%d")),
    ],
)
def test_dates_are_read_in_each_form(read, form, is_plain, rows):
    days = pd.date_range("2024-01-25", periods=rows, freq="5D")
    content = pd.DataFrame({"day": days.strftime(form), "y": 1.5}).to_csv(index=False)
    assert list(read(content, date_format=None if is_plain else form).day) == list(days)


@pytest.mark.parametrize(("usual", "odd"), [("%", "7"), ("$", "7€"), ("€", "7%")])
def test_a_cell_in_another_unit_is_refused(read, usual, odd):
    content = "x,y\n" + "".join(f"{j}{usual},1\n" for j in range(20))
    assert read(content + "0,1\n").x.iloc[-1] == 0
    with pytest.raises(bl.InputError, match=r"row 22 has .*unit of the others"):
        read(f"{content}{odd},1\n")


def test_a_mark_that_first_appears_far_down_is_not_guessed(read):
    whole = "x;y\n" + "".join(f"{j};1\n" for j in range(400))
    with pytest.raises(bl.InputError, match=r"'1\.250' may mark decimals or thousands"):
        read(whole + "1.250;1\n")
    assert read(whole + "1.250;1\n", thousands=".").x.iloc[-1] == 1250
    assert read(whole + "1.25;1\n").x.iloc[-1] == read(whole + "1,25;1\n").x.iloc[-1] == 1.25


def test_a_number_among_a_sheets_dates_is_named_and_durations_keep_their_type(tmp_path):
    rows = [[pd.Timestamp(2024, 1, j, 8), pd.Timedelta(hours=9 * j), j] for j in range(1, 6)]
    table = read_table(workbook(tmp_path / "t.xlsx", data=[["day", "took", "y"], *rows]))
    assert table.to_numpy().tolist() == rows and table.took.dtype.kind == "m"
    rows.append([45000, None, 6])
    with pytest.raises(bl.InputError, match="'day' holds dates, but row 7 has '45000'"):
        read_table(workbook(tmp_path / "u.xlsx", data=[["day", "took", "y"], *rows]))


def test_brackets_are_a_minus_among_numbers(read):
    table = read('x,y\n"$1,200.50",1\n($20.00),2\n$ (3.5),3\n"(1,000.25)",(4)\n')
    assert table.to_numpy().tolist() == [[1200.5, 1], [-20, 2], [-3.5, 3], [-1000.25, -4]]
    assert list(read("grade,y\n(1),1\n(2),2\n(1),3\n").grade) == ["(1)", "(2)", "(1)"]


@pytest.mark.parametrize("units", [("%", "%", ""), ("", "$", "€"), ("$", "", "€"), ("$", "", "$")])
def test_the_files_of_a_folder_must_share_their_units(tmp_path, units):
    for number, unit in enumerate(units):
        (tmp_path / f"{number}.csv").write_text(f"x,y\n5{unit},1\n7{unit},2\n")
    if units[0] == units[-1]:
        assert list(read_table(tmp_path).x) == [5, 7] * 3
    else:
        with pytest.raises(bl.InputError, match=r"'x' holds numbers in [%$] in .*2\.csv"):
            read_table(tmp_path)
