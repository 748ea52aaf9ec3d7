"""Writing a table to a file of the kind that its extension names."""

import gzip
import os
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd

from gpuclust.errors import InputError
from gpuclust.files.atomic import check_writable, is_stream, replacing
from gpuclust.files.dialect import Dialect
from gpuclust.files.text import write_text

_TABBED = (".tsv", ".tab")
_TEXT = (".csv", ".txt", ".psv", *_TABBED)
_PARQUET = (".parquet", ".pq")
SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384  # Excel's limits, less the header


def write_table(path: str | os.PathLike[str], batches: Iterable[pd.DataFrame]) -> None:
    """Write one or more batches with the same columns as one table. A failure leaves an old file whole.

    "-" is standard output. A table from `read_table` is written with the separator, encoding and line ends
    that it was read with.
    """
    check_output(path)
    rest = iter(batches)
    first = next(rest)
    batches = chain([first], rest)
    extension = _extension(path)
    dialect = _dialect(first, extension)
    if os.fspath(path) == "-":
        sys.stdout.flush()
        write_text(sys.stdout.buffer, batches, dialect)
        sys.stdout.buffer.flush()
        return
    with replacing(path) as temporary:
        if extension in _PARQUET:
            from gpuclust.files.parquet import write_parquet

            write_parquet(temporary, batches)
        elif extension == ".xlsx":
            from gpuclust.files.xlsx import write_xlsx

            write_xlsx(temporary, _within_limits(path, batches))
        elif _is_gzip(path):
            with temporary.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
                write_text(packed, batches, dialect)
        else:
            with temporary.open("wb") as file:
                write_text(file, batches, dialect)


def check_output(path: str | os.PathLike[str], shape: tuple[int, int] = (0, 0)) -> None:
    """Raise the InputError that writing a table of this shape would, before any long work."""
    if os.fspath(path) == "-":
        return
    check_writable(path)
    extension = _extension(path)
    known = _TEXT if _is_gzip(path) else (*_TEXT, *_PARQUET, ".xlsx")
    if extension not in known and not is_stream(Path(path)):
        raise InputError(f"Cannot write {path}: end its name in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    if extension == ".xlsx" and (shape[0] > SHEET_ROWS or shape[1] > SHEET_COLUMNS):
        raise InputError(
            f"Cannot write {path}: a sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most; "
            "write .csv or .parquet."
        )


def _within_limits(path: str | os.PathLike[str], batches: Iterable[pd.DataFrame]) -> Iterable[pd.DataFrame]:
    n_rows = 0
    for batch in batches:
        n_rows += len(batch)
        check_output(path, (n_rows, batch.shape[1]))
        yield batch


def _is_gzip(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def _extension(path: str | os.PathLike[str]) -> str:
    extension = Path(os.fspath(path).lower().removesuffix(".gz")).suffix
    return extension or (".csv" if _is_gzip(path) else "")


def _dialect(table: pd.DataFrame, extension: str) -> Dialect:
    """The input's, unless the two names differ in a way that asks for another separator."""
    read = table.attrs
    separator = read.get("separator", ",")
    if extension in _TABBED:
        separator = "\t"
    elif extension == ".csv" and separator == "\t" and _extension(read.get("source", "")) in _TABBED:
        separator = ","
    # Without a byte-order mark, Excel takes UTF-8 for the local code page.
    encoding = read.get("encoding", "utf-8-sig" if read.get("format") == "excel" else "utf-8")
    return Dialect(separator, encoding, read.get("line_end", "\n"), read.get("declared", False))
