"""What readers give and writers take: batches of rows, and how their file was written."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

STRING = pd.StringDtype("pyarrow")
UNNAMED_INDEX = "__index_level_"  # how Parquet names the row labels of a saved DataFrame
ROWS_SHEET, WORKBOOK_MARK = "Rows", "gpuclust"  # by which a workbook that was written here is known again


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_batches`, and the row groups of a Parquet file that are wanted."""

    sep: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header_row: int | None = None
    batch_rows: int | None = None
    row_groups: range | None = None


@dataclass(frozen=True)
class Origin:
    """Where rows came from, and what it takes to write them so that the same program opens them.

    Attributes
    ----------
    source, format : the file's name in messages, and the name of its `Format`.
    separator, encoding, line_end : of a text file.
    declared : its first line is Excel's "sep=;".
    header : the cells that each column had in the header, if they are not just its name.
    metadata : of a Parquet file, as Latin-1 text.
    notes : what was skipped.
    """

    source: str = ""
    format: str = ""
    separator: str | None = None
    encoding: str = "utf-8"
    line_end: str = "\n"
    declared: bool = False
    header: Mapping[str, Sequence[str]] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @classmethod
    def from_attrs(cls, attrs: Mapping[Any, Any]) -> Self:
        """A user's DataFrame carries its origin from `read_table` to `write_table`."""
        return cls(**{each.name: attrs[each.name] for each in fields(cls) if each.name in attrs})

    def as_attrs(self) -> dict[str, Any]:
        """Plain values, because pandas saves `attrs` as JSON."""
        return vars(self) | {"notes": list(map(str, self.notes))}


class Batch(NamedTuple):
    frame: pd.DataFrame
    origin: Origin


class Spelling(NamedTuple):
    """How a column of text writes its numbers or dates, for a format that holds them as such.

    Attributes
    ----------
    decimal : the decimal mark, if the column is known to hold numbers.
    read_dates : from Arrow strings to times, if it is known to hold dates.
    trusts_point : whether "1.234" has a decimal point if nothing else tells. If not, it stays text.
    """

    decimal: str | None = None
    read_dates: Callable[[pa.Array], NDArray[np.datetime64]] | None = None
    trusts_point: bool = False


class Sheet(NamedTuple):
    """A further sheet of a workbook. `formats` and `fills` hold a number format or a colour for each cell."""

    name: str
    cells: pd.DataFrame
    formats: pd.DataFrame | None = None
    fills: pd.DataFrame | None = None


class Output(NamedTuple):
    """A table to write: at least one frame, all with the same columns. Only a workbook uses the last two."""

    path: str
    frames: Iterable[pd.DataFrame]
    origin: Origin
    sheets: Sequence[Sheet] = ()
    spellings: Mapping[str, Spelling] = {}

    def header(self, frame: pd.DataFrame) -> list[tuple[str, ...]]:
        """The rows of column names as the input had them: repeated, with spaces, or empty."""
        depth = max(map(len, self.origin.header.values()), default=1)
        return list(
            zip(*(self.origin.header.get(name, [str(name)] * depth) for name in frame.columns), strict=True)
        )


def as_arrow(column: pd.Series) -> pa.ChunkedArray:
    """A column of mixed cells, which Arrow cannot hold, becomes text."""
    if column.dtype == object and column.dropna().map(type).nunique() > 1:
        column = column.map(_as_typed, na_action="ignore")
    array = pa.array(column)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _as_typed(cell: object) -> str:
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)


def as_text(column: pd.Series) -> pa.ChunkedArray:
    if column.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(str).where(column.notna(), None)  # a time of day only if some cell has one
    array = as_arrow(column)
    if not pa.types.is_duration(array.type):  # which Arrow would give as a bare count
        try:
            return pc.cast(array, pa.large_string())
        except pa.ArrowException:  # lists, records, bytes
            pass
    return pa.chunked_array([list(map(spell_scalar, array))], pa.large_string())


def spell_scalar(cell: pa.Scalar) -> str | None:
    try:
        return str(cell.as_py()) if cell.is_valid else None
    except (OverflowError, ValueError):  # Python has no such time, or no dict with one field twice
        return " ".join(pa.array([cell]).to_string(window=2**30, container_window=2**30).split())


def join_frames(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows in order. Categories stay categories, even if they differ."""
    shared = {}
    for name in frames[0]:
        kinds = [frame[name].dtype for frame in frames]
        if all(isinstance(kind, pd.CategoricalDtype) for kind in kinds):
            shared[name] = _union(kinds)
    return pd.concat([frame.astype(shared) for frame in frames])


def _union(kinds: Sequence[pd.CategoricalDtype]) -> pd.CategoricalDtype:
    """Ordered only if one batch has all the categories: nothing else says how they compare."""
    fullest = max(kinds, key=lambda kind: len(kind.categories))
    others = [kind.categories for kind in kinds if len(kind.categories)]
    categories = fullest.categories.append(others).unique()
    return fullest if len(categories) == len(fullest.categories) else pd.CategoricalDtype(categories)
