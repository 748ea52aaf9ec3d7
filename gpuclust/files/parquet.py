"""Parquet files, read and written with every column in its own Arrow type."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gpuclust.files.cells import UNNAMED_INDEX, as_arrow, with_row_labels
from gpuclust.files.grid import refuse_duplicates
from gpuclust.files.source import Source


class Footer(NamedTuple):
    """What a file says of itself, without its rows being read."""

    schema: pa.Schema
    group_rows: list[int]


def read_footer(source: Source) -> Footer:
    with source.open_seekable() as stream:
        file = pq.ParquetFile(stream)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        return Footer(file.schema_arrow, [group.num_rows for group in groups])


def read_parquet(
    source: Source, batch_rows: int | None, row_groups: range | None = None
) -> Iterator[pd.DataFrame]:
    with source.open_seekable() as stream:
        # For batches, read through a buffer: by default a row group is loaded whole, however large.
        options = {} if batch_rows is None else {"buffer_size": 2**20, "pre_buffer": False}
        file = pq.ParquetFile(stream, **options)
        refuse_duplicates(file.schema_arrow.names, source.name)
        whole = batch_rows is None or file.metadata.num_rows == 0
        yield from map(_frame, [file.read()] if whole else file.iter_batches(batch_rows, row_groups))


def _frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    frame = table.replace_schema_metadata().to_pandas(
        types_mapper=lambda kind: None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)
    )
    # The row labels of a saved DataFrame are no column of it.
    if labels := [name for name in frame if name.startswith(UNNAMED_INDEX)]:
        frame = frame.set_index(labels)
    # Kept as text, because pandas saves a DataFrame's attrs as JSON. Latin-1 takes any bytes.
    metadata = (table.schema.metadata or {}).items()
    frame.attrs = {"metadata": {key.decode("latin-1"): value.decode("latin-1") for key, value in metadata}}
    return frame


def write_parquet(path: Path, batches: Iterable[pd.DataFrame]) -> None:
    rest = map(_arrow_table, batches)
    first = next(rest)
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], rest):
            writer.write_table(table.cast(first.schema))


def _arrow_table(frame: pd.DataFrame) -> pa.Table:
    columns = {str(name): _widened(as_arrow(column)) for name, column in with_row_labels(frame).items()}
    metadata = frame.attrs.get("metadata", {}).items()
    return pa.table(
        columns, metadata={key.encode("latin-1"): value.encode("latin-1") for key, value in metadata}
    )


def _widened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """pandas picks the narrowest codes for a batch's categories, and the next batch may have more."""
    if not pa.types.is_dictionary(column.type):
        return column
    return column.cast(pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered))
