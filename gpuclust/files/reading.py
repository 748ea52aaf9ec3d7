"""Reading a table from a file, whole or in batches."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import pandas as pd
import pyarrow as pa

from gpuclust.errors import InputError
from gpuclust.files.delimited import read_delimited
from gpuclust.files.dialect import Dialect, find_dialect
from gpuclust.files.grid import tables
from gpuclust.files.source import Source


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or Excel file, gzipped or not, without changing a cell.

    Parameters
    ----------
    path : a file, or "-" for standard input.
    sep, encoding : of a text file. By default they are found from its content.
    sheet : of a workbook, by name or by number from 1. Needed only if several sheets hold tables.
    header_row : the line with the column names, counted from 1, or 0 if there is none.
        By default it is the first one below any titles.

    Returns
    -------
    DataFrame : Columns of a text file are text, in which only an empty cell is missing; the estimators read
        numbers and dates out of it. Parquet and Excel columns keep their types. ``attrs["separator"]`` is
        the separator of a text file, and ``attrs["notes"]`` lists what was skipped.

    Raises
    ------
    InputError : the file cannot be read, or can be read in two ways. The message names the line and the fix.
    """
    (table,) = read_batches(path, None, sep=sep, encoding=encoding, sheet=sheet, header_row=header_row)
    return table


def read_batches(
    path: str | os.PathLike[str] | Source,
    batch_rows: int | None = 1_000_000,
    *,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    row_groups: range | None = None,
) -> Iterator[pd.DataFrame]:
    """`read_table` in at least one batch, each of at most `batch_rows` rows. A workbook is one batch.

    To go through standard input more than once, pass the same `Source` each time.
    `row_groups` limits the batches of a Parquet file to those groups.
    """
    if header_row is not None and header_row < 0:
        raise InputError(f"`header_row` counts from 1, or is 0 for no header; it cannot be {header_row}.")
    with read_failures(path):
        source = path if isinstance(path, Source) else Source(path)
        if sheet is not None and source.format != "excel":
            raise InputError(f"{source.name} is not a workbook, so `sheet` does not apply.")
        dialect = None
        if source.format == "parquet":
            from gpuclust.files.parquet import read_parquet

            batches = read_parquet(source, batch_rows, row_groups)
        elif source.format == "excel":
            from gpuclust.files.workbooks import read_sheet

            batches = tables(read_sheet(source, sheet, header_row))
        else:
            dialect = find_dialect(source, sep, encoding)
            batches = tables(read_delimited(source, dialect, header_row, batch_rows))
        for batch in batches:
            yield _with_origin(batch, source, dialect, guessed_encoding=encoding is None)


@contextmanager
def read_failures(path: str | os.PathLike[str] | Source) -> Iterator[None]:
    """Turn what goes wrong with a file into an InputError that names it."""
    try:
        yield
    except UnicodeError:
        raise InputError(f"{_name(path)} is not in that encoding; name its own with `encoding`.") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {_name(path)}: {str(error).splitlines()[0]}") from error


def _with_origin(
    batch: pd.DataFrame, source: Source, dialect: Dialect | None, *, guessed_encoding: bool
) -> pd.DataFrame:
    """Record in `attrs` what the writer needs to give the table back in the form it came in."""
    batch.attrs.update(asdict(dialect) if dialect else {}, source=source.name, format=source.format)
    notes = batch.attrs.setdefault("notes", [])
    if dialect and dialect.encoding == "cp1252" and guessed_encoding:
        notes.append("Read as Windows-1252; if letters look wrong, name the encoding with `encoding`.")
    return batch


def _name(path: str | os.PathLike[str] | Source) -> str:
    return path.name if isinstance(path, Source) else os.fspath(path)
