import csv
import gzip
import io
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuclust.errors import InputError
from gpuclust.files.reading import read_batches, read_table
from gpuclust.files.writing import write_table
from tests.files.helpers import HEADER, ROWS, cells, saved

pytestmark = pytest.mark.filterwarnings("ignore:.*does not say its encoding")

WAYS = {
    "plain": saved(),
    "semicolons": saved(separator=";"),
    "tabs": saved(separator="\t"),
    "bars": saved(separator="|"),
    "gzip": gzip.compress(saved().encode()),
    "bom": saved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "crlf": saved(lineterminator="\r\n"),
    "cr": saved(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "utf-16": saved(separator="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 without a mark": saved().encode("utf-16-be"),
    "windows-1252": saved(separator=";").encode("cp1252"),
    "backslash escapes": saved(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "no last line end": saved().rstrip(),
    "title": "Customers\n\n" + saved(),
    "title with commas": "Customers, all regions, 2024\n" + saved(),
    "title over two lines": '"Customers\n2024",,,\n,,,\n' + saved(),
    "export details": "# Exported: 2024-01-31\nRows,4\n" + saved(),
    "group names": "Who,,What,\n" + saved(),
    "sep line": "sep=;\r\n" + saved(separator=";"),
    "blank rows": "\n" + saved([HEADER, [], ROWS[0], ["  "], ROWS[1], [""] * 4, *ROWS[2:], [""] * 7, []]),
    "empty columns": saved(["", *row, "", ""] for row in [HEADER, *ROWS]),
    "separator after data rows only": saved([HEADER] + [[*row, ""] for row in ROWS]),
    "separator after the header only": saved([[*HEADER, ""], *ROWS]),
    "spaces around names": saved([[f" {name} " for name in HEADER], *ROWS]),
}


@pytest.mark.parametrize("way", WAYS)
def test_cells_are_the_same_however_the_file_was_saved(file, way):
    path = file(WAYS[way])
    assert cells(read_table(path)) == [HEADER, *ROWS]
    batches = list(read_batches(path, 3))
    assert max(map(len, batches)) <= 3
    assert cells(pd.concat(batches)) == [HEADER, *ROWS]


def test_every_column_is_text_and_only_an_empty_cell_is_missing(file):
    table = read_table(file(saved(separator=";")))
    assert set(table.dtypes) == {pd.StringDtype("pyarrow")}
    assert table.isna().sum().to_dict() == {"id": 0, "city": 0, "income": 1, "note": 0}
    assert table.attrs["separator"] == ";"


@pytest.mark.parametrize(("way", "note"), [("title", "1 title row"), ("blank rows", "empty")])
def test_what_was_skipped_or_guessed_is_noted(file, way, note):
    (noted,) = read_table(file(WAYS[way])).attrs["notes"]
    assert note in noted


@pytest.mark.parametrize("way", ["semicolons", "gzip", "utf-16"])
def test_a_dash_is_standard_input(monkeypatch, file, way):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file(WAYS[way]).read_bytes())))
    assert cells(read_table("-")) == [HEADER, *ROWS]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["São Paulo", "£5", "it\u2019s", "Straße", "5°", "Åre"])
@pytest.mark.parametrize("rows_before", [0, 30_000])
def test_one_accent_settles_the_encoding_wherever_it_is(file, encoding, word, rows_before):
    content = "city,n\n" + "Paris,1\n" * rows_before + f"{word},2\n"
    assert read_table(file(content.encode(encoding)))["city"].iloc[-1] == word


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", [["a", "b"], ["1,5", "2,5"], ["3,5", "4,5"]]),
        ('a,b\n"1,234.5",2\n"2,000",4\n', [["a", "b"], ["1,234.5", "2"], ["2,000", "4"]]),
        ("id,tags\n1,a|b|c\n2,a|c|d\n", [["id", "tags"], ["1", "a|b|c"], ["2", "a|c|d"]]),
        ("n,v\n5\" pipe,1\nO'Neil,2\n", [["n", "v"], ['5" pipe', "1"], ["O'Neil", "2"]]),
        ('n\tv\n"Best" shop\t1\n"x\t2\nz\t3\n', [["n", "v"], ['"Best" shop', "1"], ['"x', "2"], ["z", "3"]]),
        ('n,v\nC:\\a\\,1\n"D:\\b, c",2\n', [["n", "v"], ["C:\\a\\", "1"], ["D:\\b, c", "2"]]),
        ("x\n1.5\n2.5\n", [["x"], ["1.5"], ["2.5"]]),
        (",x\n0,5\n1,7\n", [["column 1", "x"], ["0", "5"], ["1", "7"]]),
        ("a,b,\nx,y,z\nu,v,w\n", [["a", "b", "column 3"], ["x", "y", "z"], ["u", "v", "w"]]),
        ("land,2019,2020\nA,5,6\nB,7,9\n", [["land", "2019", "2020"], ["A", "5", "6"], ["B", "7", "9"]]),
        ("0,1\n0.5,0.1\n0.7,0.2\n", [["0", "1"], ["0.5", "0.1"], ["0.7", "0.2"]]),
        ("a,b\n?,n/a\n1,2\n3,4\n", [["a", "b"], ["?", "n/a"], ["1", "2"], ["3", "4"]]),
        ("firm,n\nBP,1\nEni,2\nTotal,9\n", [["firm", "n"], ["BP", "1"], ["Eni", "2"], ["Total", "9"]]),
        ("a,b,c\nx,1,2\ny,2,2\n,3,1\n", [["a", "b", "c"], ["x", "1", "2"], ["y", "2", "2"], ["", "3", "1"]]),
        ("f,n\nA,1\nB,2\nTotal,3\nC,1\n", [["f", "n"], ["A", "1"], ["B", "2"], ["Total", "3"], ["C", "1"]]),
        ("n,c\n1,x\n2,y\n3,\n", [["n", "c"], ["1", "x"], ["2", "y"], ["3", ""]]),
        ("PAR1,PAR2\n1,2\n", [["PAR1", "PAR2"], ["1", "2"]]),
        ("a,b", [["a", "b"]]),
        ("a;b\n\n", [["a", "b"]]),
    ],
)
def test_files_that_only_look_odd_are_read(file, content, expected):
    assert cells(read_table(file(content))) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n9,1,2\n", "line 4 has 2 cell"),
        ('a,b\n"x\ny",2\n4,5,6,7,8\n6,7\n8,9\n', "line 4 has 5 cell"),
        ("a,b\n1,2\n3,4\n5,6\n(3 rows)\n", "line 5 has 1 cell"),
        ("a,b\nr,x,y\ns,u,v\n", "line 1: the header has 2 cells but the rows have 3"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote is opened"),
        ("a,b\n" + "1,x\n" * 300 + '1,"x\n2,"y"\n3,z\n', "line 302: a quote is opened"),
        ('a,b\n1,"Best" shop\n2,y\n', "line 2: a quote is opened"),
        ("a,b\n" + "1,x\n" * 300 + '1,"Best" shop\n2,y\n', "line 302: a quote is opened"),
        (("a,b\n" + '1,5" x\n' * 301 + '1,"Best" shop').encode("utf-16"), "line 303: a quote is opened"),
        ("a,b\n" + "1,x\n" * 300 + '1,"x\n2,y\n', "line 302: a quote is opened"),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", "line 4 repeats the header"),
        ("5.1,3.5,x\n4.9,3.0,y\n4.7,3.2,z\n", "line 1 looks like data"),
        ("$10.29,n0\n$1.98,n1\n$1.53,n2\n", "line 1 looks like data"),
        ("p,x,s\ne,x,y\np,b,s\n", "line 1 looks like data"),
        ("n,age,pay\n,years,\nA,1,2\nB,3,4\nC,5,6\n", "line 2 has no numbers"),
        ("Preis, EUR;Menge, kg\n1,5;2,5\n3,5;4,5\n", "both ',' and ';'"),
        (b"a,b\n" + "é,1\n".encode() * 20_000 + b"\xe9,2\n", "line 20002 is not utf-8"),
        ("", "is empty"),
        (" \n\n", "is empty"),
        (",,\n,,\n", "is empty"),
        (bytes(range(256)) * 9, "no kind of table file"),
        (gzip.compress(saved().encode() * 9)[:-20], "Cannot read"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_doubtful_file_is_refused_in_one_line(file, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_table(file(content))
    assert "\n" not in str(refusal.value)
    assert "t.csv" in str(refusal.value)


def test_batches_refuse_what_only_a_later_batch_shows(file):
    start = "a,b,\n" + "x,1,\n" * 9
    with pytest.raises(InputError, match="line 11 has a value in column 3"):
        list(read_batches(file(start + "y,2,z\n"), 4))
    with pytest.raises(InputError, match="line 11 looks like a row of totals"):
        list(read_batches(file(start + "Total,,\n" + ",,\n" * 9), 4))


def test_the_users_choices_win(file):
    assert len(read_table(file("milk,tea\nmilk,tea\nmilk,\n"), header_row=1)) == 2
    assert cells(read_table(file("a, b;c, d\n1,5;2,5\n"), sep=";")) == [["a, b", "c, d"], ["1,5", "2,5"]]
    assert cells(read_table(file("a\tb\n1\t2\n"), sep="tab")) == [["a", "b"], ["1", "2"]]
    assert read_table(file("a,b\nЛидия,1\n".encode("cp1251")), encoding="cp1251")["a"][0] == "Лидия"
    assert cells(read_table(file("\ufeff5,7\n3,4\n"), header_row=0))[:2] == [
        ["column 1", "column 2"],
        ["5", "7"],
    ]
    assert cells(read_table(file("x,y\n5,7\n3,4\n"), header_row=2)) == [["5", "7"], ["3", "4"]]


@pytest.mark.parametrize(
    "option",
    [{"sep": ";;"}, {"encoding": "klingon"}, {"encoding": "utf-16"}, {"sheet": 1}, {"header_row": -1}],
)
def test_a_bad_option_is_named(file, option):
    with pytest.raises(InputError, match=next(iter(option))):
        read_table(file(saved()), **option)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab é,;\t|\"'\\\n\r", max_size=6), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_any_text_survives_reading_and_writing(tmp_path_factory, texts, separator):
    rows = [["n", "text", "m"]] + [[str(n), text, "1"] for n, text in enumerate(texts)]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    content = saved(rows, separator, lineterminator="\r\n").encode()
    path.write_bytes(content)
    table = read_table(path, sep=separator)
    assert cells(table) == rows
    write_table(path, [table])
    assert path.read_bytes() == content


@pytest.mark.parametrize("start", [b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"])
def test_a_damaged_file_is_refused(tmp_path, start):
    (tmp_path / "broken").write_bytes(start + bytes(100))
    with pytest.raises(InputError, match="broken"):
        read_table(tmp_path / "broken")


@pytest.mark.parametrize(
    "cell", ["1,x\n" * 100_000, "x" * 3_000_000], ids=["lines that look like rows", "one long line"]
)
def test_a_cell_may_be_longer_than_the_blocks_that_threads_share(file, cell):
    rows = [["n", "text"], *[["1", "x"]] * 200_000, ["2", cell], ["3", "y"]]
    table = read_table(file(saved(rows)))
    assert (len(table), table["text"].iloc[-2] == cell) == (len(rows) - 1, True)
