"""Every kind of table in memory, seen as named columns of cells. Nothing is copied that need not be."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from gpuclust.backends.arrays import Array
from gpuclust.errors import Argument, InputError
from gpuclust.limits import MAX_COLUMNS
from gpuclust.table.devices import DeviceNumbers
from gpuclust.table.options import listed
from gpuclust.table.values import (
    Cells,
    Labels,
    Numbers,
    in_one_piece,
    index_dtype,
    spell,
    spell_nested,
    to_host,
)

ACCEPTED = (
    "a pandas, Polars or Dask DataFrame, an Arrow table, a NumPy or CuPy array, "
    "a list of rows or a dict of columns"
)
SHARING_PROBE = 512
TRANSPOSED_ROWS = 256  # they stay in the cache


def array_module(X: Any) -> Any:
    """CuPy for a CuPy array, else NumPy. Never imports CuPy."""
    cupy = sys.modules.get("cupy")
    return cupy if cupy is not None and isinstance(X, cupy.ndarray) else np


class Table:
    """Columns that become `Cells` when first used, and keep what is worked out about them.

    Attributes
    ----------
    names : the column names, or the positions if the input has no names.
    matrix : the input, if it is a 2-D array of numbers.
    derived : the cells of features that were worked out from the columns.
    separator : the separator of the file that the table came from, if known.
    """

    def __init__(
        self,
        source: Callable[[int], Any],
        shape: tuple[int, ...],
        names: Sequence[Hashable] | None = None,
        *,
        matrix: Array | None = None,
        separator: str | None = None,
    ) -> None:
        """`source` gives the column at a position, as cells or as an array of any library."""
        self.n_rows, width = shape
        if width == 0:
            raise InputError(
                f"the table has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required."
            )
        if width > MAX_COLUMNS:
            raise InputError(f"the table has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
        self.names: tuple[Hashable, ...] = tuple(range(width) if names is None else names)
        self.positions = {name: position for position, name in enumerate(self.names)}
        if len(self.positions) < width:
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise InputError(f"duplicate column names: {listed(repeated)}")
        self.named, self.matrix, self.separator = names is not None, matrix, separator
        self.xp = array_module(matrix)
        self.derived: dict[Hashable, Cells] = {}
        self._source = source
        self._cells: dict[int, Cells] = {}

    def __getitem__(self, position: int) -> Cells:
        if position not in self._cells:
            try:
                self._cells[position] = _cells(self._source(position))
            except InputError as error:
                if error.column is not None:
                    raise
                name = self.names[position]
                raise InputError(f"column {name!r}: {error}", column=name) from None
        return self._cells[position]

    def numbers(self, position: int) -> Numbers:
        """A column of a table that is a matrix."""
        return cast(Numbers, self[position])

    def lines(self, positions: Sequence[int]) -> Array:
        """These columns of a matrix, each as a line."""
        assert self.matrix is not None
        wanted = self.matrix if len(positions) == len(self.names) else self.matrix[:, positions]
        lines = np.empty(wanted.shape[::-1], wanted.dtype)
        for start in range(0, self.n_rows, TRANSPOSED_ROWS):
            lines[:, start : start + TRANSPOSED_ROWS] = wanted[start : start + TRANSPOSED_ROWS].T
        return lines

    def take(self, rows: Array) -> "Table":
        """These rows, whose positions are sorted."""
        if self.matrix is not None:
            return _of_array(self.matrix[self.xp.asarray(rows)])
        shape, names = (len(rows), len(self.names)), self.names if self.named else None
        return Table(lambda position: self[position].take(rows), shape, names, separator=self.separator)

    def on_host(self) -> "Table":
        return self if self.xp is np else _of_array(to_host(self.matrix))


def as_table(X: Any, separator: str | None = None) -> Table:
    """A pandas, Arrow or Polars table, a NumPy or CuPy array, a list of rows, or a dict of columns."""
    if isinstance(X, Table):
        return X
    if hasattr(X, "toarray"):
        raise InputError("sparse input is not supported; convert it with X.toarray()")
    if isinstance(X, str | os.PathLike):
        raise InputError(f"expected a table, not {str(X)[:80]!r}; read a file with gpuclust.read_table first")
    if (polars := sys.modules.get("polars")) and isinstance(X, polars.LazyFrame):
        X = X.collect()
    in_records = isinstance(X, list) and X and isinstance(X[0], Mapping)
    if in_records or isinstance(X, Mapping) or (isinstance(X, np.ndarray) and X.dtype.names):
        try:
            X = pd.DataFrame(X)
        except (TypeError, ValueError) as error:
            raise InputError(f"expected a table ({error}); give {ACCEPTED}") from None
    if isinstance(X, pd.DataFrame):
        separator = separator or X.attrs.get("separator")
        columns = [series.array for _, series in X.items()]
        return Table(columns.__getitem__, X.shape, X.columns.tolist(), separator=separator)
    if hasattr(X, "__arrow_c_stream__") and len(getattr(X, "shape", "2D")) == 2:
        arrow = pa.table(X.to_arrow() if hasattr(X, "to_arrow") else X)
        return Table(arrow.column, arrow.shape, arrow.column_names, separator=separator)
    return _of_array(X if array_module(X) is not np else _as_array(X))


def check_weights(sample_weight: Any, table: Table) -> Array | None:
    """Row weights as float64, where the table is."""
    if sample_weight is None:
        return None
    xp = array_module(sample_weight)
    try:
        weights = xp.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(Argument("sample_weight"), f" must hold numbers: {error}") from None
    if weights.ndim == 0:
        weights = xp.full(table.n_rows, float(weights))
    if weights.shape != (table.n_rows,):
        raise InputError(
            Argument("sample_weight"), f" has shape {weights.shape}, but the table has {table.n_rows:,} rows"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        if table.n_rows and not (float(weights.min()) >= 0 and float(weights.sum()) < np.inf):
            raise InputError(Argument("sample_weight"), " must not be negative, NaN or infinite")
    return table.xp.ascontiguousarray(weights if xp is table.xp else table.xp.asarray(to_host(weights)))


def _as_array(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "fiub" else None, X.data)  # type: ignore[arg-type]
    if not isinstance(X, list | tuple):
        if (array := np.asarray(X)).ndim == 0:
            raise InputError(f"expected a table, not {type(X).__name__}; give {ACCEPTED}")
        return array
    rows = np.array(X, dtype=object)  # so that each column keeps its own type
    if rows.ndim == 1 and any(isinstance(row, list | tuple | np.ndarray) for row in rows):
        raise InputError("the rows differ in length")
    return rows if len(rows) else rows.reshape(0, 1)


def _of_array(array: Array) -> Table:
    if array.ndim != 2:
        hint = ". Reshape your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
        raise InputError(
            f"Expected 2D array, got {array.ndim}D array instead{hint if array.ndim < 2 else ''}"
        )
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported")
    xp = array_module(array)
    if array.dtype.kind not in "fiub" or (xp is np and not _is_plain(array)):
        return Table(lambda position: array[:, position], array.shape)
    column = Numbers if xp is np else DeviceNumbers
    return Table(lambda position: column(array[:, position], xp=xp), array.shape, matrix=array)


def _is_plain(array: Array) -> bool:
    return bool(array.dtype.isnative and array.dtype.char not in "eg")  # neither half nor long floats


def _cells(source: Any) -> Cells:
    if isinstance(source, Numbers | Labels):
        return source
    if isinstance(source, pa.Array | pa.ChunkedArray):
        return _of_arrow(source)
    if isinstance(source, pd.Categorical):
        order = "ordered" if source.ordered else "unordered"
        return Labels(source.codes, source.categories.tolist(), categories=order)
    if isinstance(source, pd.arrays.ArrowExtensionArray | pd.arrays.IntegerArray | pd.arrays.FloatingArray):
        return _of_arrow(source.__arrow_array__())
    if isinstance(source.dtype, pd.DatetimeTZDtype):
        return Numbers.of_times(np.asarray(source.tz_convert(None)), str(pa.timestamp("us", source.tz).tz))
    if isinstance(source.dtype, pd.PeriodDtype):
        source = source.to_timestamp()
    array = np.asarray(source)
    if array.dtype.kind in "fiub":
        return Numbers(array if _is_plain(array) else array.astype(np.float64))
    if array.dtype.kind in "Mm":
        return Numbers.of_times(array)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported")
    return _of_objects(array.astype(object, copy=False))


def _of_objects(array: Array) -> Cells:
    content = pd.api.types.infer_dtype(array[:64])
    if content in ("integer", "floating", "mixed-integer-float", "integer-na"):
        with suppress(pa.ArrowException, OverflowError):  # something further down is no number
            return _of_arrow(pa.array(array, from_pandas=True))
    if content in ("mixed", "unknown-array", "empty") and any(
        isinstance(cell, list | np.ndarray) for cell in array[:64]
    ):
        with suppress(pa.ArrowException, OverflowError):
            if lists := _of_lists(pa.array(array, from_pandas=True)):
                return lists
    try:
        codes, values = _factorize(array)
    except TypeError:  # lists or dicts in cells
        codes, values = pd.factorize(np.array([spell(value) for value in array], object))
    return Labels(codes.astype(index_dtype(len(values)), copy=False), values.tolist())


def _factorize(array: Array) -> tuple[Array, Array]:
    """Readers share one object among equal cells, and addresses hash several times faster than text."""
    if len(array) < 4 * SHARING_PROBE or len(set(map(id, array[:SHARING_PROBE]))) > SHARING_PROBE / 2:
        return pd.factorize(array)  # type: ignore[no-any-return]
    objects, addresses = pd.factorize(np.frombuffer(array.tobytes(), np.intp), size_hint=SHARING_PROBE)
    rows = np.empty(len(addresses), np.intp)
    rows[objects] = np.arange(len(array))
    codes, values = pd.factorize(array[rows])
    return codes.astype(index_dtype(len(values))).take(objects), values


def _of_lists(array: pa.Array | pa.ChunkedArray) -> Labels | None:
    """Lists of numbers stay lists."""
    inner = getattr(array.type, "value_type", pa.null())
    return (
        Labels(lists=in_one_piece(array))
        if pa.types.is_integer(inner) or pa.types.is_floating(inner)
        else None
    )


def _of_arrow(array: pa.Array | pa.ChunkedArray) -> Cells:
    kind = array.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return Labels(text=array)
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return Numbers(np.asarray(array.cast(pa.string()).cast(pa.float64())))  # a direct cast rounds badly
    if pa.types.is_string_view(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return Labels(text=array.cast(pa.large_string()))
    if pa.types.is_dictionary(kind):
        array = in_one_piece(array)
        codes = array.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        return Labels(
            codes, array.dictionary.to_pylist(), categories="ordered" if kind.ordered else "unordered"
        )
    if pa.types.is_integer(kind) and array.null_count:
        return Numbers(np.asarray(array.fill_null(0)), np.asarray(array.is_null()))
    if pa.types.is_timestamp(kind):
        return Numbers.of_times(np.asarray(array), kind.tz)
    if pa.types.is_nested(kind):
        return _of_lists(array) or Labels(text=spell_nested(array))
    return _cells(np.asarray(array))
