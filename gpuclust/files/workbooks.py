"""Excel and OpenDocument workbooks, read by calamine."""

import datetime
import html
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from gpuclust.errors import Argument, InputError
from gpuclust.files.batches import ROWS_SHEET, STRING, WORKBOOK_MARK, Batch, Origin, ReadOptions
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
_FORMAT_ROWS = 100  # that show a column's format
_PADDING = re.compile(r'(?:"[^"]*"|\\.|[-+()/ ])*0(?:"[^"]*"|\\.|[-()/ ])*[0#](?:"[^"]*"|\\.|[-()/ 0#])*')
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([^0#])|[0#]')


def read_sheet(source: ByteSource, options: ReadOptions) -> Iterator[Batch]:
    try:
        with source.open_seekable() as file, CalamineWorkbook.from_filelike(file) as workbook:
            is_ours = (
                ROWS_SHEET in workbook.sheet_names and workbook.workbook_properties.keywords == WORKBOOK_MARK
            )
            wanted = ROWS_SHEET if is_ours and options.sheet is None else options.sheet
            sheet = _choose_sheet(workbook, wanted, source.name)
            notes = [f"Read the sheet {sheet.name!r}."] if wanted is None and workbook.sheet_names[1:] else []
            cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise InputError(f"{source.name} cannot be read as an Excel workbook: {error}.") from None
    rows = [list(map(_value, row)) for row in cells]
    place = f"{source.name}, sheet {sheet.name!r}, row"
    texts = (Row(n, n, ["" if cell is None else str(cell) for cell in row]) for n, row in enumerate(rows, 1))
    header = find_header(texts, options.header_row, place)
    _fill_merged(rows, sheet, header.last_line)
    shown = _shown_as_text(source, sheet.name, header.last_line, percent=is_ours)
    columns = ([row[column] for row in rows[header.last_line :]] for column in range(len(header.columns)))
    frame = pd.DataFrame({at: _column(column, shown.get(at)) for at, column in enumerate(columns)})
    # Without a byte-order mark, Excel takes the UTF-8 of a CSV file for the local code page.
    origin = Origin(source.name, "excel", encoding="utf-8-sig", notes=notes)
    for batch in Grid(origin, header, [frame], lambda row: f"{place} {header.last_line + 1 + row}").batches():
        for name, column in batch.frame.items():
            if column.dtype == object:  # perhaps only for the word "Total" in a row that is gone now
                batch.frame[name] = _column(column.tolist())
        yield batch


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet, first_row: int) -> None:
    """A merged cell's value holds for all its rows, but only the first stores it."""
    try:
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1] if top >= first_row else ():
            if column < len(row) and any(cell is not None for cell in row):
                row[column] = rows[top][column]


def _shown_as_text(
    source: ByteSource, sheet: str, first_row: int, *, percent: bool
) -> dict[int, Callable[[Any], Any]]:
    """What spells the numbers of each column whose format pads them with zeros. calamine gives no formats.

    With `percent`, percentages are spelled too, as they were in the text file that the workbook was made of.
    """
    with source.open_seekable() as file:
        if (
            not zipfile.is_zipfile(file)
            or "xl/styles.xml" not in (archive := zipfile.ZipFile(file)).namelist()
        ):
            return {}
        codes = re.findall(r'formatCode="([^"]*)"', archive.read("xl/styles.xml").decode(errors="replace"))
        if not percent and not any(_speller(html.unescape(code), False) for code in codes):
            return {}  # which spares most workbooks the slower reader
        import openpyxl

        with warnings.catch_warnings(action="ignore"):  # of features that it does not support
            rows = openpyxl.load_workbook(file, read_only=True)[sheet].iter_rows(
                first_row + 1, first_row + _FORMAT_ROWS
            )
            formats = Counter(
                (at, cell.number_format)
                for row in rows
                for at, cell in enumerate(row)
                if cell.value is not None and cell.data_type in "nf"
            )
    usual = {at: code for (at, code), _ in reversed(formats.most_common())}
    return {at: speller for at, code in usual.items() if (speller := _speller(code, percent))}


def _speller(code: str, percent: bool) -> Callable[[Any], Any] | None:
    if percent and re.search(r"0(\\? )?%", code):
        return lambda cell: f"{Decimal(str(cell)).scaleb(2):f}%" if type(cell) in (int, float) else cell
    first = re.sub(r"^\[[^]]*\]", "", code.partition(";")[0])  # as in [<=99999]00000;00000-0000
    return partial(_padded, first) if _PADDING.fullmatch(first) else None


def _padded(code: str, cell: Any) -> Any:
    """2134 in the format 00000 or 000-00."""
    if type(cell) is not int or cell < 0:
        return cell
    parts = [match[match.lastindex] if match.lastindex else None for match in _FORMAT_PART.finditer(code)]
    digits = str(cell).zfill(places := parts.count(None))
    pieces = iter([digits[: 1 - places], *digits[1 - places :]])
    return "".join(next(pieces) if part is None else part for part in parts)


def _choose_sheet(workbook: CalamineWorkbook, sheet: str | int | None, source_name: str) -> CalamineSheet:
    def load(name: str) -> CalamineSheet:
        try:
            return workbook.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:  # in OpenDocument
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


def _column(values: Sequence[Any], spell: Callable[[Any], Any] | None = None) -> pd.Series:
    """One type if the cells share one. Otherwise each cell keeps its own."""
    values = list(map(spell, values)) if spell else values
    kinds = frozenset(type(value) for value in values if value is not None)
    return pd.Series(values, dtype=_DTYPES.get(kinds, object))
