"""CSV and TSV files, read as text by pyarrow.

pyarrow knows no line numbers, drops a stray quote, and lets an unclosed one swallow rows. So Python's slower
reader gives the first rows, names the line of a fault, and checks files in which a quote is out of place.
"""

import csv
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gpuclust.errors import InputError
from gpuclust.files.dialect import Dialect, open_text
from gpuclust.files.grid import TEXT, Grid
from gpuclust.files.header import Header, Row, find_header
from gpuclust.files.quotes import has_quotes, quotes_enclose_cells
from gpuclust.files.source import Source

_BLOCK_BYTES = 2**23  # also the longest row


def read_delimited(source: Source, dialect: Dialect, header_row: int | None, batch_rows: int | None) -> Grid:
    header = find_header(_rows(source, dialect), header_row, f"{source.name}, line")
    batches = _batches(source, dialect, header, batch_rows)
    return Grid(source.name, header, batches, partial(_locate, source, dialect, header))


def _batches(
    source: Source, dialect: Dialect, header: Header, batch_rows: int | None
) -> Iterator[pd.DataFrame]:
    first_row = 0
    try:
        if batch_rows is None and dialect.quoted and not has_quotes(source, dialect):
            dialect = replace(dialect, quoted=False)  # then pyarrow may split the file at any line end
        for table in _parse(source, dialect, header, batch_rows):
            batch = table.to_pandas(types_mapper=lambda _: TEXT)
            batch.index, batch.columns = range(first_row, first_row + len(batch)), range(table.num_columns)
            first_row += len(batch)
            yield batch
        if dialect.quoted and not quotes_enclose_cells(source, dialect):
            _refuse_faulty_line(source, dialect, header)
    except (pa.ArrowInvalid, UnicodeError):
        _refuse_faulty_line(source, dialect, header)
        raise


def _parse(source: Source, dialect: Dialect, header: Header, batch_rows: int | None) -> Iterator[pa.Table]:
    schema = pa.schema((str(column), pa.large_string()) for column in range(len(header.cells)))
    if not any(_data_rows(source, dialect, header)):
        yield schema.empty_table()
        return

    def skip_blank(row: Any) -> str:
        return "error" if row.text.strip(f' \t\r"\x1a{dialect.separator}') else "skip"

    options = {
        "read_options": pyarrow.csv.ReadOptions(
            block_size=_BLOCK_BYTES,
            skip_rows=header.last_line,
            column_names=schema.names,
            encoding=dialect.encoding.removesuffix("-sig"),
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quoted and '"',
            escape_char=dialect.escape or False,
            newlines_in_values=dialect.quoted,
            invalid_row_handler=skip_blank,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True
        ),
    }
    with source.open() as stream:
        if batch_rows is None:
            yield pyarrow.csv.read_csv(stream, **options)
            return
        held = schema.empty_table()
        for block in pyarrow.csv.open_csv(stream, **options):
            held = pa.concat_tables([held, pa.Table.from_batches([block])])
            while len(held) > batch_rows:
                yield held[:batch_rows]
                held = held[batch_rows:]
        yield held


def _rows(source: Source, dialect: Dialect) -> Iterator[Row]:
    """Every row, up to the first with bytes that do not decode or a quote that runs on."""
    csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
    line = 1
    with open_text(source, dialect.encoding) as text:
        reader = csv.reader(
            text,
            delimiter=dialect.separator,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            escapechar=dialect.escape,
            strict=True,
        )
        try:
            for cells in reader:
                "".join(cells).encode()  # fails on the surrogates that stand for bad bytes
                if line > 1 or not dialect.declared:
                    yield Row(line, reader.line_num, cells)
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{source.name}, line {line}: a quote is opened and not closed at the end of its cell; "
                'close it there, and write any quote inside the cell as "".'
            ) from None
        except UnicodeError:
            raise InputError(
                f"{source.name}, line {line} is not {dialect.encoding} text; set `encoding` to what it is."
            ) from None


def _data_rows(source: Source, dialect: Dialect, header: Header) -> Iterator[Row]:
    return (row for row in _rows(source, dialect) if row.line > header.last_line and row.cells)


def _refuse_faulty_line(source: Source, dialect: Dialect, header: Header) -> None:
    for row in _data_rows(source, dialect, header):
        if len(row.cells) != len(header.cells) and row.filled:
            raise InputError(
                f"{source.name}, line {row.line} has {len(row.cells)} cell(s) where the table has "
                f"{len(header.cells)}; mend or delete it, or if {dialect.separator!r} is not the separator, "
                "name that with `sep`."
            )


def _locate(source: Source, dialect: Dialect, header: Header, number: int) -> str:
    parsed = (row for row in _data_rows(source, dialect, header) if len(row.cells) == len(header.cells))
    return f"{source.name}, line {next(islice(parsed, number, None)).line}"
