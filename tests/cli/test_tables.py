"""Tables as people save them: each gives the clean file's numbers, or a message."""

import csv
import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosproof import InputError
from sosproof.cli.tables import Reading, Table, arrays, read_table
from sosproof.cli.tables.writer import csv_text, write_table

VALUES = [[1.5, -2, 1200.25], [0.1, 4, 6], [7, 8e-3, 9]]
CLEAN = "a,b,c\n1.5,-2,1200.25\n0.1,4,6\n7,8e-3,9\n"
NAN = float("nan")


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, Reading(**options))

    return read


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'a,b,c\n"1,5",-2,"1200,25"\n"0,1",4,6\n7,"0,008",9\n',
    "aligned with blanks": "  a    b  c\n1.5   -2  1200.25\n0.1    4  6\n  7 8e-3  9\n",
    "blanks after commas": CLEAN.replace(",", ", "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "bare CR": CLEAN.replace("\n", "\r"),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Plant data\n" + CLEAN,
    "padded title": "Plant data,,\n,,\n" + CLEAN,
    "title with a number": "Year,2024\n\n" + CLEAN,
    "title that is a number": "2024\n" + CLEAN,
    "wide title, set apart": "Plant 4, May, June\n\n" + CLEAN,
    "thousands with blanks": CLEAN.replace(",", "\t").replace("1200", "1 200"),
    "blanks in names": "\ta\tb\tc\nA 1\t1.5\t-2\t1200.25\nA 2\t.1\t4\t6\nB 1\t7\t.008\t9",
    "to_csv after concat": ",a,b,c\n0,1.5,-2,1200.25\n1,0.1,4,6\n0,7,8e-3,9\n",
    "title with commas over semicolons": "Plant 4, May, June\n" + CLEAN.replace(",", ";"),
    "comments": "# made by hand, on a Monday, twice\n# run 2\n" + CLEAN,
    "NumPy's header": "# a b c\n1.5 -2 1200.25\n0.1 4 6\n7 8e-3 9\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands with decimal commas": "a;b;c\n1,5;-2;1.200,25\n0,1;4;6\n7;0,008;9\n",
    "typeset minus": CLEAN.replace("-2", "−2"),
    "write.csv": '"","a","b","c"\n"1",1.5,-2,1200.25\n"2",0.1,4,6\n"3",7,8e-3,9\n',
    "write.table": '"a" "b" "c"\n"p" 1.5 -2 1200.25\n"q" 0.1 4 6\n"r" 7 8e-3 9\n',
    "to_csv": ",a,b,c\n0,1.5,-2,1200.25\n1,0.1,4,6\n5,7,8e-3,9\n",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, text):
    table = read(text)
    assert (table.columns, table.values.tolist()) == (("a", "b", "c"), VALUES)


REFUSALS = {
    "a,b\n1,2\n3,x\n4,5\n": r"row 2 \(line 3\), column 'b' holds 'x', which is not a number",
    "a,b\n8O,2\n3,4\n4,5\n": r"row 1 \(line 2\), column 'a' holds '8O'",
    "a,b\n1,2\n\n3,NA\n": r"row 2 \(line 4\), column 'b' is missing",
    "a,b\n1,inf\n3,4\n": r"column 'b' holds 'inf'|column 'b' is infinite",
    "a,b\n1,1e999\n3,4\n": "column 'b' is infinite",
    "a,b\n1,1_000\n3,4\n": "'1_000', which is not a number",
    "a,b\n1,5%\n3,4\n": "'5%', which is not a number",
    "id,a,full name\np,1,q\nr,2,s\n": "columns 'id', 'full name' are text.*--drop 'full name'",
    "a,b,c\n1,2,3\n4,5\n6,7,8\n": r"row 2 \(line 3\).* has 2 cells, but the table has 3",
    "a,b\n1,5,2,5\n3,5,4,5\n": "2 names, but line 2 has 4 cells",
    "a,a\n1,2\n": "two columns are named 'a'",
    "a;b\n1,234;2\n5,678;3\n": "'1,234', in which the mark may be decimal.*--decimal",
    "a;b\n1.234;2\n5.678;3\n": "'1.234', in which the mark may be decimal",
    "a;b\n1,5;1.234\n2,5;5\n": "'1.234', in which the mark may be decimal",
    "a;b\n1,5;2.5\n3;4\n": "use one decimal mark",
    "a\n1,5\n2,5\n": "one more cell than line 1 has names.*--delimiter",
    "x,y\n1,2,5\n2,3,25\n": "one more cell than line 1 has names.*decimal comma",
    "2001,2005,2012\n5.5,1,7\n2,8.5,3\n": "may be names or data",
    "0,1,2\n5.5,1,7\n2,8,3\n": "may be names or data.*--header",
    "State,1970,1971,1972\nOhio,5.5,1,7\nIowa,2,8,3\n": "may be names or data",
    "mass,size\nkg,cm\n1,2\n3,4\n": "could both be the header",
    ",a,b\np,1,2\nq,3,4\nTotal,4,6\n": "labelled 'Total'",
    'a,b\n1,"2\n3,4\n': "line 2 cannot be split",
    "a,b\n": "no rows",
    "\n\n": "no table",
}


@pytest.mark.parametrize(("text", "message"), REFUSALS.items())
def test_what_is_wrong_or_ambiguous_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "columns", "values"),
    [
        ("a;b\n1,234;2\n", {"decimal": ","}, "ab", [[1.234, 2]]),
        ("a;b\n1,234;2\n", {"decimal": "."}, "ab", [[1234, 2]]),
        ("a\n1,5\n2,5\n", {"delimiter": ";"}, "a", [[1.5], [2.5]]),
        ("0,1,2\n5,1,7\n", {"header": 1}, "012", [[5, 1, 7]]),
        ("0,1\n5,1\n", {"header": 0}, ["V1", "V2"], [[0, 1], [5, 1]]),
        (",0,1\n0,5,1\n1,2,8\n", {}, "01", [[5, 1], [2, 8]]),
        ("1.5,2\n5,1\n", {}, ["V1", "V2"], [[1.5, 2], [5, 1]]),
        ("id,a,b\np,1,2\n", {"drop": ["id"]}, "ab", [[1, 2]]),
        ("id,a,b\np,1,2\n", {"columns": ["b,2"]}, "ab", [[1, 2]]),
        ("ID,a,b\np,1,2\n", {"drop": ["id"]}, "ab", [[1, 2]]),
        (",a\n0.5,1\n", {}, ["V1", "a"], [[0.5, 1]]),
        ("a,b\nTRUE,False\n2,3\n", {}, "ab", [[1, 0], [2, 3]]),
        ("é,b\n1,2\n".encode("cp1252"), {"encoding": "cp1252"}, "éb", [[1, 2]]),
    ],
)
def test_options_settle_what_the_file_does_not(read, text, options, columns, values):
    table = read(text, **options)
    assert (table.columns, table.values.tolist()) == (tuple(columns), values)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_fix(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read("é,b\n1,2\n".encode(encoding))


@pytest.mark.parametrize("gap", ["", " ", "NA", "N/A", "NaN", "nan", "#N/A", "NULL", ".", "?", "-"])
def test_gaps_keep_the_shape_and_zero_is_no_gap(read, gap):
    text = f"{gap},0,{gap}\n{gap},{gap},{gap}\n3,4.5,{gap}\n"
    expected = [[NAN, 0, NAN], [NAN] * 3, [3, 4.5, NAN]]
    for header in ("a,b,c\n", ""):
        np.testing.assert_array_equal(read(header + text, gaps=True).values, expected)


def test_what_is_skipped_is_said(read):
    notes = read("Plant data\n" + SPELLINGS["to_csv"]).notes
    assert notes == (
        "skipped the title on line 1: 'Plant data'",
        "the first column is read as row names",
    )


@pytest.mark.parametrize("flaw", ["", "\n", ",,,\n"])
def test_a_long_file_is_read_as_numpy_reads_it(read, flaw):
    values = np.random.default_rng(0).normal(size=(500, 3)) * [1e-200, 1, 1e17]
    lines = [f"r{n},{a:.25e},{b:.4f},{c!r}\n" for n, (a, b, c) in enumerate(values.tolist())]
    expected = np.loadtxt(lines, delimiter=",", usecols=(1, 2, 3))
    table = read("Title\n\n,a,b,c\n" + "".join(lines[:400]) + flaw + "".join(lines[400:]))
    assert table.values.tobytes() == expected.tobytes()
    assert table.labels[0].cells == [f"r{n}" for n in range(500)]


def test_a_long_file_with_decimal_commas_keeps_its_labels_and_its_doubts(read):
    text = "name;a;b\n" + "Lee, J.;1,5;2\n" * 300
    table = read(text, drop=["name"])
    assert (table.values.tolist(), table.labels[0].cells) == ([[1.5, 2]] * 300, ["Lee, J."] * 300)
    for doubtful in (text, text.replace("1,5", "1")):
        with pytest.raises(InputError, match=r"line 302.*may separate thousands"):
            read(doubtful + "Kim;3;1.234\n", drop=["name"])


@pytest.mark.parametrize("last", ["1,nan", "1,2,3", "1", "1,x"])
def test_a_flaw_far_down_is_located(read, last):
    with pytest.raises(InputError, match=r"row 301 \(line 302\)"):
        read("a,b\n" + "1.5,2\n" * 300 + last)


@given(st.lists(st.tuples(*[st.floats(allow_infinity=False)] * 2), min_size=1, max_size=5))
def test_a_written_table_reads_back_exactly(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(path, Table(("a", "b"), np.array(rows)))
    np.testing.assert_array_equal(read_table(path, Reading(gaps=True)).values, rows)


def test_written_labels_are_not_formulas(read):
    text = ',=SUM(A1),note\n@cmd,-1,"\t+x"\n-2,2,-a+b\n'
    rows = list(csv.reader(io.StringIO(csv_text(read(text, drop=["note"])))))
    assert rows == [["", "'=SUM(A1)", "note"], ["'@cmd", "-1.0", "'+x"], ["-2", "2.0", "'-a+b"]]


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_workbooks(read):
    rows = [["Plant data"], [], [None, *"abc"], *([None, *row] for row in VALUES)]
    table = read(workbook(about=[["Read me"]], data=rows), "t.xlsx")
    assert (table.columns, table.values.tolist()) == (("a", "b", "c"), VALUES)
    two = workbook(data=rows, more=[["d"], [1.234]])
    assert read(two, "t.xlsx", sheet="more").values.tolist() == [[1.234]]
    with pytest.raises(InputError, match="'data', 'more': name one with --sheet"):
        read(two, "t.xlsx")
    with pytest.raises(InputError, match="formula with no stored value"):
        read(workbook(data=[["a", "b"], [1, "=A2*2"]]), "t.xlsx", gaps=True)
    with pytest.raises(InputError, match="row 2,003 and column 16,384, is past the limit"):
        read(workbook(data=[["a"], [1], *[[]] * 2000, {"XFD": 1}]), "t.xlsx")
    with pytest.raises(InputError, match="not a readable"):
        read(two[:500], "t.xlsx")


def test_npy_is_read_and_never_unpickled(read):
    def saved(array):
        np.save(file := io.BytesIO(), array)
        return file.getvalue()

    assert read(saved(VALUES), "t.npy").values.tolist() == VALUES
    assert read(saved(np.array([(1, 2.5)], [("n", int), ("x", "f4")])), "t.npy").columns == (
        "n",
        "x",
    )
    for content in (saved(np.array([[{}]])), pickle.dumps(VALUES), saved(VALUES)[:-9]):
        with pytest.raises(InputError, match="not a readable"):
            read(content, "t.npy")
    with pytest.raises(InputError, match="row 2, column 'V1' is missing"):
        read(saved([1, NAN]), "t.npy")


def test_large_parquet_stays_on_disk_and_keeps_its_order(tmp_path, monkeypatch):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pytest.importorskip("dask")
    for part in range(11):
        columns = {"n": [2 * part, 2 * part + 1], "x": [0.5, None if part == 3 else 1], "s": "pq"}
        pq.write_table(pa.table(columns), tmp_path / f"part.{part}.parquet")
    with pytest.raises(InputError, match="column 's' is text"):
        read_table(tmp_path)
    monkeypatch.setattr(arrays, "LAZY_CELLS", 10)
    assert read_table(tmp_path, Reading(columns=["n"])).values.compute()[:, 0].tolist() == [
        *range(22)
    ]
    with pytest.raises(InputError, match="row 8, column 'x' is missing"):
        read_table(tmp_path, Reading(drop=["s"])).values.compute()
