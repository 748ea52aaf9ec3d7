"""Reading a table from a file, whole or in batches."""

import os
from collections.abc import Iterator
from pkgutil import resolve_name

import pandas as pd

from gpuclust.errors import Argument, InputError
from gpuclust.files.batches import Batch, ReadOptions
from gpuclust.files.source import ByteSource, read_failures


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> pd.DataFrame:
    r"""Read a table file without changing a cell.

    It may be CSV or TSV, a workbook, Parquet, Feather, JSON Lines, SPSS or Stata, and may be packed with
    gzip, bz2, zstd or zip.

    Parameters
    ----------
    path : str or path
        A file, or "-" for standard input. Its format is told from its first bytes.
    sep, encoding : str, optional
        The separator and the encoding of a text file. By default they are found from its content.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. Needed only if several sheets hold tables.
    header_row : int, optional
        The line with the column names, counted from 1, or 0 if there is none. By default it is the first
        one below any titles.

    Returns
    -------
    DataFrame
        The columns of a text file are text, in which only an empty cell is missing; the estimators read
        numbers and dates out of it. Other formats keep their types. ``attrs["separator"]`` is the separator
        of a text file, and ``attrs["notes"]`` lists what was left out, such as titles and totals.

    Raises
    ------
    InputError
        The file cannot be read, or can be read in two ways. The message names the line and the fix.

    Warns
    -----
    GpuclustWarning
        The encoding of a text file is a guess, as for any but Unicode.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "shops.csv")
    ...     _ = path.write_text("Our shops\nzip;rent\n02134;1,5\n10115;2,5\n")
    ...     table = read_table(path)
    >>> table["zip"].tolist(), table.attrs["separator"], table.attrs["notes"]
    (['02134', '10115'], ';', ['Skipped 1 title row(s) above the header.'])
    """
    (table,) = read_batches(path, None, sep=sep, encoding=encoding, sheet=sheet, header_row=header_row)
    return table


def read_batches(
    path: str | os.PathLike[str],
    batch_rows: int | None = 1_000_000,
    *,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> Iterator[pd.DataFrame]:
    r"""Read a file some rows at a time, so that it need not fit in memory.

    Parameters
    ----------
    path, sep, encoding, sheet, header_row
        As in `read_table`.
    batch_rows : int or None, default 1,000,000
        The most rows in a batch; None reads all at once. A workbook is always one batch.

    Yields
    ------
    DataFrame
        At least one batch, each as `read_table` would return it.

    Raises
    ------
    InputError
        As in `read_table`, perhaps only when the batch at fault is reached.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "visits.csv")
    ...     _ = path.write_text("day,visits\nMon,3\nTue,5\nWed,4\n")
    ...     [len(batch) for batch in read_batches(path, batch_rows=2)]
    [2, 1]
    """
    for frame, origin in read(os.fspath(path), ReadOptions(sep, encoding, sheet, header_row, batch_rows)):
        frame.attrs = origin.as_attrs()
        yield frame


def read(path: str, options: ReadOptions) -> Iterator[Batch]:
    """`read_batches` for the package's own use: each frame comes beside its origin."""
    with read_failures(path):
        if (options.header_row or 0) < 0:
            raise InputError(
                Argument("header_row"),
                f" counts from 1, or is 0 for no header; it cannot be {options.header_row}.",
            )
        source = ByteSource(path)
        if options.sheet is not None and source.format.name != "excel":
            raise InputError(f"{source.name} is not a workbook, so ", Argument("sheet"), " does not apply.")
        yield from resolve_name(f"gpuclust.files.{source.format.reader}")(source, options)
