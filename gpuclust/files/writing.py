"""Writing a table to a file of the kind that its extension names."""

import gzip
import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from gpuclust.errors import InputError
from gpuclust.files.atomic import check_writable, is_stream, replacing
from gpuclust.files.batches import UNNAMED_INDEX, Origin, Output
from gpuclust.files.formats import FORMATS, TEXT, Format, extension_of

SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384  # Excel's limits, less the header


def write_table(path: str | os.PathLike[str], batches: Iterable[pd.DataFrame]) -> None:
    """Write one or more batches with the same columns as one table. A failure leaves an old file whole.

    Parameters
    ----------
    path : str or path
        A name that ends in .csv, .tsv, .csv.gz, .parquet or .xlsx, or "-" for standard output.
    batches : iterable of DataFrame
        Those from `read_table` or `read_batches` are written with the header, separator, encoding and line
        ends that they were read with.

    Raises
    ------
    InputError
        The path cannot be written to, or its format cannot hold the table.
    OSError
        Writing failed, as on a full disk.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "labels.csv")
    ...     write_table(path, [pd.DataFrame({"id": ["007"], "cluster": [2]})])
    ...     print(path.read_text(), end="")
    id,cluster
    007,2
    """
    rest = iter(batches)
    if (first := next(rest, None)) is None:
        raise InputError(f"Cannot write {path}: there is no batch.")
    write(Output(os.fspath(path), chain([first], rest), Origin.from_attrs(first.attrs)))


def write(output: Output) -> None:
    """`write_table` for the package's own use."""
    path = output.path
    writer = resolve_name(f"gpuclust.files.{check_output(path).writer}")
    output = output._replace(frames=_prepared(path, output.frames))
    if path == "-":
        sys.stdout.flush()
        writer(sys.stdout.buffer, output)
        sys.stdout.buffer.flush()
        return
    with (
        replacing(path) as temporary,
        temporary.open("wb") as file,
        gzip.GzipFile("", "wb", 1, file, mtime=0) if _is_gzip(path) else nullcontext(file) as sink,
    ):
        writer(sink, output)


def check_output(path: str, shape: tuple[int, int] = (0, 0)) -> Format:
    """The format that `path` names. Raises what writing a table of this shape would, before any long work."""
    if path == "-":
        return TEXT
    check_writable(path)
    extension = (extension_of(path) or ".csv") if _is_gzip(path) else Path(path).suffix.lower()
    named = [kind for kind in ([TEXT] if _is_gzip(path) else FORMATS) if extension in kind.written]
    if not named and not is_stream(Path(path)):
        raise InputError(f"Cannot write {path}: end its name in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    if extension == ".xlsx" and (shape[0] > SHEET_ROWS or shape[1] > SHEET_COLUMNS):
        raise InputError(
            f"Cannot write {path}: a sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most; "
            "write .csv or .parquet."
        )
    return named[0] if named else TEXT


def _prepared(path: str, frames: Iterable[pd.DataFrame]) -> Iterable[pd.DataFrame]:
    """The frames, as long as the format holds them, with the row labels of a Parquet file as columns."""
    n_rows = 0
    for frame in frames:
        n_rows += len(frame)
        check_output(path, (n_rows, frame.shape[1]))
        yield frame.reset_index() if str(frame.index.names[0]).startswith(UNNAMED_INDEX) else frame


def _is_gzip(path: str) -> bool:
    return path.lower().endswith(".gz")
