"""Writing an Excel workbook, a row at a time. Text is never taken for a formula, a link or markup."""

import io
from collections.abc import Iterable, Sequence
from functools import cache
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
_NARROWEST, _WIDEST = 8, 60
_HEADER_FILL = "#E7EAEE"


def write_xlsx(file: IO[bytes], output: Output) -> None:
    packed = io.BytesIO()  # so that a full disk fails in one place, not inside a half-closed archive
    with scratch_folder() as scratch:
        workbook = xlsxwriter.Workbook(
            packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        workbook.set_properties({"keywords": WORKBOOK_MARK})
        try:
            _write_rows(_SheetWriter(workbook, ROWS_SHEET), output)
            for sheet in output.sheets:
                _write_sheet(_SheetWriter(workbook, sheet.name), sheet)
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for worksheet in workbook.worksheets():  # XlsxWriter leaves these open after an error
                worksheet.row_data_fh.close()
    file.write(packed.getbuffer())


def _write_rows(writer: "_SheetWriter", output: Output) -> None:
    origin = output.origin
    guessed = Spelling(trusts_point=origin.separator != ";") if origin.format == "text" else None
    for number, frame in enumerate(output.frames):
        if number == 0:
            writer.start(output.header(frame), frame)
        for start in range(0, len(frame), _CHUNK_ROWS):
            chunk = frame[start : start + _CHUNK_ROWS].items()
            for row in zip(
                *(sheet_cells(cells, output.spellings.get(name, guessed)) for name, cells in chunk),
                strict=True,
            ):
                writer.append(row)
    writer.finish()


def _write_sheet(writer: "_SheetWriter", sheet: Sheet) -> None:
    writer.start([list(map(str, sheet.cells.columns))], sheet.cells)
    rows = zip(*(sheet_cells(cells, None) for _, cells in sheet.cells.items()), strict=True)
    blank = pd.DataFrame(index=sheet.cells.index, columns=sheet.cells.columns)
    formats, fills = (
        (blank if each is None else each).to_numpy(object, na_value=None)
        for each in (sheet.formats, sheet.fills)
    )
    for row, codes, colours in zip(rows, formats, fills, strict=True):
        cells = [
            cell and Cell(cell.value, code or cell.format) for cell, code in zip(row, codes, strict=True)
        ]
        writer.append(cells, colours)
    writer.finish()


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, and a float may need 17."""

    def __format__(self, specification: str) -> str:
        return repr(self)


class _SheetWriter:
    """A sheet whose header stays in view, with a filter on each column."""

    def __init__(self, workbook: xlsxwriter.Workbook, name: str) -> None:
        self._sheet, self._row = workbook.add_worksheet(name), 0
        self._style = cache(
            lambda **looks: workbook.add_format({key: value for key, value in looks.items() if value})
        )
        self._number_style = cache(lambda code: self._style(num_format=code))

    def start(self, header: Sequence[Sequence[str]], frame: pd.DataFrame) -> None:
        self._header_rows, self._n_columns = len(header), frame.shape[1]
        self._sheet.freeze_panes(len(header), 0)
        for column, (_, cells) in enumerate(frame[:_MEASURED_ROWS].items()):
            shown = (
                f"{cell.value:,.2f}"
                if isinstance(cell.value, float) and not cell.format
                else max(str(cell.value), cell.format or "", key=len)
                for cell in sheet_cells(cells, None)
                if cell
            )
            width = max([_NARROWEST, min(len(header[0][column]), _WIDEST // 2) + 2, *map(len, shown)])
            self._sheet.set_column(
                column, column, min(width + 3, _WIDEST)
            )  # too narrow, and Excel shows ####
        for names in header:
            for column, name in enumerate(names):
                self._write_text(column, name, self._style(bold=True, bg_color=_HEADER_FILL))
            self._row += 1

    def append(self, cells: Iterable[Cell | None], fills: Sequence[str | None] | None = None) -> None:
        """With `fills`, long text is wrapped too."""
        for column, cell in enumerate(cells):
            if cell is None:
                continue
            value, code = cell
            if fills is None:
                style = code and self._number_style(code)
            else:
                style = self._style(num_format=code, bg_color=fills[column], text_wrap=True, valign="top")
            if isinstance(value, str):
                self._write_text(column, value, style)
            elif isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value, style)
            else:
                self._sheet.write_number(
                    self._row, column, value if value.is_integer() else _Exact(value), style
                )
        self._row += 1

    def finish(self) -> None:
        self._sheet.autofilter(self._header_rows - 1, 0, self._row - 1, self._n_columns - 1)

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
