"""Every kind of table in memory, seen as named columns of cells. Nothing is copied that need not be."""

import os
import sys
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpuclust.backends.arrays import Array
from gpuclust.errors import InputError
from gpuclust.limits import MAX_COLUMNS
from gpuclust.table.cells import Cells, Extent, Labels, Numbers, in_one_piece, index_dtype, spell, to_host
from gpuclust.table.options import listed

SHARING_PROBE = 512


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
    separator : the separator of the file that the table came from, if known.
    """

    def __init__(
        self,
        sources: Sequence[Any],
        n_rows: int,
        names: Sequence[Hashable] | None = None,
        *,
        matrix: Array | None = None,
        separator: str | None = None,
    ) -> None:
        self.names: tuple[Hashable, ...] = tuple(range(len(sources)) if names is None else names)
        self.named = names is not None
        self.n_rows, self.matrix, self.separator = n_rows, matrix, separator
        self.xp = array_module(matrix)
        self._sources, self._measured = list(sources), False

    def __getitem__(self, position: int) -> Cells:
        source = self._sources[position]
        if not isinstance(source, Numbers | Labels):
            try:
                source = self._sources[position] = _cells(source)
            except InputError as error:
                raise InputError(f"column {self.names[position]!r}: {error}") from None
        return source

    def take(self, positions: Array, wanted: Sequence[bool]) -> "Table":
        """These rows, in order, of the wanted columns."""
        if self.matrix is not None:
            return _of_array(self.matrix[self.xp.asarray(positions)])
        sources = [self[column].take(positions) if want else None for column, want in enumerate(wanted)]
        return Table(sources, len(positions), self.names if self.named else None, separator=self.separator)

    def on_host(self) -> "Table":
        return self if self.xp is np else _of_array(to_host(self.matrix))

    def measure(self) -> None:
        """Find a matrix's extents in one pass over its rows, not a strided one for each column."""
        matrix, xp = self.matrix, self.xp
        if (
            matrix is None
            or self._measured
            or not self.n_rows
            or (xp is np and not matrix.flags.c_contiguous)
        ):
            return
        self._measured, width = True, matrix.shape[1]
        # Many rows are laid side by side, since NumPy and CuPy are both slow to reduce a narrow array.
        fold = max(1, (2**10 if xp is np else 2**17) // width) if matrix.flags.c_contiguous else 1
        whole = self.n_rows // fold * fold
        parts = [part for part in (matrix[:whole].reshape(-1, fold * width), matrix[whole:]) if len(part)]
        lows = to_host(xp.concatenate([part.min(axis=0) for part in parts]).reshape(-1, width).min(axis=0))
        highs = to_host(xp.concatenate([part.max(axis=0) for part in parts]).reshape(-1, width).max(axis=0))
        for cells, low, high in zip(self._sources, lows.tolist(), highs.tolist(), strict=True):
            if -np.inf < low <= high < np.inf:
                cells.extent = Extent(low, high)


def as_table(X: Any) -> Table:
    """A pandas, Arrow or Polars table, a NumPy or CuPy array, a list of rows, or a dict of columns."""
    if isinstance(X, Table):
        return X
    if hasattr(X, "toarray"):
        raise InputError("sparse input is not supported; convert it with X.toarray()")
    if isinstance(X, str | os.PathLike):
        raise InputError(f"expected a table, not {str(X)[:80]!r}; read a file with gpuclust.read_table first")
    in_records = isinstance(X, list) and X and isinstance(X[0], Mapping)
    if in_records or isinstance(X, Mapping) or (isinstance(X, np.ndarray) and X.dtype.names):
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        _check_width(X.shape)
        sources = [series.array for _, series in X.items()]
        table = Table(sources, len(X), X.columns.tolist(), separator=X.attrs.get("separator"))
    elif hasattr(X, "__arrow_c_stream__") and len(getattr(X, "shape", "2D")) == 2:
        arrow = _polars_as_arrow(X) if hasattr(X, "to_arrow") else pa.table(X)
        _check_width(arrow.shape)
        table = Table(arrow.columns, arrow.num_rows, arrow.column_names)
    else:
        return _of_array(X if array_module(X) is not np else _as_array(X))
    if repeated := [name for name, count in Counter(table.names).items() if count > 1]:
        raise InputError(f"duplicate column names: {listed(repeated)}")
    return table


def check_weights(sample_weight: Any, table: Table) -> Array | None:
    """Row weights as float64, where the table is."""
    if sample_weight is None:
        return None
    xp = array_module(sample_weight)
    try:
        weights = xp.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from None
    if weights.ndim == 0:
        weights = xp.full(table.n_rows, float(weights))
    if weights.shape != (table.n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but the table has {table.n_rows:,} rows")
    with np.errstate(over="ignore", invalid="ignore"):
        if table.n_rows and not (float(weights.min()) >= 0 and float(weights.sum()) < np.inf):
            raise InputError("sample_weight must not be negative, NaN or infinite")
    return table.xp.ascontiguousarray(weights if xp is table.xp else table.xp.asarray(to_host(weights)))


def _check_width(shape: tuple[int, ...]) -> None:
    if shape[1] == 0:
        raise InputError(
            f"the table has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    if shape[1] > MAX_COLUMNS:
        raise InputError(f"the table has {shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}")


def _polars_as_arrow(frame: Any) -> Any:
    """Older Polars versions do not tell Arrow that an Enum is ordered."""
    arrow = frame.to_arrow()
    for position, dtype in enumerate(getattr(frame, "dtypes", ())):
        if type(dtype).__name__ == "Enum":
            field = arrow.field(position)
            ordered = pa.dictionary(field.type.index_type, field.type.value_type, ordered=True)
            arrow = arrow.set_column(position, field.name, arrow[position].cast(ordered))
    return arrow


def _as_array(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "fiub" else None, X.data)  # type: ignore[arg-type]
    if not isinstance(X, list | tuple):
        return np.asarray(X)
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
    _check_width(array.shape)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported")
    columns = [array[:, position] for position in range(array.shape[1])]
    if array.dtype.kind not in "fiub" or (array_module(array) is np and not _is_plain(array)):
        return Table(columns, len(array))
    return Table([Numbers(column, xp=array_module(array)) for column in columns], len(array), matrix=array)


def _is_plain(array: Array) -> bool:
    return bool(array.dtype.isnative and array.dtype.char not in "eg")  # neither half nor long floats


def _cells(source: Any) -> Cells:
    if isinstance(source, pa.Array | pa.ChunkedArray):
        return _of_arrow(source)
    if isinstance(source, pd.Categorical):
        order = "ordered" if source.ordered else "unordered"
        return Labels(source.codes, source.categories.tolist(), categories=order)
    if isinstance(source, pd.arrays.ArrowExtensionArray | pd.arrays.IntegerArray | pd.arrays.FloatingArray):
        return _of_arrow(source.__arrow_array__())
    if isinstance(source.dtype, pd.DatetimeTZDtype):
        return Numbers.of_times(np.asarray(source.tz_convert(None)), _zone(source.tz))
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
        try:
            return _of_arrow(pa.array(array, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            pass  # something further down is no number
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


def _of_arrow(array: Any) -> Cells:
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
        return _of_objects(np.array([spell(value) for value in array.to_pylist()], object))
    return _cells(np.asarray(array))


def _zone(zone: Any) -> str:
    """A name that pandas reads back."""
    return str(pa.timestamp("us", zone).tz)
