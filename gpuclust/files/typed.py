"""Files whose columns have types: Parquet, Feather, JSON Lines, SPSS and Stata."""

__lazy_modules__ = ["pyarrow.json", "pyarrow.parquet"]

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.json as arrow_json
import pyarrow.parquet as pq

from gpuclust.errors import InputError
from gpuclust.files.batches import UNNAMED_INDEX, Batch, Origin, Output, ReadOptions, as_arrow
from gpuclust.files.header import told_apart
from gpuclust.files.source import ByteSource


class Footer(NamedTuple):
    """What a file says of itself, without its rows being read."""

    schema: pa.Schema
    group_rows: list[int]


def read_footer(source: ByteSource) -> Footer:
    with source.open_seekable() as stream:
        file = pq.ParquetFile(stream)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        return Footer(
            _named_apart(file.schema_arrow.empty_table()).schema, [group.num_rows for group in groups]
        )


def read_parquet(source: ByteSource, options: ReadOptions) -> Iterator[Batch]:
    with source.open_seekable() as stream:
        # For batches, read through a buffer: by default a row group is loaded whole, however large.
        buffering = {} if options.batch_rows is None else {"buffer_size": 2**20, "pre_buffer": False}
        file = pq.ParquetFile(stream, **buffering)
        whole = options.batch_rows is None or file.metadata.num_rows == 0
        tables = [file.read()] if whole else file.iter_batches(options.batch_rows, options.row_groups)
        yield from _batches(source, tables, file.schema_arrow.metadata)


def read_feather(source: ByteSource, options: ReadOptions) -> Iterator[Batch]:
    with source.open_seekable() as stream:
        file = pa.ipc.open_file(stream)
        if options.batch_rows is None or not file.num_record_batches:
            stored: Iterable[pa.Table] = [file.read_all()]
        else:
            stored = map(file.get_batch, range(file.num_record_batches))
        yield from _batches(
            source, (rows for table in stored for rows in _cut(table, options)), file.schema.metadata
        )


def read_json_lines(source: ByteSource, options: ReadOptions) -> Iterator[Batch]:
    """Whole, because a key or a type may first show in the last line. Nested objects become columns."""
    with source.open() as stream:
        if stream.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
            raise InputError(
                f"{source.name} is one JSON array; save it as JSON Lines, with an object a line."
            )
    with source.open() as stream:
        table = arrow_json.read_json(stream, arrow_json.ReadOptions(block_size=2**23))
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return _batches(source, _cut(table, options))


def read_labelled(source: ByteSource, options: ReadOptions) -> Iterator[Batch]:
    """SPSS or Stata. The codes that the file declares missing are missing."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(f"{source.name} is an SPSS or Stata file: pip install 'gpuclust[stats]'") from None
    read: Any = pyreadstat.read_sav if source.format.name == "spss" else pyreadstat.read_dta
    try:
        with source.open() as stream:
            frame, about = read(io.BytesIO(stream.read()), encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"Cannot read {source.name}: {error}") from None
    columns = {
        name: as_arrow(
            _with_labels(codes, about.variable_value_labels.get(name), about.variable_measure.get(name))
        )
        for name, codes in frame.items()
    }
    return _batches(source, _cut(pa.table(columns), options))


def _with_labels(codes: pd.Series, labels: dict[Any, str] | None, measure: str | None) -> pd.Series:
    """Categories if each code has a label. A scale that has labels at its ends alone stays numbers."""
    if not pd.api.types.is_numeric_dtype(codes):
        codes = codes.where(codes != "")  # neither program has another way to leave text out
    used = sorted(codes.dropna().unique()) if labels else []
    if not labels or not used or not all(code in labels for code in used):
        return codes.convert_dtypes()
    # A label between two that are in use is a step of the scale, though no row has it.
    steps = sorted(
        code
        for code in labels
        if isinstance(code, str) == isinstance(used[0], str) and used[0] <= code <= used[-1]
    )
    levels = list(dict.fromkeys(labels[code] for code in steps))
    return codes.map(labels).astype(pd.CategoricalDtype(levels, ordered=measure == "ordinal"))


def _cut(table: pa.Table, options: ReadOptions) -> Iterator[pa.Table]:
    step = options.batch_rows or len(table) or 1
    return (table.slice(start, step) for start in range(0, len(table) or 1, step))


def _named_apart(table: pa.Table) -> pa.Table:
    return table.rename_columns(told_apart(table.schema.names))


def _batches(
    source: ByteSource, tables: Iterable[pa.Table], stored: dict[bytes, bytes] | None = None
) -> Iterator[Batch]:
    metadata = {key.decode("latin-1"): value.decode("latin-1") for key, value in (stored or {}).items()}
    for table in map(_named_apart, tables):
        frame = table.replace_schema_metadata().to_pandas(
            types_mapper=lambda kind: None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)
        )
        labels = [name for name in frame if name.startswith(UNNAMED_INDEX)]  # of a saved DataFrame's rows
        yield Batch(
            frame.set_index(labels) if labels else frame,
            Origin(source.name, source.format.name, metadata=metadata),
        )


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
            try:
                writer.write_table(table.cast(schema))
            except pa.ArrowInvalid as error:
                raise InputError(
                    f"Cannot write {output.path}, as a column changes its type: {error}"
                ) from None


def _widened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """pandas picks the narrowest codes for a batch's categories, and the next batch may have more."""
    if not pa.types.is_dictionary(column.type):
        return column
    return column.cast(pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered))
