"""A table's cells as Arrow columns and as text, for the writers."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

UNNAMED_INDEX = "__index_level_"  # how Parquet names the row labels of a saved DataFrame


def with_row_labels(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the row labels that reading Parquet set aside as columns again."""
    return table.reset_index() if str(table.index.names[0]).startswith(UNNAMED_INDEX) else table


def header_cells(table: pd.DataFrame) -> list[str]:
    """The column names as the input had them, with their spaces, and empty where there was none."""
    written = table.attrs.get("header", {})
    return [written.get(name, str(name)) for name in table.columns]


def as_arrow(column: pd.Series) -> pa.ChunkedArray:
    """A column of mixed cells, which Arrow cannot hold, becomes text."""
    if column.dtype == object and column.dropna().map(type).nunique() > 1:
        column = column.map(str, na_action="ignore")
    array = pa.array(column)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def as_text(column: pd.Series) -> pa.ChunkedArray:
    if column.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(str).where(column.notna(), None)  # a time of day only if some cell has one
    array = as_arrow(column)
    if not pa.types.is_duration(array.type):  # which Arrow would give as a bare count
        try:
            return pc.cast(array, pa.large_string())
        except pa.ArrowException:  # lists, records, bytes
            pass
    texts = [None if cell is None else str(cell) for cell in array.to_pylist()]
    return pa.chunked_array([texts], pa.large_string())
