"""Writing an Excel workbook, a row at a time. Text is never taken for a formula, a link or markup."""

import datetime
import decimal
import io
import math
import tempfile
from collections.abc import Iterable
from typing import IO, Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from gpuclust.errors import InputError
from gpuclust.files.batches import Origin, Output

_CELL_CHARACTERS = 32_767
_DIGITS = 15  # that Excel keeps of a number
_PLAIN_NUMBER = r"0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9]"
_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_xlsx(file: IO[bytes], output: Output) -> None:
    packed = io.BytesIO()  # so that a full disk fails in one place, not inside a half-closed archive
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        workbook = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch})
        sheet = _Sheet(workbook)
        try:
            for number, batch in enumerate(output.frames):
                if number == 0:
                    sheet.append(output.header(batch))
                for row in zip(*(_values(column, output.origin) for _, column in batch.items()), strict=True):
                    sheet.append(row)
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.release()
    file.write(packed.getbuffer())


def _values(column: pd.Series, origin: Origin) -> list[Any]:
    """A text file's column becomes numbers if Excel would show each of them exactly as it was written."""
    if origin.format == "text" and isinstance(column.dtype, pd.StringDtype):
        plain = column.str.fullmatch(f"(?:{_PLAIN_NUMBER})") & (column.str.len() <= _DIGITS)
        if origin.separator != ",":  # where 1.234 may well be a thousand
            plain &= ~column.str.contains(".", regex=False)
        if plain.all():
            column = column.astype("Float64")
    return [None if gap else cell for cell, gap in zip(column.tolist(), column.isna(), strict=True)]


class _Sheet:
    def __init__(self, workbook: xlsxwriter.Workbook) -> None:
        self._sheet = workbook.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        self._formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        self._row = 0

    def append(self, cells: Iterable[Any]) -> None:
        for column, cell in enumerate(cells):
            if cell is not None:
                self._write(column, cell)
        self._row += 1

    def release(self) -> None:
        """Close the file of finished rows, which XlsxWriter leaves open after an error."""
        self._sheet.row_data_fh.close()

    def _write(self, column: int, cell: Any) -> None:
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, column, cell)
        elif _is_exact_number(cell):
            self._sheet.write_number(self._row, column, cell)
        elif kind := _time_kind(cell):
            if self._row == 1:
                self._sheet.set_column(column, column, len(_FORMATS[kind]) + 2)  # or Excel shows ####
            self._sheet.write_datetime(self._row, column, cell, self._formats[kind])
        else:
            self._write_text(column, str(cell))

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > _CELL_CHARACTERS:
            raise InputError(
                f"Row {self._row}, column {column + 1} is longer than the {_CELL_CHARACTERS:,} characters of "
                "an Excel cell; write .csv or .parquet."
            )
        if text.startswith("<r>"):  # XlsxWriter would pass this on as its own XML
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, int):
        return len(str(abs(cell))) <= _DIGITS
    if isinstance(cell, decimal.Decimal):
        return len(cell.as_tuple().digits) <= _DIGITS
    return isinstance(cell, float) and math.isfinite(cell)


def _time_kind(cell: Any) -> type | None:
    """None also for what Excel cannot hold: a time zone, or a date before its calendar starts."""
    if getattr(cell, "tzinfo", None) or getattr(cell, "year", 1901) <= 1900:
        return None
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return datetime.date
    return next((kind for kind in _FORMATS if isinstance(cell, kind)), None)
