import openpyxl
import pandas as pd
import pytest

from gpuclust.errors import InputError
from gpuclust.files import writing
from gpuclust.files.reading import read_table
from gpuclust.files.writing import write_table


def test_text_stays_text_in_excel(tmp_path):
    texts = ["=1+1", "{=1+1}", "+1", "<script>", "<r>&</r>", "http://example.org", "#N/A"]
    write_table(tmp_path / "out.xlsx", [pd.DataFrame({"=2+2": texts})])
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in column] == ["=2+2", *texts]
    assert {(cell.data_type, cell.hyperlink) for cell in column} == {("s", None)}


def test_text_becomes_a_number_in_excel_only_if_it_shows_the_same(tmp_path, file):
    path = file(b"a,b,c,d,e\n12,-1.5,007,1.10,1234567890123456\n,2,1,1,1\n")
    write_table(tmp_path / "out.xlsx", [read_table(path)])
    first = [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]]
    assert first == [12, -1.5, "007", "1.10", "1234567890123456"]


def test_what_excel_cannot_hold_is_refused_not_cut(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="32,767 characters"):
        write_table(tmp_path / "out.xlsx", [pd.DataFrame({"a": ["x" * 40_000]})])
    monkeypatch.setattr(writing, "SHEET_ROWS", 3)
    with pytest.raises(InputError, match="holds 3 rows"):
        write_table(tmp_path / "out.xlsx", [pd.DataFrame({"a": [1, 2]})] * 2)
    assert not list(tmp_path.iterdir())
