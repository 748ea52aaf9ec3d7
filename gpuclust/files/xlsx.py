"""Writing an Excel workbook, a row at a time. Text is never taken for a formula, a link or markup."""

import io
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import IO, Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from gpuclust.errors import InputError
from gpuclust.files.atomic import scratch_folder
from gpuclust.files.batches import ROWS_SHEET, WORKBOOK_MARK, Output, Sheet, Spelling
from gpuclust.files.sheet_cells import Cell, sheet_cells

_CELL_CHARACTERS = 32_767
_CHUNK_ROWS = 2**16  # that are Python objects at a time
_MEASURED_ROWS = 200  # that set the columns' widths
_NARROWEST, _WIDEST, _FILTER_WIDTH = 8, 60, 3
_LINE_POINTS = 15
_HEADER_FILL = "#E7EAEE"

type Row = Sequence[Cell | None]


def write_xlsx(file: IO[bytes], output: Output) -> None:
    packed = io.BytesIO()  # so that a full disk fails in one place, not inside a half-closed archive
    with scratch_folder() as scratch:
        workbook = xlsxwriter.Workbook(
            packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        workbook.set_properties({"keywords": WORKBOOK_MARK})
        try:
            frames = iter(output.frames)
            first = next(frames)
            _SheetWriter(workbook, ROWS_SHEET).write(
                output.header(first), _rows(output, chain([first], frames))
            )
            for sheet in output.sheets:
                _SheetWriter(workbook, sheet.name).write([list(map(str, sheet.cells))], _styled_rows(sheet))
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for worksheet in workbook.worksheets():  # XlsxWriter leaves these open after an error
                worksheet.row_data_fh.close()
    file.write(packed.getbuffer())


def _rows(output: Output, frames: Iterable[pd.DataFrame]) -> Iterator[Row]:
    origin = output.origin
    guessed = Spelling(trusts_point=origin.separator != ";") if origin.format == "text" else None
    for frame in frames:
        for start in range(0, len(frame), _CHUNK_ROWS):
            chunk = frame[start : start + _CHUNK_ROWS].items()
            columns = [sheet_cells(cells, output.spellings.get(name, guessed)) for name, cells in chunk]
            yield from zip(*columns, strict=True)


def _styled_rows(sheet: Sheet) -> Iterator[Row]:
    blank = pd.DataFrame(index=sheet.cells.index, columns=sheet.cells.columns)
    looks = [
        (blank if each is None else each).to_numpy(object, na_value=None)
        for each in (sheet.formats, sheet.fills)
    ]
    rows = zip(*(sheet_cells(cells, None) for _, cells in sheet.cells.items()), strict=True)
    for row in zip(rows, *looks, strict=True):
        yield [
            cell and Cell(cell.value, code or cell.format, fill or "")
            for cell, code, fill in zip(*row, strict=True)
        ]


def _width(cell: Cell) -> int:
    """About the characters that it shows. In too narrow a column Excel shows ####."""
    if isinstance(cell.value, str):
        return len(cell.value)
    code = cell.format or "0.00"
    return len(code) + (0 if "yy" in code else len(f"{cell.value:,.0f}"))


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, and a float may need 17."""

    def __format__(self, specification: str) -> str:
        return repr(self)


class _SheetWriter:
    """A sheet whose header stays in view, with a filter on each column."""

    def __init__(self, workbook: xlsxwriter.Workbook, name: str) -> None:
        self._sheet, self._row = workbook.add_worksheet(name), 0
        self._header_style = workbook.add_format({"bold": True, "bg_color": _HEADER_FILL})

        @cache
        def style(code: str | None, fill: str | None) -> Any:
            looks = {
                "num_format": code,
                "bg_color": fill,
                "text_wrap": fill is not None,
                "valign": fill is not None and "top",
            }
            return workbook.add_format({name: value for name, value in looks.items() if value})

        self._style = style

    def write(self, header: Sequence[Sequence[str]], rows: Iterator[Row]) -> None:
        self._sheet.freeze_panes(len(header), 0)
        first = list(islice(rows, _MEASURED_ROWS))
        for column, name in enumerate(header[0]):
            widths = [_width(cell) for row in first if (cell := row[column])]
            width = max(_NARROWEST, min(len(name), _WIDEST * 2 // 3) + _FILTER_WIDTH, *widths)
            self._sheet.set_column(column, column, min(width + 2, _WIDEST))
        for self._row, names in enumerate(header):
            for column, name in enumerate(names):
                self._write_text(column, name, self._header_style)
        for self._row, row in enumerate(chain(first, rows), len(header)):
            self._write_row(row)
        self._sheet.autofilter(len(header) - 1, 0, self._row, len(header[0]) - 1)

    def _write_row(self, row: Row) -> None:
        lines = 1
        for column, cell in enumerate(row):
            if cell is None:
                continue
            value, code, fill = cell
            style = None if code is fill is None else self._style(code, fill)
            if isinstance(value, str):
                self._write_text(column, value, style)
                if fill is not None and len(value) > _WIDEST - 2:  # not every program fits a row to its text
                    lines = max(lines, len(textwrap.wrap(value, _WIDEST - 2)))
                    self._sheet.set_row(self._row, _LINE_POINTS * lines)
            elif isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value, style)
            else:
                self._sheet.write_number(
                    self._row, column, value if value.is_integer() else _Exact(value), style
                )

    def _write_text(self, column: int, text: str, style: Any) -> None:
        if len(text) > _CELL_CHARACTERS:
            raise InputError(
                f"Row {self._row}, column {column + 1} is longer than the {_CELL_CHARACTERS:,} characters of "
                "an Excel cell; write .csv or .parquet."
            )
        if text.startswith("<r>"):  # XlsxWriter would pass this on as its own XML
            self._sheet.write_rich_string(
                self._row, column, text[0], text[1], text[2:], *filter(None, [style])
            )
        elif text:
            self._sheet.write_string(self._row, column, text, style)
        else:
            self._sheet.write_blank(self._row, column, None, style)
