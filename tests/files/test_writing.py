import gzip

import pandas as pd
import pytest

from gpuclust.errors import InputError
from gpuclust.files.reading import read_batches, read_table
from gpuclust.files.writing import check_output, write_table

PLAIN = ',id , city,n\n0,007,"Zürich, CH",1.50\n1,12345678901234567890,NA,\n2,3,"a ""b""\nc",2\n'
SPREADSHEET = "id;city;n\r\n007;Zürich, CH;1,50\r\n8;€;2\r\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        SPREADSHEET.encode("cp1252"),
        f"sep=;\r\n{SPREADSHEET}".encode(),
        SPREADSHEET.replace(";", "\t").encode("utf-16"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*does not say its encoding")
def test_a_text_file_comes_back_byte_for_byte(tmp_path, file, capsysbinary, content):
    path = file(content)
    for output in (tmp_path / "out.csv", tmp_path / "out.csv.gz", "-"):
        write_table(output, read_batches(path, 1))
    assert (tmp_path / "out.csv").read_bytes() == content
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == content
    assert capsysbinary.readouterr().out == content


def test_names_turn_tabs_into_commas_and_back(tmp_path, file):
    write_table(tmp_path / "out.tsv", [read_table(file(b'a,b\n"x,y",1\n'))])
    write_table(tmp_path / "out.csv", [read_table(tmp_path / "out.tsv")])
    assert (tmp_path / "out.tsv").read_text() == "a\tb\nx,y\t1\n"
    assert (tmp_path / "out.csv").read_text() == 'a,b\n"x,y",1\n'


def test_text_is_unchanged_in_parquet(tmp_path, file):
    table = read_table(file(PLAIN.encode())).iloc[:, 1:]
    write_table(tmp_path / "out.parquet", [table[:1], table[1:]])
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.parquet").astype(table.dtypes), table)


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.xlsx"])
def test_an_interruption_between_batches_leaves_the_old_file(tmp_path, file, name):
    def batches():
        yield pd.DataFrame({"a": [1]})
        raise KeyboardInterrupt

    old = file(b"old", name)
    with pytest.raises(KeyboardInterrupt):
        write_table(old, batches())
    assert old.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [old]


@pytest.mark.parametrize("name", ["out.json", "out.xls", "out.parquet.gz", "out"])
def test_an_unknown_extension_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="end its name in"):
        check_output(str(tmp_path / name))
