"""Parquet files, read and written with every column in its own Arrow type."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gpuclust.files.batches import UNNAMED_INDEX, Batch, Origin, Output, ReadOptions, as_arrow
from gpuclust.files.grid import refuse_duplicates
from gpuclust.files.source import ByteSource


class Footer(NamedTuple):
    """What a file says of itself, without its rows being read."""

    schema: pa.Schema
    group_rows: list[int]


def read_footer(source: ByteSource) -> Footer:
    with source.open_seekable() as stream:
        file = pq.ParquetFile(stream)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        return Footer(file.schema_arrow, [group.num_rows for group in groups])


def read_parquet(source: ByteSource, options: ReadOptions) -> Iterator[Batch]:
    with source.open_seekable() as stream:
        # For batches, read through a buffer: by default a row group is loaded whole, however large.
        buffering = {} if options.batch_rows is None else {"buffer_size": 2**20, "pre_buffer": False}
        file = pq.ParquetFile(stream, **buffering)
        refuse_duplicates(file.schema_arrow.names, source.name)
        stored = (file.schema_arrow.metadata or {}).items()
        metadata = {key.decode("latin-1"): value.decode("latin-1") for key, value in stored}
        whole = options.batch_rows is None or file.metadata.num_rows == 0
        for table in [file.read()] if whole else file.iter_batches(options.batch_rows, options.row_groups):
            yield Batch(_frame(table), Origin(source.name, "parquet", metadata=metadata))


def _frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    frame = table.replace_schema_metadata().to_pandas(
        types_mapper=lambda kind: None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)
    )
    labels = [name for name in frame if name.startswith(UNNAMED_INDEX)]  # of a saved DataFrame's rows
    return frame.set_index(labels) if labels else frame


def write_parquet(file: IO[bytes], output: Output) -> None:
    tables = (
        pa.table({str(name): _widened(as_arrow(column)) for name, column in frame.items()})
        for frame in output.frames
    )
    first, stored = next(tables), output.origin.metadata.items()
    schema = first.schema.with_metadata(
        {key.encode("latin-1"): value.encode("latin-1") for key, value in stored}
    )
    with pq.ParquetWriter(file, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def _widened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """pandas picks the narrowest codes for a batch's categories, and the next batch may have more."""
    if not pa.types.is_dictionary(column.type):
        return column
    return column.cast(pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered))
