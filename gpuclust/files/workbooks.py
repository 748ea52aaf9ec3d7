"""Excel and OpenDocument workbooks, read by calamine."""

import datetime
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from gpuclust.errors import Argument, InputError
from gpuclust.files.batches import STRING, Batch, Origin, ReadOptions
from gpuclust.files.grid import Grid
from gpuclust.files.header import Row, find_header
from gpuclust.files.source import ByteSource

_DTYPES = {
    frozenset({str}): STRING,
    frozenset({bool}): "boolean",
    frozenset({int}): "Int64",
    frozenset({float}): "Float64",
    frozenset({int, float}): "Float64",
    frozenset({datetime.datetime}): "datetime64[us]",
    frozenset({datetime.timedelta}): "timedelta64[us]",
    frozenset(): STRING,
}


def read_sheet(source: ByteSource, options: ReadOptions) -> Iterator[Batch]:
    try:
        with source.open_seekable() as file, CalamineWorkbook.from_filelike(file) as workbook:
            chosen, n_sheets = _choose_sheet(workbook, options.sheet, source.name), len(workbook.sheet_names)
            cells = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise InputError(f"{source.name} cannot be read as an Excel workbook: {error}.") from None
    rows = [list(map(_value, row)) for row in cells]
    place = f"{source.name}, sheet {chosen.name!r}, row"
    texts = (Row(n, n, ["" if cell is None else str(cell) for cell in row]) for n, row in enumerate(rows, 1))
    header = find_header(texts, options.header_row, place)
    data = rows[header.last_line :]
    batch = pd.DataFrame({c: _column([row[c] for row in data]) for c in range(len(header.cells))})
    notes = (f"Read the sheet {chosen.name!r}.",) if options.sheet is None and n_sheets > 1 else ()
    # Without a byte-order mark, Excel takes the UTF-8 of a CSV file for the local code page.
    origin = Origin(source.name, "excel", encoding="utf-8-sig", notes=notes)
    return Grid(origin, header, [batch], lambda row: f"{place} {header.last_line + 1 + row}").batches()


def _choose_sheet(workbook: CalamineWorkbook, sheet: str | int | None, source_name: str) -> CalamineSheet:
    def load(name: str) -> CalamineSheet:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)

    names = workbook.sheet_names
    if sheet is None:
        shown = [
            about.name for about in workbook.sheets_metadata if about.visible == SheetVisibleEnum.Visible
        ]
        filled = [loaded for loaded in map(load, shown) if loaded.height]
        longest = max((loaded.height for loaded in filled), default=0)
        filled = [loaded for loaded in filled if loaded.width > 1 or loaded.height == longest]  # not notes
        if len(filled) > 1:
            listed = ", ".join(repr(loaded.name) for loaded in filled)
            raise InputError(
                f"{source_name} has the sheets {listed}; choose one with ", Argument("sheet"), "."
            )
        if not filled:
            raise InputError(f"{source_name} is empty.")
        return filled[0]
    if isinstance(sheet, str) and sheet in names:
        return load(sheet)
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return load(names[int(sheet) - 1])
    listed = ", ".join(f"{number} {name!r}" for number, name in enumerate(names, 1))
    raise InputError(f"{source_name} has no sheet {sheet!r}; it has {listed}.")


def _value(cell: Any) -> Any:
    """A workbook stores 12 as a float, and calamine gives a date for a time that falls on midnight."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) <= 2**53 else cell
    if isinstance(cell, CellError):
        return cell.value
    if type(cell) is datetime.date:
        return datetime.datetime.combine(cell, datetime.time())
    return None if cell == "" else cell


def _column(values: Sequence[Any]) -> pd.Series:
    """One type if the cells share one. Otherwise each cell keeps its own."""
    kinds = frozenset(type(value) for value in values if value is not None)
    return pd.Series(values, dtype=_DTYPES.get(kinds, object))
