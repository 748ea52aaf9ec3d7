import openpyxl
import pandas as pd
import pytest

from gpuclust.errors import InputError
from gpuclust.files import writing
from gpuclust.files.batches import Origin, Output, Sheet
from gpuclust.files.reading import read_table
from gpuclust.files.writing import write_table


def test_text_stays_text_in_excel(tmp_path):
    texts = ["=1+1", "{=1+1}", "+1", "<script>", "<r>&</r>", "http://example.org", "#N/A"]
    write_table(tmp_path / "out.xlsx", [pd.DataFrame({"=2+2": texts})])
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in column] == ["=2+2", *texts]
    assert {(cell.data_type, cell.hyperlink) for cell in column} == {("s", None)}


def test_what_excel_cannot_hold_is_refused_not_cut(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="32,767 characters"):
        write_table(tmp_path / "out.xlsx", [pd.DataFrame({"a": ["x" * 40_000]})])
    monkeypatch.setattr(writing, "SHEET_ROWS", 3)
    with pytest.raises(InputError, match="holds 3 rows"):
        write_table(tmp_path / "out.xlsx", [pd.DataFrame({"a": [1, 2]})] * 2)
    assert not list(tmp_path.iterdir())


def test_further_sheets_follow_the_rows_and_are_passed_over_in_reading(tmp_path):
    rows, path = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), str(tmp_path / "out.xlsx")
    cells = pd.DataFrame({"=name": ["=1+1", "<r>x</r>", "long " * 30], "share": [0.25, None, "few"]})
    formats, fills = (pd.DataFrame([[None, value]] * 3) for value in ("0%", "#FF0000"))
    writing.write(
        Output(path, [rows], Origin(), [Sheet("Profile", cells, formats, fills), Sheet("Plain", cells)])
    )
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["Rows", "Profile", "Plain"]
    assert [(sheet.freeze_panes, sheet.auto_filter.ref) for sheet in book] == [
        ("A2", "A1:B3"),
        *[("A2", "A1:B4")] * 2,
    ]
    assert book["Profile"].row_dimensions[4].height == 45
    share = book["Profile"]["B2"]
    assert (share.value, share.number_format, share.fill.fgColor.rgb) == (0.25, "0%", "FFFF0000")
    assert [(cell.value, cell.data_type) for cell in book["Profile"]["A"][:3]] == [
        (text, "s") for text in ("=name", "=1+1", "<r>x</r>")
    ]
    assert read_table(path).to_dict("list") == rows.to_dict("list")
    assert list(read_table(path, sheet="Plain")) == ["=name", "share"]
